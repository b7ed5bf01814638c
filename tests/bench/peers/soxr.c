/* The SoX resampler at its HQ quality, on one thread. */
#include "filters.h"

#include <soxr.h>
#include <stdlib.h>

typedef struct state {
    const filter_work *work;
    soxr_t resampler;
} state;

static const char *open_filter(const filter_work *work, int method, const char **name, void **made)
{
    *name = method ? NULL : "soxr HQ";
    if (method) return NULL;
    state *self = *made = malloc(sizeof *self);
    if (!self) return "out of memory";
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    soxr_error_t problem = NULL;
    *self =
        (state){work, soxr_create(work->down, work->up, 1, &problem, NULL, &quality, &one_thread)};
    return problem;
}

/* Its cases have one block a repeat. */
static const char *run(void *given, int64_t repeats)
{
    const state *self = given;
    const filter_work *work = self->work;
    const size_t room = (size_t)work->samples * work->up / work->down + 4096;
    soxr_error_t problem = NULL;
    for (int64_t i = 0; i < repeats && !problem; i++) {
        size_t taken = 0, made = 0;
        problem =
            soxr_process(self->resampler, work->in, work->samples, &taken, work->out, room, &made);
        if (!problem && taken < (size_t)work->samples) problem = "it left some of a block";
    }
    return problem;
}

static void close_filter(void *given)
{
    state *self = given;
    if (self->resampler) soxr_delete(self->resampler);
    free(self);
}

const filter_peer bench_filter_peer = {open_filter, run, close_filter};
