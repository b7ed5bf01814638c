/* The lowest 64 bins of the right channel of stereo audio, zero-padded to 1024 points, as separate
 * real and imaginary parts, with no copy on either side. */
#include <epicycle/epicycle.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 1000, N = 1024, BINS = 64 };

int main(void)
{
    static float stereo[FRAMES][2], re[BINS], im[BINS];
    for (int i = 0; i < FRAMES; i++) stereo[i][1] = 0.5f;

    epi_fft_desc fft = EPI_FFT(.kind = EPI_R2C, .rank = 1, .n = {N}, .batch = 1,
                               .in = EPI_LAYOUT(.offset = 1, .stride = {2}, .extent = {FRAMES}),
                               .out = EPI_LAYOUT(.split = 1, .extent = {BINS}));
    epi_run_desc *run = EPI_RUN(.slot = {[EPI_SLOT_IN] = EPI_VIEW(.host = stereo),
                                         [EPI_SLOT_OUT] = EPI_VIEW(.host = re),
                                         [EPI_SLOT_OUT_IMAG] = EPI_VIEW(.host = im)});

    epi_context *context = NULL;
    epi_plan *plan = NULL;
    epi_status status = epi_context_create(NULL, &context);
    if (status == EPI_OK) status = epi_plan_fft(context, &fft, &plan);
    if (status == EPI_OK) status = epi_run(plan, epi_context_queue(context), EPI_ALL_ROWS, run);
    if (status == EPI_OK)
        printf("the sum of the right channel is %g\n", re[0]);
    else
        fprintf(stderr, "%s\n", epi_last_error());

    epi_plan_destroy(plan);
    epi_context_destroy(context);
    return re[0] > 499.99f && re[0] < 500.01f ? EXIT_SUCCESS : EXIT_FAILURE;
}
