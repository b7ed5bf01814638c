/* Runs one transform between guards. The expected values come from the reference backend on packed
 * doubles, so layouts, padding and cropping are worked out here, apart from the library's own. */
#include "transform_case.h"

#include "reference/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIMS (EPI_MAX_RANK + 1)
#define HALF_PRECISION_BOUND 0.00316 /* 50 dB */

typedef struct side {
    epi_layout layout;
    epi_slot_info stored;
    epi_type scalar;
    int parts;
    int64_t shape[DIMS]; /* of the whole value */
    int64_t low, high;   /* the bytes that it takes, from where its views point */
    guarded *memory[2];  /* of each part */
    double *values;      /* the whole value, packed */
} side;

transform_case line_case(epi_kind kind, epi_type precision, int64_t n)
{
    return (transform_case){.desc = {.kind = kind, .precision = precision, .rank = 1, .n = {n}}};
}

static int axis_count(const epi_fft_desc *desc)
{
    return desc->axis_count ? desc->axis_count : desc->rank;
}

static int axis_at(const epi_fft_desc *desc, int i)
{
    return desc->axis_count ? (desc->axes[i] + desc->rank) % desc->rank : i;
}

static epi_type storage_of(const epi_fft_desc *desc, const epi_layout *layout)
{
    return layout && layout->storage ? layout->storage
           : desc->precision         ? desc->precision
                                     : EPI_F32;
}

double error_bound(const epi_fft_desc *desc)
{
    epi_type out = storage_of(desc, desc->out);
    if (desc->precision == EPI_F16 || epi_type_size(out) == 2) return HALF_PRECISION_BOUND;
    double points = 1, c = desc->kind >= EPI_DCT1 ? 2.5 : 1.25;
    for (int i = 0; i < axis_count(desc); i++) {
        int64_t rest = desc->n[axis_at(desc, i)];
        points *= (double)rest;
        for (int p = 2; p <= 13; p++)
            while (rest % p == 0) rest /= p;
        if (rest > 1) c = 2.5;
    }
    double u = desc->precision == EPI_F64 && out == EPI_F64 ? 0x1p-53 : 0x1p-24;
    return c * u * sqrt(fmax(1, log2(points)));
}

double relative_error(epi_type scalar, const void *actual, const double *expected, int64_t count)
{
    long double error = 0, norm = 0;
    for (int64_t i = 0; i < count; i++) {
        long double difference =
            element_read(scalar, (const char *)actual + i * epi_type_size(scalar)) - expected[i];
        error += difference * difference;
        norm += (long double)expected[i] * expected[i];
    }
    return (double)sqrtl(error / norm);
}

static const char *describe(const transform_case *spec)
{
    static const char *const kinds[] = {"c2c",  "r2c",  "c2r",  "dct1", "dct2", "dct3",
                                        "dct4", "dst1", "dst2", "dst3", "dst4"};
    static char text[2048];
    const epi_fft_desc *desc = &spec->desc;
    FILE *out = fmemopen(text, sizeof text, "w");
    EXPECT(out, "out of memory");
    fprintf(out, "%s %s, batch %" PRId64 "-%" PRId64 ", n", kinds[desc->kind],
            epi_type_name(storage_of(desc, NULL)), desc->batch, spec->unused_rows);
    for (int d = 0; d < desc->rank; d++) fprintf(out, " %" PRId64, desc->n[d]);
    for (int i = 0; i < desc->axis_count; i++)
        fprintf(out, "%s %d", i ? "" : ", axes", desc->axes[i]);
    fprintf(out, ", direction %d, placement %d, scaling %d by %g, memory %d, misaligned %d",
            spec->direction, spec->placement, desc->scaling, desc->factor, spec->memory,
            spec->is_misaligned);
    for (int is_out = 0; is_out < 2; is_out++) {
        const epi_layout *layout = is_out ? desc->out : desc->in;
        if (!layout) continue;
        fprintf(out, "; %s %s%s at %" PRId64 ", distance %" PRId64 ", stride/first/extent",
                is_out ? "out" : "in", layout->split ? "split " : "",
                epi_type_name(storage_of(desc, layout)), layout->offset, layout->distance);
        for (int d = 0; d < desc->rank; d++)
            fprintf(out, " %" PRId64 "/%" PRId64 "/%" PRId64, layout->stride[d], layout->first[d],
                    layout->extent[d]);
    }
    fclose(out);
    return text;
}

