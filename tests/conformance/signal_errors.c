/* What signal operations refuse. Each refusal has its own status, and writes nothing. */
#include "signal_case.h"

#include <math.h>

static guarded memory;
static epi_queue *queue;

static void set_up(memory_kind kind)
{
    queue = test_queue();
    memory = guarded_create(test_context(), kind, 1024, 0);
    for (int i = 0; i < 1024; i++) memory.data[i] = (char)(i % 61);
    guarded_send(&memory);
}

static void expect_nothing_written(void)
{
    guarded_expect_untouched(&memory);
    guarded_destroy(&memory);
}

/* A view of the guarded memory, from byte `at`. */
#define AT(type_, at, ...)                                                                         \
    EPI_VIEW(.type = EPI_##type_, .buffer = memory.view.buffer, .host = memory.view.host,          \
             .offset = memory.view.offset + (at), __VA_ARGS__)
#define ROW(type_, at, count) AT(type_, at, .rank = 1, .shape = {(count)})
#define TABLE(type_, at, rows, count) AT(type_, at, .rank = 2, .shape = {(rows), (count)})

TEST(null_pointers)
{
    set_up(IN_DEVICE);
    EXPECT_ERROR(epi_sqr(NULL, ROW(F32, 0, 8), ROW(F32, 512, 8), NULL), EPI_ERROR_NULL,
                 "queue is NULL");
    EXPECT_ERROR(epi_sqr(queue, NULL, ROW(F32, 512, 8), NULL), EPI_ERROR_NULL, "in is NULL");
    EXPECT_ERROR(epi_sqr(queue, ROW(F32, 0, 8), NULL, NULL), EPI_ERROR_NULL, "out is NULL");
    EXPECT_ERROR(
        epi_add(queue, ROW(F32, 0, 8), EPI_ARRAY(EPI_F32, NULL, 8), ROW(F32, 512, 8), NULL),
        EPI_ERROR_NULL, "b has a NULL");
    EXPECT_ERROR(epi_apply(queue, EPI_OP_SQR, NULL, 1, ROW(F32, 512, 8), NULL), EPI_ERROR_NULL,
                 "inputs");
    expect_nothing_written();
}

TEST_EACH(misalignment, MEMORY_KINDS)
{
    set_up((memory_kind)_i);
    EXPECT_ERROR(epi_sqr(queue, ROW(I16, 1, 8), ROW(I16, 512, 8), NULL), EPI_ERROR_ALIGNMENT,
                 "in starts 1 byte");
    EXPECT_ERROR(epi_sqr(queue, ROW(CF32, 0, 8), ROW(CF32, 514, 8), NULL), EPI_ERROR_ALIGNMENT,
                 "out starts 2 bytes");
    expect_nothing_written();
}

TEST(sizes)
{
    set_up(IN_PLAIN);
    EXPECT_ERROR(epi_sqr(queue, ROW(U8, 0, 0), ROW(U8, 512, 0), NULL), EPI_ERROR_SIZE,
                 "shape[0] = 0");
    EXPECT_ERROR(epi_sum(queue, ROW(F32, 0, -1), ROW(F32, 512, 1), NULL), EPI_ERROR_SIZE,
                 "shape[0] = -1");
    EXPECT_ERROR(epi_sqr(queue, AT(U8, 0, .shape = {8}), ROW(U8, 512, 8), NULL), EPI_ERROR_SIZE,
                 "rank 0");
    EXPECT_ERROR(epi_sqr(queue, AT(U8, 0, .rank = 9), ROW(U8, 512, 8), NULL), EPI_ERROR_SIZE,
                 "rank 9");
    EXPECT_ERROR(epi_sqr(queue, TABLE(U8, 0, INT64_MAX, 4), ROW(U8, 512, 8), NULL), EPI_ERROR_SIZE,
                 "overflows");
    EXPECT_ERROR(epi_sqr(queue, AT(U8, 0, .rank = 1, .shape = {3}, .stride = {INT64_MIN}),
                         ROW(U8, 512, 3), NULL),
                 EPI_ERROR_SIZE, "overflows");
    EXPECT_ERROR(epi_add(queue, ROW(U8, 0, 8), ROW(U8, 0, 7), ROW(U8, 512, 8), NULL),
                 EPI_ERROR_SIZE, "b has shape 7");
    EXPECT_ERROR(epi_sqr(queue, TABLE(U8, 0, 2, 4), ROW(U8, 512, 8), NULL), EPI_ERROR_SIZE,
                 "give 2x4");
    EXPECT_ERROR(epi_fill(queue, TABLE(U8, 0, 2, 4), ROW(U8, 512, 4), NULL), EPI_ERROR_SIZE,
                 "give 2x4");
    EXPECT_ERROR(epi_sum(queue, TABLE(F32, 0, 2, 4), ROW(F32, 512, 4), NULL), EPI_ERROR_SIZE,
                 "one for each row");
    EXPECT_ERROR(epi_sum(queue, ROW(F32, 0, 4), ROW(F32, 512, 4), NULL), EPI_ERROR_SIZE,
                 "one element");
    EXPECT_ERROR(epi_zero_crossings(queue, TABLE(F32, 0, 2, 4), TABLE(I64, 512, 1, 4), NULL),
                 EPI_ERROR_SIZE, "for each row");
    EXPECT_ERROR(epi_zero_crossings(queue, TABLE(F32, 0, 2, 4), ROW(I64, 512, 1), NULL),
                 EPI_ERROR_SIZE, "for each row");
    EXPECT_ERROR(epi_upsample(queue, ROW(U8, 0, 8), 3, 0, ROW(U8, 512, 22), NULL), EPI_ERROR_SIZE,
                 "give 24");
    EXPECT_ERROR(epi_upsample(queue, ROW(U8, 0, 8), INT64_MAX, 0, ROW(U8, 512, 8), NULL),
                 EPI_ERROR_SIZE, "overflow");
    EXPECT_ERROR(epi_downsample(queue, ROW(U8, 0, 8), 3, 2, ROW(U8, 512, 3), NULL), EPI_ERROR_SIZE,
                 "give 2");
    const epi_view *repeated =
        AT(U32, 0, .rank = 2, .shape = {(int64_t)1 << 31, 2}, .stride = {0, 1});
    EXPECT_ERROR(epi_sum(queue, repeated, ROW(I64, 512, 1), NULL), EPI_ERROR_SIZE,
                 "the limit is 2^31");
    expect_nothing_written();
}

