#include "compute/thread_pool.h"

#include "common/system/clock.h"
#include "common/system/scheduling.h"
#include "compute/memory_account.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* A sampler starts a loop about every 100 µs, and waking a thread costs about 50 µs, so threads
 * poll for this duration before they block. */
static constexpr double POLL_SECONDS = 100e-6;

typedef struct loop {
    struct loop *next;
    parallel_body_fn body;
    void *context;
    size_t count;
    memory_account_t *account; /* of the thread that started the loop; may be nullptr */
    int64_t user_id;           /* of `account`, or 0 */
    atomic_size_t next_index;
    atomic_size_t worker_count; /* workers that are running the loop */
} pool_loop_t;

typedef struct {
    thread_pool_t *pool;
    pthread_t thread;
    size_t thread_index;
} pool_worker_t;

struct thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t loop_posted;
    pthread_cond_t worker_exited_loop;
    pool_loop_t *loops;
    atomic_size_t posted_count;   /* total number of loops posted */
    _Atomic int64_t last_user_id; /* of the last loop posted */
    bool is_stopping;
    int niceness;
    size_t worker_count;
    pool_worker_t workers[];
};

size_t thread_pool_get_thread_count(const thread_pool_t *pool)
{
    return pool ? pool->worker_count + 1 : 1;
}

/* Returns false if no iteration remains. */
static bool run_next_iteration(pool_loop_t *loop, size_t thread_index)
{
    size_t index = atomic_fetch_add(&loop->next_index, 1);
    if (index < loop->count)
        loop->body(loop->context, index, thread_index);
    return index < loop->count;
}

/* Returns early if another user has posted a loop, so that the worker selects a loop again. */
static void assist_loop(const thread_pool_t *pool, pool_loop_t *loop, size_t thread_index)
{
    size_t posted_count = pool->posted_count;
    memory_set_thread_account(loop->account);
    while (run_next_iteration(loop, thread_index) &&
           (pool->last_user_id == loop->user_id || pool->posted_count == posted_count))
        continue;
    memory_set_thread_account(nullptr);
}

static void poll_while_equal(const atomic_size_t *counter, size_t value)
{
    double deadline = get_monotonic_time() + POLL_SECONDS;
    while (atomic_load(counter) == value && get_monotonic_time() < deadline)
        continue;
}

/* Counts the thread that started each loop, and its workers. */
static size_t count_user_threads(const thread_pool_t *pool, int64_t user_id)
{
    size_t thread_count = 0;
    for (const pool_loop_t *loop = pool->loops; loop; loop = loop->next)
        thread_count += loop->user_id == user_id ? 1 + loop->worker_count : 0;
    return thread_count;
}

/* Balances the workers between users, and then between the unfinished loops of a user. */
static pool_loop_t *select_loop(const thread_pool_t *pool)
{
    pool_loop_t *best = nullptr;
    size_t min_thread_count = SIZE_MAX;
    for (pool_loop_t *loop = pool->loops; loop; loop = loop->next) {
        if (loop->next_index >= loop->count)
            continue;
        size_t thread_count = count_user_threads(pool, loop->user_id);
        if (!best || thread_count < min_thread_count ||
            (thread_count == min_thread_count && loop->worker_count <= best->worker_count)) {
            best = loop;
            min_thread_count = thread_count;
        }
    }
    return best;
}

static void wait_for_loop(thread_pool_t *pool)
{
    size_t previous_count = pool->posted_count;
    pthread_mutex_unlock(&pool->lock);
    poll_while_equal(&pool->posted_count, previous_count);
    pthread_mutex_lock(&pool->lock);
    while (pool->posted_count == previous_count && !pool->is_stopping)
        pthread_cond_wait(&pool->loop_posted, &pool->lock);
}

static void *run_worker(void *argument)
{
    const pool_worker_t *worker = argument;
    thread_pool_t *pool = worker->pool;
    thread_lower_priority(pool->niceness);
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        pool_loop_t *loop = select_loop(pool);
        if (!loop) {
            wait_for_loop(pool);
            continue;
        }
        loop->worker_count++;
        pthread_mutex_unlock(&pool->lock);
        assist_loop(pool, loop, worker->thread_index);
        pthread_mutex_lock(&pool->lock);
        loop->worker_count--;
        pthread_cond_broadcast(&pool->worker_exited_loop);
    }
    pthread_mutex_unlock(&pool->lock);
    return nullptr;
}

static void post_loop(thread_pool_t *pool, pool_loop_t *loop)
{
    pthread_mutex_lock(&pool->lock);
    loop->next = pool->loops;
    pool->loops = loop;
    pool->last_user_id = loop->user_id;
    pool->posted_count++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->loop_posted);
}

static void finish_loop(thread_pool_t *pool, pool_loop_t *loop)
{
    size_t worker_count = loop->worker_count;
    if (worker_count > 0)
        poll_while_equal(&loop->worker_count, worker_count);
    pthread_mutex_lock(&pool->lock);
    while (loop->worker_count > 0)
        pthread_cond_wait(&pool->worker_exited_loop, &pool->lock);
    pool_loop_t **link = &pool->loops;
    while (*link != loop)
        link = &(*link)->next;
    *link = loop->next;
    pthread_mutex_unlock(&pool->lock);
}

void thread_pool_run_loop(thread_pool_t *pool, size_t count, parallel_body_fn body, void *context)
{
    memory_account_t *account = memory_get_thread_account();
    pool_loop_t loop = {.body = body,
                        .context = context,
                        .count = count,
                        .account = account,
                        .user_id = account ? account->user_id : 0};
    bool is_parallel = count > 1 && thread_pool_get_thread_count(pool) > 1;
    if (is_parallel)
        post_loop(pool, &loop);
    while (run_next_iteration(&loop, 0))
        continue;
    if (is_parallel)
        finish_loop(pool, &loop);
}

static void initialise_lock(pthread_mutex_t *lock)
{
    /* The lock is held for nanoseconds, so spinning is cheaper than blocking. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

thread_pool_t *thread_pool_create(size_t thread_count, int niceness, error_info_t *error)
{
    thread_pool_t *pool = calloc(1, sizeof *pool + thread_count * sizeof(pool_worker_t));
    if (!pool) {
        error_set_no_memory(error);
        return nullptr;
    }
    pool->niceness = niceness;
    initialise_lock(&pool->lock);
    pthread_cond_init(&pool->loop_posted, nullptr);
    pthread_cond_init(&pool->worker_exited_loop, nullptr);
    for (size_t thread_index = 1; thread_index < thread_count; thread_index++) {
        pool_worker_t *worker = &pool->workers[thread_index - 1];
        *worker = (pool_worker_t){.pool = pool, .thread_index = thread_index};
        errno = pthread_create(&worker->thread, nullptr, run_worker, worker);
        if (errno) {
            error_set_errno(error, "cannot start worker thread %zu of %zu", thread_index,
                            thread_count);
            thread_pool_destroy(pool);
            return nullptr;
        }
        pool->worker_count++;
    }
    return pool;
}

void thread_pool_destroy(thread_pool_t *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->loop_posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i].thread, nullptr);
    pthread_cond_destroy(&pool->worker_exited_loop);
    pthread_cond_destroy(&pool->loop_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void thread_lower_priority(int niceness)
{
    /* On Linux each thread has its own nice value. */
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + niceness);
    if (niceness > 0)
        thread_set_class(0, THREAD_BATCH);
}

size_t get_processor_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return (size_t)CPU_COUNT(&allowed);
}
