/* Transforms that read and write images, against the reference on arrays of the same values. */
#include "images.h"
#include "reference/element.h"
#include "shared.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An image's rectangle starts here, and has as wide a margin on its other sides. */
#define LEFT 3
#define TOP 2

typedef struct image_case {
    epi_kind kind;
    int height, width, batch;
    texel_format in, out; /* with no channels, that side is an array */
    int only_axis;        /* 1: the columns; 2: the rows; 0: both */
    int cut;              /* texels that an image lacks at each end of a transformed axis */
    epi_direction direction;
    epi_type precision;
    int shared_bytes, binding_bytes, subgroup_size; /* of the context */
    bool is_chain;                                  /* a pipeline does it, between two negations */
} image_case;

/* The stored values, as [batch][height][width][parts], and the image that holds them too. */
typedef struct side {
    texel_format format;
    int batch, height, width, parts;
    int64_t count;
    epi_layout layout;
    double *values;
    char *texels;
    test_image *image;
    epi_buffer *buffer;
} side;

static side describe_side(const image_case *c, bool is_output)
{
    bool is_complex = c->kind == EPI_C2C || c->kind == (is_output ? EPI_R2C : EPI_C2R);
    side made = {is_output ? c->out : c->in, c->batch, .parts = is_complex ? 2 : 1,
                 .layout = {.size = sizeof(epi_layout)}};
    int shape[2] = {c->height, c->width}, halved = c->only_axis == 1 ? 0 : 1;
    if (is_complex && c->kind != EPI_C2C) shape[halved] = shape[halved] / 2 + 1;
    for (int d = 0; d < 2; d++) {
        bool is_cut = made.format.channels && c->only_axis != 2 - d && shape[d] > 2 * c->cut;
        made.layout.first[d] = is_cut ? c->cut : 0;
        made.layout.extent[d] = shape[d] - 2 * made.layout.first[d];
    }
    made.height = (int)made.layout.extent[0];
    made.width = (int)made.layout.extent[1];
    made.count = (int64_t)c->batch * made.height * made.width * made.parts;
    made.values = test_alloc(made.count * (int64_t)sizeof(double));
    return made;
}

static int64_t image_bytes(const side *s)
{
    return (int64_t)(s->width + 2 * LEFT) * (s->height + 2 * TOP) * s->format.channels *
           epi_type_size(s->format.scalar);
}

/* Where the image holds value i. */
static int64_t byte_of(const side *s, int64_t i)
{
    int64_t x = i / s->parts % s->width, y = i / s->parts / s->width % s->height;
    int64_t channel = i / s->parts / s->width / s->height * s->parts + i % s->parts;
    int64_t texel = (y + TOP) * (s->width + 2 * LEFT) + x + LEFT;
    return (texel * s->format.channels + channel) * epi_type_size(s->format.scalar);
}

static double random_scalar(random_source *random, epi_type scalar)
{
    if (epi_type_is_float(scalar)) return random_unit(random);
    return (double)random_between(random, scalar == EPI_I16 ? -200 : 0, 255);
}

/* Fills the side with random values, margins too. False if the device lacks its format. */
static bool make_side(epi_context *context, bool is_output, random_source *random, side *s)
{
    epi_type scalar = s->format.channels ? s->format.scalar : EPI_F32;
    int size = epi_type_size(scalar);
    int64_t bytes = s->format.channels ? image_bytes(s) : s->count * size;
    s->texels = test_alloc(bytes);
    for (int64_t at = 0; at < bytes; at += size)
        element_write(scalar, s->texels + at, random_scalar(random, scalar));
    for (int64_t i = 0; i < s->count; i++)
        s->values[i] = (double)element_read(
                           scalar, s->texels + (s->format.channels ? byte_of(s, i) : i * size)) /
                       (scalar == EPI_U8 ? 255 : 1);
    s->layout.storage = scalar == EPI_U16   ? EPI_U32
                        : scalar == EPI_I16 ? EPI_I32
                        : scalar == EPI_U8  ? EPI_F32
                                            : scalar;
    s->layout.image = s->format.channels != 0;
    if (!s->layout.image) return true;
    s->image = image_create(context, s->format, s->width + 2 * LEFT, s->height + 2 * TOP, is_output,
                            s->texels);
    epi_status status =
        s->image ? image_adopt(context, s->image, LEFT, TOP, &s->buffer) : EPI_ERROR_UNSUPPORTED;
    if (status != EPI_ERROR_UNSUPPORTED) EXPECT_OK(status);
    return status == EPI_OK;
}

