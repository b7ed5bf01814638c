/* Worker threads that share a range of items with the calling thread. */
#include "cpu/pool.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#define NANOSECONDS_A_WORKER 40e3 /* several times what it costs to wake one */
/* About 0.1 ms: long enough to wait out another thread's last item, and so to bridge two passes. */
#define SPINS_BEFORE_SLEEP 5000

typedef struct job {
    pool_task *task;
    void *user;
    int64_t count;
    int workers;
    int core;           /* the caller's */
    fenv_t environment; /* the caller's rounding and subnormal modes, so that bits do not vary */
    _Atomic int64_t next;
} job;

struct thread_pool {
    int threads;
    /* Twice the fork count at which the rest was set up, plus 1 while a caller holds the pool. */
    atomic_uint holder;
    int started;
    pthread_mutex_t lock; /* guards changes to all below */
    pthread_cond_t posted, finished;
    job *job;
    atomic_int seats; /* that the job still offers */
    atomic_int busy;  /* threads inside the job */
    bool closing;
    pthread_t thread[];
};

static atomic_uint fork_count;
static bool forks_are_counted;

static void count_fork(void)
{
    fork_count++;
}

static void watch_forks(void)
{
    forks_are_counted = pthread_atfork(NULL, NULL, count_fork) == 0;
}

/* Also serves the child of a fork, which has none of the threads, and locks in any state. */
static void reset(thread_pool *pool)
{
    pool->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool->posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool->finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool->started = 0;
    pool->seats = 0;
    pool->busy = 0;
}

static bool hold(thread_pool *pool)
{
    unsigned idle = 2 * fork_count, seen = pool->holder;
    if (seen == idle + 1 || !atomic_compare_exchange_strong(&pool->holder, &seen, idle + 1))
        return false;
    if (seen != idle) reset(pool);
    return true;
}

static void release(thread_pool *pool)
{
    pool->holder--;
}

static void spin_until(const atomic_int *value, bool is_zero)
{
    for (int i = 0; i < SPINS_BEFORE_SLEEP && (*value == 0) != is_zero; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
}

/* Shares shrink as the range runs out, so that the threads end together. */
static void take_items(job *work, int worker)
{
    int64_t begin = work->next;
    while (begin < work->count) {
        int64_t end = begin + divide_up(work->count - begin, 2 * (int64_t)work->workers);
        if (!atomic_compare_exchange_weak(&work->next, &begin, end)) continue;
        work->task(work->user, begin, end, worker);
        begin = work->next;
    }
}

/* Linux often wakes a thread on its waker's core, and moves it only after milliseconds. Until then
 * the two take turns there, which is slower than one alone. */
static void leave_core(int core)
{
    cpu_set_t allowed;
    if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(core, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void *serve(void *argument)
{
    thread_pool *pool = argument;
    for (;;) {
        spin_until(&pool->seats, false);
        pthread_mutex_lock(&pool->lock);
        while (!pool->seats && !pool->closing) pthread_cond_wait(&pool->posted, &pool->lock);
        if (pool->closing) break;
        job *work = pool->job;
        int worker = pool->seats--;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);

        leave_core(work->core);
        fesetenv(&work->environment);
        take_items(work, worker);

        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0) pthread_cond_signal(&pool->finished);
        pthread_mutex_unlock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that cannot start leaves its share to the others. None takes the program's signals. */
static void start_threads(thread_pool *pool, int workers)
{
    if (pool->started >= workers - 1) return;
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    while (pool->started < workers - 1 &&
           pthread_create(&pool->thread[pool->started], NULL, serve, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

epi_status pool_create(int threads, thread_pool **pool)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *pool =
        forks_are_counted ? calloc(1, sizeof **pool + (size_t)threads * sizeof(pthread_t)) : NULL;
    if (!*pool) return FAIL(EPI_ERROR_MEMORY, "out of host memory for %d threads", threads);
    (*pool)->threads = threads;
    (*pool)->holder = 2 * fork_count;
    reset(*pool);
    return EPI_OK;
}

void pool_destroy(thread_pool *pool)
{
    if (pool && hold(pool)) {
        pthread_mutex_lock(&pool->lock);
        pool->closing = true;
        pthread_cond_broadcast(&pool->posted);
        pthread_mutex_unlock(&pool->lock);
        for (int i = 0; i < pool->started; i++) pthread_join(pool->thread[i], NULL);
    }
    free(pool);
}

int pool_workers(const thread_pool *pool, double nanoseconds)
{
    if (!pool) return 1;
    double worth = nanoseconds / NANOSECONDS_A_WORKER;
    return worth >= pool->threads ? pool->threads : (int)max_i64(1, (int64_t)worth);
}

void pool_prepare(thread_pool *pool, int workers)
{
    if (workers < 2 || !hold(pool)) return;
    start_threads(pool, workers);
    release(pool);
}

void pool_run(thread_pool *pool, int workers, int64_t count, pool_task *task, void *user)
{
    workers = (int)min_i64(workers, count);
    if (workers < 2 || !hold(pool)) {
        task(user, 0, count, 0);
        return;
    }
    start_threads(pool, workers);
    job work = {
        .task = task, .user = user, .count = count, .workers = workers, .core = sched_getcpu()};
    fegetenv(&work.environment);

    pthread_mutex_lock(&pool->lock);
    pool->job = &work;
    pool->seats = workers - 1;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->posted);

    take_items(&work, 0);

    /* A thread that has not woken yet is not waited for. */
    pthread_mutex_lock(&pool->lock);
    pool->seats = 0;
    pool->job = NULL;
    pthread_mutex_unlock(&pool->lock);
    spin_until(&pool->busy, true);
    pthread_mutex_lock(&pool->lock);
    while (pool->busy) pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    release(pool);
}
