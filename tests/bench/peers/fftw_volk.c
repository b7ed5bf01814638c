/* The fused chains as a careful user of FFTW and VOLK writes them: frame by frame, in cache. */
#include "fused.h"

#include <complex.h>
#include <fftw3.h>
#include <string.h>
#include <volk/volk.h>

static fftwf_plan forward, inverse;
static fftwf_complex *frame, *spectrum;

static const char *open_peer(const chain *work)
{
    const int n = (int)work->n;
    frame = volk_malloc(n * sizeof *frame, 64);
    spectrum = volk_malloc(n * sizeof *spectrum, 64);
    if (!frame || !spectrum || !fftwf_init_threads()) return "out of memory";
    fftwf_plan_with_nthreads(1);
    if (work->kind == CHAIN_FIR) {
        forward = fftwf_plan_dft_r2c_1d(n, (float *)frame, spectrum, FFTW_MEASURE);
        inverse = fftwf_plan_dft_c2r_1d(n, spectrum, (float *)frame, FFTW_MEASURE);
    } else {
        forward = fftwf_plan_dft_1d(n, frame, spectrum, FFTW_FORWARD, FFTW_MEASURE);
        inverse = fftwf_plan_dft_1d(n, spectrum, frame, FFTW_BACKWARD, FFTW_MEASURE);
    }
    return forward && inverse ? NULL : "FFTW made no plan";
}

static void run_frame(const chain *work, int64_t start)
{
    const unsigned n = (unsigned)work->n;
    switch (work->kind) {
    case CHAIN_POWER:
        volk_16i_s32f_convert_32f((float *)frame, (int16_t *)work->in + 2 * start, 1, 2 * n);
        volk_32fc_32f_multiply_32fc(frame, frame, work->weights, n);
        fftwf_execute(forward);
        volk_32fc_magnitude_squared_32f((float *)work->out + start, spectrum, n);
        break;
    case CHAIN_CONVOLVE:
        fftwf_execute_dft(forward, (fftwf_complex *)work->in + start, spectrum);
        volk_32fc_x2_multiply_32fc(spectrum, spectrum, work->weights, n);
        fftwf_execute_dft(inverse, spectrum, (fftwf_complex *)work->out + start);
        break;
    case CHAIN_FIR:
        /* A frame in the signal need not have the alignment that the plan was made for. */
        memcpy(frame, (float *)work->in + start, n * sizeof(float));
        fftwf_execute(forward);
        volk_32fc_x2_multiply_32fc(spectrum, spectrum, work->weights, n / 2 + 1);
        fftwf_execute(inverse);
        memcpy((float *)work->out + start, (float *)frame + n - work->hop,
               work->hop * sizeof(float));
        break;
    }
}

static const char *run(void *state, int64_t repeats)
{
    const chain *work = state;
    for (int64_t i = 0; i < repeats * work->frames; i++)
        run_frame(work, i % work->frames * work->hop);
    return NULL;
}

static void close_peer(void)
{
    fftwf_destroy_plan(forward);
    fftwf_destroy_plan(inverse);
    volk_free(frame);
    volk_free(spectrum);
    forward = inverse = NULL;
}

const chain_peer bench_chain_peer = {"FFTW with VOLK", open_peer, run, .close = close_peer};