static void run(epi_context *context, const image_case *c, epi_type precision, const epi_layout *in,
                const epi_layout *out, const epi_view *from, const epi_view *to)
{
    epi_fft_desc desc =
        EPI_FFT(.kind = c->kind, .precision = precision, .rank = 2, .n = {c->height, c->width},
                .batch = c->batch, .scaling = EPI_SCALE_ORTHO, .axis_count = c->only_axis != 0,
                .axes = {c->only_axis - 1}, .in = in, .out = out);
    epi_direction direction = c->kind == EPI_C2R   ? EPI_INVERSE
                              : c->kind == EPI_R2C ? EPI_FORWARD
                                                   : c->direction;
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &desc, &plan));
    EXPECT_OK(epi_run(plan, epi_context_queue(context), EPI_ALL_ROWS,
                      EPI_RUN(.direction = direction, .slot = {from, to})));
    epi_plan_destroy(plan);
}

static void run_chain(epi_context *context, const image_case *c, const side *in, const side *out)
{
    epi_pipeline *p;
    epi_plan *plan;
    EXPECT_OK(epi_pipeline_create(context, c->batch, &p));
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = in->parts == 2 ? EPI_CF32 : EPI_F32, .rank = 2,
                                        .n = {in->height, in->width}, .image = in->layout.storage));
    x = epi_pipe_fft(
        p, EPI_FORWARD, epi_pipe_unary(p, EPI_OP_NEG, x),
        EPI_PIPE_FFT(.kind = c->kind, .scaling = EPI_SCALE_ORTHO, .axis_count = 2, .axes = {0, 1}));
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_NEG, x),
                   EPI_PIPE_ARRAY(.slot = 1, .image = out->layout.storage));
    EXPECT_OK(epi_pipeline_plan(p, 0, &plan));
    EXPECT_OK(epi_exec(plan, epi_context_queue(context), EPI_FORWARD, in->buffer, out->buffer));
    epi_plan_destroy(plan);
    epi_pipeline_destroy(p);
}

static void run_both(epi_context *context, const image_case *c, const side *in, const side *out)
{
    if (c->is_chain)
        run_chain(context, c, in, out);
    else
        run(context, c, c->precision, &in->layout, &out->layout,
            EPI_VIEW(.buffer = in->buffer, .host = in->image ? NULL : in->texels),
            EPI_VIEW(.buffer = out->buffer, .host = out->image ? NULL : out->texels));
    epi_layout plain[] = {in->layout, out->layout};
    for (int i = 0; i < 2; i++) {
        plain[i].image = 0;
        plain[i].storage = EPI_F64;
    }
    run(reference_context(), c, EPI_F64, plain, plain + 1, EPI_VIEW(.host = in->values),
        EPI_VIEW(.host = out->values));
}

/* Takes the side's image back, and expects the reference's values in its rectangle alone. */
static void check_output(epi_context *context, const image_case *c, side *out)
{
    epi_type scalar = out->image ? out->format.scalar : EPI_F32;
    int size = epi_type_size(scalar);
    char *result = out->image ? test_alloc(image_bytes(out)) : out->texels;
    if (out->image) image_read_and_destroy(context, out->image, result);
    double error = 0, norm = 0;
    for (int64_t i = 0; i < out->count; i++) {
        int64_t at = out->image ? byte_of(out, i) : i * size;
        error += pow((double)element_read(scalar, result + at) - out->values[i], 2);
        norm += pow(out->values[i], 2);
        if (out->image) memcpy(result + at, out->texels + at, (size_t)size);
    }
    /* Rounding to f16 adds at most half a unit in the last place. */
    double bound =
        2.5 * 0x1p-24 * sqrt(log2(4.0 * c->height * c->width)) + (scalar == EPI_F16 ? 0x1p-11 : 0);
    EXPECT(sqrt(error / norm) <= bound,
           "kind %d of %d by %d, axis %d, batch %d, channels %d to %d, cut %d, shared %d: the "
           "error is %.3g, and %.3g is allowed",
           c->kind, c->height, c->width, c->only_axis, c->batch, c->in.channels, c->out.channels,
           c->cut, c->shared_bytes, sqrt(error / norm), bound);
    if (!out->image) return;
    EXPECT(!memcmp(result, out->texels, (size_t)image_bytes(out)),
           "a texel outside the rectangle changed");
    free(result);
    out->image = NULL;
}

