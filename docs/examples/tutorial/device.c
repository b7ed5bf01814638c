/* An FFT and two operations on data that stays on the device. Only the answer is copied back. */
#include "tutorial.h"

enum { N = 1024, BINS = N / 2 + 1 };

int main(void)
{
    float samples[N];
    for (int i = 0; i < N; i++) samples[i] = tone(i);

    epi_context *context;
    epi_plan *plan;
    check(epi_context_create(NULL, &context));
    check(epi_plan_fft(context, &EPI_FFT(.kind = EPI_R2C, .rank = 1, .n = {N}, .batch = 1), &plan));

    epi_queue *queue;
    epi_buffer *reals, *bins;
    check(epi_queue_create(context, &queue));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, sizeof samples, &reals));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, sizeof(float[BINS][2]), &bins));

    int64_t peak;
    const epi_view *power = EPI_RANGE(EPI_F32, reals, 0, BINS);
    check(epi_upload(queue, reals, 0, samples, sizeof samples));
    check(epi_exec(plan, queue, EPI_FORWARD, reals, bins));
    check(epi_power(queue, EPI_RANGE(EPI_CF32, bins, 0, BINS), power, NULL));
    check(epi_argmax(queue, power, EPI_ARRAY(EPI_I64, &peak, 1), NULL));
    printf("the peak is at %.0f Hz\n", (double)peak * 48000 / N);

    epi_buffer_destroy(bins);
    epi_buffer_destroy(reals);
    epi_queue_destroy(queue);
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}
