/* A spectrum monitor: a waterfall, an average in decibels and a max-hold, from one FFT.
 *
 *     cc spectrum_monitor.c $(pkg-config --cflags --libs epicycle) -lm -o spectrum_monitor
 *     ./spectrum_monitor [BLOCKS]
 *
 * Blocks go round a ring of pinned buffers, so that the host fills one while a second goes to the
 * device and a third is computed. The radio is a stand-in: a carrier, and one short burst. */
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BINS = 1024, FRAMES = 256, BLOCK = BINS * FRAMES, RING = 3 };
enum { SAMPLES, WATERFALL, AVERAGE, MAX_HOLD };
enum { CARRIER_BIN = 100, BURST_BIN = 700 };

#define BLOCK_BYTES ((int64_t)BLOCK * 4) /* of complex i16 samples, and of f32 powers */
#define TRACE_BYTES ((int64_t)BINS * 4)

typedef struct station {
    epi_buffer *pinned_samples, *samples, *waterfall, *pinned_waterfall;
    epi_event *uploaded, *finished;
} station;

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(1);
}

static void add_tone(int16_t (*samples)[2], int count, int bin, double amplitude)
{
    for (int i = 0; i < count; i++) {
        const double phase = 2 * acos(-1) * (i % BINS * bin % BINS) / BINS;
        samples[i][0] += (int16_t)lround(amplitude * cos(phase));
        samples[i][1] += (int16_t)lround(amplitude * sin(phase));
    }
}

static void receive(int16_t (*samples)[2], long block)
{
    static int16_t carrier[BLOCK][2];
    if (block == 0) add_tone(carrier, BLOCK, CARRIER_BIN, 3276.8);
    memcpy(samples, carrier, sizeof carrier);
    if (block == 1) add_tone(samples, BINS, BURST_BIN, 16384);
}

static epi_plan *plan_monitor(epi_context *context)
{
    /* A periodic Hann window sums to BINS / 2. Scaled so, a tone of full scale reads 0 dB. */
    float window[BINS];
    check(epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F32, BINS, window));
    for (int i = 0; i < BINS; i++) window[i] *= 2.0f / BINS / 32768;

    epi_pipeline *p;
    check(epi_pipeline_create(context, FRAMES, &p));
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = SAMPLES, .type = EPI_CI16, .rank = 1, .n = {BINS}));
    const epi_value weights =
        epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {BINS}), window);
    x = epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_convert(p, x, EPI_CF32), weights);
    const epi_value power = epi_pipe_unary(p, EPI_OP_POWER, epi_pipe_fft(p, EPI_FORWARD, x, NULL));
    const epi_value mean = epi_pipe_reduce(p, EPI_OP_MEAN, power, EPI_AXIS_BATCH);
    const epi_value most = epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, power, EPI_AXIS_BATCH);
    epi_pipe_store(p, power, EPI_PIPE_ARRAY(.slot = WATERFALL));
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_DECIBELS, mean), EPI_PIPE_ARRAY(.slot = AVERAGE));
    epi_pipe_accumulate(p, EPI_OP_MAX, most, EPI_PIPE_ARRAY(.slot = MAX_HOLD));

    epi_plan *plan;
    check(epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    return plan;
}

static void open_station(epi_context *context, station *s)
{
    check(epi_buffer_create(context, EPI_MEMORY_PINNED, BLOCK_BYTES, &s->pinned_samples));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, BLOCK_BYTES, &s->samples));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, BLOCK_BYTES, &s->waterfall));
    check(epi_buffer_create(context, EPI_MEMORY_PINNED, BLOCK_BYTES, &s->pinned_waterfall));
    check(epi_event_create(context, &s->uploaded));
    check(epi_event_create(context, &s->finished));
}

static void close_station(const station *s)
{
    epi_buffer_destroy(s->pinned_samples);
    epi_buffer_destroy(s->samples);
    epi_buffer_destroy(s->waterfall);
    epi_buffer_destroy(s->pinned_waterfall);
    epi_event_destroy(s->uploaded);
    epi_event_destroy(s->finished);
}

static void *host_of(const epi_buffer *buffer)
{
    void *host;
    check(epi_buffer_host(buffer, &host));
    return host;
}

static int strongest(const float *trace)
{
    int best = 0;
    for (int k = 1; k < BINS; k++)
        if (trace[k] > trace[best]) best = k;
    return best;
}

static double now(void)
{
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    char *end = "";
    const long blocks = argc > 1 ? strtol(argv[1], &end, 10) : 1000;
    if (argc > 2 || *end || blocks < 1) {
        fprintf(stderr, "usage: %s [BLOCKS]\n", argv[0]);
        return 2;
    }
    epi_context *context;
    epi_queue *transfers, *work;
    epi_buffer *average, *max_hold;
    station ring[RING];
    float trace[BINS] = {0};
    check(epi_context_create(NULL, &context));
    check(epi_queue_create(context, &transfers));
    check(epi_queue_create(context, &work));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, TRACE_BYTES, &average));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, TRACE_BYTES, &max_hold));
    check(epi_upload(work, max_hold, 0, trace, TRACE_BYTES));
    for (int i = 0; i < RING; i++) open_station(context, &ring[i]);
    epi_plan *plan = plan_monitor(context);
    check(epi_prepare(plan, work, EPI_FORWARD, EPI_OUT_OF_PLACE));

    const double start = now();
    for (long block = 0; block < blocks; block++) {
        const station *s = &ring[block % RING];
        /* After this, the waterfall of three blocks ago is in s->pinned_waterfall, to be drawn. */
        check(epi_event_wait(s->finished));
        receive(host_of(s->pinned_samples), block);
        check(epi_copy(transfers, s->samples, 0, s->pinned_samples, 0, BLOCK_BYTES));
        check(epi_event_record(s->uploaded, transfers));

        check(epi_queue_wait(work, s->uploaded));
        check(epi_run(plan, work, EPI_ALL_ROWS,
                      EPI_RUN(.slot = {[SAMPLES] = EPI_VIEW(.buffer = s->samples),
                                       [WATERFALL] = EPI_VIEW(.buffer = s->waterfall),
                                       [AVERAGE] = EPI_VIEW(.buffer = average),
                                       [MAX_HOLD] = EPI_VIEW(.buffer = max_hold)})));
        check(epi_copy(work, s->pinned_waterfall, 0, s->waterfall, 0, BLOCK_BYTES));
        check(epi_event_record(s->finished, work));
    }
    check(epi_queue_finish(work));
    const double seconds = now() - start;

    const float *line =
        (const float *)host_of(ring[(blocks - 1) % RING].pinned_waterfall) + BLOCK - BINS;
    printf("waterfall: %.2f dB in bin %d\n", 10 * log10f(line[strongest(line)]), strongest(line));
    check(epi_download(work, trace, average, 0, TRACE_BYTES));
    printf("average: %.2f dB in bin %d\n", trace[strongest(trace)], strongest(trace));
    check(epi_download(work, trace, max_hold, 0, TRACE_BYTES));
    printf("max-hold: %.2f dB in bin %d\n", 10 * log10f(trace[strongest(trace)]), strongest(trace));
    printf("sustained: %.1f million samples a second\n", 1e-6 * (double)blocks * BLOCK / seconds);

    epi_plan_destroy(plan);
    for (int i = 0; i < RING; i++) close_station(&ring[i]);
    epi_buffer_destroy(average);
    epi_buffer_destroy(max_hold);
    epi_queue_destroy(transfers);
    epi_queue_destroy(work);
    epi_context_destroy(context);
    return 0;
}
