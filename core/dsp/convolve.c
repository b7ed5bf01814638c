/* Convolution and correlation: transform, multiply by the filter's spectrum, transform back. */
#include "dsp/filter.h"

#include <stdlib.h>

/* A row up to this long is one transform, however short its filter. */
#define LONGEST_WHOLE_ROW 8192

typedef struct convolution {
    epi_convolve_desc desc;
    bool correlates;
    /* The part of the full result that is kept. */
    int64_t start[EPI_MAX_PIPE_RANK], count[EPI_MAX_PIPE_RANK];
    bool in_blocks;
    padded_filter filter;
} convolution;

static epi_status check_desc(epi_convolve_desc *desc)
{
    TRY(check_arithmetic_type("type", &desc->type));
    TRY(check_host_array("filter", desc->filter, desc->type));
    if ((unsigned)desc->mode > EPI_CONVOLVE_CIRCULAR)
        return FAIL(EPI_ERROR_ARGUMENT, "mode is %d, which is no epi_convolve_mode",
                    (int)desc->mode);
    if (desc->rank < 1 || desc->rank > EPI_MAX_PIPE_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; it must be from 1 to %d", desc->rank,
                    EPI_MAX_PIPE_RANK);
    bool array_is_longer = false, filter_is_longer = false;
    int64_t taps = 1;
    for (int d = 0; d < desc->rank; d++) {
        const int64_t n = desc->n[d], m = desc->filter_n[d];
        TRY(check_length("a length in n", n));
        TRY(check_length("a length in filter_n", m));
        if (m > MAX_ELEMENTS / taps)
            return FAIL(EPI_ERROR_SIZE, "filter_n makes more than 2^44 elements");
        taps *= m;
        array_is_longer |= n > m && m > 1;
        filter_is_longer |= m > n && n > 1;
    }
    if (desc->mode == EPI_CONVOLVE_VALID && array_is_longer && filter_is_longer)
        return FAIL(EPI_ERROR_SIZE, "in valid mode, one of n and filter_n must be at least the "
                                    "other along every axis");
    return EPI_OK;
}

/* Sets the part that is kept, and returns the transform's length. */
static int64_t size_axis(convolution *c, int d)
{
    const int64_t n = c->desc.n[d], m = c->desc.filter_n[d], full = n + m - 1;
    switch (c->desc.mode) {
    case EPI_CONVOLVE_FULL: c->count[d] = full; break;
    case EPI_CONVOLVE_SAME: c->count[d] = n; break;
    case EPI_CONVOLVE_VALID: c->count[d] = llabs(n - m) + 1; break;
    case EPI_CONVOLVE_CIRCULAR: return c->count[d] = n;
    }
    c->start[d] = (full - c->count[d]) / 2;
    /* What wraps round may land on the part that is dropped. */
    return fast_length(full - c->start[d]);
}

static void size_transform(convolution *c)
{
    const epi_convolve_desc *desc = &c->desc;
    padded_filter *filter = &c->filter;
    *filter = (padded_filter){.type = desc->type, .rank = desc->rank};
    for (int d = 0; d < desc->rank; d++) {
        const int64_t length = size_axis(c, d);
        /* Along an axis of one tap, the filter only broadcasts. */
        const bool is_transformed =
            desc->filter_n[d] > 1 || (d == desc->rank - 1 && filter->axis_count == 0);
        filter->n[d] = is_transformed ? length : 1;
        if (is_transformed) filter->axes[filter->axis_count++] = d;
    }
    const int64_t block = overlap_save_length(desc->filter_n[0]);
    c->in_blocks = desc->rank == 1 && desc->mode != EPI_CONVOLVE_CIRCULAR &&
                   filter->n[0] > LONGEST_WHOLE_ROW && c->count[0] > 2 * block;
    if (c->in_blocks) filter->n[0] = block;
}

/* Places each tap modulo the transform's length. A correlation's are reversed and conjugated. */
static void place_taps(convolution *c)
{
    const epi_convolve_desc *desc = &c->desc;
    int64_t tap_count = 1;
    for (int d = 0; d < desc->rank; d++) tap_count *= desc->filter_n[d];
    for (int64_t tap = 0; tap < tap_count; tap++) {
        int64_t rest = tap, place = 0, stride = 1;
        for (int d = desc->rank - 1; d >= 0; d--) {
            const int64_t m = desc->filter_n[d], length = c->filter.n[d];
            int64_t index = rest % m;
            if (c->correlates)
                index =
                    desc->mode == EPI_CONVOLVE_CIRCULAR ? length - index % length : m - 1 - index;
            place += index % length * stride;
            stride *= length;
            rest /= m;
        }
        const double complex value = tap_at(desc->type, desc->filter, tap);
        c->filter.taps[place] += c->correlates ? conj(value) : value;
    }
}

