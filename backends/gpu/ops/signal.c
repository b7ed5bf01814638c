/* Signal operations on a GPU: each becomes one or more short lists of steps, run as stages. */
#include "gpu/ops/stage.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 12
#define SCRATCH_ALIGNMENT 256
#define STEP_BYTES (24 << 10) /* hold the steps of any chain and of its further levels */

/* One call. With no queue it only counts the scratch that it would take, and may compile. */
typedef struct call_run {
    gpu_device *device;
    void *queue;
    epi_ref scratch;
    int64_t scratch_taken;
    bool compiles;
} call_run;

/* Steps of one shape. Each has the slot, or the constant, of its own number. */
typedef struct chain {
    const epi_signal_call *call; /* gives the shape */
    int count;
    epi_step step[MAX_STEPS];
    epi_access access[MAX_STEPS];
    epi_ref slot[MAX_STEPS];
    double constant[MAX_STEPS][2];
    bool any_scale;
} chain;

static epi_status run_call(call_run *run, const epi_signal_call *call);

static epi_ref take_scratch(call_run *run, int64_t bytes)
{
    epi_ref taken = {run->scratch.memory, run->scratch.offset + run->scratch_taken};
    run->scratch_taken += round_up(bytes, SCRATCH_ALIGNMENT);
    return taken;
}

/* A packed array in scratch, which repeats along the call's last `repeated` dimensions. */
static epi_operand temporary(call_run *run, const epi_signal_call *call, epi_type type,
                             int repeated)
{
    epi_operand array = {.type = type};
    int64_t elements = 1;
    for (int d = call->rank - 1 - repeated; d >= 0; d--) {
        array.stride[d] = elements;
        elements *= call->shape[d];
    }
    array.ref = take_scratch(run, elements * epi_type_size(type));
    return array;
}

static epi_operand moved_on(epi_operand operand, int d, int64_t count)
{
    operand.ref.offset += count * operand.stride[d] * epi_type_size(operand.type);
    return operand;
}

/* ---- Chains ---- */

static int add_step(chain *c, epi_step_kind kind, epi_type type)
{
    int number = c->count++;
    epi_step *step = &c->step[number];
    *step =
        (epi_step){.kind = kind, .type = type, .rank = c->call->rank, .access = &c->access[number]};
    c->access[number] = (epi_access){.slot = number, .imag_slot = -1};
    memcpy(step->shape, c->call->shape, sizeof step->shape);
    memcpy(c->access[number].extent, c->call->shape, sizeof step->shape);
    return number;
}

static int add_access(chain *c, epi_step_kind kind, const epi_operand *operand)
{
    int number = add_step(c, kind, operand->type);
    c->access[number].stored = operand->type;
    memcpy(c->access[number].stride, operand->stride, sizeof operand->stride);
    c->slot[number] = operand->ref;
    return number;
}

static int add_input(chain *c, const epi_operand *operand)
{
    if (!operand->is_constant) return add_access(c, EPI_STEP_LOAD, operand);
    memcpy(c->constant[c->count], operand->constant, sizeof operand->constant);
    return add_step(c, EPI_STEP_CONSTANT, operand->type);
}

static int take_operands(chain *c, int number, int count, const int *operands)
{
    c->step[number].operand_count = count;
    for (int i = 0; i < count; i++) c->step[number].operand[i] = operands[i];
    return number;
}

static int add_op(chain *c, epi_op op, epi_type type, int count, const int *operands)
{
    int number = add_step(c, EPI_STEP_OP, type);
    c->step[number].op = op;
    return take_operands(c, number, count, operands);
}

static int add_conversion(chain *c, int value, epi_type type)
{
    return c->step[value].type == type ? value : add_op(c, EPI_OP_CONVERT, type, 1, &value);
}

/* The row-major number of an index over the call's inner dimensions. */
static int add_index(chain *c, epi_type type)
{
    int number = add_step(c, GPU_STEP_INDEX, type);
    int64_t weight = 1;
    for (int d = c->call->rank - 1; d >= c->call->rank - c->call->inner_rank; d--) {
        c->access[number].stride[d] = weight;
        weight *= c->call->shape[d];
    }
    return number;
}

static int add_reduction(chain *c, epi_op op, int value)
{
    int number = add_step(c, EPI_STEP_REDUCE, c->step[value].type);
    c->step[number].op = op;
    for (int d = c->call->rank - c->call->inner_rank; op != EPI_OP_CUMSUM && d < c->call->rank; d++)
        c->step[number].shape[d] = 1;
    return take_operands(c, number, 1, &value);
}

