/* Drawing a random pipeline. */
#include "random_chain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANK 3
#define MAX_LINKS 7

typedef struct link {
    epi_value value;
    bool is_complex, is_shared;
    bool is_small; /* within a few units, so that a sine of it is well conditioned */
    int rank;
    int64_t n[MAX_RANK];
} link;

typedef struct draft {
    chain *made;
    epi_pipeline *p;
    random_source random;
    bool is_wild;
    int64_t batch;
    link x, earlier;
} draft;

static int draw(draft *d, int count)
{
    return (int)random_between(&d->random, 0, count - 1);
}

#define PICK(d, ...)                                                                               \
    ((const int[]){__VA_ARGS__})[draw(d, sizeof((int[]){__VA_ARGS__}) / sizeof(int))]

static epi_type type_of(const draft *d, bool is_complex)
{
    return is_complex ? epi_type_complex(d->made->precision) : d->made->precision;
}

static int add_slot(draft *d, epi_type type, bool is_output)
{
    d->made->slot[d->made->slot_count] = (struct chain_slot){type, .is_output = is_output};
    return d->made->slot_count++;
}

static epi_pipe_array array_like(const link *shape, epi_type type)
{
    epi_pipe_array array =
        *EPI_PIPE_ARRAY(.type = type, .rank = shape->rank, .shared = shape->is_shared);
    memcpy(array.n, shape->n, sizeof shape->n);
    return array;
}

/* Leaves gaps, and may run a dimension backwards or swap the first and the last. */
static void draw_strides(draft *d, epi_pipe_array *array)
{
    const bool is_transposed = draw(d, 3) == 0;
    int64_t span = PICK(d, 1, 1, 2);
    for (int i = 0; i < array->rank; i++) {
        const int axis = is_transposed ? i : array->rank - 1 - i;
        const int64_t extent = array->extent[axis] ? array->extent[axis] : array->n[axis];
        array->stride[axis] = draw(d, 4) ? span : -span;
        if (array->stride[axis] < 0) array->offset += (extent - 1) * span;
        span = span * extent + draw(d, 2);
    }
    array->distance = span;
}

static void draw_padding(draft *d, epi_pipe_array *array)
{
    array->padding = (epi_padding)draw(d, 3);
    const int last = array->rank - 1;
    int64_t reach = array->n[last];
    const bool has_frames = draw(d, 2);
    if (has_frames) {
        array->hop = 1 + draw(d, (int)array->n[last]);
        reach += array->hop * ((last ? array->n[last - 1] : array->shared ? 1 : d->batch) - 1);
        if (draw(d, 3) == 0) return;
    }
    const int axis = has_frames ? last : draw(d, array->rank);
    if (axis != last) reach = array->n[axis];
    array->first[axis] = draw(d, (int)(reach + 3) / 4 + 1) - 1;
    array->extent[axis] = reach / 2 + 2 + draw(d, (int)reach);
}

/* Loads an array of any type, as floats within 1 of zero. */
static epi_value draw_load(draft *d, const link *shape)
{
    epi_type stored = d->made->precision;
    if (draw(d, 2))
        stored = (epi_type)PICK(d, EPI_U8, EPI_I8, EPI_I16, EPI_I16, EPI_I32, EPI_F16, EPI_BF16,
                                EPI_F32);
    const int bits = epi_type_is_float(stored) ? 0 : 8 * epi_type_size(stored);
    if (shape->is_complex) stored = epi_type_complex(stored);
    epi_pipe_array array = array_like(shape, stored);
    array.slot = add_slot(d, stored, false);
    if (draw(d, 3) == 0) draw_padding(d, &array);
    if (draw(d, 4) == 0 && !array.hop) draw_strides(d, &array);
    epi_value x = epi_pipe_load(d->p, &array);

    if (bits >= 16 && draw(d, 3) == 0) {
        const epi_op op = (epi_op)PICK(d, EPI_OP_SQR, EPI_OP_NEG);
        x = epi_pipe_op(d->p, EPI_PIPE_OP(.op = op, .operand = {x},
                                          .scale = op == EPI_OP_SQR ? bits - 1 : 0,
                                          .rounding = (epi_rounding)draw(d, 3)));
    }
    const epi_type type = type_of(d, shape->is_complex);
    if (!bits || draw(d, 2))
        return epi_pipe_op(
            d->p, EPI_PIPE_OP(.op = EPI_OP_CONVERT, .operand = {x}, .type = type, .scale = bits));
    x = epi_pipe_convert(d->p, x, type);
    return epi_pipe_binary(d->p, EPI_OP_MUL, x,
                           epi_pipe_number(d->p, d->made->precision, ldexp(1, -bits), 0));
}

