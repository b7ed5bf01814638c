/* FFTW as the peer of cpu. It plans with FFTW_MEASURE and no time limit, and keeps its wisdom. */
#include "library.h"

#include <fftw3.h>
#include <limits.h>
#include <stdlib.h>

typedef struct state {
    fftwf_plan in_single;
    fftw_plan in_double;
    void *in; /* a copy of its own for C2R, whose input FFTW destroys */
} state;

static char single_wisdom[PATH_MAX], double_wisdom[PATH_MAX];

static const char *open_peer(const epi_device_info *device, const char *folder, char *about)
{
    (void)device;
    if (!fftwf_init_threads() || !fftw_init_threads()) return "FFTW cannot start its threads";
    snprintf(single_wisdom, PATH_MAX, "%s/fftw-f32.wisdom", folder);
    snprintf(double_wisdom, PATH_MAX, "%s/fftw-f64.wisdom", folder);
    /* Wisdom only saves time, so it may be missing here and go unwritten later. */
    fftwf_import_wisdom_from_filename(single_wisdom);
    fftw_import_wisdom_from_filename(double_wisdom);
    snprintf(about, ABOUT_BYTES, "%s with FFTW_MEASURE; the name ends with its instruction sets",
             fftwf_version);
    return NULL;
}

static void close_peer(void)
{
    fftwf_export_wisdom_to_filename(single_wisdom);
    fftw_export_wisdom_to_filename(double_wisdom);
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    s->in = job->shape.kind == EPI_C2R ? fftw_malloc((size_t)input_bytes(&job->shape)) : job->in;
    return s->in ? NULL : "out of memory";
}

static bool plan_with(fft_job *job, unsigned flags)
{
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    fftw_iodim64 dims[COUNT_OF(shape->n)];
    int64_t in = 1, out = 1;
    for (int d = shape->rank - 1; d >= 0; d--) {
        int64_t n = shape->n[d], halved = d == shape->rank - 1 ? n / 2 + 1 : n;
        dims[d] = (fftw_iodim64){n, in, out};
        in *= shape->kind == EPI_C2R ? halved : n;
        out *= shape->kind == EPI_R2C ? halved : n;
    }
    fftw_iodim64 batch = {shape->batch, in, out};

#define ARRAYS shape->rank, dims, 1, &batch, s->in, job->out
#define PLAN(prefix)                                                                               \
    (prefix##_plan_with_nthreads(job->threads),                                                    \
     shape->kind == EPI_R2C   ? prefix##_plan_guru64_dft_r2c(ARRAYS, flags)                        \
     : shape->kind == EPI_C2R ? prefix##_plan_guru64_dft_c2r(ARRAYS, flags)                        \
                              : prefix##_plan_guru64_dft(ARRAYS, FFTW_FORWARD, flags))
    if (shape->precision == EPI_F64)
        s->in_double = PLAN(fftw);
    else
        s->in_single = PLAN(fftwf);
    return s->in_single || s->in_double;
}

static const char *plan(fft_job *job)
{
    if (job->plan_quickly) return plan_with(job, FFTW_ESTIMATE) ? NULL : "refused";
    job->plan_recalled = plan_with(job, FFTW_MEASURE | FFTW_WISDOM_ONLY);
    return job->plan_recalled || plan_with(job, FFTW_MEASURE) ? NULL : "refused";
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const state *s = job->state;
    memcpy((char *)s->in + offset, input, (size_t)bytes);
    return NULL;
}

static const char *run(void *job, int64_t repeats)
{
    const state *s = ((const fft_job *)job)->state;
    for (int64_t i = 0; i < repeats; i++) {
        if (s->in_double)
            fftw_execute(s->in_double);
        else
            fftwf_execute(s->in_single);
    }
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    memcpy(output, (const char *)job->out + offset, (size_t)bytes);
    return NULL;
}

static void release(fft_job *job)
{
    const state *s = job->state;
    if (s->in_single) fftwf_destroy_plan(s->in_single);
    if (s->in_double) fftw_destroy_plan(s->in_double);
    if (s->in != job->in) fftw_free(s->in);
}

DEFINE_PEER("FFTW");