static void free_side(epi_context *context, side *s)
{
    epi_buffer_destroy(s->buffer);
    if (s->image) image_read_and_destroy(context, s->image, s->texels);
    free(s->texels);
    free(s->values);
}

/* False if the device lacks a format. */
static bool check_case(const image_case *c)
{
    epi_context *context = open_for_images(EPI_CONTEXT_OPTIONS(.shared_bytes = c->shared_bytes,
                                                               .binding_bytes = c->binding_bytes,
                                                               .subgroup_size = c->subgroup_size));
    random_source random = {1};
    side in = describe_side(c, false), out = describe_side(c, true);
    bool has_formats =
        make_side(context, false, &random, &in) && make_side(context, true, &random, &out);
    if (has_formats) {
        run_both(context, c, &in, &out);
        check_output(context, c, &out);
    }
    free_side(context, &in);
    free_side(context, &out);
    close_for_images(context);
    return has_formats;
}

#define CHECK_CASE(c)                                                                              \
    do {                                                                                           \
        if (!check_case(c))                                                                        \
            SKIP("the device lacks one of these image formats, or is known to get it wrong");      \
    } while (0)

static const image_case quick_cases[] = {
    /* Dual mode, with the last tile part full. */
    {EPI_C2C, 7, 48, 2, {4, EPI_F32}, {4, EPI_F16}, .only_axis = 2, .cut = 3},
    /* Each channel of a colour image, and back. */
    {EPI_R2C, 9, 30, 3, {4, EPI_U8}, .only_axis = 2, .subgroup_size = 32},
    {EPI_C2R, 24, 10, 4, .out = {4, EPI_F32}, .only_axis = 1, .subgroup_size = 32},
};

TEST_EACH(a_kernel_reads_and_writes_a_rectangle, COUNT_OF(quick_cases))
{
    CHECK_CASE(&quick_cases[_i]);
}

TEST(validation_mode_logs_a_run_on_an_image_as_unchecked)
{
    setenv("EPICYCLE_VALIDATE", "1", 1);
    setenv("EPICYCLE_LOG", "info", 1);
    start_log();
    ck_assert(check_case(&quick_cases[1]));
    ck_assert_ptr_nonnull(strstr(end_log(), "unchecked: it has an image"));
}

static const image_case format_cases[] = {
    {EPI_C2C, 16, 32, 1, {2, EPI_F32}, .out = {2, EPI_F32}},
    {EPI_C2C, 20, 12, 1, {2, EPI_F16}, {2, EPI_F16}, .direction = EPI_INVERSE},
    {EPI_C2C, 18, 20, 2, {4, EPI_F16}, {4, EPI_F32}, .precision = EPI_F64},
    {EPI_R2C, 16, 40, 1, {1, EPI_F32}, .out = {2, EPI_F32}},
    {EPI_R2C, 12, 21, 2, {2, EPI_U8}, {4, EPI_F32}, .cut = 2},
    {EPI_R2C, 30, 32, 2, {4, EPI_U16}, {4, EPI_F32}, .only_axis = 2},
    {EPI_DCT2, 30, 32, 4, {4, EPI_I16}, {4, EPI_F32}, .only_axis = 2},
    {EPI_C2R, 16, 40, 1, {2, EPI_F32}, .out = {1, EPI_F32}},
    {EPI_C2R, 16, 25, 1, {4, EPI_F16}, .out = {1, EPI_F16}},
    {EPI_C2R, 14, 22, 2, {4, EPI_F32}, {2, EPI_F16}, .cut = 1},
};

