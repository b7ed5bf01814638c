/* Signal operations on a plain pointer, on ranges of buffers, and on a matrix. */
#include <epicycle/epicycle.h>
#include <stdio.h>

/* A real program checks each status. This one checks the results. */
static void operate(epi_context *ctx, int16_t *data, int64_t n, epi_buffer *from, epi_buffer *to,
                    epi_buffer *rows, epi_buffer *means)
{
    epi_queue *queue = epi_context_queue(ctx); /* calls on it block; other queues do not */

    /* nppsSqr_16s_ISfs: square in place, halve, round and saturate */
    const epi_view *samples = EPI_ARRAY(EPI_I16, data, n);
    epi_sqr(queue, samples, samples, EPI_OP_OPTIONS(.scale = 1));

    /* MtxVec's Flip(Vec, VecIndex, Index, Len): 8 elements from index 3 to index 7 */
    epi_flip(queue, EPI_RANGE(EPI_CF32, from, 3, 8), EPI_RANGE(EPI_CF32, to, 7, 8), NULL);

    /* 1 - x, then the mean of each row, which stays on the device */
    const epi_view *x = EPI_VIEW(.type = EPI_F32, .buffer = rows, .rank = 2, .shape = {16, 1000});
    epi_sub(queue, EPI_CONSTANT(1), x, x, NULL);
    epi_mean(queue, x, EPI_RANGE(EPI_F32, means, 0, 16), NULL);
}

int main(void)
{
    enum { FROM, TO, ROWS, MEANS, BUFFERS, FLOATS = 16 * 1000 };
    static float values[FLOATS] = {[6] = 3, [7] = 998};
    int16_t data[] = {3, 300};
    float flipped[2] = {0}, means[2] = {0};
    epi_context *ctx = NULL;
    epi_buffer *buffers[BUFFERS] = {0};

    epi_status s = epi_context_create(NULL, &ctx);
    epi_queue *queue = epi_context_queue(ctx);
    for (int i = 0; i < BUFFERS && s == EPI_OK; i++) {
        s = epi_buffer_create(ctx, EPI_MEMORY_DEVICE, sizeof values, &buffers[i]);
        if (s == EPI_OK) s = epi_upload(queue, buffers[i], 0, values, sizeof values);
    }
    if (s == EPI_OK)
        operate(ctx, data, 2, buffers[FROM], buffers[TO], buffers[ROWS], buffers[MEANS]);
    if (s == EPI_OK)
        s = epi_download(queue, flipped, buffers[TO], 7 * sizeof flipped, sizeof flipped);
    if (s == EPI_OK) s = epi_download(queue, means, buffers[MEANS], 0, sizeof means);
    if (s != EPI_OK) fprintf(stderr, "%s\n", epi_last_error());
    printf("squares %d %d, flipped %g%+gi, means %g %g\n", data[0], data[1], flipped[0], flipped[1],
           means[0], means[1]);

    for (int i = 0; i < BUFFERS; i++) epi_buffer_destroy(buffers[i]);
    epi_context_destroy(ctx);
    return !(data[0] == 5 && data[1] == INT16_MAX && flipped[0] == 998 && flipped[1] == 3 &&
             means[0] < 0 && means[0] > -0.002f && means[1] > 0.999f && means[1] < 1.001f);
}