/* All but what only a plan knows: the strides that the layout leaves to their defaults. */
static side shape_side(const epi_fft_desc *desc, bool is_out)
{
    const epi_layout *layout = is_out ? desc->out : desc->in;
    bool is_complex = desc->kind == EPI_C2C || desc->kind == (is_out ? EPI_R2C : EPI_C2R);
    side result = {
        .scalar = storage_of(desc, layout), .parts = is_complex ? 2 : 1, .shape = {desc->batch}};
    if (layout) result.layout = *layout;
    result.stored = (epi_slot_info){.rank = desc->rank + 1, .shape = {desc->batch}};
    int halved = is_complex && desc->kind != EPI_C2C ? axis_at(desc, axis_count(desc) - 1) : -1;
    for (int d = 0; d < desc->rank; d++) {
        result.shape[d + 1] = d == halved ? desc->n[d] / 2 + 1 : desc->n[d];
        int64_t extent = result.layout.extent[d];
        result.stored.shape[d + 1] = extent ? extent : result.shape[d + 1] - result.layout.first[d];
    }
    return result;
}

static int64_t product(const int64_t *shape, int64_t first, int64_t end)
{
    int64_t result = 1;
    for (int64_t d = first; d < end; d++) result *= shape[d];
    return result;
}

static int element_bytes(const side *data)
{
    return epi_type_size(data->scalar) * (data->layout.split ? 1 : data->parts);
}

static void place_side(side *data, const epi_plan *plan, int slot, const transform_case *spec)
{
    epi_slot_info info = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, slot, spec->placement, &info));
    EXPECT(!memcmp(info.shape, data->stored.shape, sizeof info.shape), "%s: wrong layout",
           describe(spec));
    data->stored.shape[0] -= spec->unused_rows;
    data->shape[0] -= spec->unused_rows;
    int64_t low = data->layout.offset, high = low + 1;
    for (int d = 0; d < info.rank; d++) {
        int64_t asked = d ? data->layout.stride[d - 1] : data->layout.distance;
        data->stored.stride[d] = asked ? asked : info.stride[d];
        *(data->stored.stride[d] < 0 ? &low : &high) +=
            data->stored.stride[d] * (data->stored.shape[d] - 1);
    }
    data->low = low * element_bytes(data);
    data->high = high * element_bytes(data);
    data->values =
        test_alloc(product(data->shape, 0, info.rank) * data->parts * (int64_t)sizeof(double));
}

/* One stored scalar: where it is, and which of the whole value's it is. */
typedef struct cursor {
    int64_t index[DIMS];
    int part;
    char *at;
    double *value;
} cursor;

/* Starts from a zeroed cursor, and returns false past the last scalar. */
static bool next_scalar(const side *data, int64_t origin, cursor *now)
{
    int rank = (int)data->stored.rank;
    if (now->at && ++now->part == data->parts) {
        now->part = 0;
        int d = rank - 1;
        for (; d >= 0 && ++now->index[d] == data->stored.shape[d]; d--) now->index[d] = 0;
        if (d < 0) return false;
    }
    int64_t offset = data->layout.offset, position = 0;
    for (int d = 0; d < rank; d++) {
        offset += now->index[d] * data->stored.stride[d];
        position = position * data->shape[d] + now->index[d] + (d ? data->layout.first[d - 1] : 0);
    }
    int plane = data->layout.split ? now->part : 0;
    now->at = data->memory[plane]->data + origin + offset * element_bytes(data) +
              (now->part - plane) * epi_type_size(data->scalar);
    now->value = data->values + position * data->parts + now->part;
    return true;
}

