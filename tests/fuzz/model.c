/* Reads the input in each model format, and queries a model that is accepted. */
#include "tests/fuzz/target.h"

#include "common/macros.h"
#include "spn/formats/format.h"
#include "spn/query/posterior.h"
#include "spn/query/sampling.h"

static void query_model(const spn_model_t *model)
{
    arena_t arena = {};
    error_info_t error = {};
    spn_condition_t *evidence = ARENA_NEW_ARRAY(&arena, spn_condition_t, model->variable_count);
    double **columns = ARENA_NEW_ARRAY(&arena, double *, model->variable_count);
    assert_or_abort(evidence && columns);
    double draw = 0;
    columns[0] = &draw;
    evidence[model->variable_count - 1] = spn_make_value_condition(&(double){1});
    spn_posterior_t posterior;
    spn_marginal_t marginal = {};
    if (spn_condition_on_evidence(&posterior, model, evidence, &error))
        assert_or_abort(spn_compute_marginal(&posterior, 0, &marginal, &error) &&
                        spn_sample_posterior(&posterior, 0, 0, 1, columns, nullptr, &error));
    spn_marginal_release(&marginal);
    spn_posterior_release(&posterior);
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const FORMATS[] = {"cosmod", "spflow", "deeprob"};
    buffer_t text = {};
    buffer_append(&text, data, size);
    for (size_t i = 0; i < ARRAY_SIZE(FORMATS); i++) {
        error_info_t error = {};
        spn_model_t *model =
            spn_find_format(FORMATS[i], &error)->read(buffer_get_text(&text), size, &error);
        if (model)
            query_model(model);
        else
            assert_or_abort(error.code == ERROR_INVALID_INPUT || error.code == ERROR_TOO_LARGE);
        spn_model_destroy(model);
    }
    buffer_release(&text);
    return 0;
}