FULL_TEST_EACH(every_format_and_kind, COUNT_OF(format_cases))
{
    CHECK_CASE(&format_cases[_i]);
}

static const image_case algorithm_cases[] = {
    /* Rader's and Bluestein's algorithms, and lines that take several launches. */
    {EPI_C2C, 37, 47, 2, {4, EPI_F32}, {4, EPI_F32}, .subgroup_size = 32},
    {EPI_C2C, 3, 2048, 2, {4, EPI_F32}, {4, EPI_F32}, .only_axis = 2, .shared_bytes = 4096},
    {EPI_R2C, 3, 1800, 2, {4, EPI_F32}, {4, EPI_F32}, .only_axis = 2, .shared_bytes = 4096},
    {EPI_C2R, 1125, 3, 4, .out = {4, EPI_F32}, .only_axis = 1, .shared_bytes = 4096},
    {EPI_DST4, 2, 1031, 4, {4, EPI_F32}, {4, EPI_F32}, .only_axis = 2, .shared_bytes = 4096},
    /* The array's side is cut into chunks, which start at other channels and rows. */
    {EPI_C2C, 40, 64, 2, {4, EPI_F32}, .only_axis = 2, .binding_bytes = 8192},
};

FULL_TEST_EACH(every_algorithm, COUNT_OF(algorithm_cases))
{
    CHECK_CASE(&algorithm_cases[_i]);
}

FULL_TEST_EACH(random_transforms_of_images, 24)
{
    random_source random = {(uint64_t)_i + 1};
    image_case c = {.kind = (epi_kind)random_between(&random, 0, _i % 3 ? EPI_C2R : EPI_DST4)};
    c.height = (int)random_between(&random, 8, 70);
    c.width = (int)random_between(&random, 8, _i % 2 ? 70 : 700);
    c.only_axis = (int)random_between(&random, 0, 2);
    c.cut = (int)random_between(&random, 0, 1);
    c.direction = (epi_direction)random_between(&random, 0, 1);
    c.shared_bytes = random_between(&random, 0, 1) ? 2048 : 0;
    c.subgroup_size = random_between(&random, 0, 1) ? 32 : 0;
    c.batch = c.kind == EPI_C2C || c.kind == EPI_R2C ? 2 : 4;
    if (c.kind != EPI_C2R) c.in = (texel_format){4, EPI_F32};
    c.out = (texel_format){4, EPI_F32};
    CHECK_CASE(&c);
}

/* ---- Refusals, none of which compiles a kernel ---- */

static epi_status plan_only(epi_context *context, epi_fft_desc desc)
{
    epi_plan *plan;
    epi_status status = epi_plan_fft(context, &desc, &plan);
    epi_plan_destroy(plan);
    return status;
}

TEST(a_layout_that_no_image_can_have_is_refused)
{
    epi_context *context = open_for_images(EPI_CONTEXT_OPTIONS());
    const epi_layout *image = EPI_LAYOUT(.image = 1);
#define PLAN(...) plan_only(context, EPI_FFT(.rank = 2, .n = {8, 8}, __VA_ARGS__))
    EXPECT_ERROR(PLAN(.batch = 3, .in = image), EPI_ERROR_SIZE, "use 1 or 2");
    EXPECT_ERROR(PLAN(.kind = EPI_C2R, .batch = 3, .out = image), EPI_ERROR_SIZE, "1, 2 or 4");
    EXPECT_ERROR(PLAN(.batch = 1, .in = EPI_LAYOUT(.image = 1, .offset = 8)), EPI_ERROR_ARGUMENT,
                 "offset");
    EXPECT_ERROR(PLAN(.batch = 1, .out = EPI_LAYOUT(.image = 1, .storage = EPI_U32)),
                 EPI_ERROR_TYPE, "EPI_F16 or EPI_F32");
    EXPECT_ERROR(PLAN(.batch = 1, .in = image, .tune_seconds = 1), EPI_ERROR_UNSUPPORTED, "image");
    EXPECT_ERROR(plan_only(context, EPI_FFT(.rank = 3, .n = {2, 2, 2}, .batch = 1, .in = image)),
                 EPI_ERROR_SIZE, "rank is 3");
    EXPECT_ERROR(
        plan_only(reference_context(), EPI_FFT(.rank = 1, .n = {8}, .batch = 1, .in = image)),
        EPI_ERROR_UNSUPPORTED, "use vulkan or opencl");
    close_for_images(context);
}

