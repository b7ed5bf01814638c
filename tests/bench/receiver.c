/* A whole FM receiver as one stream, against the same steps by VOLK's kernels. */
#include "bench.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <volk/volk.h>

#define SAMPLES 1200000
#define SHIFT (-250e3 / 2.4e6) /* in cycles a sample */
#define CHANNEL_TAPS 97
#define CHANNEL_DOWN 10
#define AUDIO_TAPS 61
#define AUDIO_DOWN 5
#define DOWN (CHANNEL_DOWN * AUDIO_DOWN)
#define POLE 0.946 /* of the de-emphasis: 75 microseconds at 240 kHz */
#define GAIN 10000
#define MOST_BLOCK 50000

typedef struct receiver {
    epi_queue *queue;
    epi_stream *stream;
    int64_t block; /* a multiple of DOWN that divides SAMPLES */
    /* Symmetric. VOLK takes the first to be aligned, even in its kernel for unaligned arrays. */
    _Alignas(64) float channel_taps[CHANNEL_TAPS], audio_taps[AUDIO_TAPS];
    uint8_t in[2 * SAMPLES];
    int16_t ours[SAMPLES / DOWN], theirs[SAMPLES / DOWN];

    /* VOLK's arrays. Three of them start with the end of the block before. */
    _Alignas(64) float samples[2 * MOST_BLOCK];
    _Alignas(64) lv_32fc_t mixed[CHANNEL_TAPS - 1 + MOST_BLOCK],
        channel[1 + MOST_BLOCK / CHANNEL_DOWN];
    lv_32fc_t turns[MOST_BLOCK / CHANNEL_DOWN];
    float phases[AUDIO_TAPS - 1 + MOST_BLOCK / CHANNEL_DOWN], audio[MOST_BLOCK / DOWN];
} receiver;

static void volk_block(receiver *r, int64_t first, lv_32fc_t *oscillator, float *deemphasis)
{
    const unsigned n = (unsigned)r->block, slow = n / CHANNEL_DOWN;
    const uint8_t *restrict bytes = r->in + 2 * first;
    float *restrict samples = r->samples, *phases = r->phases + AUDIO_TAPS - 1;
    for (size_t i = 0; i < 2 * (size_t)n; i++)
        samples[i] = ((float)bytes[i] - 127.5F) * (1 / 127.5F);
    volk_32fc_s32fc_x2_rotator_32fc(r->mixed + CHANNEL_TAPS - 1, (const lv_32fc_t *)samples,
                                    (lv_32fc_t)cexp(2 * M_PI * I * SHIFT), oscillator, n);
    for (size_t i = 0; i < slow; i++)
        volk_32fc_32f_dot_prod_32fc(r->channel + 1 + i, r->mixed + i * CHANNEL_DOWN,
                                    r->channel_taps, CHANNEL_TAPS);
    volk_32fc_x2_multiply_conjugate_32fc(r->turns, r->channel + 1, r->channel, slow);
    volk_32fc_s32f_atan2_32f(phases, r->turns, 1, slow);
    float state = *deemphasis;
    for (size_t i = 0; i < slow; i++)
        phases[i] = state = (float)((1 - POLE) * GAIN) * phases[i] + (float)POLE * state;
    *deemphasis = state;
    for (size_t i = 0; i < n / DOWN; i++)
        volk_32f_x2_dot_prod_32f(r->audio + i, r->phases + i * AUDIO_DOWN, r->audio_taps,
                                 AUDIO_TAPS);
    volk_32f_s32f_convert_16i(r->theirs + first / DOWN, r->audio, 1, n / DOWN);
    memmove(r->mixed, r->mixed + n, (CHANNEL_TAPS - 1) * sizeof *r->mixed);
    memmove(r->phases, r->phases + slow, (AUDIO_TAPS - 1) * sizeof *r->phases);
    r->channel[0] = r->channel[slow];
}

static const char *run_volk(void *state, int64_t repeats)
{
    receiver *r = state;
    for (int64_t i = 0; i < repeats; i++) {
        lv_32fc_t oscillator = 1;
        float deemphasis = 0;
        for (int64_t first = 0; first < SAMPLES; first += r->block)
            volk_block(r, first, &oscillator, &deemphasis);
    }
    return NULL;
}

