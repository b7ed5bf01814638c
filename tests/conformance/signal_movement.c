/* Fills, ramps and movements, against their definitions, and the shapes that operands may have. */
#include "signal_case.h"

#include <math.h>
#include <string.h>

typedef struct movement {
    epi_op op;
    int64_t a, b; /* the shift, or the factor and the phase */
} movement;

static int64_t moved_length(movement move, int64_t n)
{
    if (move.op == EPI_OP_UPSAMPLE) return n * move.a;
    int64_t kept = 0;
    for (int64_t i = 0; i < n; i++) kept += move.op != EPI_OP_DOWNSAMPLE || i % move.a == move.b;
    return kept;
}

/* Which element of a row becomes element i, or -1 for a zero. */
static int64_t source_of(movement move, int64_t n, int64_t i)
{
    switch (move.op) {
    case EPI_OP_REVERSE: return n - 1 - i;
    case EPI_OP_ROTATE: return (i + n - move.a % n) % n;
    case EPI_OP_UPSAMPLE: return i % move.a == move.b ? i / move.a : -1;
    case EPI_OP_DOWNSAMPLE: return i * move.a + move.b;
    default: return i;
    }
}

static epi_view matrix(epi_view view, epi_type type, int64_t rows, int64_t n)
{
    view.type = type;
    view.rank = 2;
    view.shape[0] = rows;
    view.shape[1] = n;
    return view;
}

static epi_status run_movement(movement move, const epi_view *in, const epi_view *out)
{
    switch (move.op) {
    case EPI_OP_REVERSE: return epi_reverse(test_queue(), in, out, NULL);
    case EPI_OP_ROTATE: return epi_rotate(test_queue(), in, move.a, out, NULL);
    case EPI_OP_UPSAMPLE: return epi_upsample(test_queue(), in, move.a, move.b, out, NULL);
    case EPI_OP_DOWNSAMPLE: return epi_downsample(test_queue(), in, move.a, move.b, out, NULL);
    default: return epi_copy_view(test_queue(), in, out, NULL);
    }
}

/* The data is random bits, so NaNs of every payload must survive. */
static void check_movement(movement move, epi_type type, int64_t rows, int64_t n, bool in_place,
                           memory_kind kind)
{
    const int size = epi_type_size(type), offset = 3 * epi_type_size(epi_type_scalar(type));
    const int64_t length = moved_length(move, n), bytes = rows * (length > n ? length : n) * size;
    guarded source = guarded_create(test_context(), kind, bytes, offset),
            apart = guarded_create(test_context(), kind, bytes, 0);
    random_source random = {(uint64_t)n};
    for (int64_t i = 0; i < bytes; i++) source.data[i] = (char)random_bits(&random);
    guarded_send(&source);
    guarded_send(&apart);

    guarded *target = in_place ? &source : &apart;
    const epi_view in = matrix(source.view, type, rows, n),
                   out = matrix(target->view, type, rows, length);
    EXPECT_OK(run_movement(move, &in, &out));
    guarded_fetch(target);
    for (int64_t k = 0; k < rows * length; k++) {
        static const char zero[16];
        const int64_t from = source_of(move, n, k % length);
        const char *expected =
            from < 0 ? zero : guarded_before(&source) + (k / length * n + from) * size;
        EXPECT(memcmp(target->data + k * size, expected, (size_t)size) == 0,
               "%s of %s by %ld, rows of %ld, is wrong at %ld", op_info(move.op).name,
               epi_type_name(type), (long)move.a, (long)n, (long)k);
    }
    const int64_t written = rows * length * size;
    ck_assert_mem_eq(target->data + written, guarded_before(target) + written, bytes - written);
    if (!in_place) guarded_expect_untouched(&source);
    guarded_destroy(&source);
    guarded_destroy(&apart);
}