static epi_status store_and_run(call_run *run, chain *c, int value, const epi_operand *out)
{
    int store = take_operands(c, add_access(c, EPI_STEP_STORE, out), 1, &value);
    memcpy(c->step[store].shape, c->step[value].shape, sizeof c->step[store].shape);
    const epi_step *steps[MAX_STEPS];
    for (int i = 0; i < c->count; i++) steps[i] = &c->step[i];
    epi_problem problem = {.size = sizeof problem, .step_count = c->count, .steps = steps};

    _Alignas(ARENA_ALIGNMENT) char room[STEP_BYTES];
    gpu_stage stage;
    stage.memory = (arena){.spare = room, .spare_bytes = sizeof room};
    epi_status status = gpu_stage_plan(run->device, &problem, c->any_scale, &stage);
    epi_launch launch = {c->call->shape[0], c->slot, (const double(*)[2])c->constant,
                         .scratch = take_scratch(run, stage.scratch_bytes)};
    if (status == EPI_OK && run->compiles) status = gpu_stage_prepare(&stage);
    if (status == EPI_OK && run->queue) status = gpu_stage_run(&stage, run->queue, &launch);
    gpu_stage_release(&stage);
    return status;
}

/* ---- Element-wise operations ---- */

/* A type of the same size and alignment that keeps every bit, and that the device has. */
static epi_type carrier_of(epi_type type, const gpu_caps *caps)
{
    epi_type complex_bit = type & EPI_COMPLEX_BIT;
    switch (epi_type_size(epi_type_scalar(type))) {
    case 1: return EPI_U8 | complex_bit;
    case 2: return EPI_I16 | complex_bit;
    case 4: return EPI_I32 | complex_bit;
    default: return !complex_bit ? EPI_CI32 : caps->has_i64 ? EPI_CI64 : EPI_CF64;
    }
}

static epi_status run_copy(call_run *run, const epi_signal_call *call)
{
    epi_operand in = call->input[0], out = call->out;
    if (!in.is_constant) in.type = out.type = carrier_of(in.type, &run->device->caps);
    chain c = {.call = call};
    return store_and_run(run, &c, add_input(&c, &in), &out);
}

static epi_status run_elementwise(call_run *run, const epi_signal_call *call)
{
    chain c = {.call = call, .any_scale = true};
    int operands[EPI_MAX_OPERANDS], count = 0;
    for (; count < call->input_count; count++) operands[count] = add_input(&c, &call->input[count]);
    if (call->op == EPI_OP_RAMP)
        operands[count++] =
            add_index(&c, call->shape[call->rank - 1] > INT32_MAX ? EPI_I64 : EPI_I32);
    int result = add_op(&c, call->op, call->out.type, count, operands);
    c.step[result].scale = call->scale;
    c.step[result].rounding = call->rounding;
    return store_and_run(run, &c, result, &call->out);
}

/* ---- Reductions ---- */

/* Input `number`, with parts of the result's scalar type. */
static int add_term(chain *c, int number)
{
    const epi_operand *input = &c->call->input[number];
    epi_type type = epi_type_scalar(c->call->out.type) | (input->type & EPI_COMPLEX_BIT);
    return add_conversion(c, add_input(c, input), type);
}

static epi_status reduce(call_run *run, chain *c, epi_op op, int terms)
{
    return store_and_run(run, c, add_reduction(c, op, terms), &c->call->out);
}

/* Divides each result, in place, or takes its root. */
static epi_status finish(call_run *run, const epi_signal_call *call, epi_op op, int64_t divisor)
{
    epi_signal_call last = *call;
    last.op = op;
    last.rank -= call->inner_rank;
    last.input_count = op == EPI_OP_DIV ? 2 : 1;
    last.input[0] = call->out;
    last.input[1] =
        (epi_operand){epi_type_scalar(call->out.type), true, .constant = {(double)divisor}};
    if (last.rank == 0) last.shape[last.rank++] = 1;
    return run_elementwise(run, &last);
}

static int64_t term_count(const epi_signal_call *call)
{
    int64_t count = 1;
    for (int d = call->rank - call->inner_rank; d < call->rank; d++) count *= call->shape[d];
    return count;
}

/* Runs another reduction of the call's input, and gives its results as an input of the call. */
static epi_status run_first(call_run *run, const epi_signal_call *call, epi_op op, epi_type type,
                            epi_operand *results)
{
    epi_signal_call first = *call;
    first.op = op;
    *results = first.out = temporary(run, call, type, call->inner_rank);
    return run_call(run, &first);
}

