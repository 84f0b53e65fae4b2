/* The redirects that keep credentials. No connection is made. */
#include "derive/import/url.h"

#include "tests/unit/testing.h"

static void test_credentials_stay_on_the_host_and_on_tls(void **)
{
    static const struct {
        const char *initial_url, *redirect_url;
        bool is_shared;
    } CASES[] = {{"http://a.example:8080/Eagle", "https://a.example:8443/Eagle", true},
                 {"http://a.example/", "https://a.example/", true},
                 {"https://a.example/api", "https://www.a.example/api", true},
                 {"http://a.example:8080/", "http://a.example:8081/", false},
                 {"https://a.example/", "http://a.example/", false},
                 {"https://a.example/", "https://a.example:8443/", false},
                 {"https://www.a.example/", "https://data.a.example/", false},
                 {"http://a.example:8080/", "https://b.example:8443/", false}};
    const char *hosts = "a.example *.a.example b.example";
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        error_info_t error = {};
        import_url_t initial_url = {}, redirect_url = {};
        assert_succeeds(import_url_parse(&initial_url, CASES[i].initial_url, hosts, &error), error);
        assert_succeeds(import_url_parse(&redirect_url, CASES[i].redirect_url, hosts, &error),
                        error);
        assert_int_equal(import_url_may_share_credentials(&initial_url, &redirect_url),
                         CASES[i].is_shared);
        import_url_release(&initial_url);
        import_url_release(&redirect_url);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_credentials_stay_on_the_host_and_on_tls)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
