/* Makes the solver of a problem, and lists those that exist so that plans can share them. */
#include "solver.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *solvers; /* a tree of search.h */

epi_kind trigonometric_kind(int64_t kind)
{
    static const epi_kind kinds[] = {
        [FFTW_REDFT00] = EPI_DCT1, [FFTW_REDFT10] = EPI_DCT2, [FFTW_REDFT01] = EPI_DCT3,
        [FFTW_REDFT11] = EPI_DCT4, [FFTW_RODFT00] = EPI_DST1, [FFTW_RODFT10] = EPI_DST2,
        [FFTW_RODFT01] = EPI_DST3, [FFTW_RODFT11] = EPI_DST4,
    };
    return kinds[kind];
}

/* Epicycle refuses an output that overlaps itself. FFTW accepts one. */
bool fits_one_layout(const dimension *dims, int count, int loops)
{
    for (const dimension *d = dims; d < dims + count; d++)
        if (d->n > 1 && d->out_stride == 0) return false;
    return count - (loops > 0) <= EPI_MAX_RANK;
}

epi_status plan_transform(epi_context *context, const transform_request *request, epi_plan **plan)
{
    epi_layout *in = EPI_LAYOUT(.split = request->splits_in, .repeats = 1);
    epi_layout *out = EPI_LAYOUT(.split = request->splits_out);
    epi_fft_desc desc = EPI_FFT(.kind = request->kind, .precision = PRECISION, .batch = 1, .in = in,
                                .out = out, .tune_seconds = request->tune_seconds);
    for (int i = 0; i < request->count; i++) {
        const dimension d = request->dimension[i];
        if (i == 0 && request->first_axis > 0) {
            desc.batch = d.n;
            in->distance = d.in_stride;
            out->distance = d.out_stride;
            continue;
        }
        if (i >= request->first_axis && i < request->end_axis)
            desc.axes[desc.axis_count++] = desc.rank;
        in->stride[desc.rank] = d.n > 1 ? d.in_stride : 1;
        out->stride[desc.rank] = d.n > 1 ? d.out_stride : 1;
        desc.n[desc.rank++] = d.n;
    }
    epi_status status = epi_plan_fft(context, &desc, plan);
    if (status != EPI_OK) return status;
    return epi_prepare(*plan, epi_context_queue(context), request->direction,
                       request->in_place ? EPI_IN_PLACE : EPI_OUT_OF_PLACE);
}

/* Epicycle has one kind for all of a plan's axes, and no half-complex or Hartley transform. */
static bool fits_one_plan(const problem *task)
{
    const dimension *last = &task->dimension[task->count - 1];
    for (const dimension *d = task->dimension + task->loops; d < last; d++)
        if (d->kind != last->kind) return false;
    return fits_one_layout(task->dimension, task->count, task->loops) && !is_copy(task) &&
           (task->family != REAL_TO_REAL || last->kind > FFTW_DHT);
}

static epi_status plan_solver(solver *self, double tune_seconds)
{
    static const epi_kind kinds[] = {
        [COMPLEX] = EPI_C2C, [REAL_TO_COMPLEX] = EPI_R2C, [COMPLEX_TO_REAL] = EPI_C2R};
    const problem *task = &self->problem;
    for (int i = 0; i < task->loops; i++)
        if (task->dimension[i].n == 0) return EPI_OK;
    if (!fits_one_plan(task)) return plan_passes(self);
    const transform_request request = {task->family == REAL_TO_REAL
                                           ? trigonometric_kind(task->dimension[task->loops].kind)
                                           : kinds[task->family],
                                       task->direction,
                                       task->dimension,
                                       task->count,
                                       task->loops,
                                       task->count,
                                       task->is_split && input_is_complex(task),
                                       task->is_split && output_is_complex(task),
                                       self->in_place,
                                       tune_seconds};
    return plan_transform(self->context, &request, &self->whole);
}

static void destroy_solver(solver *self)
{
    epi_plan_destroy(self->whole);
    destroy_passes(self);
    free(self);
}

/* ---- The list ---- */

#define KEY(s)                                                                                     \
    {                                                                                              \
        (intptr_t)(s)->context, (s)->in_place, (s)->problem.family, (s)->problem.direction,        \
            (s)->problem.is_split, (s)->problem.loops, (s)->problem.count                          \
    }

static int compare_solvers(const void *first, const void *second)
{
    const solver *a = first, *b = second;
    const int64_t a_key[] = KEY(a), b_key[] = KEY(b);
    const int order = memcmp(a_key, b_key, sizeof a_key);
    return order ? order
                 : memcmp(a->problem.dimension, b->problem.dimension,
                          (size_t)a->problem.count * sizeof(dimension));
}

/* Call this with the lock held. */
static solver *listed_like(const solver *self)
{
    solver *const *node = tfind(self, &solvers, compare_solvers);
    return node ? *node : NULL;
}

solver *solver_acquire(const problem *task, epi_context *context, bool in_place,
                       double tune_seconds)
{
    solver *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->problem = *task;
    self->context = context;
    self->in_place = in_place;
    self->users = 1;

    pthread_mutex_lock(&lock);
    solver *known = tune_seconds > 0 ? NULL : listed_like(self);
    if (known) known->users++;
    pthread_mutex_unlock(&lock);
    if (known || plan_solver(self, tune_seconds) != EPI_OK) {
        destroy_solver(self);
        return known;
    }

    /* The newest has the latest wisdom. If it cannot be listed, it is merely not shared. */
    pthread_mutex_lock(&lock);
    tdelete(self, &solvers, compare_solvers);
    tsearch(self, &solvers, compare_solvers);
    pthread_mutex_unlock(&lock);
    return self;
}

void solver_release(solver *self)
{
    pthread_mutex_lock(&lock);
    const bool is_last = --self->users == 0;
    if (is_last && listed_like(self) == self) tdelete(self, &solvers, compare_solvers);
    pthread_mutex_unlock(&lock);
    if (is_last) destroy_solver(self);
}

void forget_solvers(void)
{
    pthread_mutex_lock(&lock);
    while (solvers) tdelete(*(solver **)solvers, &solvers, compare_solvers);
    pthread_mutex_unlock(&lock);
}
