/* A stereo reverb with a 3 s response and no latency, run in place on blocks of 64 frames. It
 * checks that a click comes out as itself, followed by the response. */
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RATE = 48000, TAPS = 3 * RATE, CHANNELS = 2, BLOCK = 64, FRAMES = 160 * BLOCK };
static float response[TAPS], envelope[TAPS], audio[FRAMES][CHANNELS];

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(1);
}

/* A stand-in for a measured response: a dense chirp that falls by 60 dB. */
static void make_response(epi_queue *queue)
{
    const epi_view *wave = EPI_ARRAY(EPI_F32, response, TAPS);
    const epi_view *decay = EPI_ARRAY(EPI_F32, envelope, TAPS);
    check(epi_ramp(queue, EPI_CONSTANT(0), EPI_CONSTANT(0.01), wave, NULL));
    check(epi_sqr(queue, wave, wave, NULL));
    check(epi_sin(queue, wave, wave, NULL));
    check(epi_ramp(queue, EPI_CONSTANT(-2), EPI_CONSTANT(log(1e-3) / TAPS), decay, NULL));
    check(epi_exp(queue, decay, decay, NULL));
    check(epi_mul(queue, wave, decay, wave, NULL));
}

int main(void)
{
    epi_context *context;
    check(epi_context_create(NULL, &context));
    epi_queue *queue = epi_context_queue(context);
    make_response(queue);

    epi_pipeline *p;
    epi_stream *reverb;
    check(epi_pipeline_create(context, CHANNELS, &p));
    epi_value dry = epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = EPI_F32, .latency = EPI_NO_LATENCY));
    epi_value taps =
        epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {TAPS}), response);
    epi_value wet = epi_pipe_fir(p, dry, taps, 1, 1);
    epi_pipe_store(p, epi_pipe_binary(p, EPI_OP_ADD, dry, wet), EPI_PIPE_ARRAY(.slot = 1));
    check(epi_pipeline_stream(p, &reverb));
    check(epi_stream_prepare(reverb, queue));

    audio[0][1] = 1;
    for (int first = 0; first < FRAMES; first += BLOCK) {
        const epi_view *block =
            EPI_VIEW(.type = EPI_F32, .host = audio[first], .rank = 2, .shape = {BLOCK, CHANNELS});
        int64_t consumed, produced;
        check(epi_stream_process(reverb, queue, block, block, &consumed, &produced));
    }

    float error, leak;
    response[0] += 1;
    const epi_view *left = EPI_VIEW(.type = EPI_F32, .host = audio, .rank = 1, .shape = {FRAMES},
                                    .stride = {CHANNELS});
    epi_view right = *left;
    right.offset = sizeof(float);
    check(epi_norm_diff_max(queue, &right, EPI_ARRAY(EPI_F32, response, FRAMES),
                            EPI_ARRAY(EPI_F32, &error, 1), NULL));
    check(epi_norm_max(queue, left, EPI_ARRAY(EPI_F32, &leak, 1), NULL));
    printf("the right channel is within %.1g of the response, and the left peaks at %g\n", error,
           leak);
    epi_stream_destroy(reverb);
    epi_pipeline_destroy(p);
    epi_context_destroy(context);
    return !(error < 1e-6f && leak == 0);
}
