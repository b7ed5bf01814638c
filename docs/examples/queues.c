/* Keeps data on the device: one queue copies, another transforms, and an event orders them. */
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, ROWS = 16, BYTES = sizeof(float) * 2 * N * ROWS };

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

int main(void)
{
    epi_context *context;
    epi_plan *plan;
    epi_buffer *pinned, *device;
    epi_queue *copier, *worker;
    epi_event *event;
    check(epi_context_create(NULL, &context));
    check(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {N}, .batch = ROWS), &plan));
    check(epi_buffer_create(context, EPI_MEMORY_PINNED, BYTES, &pinned));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, BYTES, &device));
    check(epi_queue_create(context, &copier));
    check(epi_queue_create(context, &worker));
    check(epi_event_create(context, &event));
    check(epi_prepare(plan, worker, EPI_FORWARD, EPI_IN_PLACE));

    /* Row r is a tone of r cycles. */
    void *host;
    check(epi_buffer_host(pinned, &host));
    float(*rows)[N][2] = host;
    for (int r = 0; r < ROWS; r++)
        for (int j = 0; j < N; j++) {
            double angle = 2 * acos(-1) * r * j / N;
            rows[r][j][0] = (float)cos(angle);
            rows[r][j][1] = (float)sin(angle);
        }

    check(epi_copy(copier, device, 0, pinned, 0, BYTES));
    check(epi_event_record(event, copier));
    check(epi_queue_wait(worker, event));
    check(epi_exec(plan, worker, EPI_FORWARD, device, device));
    check(epi_copy(worker, pinned, 0, device, 0, BYTES));
    check(epi_event_record(event, worker));
    /* The host is free until here. */
    check(epi_event_wait(event));

    float peak = rows[5][5][0];
    printf("bin 5 of row 5 is %g\n", peak);

    epi_event_destroy(event);
    epi_queue_destroy(worker);
    epi_queue_destroy(copier);
    epi_buffer_destroy(device);
    epi_buffer_destroy(pinned);
    epi_plan_destroy(plan);
    epi_context_destroy(context);
    return fabsf(peak - N) < 0.01f ? EXIT_SUCCESS : EXIT_FAILURE;
}
