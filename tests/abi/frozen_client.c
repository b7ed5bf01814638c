/* A program as it was built against release 0.1. It includes none of the library's headers, and
 * must never be changed to suit them. It exits with 0 if every answer is the one worked out by
 * hand. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, ERROR_SIZE = 3, I16 = 4, I64 = 7, F32 = 10, CF32 = 26, FORWARD = 0, INVERSE = 1 };
enum { R2C = 1, SCALE_INVERSE = 1, ROUND_EVEN = 1, OP_POWER = 21, OP_SUM = 55, WELCH = 3 };

typedef struct {
    uint32_t size;
    int32_t threads;
    const char *backend, *driver_path, *cpu_isa;
    int32_t validate, log;
    int64_t shared_bytes, binding_bytes;
    int32_t grid_limit, subgroup_size;
    const char *cache_dir;
} context_options;

typedef struct {
    uint32_t size;
    int32_t index, kind;
    uint32_t features;
    uint64_t memory_bytes, max_buffer_bytes;
    char backend[32], name[128], version[128];
} device_info;

typedef struct {
    uint32_t size;
    int32_t storage;
    int64_t split, offset, distance, stride[8], first[8], extent[8], image;
} layout;

typedef struct {
    uint32_t size;
    int32_t kind, precision, rank;
    int64_t n[8], batch;
    int32_t scaling, axis_count, axes[8];
    double factor;
    const layout *in, *out;
    const void *schedule;
    double tune_seconds;
} fft_desc;

typedef struct {
    uint32_t size;
    int32_t type;
    void *buffer;
    const void *host;
    int64_t offset;
    int32_t rank, is_constant;
    int64_t shape[8], stride[8];
    double constant[2];
} view;

typedef struct {
    uint32_t size;
    int32_t direction;
    const view *slot[16], *scratch;
} run_desc;

typedef struct {
    uint32_t size;
    int32_t type;
    int64_t bytes, offset, rank, shape[9], stride[9];
} slot_info;

typedef struct {
    uint32_t size;
    int32_t scale, rounding;
} op_options;

typedef struct {
    uint32_t size;
    int32_t slot, type, rank;
    int64_t n[6];
    int32_t shared, padding;
    int64_t offset, distance, stride[6], first[6], extent[6], hop;
} pipe_array;

typedef struct {
    uint32_t size;
    int32_t kind, scaling, axis_count, axes[6];
    int64_t n;
    double factor;
} pipe_fft_desc;

typedef struct {
    uint32_t size;
    int32_t type, mode, rank;
    int64_t n[6], filter_n[6], batch;
    const void *filter;
} convolve_desc;

typedef struct {
    uint32_t size;
    int32_t type, tap_type, decimation;
    const void *taps;
    int64_t tap_count, block;
    double zero, gain;
} fir_desc;

typedef struct {
    uint32_t size;
    int32_t kind, type, scaling;
    int64_t segment, hop, fft_length;
    const double *window;
    double rate, zero, gain;
    int64_t detrend;
} spectral_desc;

const char *epi_last_error(void);
int epi_context_create(const context_options *, void **);
int epi_context_device(const void *, device_info *);
void epi_context_destroy(void *);
int epi_queue_create(void *, void **);
void epi_queue_destroy(void *);
int epi_buffer_create(void *, int, int64_t, void **);
void epi_buffer_destroy(void *);
int epi_upload(void *, void *, int64_t, const void *, int64_t);
int epi_download(void *, void *, const void *, int64_t, int64_t);
int epi_plan_fft(void *, const fft_desc *, void **);
int epi_plan_convolve(void *, const convolve_desc *, void **);
int epi_plan_layout(const void *, int, int, slot_info *);
int epi_exec_host(const void *, int, const void *, void *);
int epi_run(const void *, void *, int64_t, const run_desc *);
void epi_plan_destroy(void *);
int epi_mul(void *, const view *, const view *, const view *, const op_options *);
int epi_apply(void *, int, const view *const *, int, const view *, const op_options *);
int epi_pipeline_create(void *, int64_t, void **);
int32_t epi_pipe_load(void *, const pipe_array *);
int32_t epi_pipe_fft(void *, int, int32_t, const pipe_fft_desc *);
int32_t epi_pipe_unary(void *, int, int32_t);
int32_t epi_pipe_store(void *, int32_t, const pipe_array *);
int epi_pipeline_plan(const void *, uint32_t, void **);
void epi_pipeline_destroy(void *);
int epi_stream_create_fir(void *, const fir_desc *, void **);
int epi_stream_create_spectral(void *, const spectral_desc *, void **);
int epi_stream_process(void *, void *, const view *, const view *, int64_t *, int64_t *);
int epi_stream_flush(void *, void *, const view *, int64_t *);
void epi_stream_destroy(void *);

#define NEW(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define ARRAY(type_, pointer, count)                                                               \
    NEW(view, .type = (type_), .host = (pointer), .rank = 1, .shape = {count})
#define EXPECT(condition) expect(condition, __LINE__)
#define CALL(call) EXPECT((call) == OK)
#define EXPECT_FLOATS(values, ...)                                                                 \
    EXPECT(are_near(values, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float)))

static void *context, *queue;
static const float ramp[4] = {1, 2, 3, 4};

static void expect(int holds, int line)
{
    if (holds) return;
    fprintf(stderr, "line %d failed; the last error was \"%s\"\n", line, epi_last_error());
    exit(1);
}

static int are_near(const float *values, const float *expected, size_t count)
{
    int near = 1;
    for (size_t i = 0; i < count; i++) near &= fabsf(values[i] - expected[i]) < 1e-4f;
    return near;
}

static void transform_plain_pointers(void)
{
    void *plan;
    float out[6];
    fft_desc *desc = NEW(fft_desc, .kind = R2C, .rank = 1, .n = {4}, .factor = 2,
                         .in = NEW(layout, .offset = 3, .stride = {-1}, .extent = {3}));
    EXPECT(epi_plan_fft(context, desc, &plan) == ERROR_SIZE);
    desc->batch = 1;
    CALL(epi_plan_fft(context, desc, &plan));
    CALL(epi_exec_host(plan, FORWARD, ramp, out)); /* of 4, 3, 2, 0 */
    EXPECT_FLOATS(out, 18, 0, 4, -6, 6, 0);
    slot_info *info = NEW(slot_info);
    CALL(epi_plan_layout(plan, 1, 0, info));
    EXPECT(info->type == CF32 && info->bytes == 24 && info->shape[1] == 3 && info->stride[1] == 1);
    epi_plan_destroy(plan);
}