static epi_status run_deviation(call_run *run, const epi_signal_call *call)
{
    epi_type type = call->out.type;
    epi_operand mean;
    TRY(run_first(run, call, EPI_OP_MEAN, type, &mean));
    chain c = {.call = call};
    int value = add_term(&c, 0);
    value = add_op(&c, EPI_OP_SUB, type, 2, (int[]){value, add_input(&c, &mean)});
    TRY(reduce(run, &c, EPI_OP_SUM, add_op(&c, EPI_OP_SQR, type, 1, &value)));
    TRY(finish(run, call, EPI_OP_DIV, term_count(call) - 1));
    return finish(run, call, EPI_OP_SQRT, 0);
}

/* The least of the places that hold the extreme. */
static epi_status run_place_of(call_run *run, const epi_signal_call *call, epi_op extreme_op)
{
    epi_operand extreme;
    TRY(run_first(run, call, extreme_op, call->input[0].type, &extreme));
    chain c = {.call = call};
    int operands[3];
    operands[0] = add_input(&c, &call->input[0]);
    operands[1] = add_input(&c, &extreme);
    operands[2] = add_index(&c, EPI_I64);
    return reduce(run, &c, EPI_OP_REDUCE_MIN, add_op(&c, EPI_OP_ARGMIN, EPI_I64, 3, operands));
}

static epi_status run_norm(call_run *run, const epi_signal_call *call, epi_op op, bool of_squares)
{
    chain c = {.call = call};
    int value = add_term(&c, 0);
    epi_type type = c.step[value].type;
    if (call->input_count == 2)
        value = add_op(&c, EPI_OP_SUB, type, 2, (int[]){value, add_term(&c, 1)});
    epi_op size = of_squares ? EPI_OP_SQR : EPI_OP_ABS;
    if (epi_type_is_complex(type)) size = of_squares ? EPI_OP_POWER : EPI_OP_MAGNITUDE;
    TRY(reduce(run, &c, op, add_op(&c, size, call->out.type, 1, &value)));
    return of_squares ? finish(run, call, EPI_OP_SQRT, 0) : EPI_OK;
}

static epi_status run_dot(call_run *run, const epi_signal_call *call, epi_op product)
{
    chain c = {.call = call};
    int first = add_term(&c, 0), second = add_term(&c, 1);
    return reduce(run, &c, EPI_OP_SUM,
                  add_op(&c, product, call->out.type, 2, (int[]){first, second}));
}

/* Sums the operation's own formula, which is 1 or 0. */
static epi_status run_count(call_run *run, const epi_signal_call *call)
{
    chain c = {.call = call};
    int operands[EPI_MAX_OPERANDS] = {0};
    for (int i = 0; i < call->input_count; i++) operands[i] = add_input(&c, &call->input[i]);
    return reduce(run, &c, EPI_OP_SUM,
                  add_op(&c, call->op, EPI_I64, (int)call->input_count, operands));
}

/* Pairs each element with the next, and a lone one with itself. */
static epi_status run_crossings(call_run *run, const epi_signal_call *call)
{
    epi_signal_call pairs = *call;
    int last = call->rank - 1, has_next = call->shape[last] > 1;
    pairs.shape[last] -= has_next;
    pairs.input[pairs.input_count++] = moved_on(call->input[0], last, has_next);
    return run_count(run, &pairs);
}

static epi_status run_plain_reduction(call_run *run, const epi_signal_call *call, epi_op op)
{
    chain c = {.call = call};
    return reduce(run, &c, op, add_term(&c, 0));
}

/* ---- The cumulative sum ---- */

/* The call with its last dimension as `count` blocks of `length`, from element `first` on. */
static epi_signal_call in_blocks(const epi_signal_call *call, int64_t first, int64_t count,
                                 int64_t length, int64_t pitch)
{
    epi_signal_call blocks = *call;
    int d = blocks.rank++ - 1;
    blocks.shape[d] = count;
    blocks.shape[d + 1] = length;
    epi_operand *operands[] = {&blocks.input[0], &blocks.out};
    for (int i = 0; i < COUNT_OF(operands); i++) {
        *operands[i] = moved_on(*operands[i], d, first);
        operands[i]->stride[d + 1] = operands[i]->stride[d];
        operands[i]->stride[d] *= pitch;
    }
    return blocks;
}

