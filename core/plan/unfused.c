/* Running one node by itself, as signal operations from memory to memory. */
#include "plan/partitioner.h"

#include "graph/signal_call.h"

epi_signal_call shape_lone_call(const lone_call *lone, int64_t rows)
{
    epi_signal_call call = lone->call;
    apply_limit(lone->limit, rows, call.shape);
    signal_call_normalise(&call);
    return call;
}

static epi_status add_call(cutter *c, const lone_call *lone)
{
    const epi_context *context = c->made->context;
    if (!context->driver.signal)
        return FAIL(EPI_ERROR_UNSUPPORTED, "%s has no signal operations, which this pipeline needs",
                    context->info.backend);
    task *added;
    TRY(add_task(c, &added));
    added->lone = *lone;
    if (!context->driver.signal_scratch) return EPI_OK;
    /* Fewer rows may be cut into more parts, and so need more. */
    for (int64_t rows = c->g->batch; rows; rows /= 2) {
        const epi_signal_call call = shape_lone_call(lone, rows);
        int64_t bytes = 0;
        TRY(context->driver.signal_scratch(context->device, &call, &bytes));
        if (added->scratch_bytes < bytes) added->scratch_bytes = bytes;
    }
    return claim_scratch(c, -1, added->scratch_bytes, &added->scratch_offset);
}

static lone_call start_call(epi_op op, int input_count, const int64_t *shape)
{
    lone_call lone = {{op, .rank = PIPE_DIMS, .input_count = input_count},
                      .limit = limit_of_batch(shape)};
    memcpy(lone.call.shape, shape, PIPE_DIMS * sizeof *shape);
    return lone;
}

/* An array of this shape, repeated along its dimensions of length 1. */
static epi_operand operand_of(const array *memory, const int64_t *shape)
{
    epi_operand operand = {.type = memory->access.stored};
    for (int d = 0; d < PIPE_DIMS; d++)
        operand.stride[d] = shape[d] > 1 ? memory->access.stride[d] : 0;
    return operand;
}

static void set_input(const cutter *c, lone_call *lone, int i, int index)
{
    const node *n = &c->g->nodes[index];
    if (n->kind == EPI_STEP_CONSTANT && !c->of[index].is_done) {
        lone->call.input[i] = (epi_operand){n->type, .is_constant = true};
        lone->constant[i] = n->value;
    } else {
        lone->call.input[i] = operand_of(array_of(c, index), n->shape);
        lone->input[i] = array_of(c, index)->at;
    }
}

static void swap(int64_t *values, int d)
{
    const int64_t kept = values[d];
    values[d] = values[LAST_DIM];
    values[LAST_DIM] = kept;
}

/* A call's scans and zero crossings run along its last dimension. */
static void move_axis_last(lone_call *lone, int axis)
{
    swap(lone->call.shape, axis);
    swap(lone->call.out.stride, axis);
    for (int i = 0; i < lone->call.input_count; i++) swap(lone->call.input[i].stride, axis);
    if (axis == 0) lone->limit.dim = LAST_DIM;
}

epi_status add_lone_calls(cutter *c, int index, const array *target)
{
    const node *n = &c->g->nodes[index];
    const bool computes = n->kind == EPI_STEP_OP || n->kind == EPI_STEP_REDUCE;
    int64_t shape[PIPE_DIMS];
    work_shape(c->g, n, shape);
    lone_call lone = start_call(computes ? n->op : EPI_OP_COPY, computes ? n->operand_count : 1,
                                computes ? shape : target->access.extent);
    lone.call.scale = n->scale;
    lone.call.rounding = n->rounding;
    lone.call.out = operand_of(target, n->shape);
    lone.out = target->at;
    for (int i = 0; i < lone.call.input_count; i++)
        set_input(c, &lone, i, n->operand_count ? n->operand[i] : index);
    for (int d = 0; d < PIPE_DIMS && n->kind == EPI_STEP_STORE; d++)
        lone.input[0].offset +=
            target->access.first[d] * lone.call.input[0].stride[d] * epi_type_size(n->type);
    if (n->kind == EPI_STEP_REDUCE) move_axis_last(&lone, n->axis);
    return add_call(c, &lone);
}

/* ---- Padding: the stored elements are copied to scratch, and grow there one side at a time ----
 */

/* The part of the scratch array that has been filled. */
typedef struct patch {
    array whole;
    int64_t start[PIPE_DIMS], count[PIPE_DIMS];
} patch;

