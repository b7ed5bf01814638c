/* FFTW's thread calls. They are in the main library, and in its threads and omp companions. */
#include "fortran.h"

int X(init_threads)(void)
{
    return 1;
}

void X(plan_with_nthreads)(int nthreads)
{
    X(epicycle_threads).count = nthreads < 1 ? 1 : nthreads;
}

int X(planner_nthreads)(void)
{
    return X(epicycle_threads).count;
}

void X(cleanup_threads)(void)
{
    X(epicycle_threads).count = 1;
    X(cleanup)();
}

void X(threads_set_callback)(void (*parallel_loop)(void *(*work)(char *), char *jobdata,
                                                   size_t elsize, int njobs, void *data),
                             void *data)
{
    (void)data;
    X(epicycle_threads).has_callback = parallel_loop != NULL;
}

/* Planning is always thread-safe. */
void X(make_planner_thread_safe)(void)
{
}

SUBROUTINE(init_threads, int *succeeded)
{
    *succeeded = X(init_threads)();
}

SUBROUTINE(plan_with_nthreads, const int *nthreads)
{
    X(plan_with_nthreads)(*nthreads);
}

SUBROUTINE(planner_nthreads, int *nthreads)
{
    *nthreads = X(planner_nthreads)();
}

SUBROUTINE(cleanup_threads, void)
{
    X(cleanup_threads)();
}
