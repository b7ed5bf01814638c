/* Writing the nodes of one task as a problem, in the forms that driver.h promises. */
#include "plan/partitioner.h"

typedef struct writer {
    cutter *c;
    stage *made;
    int64_t shape[PIPE_DIMS]; /* of the present segment */
    bool has_overflowed;
    int last_fitting;
} writer;

/* Whether it is a conversion that keeps the parts apart and unscaled. */
static bool converts_parts(const graph *g, const node *n)
{
    return n->kind == EPI_STEP_OP && n->op == EPI_OP_CONVERT && n->scale == 0 &&
           epi_type_is_complex(n->type) == epi_type_is_complex(g->nodes[n->operand[0]].type);
}

bool converts_in_load(const graph *g, const node *n)
{
    return converts_parts(g, n) && is_arithmetic(n->type) &&
           g->nodes[n->operand[0]].kind == EPI_STEP_LOAD;
}

static bool converts_in_store(const graph *g, const node *n)
{
    return converts_parts(g, n) && epi_type_is_float(n->type) &&
           is_arithmetic(g->nodes[n->operand[0]].type);
}

/* Takes the next of `capacity` places. After an overflow the stage is thrown away, so any will do.
 */
static int take(writer *w, int32_t *count, int capacity)
{
    w->has_overflowed |= *count == capacity;
    return *count < capacity ? (*count)++ : 0;
}

static int add_step(writer *w, epi_step step, const int64_t *shape)
{
    const int at = take(w, &w->made->problem.step_count, EPI_MAX_STAGE_STEPS);
    step.rank = PIPE_DIMS;
    memcpy(step.shape, shape, sizeof w->shape);
    w->made->step[at] = step;
    w->made->step_list[at] = &w->made->step[at];
    return at;
}

/* Gives the step its access to an array, broadcast from `shape` to the step's own. */
static void bind_array(writer *w, int step, const array *memory, const int64_t *shape)
{
    stage *made = w->made;
    epi_access *access = &made->access[step];
    *access = memory->access;
    made->step[step].access = access;
    for (int d = 0; d < PIPE_DIMS; d++) {
        if (shape[d] == made->step[step].shape[d]) continue;
        access->stride[d] = 0;
        access->extent[d] = made->step[step].shape[d];
    }
    access->slot = 0;
    while (access->slot < made->slot_count && !same_home(made->slot[access->slot], memory->at))
        access->slot++;
    if (access->slot == made->slot_count) access->slot = take(w, &made->slot_count, EPI_MAX_SLOTS);
    made->slot[access->slot] = memory->at;
}

static int add_load(writer *w, int index, epi_type type)
{
    const int step = add_step(w, (epi_step){.kind = EPI_STEP_LOAD, .type = type}, w->shape);
    bind_array(w, step, array_of(w->c, index), w->c->g->nodes[index].shape);
    return step;
}

static int add_constant(writer *w, const node *n)
{
    const int step = add_step(w, (epi_step){.kind = EPI_STEP_CONSTANT, .type = n->type}, w->shape);
    const int number = take(w, &w->made->constant_count, EPI_MAX_SLOTS);
    w->made->constant[number] = n->value;
    w->made->access[step] = (epi_access){number, -1, .stored = n->type};
    w->made->step[step].access = &w->made->access[step];
    return step;
}

static int pull(writer *w, int index);

static int add_computed(writer *w, const node *n, const int64_t *shape)
{
    epi_step step = {n->kind,     n->type,           .operand_count = n->operand_count,
                     .op = n->op, .scale = n->scale, .rounding = n->rounding};
    for (int i = 0; i < n->operand_count; i++) step.operand[i] = pull(w, n->operand[i]);
    return add_step(w, step, shape);
}

/* The step of the present segment that has the node's value, added with all that it takes. */
static int pull(writer *w, int index)
{
    const graph *g = w->c->g;
    const node *n = &g->nodes[index];
    progress *p = &w->c->of[index];
    if (p->stage_step >= 0 || w->has_overflowed) return p->stage_step;
    if (p->is_done || n->kind == EPI_STEP_LOAD) return p->stage_step = add_load(w, index, n->type);
    if (n->kind == EPI_STEP_CONSTANT) return p->stage_step = add_constant(w, n);
    if (converts_in_load(g, n)) return p->stage_step = add_load(w, n->operand[0], n->type);
    p->stage_step = add_computed(w, n, w->shape);
    if (!w->has_overflowed && w->made->problem.step_count < EPI_MAX_STAGE_STEPS &&
        w->made->slot_count < EPI_MAX_SLOTS)
        w->last_fitting = index;
    return p->stage_step;
}

static void start_segment(writer *w, const int64_t *shape)
{
    memcpy(w->shape, shape, sizeof w->shape);
    for (int index = 0; index < w->c->g->node_count; index++) w->c->of[index].stage_step = -1;
}