TEST(movements_keep_every_bit_in_place_and_out_of_place)
{
    static const movement moves[] = {
        {EPI_OP_COPY, 0, 0},       {EPI_OP_REVERSE, 0, 0},           {EPI_OP_ROTATE, 0, 0},
        {EPI_OP_ROTATE, 5, 0},     {EPI_OP_ROTATE, -1000003, 0},     {EPI_OP_ROTATE, INT64_MIN, 0},
        {EPI_OP_UPSAMPLE, 1, 0},   {EPI_OP_UPSAMPLE, 3, 2},          {EPI_OP_DOWNSAMPLE, 2, 0},
        {EPI_OP_DOWNSAMPLE, 7, 3}, {EPI_OP_DOWNSAMPLE, INT64_MAX, 1}};
    int turn = 0;
    for (epi_type type = EPI_U8; type <= EPI_CF64; type++) {
        if (!device_takes(EPI_OP_COPY, type)) continue;
        if (compiles_kernels() && !is_full_run() && type != EPI_U8 && type != EPI_CF32) continue;
        for (int m = 0; m < COUNT_OF(moves); m++, turn++) {
            check_movement(moves[m], type, 3, 13, turn % 2, (memory_kind)(turn / 2 % MEMORY_KINDS));
            check_movement(moves[m], type, 1, 2501, !(turn % 2), IN_DEVICE);
        }
    }
    check_movement((movement){EPI_OP_ROTATE, 4, 0}, EPI_U8, 2, 1, true, IN_DEVICE);
    check_movement((movement){EPI_OP_UPSAMPLE, 4, 3}, EPI_U8, 2, 1, false, IN_DEVICE);
}

TEST(rotation_by_half_is_fftshift)
{
    float bins[5] = {0, 1, 2, -2, -1};
    const epi_view *all = EPI_ARRAY(EPI_F32, bins, 5);
    EXPECT_OK(epi_apply(test_queue(), EPI_OP_ROTATE, (const epi_view *[]){all, EPI_CONSTANT(2)}, 2,
                        all, NULL));
    for (int i = 0; i < 5; i++) ck_assert_float_eq(bins[i], (float)i - 2);
    EXPECT_OK(epi_rotate(test_queue(), all, -2, all, NULL));
    ck_assert_mem_eq(bins, ((float[]){0, 1, 2, -2, -1}), sizeof bins);
}

TEST(fill_writes_a_constant_of_every_type)
{
    for (epi_type type = EPI_U8; type <= EPI_CF64; type++) {
        if (!device_takes(EPI_OP_FILL, type)) continue;
        if (compiles_kernels() && !is_full_run() && type != EPI_U8 && type != EPI_CF16) continue;
        const double floats[] = {-1.0 / 3,   1e-6, 65520, 1 + 0x1p-11 + 0x1p-40,
                                 1 + 0x1p-8, -0.0, NAN,   -INFINITY},
                     integers[] = {7, 100};
        const bool is_float = epi_type_is_float(type);
        for (int k = 0; k < (is_float ? COUNT_OF(floats) : COUNT_OF(integers)); k++) {
            const double value[2] = {is_float ? floats[k] : integers[k],
                                     epi_type_is_complex(type) ? 3 : 0};
            double out[2 * 9], rounded[2];
            EXPECT_OK(epi_fill(test_queue(), EPI_CONSTANT(value[0], value[1]),
                               EPI_ARRAY(type, out, 9), NULL));
            for (int part = 0; part < parts_of(type); part++)
                set_scalar(type, rounded, part, value[part]);
            for (int i = 0; i < 9; i++)
                ck_assert_mem_eq((char *)out + i * epi_type_size(type), rounded,
                                 epi_type_size(type));
        }
    }
}

