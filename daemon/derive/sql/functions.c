#include "derive/sql/functions.h"

#include "common/macros.h"
#include "derive/column_index.h"

#include <gsl/gsl_statistics_double.h>
#include <zlib.h>

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void evaluate_square(sqlite3_context *context, int, sqlite3_value **arguments)
{
    double value = is_number(arguments[0]) ? sqlite3_value_double(arguments[0]) : NAN;
    sqlite3_result_double(context, value * value);
}

/* Returns false if the result is NULL. Sets `*is_exact` if integer arithmetic applies. */
static bool check_division(sqlite3_value **arguments, bool *is_exact)
{
    *is_exact = sqlite3_value_numeric_type(arguments[0]) == SQLITE_INTEGER &&
                sqlite3_value_numeric_type(arguments[1]) == SQLITE_INTEGER &&
                sqlite3_value_int64(arguments[0]) != INT64_MIN;
    return is_number(arguments[0]) && is_number(arguments[1]) &&
           sqlite3_value_double(arguments[1]) != 0;
}

static void evaluate_quotient(sqlite3_context *context, int, sqlite3_value **arguments)
{
    bool is_exact = false;
    if (!check_division(arguments, &is_exact))
        return;
    if (is_exact)
        sqlite3_result_int64(context,
                             sqlite3_value_int64(arguments[0]) / sqlite3_value_int64(arguments[1]));
    else
        sqlite3_result_double(context, trunc(sqlite3_value_double(arguments[0]) /
                                             sqlite3_value_double(arguments[1])));
}

/* The result has the sign of the dividend, as in every SQL database and unlike in NumPy. */
static void evaluate_remainder(sqlite3_context *context, int, sqlite3_value **arguments)
{
    bool is_exact = false;
    if (!check_division(arguments, &is_exact))
        return;
    int64_t integer =
        is_exact ? sqlite3_value_int64(arguments[0]) % sqlite3_value_int64(arguments[1]) : 0;
    double real =
        is_exact ? (double)integer
                 : fmod(sqlite3_value_double(arguments[0]), sqlite3_value_double(arguments[1]));
    if (is_exact)
        sqlite3_result_int64(context, integer);
    else
        sqlite3_result_double(context, real);
    sql_query_state_t *state = sqlite3_user_data(context);
    if (real < 0 && !state->has_negative_remainder)
        execution_warn(
            state->execution, "negative_remainder",
            "x %% n is negative for a negative x, unlike in NumPy; to wrap x into [0, n), "
            "write x - n * floor(x / n)");
    state->has_negative_remainder |= real < 0;
}

static void evaluate_random(sqlite3_context *context, int, sqlite3_value **)
{
    sql_query_state_t *state = sqlite3_user_data(context);
    sqlite3_result_int64(context, (sqlite3_int64)random_draw_bits(&state->random));
}

/* The result depends only on the key and the seed, so rows that share a key get the same value. */
static void evaluate_uniform(sqlite3_context *context, int, sqlite3_value **arguments)
{
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (!text)
        return;
    int64_t key = sqlite3_value_int64(arguments[0]);
    if (!is_number(arguments[0]))
        key = (int64_t)crc32_z(0, (const Bytef *)text, strlen(text));
    else if ((double)key != sqlite3_value_double(arguments[0]))
        key = column_index_encode_real(sqlite3_value_double(arguments[0]));
    const sql_query_state_t *state = sqlite3_user_data(context);
    random_stream_t random =
        random_create_stream(random_derive_seed(state->random.seed, 1), (uint64_t)key);
    sqlite3_result_double(context, random_draw_uniform(&random));
}

typedef struct {
    double count, mean, squared_deviations;
} variance_aggregate_t;

static void accumulate_variance(sqlite3_context *context, int, sqlite3_value **arguments)
{
    variance_aggregate_t *moments = sqlite3_aggregate_context(context, sizeof *moments);
    if (!moments) {
        sqlite3_result_error_nomem(context);
    } else if (is_number(arguments[0])) {
        double value = sqlite3_value_double(arguments[0]), deviation = value - moments->mean;
        moments->mean += deviation / ++moments->count;
        moments->squared_deviations += deviation * (value - moments->mean);
    }
}