/* Values are exact in both the stored type and the arithmetic's, so no error comes from loading. */
static void fill_input(const transform_case *spec, side *in, int64_t origin)
{
    random_source random = {(uint64_t)product(in->shape, 0, in->stored.rank)};
    epi_type precision = storage_of(&spec->desc, NULL);
    for (cursor now = {0}; next_scalar(in, origin, &now);) {
        double rounded;
        element_write(precision, &rounded, random_unit(&random));
        element_write(in->scalar, now.at, element_read(precision, &rounded));
    }
    /* Read back apart, since an input may repeat its elements. */
    for (cursor now = {0}; next_scalar(in, origin, &now);)
        *now.value = (double)element_read(in->scalar, now.at);
}

static void compute_expected(const transform_case *spec, const side *in, side *out)
{
    epi_fft_desc desc = spec->desc;
    desc.precision = EPI_F64;
    desc.batch = in->shape[0];
    desc.in = desc.out = NULL;
    desc.schedule = NULL;
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(reference_context(), &desc, &plan));
    EXPECT_OK(epi_exec_host(plan, spec->direction, in->values, out->values));
    epi_plan_destroy(plan);
}

static void run(const transform_case *spec, const epi_plan *plan, const side *in, const side *out,
                int64_t origin)
{
    epi_view views[4];
    epi_run_desc desc = {.size = sizeof desc, .direction = spec->direction};
    for (int slot = 0; slot < 4; slot++) {
        const side *data = slot % 2 ? out : in;
        if (slot >= EPI_SLOT_IN_IMAG && !data->layout.split) continue;
        views[slot] = data->memory[slot / 2]->view;
        views[slot].offset += origin;
        desc.slot[slot] = &views[slot];
    }
    guarded scratch = {0};
    if (spec->brings_scratch) {
        int64_t bytes;
        EXPECT_OK(epi_plan_scratch(plan, spec->direction, spec->placement, &bytes));
        scratch = guarded_create(spec->context, IN_DEVICE, bytes, 0);
        guarded_send(&scratch);
        desc.scratch = &scratch.view;
    }
    epi_queue *queue;
    EXPECT_OK(epi_queue_create(spec->context, &queue));
    epi_status status = epi_run(plan, queue, in->shape[0], &desc);
    if (status == EPI_OK) status = epi_queue_finish(queue);
    EXPECT(status == EPI_OK, "%s: %s", describe(spec), epi_last_error());
    epi_queue_destroy(queue);
    if (!spec->brings_scratch) return;
    guarded_fetch(&scratch);
    guarded_destroy(&scratch);
}

static void expect_accurate(const transform_case *spec, const side *out, int64_t origin)
{
    long double error = 0, norm = 0;
    for (cursor now = {0}; next_scalar(out, origin, &now);) {
        long double difference = element_read(out->scalar, now.at) - *now.value;
        error += difference * difference;
        norm += (long double)*now.value * *now.value;
    }
    double bound = error_bound(&spec->desc);
    EXPECT(norm > 0 && sqrtl(error / norm) <= bound, "%s: the error is %.3Lg, and the bound %.3g",
           describe(spec), sqrtl(error / norm), bound);
}

/* Puts back what the side's elements held, so that any byte still changed was written wrongly. */
static void restore(const side *data, int64_t origin)
{
    for (cursor now = {0}; next_scalar(data, origin, &now);) {
        const guarded *memory = data->memory[data->layout.split ? now.part : 0];
        memcpy(now.at, guarded_before(memory) + (now.at - memory->data),
               (size_t)epi_type_size(data->scalar));
    }
}

