/* Pipelines, streams and operations with sizes from the ends of their types. Each is refused with a
 * reason, or made; what is made and small is run, on memory of just the size that it asks for. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

#define SMALL_BYTES (1 << 16)

static random_source source;
static int made, refused;

static int draws(void)
{
    return is_full_run() ? 100000 : 3000;
}

static int64_t small(int64_t least, int64_t most)
{
    return random_between(&source, least, most);
}

/* Mostly `usual`, so that the checks of one field do not hide those of the next. */
static int64_t or_hostile(int64_t usual)
{
    static const int bits[] = {40, 44, 52, 56, 59, 60, 61, 62};
    if (small(0, 7)) return usual;
    if (!small(0, 2)) return small(-9, 9);
    if (!small(0, 3)) return small(0, 1) ? INT64_MAX : INT64_MIN;
    int64_t size = ((int64_t)1 << bits[small(0, COUNT_OF(bits) - 1)]) + small(-1, 1);
    return small(0, 3) ? size : -size;
}

static epi_type any_type(void)
{
    static const epi_type types[] = {EPI_F32, EPI_CF32, EPI_F64, EPI_CF64, EPI_U8, EPI_CF16};
    return types[small(0, COUNT_OF(types) - 1)];
}

static bool succeeded(epi_status status)
{
    EXPECT(status == EPI_OK || *epi_last_error(), "%s has no message", epi_status_name(status));
    epi_set_last_error(NULL);
    ++*(status == EPI_OK ? &made : &refused);
    return status == EPI_OK;
}

static void expect_both_outcomes(void)
{
    EXPECT(made > draws() / 20 && refused > draws() / 20, "%d made, %d refused", made, refused);
}

/* False if the slot is large. Offsets and strides may put its bytes before the view's pointer. */
static bool allocate_slot(const epi_plan *plan, int slot, epi_view *view)
{
    epi_slot_info info = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, slot, EPI_OUT_OF_PLACE, &info));
    int64_t lowest = info.offset, count = 1;
    for (int d = 0; d < info.rank; d++) {
        if (info.stride[d] < 0) lowest += info.stride[d] * (info.shape[d] - 1);
        count *= info.shape[d];
    }
    int64_t low = lowest * epi_type_size(info.type);
    if (count > SMALL_BYTES || llabs(low) > SMALL_BYTES || info.bytes - low > SMALL_BYTES)
        return false;
    *view = *EPI_VIEW(.host = test_alloc(info.bytes - low), .offset = -low);
    return true;
}

static void run_if_small(const epi_plan *plan, int64_t values)
{
    epi_view in = {0}, out = {0};
    int64_t scratch;
    EXPECT_OK(epi_plan_scratch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &scratch));
    if (values <= SMALL_BYTES && scratch <= 16 * SMALL_BYTES &&
        allocate_slot(plan, EPI_SLOT_IN, &in) && allocate_slot(plan, EPI_SLOT_OUT, &out))
        EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), small(EPI_ALL_ROWS, 1),
                          EPI_RUN(.slot = {&in, &out})));
    free((void *)in.host);
    free((void *)out.host);
}

static epi_pipe_array any_layout(int slot, int rank)
{
    epi_pipe_array array =
        *EPI_PIPE_ARRAY(.slot = slot, .offset = or_hostile(0), .distance = or_hostile(0));
    for (int d = 0; d < rank; d++) {
        array.stride[d] = or_hostile(0);
        array.first[d] = or_hostile(0);
        array.extent[d] = or_hostile(0);
    }
    return array;
}

/* Gives the largest of the batch and the lengths. */
static int64_t add_any_steps(epi_pipeline *p, int64_t largest)
{
    int rank = (int)small(1, 2);
    epi_pipe_array in = any_layout(EPI_SLOT_IN, rank), out = any_layout(EPI_SLOT_OUT, rank);
    in.type = any_type();
    in.rank = rank;
    in.padding = (epi_padding)small(0, 2);
    in.hop = or_hostile(small(0, 3) ? 0 : 2);
    for (int d = 0; d < rank; d++) {
        in.n[d] = or_hostile(small(1, 9));
        if (in.n[d] > largest) largest = in.n[d];
    }
    epi_value x = epi_pipe_load(p, &in);
    if (small(0, 1))
        x = epi_pipe_fft(p, EPI_FORWARD, epi_pipe_convert(p, x, EPI_CF32),
                         EPI_PIPE_FFT(.axis_count = (int)small(1, rank), .axes = {-1, 0}));
    if (small(0, 1))
        x = epi_pipe_op(p,
                        EPI_PIPE_OP(.op = small(0, 1) ? EPI_OP_SUM : EPI_OP_CUMSUM, .operand = {x},
                                    .axis = or_hostile(small(0, 1) ? -1 : EPI_AXIS_BATCH)));
    epi_pipe_store(p, x, &out);
    return largest;
}