static const char *run_ours(void *state, int64_t repeats)
{
    receiver *r = state;
    epi_status status = EPI_OK;
    for (int64_t i = 0; i < repeats && status == EPI_OK; i++) {
        status = epi_stream_reset(r->stream);
        int64_t made = 0, consumed = 0, produced = 0;
        for (int64_t first = 0; first < SAMPLES && status == EPI_OK;
             first += r->block, made += produced)
            status = epi_stream_process(
                r->stream, r->queue, EPI_ARRAY(EPI_CU8, r->in + 2 * first, r->block),
                EPI_ARRAY(EPI_I16, r->ours + made, SAMPLES / DOWN - made), &consumed, &produced);
    }
    return problem_of(status);
}

/* Designs a low-pass filter, and adds it. */
static epi_value add_decimator(epi_pipeline *p, epi_value x, float *taps, int count, int down)
{
    double designed[CHANNEL_TAPS];
    if (epi_design_fir(
            EPI_FIR_DESIGN(.band = EPI_LOWPASS, .length = count, .edges = (double[]){0.4 / down}),
            designed) != EPI_OK)
        return 0;
    for (int i = 0; i < count; i++) taps[i] = (float)designed[i];
    return epi_pipe_fir(
        p, x, epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {count}), taps), 1,
        down);
}

static const char *open_stream(epi_context *context, receiver *r)
{
    epi_pipeline *p = NULL;
    if (epi_pipeline_create(context, 1, &p) != EPI_OK) return epi_last_error();
    epi_value x =
        epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = EPI_CU8, .zero = 127.5, .gain = 1 / 127.5));
    x = add_decimator(p, epi_pipe_mix(p, x, SHIFT), r->channel_taps, CHANNEL_TAPS, CHANNEL_DOWN);
    x = epi_pipe_unary(p, EPI_OP_PHASE,
                       epi_pipe_binary(p, EPI_OP_MUL_CONJ, x, epi_pipe_delay(p, x, 1)));
    x = epi_pipe_iir(
        p, x,
        EPI_IIR(.section_count = 1, .sections = (double[]){(1 - POLE) * GAIN, 0, 0, 1, -POLE, 0}));
    epi_pipe_store(p, add_decimator(p, x, r->audio_taps, AUDIO_TAPS, AUDIO_DOWN),
                   EPI_PIPE_ARRAY(.slot = 1, .type = EPI_I16));
    const char *problem = problem_of(epi_pipeline_stream(p, &r->stream));
    epi_pipeline_destroy(p);
    return problem;
}

/* A tone, on a carrier that the mixer brings to zero. */
static void modulate(uint8_t *bytes)
{
    for (int64_t i = 0; i < SAMPLES; i++) {
        const double phase = -2 * M_PI * SHIFT * (double)i + 50 * sin(2 * M_PI * (double)i / 2400);
        bytes[2 * i] = (uint8_t)lround(127.5 + 100 * cos(phase));
        bytes[2 * i + 1] = (uint8_t)lround(127.5 + 100 * sin(phase));
    }
}

static void run_receiver(bench *b, int64_t block)
{
    char name[32];
    snprintf(name, sizeof name, "fm:%d", (int)block);
    receiver *r = bench_wants(b, name) ? bench_alloc(sizeof *r) : NULL;
    if (!r) return;
    memset(r, 0, sizeof *r);
    r->queue = epi_context_queue(b->context);
    r->block = block;
    modulate(r->in);
    const char *problem = open_stream(b->context, r);
    if (!problem) problem = run_ours(r, 1);
    run_volk(r, 1);
    /* The first phases are those of almost nothing. */
    for (int i = 100; i < SAMPLES / DOWN && !problem; i++)
        if (abs(r->ours[i] - r->theirs[i]) > 2) problem = "the audio differs from VOLK's";
    contender contenders[] = {{.name = "Epicycle", .run = run_ours, .state = r},
                              {.name = "VOLK", .run = run_volk, .state = r}};
    if (problem)
        bench_fail(b, name, problem);
    else
        bench_compare(b, name, 1e-6 * SAMPLES, contenders, 2);
    epi_stream_destroy(r->stream);
    free(r);
}

static void run_receivers(bench *b)
{
    for (int64_t block = MOST_BLOCK; block >= 2000; block /= 5) run_receiver(b, block);
}

static const bench_class receiver_classes[] = {
    {"receiver", "An FM receiver, by the samples in a block", "million samples/s", ON_ONE_THREAD,
     .run = run_receivers},
};
BENCH_CLASSES(receiver_classes)
