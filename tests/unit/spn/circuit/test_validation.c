#include "spn/formats/native.h"
#include "spn/query/posterior.h"
#include "tests/unit/spn/random_model.h"
#include "tests/unit/testing.h"

static void test_corrupt_model_is_rejected_or_normalized(void **)
{
    random_stream_t random = random_create_stream(9, 0);
    spn_model_t *model = create_random_model(&random);
    model->training.row_count = 100;
    buffer_t bytes = {};
    error_info_t error;
    assert_succeeds(spn_model_serialize(model, &bytes, &error), error);
    spn_model_destroy(model);
    for (size_t size = 0; size < bytes.size; size += 7)
        assert_null(spn_model_deserialize(bytes.data, size, &error));
    for (size_t offset = 0; offset < bytes.size; offset++) {
        char bit_mask = (char)(1 << random_draw_index(&random, 8));
        bytes.data[offset] ^= bit_mask;
        model = spn_model_deserialize(bytes.data, bytes.size, &error);
        bytes.data[offset] ^= bit_mask;
        spn_posterior_t posterior;
        if (model) {
            assert_succeeds(spn_posterior_create(&posterior, model,
                                                 (spn_condition_t[VARIABLE_COUNT]){}, &error),
                            error);
            assert_near(posterior.log_mass, 0, 1e-8);
            spn_posterior_release(&posterior);
        }
        spn_model_destroy(model);
    }
    bytes.data[sizeof "cosmod-spn"] = 3;
    assert_fails_with(spn_model_deserialize(bytes.data, bytes.size, &error), error,
                      "format version 3");
    buffer_release(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_corrupt_model_is_rejected_or_normalized),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
