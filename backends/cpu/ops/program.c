/* Running a program: its nodes in turn on each tile. */
#include "cpu/ops/program_parts.h"

#include <string.h>

/* The unit of a stage with no transform, in elements: a whole number of tiles. */
#define PLAIN_UNIT 4096

struct program_worker {
    const program_state *state;
    tile *tiles;
    int64_t chunk;
    const void *values[MAX_NODES]; /* where each node's part of the present tile is */
};

static char *slot_base(const program_state *state, const slot_array *memory)
{
    return ref_address(state->launch->slot[memory->slot]);
}

static void run_op(program_worker *worker, int index, void *to, int64_t first, int64_t count)
{
    const node *step = &worker->state->code->nodes[index];
    const void *in[EPI_MAX_OPERANDS] = {0};
    for (int i = 0; i < step->operand_count; i++) in[i] = worker->values[step->operand[i]];
    if (step->sink) {
        const slot_array *memory = &step->sink->memory;
        char *direct = tile_address(&memory->array, slot_base(worker->state, memory), first, count);
        if (direct) to = direct;
    }
    tile_op_run(&step->op, to, in, count);
    worker->values[index] = to;
}

static void run_store(const program_state *state, const node *step, const void *value,
                      int64_t first, int64_t count)
{
    const tile_array *array = &step->memory.array;
    char *base = slot_base(state, &step->memory), *direct = tile_address(array, base, first, count);
    if (!direct)
        tile_scatter(array, base, first, count, value);
    else if (step->streams)
        array->move->stream(direct, value, count * array->size);
    else if (direct != value)
        memcpy(direct, value, (size_t)(count * array->size));
}

/* `out` is where the segment's result goes, if it has one. */
static void run_tile(program_worker *worker, const segment *part, int64_t first, int64_t count,
                     void *out)
{
    const program_state *state = worker->state;
    for (int i = part->begin; i < part->end; i++) {
        const node *step = &state->code->nodes[i];
        void *to = i == part->result ? out : &worker->tiles[step->tile];
        switch (step->kind) {
        case NODE_INPUT: break;
        case NODE_CONSTANT:
            worker->values[i] = state->scratch + (int64_t)step->tile * TILE_BYTES;
            break;
        case NODE_LOAD:
            worker->values[i] = to;
            if (step->memory.is_updated)
                tile_gather(&step->memory.array, slot_base(state, &step->memory), first, count, to);
            else
                worker->values[i] = tile_load(&step->memory.array, slot_base(state, &step->memory),
                                              first, count, to);
            break;
        case NODE_OP: run_op(worker, i, to, first, count); break;
        case NODE_STORE:
            run_store(state, step, worker->values[step->operand[0]], first, count);
            break;
        case NODE_REDUCE:
            accumulator_add(state, &step->totals, worker->chunk, first, count,
                            worker->values[step->operand[0]]);
            break;
        }
    }
}

const void *program_run(program_worker *worker, int segment_index, int64_t first, int64_t count,
                        const void *in, void *out)
{
    const program *code = worker->state->code;
    const segment *part = &code->segments[segment_index];
    const node *head = &code->nodes[part->begin];
    if (part->result == part->begin && head->kind == NODE_INPUT) return in;
    if (part->result == part->begin && head->kind == NODE_LOAD)
        return tile_load(&head->memory.array, slot_base(worker->state, &head->memory), first, count,
                         out);

    const int out_size = part->result < 0 ? 0 : epi_type_size(code->nodes[part->result].type);
    for (int64_t done = 0, length; done < count; done += length) {
        length = tile_length(first + done, first + count, part->line, part->capacity);
        char *to = out_size ? (char *)out + done * out_size : NULL;
        if (head->kind == NODE_INPUT)
            worker->values[part->begin] = (const char *)in + done * epi_type_size(head->type);
        run_tile(worker, part, first + done, length, to);
        if (to && worker->values[part->result] != to)
            memcpy(to, worker->values[part->result], (size_t)(length * out_size));
    }
    return out;
}

void *program_target(const program_worker *worker, int segment_index, int64_t first, int64_t count)
{
    const program *code = worker->state->code;
    const segment *part = &code->segments[segment_index];
    const node *store = code->nodes[part->begin].sink;
    if (!store || part->result >= 0 || part->end - part->begin != 2) return NULL;
    return tile_address(&store->memory.array, slot_base(worker->state, &store->memory), first,
                        count);
}

