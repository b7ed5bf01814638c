/* Writing the nodes of one task as a problem, in the forms that driver.h promises. */
#include "plan/partitioner.h"

#include "graph/operations.h"
#include "tuning/parameters.h"

#include <stdlib.h>

typedef struct writer {
    partitioner *p;
    stage *made;
    int64_t shape[DIMS]; /* of the present segment */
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

/* Takes the next of `capacity` places. After an overflow the draft is dropped, so any will do. */
static int take(writer *w, int32_t *count, int capacity)
{
    w->has_overflowed |= *count == capacity;
    return *count < capacity ? (*count)++ : 0;
}

static int add_step(writer *w, const node *source, epi_step step, const int64_t *shape)
{
    const int at = take(w, &w->made->problem.step_count, EPI_MAX_STAGE_STEPS);
    memcpy(step.shape, shape, sizeof w->shape);
    w->made->steps[at] = (stage_step){step, step_name(source), .source = source};
    return at;
}

static int32_t slot_of(writer *w, home at)
{
    stage *made = w->made;
    int32_t slot = 0;
    while (slot < made->slot_count && !same_home(made->slot[slot], at)) slot++;
    if (slot == made->slot_count) slot = take(w, &made->slot_count, EPI_MAX_SLOTS);
    made->slot[slot] = at;
    return slot;
}

/* Gives the step its access to an array, broadcast from `shape` to the step's own. */
static void bind_array(writer *w, int step, const array *memory, const int64_t *shape)
{
    stage_step *s = &w->made->steps[step];
    s->access = memory->access;
    for (int d = 0; d < DIMS; d++) {
        if (shape[d] == s->step.shape[d]) continue;
        s->access.stride[d] = 0;
        s->access.extent[d] = s->step.shape[d];
    }
    s->access.slot = slot_of(w, memory->at);
    if (s->access.imag_slot >= 0)
        s->access.imag_slot = slot_of(w, (home){HOME_SLOT, s->access.imag_slot, memory->at.offset});
}

static int add_load(writer *w, int index, epi_type type, const int64_t *shape)
{
    const node *n = node_at(w->p, index);
    const int step = add_step(w, n, (epi_step){.kind = EPI_STEP_LOAD, .type = type}, shape);
    const array memory = array_of(w->p, index);
    bind_array(w, step, &memory, n->shape);
    return step;
}

/* Its operands have their steps already, but for one that it reads from memory. */
static int add_computed(writer *w, const node *n, const int64_t *shape)
{
    epi_step step = {n->kind,
                     n->type,
                     .operand_count = n->operand_count,
                     .op = n->op,
                     .scale = n->scale,
                     .rounding = n->rounding,
                     .axis = n->axis,
                     .cost = n->op ? op_cost(op_row_of(n->op)) : 0,
                     .first = n->first,
                     .may_use_f16 = n->may_use_f16};
    for (int i = 0; i < n->operand_count; i++) {
        const node *operand = node_at(w->p, n->operand[i]);
        step.operand[i] = reads_from_memory(n, i)
                              ? add_load(w, n->operand[i], operand->type, operand->shape)
                              : w->p->of[n->operand[i]].stage_step;
    }
    const int at = add_step(w, n, step, shape);
    if (n->kind == EPI_STEP_CONSTANT || n->kind == EPI_STEP_OSCILLATOR) {
        const int number = take(w, &w->made->constant_count, EPI_MAX_SLOTS);
        w->made->constant[number] = n->value;
        w->made->steps[at].access = (epi_access){number, -1, .stored = n->type};
    }
    return at;
}

/* The first operand that the present segment still lacks, or -1. */
static int missing_operand(const writer *w, const node *n)
{
    for (int i = 0; i < n->operand_count; i++)
        if (!reads_from_memory(n, i) && w->p->of[n->operand[i]].stage_step < 0)
            return n->operand[i];
    return -1;
}

/* Adds the node's step to the present segment, unless an operand must come first: it gives that. */
static int try_to_add(writer *w, int index)
{
    const node *n = node_at(w->p, index);
    progress *state = &w->p->of[index];
    if (state->is_done || n->kind == EPI_STEP_LOAD) {
        state->stage_step = add_load(w, index, n->type, w->shape);
    } else if (converts_in_load(w->p->g, n)) {
        state->stage_step = add_load(w, n->operand[0], n->type, w->shape);
    } else if (missing_operand(w, n) >= 0) {
        return missing_operand(w, n);
    } else {
        state->stage_step = add_computed(w, n, w->shape);
        if (n->kind == EPI_STEP_OP && !w->has_overflowed &&
            w->made->problem.step_count < EPI_MAX_STAGE_STEPS &&
            w->made->slot_count < EPI_MAX_SLOTS)
            w->last_fitting = index;
    }
    return -1;
}

/* The step of the present segment that has the node's value, added with all that it takes. A chain
 * may be too long for recursion, so `caller` serves as the stack. */
static int pull(writer *w, int root)
{
    progress *of = w->p->of;
    for (int index = root; of[root].stage_step < 0 && !w->has_overflowed;) {
        const int operand = try_to_add(w, index);
        if (operand >= 0) of[operand].caller = index;
        index = operand >= 0 ? operand : of[index].caller;
    }
    return of[root].stage_step;
}

static void pull_operands(writer *w, const node *n)
{
    for (int i = 0; i < n->operand_count; i++)
        if (!reads_from_memory(n, i)) pull(w, n->operand[i]);
}

static void start_segment(writer *w, const int64_t *shape)
{
    memcpy(w->shape, shape, sizeof w->shape);
    for (int index = 0; index < w->p->g->node_count; index++) w->p->of[index].stage_step = -1;
}

static void add_link(writer *w, int index)
{
    const node *n = node_at(w->p, index);
    pull_operands(w, n);
    const int step = add_computed(w, n, n->shape);
    start_segment(w, n->shape);
    w->p->of[index].stage_step = step;
}

/* The step whose value an output stores, or -1 for a reduction, whose operands it adds. */
static int pull_source(writer *w, int output)
{
    const graph *g = w->p->g;
    const node *n = &g->nodes[output];
    if (role_of(n) == ROLE_REDUCTION) {
        pull_operands(w, n);
        return -1;
    }
    int source = n->kind == EPI_STEP_STORE ? n->operand[0] : output;
    if (source != output && !w->p->of[source].is_done && converts_in_store(g, &g->nodes[source]))
        source = g->nodes[source].operand[0];
    return pull(w, source);
}

static void add_output(writer *w, int index, int source, const array *target)
{
    const node *n = node_at(w->p, index);
    if (role_of(n) == ROLE_REDUCTION) source = add_computed(w, n, n->shape);
    if (w->has_overflowed) return;
    const epi_step store = {EPI_STEP_STORE, w->made->steps[source].step.type, .operand_count = 1,
                            .operand = {source}};
    bind_array(w, add_step(w, n, store, n->shape), target, n->shape);
}

bool draft_stage(partitioner *p, const group *nodes, int *last_fitting)
{
    writer w = {p, p->draft, .last_fitting = -1};
    p->draft->problem = (epi_problem){.size = sizeof(epi_problem)};
    p->draft->slot_count = p->draft->constant_count = 0;
    const node *first = node_at(p, nodes->link_count ? nodes->link[0] : nodes->output[0]);
    int64_t shape[DIMS];
    work_shape(p->g, first, shape);
    start_segment(&w, role_of(first) == ROLE_LINK ? node_at(p, first->operand[0])->shape : shape);
    for (int i = 0; i < nodes->link_count; i++) add_link(&w, nodes->link[i]);

    /* Every load comes before any store, since a store may replace what one of them reads. */
    int source[MAX_STAGE_OUTPUTS];
    for (int i = 0; i < nodes->output_count; i++) source[i] = pull_source(&w, nodes->output[i]);
    for (int i = 0; i < nodes->output_count; i++)
        add_output(&w, nodes->output[i], source[i], &nodes->target[i]);
    *last_fitting = w.last_fitting;
    return !w.has_overflowed;
}

/* ---- From the draft to the problem ---- */

static bool has_access(const stage_step *s)
{
    return s->step.kind == EPI_STEP_LOAD || s->step.kind == EPI_STEP_STORE;
}

static bool is_idle_dimension(const stage *made, int d)
{
    for (const stage_step *s = made->steps; s < made->steps + made->problem.step_count; s++) {
        if (s->step.shape[d] > 1 || s->access.first[d] || s->access.extent[d] > 1 ||
            (s->access.hop && (d == LAST_DIM || d == s->access.frame_dim)))
            return false;
        if (step_row_of(s->step.kind)->has_axis && s->step.axis == d) return false;
        if (s->step.kind == EPI_STEP_TRANSFORM && is_transformed(&s->source->transform, d))
            return false;
    }
    return true;
}

/* Removes the dimensions of length 1 that nothing works along, but keeps the last `least_rank` if
 * that is above 1, and always one besides the batch. `moved_to` gets each one's new number. */
static void squeeze(stage *made, int least_rank, int moved_to[DIMS])
{
    int rank = 0, kept[DIMS];
    for (int d = 0; d < DIMS; d++) {
        moved_to[d] = rank;
        if (d == 0 || d >= DIMS - least_rank || (d == LAST_DIM && rank == 1) ||
            !is_idle_dimension(made, d))
            kept[rank++] = d;
    }
    for (stage_step *s = made->steps; s < made->steps + made->problem.step_count; s++) {
        int64_t *const lists[] = {s->step.shape, s->access.stride, s->access.first,
                                  s->access.extent};
        for (int i = 0; i < COUNT_OF(lists); i++)
            for (int d = 0; d < DIMS; d++) lists[i][d] = d < rank ? lists[i][kept[d]] : 0;
        s->step.rank = rank;
        s->step.axis = moved_to[s->step.axis];
        s->access.frame_dim = moved_to[s->access.frame_dim];
    }
}

static epi_status copy_coefficients(const graph *g, stage_step *s)
{
    const table *source = &g->tables[s->source->coefficients];
    s->coefficients = malloc(source->bytes);
    if (!s->coefficients) return OUT_OF_MEMORY();
    memcpy(s->coefficients, source->values, source->bytes);
    return EPI_OK;
}

/* Points the step at the parameters of its kind. */
static epi_status attach_parameters(const graph *g, const int *moved_to, stage_step *s)
{
    const node *n = s->source;
    if (has_access(s) || s->access.stored) s->step.access = &s->access;
    if (s->step.kind == EPI_STEP_TRANSFORM) {
        s->transform = n->transform;
        for (int i = 0; i < n->transform.axis_count; i++)
            s->transform.axes[i] = moved_to[n->transform.axes[i]];
        s->step.transform = &s->transform;
    } else if (s->step.kind == EPI_STEP_FIR) {
        s->fir = n->fir;
        s->step.fir = &s->fir;
    } else if (s->step.kind == EPI_STEP_IIR) {
        TRY(copy_coefficients(g, s));
        s->iir = n->iir;
        s->iir.coefficients = s->coefficients;
        s->step.iir = &s->iir;
    } else if (s->step.kind == EPI_STEP_MATRIX) {
        TRY(copy_coefficients(g, s));
        s->matrix = matrix_entries(n, s->coefficients);
        s->step.matrix = &s->matrix;
    }
    s->source = NULL;
    return EPI_OK;
}

static bool is_plain_access(const stage_step *s, const epi_transform *transform)
{
    if (!has_access(s) || !epi_type_is_float(s->access.stored) || s->access.hop ||
        s->access.padding != EPI_PAD_ZERO)
        return false;
    for (int d = 0; d < s->step.rank; d++)
        if (s->access.extent[d] != s->step.shape[d] && !is_transformed(transform, d)) return false;
    return true;
}

static void mark_if_plain(const task_options *options, stage *made)
{
    stage_step *s = made->steps;
    if (made->problem.step_count != 3 || !s[1].step.transform ||
        !is_plain_access(&s[0], &s[1].transform) || !is_plain_access(&s[2], &s[1].transform))
        return;
    made->problem.is_plain = true;
    made->problem.in_place = options->in_place;
    for (int i = 0; i < 3 && s[1].step.may_use_f16; i++)
        s[i].step.type = with_scalar(s[i].step.type, EPI_F16);
}

epi_status finish_stage(const partitioner *p, stage **result)
{
    const int count = p->draft->problem.step_count;
    const size_t bytes = sizeof(stage) + count * sizeof(stage_step);
    stage *made = *result = malloc(bytes);
    if (!made) return OUT_OF_MEMORY();
    memcpy(made, p->draft, bytes);
    made->driver_plan = NULL;
    made->problem.steps = made->step_list;
    made->pins = p->options->pins ? *p->options->pins : (epi_schedule){.size = sizeof made->pins};

    int moved_to[DIMS];
    squeeze(made, p->options->is_transform ? p->g->nodes->row_rank : 0, moved_to);
    for (int i = 0; i < count; i++) {
        made->step_list[i] = &made->steps[i].step;
        TRY(attach_parameters(p->g, moved_to, &made->steps[i]));
        if (made->steps[i].step.transform && pins_anything(&made->pins))
            made->problem.schedule = &made->pins;
    }
    mark_if_plain(p->options, made);
    return EPI_OK;
}