TEST(in_pipelines)
{
    for (int i = 0; i < draws(); i++) {
        epi_pipeline *pipeline;
        epi_plan *plan;
        int64_t batch = or_hostile(small(1, 3));
        if (!succeeded(epi_pipeline_create(test_context(), batch, &pipeline))) continue;
        made--;
        int64_t largest = add_any_steps(pipeline, batch);
        if (succeeded(epi_pipeline_plan(pipeline, (uint32_t)small(0, 1), &plan)))
            run_if_small(plan, largest);
        epi_plan_destroy(plan);
        epi_pipeline_destroy(pipeline);
    }
    expect_both_outcomes();
}

static const double taps[2 * 9 * 9] = {1, 2, 3};

static epi_value add_any_filter_or_view(epi_pipeline *p, epi_value x)
{
    static const float weights[9 * 81] = {1, -2, 3, 1, 2};
    epi_value_info info = EPI_VALUE_INFO();
    if (epi_pipe_describe(p, x, &info) != EPI_OK) return 0;
    const int32_t axis = small(0, 1) ? EPI_AXIS_TIME : (int32_t)small(-info.rank, -1);
    const int64_t a = or_hostile(small(1, 4)), b = or_hostile(small(1, 3)),
                  c = or_hostile(small(0, 5));
    const epi_value table = epi_pipe_table(
        p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 2, .n = {small(1, 5) / 5 + 1, small(1, 9)}),
        weights);
    switch (small(0, 15)) {
    case 0:
        return epi_pipe_upfirdn(p, x, EPI_PIPE_FIR(.taps = table, .up = b, .down = a, .offset = c));
    case 1:
        return epi_pipe_upfirdn(
            p, x, EPI_PIPE_FIR(.taps = table, .down = b, .offset = c, .method = EPI_FIR_FFT));
    case 2:
        return epi_pipe_iir(p, x, EPI_IIR(.b = taps, .a = taps + 2, .b_count = 2, .a_count = 1));
    case 3: return epi_pipe_slice(p, x, axis, c, EPI_TO_END, b);
    case 4: return epi_pipe_pad(p, x, axis, c, a, (epi_padding)(small(0, 7) / 2));
    case 5: return epi_pipe_roll(p, x, axis, c);
    case 6: return epi_pipe_binary(p, EPI_OP_ADD, x, epi_pipe_delay(p, x, c));
    case 7: return epi_pipe_frame(p, x, a, b);
    case 8: return epi_pipe_overlap_add(p, x, b);
    case 9: return epi_pipe_transpose(p, x, NULL);
    case 10: return epi_pipe_reduce(p, EPI_OP_MEAN, x, small(0, 3) ? axis : EPI_AXIS_BATCH);
    case 11:
        return epi_pipe_channelize(
            p, x, epi_pipe_reshape(p, epi_pipe_slice(p, table, 0, 0, 1, 1), 1, &c), a, b);
    case 12:
        return epi_pipe_spectral(
            p, x, EPI_SPECTRAL(.kind = (epi_spectral_kind)small(0, 3), .segment = a, .hop = b));
    case 13:
        return info.n[info.rank - 1] > 81 ? x
                                          : epi_pipe_matrix(p, x, small(0, 9), EPI_F32, weights);
    case 14: return epi_pipe_czt(p, x, EPI_CZT(.count = c, .ratio_angle = 0.1));
    default: return epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_mix(p, x, 0.25), table);
    }
}

enum { SAMPLES = 2 * 60, MOST_OUTPUT = 1 << 14 };