bool program_only_multiplies(const program *code, int segment_index)
{
    const segment *part = &code->segments[segment_index];
    if (part->end - part->begin != 3) return false;
    const node *input = &code->nodes[part->begin], *load = input + 1, *product = input + 2;
    const tile_array *array = &load->memory.array;
    return load->kind == NODE_LOAD && load->type == input->type && !array->window &&
           array->stride[array->rank - 1] == 1 && product->multiplies &&
           product->operand[0] != product->operand[1];
}

const char *program_factors(const program_worker *worker, int segment_index, int64_t first)
{
    const program *code = worker->state->code;
    const slot_array *memory = &code->nodes[code->segments[segment_index].begin + 1].memory;
    return tile_address(&memory->array, slot_base(worker->state, memory), first, 1);
}

void program_look_ahead(const program_worker *worker, int segment_index, int64_t first,
                        int64_t count, lookahead *ahead)
{
    const program *code = worker->state->code;
    const segment *part = &code->segments[segment_index];
    for (const node *step = code->nodes + part->begin; step < code->nodes + part->end; step++) {
        if (!step->memory.is_far || step->streams || step->kind == NODE_REDUCE) continue;
        const tile_array *array = &step->memory.array;
        char *base = slot_base(worker->state, &step->memory);
        const char *low = tile_nearest(array, base, first);
        const char *high = tile_nearest(array, base, first + count - 1);
        if (low && high && high >= low && high - low < 2 * count * array->size)
            lookahead_add(ahead, low, high - low + array->size, 1, 0);
    }
}

static void run_chunks(void *user, int64_t begin, int64_t end, int index)
{
    const program_state *state = user;
    const program *code = state->code;
    program_worker worker;
    worker.state = state;
    worker.tiles = (tile *)(state->scratch + program_scratch_bytes(code, index));
    if (!code->widest_result) state->task(state->user, &worker, begin, end, index);

    const int64_t units = divide_up(state->total, code->unit_length),
                  step = state->chunk_length / code->unit_length;
    for (worker.chunk = begin; code->widest_result && worker.chunk < end; worker.chunk++) {
        for (int i = 0; i < code->node_count; i++)
            if (code->nodes[i].kind == NODE_REDUCE)
                accumulator_start(state, &code->nodes[i].totals, worker.chunk);
        state->task(state->user, &worker, worker.chunk * step,
                    min_i64(units, (worker.chunk + 1) * step), index);
    }
    if (code->streams) move_kernels_for(code->device->isa)->fence();
}

void program_execute(const program *code, const epi_launch *launch, void *scratch, int workers,
                     program_task *task, void *user)
{
    /* With no reduction, the order does not matter, and a chunk is a unit. */
    program_state state = {
        code, launch, scratch, launch->rows * code->row_length, code->unit_length, task, user};
    if (code->widest_result)
        state.chunk_length = round_up(divide_up(state.total, chunk_limit(code, state.total)),
                                      max_i64(code->unit_length, code->group_length));

    for (const segment *part = code->segments; part < code->segments + code->segment_count;
         part++) {
        for (const node *step = code->nodes + part->begin; step < code->nodes + part->end; step++)
            if (step->kind == NODE_CONSTANT)
                tile_fill(move_kernels_for(code->device->isa), (tile *)scratch + step->tile,
                          step->type, launch->constant[step->constant], part->capacity);
    }
    pool_run(code->device->pool, workers, divide_up(state.total, state.chunk_length), run_chunks,
             &state);
    for (int i = 0; i < code->node_count; i++)
        if (code->nodes[i].kind == NODE_REDUCE)
            accumulator_finish(&state, &code->nodes[i], workers);
}

epi_status program_plan_init(program_plan *plan, arena *owner, const cpu_device *device,
                             const epi_problem *problem, int64_t *scratch_bytes)
{
    TRY(program_create(owner, device, problem, PLAIN_UNIT, &plan->code));
    plan->workers = pool_workers(device->pool, program_nanoseconds(plan->code));
    *scratch_bytes = program_scratch_bytes(plan->code, plan->workers);
    return EPI_OK;
}

static void run_plain_units(void *user, program_worker *worker, int64_t begin, int64_t end,
                            int index)
{
    (void)user;
    (void)index;
    const int64_t unit = worker->state->code->unit_length, first = begin * unit;
    program_run(worker, 0, first, min_i64(worker->state->total, end * unit) - first, NULL, NULL);
}

void program_plan_exec(const program_plan *plan, const epi_launch *launch)
{
    program_execute(plan->code, launch, ref_address(launch->scratch), plan->workers,
                    run_plain_units, NULL);
}