/* Where the patch starts, were that at `index` along dimension d. */
static home patch_home(const patch *filled, int d, int64_t index)
{
    const epi_access *access = &filled->whole.access;
    home at = filled->whole.at;
    for (int e = 0; e < PIPE_DIMS; e++)
        at.offset +=
            (e == d ? index : filled->start[e]) * access->stride[e] * epi_type_size(access->stored);
    return at;
}

/* Writes `count` elements along dimension d, going `outward` (1 or -1) from the one at `edge`. */
static epi_status pad_beyond(cutter *c, const patch *filled, epi_padding padding, int d,
                             int64_t edge, int outward, int64_t count)
{
    int64_t shape[PIPE_DIMS];
    memcpy(shape, filled->count, sizeof shape);
    shape[d] = count;
    lone_call lone = start_call(EPI_OP_COPY, 1, shape);
    const int64_t lowest = outward > 0 ? edge + 1 : edge - count;
    lone.out = patch_home(filled, d, lowest);
    lone.call.out = lone.call.input[0] = operand_of(&filled->whole, shape);
    lone.input[0] = patch_home(filled, d, padding == EPI_PAD_MIRROR ? 2 * edge - lowest : edge);
    lone.call.input[0].stride[d] *= padding == EPI_PAD_MIRROR ? -1 : 0;
    if (padding != EPI_PAD_ZERO) return add_call(c, &lone);

    /* Constants of half types do not exist, but zero has the same bits in an integer of that size.
     */
    epi_type type = filled->whole.access.stored;
    if (epi_type_is_float(type) && !is_arithmetic(type))
        type = epi_type_is_complex(type) ? EPI_CI16 : EPI_I16;
    lone.call.out.type = type;
    lone.call.input[0] = (epi_operand){type, .is_constant = true};
    lone.constant[0].slot = CONSTANT_FIXED;
    return add_call(c, &lone);
}

/* A mirror reflects what is there about its end, which doubles it, as often as that takes. */
static epi_status pad_side(cutter *c, const patch *filled, epi_padding padding, int d, int outward)
{
    int64_t edge = filled->start[d] + (outward > 0 ? filled->count[d] - 1 : 0);
    int64_t missing = outward > 0 ? filled->whole.access.extent[d] - 1 - edge : edge;
    if (padding == EPI_PAD_MIRROR && filled->count[d] == 1) padding = EPI_PAD_CLAMP;
    for (int64_t reflected = filled->count[d] - 1; missing; reflected *= 2) {
        const int64_t count =
            padding == EPI_PAD_MIRROR && reflected < missing ? reflected : missing;
        TRY(pad_beyond(c, filled, padding, d, edge, outward, count));
        edge += outward * count;
        missing -= count;
    }
    return EPI_OK;
}

epi_status add_padding_calls(cutter *c, int index, array *padded)
{
    const node *n = &c->g->nodes[index];
    const epi_access *access = &n->memory.access;
    /* The scratch array covers both the value's positions, from `origin`, and the stored ones. */
    patch filled;
    int64_t shape[PIPE_DIMS], origin[PIPE_DIMS];
    for (int d = 0; d < PIPE_DIMS; d++) {
        origin[d] = access->first[d] < 0 ? -access->first[d] : 0;
        filled.start[d] = origin[d] + access->first[d];
        filled.count[d] = n->area.shape[d];
        const bool counts_frames = access->hop && d == access->frame_dim;
        const int64_t value_end = counts_frames ? 1 : origin[d] + reach_along(n, d);
        const int64_t stored_end = filled.start[d] + filled.count[d];
        shape[d] = value_end > stored_end ? value_end : stored_end;
    }
    TRY(claim_temporary(c, index, shape, &filled.whole));

    lone_call copy = start_call(EPI_OP_COPY, 1, filled.count);
    copy.limit = n->limit;
    copy.call.out = operand_of(&filled.whole, filled.count);
    copy.out = patch_home(&filled, -1, 0);
    copy.call.input[0] = operand_of(&n->memory, filled.count);
    copy.input[0] = n->memory.at;
    TRY(add_call(c, &copy));
    for (int d = LAST_DIM; d > 0; d--) {
        TRY(pad_side(c, &filled, access->padding, d, -1));
        TRY(pad_side(c, &filled, access->padding, d, 1));
        filled.start[d] = 0;
        filled.count[d] = shape[d];
    }

    memcpy(filled.start, origin, sizeof origin);
    *padded = (array){patch_home(&filled, -1, 0), filled.whole.access};
    memcpy(padded->access.extent, n->shape, sizeof n->shape);
    if (access->hop) padded->access.stride[access->frame_dim] = access->hop;
    return EPI_OK;
}
