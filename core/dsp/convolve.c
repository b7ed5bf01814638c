/* Convolution and correlation: transform, multiply by the filter's spectrum, transform back. */
#include "dsp/dsp.h"

#include <stdlib.h>

/* A row up to this long is one transform, however short its filter. */
#define LONGEST_WHOLE_ROW 8192

typedef struct convolution {
    epi_convolve_desc desc;
    bool correlates;
    /* The part of the full result that is kept. */
    int64_t start[EPI_MAX_PIPE_RANK], count[EPI_MAX_PIPE_RANK];
    bool in_blocks;
    int64_t length[EPI_MAX_PIPE_RANK]; /* of the transform; 1 along an axis that has none */
    convolution_axes along;
} convolution;

static epi_status check_desc(epi_convolve_desc *desc)
{
    TRY(check_arithmetic_type("type", &desc->type));
    if ((uint64_t)desc->binding > EPI_FILTER_PER_ROW || (desc->binding && desc->filter))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "binding is %" PRId64
                    "; use an epi_filter_binding, and a NULL filter if runs bind it",
                    desc->binding);
    if (!desc->binding) TRY(check_array("filter", desc->filter, desc->type));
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
        TRY(check_count("a length in n", n));
        TRY(check_count("a length in filter_n", m));
        if (m > MAX_COUNT / taps)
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
    return block_length(full - c->start[d]);
}

static void size_transform(convolution *c)
{
    const epi_convolve_desc *desc = &c->desc;
    c->along.type = desc->type;
    for (int d = 0; d < desc->rank; d++) {
        const int64_t length = size_axis(c, d);
        /* Along an axis of one tap, the filter only broadcasts. */
        const bool has_transform =
            desc->filter_n[d] > 1 || (d == desc->rank - 1 && c->along.count == 0);
        c->length[d] = has_transform ? length : 1;
        if (!has_transform) continue;
        c->along.axes[c->along.count++] = d - desc->rank;
        c->along.last_length = length;
    }
    const int64_t block = overlap_save_length(desc->filter_n[0]);
    c->in_blocks = desc->rank == 1 && desc->mode != EPI_CONVOLVE_CIRCULAR &&
                   c->length[0] > LONGEST_WHOLE_ROW && c->count[0] > 2 * block;
    if (c->in_blocks) c->length[0] = c->along.last_length = block;
}

/* Places each tap along an axis modulo the transform's length. A correlation's are reversed. */
static epi_status place_taps(graph *g, const convolution *c, int axis, int *taps)
{
    const int d = DIMS - c->desc.rank + axis;
    const int64_t m = c->desc.filter_n[axis], length = c->length[axis];
    if (c->correlates) TRY(add_slice(g, d, m - 1, m, -1, taps));
    /* A circular correlation's last tap, which was its first, belongs at index 0. */
    const int64_t shift =
        c->correlates && c->desc.mode == EPI_CONVOLVE_CIRCULAR ? (m - 1) % length : 0;
    const int64_t turns = steps_to_cover(m, length);
    TRY(add_pad(g, d, 0, turns * length, EPI_PAD_ZERO, taps));
    if (turns > 1) {
        TRY(add_swap(g, d, LAST_DIM, taps));
        TRY(add_regrouping(g, 1, 2, (int64_t[]){turns, length}, taps));
        TRY(add_reduction(g, EPI_OP_SUM, taps, LAST_DIM - 1, LAST_DIM - 1, taps));
        TRY(add_regrouping(g, 2, 1, &length, taps));
        TRY(add_swap(g, d, LAST_DIM, taps));
    }
    return add_pad(g, d, shift, length, EPI_PAD_WRAP, taps);
}

static epi_status add_filter_spectrum(graph *g, const convolution *c, int *taps)
{
    for (int axis = 0; axis < c->desc.rank; axis++) TRY(place_taps(g, c, axis, taps));
    if (c->correlates && epi_type_is_complex(c->desc.type)) TRY(add_unary(g, EPI_OP_CONJ, taps));
    return add_spectrum(g, &c->along, taps);
}

static epi_value spectrum_step(epi_pipeline *pipeline, const convolution *c)
{
    epi_pipe_array filter =
        *EPI_PIPE_ARRAY(.slot = EPI_SLOT_FILTER, .type = c->desc.type, .rank = c->desc.rank,
                        .shared = c->desc.binding != EPI_FILTER_PER_ROW);
    memcpy(filter.n, c->desc.filter_n, sizeof filter.n);
    const epi_value taps = c->desc.binding ? epi_pipe_load(pipeline, &filter)
                                           : epi_pipe_table(pipeline, &filter, c->desc.filter);
    PIPE_STEP_ON(pipeline, "convolve", taps, add_filter_spectrum(g, c, &value));
}

static epi_status add_product(epi_pipeline *pipeline, const convolution *c, epi_value spectrum,
                              int *value)
{
    graph *g = &pipeline->built;
    int factor;
    TRY(find_value(pipeline, "spectrum", spectrum, &factor));
    TRY(add_transform_along(g, &c->along, EPI_FORWARD, value));
    TRY(add_binary(g, EPI_OP_MUL, value, factor));
    return add_transform_along(g, &c->along, EPI_INVERSE, value);
}

static epi_value product_step(epi_pipeline *pipeline, const convolution *c, epi_value spectrum,
                              epi_value a)
{
    PIPE_STEP_ON(pipeline, "convolve", a, add_product(pipeline, c, spectrum, &value));
}

static void add_chain(const convolution *c, epi_pipeline *pipeline, epi_value spectrum,
                      const epi_pipe_array *in, const epi_pipe_array *out)
{
    epi_pipe_store(pipeline, product_step(pipeline, c, spectrum, epi_pipe_load(pipeline, in)), out);
}

static void add_whole(const convolution *c, epi_pipeline *pipeline, epi_value spectrum)
{
    epi_pipe_array in = *EPI_PIPE_ARRAY(.type = c->desc.type, .rank = c->desc.rank);
    epi_pipe_array out = *EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT);
    for (int d = 0; d < c->desc.rank; d++) {
        in.n[d] = c->length[d] > 1 ? c->length[d] : c->desc.n[d];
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
    const int64_t n = c->desc.n[0], count = c->count[0], length = c->length[0];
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
    double padded = 1;
    for (int d = 0; d < c.desc.rank; d++) padded *= (double)c.length[d];
    if (padded > MAX_COUNT)
        return FAIL(EPI_ERROR_SIZE, "the padded filter would exceed 2^44 elements");

    epi_pipeline *pipeline;
    TRY(epi_pipeline_create(context, c.desc.batch, &pipeline));
    const epi_status status = epi_pipeline_tune(pipeline, c.desc.schedule, c.desc.tune_seconds);
    if (status != EPI_OK) {
        epi_pipeline_destroy(pipeline);
        return status;
    }
    (c.in_blocks ? add_blocks : add_whole)(&c, pipeline, spectrum_step(pipeline, &c));
    return finish_ready_made(pipeline, NULL, plan);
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