static epi_status scan_blocks(call_run *run, epi_signal_call blocks, const epi_operand *carry)
{
    chain c = {.call = &blocks};
    int sum = add_reduction(&c, EPI_OP_CUMSUM, add_term(&c, 0));
    if (carry) sum = add_op(&c, EPI_OP_ADD, carry->type, 2, (int[]){sum, add_input(&c, carry)});
    return store_and_run(run, &c, sum, &blocks.out);
}

/* A block lies in one binding. */
static int64_t block_length(const gpu_caps *caps, const epi_signal_call *call)
{
    const epi_operand *in = &call->input[0], *out = &call->out;
    int last = call->rank - 1;
    int64_t pitch = max_i64(llabs(in->stride[last]) * epi_type_size(in->type),
                            llabs(out->stride[last]) * epi_type_size(out->type));
    return max_i64(min_i64(gpu_box_bytes(caps) / max_i64(pitch, 1), GPU_SERIAL_TERMS), 2);
}

/* A thread scans a block, and adds all that lies before it: the cumulative sum of blocks' sums. */
static epi_status run_scan(call_run *run, const epi_signal_call *call)
{
    int last = call->rank - 1;
    int64_t n = call->shape[last], length = block_length(&run->device->caps, call);
    int64_t before_last = (n - 1) / length;
    if (before_last > 0) {
        epi_signal_call sums = in_blocks(call, 0, before_last, length, length);
        sums.out = temporary(run, &sums, call->out.type, 1);
        TRY(run_plain_reduction(run, &sums, EPI_OP_SUM));
        sums.rank--;
        sums.input[0] = sums.out;
        TRY(run_scan(run, &sums));

        int64_t whole = n / length - 1, rest = n % length;
        epi_operand final_carry = moved_on(sums.out, last, whole);
        if (whole) TRY(scan_blocks(run, in_blocks(call, length, whole, length, length), &sums.out));
        if (rest) TRY(scan_blocks(run, in_blocks(call, n - rest, 1, rest, length), &final_carry));
    }
    return scan_blocks(run, in_blocks(call, 0, 1, min_i64(n, length), length), NULL);
}

/* ---- The slots ---- */

static epi_status run_call(call_run *run, const epi_signal_call *call)
{
    switch (call->op) {
    case EPI_OP_COPY: return run_copy(run, call);
    case EPI_OP_SUM:
    case EPI_OP_REDUCE_MIN:
    case EPI_OP_REDUCE_MAX: return run_plain_reduction(run, call, call->op);
    case EPI_OP_MEAN:
        TRY(run_plain_reduction(run, call, EPI_OP_SUM));
        return finish(run, call, EPI_OP_DIV, term_count(call));
    case EPI_OP_STDDEV: return run_deviation(run, call);
    case EPI_OP_ARGMIN: return run_place_of(run, call, EPI_OP_REDUCE_MIN);
    case EPI_OP_ARGMAX: return run_place_of(run, call, EPI_OP_REDUCE_MAX);
    case EPI_OP_NORM_L1:
    case EPI_OP_NORM_DIFF_L1: return run_norm(run, call, EPI_OP_SUM, false);
    case EPI_OP_NORM_L2:
    case EPI_OP_NORM_DIFF_L2: return run_norm(run, call, EPI_OP_SUM, true);
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX: return run_norm(run, call, EPI_OP_REDUCE_MAX, false);
    case EPI_OP_DOT: return run_dot(run, call, EPI_OP_MUL);
    case EPI_OP_DOT_CONJ: return run_dot(run, call, EPI_OP_MUL_CONJ);
    case EPI_OP_COUNT_IN_RANGE: return run_count(run, call);
    case EPI_OP_ZERO_CROSSINGS: return run_crossings(run, call);
    case EPI_OP_CUMSUM: return run_scan(run, call);
    default: return run_elementwise(run, call);
    }
}

epi_status gpu_signal_scratch(void *device, const epi_signal_call *call, int64_t *bytes)
{
    call_run run = {.device = device};
    if (call->kind == EPI_OP_KIND_REDUCTION || call->kind == EPI_OP_KIND_SCAN)
        TRY(run_call(&run, call));
    *bytes = run.scratch_taken;
    return EPI_OK;
}

epi_status gpu_signal_prepare(void *device, const epi_signal_call *call)
{
    return run_call(&(call_run){device, .compiles = true}, call);
}

epi_status gpu_signal(void *device, void *queue, const epi_signal_call *call, epi_ref scratch)
{
    return run_call(&(call_run){device, queue, .scratch = scratch, .compiles = true}, call);
}