TEST(an_image_that_does_not_suit_the_call_is_refused)
{
    enum { SOURCE, INTEGERS, TARGET, HALVES, IMAGES };
    static float texels[8 * 8 * 4];
    epi_context *context = open_for_images(EPI_CONTEXT_OPTIONS());
    epi_queue *queue = epi_context_queue(context);
    test_image *native[IMAGES];
    epi_buffer *image[IMAGES], *corner, *array;
    for (int i = 0; i < IMAGES; i++) {
        texel_format format = {4, i == INTEGERS ? EPI_U16 : i == HALVES ? EPI_F16 : EPI_F32};
        native[i] = image_create(context, format, 8, 8, i >= TARGET, texels);
        ck_assert_ptr_nonnull(native[i]); /* both APIs require these formats */
        EXPECT_OK(image_adopt(context, native[i], 0, 0, &image[i]));
    }
    EXPECT_ERROR(image_adopt(context, native[SOURCE], 8, 0, &corner), EPI_ERROR_RANGE, "(8, 0)");
    EXPECT_OK(image_adopt(context, native[SOURCE], 0, 1, &corner));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, sizeof texels, &array));
    epi_plan *plan;
    const epi_layout *layout = EPI_LAYOUT(.image = 1);
    EXPECT_OK(epi_plan_fft(
        context, &EPI_FFT(.rank = 2, .n = {8, 8}, .batch = 2, .in = layout, .out = layout), &plan));

#define EXEC(in, out) epi_exec(plan, queue, EPI_FORWARD, in, out)
    EXPECT_ERROR(EXEC(corner, image[TARGET]), EPI_ERROR_RANGE, "has 8 by 7");
    EXPECT_ERROR(EXEC(array, image[TARGET]), EPI_ERROR_ARGUMENT, "in is an array");
    EXPECT_ERROR(EXEC(image[INTEGERS], image[TARGET]), EPI_ERROR_TYPE, "sampled as u32");
    EXPECT_ERROR(EXEC(image[HALVES], image[TARGET]), EPI_ERROR_ARGUMENT, "to be sampled");
    EXPECT_ERROR(EXEC(image[SOURCE], image[HALVES]), EPI_ERROR_TYPE, "4 channels of f16");
    EXPECT_ERROR(EXEC(image[SOURCE], image[INTEGERS]), EPI_ERROR_TYPE, "cannot write");
    EXPECT_ERROR(EXEC(image[TARGET], image[TARGET]), EPI_ERROR_OVERLAP, "in place");
    EXPECT_ERROR(epi_run(plan, queue, 1,
                         EPI_RUN(.slot = {EPI_VIEW(.buffer = image[SOURCE]),
                                          EPI_VIEW(.buffer = image[TARGET])})),
                 EPI_ERROR_SIZE, "written whole");
    EXPECT_ERROR(epi_upload(queue, image[TARGET], 0, texels, 4), EPI_ERROR_ARGUMENT, "is an image");
    EXPECT_ERROR(epi_sqr(queue, EPI_RANGE(EPI_F32, image[SOURCE], 0, 1),
                         EPI_RANGE(EPI_F32, array, 0, 1), NULL),
                 EPI_ERROR_ARGUMENT, "is an image");

    epi_plan_destroy(plan);
    epi_buffer_destroy(array);
    epi_buffer_destroy(corner);
    for (int i = 0; i < IMAGES; i++) {
        epi_buffer_destroy(image[i]);
        image_read_and_destroy(context, native[i], texels);
    }
    close_for_images(context);
}

TEST_EACH(a_pipeline_reads_and_writes_images, 2)
{
    const image_case cases[] = {
        {EPI_R2C, 12, 20, 2, {4, EPI_U8}, {4, EPI_F32}, .is_chain = true},
        {EPI_DCT2, 8, 6, 1, {1, EPI_F32}, {1, EPI_F32}, .is_chain = true},
    };
    CHECK_CASE(&cases[_i]);
}