static void add_transform(writer *w, int index, epi_transform *transform)
{
    const node *n = &w->c->g->nodes[index];
    const int step = add_computed(w, n, n->shape);
    *transform = n->transform;
    w->made->step[step].transform = transform;
    start_segment(w, n->shape);
    w->c->of[index].stage_step = step;
}

/* The step whose value an output stores or reduces. */
static int pull_source(writer *w, int output)
{
    const graph *g = w->c->g;
    const epi_step_kind kind = g->nodes[output].kind;
    int source =
        kind == EPI_STEP_STORE || kind == EPI_STEP_REDUCE ? g->nodes[output].operand[0] : output;
    if (kind == EPI_STEP_STORE && !w->c->of[source].is_done &&
        converts_in_store(g, &g->nodes[source]))
        source = g->nodes[source].operand[0];
    return pull(w, source);
}

static void add_output(writer *w, int index, int source, const array *target)
{
    const node *n = &w->c->g->nodes[index];
    if (n->kind == EPI_STEP_REDUCE) source = add_computed(w, n, n->shape);
    if (w->has_overflowed) return;
    const epi_step store = {EPI_STEP_STORE, w->made->step[source].type, .operand_count = 1,
                            .operand = {source}};
    bind_array(w, add_step(w, store, n->shape), target, n->shape);
}

static bool is_transformed(const epi_transform *transform, int d)
{
    for (int i = 0; i < transform->axis_count; i++)
        if (transform->axes[i] == d) return true;
    return false;
}

static bool is_idle_dimension(const stage *made, int d)
{
    for (int i = 0; i < made->problem.step_count; i++) {
        const epi_step *step = &made->step[i];
        const epi_access *access = step->access;
        if (step->shape[d] > 1 || (step->transform && is_transformed(step->transform, d)))
            return false;
        if (access && (access->first[d] || access->extent[d] > 1)) return false;
        if (access && access->hop && d == step->rank - 1) return false;
    }
    return true;
}

static void remove_entry(int64_t *values, int d)
{
    memmove(values + d, values + d + 1, (PIPE_DIMS - d - 1) * sizeof *values);
    values[LAST_DIM] = 0;
}

/* Removes the dimensions of length 1 that nothing works along, but leaves a row one at least. */
static void squeeze(stage *made)
{
    for (int d = 1; d < made->step[0].rank && made->step[0].rank > 2;) {
        if (!is_idle_dimension(made, d)) {
            d++;
            continue;
        }
        for (int i = 0; i < made->problem.step_count; i++) {
            epi_access *access = &made->access[i];
            made->step[i].rank--;
            remove_entry(made->step[i].shape, d);
            remove_entry(access->stride, d);
            remove_entry(access->first, d);
            remove_entry(access->extent, d);
            access->frame_dim -= access->frame_dim > d;
        }
        for (int t = 0; t < COUNT_OF(made->transform); t++)
            for (int i = 0; i < made->transform[t].axis_count; i++)
                made->transform[t].axes[i] -= made->transform[t].axes[i] > d;
    }
}

static bool is_plain_access(const epi_step *step, const epi_transform *transform)
{
    const epi_access *access = step->access;
    if (!epi_type_is_float(access->stored) || access->hop || access->padding != EPI_PAD_ZERO)
        return false;
    for (int d = 0; d < step->rank; d++)
        if (access->extent[d] != step->shape[d] && !is_transformed(transform, d)) return false;
    return true;
}

static bool is_plain(const stage *made)
{
    const epi_step *step = made->step;
    return made->problem.step_count == 3 && step[0].kind == EPI_STEP_LOAD && step[1].transform &&
           is_plain_access(&step[0], step[1].transform) &&
           is_plain_access(&step[2], step[1].transform);
}

bool build_stage(cutter *c, const cut *nodes, stage *made, int *last_fitting)
{
    writer w = {c, made, .last_fitting = -1};
    made->problem = (epi_problem){sizeof(epi_problem), .steps = made->step_list};
    int64_t shape[PIPE_DIMS];
    work_shape(c->g, &c->g->nodes[nodes->transform_count ? nodes->transform[0] : nodes->output[0]],
               shape);
    start_segment(&w, shape);
    for (int t = 0; t < nodes->transform_count; t++)
        add_transform(&w, nodes->transform[t], &made->transform[t]);

    /* Every load comes before any store, since a store may replace what one of them reads. */
    int source[MAX_STAGE_OUTPUTS];
    for (int i = 0; i < nodes->output_count; i++) source[i] = pull_source(&w, nodes->output[i]);
    for (int i = 0; i < nodes->output_count; i++)
        add_output(&w, nodes->output[i], source[i], &nodes->target[i]);

    *last_fitting = w.last_fitting;
    if (w.has_overflowed) return false;
    squeeze(made);
    made->problem.is_plain = is_plain(made);
    return true;
}
