/* One FFT, of an array in host memory. */
#include "tutorial.h"

enum { N = 1024, BINS = N / 2 + 1 };

int main(void)
{
    float samples[N], spectrum[BINS][2];
    for (int i = 0; i < N; i++) samples[i] = tone(i);

    epi_context *context;
    epi_plan *plan;
    check(epi_context_create(NULL, &context));
    check(epi_plan_fft(context, &EPI_FFT(.kind = EPI_R2C, .rank = 1, .n = {N}, .batch = 1), &plan));
    check(epi_exec_host(plan, EPI_FORWARD, samples, spectrum));
    printf("bin 64 has magnitude %.0f\n", hypotf(spectrum[64][0], spectrum[64][1]));

    epi_plan_destroy(plan);
    epi_context_destroy(context);
}