static double get_sample_variance(sqlite3_context *context)
{
    const variance_aggregate_t *moments = sqlite3_aggregate_context(context, 0);
    return moments && moments->count > 1 ? moments->squared_deviations / (moments->count - 1) : NAN;
}

static void finish_variance(sqlite3_context *context)
{
    sqlite3_result_double(context, get_sample_variance(context));
}

static void finish_stdev(sqlite3_context *context)
{
    sqlite3_result_double(context, sqrt(get_sample_variance(context)));
}

/* `values` is allocated by SQLite, so that it is charged to the query's memory budget. */
typedef struct {
    double *values;
    size_t count, capacity;
    double probability;
} quantile_aggregate_t;

static bool reserve_value(quantile_aggregate_t *aggregate)
{
    if (aggregate->count < aggregate->capacity)
        return true;
    size_t capacity = 2 * aggregate->capacity + 16;
    double *values = sqlite3_realloc64(aggregate->values, capacity * sizeof *values);
    if (values)
        aggregate->values = values, aggregate->capacity = capacity;
    return values != nullptr;
}

static void accumulate_quantile(sqlite3_context *context, int argument_count,
                                sqlite3_value **arguments)
{
    quantile_aggregate_t *aggregate = sqlite3_aggregate_context(context, sizeof *aggregate);
    double probability = argument_count > 1 ? sqlite3_value_double(arguments[1]) : 0.5;
    if (!aggregate || !reserve_value(aggregate)) {
        sqlite3_result_error_nomem(context);
    } else if (probability < 0 || probability > 1 ||
               (argument_count > 1 && !is_number(arguments[1]))) {
        sqlite3_result_error(context, "the probability in quantile() must be a number from 0 to 1",
                             -1);
    } else if (is_number(arguments[0])) {
        aggregate->values[aggregate->count++] = sqlite3_value_double(arguments[0]);
        aggregate->probability = probability;
    }
}

/* Interpolates linearly between the two adjacent order statistics. */
static void finish_quantile(sqlite3_context *context)
{
    quantile_aggregate_t *aggregate = sqlite3_aggregate_context(context, 0);
    if (aggregate && aggregate->count > 0) {
        double rank = aggregate->probability * (double)(aggregate->count - 1),
               fraction = rank - floor(rank);
        double value = gsl_stats_select(aggregate->values, 1, aggregate->count, (size_t)rank);
        if (fraction > 0)
            value = (1 - fraction) * value + fraction * gsl_stats_select(aggregate->values, 1,
                                                                         aggregate->count,
                                                                         (size_t)rank + 1);
        sqlite3_result_double(context, value);
    }
    sqlite3_free(aggregate ? aggregate->values : nullptr);
}

int sql_register_functions(sqlite3 *database, sql_query_state_t *state)
{
    static const struct {
        const char *name;
        int argument_count;
        int flags;
        void (*scalar)(sqlite3_context *, int, sqlite3_value **);
        void (*step)(sqlite3_context *, int, sqlite3_value **);
        void (*finish)(sqlite3_context *);
    } FUNCTIONS[] = {
        {"square", 1, SQLITE_DETERMINISTIC, .scalar = evaluate_square},
        {"mod", 2, SQLITE_DETERMINISTIC, .scalar = evaluate_remainder},
        {"div", 2, SQLITE_DETERMINISTIC, .scalar = evaluate_quotient},
        {"uniform", 1, SQLITE_DETERMINISTIC, .scalar = evaluate_uniform},
        {"random", 0, 0, .scalar = evaluate_random},
        {"variance", 1, 0, .step = accumulate_variance, .finish = finish_variance},
        {"stdev", 1, 0, .step = accumulate_variance, .finish = finish_stdev},
        {"median", 1, 0, .step = accumulate_quantile, .finish = finish_quantile},
        {"quantile", 2, 0, .step = accumulate_quantile, .finish = finish_quantile},
    };
    int status = SQLITE_OK;
    for (size_t i = 0; status == SQLITE_OK && i < ARRAY_SIZE(FUNCTIONS); i++)
        status =
            sqlite3_create_function(database, FUNCTIONS[i].name, FUNCTIONS[i].argument_count,
                                    SQLITE_UTF8 | FUNCTIONS[i].flags, state, FUNCTIONS[i].scalar,
                                    FUNCTIONS[i].step, FUNCTIONS[i].finish);
    return status;
}
