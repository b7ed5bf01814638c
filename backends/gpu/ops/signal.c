/* Signal operations on a GPU: each becomes one or more short lists of steps, run as stages. */
#include "gpu/ops/stage.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 12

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
} chain;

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

static int add_reduction(chain *c, epi_op op, int count, const int *operands)
{
    int number = add_step(c, EPI_STEP_REDUCE, c->call->out.type);
    c->step[number].op = op;
    for (int d = c->call->rank - c->call->inner_rank; d < c->call->rank; d++)
        c->step[number].shape[d] = 1;
    return take_operands(c, number, count, operands);
}

static epi_status store_and_run(call_run *run, chain *c, int value, const epi_operand *out)
{
    int store = take_operands(c, add_access(c, EPI_STEP_STORE, out), 1, &value);
    memcpy(c->step[store].shape, c->step[value].shape, sizeof c->step[store].shape);
    const epi_step *steps[MAX_STEPS];
    for (int i = 0; i < c->count; i++) steps[i] = &c->step[i];
    epi_problem problem = {.size = sizeof problem, .step_count = c->count, .steps = steps};

    gpu_stage stage = {.device = run->device};
    epi_status status = gpu_stage_plan(&stage, &problem);
    run->scratch_taken = stage.scratch_bytes;
    epi_launch launch = {c->call->shape[0], c->slot, (const double(*)[2])c->constant,
                         .scratch = run->scratch};
    if (status == EPI_OK && run->compiles) status = gpu_stage_prepare(&stage);
    if (status == EPI_OK && run->queue)
        status = gpu_stage_run(&stage, run->queue, &launch, launch.rows);
    gpu_stage_release(&stage);
    return status;
}

/* Input `number`, with parts of the result's scalar type. */
static int add_term(chain *c, int number)
{
    const epi_operand *input = &c->call->input[number];
    epi_type type = epi_type_scalar(c->call->out.type) | (input->type & EPI_COMPLEX_BIT);
    return add_conversion(c, add_input(c, input), type);
}

static int add_norm(chain *c, epi_op op)
{
    int value = add_term(c, 0);
    epi_type type = c->step[value].type;
    if (c->call->input_count == 2)
        value = add_op(c, EPI_OP_SUB, type, 2, (int[]){value, add_term(c, 1)});
    epi_op size = epi_type_is_complex(type) ? EPI_OP_MAGNITUDE : EPI_OP_ABS;
    if (op != EPI_OP_NORM_L2) value = add_op(c, size, c->call->out.type, 1, &value);
    return add_reduction(c, op, 1, &value);
}

static int add_result(chain *c)
{
    const epi_signal_call *call = c->call;
    switch (call->op) {
    case EPI_OP_NORM_L1:
    case EPI_OP_NORM_DIFF_L1: return add_norm(c, EPI_OP_SUM);
    case EPI_OP_NORM_L2:
    case EPI_OP_NORM_DIFF_L2: return add_norm(c, EPI_OP_NORM_L2);
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX: return add_norm(c, EPI_OP_REDUCE_MAX);
    default: break;
    }
    int operands[EPI_MAX_OPERANDS] = {0}, count = (int)call->input_count;
    bool converts = call->kind == EPI_OP_KIND_REDUCTION && epi_type_is_float(call->out.type);
    for (int i = 0; i < count; i++)
        operands[i] = converts ? add_term(c, i) : add_input(c, &call->input[i]);
    bool counts = call->op == EPI_OP_COUNT_IN_RANGE || call->op == EPI_OP_ZERO_CROSSINGS;
    if (call->kind == EPI_OP_KIND_REDUCTION && !counts)
        return add_reduction(c, call->op, count, operands);
    if (call->op == EPI_OP_COPY) return operands[0];
    int result = add_op(c, call->op, call->out.type, count, operands);
    if (counts) return add_reduction(c, EPI_OP_SUM, 1, &result);
    if (call->op == EPI_OP_RAMP) c->step[result].kind = EPI_STEP_RAMP;
    if (call->op == EPI_OP_CUMSUM) c->step[result].kind = EPI_STEP_SCAN;
    c->step[result].axis = call->rank - 1;
    c->step[result].scale = call->scale;
    c->step[result].rounding = call->rounding;
    return result;
}

/* Zero crossings pair each element with the next, and a lone one with itself. */
static epi_status run_call(call_run *run, const epi_signal_call *given)
{
    epi_signal_call call = *given;
    if (call.op == EPI_OP_ZERO_CROSSINGS) {
        int last = call.rank - 1, has_next = call.shape[last] > 1;
        call.shape[last] -= has_next;
        call.input[call.input_count++] = moved_on(call.input[0], last, has_next);
    }
    chain c = {.call = &call};
    return store_and_run(run, &c, add_result(&c), &call.out);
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
