#include "compute/execution.h"

#include "common/macros.h"
#include "compute/memory_account.h"

#include <stdarg.h>
#include <stdio.h>

/* parallel_sum keeps this many partial sums on the stack, and runs one loop for each batch. */
static constexpr size_t SUM_BATCH_SIZE = 1024;

typedef struct {
    size_t count;
    size_t range_size;
    parallel_range_fn body;
    void *context;
} range_loop_t;

typedef struct {
    size_t first_index; /* of the current batch */
    size_t range_size;
    parallel_term_fn body;
    void *context;
    double *partial_sums;
} sum_loop_t;

bool execution_report_progress(const execution_context_t *execution, const char *stage,
                               double fraction, error_info_t *error)
{
    if (execution && execution->on_progress &&
        !execution->on_progress(execution->callback_context, stage, fraction))
        return fail_with_code(error, ERROR_CANCELLED, "cancelled");
    return memory_check_budget(error);
}

bool execution_check_cancellation(const execution_context_t *execution, error_info_t *error)
{
    return execution_report_progress(execution, nullptr, -1, error);
}

void execution_warn(const execution_context_t *execution, const char *code, const char *format, ...)
{
    if (!execution || !execution->on_warning)
        return;
    char message[sizeof(error_info_t){}.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    execution->on_warning(execution->warning_context, code, message);
}

size_t execution_get_thread_count(const execution_context_t *execution)
{
    return thread_pool_get_thread_count(execution ? execution->pool : nullptr);
}

void parallel_for(const execution_context_t *execution, size_t count, parallel_body_fn body,
                  void *context)
{
    thread_pool_run_loop(execution ? execution->pool : nullptr, count, body, context);
}

static void run_range(void *context, size_t range_index, size_t thread_index)
{
    const range_loop_t *loop = context;
    size_t begin = range_index * loop->range_size;
    loop->body(loop->context, begin, MIN(begin + loop->range_size, loop->count), thread_index);
}

void parallel_for_ranges(const execution_context_t *execution, size_t count, size_t range_size,
                         parallel_range_fn body, void *context)
{
    parallel_for(execution, DIV_ROUND_UP(count, range_size), run_range,
                 &(range_loop_t){count, range_size, body, context});
}

static void compute_partial_sum(void *context, size_t begin, size_t end, size_t thread_index)
{
    const sum_loop_t *loop = context;
    loop->partial_sums[begin / loop->range_size] =
        loop->body(loop->context, loop->first_index + begin, loop->first_index + end, thread_index);
}

double parallel_sum(const execution_context_t *execution, size_t count, size_t range_size,
                    parallel_term_fn body, void *context)
{
    double partial_sums[SUM_BATCH_SIZE];
    sum_loop_t loop = {0, range_size, body, context, partial_sums};
    double sum = 0;
    while (loop.first_index < count) {
        size_t batch_count = MIN(count - loop.first_index, SUM_BATCH_SIZE * range_size);
        parallel_for_ranges(execution, batch_count, range_size, compute_partial_sum, &loop);
        for (size_t i = 0; i < DIV_ROUND_UP(batch_count, range_size); i++)
            sum += partial_sums[i];
        loop.first_index += batch_count;
    }
    return sum;
}