static void run_and_compare(const transform_case *spec, const epi_plan *plan, side *in, side *out)
{
    /* Views point `origin` bytes into their memory, which leaves room for negative strides. */
    bool in_place = spec->placement == EPI_IN_PLACE;
    int64_t low = in->low < out->low ? in->low : out->low,
            high = in->high > out->high ? in->high : out->high;
    int64_t origin = low < 0 ? (-low + 63) / 64 * 64 : 0;
    int in_size = epi_type_size(in->scalar), out_size = epi_type_size(out->scalar);
    guarded memory[4];
    int count = 0;
    for (int slot = 0; slot < 4; slot++) {
        side *data = slot % 2 ? out : in;
        int plane = slot / 2, size = in_place && in_size > out_size ? in_size
                                     : in_place                     ? out_size
                                                                    : epi_type_size(data->scalar);
        if (plane && !data->layout.split) continue;
        if (in_place && data == out && in->memory[plane]) {
            out->memory[plane] = in->memory[plane];
            continue;
        }
        int64_t end = in_place ? high : data->high;
        memory[count] = guarded_create(spec->context, spec->memory, origin + (end > 0 ? end : 0),
                                       spec->is_misaligned ? size : 0);
        data->memory[plane] = &memory[count++];
    }
    fill_input(spec, in, origin);
    compute_expected(spec, in, out);
    for (int i = 0; i < count; i++) guarded_send(&memory[i]);
    run(spec, plan, in, out, origin);
    for (int i = 0; i < count; i++) guarded_fetch(&memory[i]);
    expect_accurate(spec, out, origin);
    restore(out, origin);
    if (in_place) restore(in, origin);
    for (int i = 0; i < count; i++) {
        EXPECT(!memcmp(memory[i].data, guarded_before(&memory[i]), (size_t)memory[i].bytes),
               "%s: the input, or a gap in the output, was written to", describe(spec));
        guarded_destroy(&memory[i]);
    }
}

static bool device_has_types_of(const epi_fft_desc *desc)
{
    return device_has_type(storage_of(desc, NULL)) && device_has_type(storage_of(desc, desc->in)) &&
           device_has_type(storage_of(desc, desc->out));
}

bool check_transform_or_limit(transform_case spec)
{
    epi_fft_desc *desc = &spec.desc;
    desc->size = sizeof *desc;
    if (!spec.context) spec.context = test_context();
    if (desc->kind == EPI_R2C || desc->kind == EPI_C2R)
        spec.direction = desc->kind == EPI_R2C ? EPI_FORWARD : EPI_INVERSE;
    if (!desc->batch) {
        side out = shape_side(desc, true);
        desc->batch = (ENOUGH_VALUES - 1) / product(out.stored.shape, 1, out.stored.rank) + 1 +
                      spec.unused_rows;
    }
    epi_plan *plan;
    int64_t scratch_bytes;
    epi_status status = epi_plan_fft(spec.context, desc, &plan);
    if (status == EPI_OK)
        status = epi_plan_scratch(plan, spec.direction, spec.placement, &scratch_bytes);
    if (!device_has_types_of(desc)) {
        EXPECT_ERROR(status, EPI_ERROR_UNSUPPORTED, "no double precision");
        epi_plan_destroy(plan);
        return true;
    }
    EXPECT(status == EPI_OK || status == EPI_ERROR_LIMIT, "%s: %s", describe(&spec),
           epi_last_error());
    if (status == EPI_OK) {
        side in = shape_side(desc, false), out = shape_side(desc, true);
        place_side(&in, plan, EPI_SLOT_IN, &spec);
        place_side(&out, plan, EPI_SLOT_OUT, &spec);
        run_and_compare(&spec, plan, &in, &out);
        free(in.values);
        free(out.values);
    }
    epi_plan_destroy(plan);
    return status == EPI_OK;
}

void check_transform(transform_case spec)
{
    EXPECT(check_transform_or_limit(spec), "%s: %s", describe(&spec), epi_last_error());
}
