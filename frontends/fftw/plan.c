/* Making, running and destroying plans, and the contexts that they share. */
#include "problem.h"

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
    pthread_mutex_lock(&contexts_lock);
    for (int i = 0; i <= MAX_THREADS; i++) {
        epi_context_destroy(contexts[i]);
        contexts[i] = NULL;
    }
    pthread_mutex_unlock(&contexts_lock);
    X(forget_wisdom)();
}

epi_kind trigonometric_kind(int64_t kind)
{
    static const epi_kind kinds[] = {
        [FFTW_REDFT00] = EPI_DCT1, [FFTW_REDFT10] = EPI_DCT2, [FFTW_REDFT01] = EPI_DCT3,
        [FFTW_REDFT11] = EPI_DCT4, [FFTW_RODFT00] = EPI_DST1, [FFTW_RODFT10] = EPI_DST2,
        [FFTW_RODFT01] = EPI_DST3, [FFTW_RODFT11] = EPI_DST4,
    };
    return kinds[kind];
}

/* Epicycle takes strides of 0 for its defaults, and one kind for all of a plan's axes. */
static bool fits_one_plan(const problem *task)
{
    const dimension *last = &task->dimension[task->count - 1];
    for (const dimension *d = task->dimension; d <= last; d++) {
        if (d->n > 1 && (d->in_stride == 0 || d->out_stride == 0)) return false;
        if (d >= task->dimension + task->loops && d->kind != last->kind) return false;
    }
    return task->count - (task->loops > 0) <= EPI_MAX_RANK &&
           (task->family != REAL_TO_REAL || last->kind > FFTW_DHT);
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

static epi_status plan_whole(X(plan) plan, unsigned flags)
{
    static const epi_kind kinds[] = {
        [COMPLEX] = EPI_C2C, [REAL_TO_COMPLEX] = EPI_R2C, [COMPLEX_TO_REAL] = EPI_C2R};
    const problem *task = &plan->problem;
    epi_layout *in = EPI_LAYOUT(.split = task->is_split && input_is_complex(task));
    epi_layout *out = EPI_LAYOUT(.split = task->is_split && output_is_complex(task));
    epi_fft_desc desc = EPI_FFT(.precision = PRECISION, .batch = 1, .in = in, .out = out,
                                .tune_seconds = tune_seconds(flags));
    desc.kind = task->family == REAL_TO_REAL ? trigonometric_kind(task->dimension[task->loops].kind)
                                             : kinds[task->family];
    for (int i = 0; i < task->count; i++) {
        dimension d = task->dimension[i];
        if (i == 0 && task->loops) {
            desc.batch = d.n;
            in->distance = d.in_stride;
            out->distance = d.out_stride;
            continue;
        }
        if (i >= task->loops) desc.axes[desc.axis_count++] = desc.rank;
        in->stride[desc.rank] = d.n > 1 ? d.in_stride : 1;
        out->stride[desc.rank] = d.n > 1 ? d.out_stride : 1;
        desc.n[desc.rank++] = d.n;
    }
    epi_status status = epi_plan_fft(plan->context, &desc, &plan->whole);
    if (status != EPI_OK) return status;
    return epi_prepare(plan->whole, epi_context_queue(plan->context), task->direction,
                       plan->arrays.in == plan->arrays.out ? EPI_IN_PLACE : EPI_OUT_OF_PLACE);
}

static bool is_empty(const problem *task)
{
    for (int i = 0; i < task->loops; i++)
        if (task->dimension[i].n == 0) return true;
    return false;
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
    plan->problem = *task;
    plan->arrays = data;
    plan->context = context;
    epi_status status = EPI_OK;
    if (!is_empty(task)) status = fits_one_plan(task) ? plan_whole(plan, flags) : plan_passes(plan);
    if (status != EPI_OK) {
        X(destroy_plan)(plan);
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
    epi_plan_destroy(plan->whole);
    for (int i = 0; i < plan->problem.count; i++) epi_plan_destroy(plan->pass[i]);
    free(plan);
}

static epi_status run_split(X(plan) plan, const arrays *data)
{
    epi_run_desc *run = EPI_RUN(.direction = plan->problem.direction,
                                .slot = {EPI_VIEW(.host = data->in), EPI_VIEW(.host = data->out),
                                         data->in_imag ? EPI_VIEW(.host = data->in_imag) : NULL,
                                         data->out_imag ? EPI_VIEW(.host = data->out_imag) : NULL});
    return epi_run(plan->whole, epi_context_queue(plan->context), EPI_ALL_ROWS, run);
}

/* FFTW's execute functions cannot fail. Ending the program, as FFTW does when memory runs out, is
 * the only alternative to letting it go on with a wrong result. */
static void execute(X(plan) plan, arrays data)
{
    epi_status status = EPI_OK;
    if (plan->whole && !plan->problem.is_split)
        status = epi_exec_host(plan->whole, plan->problem.direction, data.in, data.out);
    else if (plan->whole)
        status = run_split(plan, &data);
    else if (!is_empty(&plan->problem))
        status = run_passes(plan, &data);
    if (status == EPI_OK) return;
    fprintf(stderr, "epicycle: " PREFIX "_execute failed with %s: %s\n", epi_status_name(status),
            epi_last_error());
    abort();
}

void X(execute)(X(plan) plan)
{
    execute(plan, plan->arrays);
}

void X(execute_dft)(X(plan) plan, X(complex) * in, X(complex) * out)
{
    execute(plan, (arrays){.in = in, .out = out});
}

void X(execute_dft_r2c)(X(plan) plan, real *in, X(complex) * out)
{
    execute(plan, (arrays){.in = in, .out = out});
}

void X(execute_dft_c2r)(X(plan) plan, X(complex) * in, real *out)
{
    execute(plan, (arrays){.in = in, .out = out});
}

void X(execute_r2r)(X(plan) plan, real *in, real *out)
{
    execute(plan, (arrays){.in = in, .out = out});
}

void X(execute_split_dft)(X(plan) plan, real *ri, real *ii, real *ro, real *io)
{
    execute(plan, (arrays){ri, ro, ii, io});
}

void X(execute_split_dft_r2c)(X(plan) plan, real *in, real *ro, real *io)
{
    execute(plan, (arrays){in, ro, NULL, io});
}

void X(execute_split_dft_c2r)(X(plan) plan, real *ri, real *ii, real *out)
{
    execute(plan, (arrays){ri, out, ii, NULL});
}