static void add_chain(const convolution *c, epi_pipeline *pipeline, epi_value spectrum,
                      const epi_pipe_array *in, const epi_pipe_array *out)
{
    padded_filter along = c->filter;
    if (c->in_blocks) {
        along.axes[0] = in->rank - 1;
        along.n[in->rank - 1] = c->filter.n[0];
    }
    epi_value x = transform_as(&along, pipeline, EPI_FORWARD, epi_pipe_load(pipeline, in));
    x = epi_pipe_binary(pipeline, EPI_OP_MUL, x, spectrum);
    epi_pipe_store(pipeline, transform_as(&along, pipeline, EPI_INVERSE, x), out);
}

static void add_whole(const convolution *c, epi_pipeline *pipeline, epi_value spectrum)
{
    epi_pipe_array in = *EPI_PIPE_ARRAY(.type = c->desc.type, .rank = c->desc.rank);
    epi_pipe_array out = *EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT);
    for (int d = 0; d < c->desc.rank; d++) {
        in.n[d] = c->filter.n[d] > 1 ? c->filter.n[d] : c->desc.n[d];
        in.extent[d] = c->desc.n[d];
        out.first[d] = c->start[d];
        out.extent[d] = c->count[d];
    }
    add_chain(c, pipeline, spectrum, &in, &out);
}

/* Overlap-save: each block's first m - 1 results have wrapped round, and are dropped. */
static void add_blocks(const convolution *c, epi_pipeline *pipeline, epi_value spectrum)
{
    const epi_type type = c->desc.type;
    const int64_t n = c->desc.n[0], count = c->count[0], length = c->filter.n[0];
    const int64_t overlap = c->desc.filter_n[0] - 1, hop = length - overlap;
    const int64_t blocks = count / hop, first = overlap - c->start[0];

    /* Named first, so that the plan's layout shows the result as rows, and not as blocks. */
    epi_pipe_load(pipeline,
                  EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .type = type, .rank = 1, .n = {count}));
    epi_pipe_load(pipeline, EPI_PIPE_ARRAY(.type = type, .rank = 1, .n = {n}));

    add_chain(c, pipeline, spectrum,
              EPI_PIPE_ARRAY(.type = type, .rank = 2, .n = {blocks, length}, .hop = hop,
                             .first = {0, first}, .extent = {0, n}),
              EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .distance = count, .first = {0, overlap}));
    if (count % hop == 0) return;
    add_chain(c, pipeline, spectrum,
              EPI_PIPE_ARRAY(.type = type, .rank = 1, .n = {length},
                             .first = {first - blocks * hop}, .extent = {n}),
              EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .offset = blocks * hop, .distance = count,
                             .first = {overlap}, .extent = {count % hop}));
}

static epi_status plan_convolution(epi_context *context, const epi_convolve_desc *desc,
                                   bool correlates, epi_plan **plan)
{
    convolution c = {.correlates = correlates};
    TRY(read_struct("desc", desc, &c.desc, sizeof c.desc));
    TRY(check_desc(&c.desc));
    size_transform(&c);

    epi_pipeline *pipeline = NULL;
    epi_value spectrum = 0;
    epi_status status = epi_pipeline_create(context, c.desc.batch, &pipeline);
    if (status == EPI_OK) status = allocate_taps(&c.filter);
    if (status == EPI_OK) {
        place_taps(&c);
        status = add_spectrum(&c.filter, pipeline, &spectrum);
    }
    if (status == EPI_OK) {
        (c.in_blocks ? add_blocks : add_whole)(&c, pipeline, spectrum);
        status = epi_pipeline_plan(pipeline, 0, plan);
    }
    free(c.filter.taps);
    epi_pipeline_destroy(pipeline);
    return status;
}

epi_status epi_plan_convolve(epi_context *context, const epi_convolve_desc *desc, epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    return plan_convolution(context, desc, false, plan);
}

epi_status epi_plan_correlate(epi_context *context, const epi_convolve_desc *desc, epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    return plan_convolution(context, desc, true, plan);
}