TEST(ranges_outside_the_buffer)
{
    set_up(IN_DEVICE);
    const int64_t end = epi_buffer_size(memory.view.buffer) - memory.view.offset;
    EXPECT_ERROR(epi_sqr(queue, ROW(U8, 0, 8), ROW(U8, end - 7, 8), NULL), EPI_ERROR_RANGE,
                 "out takes bytes");
    EXPECT_ERROR(epi_sqr(queue, ROW(U8, -memory.view.offset - 1, 8), ROW(U8, 0, 8), NULL),
                 EPI_ERROR_RANGE, "in takes bytes -1");
    EXPECT_ERROR(epi_sqr(queue, AT(U8, 0, .rank = 1, .shape = {8}, .stride = {-1000}),
                         ROW(U8, 512, 8), NULL),
                 EPI_ERROR_RANGE, "in takes");
    EXPECT_ERROR(epi_rotate(queue, ROW(U8, 0, 8), 3, ROW(U8, end - 7, 8), NULL), EPI_ERROR_RANGE,
                 "out takes bytes");
    expect_nothing_written();
}

TEST(types_that_the_operation_does_not_take)
{
    set_up(IN_DEVICE);
    EXPECT_ERROR(epi_flip(queue, ROW(F32, 0, 8), ROW(F32, 512, 8), NULL), EPI_ERROR_TYPE,
                 "takes ci16, ci32, cf32, cf64");
    EXPECT_ERROR(epi_sqr(queue, ROW(TYPE_DEFAULT, 0, 8), ROW(F32, 512, 8), NULL), EPI_ERROR_TYPE,
                 "in has type 0");
    EXPECT_ERROR(epi_add(queue, ROW(F32, 0, 8), ROW(I32, 0, 8), ROW(F32, 512, 8), NULL),
                 EPI_ERROR_TYPE, "b has i32");
    EXPECT_ERROR(epi_div(queue, ROW(F32, 0, 8), ROW(CF32, 0, 8), ROW(CF32, 512, 8), NULL),
                 EPI_ERROR_TYPE, "b has cf32");
    EXPECT_ERROR(epi_sum(queue, ROW(U8, 0, 8), ROW(U8, 512, 1), NULL), EPI_ERROR_TYPE, "give i64");
    EXPECT_ERROR(epi_convert(queue, ROW(CF32, 0, 8), ROW(F32, 512, 8), NULL), EPI_ERROR_TYPE,
                 "out is real");
    EXPECT_ERROR(epi_add(queue, ROW(F32, 0, 8), EPI_CONSTANT(1, 2), ROW(F32, 512, 8), NULL),
                 EPI_ERROR_TYPE, "imaginary part 2");

    /* And so for every pair that the table leaves out. */
    for (int op = 1; op <= epi_op_count(); op++) {
        const epi_op_info info = op_info((epi_op)op);
        for (epi_type type = EPI_U8; type <= EPI_CF64; type++) {
            if (info.types >> type & 1) continue;
            epi_view in = *ROW(U8, 0, 8), out = *ROW(U8, 512, 8);
            in.type = out.type = type;
            const epi_view *rest = info.kind == EPI_OP_KIND_MOVEMENT ? EPI_CONSTANT(1) : &in;
            ck_assert_int_eq(epi_apply(queue, (epi_op)op, (const epi_view *[]){&in, rest, rest},
                                       info.input_count, &out, NULL),
                             EPI_ERROR_TYPE);
            ck_assert_int_eq(epi_op_result_type((epi_op)op, type), EPI_TYPE_DEFAULT);
        }
    }
    expect_nothing_written();
}

