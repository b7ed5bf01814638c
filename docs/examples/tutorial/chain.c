/* The mean power spectrum of 16-bit samples, as one fused chain. */
#include "tutorial.h"

enum { N = 1024, BINS = N / 2 + 1, FRAMES = 64 };

int main(void)
{
    static int16_t samples[FRAMES * N];
    for (int i = 0; i < FRAMES * N; i++) samples[i] = (int16_t)lrintf(1000 * tone(i));

    epi_context *context;
    check(epi_context_create(NULL, &context));

    float hann[N], levels[BINS];
    check(epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F32, N, hann));

    epi_pipeline *p;
    epi_plan *plan;
    check(epi_pipeline_create(context, FRAMES, &p));
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = 0, .type = EPI_I16, .rank = 1, .n = {N}));
    epi_value w = epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {N}), hann);
    x = epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_convert(p, x, EPI_F32), w);
    x = epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = EPI_R2C, .factor = 4.0 / N));
    x = epi_pipe_reduce(p, EPI_OP_MEAN, epi_pipe_unary(p, EPI_OP_POWER, x), EPI_AXIS_BATCH);
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_DECIBELS, x), EPI_PIPE_ARRAY(.slot = 1));
    check(epi_pipeline_plan(p, 0, &plan));

    check(epi_exec_host(plan, EPI_FORWARD, samples, levels));
    printf("bin 64 is at %.1f dB\n", levels[64]);

    epi_plan_destroy(plan);
    epi_pipeline_destroy(p);
    epi_context_destroy(context);
}
