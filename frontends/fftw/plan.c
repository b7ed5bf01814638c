/* Making, running and destroying plans, and the contexts that they share. */
#include "solver.h"

#include <pthread.h>
#include <stdlib.h>

#define MAX_THREADS 256
#define PATIENT_SECONDS 2
#define EXHAUSTIVE_SECONDS 20

thread_settings X(epicycle_threads) = {.count = 1};

static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static epi_context *contexts[MAX_THREADS + 1]; /* by their number of threads */
static _Atomic double time_limit = FFTW_NO_TIMELIMIT;

static epi_status shared_context(epi_context **context)
{
    /* A program that brings its own parallel loop wants no threads started behind its back. */
    int threads = X(epicycle_threads).has_callback ? 1 : X(epicycle_threads).count;
    if (threads > MAX_THREADS) threads = MAX_THREADS;
    const char *named = secure_getenv("EPICYCLE_BACKEND");
    epi_context_options options =
        EPI_CONTEXT_OPTIONS(.threads = threads, .backend = named && *named ? named : "cpu");
    pthread_mutex_lock(&contexts_lock);
    epi_status status =
        contexts[threads] ? EPI_OK : epi_context_create(&options, &contexts[threads]);
    *context = contexts[threads];
    pthread_mutex_unlock(&contexts_lock);
    return status;
}

void X(cleanup)(void)
{
    forget_solvers();
    pthread_mutex_lock(&contexts_lock);
    for (int i = 0; i <= MAX_THREADS; i++) {
        epi_context_destroy(contexts[i]);
        contexts[i] = NULL;
    }
    pthread_mutex_unlock(&contexts_lock);
    X(forget_wisdom)();
}

void X(set_timelimit)(double seconds)
{
    time_limit = seconds;
}

/* FFTW_MEASURE is the absence of a flag, so programs that never chose it must not wait for it. */
static double tune_seconds(unsigned flags)
{
    if (flags & (FFTW_ESTIMATE | FFTW_WISDOM_ONLY)) return 0;
    double seconds = flags & FFTW_EXHAUSTIVE ? EXHAUSTIVE_SECONDS
                     : flags & FFTW_PATIENT  ? PATIENT_SECONDS
                                             : 0;
    double limit = time_limit;
    return limit >= 0 && limit < seconds ? limit : seconds;
}

X(plan) plan_problem(const problem *task, arrays data, unsigned flags)
{
    bool in_place = data.in == data.out;
    if (flags & FFTW_WISDOM_ONLY && !wisdom_covers(task, in_place, flags)) return NULL;
    epi_context *context;
    if (shared_context(&context) != EPI_OK) {
        /* FFTW's planners can only answer NULL, which would hide a backend that cannot start. */
        fprintf(stderr, "epicycle: %s\n", epi_last_error());
        return NULL;
    }
    X(plan) plan = calloc(1, sizeof *plan);
    if (!plan) return NULL;
    plan->arrays = data;
    plan->solver = solver_acquire(task, context, in_place, tune_seconds(flags));
    if (!plan->solver) {
        free(plan);
        return NULL;
    }
    wisdom_add(task, in_place, flags);
    return plan;
}

/* A plan never changes, so a copy is one more reference to it. */
X(plan) X(copy_plan)(X(plan) plan)
{
    if (plan) plan->copies++;
    return plan;
}

void X(destroy_plan)(X(plan) plan)
{
    if (!plan || plan->copies-- > 0) return;
    solver_release(plan->solver);
    free(plan);
}

static epi_status run_split(const solver *self, const arrays *data)
{
    /* A short transform takes less time than clearing four views, which is slower than copying. */
    static const volatile epi_view blank = {.size = sizeof blank};
    void *const pointers[] = {data->in, data->out, data->in_imag, data->out_imag};
    epi_view views[4];
    epi_run_desc *run = EPI_RUN(.direction = self->problem.direction);
    for (int i = 0; i < 4; i++) {
        views[i] = blank;
        views[i].host = pointers[i];
        if (pointers[i]) run->slot[i] = &views[i];
    }
    return epi_run(self->whole, epi_context_queue(self->context), EPI_ALL_ROWS, run);
}

/* FFTW requires new arrays to be in place just where the planned ones were. Programs that break
 * that rule often work on FFTW all the same, so they get a solver for the call. */
static epi_status run_in_other_placement(const solver *planned, const arrays *data)
{
    solver *other = solver_acquire(&planned->problem, planned->context, !planned->in_place, 0);
    if (!other) return EPI_ERROR_MEMORY;
    const epi_status status = run_passes(other, data);
    solver_release(other);
    return status;
}

static epi_status run_any(solver *self, const arrays *data)
{
    if (self->whole) return run_split(self, data);
    if (!self->passes) return EPI_OK;
    const bool is_as_planned = self->in_place == (data->in == data->out);
    return is_as_planned ? run_passes(self, data) : run_in_other_placement(self, data);
}

/* FFTW's execute functions cannot fail. Ending the program, as FFTW does when memory runs out, is
 * the only alternative to letting it go on with a wrong result. */
static _Noreturn void abort_with(epi_status status)
{
    fprintf(stderr, "epicycle: " PREFIX "_execute failed with %s: %s\n", epi_status_name(status),
            epi_last_error());
    abort();
}

static inline void execute(X(plan) plan, const arrays *data)
{
    solver *self = plan->solver;
    const epi_status status =
        self->whole && !self->problem.is_split
            ? epi_exec_host(self->whole, self->problem.direction, data->in, data->out)
            : run_any(self, data);
    if (status != EPI_OK) abort_with(status);
}

void X(execute)(X(plan) plan)
{
    execute(plan, &plan->arrays);
}

void X(execute_dft)(X(plan) plan, X(complex) * in, X(complex) * out)
{
    execute(plan, &(arrays){.in = in, .out = out});
}

void X(execute_dft_r2c)(X(plan) plan, real *in, X(complex) * out)
{
    execute(plan, &(arrays){.in = in, .out = out});
}

void X(execute_dft_c2r)(X(plan) plan, X(complex) * in, real *out)
{
    execute(plan, &(arrays){.in = in, .out = out});
}

void X(execute_r2r)(X(plan) plan, real *in, real *out)
{
    execute(plan, &(arrays){.in = in, .out = out});
}

void X(execute_split_dft)(X(plan) plan, real *ri, real *ii, real *ro, real *io)
{
    execute(plan, &(arrays){ri, ro, ii, io});
}

void X(execute_split_dft_r2c)(X(plan) plan, real *in, real *ro, real *io)
{
    execute(plan, &(arrays){in, ro, NULL, io});
}

void X(execute_split_dft_c2r)(X(plan) plan, real *ri, real *ii, real *out)
{
    execute(plan, &(arrays){ri, out, ii, NULL});
}
