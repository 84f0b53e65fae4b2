/* These tests only compare strings and addresses. They open no socket. */
#include "derive/import/allowlist.h"

#include "tests/unit/testing.h"

#include <arpa/inet.h>

static void test_host_matches_complete_labels_and_port(void **)
{
    const char *allowlist = "a.example, *.b.example  c.example:8080,[2001:db8::1] [2001:db8::2]:81";
    assert_true(import_is_host_allowed(allowlist, "A.Example", "443"));
    assert_true(import_is_host_allowed(allowlist, "x.y.b.example", "80"));
    assert_true(import_is_host_allowed(allowlist, "c.example", "8080"));
    assert_true(import_is_host_allowed(allowlist, "[2001:db8::1]", "80"));
    assert_true(import_is_host_allowed(allowlist, "[2001:db8::2]", "81"));
    assert_false(import_is_host_allowed(allowlist, "[2001:db8::2]", "80"));
    assert_false(import_is_host_allowed(allowlist, "c.example", "80"));
    assert_false(import_is_host_allowed(allowlist, "x.a.example", "80"));
    assert_false(import_is_host_allowed(allowlist, "a.example.test", "80"));
    assert_false(import_is_host_allowed(allowlist, "notb.example", "80"));
    assert_false(import_is_host_allowed("", "a.example", "80"));
}

static void test_public_archives_require_alias(void **)
{
    assert_true(import_is_host_allowed("a.example public-archives", "www.tng-project.org", "443"));
    assert_true(import_is_host_allowed("public-archives", "tng-project.org", "443"));
    assert_false(import_is_host_allowed("a.example", "www.tng-project.org", "443"));
    assert_false(import_is_host_allowed("public-archives", "public-archives", "443"));
}

static bool is_address_allowed(const char *allowlist, const char *address_text)
{
    char text[IMPORT_ADDRESS_TEXT_SIZE];
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(80)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(80)};
    if (inet_pton(AF_INET, address_text, &ipv4.sin_addr) == 1)
        return import_is_address_allowed(allowlist, (const struct sockaddr *)&ipv4, text);
    assert_int_equal(inet_pton(AF_INET6, address_text, &ipv6.sin6_addr), 1);
    return import_is_address_allowed(allowlist, (const struct sockaddr *)&ipv6, text);
}

static void test_private_address_requires_explicit_entry(void **)
{
    static const char *const PRIVATE[] = {"0.0.0.0",        "10.9.8.7",       "127.0.0.2",
                                          "172.31.255.255", "192.168.1.1",    "::1",
                                          "fd00::1",        "::ffff:10.9.8.7"};
    for (size_t i = 0; i < ARRAY_SIZE(PRIVATE); i++)
        assert_false(is_address_allowed("public-archives localhost", PRIVATE[i]));
    assert_true(is_address_allowed("10.9.8.7:80", "10.9.8.7"));
    assert_false(is_address_allowed("10.9.8.7:81", "10.9.8.7"));
    assert_true(is_address_allowed("[fd00::1]", "fd00::1"));
    /* The documentation ranges serve as examples of public addresses. */
    assert_true(is_address_allowed("", "203.0.113.1"));
    assert_true(is_address_allowed("", "2001:db8::1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_host_matches_complete_labels_and_port),
        cmocka_unit_test(test_public_archives_require_alias),
        cmocka_unit_test(test_private_address_requires_explicit_entry),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