TEST(ramps_scale_round_and_saturate)
{
    uint8_t bytes[2][5];
    const epi_view rows = matrix(*EPI_VIEW(.host = bytes), EPI_U8, 2, 5);
    EXPECT_OK(epi_ramp(test_queue(), EPI_CONSTANT(601), EPI_CONSTANT(-200), &rows,
                       EPI_OP_OPTIONS(.scale = 1)));
    ck_assert_mem_eq(bytes, ((uint8_t[]){255, 201, 101, 1, 0, 255, 201, 101, 1, 0}), sizeof bytes);

    float points[3][2];
    EXPECT_OK(epi_ramp(test_queue(), EPI_CONSTANT(1, 2), EPI_CONSTANT(0.5, -3),
                       EPI_ARRAY(EPI_CF32, points, 3), NULL));
    ck_assert_mem_eq(points, ((float[]){1, 2, 1.5f, -1, 2, -4}), sizeof points);
}

TEST(inputs_broadcast_and_constants_stand_on_either_side)
{
    float column[2] = {10, 20}, row[3] = {1, 2, 3}, out[2][3];
    const epi_view tall = matrix(*EPI_VIEW(.host = column), EPI_F32, 2, 1),
                   table = matrix(*EPI_VIEW(.host = out), EPI_F32, 2, 3);
    EXPECT_OK(epi_sub(test_queue(), &tall, EPI_ARRAY(EPI_F32, row, 3), &table, NULL));
    ck_assert_mem_eq(out, ((float[]){9, 8, 7, 19, 18, 17}), sizeof out);
    EXPECT_OK(epi_sub(test_queue(), EPI_CONSTANT(10), &table, &table, NULL));
    ck_assert_mem_eq(out, ((float[]){1, 2, 3, -9, -8, -7}), sizeof out);
    EXPECT_OK(epi_fill(test_queue(), EPI_ARRAY(EPI_F32, row, 3), &table, NULL));
    ck_assert_mem_eq(out, ((float[]){1, 2, 3, 1, 2, 3}), sizeof out);

    /* A real factor may come first, and a complex constant makes a real array complex. */
    const epi_view *three = EPI_ARRAY(EPI_CF32, out, 3);
    EXPECT_OK(epi_mul(test_queue(), EPI_ARRAY(EPI_F32, row, 3), three, three, NULL));
    ck_assert_mem_eq(out, ((float[]){1, 2, 6, 2, 6, 9}), sizeof out);
    EXPECT_OK(epi_mul(test_queue(), EPI_ARRAY(EPI_F32, row, 3), EPI_CONSTANT(1, -2), three, NULL));
    ck_assert_mem_eq(out, ((float[]){1, -2, 2, -4, 3, -6}), sizeof out);
}

TEST(a_strided_copy_transposes)
{
    uint8_t in[2][3] = {{1, 2, 3}, {4, 5, 6}}, out[3][2];
    const epi_view packed = matrix(*EPI_VIEW(.host = in), EPI_U8, 2, 3),
                   turned = matrix(*EPI_VIEW(.host = out, .stride = {1, 2}), EPI_U8, 2, 3);
    EXPECT_OK(epi_copy_view(test_queue(), &packed, &turned, NULL));
    ck_assert_mem_eq(out, ((uint8_t[]){1, 4, 2, 5, 3, 6}), sizeof out);
}

TEST(work_in_place_may_change_the_size_of_elements)
{
    enum { N = 3001 };
    static union {
        int16_t narrow[N];
        float wide[N];
    } data;
    for (int i = 0; i < N; i++) data.narrow[i] = (int16_t)(i - 1000);
    EXPECT_OK(epi_convert(test_queue(), EPI_ARRAY(EPI_I16, &data, N), EPI_ARRAY(EPI_F32, &data, N),
                          NULL));
    for (int i = 0; i < N; i++)
        EXPECT(data.wide[i] == (float)(i - 1000), "element %d is %g", i, data.wide[i]);
    EXPECT_OK(epi_convert(test_queue(), EPI_ARRAY(EPI_F32, &data, N), EPI_ARRAY(EPI_I16, &data, N),
                          NULL));
    for (int i = 0; i < N; i++)
        EXPECT(data.narrow[i] == i - 1000, "element %d is %d", i, data.narrow[i]);
}