static void transform_a_buffer_in_place(void)
{
    void *plan, *buffer;
    float out[4];
    CALL(epi_plan_fft(
        context, NEW(fft_desc, .rank = 1, .n = {2}, .batch = 5, .scaling = SCALE_INVERSE), &plan));
    CALL(epi_buffer_create(context, 0, 32, &buffer));
    CALL(epi_upload(queue, buffer, 16, ramp, 16));
    const view *data = NEW(view, .buffer = buffer, .offset = 16);
    CALL(epi_run(plan, queue, 1, NEW(run_desc, .direction = INVERSE, .slot = {data, data})));
    CALL(epi_download(queue, out, buffer, 16, 16));
    EXPECT_FLOATS(out, 2, 3, -1, -1);
    epi_buffer_destroy(buffer);
    epi_plan_destroy(plan);
}

static void scale_and_sum_integers(void)
{
    int16_t values[4] = {1, 3, -7, 30000};
    int64_t sum;
    const view *all = ARRAY(I16, values, 4);
    CALL(epi_mul(queue, all, NEW(view, .is_constant = 1, .constant = {3}), all,
                 NEW(op_options, .scale = 1, .rounding = ROUND_EVEN)));
    CALL(epi_apply(queue, OP_SUM, &all, 1, ARRAY(I64, &sum, 1), NULL));
    EXPECT(sum == 2 + 4 - 10 + 32767);
}

static void run_pipelines(void)
{
    void *p, *plan;
    float out[6];
    CALL(epi_pipeline_create(context, 3, &p));
    int32_t x = epi_pipe_load(p, NEW(pipe_array, .type = F32, .rank = 1, .n = {2}, .hop = 1));
    x = epi_pipe_fft(p, FORWARD, x, NEW(pipe_fft_desc, .kind = R2C, .factor = 2));
    epi_pipe_store(p, epi_pipe_unary(p, OP_POWER, x), NEW(pipe_array, .slot = 1));
    CALL(epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    CALL(epi_exec_host(plan, FORWARD, ramp, out));
    EXPECT_FLOATS(out, 36, 4, 100, 4, 196, 4);
    epi_plan_destroy(plan);

    CALL(epi_plan_convolve(
        context,
        NEW(convolve_desc, .rank = 1, .n = {4}, .filter_n = {2}, .batch = 1, .filter = ramp),
        &plan));
    CALL(epi_exec_host(plan, FORWARD, ramp, out));
    EXPECT_FLOATS(out, 1, 4, 7, 10, 8);
    epi_plan_destroy(plan);
}

static void drain(void *stream, float out[3])
{
    int64_t consumed, first, rest;
    CALL(epi_stream_process(stream, queue, ARRAY(F32, ramp, 4), ARRAY(F32, out, 3), &consumed,
                            &first));
    CALL(epi_stream_flush(stream, queue, ARRAY(F32, out + first, 3 - first), &rest));
    EXPECT(consumed == 4 && first + rest == 3);
    epi_stream_destroy(stream);
}

static void run_streams(void)
{
    void *stream;
    float out[3];
    CALL(epi_stream_create_fir(
        context, NEW(fir_desc, .decimation = 2, .taps = ramp, .tap_count = 2, .gain = 3), &stream));
    drain(stream, out);
    EXPECT_FLOATS(out, 3, 21, 24);
    CALL(epi_stream_create_spectral(context,
                                    NEW(spectral_desc, .kind = WELCH, .segment = 4, .rate = 2,
                                        .window = (double[]){1, 1, 1, 1}, .detrend = 1),
                                    &stream));
    drain(stream, out);
    EXPECT_FLOATS(out, 0, 2, 0.5f);
}

int main(void)
{
    device_info *info = NEW(device_info);
    CALL(epi_context_create(NEW(context_options, .backend = "cpu", .cache_dir = "off"), &context));
    CALL(epi_context_device(context, info));
    EXPECT(!strcmp(info->backend, "cpu") && info->kind == 0 && (info->features & 1));
    CALL(epi_queue_create(context, &queue));
    transform_plain_pointers();
    transform_a_buffer_in_place();
    scale_and_sum_integers();
    run_pipelines();
    run_streams();
    epi_queue_destroy(queue);
    epi_context_destroy(context);
    return 0;
}
