/* Seeded random transforms, in which every feature meets every other. */
#include "transform_case.h"

#include <string.h>

typedef struct drawn_case {
    transform_case spec;
    epi_layout layouts[2];
} drawn_case;

static bool one_in(random_source *random, int odds)
{
    return random_between(random, 1, odds) == 1;
}

static void shuffle(random_source *random, int32_t *order, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t other = random_between(random, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
}

/* Lengths are drawn evenly in their logarithm, and half of them are then made smooth. */
static int64_t draw_length(random_source *random, int64_t most)
{
    int bits = (int)random_between(random, 1, 64 - __builtin_clzll((uint64_t)most));
    int64_t n = random_between(random, (int64_t)1 << (bits - 1), ((int64_t)1 << bits) - 1);
    if (one_in(random, 2) && bits > 4) n = n >> (bits - 4) << (bits - 4);
    return n < most ? n : most;
}

static void draw_shape(random_source *random, int64_t most_values, epi_fft_desc *desc)
{
    desc->rank = (int32_t)random_between(random, 1, one_in(random, 6) ? EPI_MAX_RANK : 3);
    int32_t order[EPI_MAX_RANK] = {0};
    shuffle(random, order, desc->rank);
    desc->axis_count = (int32_t)random_between(random, 1, desc->rank < 3 ? desc->rank : 3);
    for (int i = 0; i < desc->rank; i++) {
        int64_t n = draw_length(random, most_values);
        bool is_transformed = i < desc->axis_count;
        if (is_transformed) desc->axes[i] = order[i] - (one_in(random, 4) ? desc->rank : 0);
        desc->n[order[i]] = is_transformed && desc->kind == EPI_DCT1 && n < 2 ? 2 : n;
        most_values /= n;
    }
}

/* Pads or crops the transformed axes, and gives the shape that is then stored. */
static void draw_window(random_source *random, const epi_fft_desc *desc, bool is_halved,
                        epi_layout *layout, int64_t *stored)
{
    memcpy(stored, desc->n, sizeof desc->n);
    bool has_window = one_in(random, 4);
    for (int i = 0; i < desc->axis_count; i++) {
        int d = (desc->axes[i] + desc->rank) % desc->rank;
        if (is_halved && i == desc->axis_count - 1) stored[d] = stored[d] / 2 + 1;
        if (!has_window) continue;
        layout->first[d] = random_between(random, 0, stored[d] / 3);
        stored[d] = layout->extent[d] =
            random_between(random, (stored[d] + 1) / 2, stored[d] - layout->first[d]);
    }
}

/* Nests the dimensions in any order, with gaps, and in either direction. */
static void draw_strides(random_source *random, int rank, const int64_t *stored, epi_layout *layout)
{
    int32_t order[EPI_MAX_RANK] = {0};
    shuffle(random, order, rank);
    int64_t step = random_between(random, 1, 3);
    for (int i = 0; i < rank; i++) {
        layout->stride[order[i]] = one_in(random, 4) ? -step : step;
        step = step * stored[order[i]] + (i < 3 ? random_between(random, 0, 2) : 0);
    }
    layout->distance = one_in(random, 4) ? -step : step;
    layout->offset = random_between(random, -3, 9);
}

static void draw_layout(random_source *random, const epi_fft_desc *desc, bool is_out,
                        epi_layout *layout)
{
    static const epi_type storages[] = {EPI_F16, EPI_BF16, EPI_F32, EPI_F64};
    bool is_halved = desc->kind == (is_out ? EPI_R2C : EPI_C2R);
    *layout = (epi_layout){.size = sizeof *layout};
    if (one_in(random, 4)) layout->storage = storages[random_between(random, 0, 3)];
    layout->split = (is_halved || desc->kind == EPI_C2C) && one_in(random, 5);
    int64_t stored[EPI_MAX_RANK];
    draw_window(random, desc, is_halved, layout, stored);
    if (one_in(random, 2)) draw_strides(random, desc->rank, stored, layout);
}

static void draw_case(uint64_t seed, int64_t most_values, drawn_case *drawn)
{
    random_source source = {seed}, *random = &source;
    transform_case *spec = &drawn->spec;
    epi_fft_desc *desc = &spec->desc;
    *spec = (transform_case){.desc = {.in = &drawn->layouts[0], .out = &drawn->layouts[1]}};
    desc->kind = (epi_kind)(one_in(random, 4) ? random_between(random, EPI_DCT1, EPI_DST4)
                                              : random_between(random, EPI_C2C, EPI_C2R));
    desc->precision = one_in(random, 12) ? EPI_F16 : one_in(random, 2) ? EPI_F64 : EPI_F32;
    desc->scaling = (epi_scaling)random_between(random, EPI_SCALE_NONE, EPI_SCALE_ORTHO);
    desc->factor = one_in(random, 5) ? 0.75 + random_unit(random) / 4 : 0;
    draw_shape(random, most_values, desc);
    spec->direction = (epi_direction)one_in(random, 2);
    spec->placement = (epi_placement)one_in(random, 3);
    spec->memory =
        one_in(random, 2) ? IN_DEVICE : (memory_kind)random_between(random, 0, MEMORY_KINDS - 1);
    spec->is_misaligned = one_in(random, 3);
    spec->brings_scratch = one_in(random, 2);
    spec->unused_rows = one_in(random, 4) ? random_between(random, 1, 3) : 0;
    draw_layout(random, desc, false, &drawn->layouts[0]);
    draw_layout(random, desc, true, &drawn->layouts[1]);
    if (spec->placement == EPI_OUT_OF_PLACE || one_in(random, 4)) return;
    /* Most runs in place have one layout for both sides, which takes other code than two do. */
    epi_layout *in = &drawn->layouts[0];
    if (desc->kind == EPI_R2C || desc->kind == EPI_C2R)
        *in = (epi_layout){.size = sizeof *in, .storage = in->storage};
    drawn->layouts[1] = *in;
}

/* The cases of one test. A case costs a backend that compiles kernels a thousand times as much. */
static int cases_each(void)
{
    return compiles_kernels() ? (is_full_run() ? 4 : 1) : is_full_run() ? 200 : 20;
}

TEST_EACH(random_transforms, 16)
{
    for (int i = 0; i < cases_each(); i++) {
        drawn_case drawn;
        draw_case(1000 * (uint64_t)_i + i, i % 4 == 3 ? 60000 : 6000, &drawn);
        check_transform(drawn.spec);
    }
}

/* Small enough for a simulator that checks each access. */
TEST_EACH(small_random_transforms, 6)
{
    drawn_case drawn;
    draw_case(77000 + (uint64_t)_i, 300, &drawn);
    check_transform(drawn.spec);
}

static const epi_context_options other_devices[] = {
    {.shared_bytes = 16 << 10, .subgroup_size = 64},
    {.shared_bytes = 48 << 10, .subgroup_size = 32},
    {.shared_bytes = 227 << 10, .subgroup_size = 32},
    {.shared_bytes = 16 << 10, .subgroup_size = 32, .grid_limit = 7},
    {.shared_bytes = 16 << 10, .binding_bytes = 24 << 10, .grid_limit = 50},
};

/* A device cannot take on more shared memory than it has, so it then runs with its own. */
static epi_context *open_limited(epi_context_options options)
{
    epi_context *context;
    options.size = sizeof options;
    if (epi_context_create(&options, &context) == EPI_OK) return context;
    EXPECT(strstr(epi_last_error(), "shared"), "%s", epi_last_error());
    options.shared_bytes = 0;
    EXPECT_OK(epi_context_create(&options, &context));
    return context;
}

TEST_EACH(under_other_devices_limits, 2 * COUNT_OF(other_devices))
{
    const epi_context_options *limits = &other_devices[_i / 2];
    epi_context *context = open_limited(*limits);
    int wanted = is_full_run() ? 4 : 1;
    /* Only a small binding can be too small for a case. Those that it refuses do not count. */
    for (int i = 0, done = 0; done < wanted; i++) {
        EXPECT(i < 20 * wanted, "nearly every case was refused: %s", epi_last_error());
        drawn_case drawn;
        draw_case(50000 + 1000 * (uint64_t)_i + i, limits->binding_bytes ? 1500 : 30000, &drawn);
        drawn.spec.context = context;
        bool ran = check_transform_or_limit(drawn.spec);
        EXPECT(ran || limits->binding_bytes, "%s", epi_last_error());
        done += ran;
    }
    epi_context_destroy(context);
}

/* The longest rows that each size of shared memory holds, and the shortest that it does not. */
FULL_TEST_EACH(rows_that_fill_other_devices_shared_memory, 3)
{
    epi_context *context = open_limited(other_devices[_i]);
    int64_t fits =
        (int64_t)1 << (63 - __builtin_clzll((uint64_t)other_devices[_i].shared_bytes / 8));
    int64_t lengths[] = {fits, fits / 2 * 3, fits * 2, fits / 2 - 1};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        transform_case spec = line_case(EPI_C2C, EPI_F32, lengths[i]);
        spec.context = context;
        check_transform(spec);
    }
    epi_context_destroy(context);
}