/* A further operand that broadcasts against the chain's value. */
static epi_value draw_operand(draft *d, bool is_complex)
{
    link shape = d->x;
    shape.is_complex = is_complex;
    const epi_type type = type_of(d, is_complex);
    const int kind = d->made->slot_count > EPI_MAX_SLOTS - 5 ? 0 : draw(d, 6);
    if (kind == 0) return epi_pipe_number(d->p, type, 0.75, is_complex ? -0.3 : 0);
    if (kind == 1) {
        const int slot = add_slot(d, EPI_TYPE_DEFAULT, false);
        d->made->slot[slot].view = *EPI_CONSTANT(-0.6, is_complex ? 0.7 : 0);
        return epi_pipe_constant(d->p, type, slot);
    }
    if (kind == 2) {
        const int64_t n = shape.n[shape.rank - 1];
        void *values = random_array(&d->random, type, n);
        const epi_value table =
            epi_pipe_table(d->p, EPI_PIPE_ARRAY(.type = type, .rank = 1, .n = {n}), values);
        free(values);
        return table;
    }
    shape.is_shared |= kind == 3;
    if (kind == 4) shape.n[draw(d, shape.rank)] = 1;
    return draw_load(d, &shape);
}

static void apply(draft *d, epi_op op, epi_value b, epi_value c)
{
    d->x.value = epi_pipe_op(d->p, EPI_PIPE_OP(.op = op, .operand = {d->x.value, b, c}));
    d->x.is_complex = epi_type_is_complex(epi_op_result_type(op, type_of(d, d->x.is_complex)));
}

static epi_value real_number(const draft *d, double value)
{
    return epi_pipe_number(d->p, d->made->precision, value, 0);
}

static void add_unary(draft *d)
{
    if (d->is_wild && draw(d, 2)) {
        apply(d,
              (epi_op)(d->x.is_complex ? PICK(d, EPI_OP_PHASE, EPI_OP_SQRT)
                                       : PICK(d, EPI_OP_DECIBELS, EPI_OP_FLOOR, EPI_OP_SQRT,
                                              EPI_OP_CBRT, EPI_OP_EXP, EPI_OP_SIN)),
              0, 0);
    } else if (d->x.is_complex) {
        apply(d,
              (epi_op)PICK(d, EPI_OP_POWER, EPI_OP_POWER, EPI_OP_MAGNITUDE, EPI_OP_CONJ,
                           EPI_OP_FLIP, EPI_OP_MUL_I, EPI_OP_REAL, EPI_OP_IMAG, EPI_OP_SQR),
              0, 0);
    } else if (d->x.is_small) {
        apply(d, (epi_op)PICK(d, EPI_OP_SIN, EPI_OP_COS, EPI_OP_EXP, EPI_OP_EXPJ, EPI_OP_NEG), 0,
              0);
    } else {
        apply(d, EPI_OP_ABS, 0, 0);
        apply(d, EPI_OP_ADD, real_number(d, 2), 0);
        apply(d, (epi_op)PICK(d, EPI_OP_DECIBELS, EPI_OP_SQRT, EPI_OP_LOG, EPI_OP_CBRT), 0, 0);
    }
    d->x.is_small = false;
}

static void add_binary(draft *d)
{
    const bool is_complex = d->x.is_complex;
    epi_op op = (epi_op)PICK(d, EPI_OP_ADD, EPI_OP_SUB, EPI_OP_MUL, EPI_OP_MUL, EPI_OP_ADD_PRODUCT,
                             is_complex ? EPI_OP_MUL_CONJ : EPI_OP_MAX,
                             d->is_wild   ? EPI_OP_DIV
                             : is_complex ? EPI_OP_MUL
                                          : EPI_OP_COMPOSE);
    const link *e = &d->earlier;
    const bool may_reuse = e->value != d->x.value && e->is_complex == is_complex &&
                           e->is_shared == d->x.is_shared && !memcmp(e->n, d->x.n, sizeof e->n);
    const epi_value b = may_reuse && op != EPI_OP_SUB && draw(d, 2)
                            ? e->value
                            : draw_operand(d, is_complex && (op != EPI_OP_MUL || draw(d, 2)));
    d->x.is_small &= b != e->value;
    apply(d, op, b, op == EPI_OP_ADD_PRODUCT ? draw_operand(d, is_complex) : 0);
}

