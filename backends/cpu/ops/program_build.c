/* Turning a stage's steps into nodes, and giving each value a tile. */
#include "cpu/ops/operations.h"
#include "cpu/ops/program_parts.h"

/* Less than a plain transform asks: a stream's runs are short, and each is on fresh memory. */
#define FAR_BYTES (128 << 10)

typedef struct builder {
    program *code;
    const epi_problem *problem;
    int node_of_step[EPI_MAX_STAGE_STEPS];
} builder;

bool has_transform(const epi_problem *problem)
{
    for (int i = 0; i < problem->step_count; i++)
        if (problem->steps[i]->kind == EPI_STEP_TRANSFORM) return true;
    return false;
}

static int64_t product(const int64_t *shape, int begin, int end)
{
    int64_t elements = 1;
    for (int d = begin; d < end; d++) elements *= shape[d];
    return elements;
}

static node *add_node(builder *b, node_kind kind, epi_type type, int operand)
{
    node *added = &b->code->nodes[b->code->node_count++];
    *added =
        (node){.kind = kind, .type = type, .operand_count = operand >= 0, .operand = {operand}};
    return added;
}

/* Returns the node that has the value of `from` in this type. */
static int converted(builder *b, int from, epi_type type)
{
    const epi_type old_type = b->code->nodes[from].type;
    if (old_type == type) return from;
    add_node(b, NODE_OP, type, from)->op = tile_conversion(b->code->device->isa, old_type, type);
    return b->code->node_count - 1;
}

static bool slot_is_used(const epi_problem *problem, epi_step_kind kind, int slot)
{
    for (int i = 0; i < problem->step_count; i++)
        if (problem->steps[i]->kind == kind && problem->steps[i]->access->slot == slot) return true;
    return false;
}

static void describe_memory(const builder *b, const epi_step *step, slot_array *memory)
{
    const epi_access *access = step->access;
    memory->slot = access->slot;
    memory->is_updated = slot_is_used(b->problem, EPI_STEP_LOAD, access->slot) &&
                         slot_is_used(b->problem, EPI_STEP_STORE, access->slot);
    int64_t bytes = epi_type_size(access->stored);
    for (int d = 0; d < step->rank; d++) bytes *= access->stride[d] ? step->shape[d] : 1;
    memory->is_far = bytes >= FAR_BYTES;
    memory->array = (tile_array){move_kernels_for(b->code->device->isa),
                                 epi_type_size(access->stored),
                                 step->rank,
                                 step->shape,
                                 access->stride,
                                 access};
    for (int d = 0; d < step->rank; d++)
        if (access->hop || access->first[d] || access->extent[d] < step->shape[d]) return;

    int rank = 1;
    memory->shape[0] = step->shape[0];
    memory->stride[0] = access->stride[0];
    for (int d = 1; d < step->rank; d++) {
        if (step->shape[d] == 1) continue;
        if (memory->shape[rank - 1] == 1 ||
            memory->stride[rank - 1] == access->stride[d] * step->shape[d])
            memory->shape[rank - 1] *= step->shape[d];
        else
            memory->shape[rank++] = step->shape[d];
        memory->stride[rank - 1] = access->stride[d];
    }
    memory->array = (tile_array){memory->array.move, memory->array.size, rank,
                                 memory->shape,      memory->stride,     NULL};
}

static void add_op(builder *b, const epi_step *step)
{
    node *nodes = b->code->nodes, *added = add_node(b, NODE_OP, step->type, -1);
    added->operand_count = step->operand_count;
    added->multiplies = step->op == EPI_OP_MUL;
    for (int i = 0; i < step->operand_count; i++)
        added->operand[i] = b->node_of_step[step->operand[i]];
    const epi_type first = nodes[added->operand[0]].type,
                   second = nodes[added->operand[step->operand_count > 1]].type;
    added->op = tile_op_make(b->code->device->isa, (epi_op)step->op, first, second, step->type,
                             (block_options){step->scale, step->rounding});
}