/* Gives how many floats the chain of this seed made, or -1. A stream takes `block` at a time. */
static int64_t run_any_chain(epi_context *context, uint64_t seed, int64_t block, float *out)
{
    static float in[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) in[i] = (float)(i * i % 17) - 8;
    source = (random_source){seed};
    epi_pipeline *p;
    epi_plan *plan = NULL;
    epi_stream *stream = NULL;
    EXPECT_OK(epi_pipeline_create(context, 2, &p));
    epi_value x =
        seed % 2 ? epi_pipe_signal(p, EPI_PIPE_SIGNAL(.n = small(1, 2), .latency = or_hostile(0)))
                 : epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {SAMPLES / 2}));
    for (int64_t steps = small(1, 4); steps > 0; steps--) x = add_any_filter_or_view(p, x);
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1, .type = EPI_CF32));
    const bool is_made =
        succeeded(seed % 2 ? epi_pipeline_stream(p, &stream) : epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    epi_queue *queue = epi_context_queue(context);
    int64_t count = -1, done = 0, taken, given;
    epi_slot_info slot = EPI_SLOT_INFO();
    if (is_made && plan && !epi_plan_layout(plan, 1, EPI_OUT_OF_PLACE, &slot) &&
        slot.bytes <= 8 * MOST_OUTPUT &&
        !epi_plan_scratch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &taken) && taken < 1 << 24) {
        EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
        count = slot.bytes / 8;
    }
    if (is_made && stream && !epi_stream_length(stream, SAMPLES, &given) && given <= MOST_OUTPUT) {
        count = given;
        for (int64_t at = 0; at < SAMPLES; at += block, done += given) {
            EXPECT_OK(epi_stream_process(stream, queue, EPI_ARRAY(EPI_F32, in + at, block),
                                         EPI_ARRAY(EPI_CF32, out + 2 * done, count + 1 - done),
                                         &taken, &given));
            ck_assert_int_eq(taken, block);
        }
        EXPECT_OK(epi_stream_flush(stream, queue,
                                   EPI_ARRAY(EPI_CF32, out + 2 * done, count + 1 - done), &given));
        EXPECT(done + given == count, "seed %d: %d of %d came out", (int)seed, (int)(done + given),
               (int)count);
    }
    epi_stream_destroy(stream);
    epi_plan_destroy(plan);
    return count < 0 ? -1 : 2 * count;
}

TEST_IF(in_filters_and_views, !compiles_kernels())
{
    static float found[2 * MOST_OUTPUT + 2], expected[2 * MOST_OUTPUT + 2];
    for (int seed = 0; seed < draws() / 4; seed++) {
        const int64_t count = run_any_chain(test_context(), (uint64_t)seed, 3, found);
        if (count < 0 || run_any_chain(reference_context(), (uint64_t)seed, SAMPLES, expected) < 0)
            continue;
        float largest = 1000; /* of the terms, which may cancel */
        for (int64_t i = 0; i < count; i++) largest = fmaxf(largest, fabsf(expected[i]));
        for (int64_t i = 0; i < count; i++)
            EXPECT(fabsf(found[i] - expected[i]) <= 1e-4f * largest,
                   "seed %d: float %d is %g, and not %g", seed, (int)i, found[i], expected[i]);
    }
    expect_both_outcomes();
}

TEST(in_convolutions)
{
    for (int i = 0; i < draws() / 2; i++) {
        epi_convolve_desc desc =
            *EPI_CONVOLVE(.type = any_type(), .mode = (epi_convolve_mode)small(0, 3),
                          .rank = (int)small(1, 2), .batch = or_hostile(1), .filter = taps);
        for (int d = 0; d < desc.rank; d++) {
            desc.n[d] = or_hostile(small(1, 9));
            desc.filter_n[d] = small(1, 9);
        }
        epi_plan *plan;
        if (succeeded(epi_plan_correlate(test_context(), &desc, &plan))) run_if_small(plan, 1);
        epi_plan_destroy(plan);
    }
    expect_both_outcomes();
}

static epi_status create_any_stream(epi_stream **stream)
{
    if (small(0, 1))
        return epi_stream_create_fir(test_context(),
                                     EPI_FIR(.type = any_type(), .taps = taps,
                                             .tap_count = small(0, 9), .block = or_hostile(0),
                                             .decimation = (int32_t)or_hostile(0)),
                                     stream);
    return epi_stream_create_spectral(
        test_context(),
        EPI_SPECTRAL(.kind = (epi_spectral_kind)small(0, 3), .type = any_type(),
                     .segment = or_hostile(8), .hop = or_hostile(0), .fft_length = or_hostile(0)),
        stream);
}