static void transform(draft *d, epi_direction direction, epi_pipe_fft_desc desc)
{
    d->x.value = epi_pipe_fft(d->p, direction, d->x.value, &desc);
    int64_t *halved = &d->x.n[desc.axes[desc.axis_count - 1]];
    if (desc.kind == EPI_R2C) *halved = *halved / 2 + 1;
    if (desc.kind == EPI_C2R) *halved = desc.n;
    d->x.is_complex = desc.kind == EPI_C2C || desc.kind == EPI_R2C;
    d->x.is_small = false;
}

static void add_transform(draft *d, bool with_inverse)
{
    epi_pipe_fft_desc desc = *EPI_PIPE_FFT(.kind = d->x.is_complex ? EPI_C2C : EPI_R2C,
                                           .scaling = EPI_SCALE_ORTHO, .factor = PICK(d, 0, -1));
    for (int axis = 0; axis < d->x.rank; axis++)
        if (draw(d, 4) < (axis == d->x.rank - 1 ? 3 : 1)) desc.axes[desc.axis_count++] = axis;
    if (desc.axis_count == 0) desc.axes[desc.axis_count++] = draw(d, d->x.rank);
    const int64_t n = d->x.n[desc.axes[desc.axis_count - 1]];
    if (with_inverse) {
        transform(d, EPI_FORWARD, desc);
        apply(d, EPI_OP_MUL, draw_operand(d, draw(d, 4)), 0);
        if (desc.kind == EPI_R2C) desc.n = n;
        if (desc.kind == EPI_R2C) desc.kind = EPI_C2R;
    } else if (draw(d, 4) == 0) {
        desc.kind =
            d->x.is_complex ? EPI_C2R : (epi_kind)PICK(d, EPI_DCT2, EPI_DCT3, EPI_DCT4, EPI_DST1);
        if (desc.kind == EPI_C2R) desc.n = 2 * n - 1 - (n > 1 && draw(d, 3));
    }
    const bool is_inverse =
        with_inverse || desc.kind == EPI_C2R || (desc.kind != EPI_R2C && draw(d, 2));
    transform(d, is_inverse ? EPI_INVERSE : EPI_FORWARD, desc);
}

static void add_store(draft *d)
{
    const epi_type narrow = (epi_type)PICK(d, EPI_F32, EPI_F16, EPI_BF16, EPI_I16);
    epi_type stored =
        draw(d, 3) || (narrow == EPI_F16 && !d->x.is_small) ? d->made->precision : narrow;
    if (d->x.is_complex) stored = epi_type_complex(stored);
    epi_pipe_array array = array_like(&d->x, stored);
    array.slot = add_slot(d, stored, true);
    const int axis = draw(d, array.rank);
    if (draw(d, 4) == 0 && array.n[axis] > 8) {
        array.first[axis] = draw(d, 4);
        array.extent[axis] = array.n[axis] - 4;
    }
    if (draw(d, 4) == 0) draw_strides(d, &array);
    if (draw(d, 5) || stored != type_of(d, d->x.is_complex))
        epi_pipe_store(d->p, d->x.value, &array);
    else
        epi_pipe_accumulate(d->p, d->x.is_complex || draw(d, 2) ? EPI_OP_ADD : EPI_OP_MAX,
                            d->x.value, &array);
}

/* The result goes to memory, or back against the value that it came from, or on down the chain. */
static void add_reduction(draft *d)
{
    const link whole = d->x;
    const int axis = draw(d, whole.rank + 1);
    const int32_t along = axis == whole.rank ? EPI_AXIS_BATCH : axis;
    const int fate = d->made->slot_count > EPI_MAX_SLOTS - 3 ? 0 : draw(d, 4);
    if (d->is_wild && !whole.is_complex && fate == 3) {
        const epi_op count = (epi_op)PICK(d, EPI_OP_ARGMAX, EPI_OP_ZERO_CROSSINGS);
        epi_pipe_store(d->p, epi_pipe_reduce(d->p, count, whole.value, along),
                       EPI_PIPE_ARRAY(.slot = add_slot(d, EPI_I64, true)));
        return;
    }
    /* Sums of magnitudes cannot cancel. */
    if (!d->is_wild) apply(d, whole.is_complex ? EPI_OP_MAGNITUDE : EPI_OP_ABS, 0, 0);
    const epi_op op = (epi_op)PICK(d, EPI_OP_SUM, EPI_OP_MEAN, EPI_OP_MEAN, EPI_OP_NORM_L2,
                                   EPI_OP_CUMSUM, d->x.is_complex ? EPI_OP_SUM : EPI_OP_REDUCE_MAX);
    d->x.value = epi_pipe_reduce(d->p, op, d->x.value, along);
    d->x.is_complex &= op != EPI_OP_NORM_L2;
    d->x.is_small = false;
    if (op != EPI_OP_CUMSUM && axis < whole.rank) d->x.n[axis] = 1;
    d->x.is_shared |= op != EPI_OP_CUMSUM && axis == whole.rank;
    if (fate == 1) return;
    const link reduced = d->x;
    if (fate > 1) add_store(d);
    d->x = whole;
    if (fate > 1 || reduced.is_complex > whole.is_complex) return;
    apply(d, EPI_OP_MUL, reduced.value, 0);
    d->x.is_small = false;
}