static void add_store(builder *b, const epi_step *step)
{
    const epi_type stored = step->access->stored;
    const int value = converted(b, b->node_of_step[step->operand[0]], stored);
    node *store = add_node(b, NODE_STORE, stored, value);
    describe_memory(b, step, &store->memory);
    /* Where there is a transform, fetching the target during it is faster. */
    store->streams = !has_transform(b->problem) && !store->memory.is_updated &&
                     product(step->shape, 0, step->rank) * epi_type_size(stored) >= STREAM_BYTES;
    b->code->streams |= store->streams;
    if (!store->streams && !store->memory.is_updated) b->code->nodes[value].sink = store;
}

static void add_reduction(builder *b, const epi_step *step, const epi_step *store)
{
    const int64_t *whole = b->problem->steps[step->operand[0]]->shape;
    int begin = 0, end = step->rank;
    while (begin < end && whole[begin] == step->shape[begin]) begin++;
    while (end > begin && whole[end - 1] == step->shape[end - 1]) end--;

    const cpu_isa isa = b->code->device->isa;
    node *added = add_node(b, NODE_REDUCE, step->type, b->node_of_step[step->operand[0]]);
    describe_memory(b, store, &added->memory);
    accumulator *totals = &added->totals;
    *totals = (accumulator){.fold = fold_kernels_for(isa, step->type),
                            .op = (epi_op)step->op,
                            .type = step->type,
                            .width = product(whole, end, step->rank)};
    /* Where nothing is reduced, as in a batch of one, each row is a group of its own results. */
    if (begin == end)
        totals->span = totals->width = product(whole, 1, step->rank);
    else if (begin > 0)
        totals->span = product(whole, begin, step->rank);
    if (step->op != EPI_OP_SUM)
        totals->choose = tile_op_make(isa, step->op == EPI_OP_REDUCE_MIN ? EPI_OP_MIN : EPI_OP_MAX,
                                      step->type, step->type, step->type, (block_options){0});
    b->code->widest_result = max_i64(b->code->widest_result, totals->width);
}

/* Adds the nodes of the steps from `first` up to the next transform, and returns its index. */
static int add_segment(builder *b, int first)
{
    const epi_problem *problem = b->problem;
    program *code = b->code;
    const epi_step *shaper = problem->steps[first ? first - 1 : 0];
    segment *part = &code->segments[code->segment_count++];
    *part =
        (segment){.begin = code->node_count, .result = -1, .line = shaper->shape[shaper->rank - 1]};
    code->row_length = product(shaper->shape, 1, shaper->rank);
    const double elements = (double)code->row_length * (double)shaper->shape[0];
    if (first) {
        b->node_of_step[first - 1] = code->node_count;
        add_node(b, NODE_INPUT, shaper->type, -1);
    }

    int i = first;
    for (; i < problem->step_count && problem->steps[i]->kind != EPI_STEP_TRANSFORM; i++) {
        const epi_step *step = problem->steps[i];
        code->nanoseconds +=
            elements *
            op_nanoseconds(step->kind == EPI_STEP_OP ? (epi_op)step->op : EPI_OP_COPY, step->type);
        switch (step->kind) {
        case EPI_STEP_LOAD:
            describe_memory(b, step, &add_node(b, NODE_LOAD, step->access->stored, -1)->memory);
            converted(b, code->node_count - 1, step->type);
            break;
        case EPI_STEP_CONSTANT:
            add_node(b, NODE_CONSTANT, step->type, -1)->constant = step->access->slot;
            break;
        case EPI_STEP_OP: add_op(b, step); break;
        case EPI_STEP_STORE: add_store(b, step); break;
        case EPI_STEP_REDUCE: add_reduction(b, step, problem->steps[++i]); break;
        default: __builtin_unreachable(); /* the driver has declined the stage */
        }
        b->node_of_step[i] = code->node_count - 1;
    }
    if (i < problem->step_count) part->result = b->node_of_step[problem->steps[i]->operand[0]];
    part->end = code->node_count;
    return i;
}

