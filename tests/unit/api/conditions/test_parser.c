#include "api/conditions/parser.h"

#include "common/macros.h"
#include "common/text/json.h"
#include "tests/unit/testing.h"

#include <string.h>

typedef struct {
    const char *input;
    const char *expected;
} parser_case_t;

/* Parses JSON that is written with ' in place of ". */
static json_t *load_json(const char *text)
{
    char copy[256] = {};
    for (size_t i = 0; text[i] && i + 1 < sizeof copy; i++)
        copy[i] = text[i] == '\'' ? (char)'"' : text[i];
    json_t *value = json_loads(copy, JSON_DECODE_ANY, nullptr);
    assert_non_null(value);
    return value;
}

/* Takes ownership of `value`. */
static void assert_parses_to(json_t *value, conditions_format_t format, const char *expected_json)
{
    error_info_t error = {};
    json_t *actual = conditions_parse(value, format, &error);
    json_t *expected = load_json(expected_json);
    buffer_t text = {};
    if (actual)
        buffer_append_json(&text, actual);
    if (!json_equal(actual, expected))
        fail_msg("expected %s, got %s%s", expected_json, buffer_get_text(&text), error.message);
    buffer_release(&text);
    json_decref(expected);
    json_decref(actual);
    json_decref(value);
}

static void test_evidence_text_is_converted(void **)
{
    static const parser_case_t CASES[] = {
        {"M=1e12", "{'M': 1e12}"},
        {"M = -3", "{'M': -3}"},
        {"M==true", "{'M': true}"},
        {"M>=5", "{'M': {'min': 5.0}}"},
        {"M>5", "{'M': {'above': 5.0}}"},
        {"0<M<=1", "{'M': {'above': 0.0, 'max': 1.0}}"},
        {"M<-1", "{'M': {'below': -1.0}}"},
        {"M=1e11..1e12", "{'M': {'min': 1e11, 'max': 1e12}}"},
        {"M=..0.5", "{'M': {'max': 0.5}}"},
        {"M=0.5..", "{'M': {'min': 0.5}}"},
        {"1<=M<=2", "{'M': {'min': 1.0, 'max': 2.0}}"},
        {"2>=M", "{'M': {'max': 2.0}}"},
        {"M>=1, M<=2", "{'M': {'min': 1.0, 'max': 2.0}}"},
        {"M=1,2,disc", "{'M': {'in': [1, 2, 'disc']}}"},
        {"M=1, 2, N=3,", "{'M': {'in': [1, 2]}, 'N': 3}"},
        {"M=\"007\"", "{'M': '007'}"},
        {"M=\"a,b\"", "{'M': 'a,b'}"},
        {"M=\"a,b=c\",d", "{'M': {'in': ['a,b=c', 'd']}}"},
        {"M=a..b", "{'M': 'a..b'}"},
        {"M=9007199254740993", "{'M': '9007199254740993'}"},
        {"a,b=1, \"c,d>e\"=2, 1<\"5\"<2",
         "{'a,b': 1, 'c,d>e': 2, '5': {'above': 1.0, 'below': 2.0}}"},
        {" ", "{}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++)
        assert_parses_to(json_string(CASES[i].input), CONDITIONS_EVIDENCE, CASES[i].expected);
}

static void test_filter_text_is_converted(void **)
{
    static const parser_case_t CASES[] = {
        {"M200 > 1e12, dist = 0", "{'M200__gt': '1e12', 'dist__eq': '0'}"},
        {"1<M<2", "{'M__gt': '1', 'M__lt': '2'}"},
        {"M=1..2", "{'M__ge': '1', 'M__le': '2'}"},
        {"a=\"x\",\"y z\", b!=\"x\", y", "{'a__in': 'x,y z', 'b__notin': 'x,y'}"},
        {"a__contains=x, y", "{'a__contains': 'x, y'}"},
        {"a=1,3,b!=2,c!=4,5", "{'a__in': '1,3', 'b__ne': '2', 'c__notin': '4,5'}"},
        {"name=\"x,y\"", "{'name__eq': 'x,y'}"},
        {"name=a&=?", "{'name__eq': 'a&=?'}"},
        {"name__contains= b,M__null=true", "{'name__contains': 'b', 'M__null': 'true'}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++)
        assert_parses_to(json_string(CASES[i].input), CONDITIONS_FILTER, CASES[i].expected);
}

static void test_later_array_items_override_earlier_items(void **)
{
    static const parser_case_t CASES[] = {
        {"{'M': {'min': 1}}", "{'M': {'min': 1}}"},
        {"[]", "{}"},
        {"['M>=1', 'M<=2']", "{'M': {'min': 1.0, 'max': 2.0}}"},
        {"[{'M': {'min': 1}, 'N': 1}, 'M<=2', 'N=2']", "{'M': {'min': 1, 'max': 2.0}, 'N': 2}"},
        {"['M=1', 'N=1', {'M': 2}]", "{'M': 2, 'N': 1}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++)
        assert_parses_to(load_json(CASES[i].input), CONDITIONS_EVIDENCE, CASES[i].expected);
}

static void test_invalid_evidence_is_rejected_with_the_condition(void **)
{
    static const parser_case_t CASES[] = {
        {"'M='", "\"M=\": expected a column"},
        {"'=1'", "\"=1\": expected a column"},
        {"'M'", "\"M\": expected a column"},
        {"','", "expected a column"},
        {"'N=1, M>=big'", "\"M>=big\": the bound \"big\""},
        {"'M<inf'", "the bound \"inf\""},
        {"'1<M<'", "expected a value after <"},
        {"'M!=3'", "does not support !="},
        {"['M=1', 'M=2']", "\"M=2\": duplicates"},
        {"'M>=1,M>=2'", "\"M>=2\": duplicates"},
        {"['M=1,2', 'M>=2']", "\"M>=2\": duplicates"},
        {"5", "expected an object"},
        {"[['M=1']]", "expected an object"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        json_t *value = load_json(CASES[i].input);
        assert_null(conditions_parse(value, CONDITIONS_EVIDENCE, &error));
        assert_int_equal(error.code, ERROR_INVALID_INPUT);
        if (!strstr(error.message, CASES[i].expected))
            fail_msg("expected \"%s\" in \"%s\"", CASES[i].expected, error.message);
        json_decref(value);
    }
}

static void test_query_text_must_be_utf8(void **)
{
    error_info_t error = {};
    table_filter_t filter = {};
    assert_false(conditions_add_to_filter(&filter, "name=\xff", &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    table_filter_release(&filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_evidence_text_is_converted),
        cmocka_unit_test(test_filter_text_is_converted),
        cmocka_unit_test(test_later_array_items_override_earlier_items),
        cmocka_unit_test(test_invalid_evidence_is_rejected_with_the_condition),
        cmocka_unit_test(test_query_text_must_be_utf8),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