static void draw_first_link(draft *d)
{
    link *x = &d->x;
    x->rank = PICK(d, 1, 1, 1, 2, 2, 3);
    x->is_complex = draw(d, 2);
    x->is_small = true;
    for (int axis = 0; axis < x->rank; axis++) x->n[axis] = PICK(d, 1, 2, 3, 4, 7, 8, 12, 16, 17);
    if (x->rank == 2) x->n[1] = PICK(d, 5, 16, 30, 64, 100, 127, 256);
    if (x->rank == 1)
        x->n[0] = PICK(d, 9, 32, 60, 128, 243, 512, 1000, 1009, 1024, 2048, 4096, 10007, 32768);
    d->batch = x->n[0] > 4096 ? 2 : PICK(d, 1, 2, 3, 5, 8, x->n[0] > 512 ? 4 : 37);
    EXPECT_OK(epi_pipeline_create(d->made->context, d->batch, &d->p));
    x->value = draw_load(d, x);
    d->earlier = *x;
}

static void allocate_slots(draft *d)
{
    chain *made = d->made;
    for (int i = 0; i < made->slot_count; i++) {
        struct chain_slot *slot = &made->slot[i];
        if (slot->type == EPI_TYPE_DEFAULT) continue;
        epi_slot_info info = EPI_SLOT_INFO();
        EXPECT_OK(epi_plan_layout(made->plan, i, EPI_OUT_OF_PLACE, &info));
        const memory_kind kind = (memory_kind)PICK(d, IN_DEVICE, IN_DEVICE, IN_PINNED, IN_PLAIN);
        slot->memory = guarded_create(made->context, kind, info.bytes,
                                      draw(d, 2) * epi_type_size(epi_type_scalar(slot->type)));
        fill_randomly(&d->random, slot->type, slot->memory.data,
                      info.bytes / epi_type_size(slot->type));
        guarded_send(&slot->memory);
        slot->view = slot->memory.view;
    }
}

chain chain_create(epi_context *context, uint64_t seed, bool is_wild, uint32_t flags)
{
    chain made = {context, .precision = EPI_F32};
    draft d = {&made, .random = {seed}, .is_wild = is_wild};
    if (draw(&d, 4) == 0 && test_device()->features & EPI_FEATURE_F64) made.precision = EPI_F64;
    draw_first_link(&d);
    for (int links = 1 + draw(&d, MAX_LINKS), transforms = 0; links > 0; links--) {
        const int kind = draw(&d, 12);
        if (draw(&d, 3) == 0) d.earlier = d.x;
        if (kind < 4 && transforms++ < 2)
            add_transform(&d, kind == 0);
        else if (kind < 7)
            add_binary(&d);
        else if (kind < 9)
            add_unary(&d);
        else if (kind < 11)
            add_reduction(&d);
        else if (made.slot_count < EPI_MAX_SLOTS - 3)
            add_store(&d);
    }
    add_store(&d);
    made.plan = finish_pipeline(d.p, flags);
    made.rows = draw(&d, 3) ? d.batch : 1 + draw(&d, (int)d.batch);
    allocate_slots(&d);
    return made;
}

epi_status chain_run(chain *made)
{
    epi_run_desc run = {.size = sizeof run};
    for (int i = 0; i < made->slot_count; i++) run.slot[i] = &made->slot[i].view;
    const epi_status status =
        epi_run(made->plan, epi_context_queue(made->context), made->rows, &run);
    for (int i = 0; i < made->slot_count && status == EPI_OK; i++)
        if (made->slot[i].type != EPI_TYPE_DEFAULT)
            (made->slot[i].is_output ? guarded_fetch
                                     : guarded_expect_untouched)(&made->slot[i].memory);
    return status;
}

void chain_destroy(chain *doomed)
{
    for (int i = 0; i < doomed->slot_count; i++)
        if (doomed->slot[i].type != EPI_TYPE_DEFAULT) guarded_destroy(&doomed->slot[i].memory);
    epi_plan_destroy(doomed->plan);
}