TEST_EACH(ranges_that_overlap_without_being_the_same, MEMORY_KINDS)
{
    set_up((memory_kind)_i);
    EXPECT_ERROR(epi_sqr(queue, ROW(U8, 0, 8), ROW(U8, 7, 8), NULL), EPI_ERROR_OVERLAP,
                 "out overlaps in");
    EXPECT_ERROR(epi_flip(queue, ROW(CF32, 4, 8), ROW(CF32, 0, 8), NULL), EPI_ERROR_OVERLAP,
                 "out overlaps in");
    EXPECT_ERROR(epi_add(queue, ROW(U8, 0, 8), ROW(U8, 1, 8), ROW(U8, 0, 8), NULL),
                 EPI_ERROR_OVERLAP, "out overlaps b");
    EXPECT_ERROR(epi_add(queue, TABLE(U8, 0, 2, 4), ROW(U8, 0, 4), TABLE(U8, 0, 2, 4), NULL),
                 EPI_ERROR_OVERLAP, "out overlaps b");
    EXPECT_ERROR(epi_copy_view(queue, TABLE(U8, 0, 4, 4),
                               AT(U8, 0, .rank = 2, .shape = {4, 4}, .stride = {1, 4}), NULL),
                 EPI_ERROR_OVERLAP, "out overlaps in");
    EXPECT_ERROR(epi_reverse(queue, ROW(U8, 0, 8), ROW(U8, 1, 8), NULL), EPI_ERROR_OVERLAP,
                 "out overlaps in");
    EXPECT_ERROR(epi_sum(queue, ROW(F32, 0, 8), ROW(F32, 0, 1), NULL), EPI_ERROR_OVERLAP,
                 "out overlaps in");
    EXPECT_ERROR(epi_sqr(queue, TABLE(U8, 0, 2, 4),
                         AT(U8, 512, .rank = 2, .shape = {2, 4}, .stride = {3, 1}), NULL),
                 EPI_ERROR_OVERLAP, "overlaps itself");
    expect_nothing_written();
}

TEST(other_wrong_arguments)
{
    set_up(IN_DEVICE);
    const epi_view *in = ROW(U8, 0, 8), *out = ROW(U8, 512, 8);
    EXPECT_ERROR(epi_mul(queue, in, EPI_CONSTANT(0.5), out, NULL), EPI_ERROR_ARGUMENT,
                 "b is 0.5, which u8 cannot hold");
    EXPECT_ERROR(epi_add(queue, EPI_CONSTANT(256), in, out, NULL), EPI_ERROR_ARGUMENT, "a is 256");
    EXPECT_ERROR(epi_fill(queue, EPI_CONSTANT(NAN), out, NULL), EPI_ERROR_ARGUMENT, "cannot hold");
    EXPECT_ERROR(epi_add(queue, EPI_CONSTANT(1), EPI_CONSTANT(1), out, NULL), EPI_ERROR_ARGUMENT,
                 "every input is a constant");
    EXPECT_ERROR(epi_sqr(queue, in, EPI_CONSTANT(1), NULL), EPI_ERROR_ARGUMENT,
                 "out is a constant");
    EXPECT_ERROR(epi_sqr(queue, in, out, EPI_OP_OPTIONS(.rounding = (epi_rounding)3)),
                 EPI_ERROR_ARGUMENT, "rounding is 3");
    EXPECT_ERROR(epi_not(queue, in, out, EPI_OP_OPTIONS(.scale = 1)), EPI_ERROR_ARGUMENT,
                 "scale is 1");
    EXPECT_ERROR(epi_sqr(queue, ROW(F32, 0, 8), ROW(F32, 512, 8), EPI_OP_OPTIONS(.scale = 1)),
                 EPI_ERROR_ARGUMENT, "only integer results");
    EXPECT_ERROR(epi_ramp(queue, in, EPI_CONSTANT(1), out, NULL), EPI_ERROR_ARGUMENT,
                 "start is an array");
    EXPECT_ERROR(epi_ramp(queue, EPI_CONSTANT(0), EPI_CONSTANT(1e18), out, NULL),
                 EPI_ERROR_ARGUMENT, "2^62");
    EXPECT_ERROR(epi_downsample(queue, in, 2, 2, out, NULL), EPI_ERROR_ARGUMENT, "phase 2");
    EXPECT_ERROR(epi_upsample(queue, in, 0, 0, out, NULL), EPI_ERROR_ARGUMENT, "factor is 0");
    EXPECT_ERROR(epi_apply(queue, EPI_OP_ROTATE, (const epi_view *[]){in, in}, 2, out, NULL),
                 EPI_ERROR_ARGUMENT, "shift is an array");
    EXPECT_ERROR(epi_apply(queue, EPI_OP_ADD, &in, 1, out, NULL), EPI_ERROR_ARGUMENT,
                 "add takes 2");
    EXPECT_ERROR(epi_apply(queue, (epi_op)0, &in, 1, out, NULL), EPI_ERROR_ARGUMENT, "op is 0");
    EXPECT_ERROR(epi_sqr(epi_context_queue(reference_context()), in, out, NULL), EPI_ERROR_CONTEXT,
                 "in");
    expect_nothing_written();
}