static bool is_needed_after(const program *code, const segment *part, int value, int position)
{
    for (int i = position + 1; i < part->end; i++)
        for (int k = 0; k < code->nodes[i].operand_count; k++)
            if (code->nodes[i].operand[k] == value) return true;
    return value == part->result;
}

/* Gives each value the first tile whose last value is dead, so that few tiles share the cache. */
static void assign_tiles(program *code, segment *part)
{
    int holder[MAX_NODES], tiles = 0, widest = 1;
    for (int i = part->begin; i < part->end; i++) {
        node *value = &code->nodes[i];
        widest = (int)max_i64(widest, epi_type_size(value->type));
        if (value->kind == NODE_CONSTANT) {
            value->tile = (int)(code->shared_bytes / TILE_BYTES);
            code->shared_bytes += TILE_BYTES;
        }
        if (value->kind != NODE_LOAD && value->kind != NODE_OP) continue;
        while (value->tile < tiles && is_needed_after(code, part, holder[value->tile], i - 1))
            value->tile++;
        holder[value->tile] = i;
        if (value->tile == tiles) tiles++;
    }
    code->worker_tiles = (int)max_i64(code->worker_tiles, tiles);
    /* Half a tile leaves room in the cache for a transform's own data. */
    part->capacity = TILE_BYTES / 2 / widest;
}

static void place_accumulators(program *code, int64_t total)
{
    for (int i = 0; i < code->node_count; i++) {
        if (code->nodes[i].kind != NODE_REDUCE) continue;
        accumulator *totals = &code->nodes[i].totals;
        const int64_t rows =
            (totals->span ? total / totals->span : 1) + chunk_limit(code, total) - 1;
        totals->offset = code->shared_bytes;
        totals->bytes = round_up(rows * totals->width * epi_type_size(totals->type), 64);
        code->shared_bytes += totals->op == EPI_OP_SUM ? 2 * totals->bytes : totals->bytes;
    }
}

/* A row's results must not depend on where it lies among those that are run. So no chunk cuts a
 * group, and tiles, which are folded whole, cut every group alike. */
static void align_to_groups(program *code)
{
    segment *last = &code->segments[code->segment_count - 1];
    bool folds_tiles = false;
    for (const node *step = code->nodes + last->begin; step < code->nodes + last->end; step++) {
        if (step->kind != NODE_REDUCE || !step->totals.span) continue;
        code->group_length = max_i64(code->group_length, step->totals.span);
        folds_tiles |= step->totals.width == 1;
    }
    if (code->segment_count == 1)
        code->unit_length = round_up(code->unit_length, code->group_length);
    if (!folds_tiles) return;
    if (code->group_length <= last->capacity)
        last->capacity -= last->capacity % code->group_length;
    else
        last->line = code->group_length;
}

epi_status program_create(arena *owner, const cpu_device *device, const epi_problem *problem,
                          int64_t unit_length, program **created)
{
    program *code = arena_alloc(owner, sizeof *code);
    node *nodes = arena_alloc(owner, 2 * (size_t)problem->step_count * sizeof *nodes);
    if (!code || !nodes) return EPI_ERROR_MEMORY;
    *code =
        (program){.device = device, .nodes = nodes, .unit_length = unit_length, .group_length = 1};

    builder b = {.code = code, .problem = problem};
    for (int next = 0; next < problem->step_count; next++) next = add_segment(&b, next);
    for (int i = 0; i < code->segment_count; i++) assign_tiles(code, &code->segments[i]);
    if (problem->steps[0]->shape[0] > 1) align_to_groups(code);
    place_accumulators(code, problem->steps[0]->shape[0] * code->row_length);
    *created = code;
    return EPI_OK;
}

double program_nanoseconds(const program *code)
{
    return code->nanoseconds;
}

int64_t program_scratch_bytes(const program *code, int workers)
{
    return code->shared_bytes + (int64_t)workers * code->worker_tiles * TILE_BYTES;
}