TEST(in_streams)
{
    for (int i = 0; i < draws() / 2; i++) {
        epi_stream *stream;
        if (!succeeded(create_any_stream(&stream))) continue;
        int64_t length;
        if (succeeded(epi_stream_length(stream, or_hostile(or_hostile(80)), &length)))
            ck_assert_int_ge(length, 0);
        epi_stream_destroy(stream);
    }
    expect_both_outcomes();
}

/* A view into a buffer is refused or within it. One that repeats its elements may be endless. */
static epi_view any_view(epi_buffer *buffer, epi_type type, int rank)
{
    epi_view view =
        *EPI_VIEW(.type = type, .buffer = buffer, .offset = or_hostile(512), .rank = rank);
    for (int d = 0; d < rank; d++) {
        view.shape[d] = or_hostile(3);
        view.stride[d] = or_hostile(d == rank - 1 ? 1 : 3);
        view.stride[d] += view.stride[d] == 0;
    }
    return view;
}

TEST(in_operations)
{
    epi_buffer *buffers[2];
    for (int i = 0; i < 2; i++)
        EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 1024, &buffers[i]));
    epi_queue *queue = epi_context_queue(test_context());
    for (int i = 0; i < 5 * draws(); i++) {
        epi_type type = any_type();
        int rank = (int)small(1, 2);
        const epi_view in = any_view(buffers[0], type, rank);
        const epi_view out = any_view(buffers[small(0, 3) > 0], type, rank);
        switch (small(0, 5)) {
        case 0: succeeded(epi_rotate(queue, &in, or_hostile(1), &out, NULL)); break;
        case 1:
            succeeded(epi_upsample(queue, &in, or_hostile(1), or_hostile(0), &out, NULL));
            break;
        case 2:
            succeeded(epi_downsample(queue, &in, or_hostile(1), or_hostile(0), &out, NULL));
            break;
        case 3: succeeded(epi_cumsum(queue, &in, &out, NULL)); break;
        case 4:
            succeeded(epi_copy(queue, out.buffer, out.offset, in.buffer, in.offset, or_hostile(8)));
            break;
        default:
            succeeded(epi_convert(queue, &in, &out,
                                  EPI_OP_OPTIONS(.scale = (int32_t)(or_hostile(0) >> 32))));
        }
    }
    for (int i = 0; i < 2; i++) epi_buffer_destroy(buffers[i]);
    expect_both_outcomes();
}

TEST(a_stream_refuses_foreign_and_overlapping_memory_before_it_moves)
{
    epi_stream *stream;
    epi_buffer *pinned, *foreign;
    float *host;
    int64_t consumed = -1, produced = -1;
    EXPECT_OK(epi_stream_create_fir(test_context(),
                                    EPI_FIR(.taps = taps, .tap_count = 2, .block = 4), &stream));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_PINNED, 1024, &pinned));
    EXPECT_OK(epi_buffer_create(reference_context(), EPI_MEMORY_DEVICE, 1024, &foreign));
    EXPECT_OK(epi_buffer_host(pinned, (void **)&host));
    const epi_view *in = EPI_RANGE(EPI_F32, pinned, 0, 64);
    const struct {
        const epi_view *out;
        epi_status status;
    } cases[] = {
        {EPI_ARRAY(EPI_F32, host + 63, 64), EPI_ERROR_OVERLAP},
        {EPI_RANGE(EPI_F32, foreign, 0, 64), EPI_ERROR_CONTEXT},
        {EPI_VIEW(.type = EPI_F32, .host = host, .offset = INT64_MAX - 3, .rank = 1, .shape = {64}),
         EPI_ERROR_RANGE},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_ERROR(epi_stream_process(stream, epi_context_queue(test_context()), in, cases[i].out,
                                        &consumed, &produced),
                     cases[i].status, "out");
        ck_assert(consumed == 0 && produced == 0);
    }
    EXPECT_ERROR(epi_stream_flush(stream, epi_context_queue(reference_context()), NULL, &produced),
                 EPI_ERROR_CONTEXT, "queue");
    epi_stream_destroy(stream);
    epi_buffer_destroy(pinned);
    epi_buffer_destroy(foreign);
}
