/* Validation mode for pipelines. The reference takes the steps in turn and keeps every value; from
 * those, each element gets a bound on how far a right backend's may lie from it.
 *
 * Each row also has a bound on the L2 norm of its errors. A transform's error may all fall in any
 * one element, but not in all at once, and a later transform must not count it that way. */
#include "plan/pipeline_plan.h"

#include "graph/fft_spec.h"
#include "validate/error_bounds.h"
#include "validate/snapshot.h"

#include <math.h>
#include <stdlib.h>

typedef struct value {
    region area; /* for this run's rows */
    epi_ref data;
    int64_t row_length;
    double *radius;    /* of each element; NULL in a constant */
    double *row_error; /* of each row */
} value;

/* What may be found at one place of a slot. The ceiling counts only under an infinite radius. */
typedef struct allowance {
    double radius, ceiling;
} allowance;

typedef struct judge {
    const pipeline_variant *plan;
    epi_launch run;
    const job_operand *operands;
    value *values;                    /* of each node */
    allowance *stored[EPI_MAX_SLOTS]; /* for each place in a slot, from its lowest */
    double largest[EPI_MAX_SLOTS];    /* radius of those */
} judge;

static long double finite_or_infinite(long double x)
{
    return isnan(x) ? INFINITY : x;
}

/* The position in a value of the element that meets this one of a shape that it broadcasts to. */
static int64_t position_in(const int64_t *shape, const int64_t *larger, int64_t position)
{
    int64_t found = 0, stride = 1;
    for (int d = LAST_DIM; d >= 0; d--) {
        if (larger[d] == 1) continue;
        if (shape[d] > 1) found += position % larger[d] * stride;
        position /= larger[d];
        stride *= shape[d];
    }
    return found;
}

static sample sample_at(const judge *j, int index, const int64_t *shape, int64_t position)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index];
    sample made = {0};
    if (n->kind == EPI_STEP_CONSTANT) {
        double parts[2];
        read_constant_value(&n->value, &j->run, parts);
        const bool is_single = epi_type_scalar(n->type) == EPI_F32;
        made.re = is_single ? (float)parts[0] : parts[0];
        made.im = is_single ? (float)parts[1] : parts[1];
    } else {
        position = position_in(v->area.shape, shape, position);
        made.re = read_part(&v->area, v->data, position, 0);
        made.im = read_part(&v->area, v->data, position, 1);
        made.radius = fminl(v->radius[position], v->row_error[position / v->row_length]);
    }
    made.size = sqrtl(made.re * made.re + made.im * made.im);
    return made;
}

static long double row_error_of(const judge *j, int index, int64_t row)
{
    const value *v = &j->values[index];
    return v->row_error ? v->row_error[v->area.shape[0] > 1 ? row : 0] : 0;
}

/* Lowers each row's bound to the norm of its radii, where that is less. */
static void tighten_rows(value *v)
{
    for (int64_t row = 0; row < v->area.shape[0]; row++) {
        long double sum = 0;
        for (int64_t i = row * v->row_length; i < (row + 1) * v->row_length; i++)
            sum += (long double)v->radius[i] * v->radius[i];
        v->row_error[row] = (double)fminl(finite_or_infinite(v->row_error[row]), sqrtl(sum));
    }
}

static void bound_load(const judge *j, int index)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index];
    const double stored = n->memory.at.kind == HOME_SLOT ? j->largest[n->memory.at.index] : 0;
    for (int64_t i = 0; i < v->area.count; i++) {
        const long double size = sample_at(j, index, v->area.shape, i).size;
        const bool may_flush =
            is_arithmetic(n->type) && size > 0 && size < 2 * least_normal(n->type);
        v->radius[i] = stored + (may_flush ? (double)size : 0);
    }
}

static void bound_operation(const judge *j, int index, int64_t row)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index];
    long double steepest[EPI_MAX_OPERANDS] = {0}, extras = 0;
    for (int64_t i = row * v->row_length; i < (row + 1) * v->row_length; i++) {
        sample operand[EPI_MAX_OPERANDS] = {0};
        for (int k = 0; k < n->operand_count; k++)
            operand[k] = sample_at(j, n->operand[k], v->area.shape, i);
        const growth g = growth_of_operation(n, operand, sample_at(j, index, v->area.shape, i));
        long double radius = g.extra;
        for (int k = 0; k < n->operand_count; k++) {
            if (operand[k].radius == 0) continue;
            radius += g.slope[k] * operand[k].radius;
            steepest[k] = fmaxl(steepest[k], finite_or_infinite(g.slope[k]));
        }
        v->radius[i] = (double)finite_or_infinite(radius);
        extras += g.extra * g.extra;
    }
    long double error = sqrtl(extras);
    for (int k = 0; k < n->operand_count; k++) {
        const int64_t length = j->values[n->operand[k]].row_length;
        error += steepest[k] * row_error_of(j, n->operand[k], row) *
                 sqrtl((long double)v->row_length / length);
    }
    v->row_error[row] = (double)error;
}

static void bound_transform(const judge *j, int index, int64_t row)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index], *in = &j->values[n->operand[0]];
    long double squares = 0;
    for (int64_t i = row * in->row_length; i < (row + 1) * in->row_length; i++)
        squares += powl(sample_at(j, n->operand[0], in->area.shape, i).size, 2);
    const double points =
        logical_points(&n->transform, n->transform.kind == EPI_C2R ? n->shape : in->area.shape);
    const long double gain = fabs(n->transform.scale) * sqrt(2 * points);
    const long double relative =
        ROUNDOFFS_ALLOWED * unit_roundoff(n->type) * sqrt(fmax(1, log2(points)));
    const long double underflow = least_normal(n->type) * (1 + gain) * sqrtl(2 * v->row_length);
    const long double error =
        gain * (row_error_of(j, n->operand[0], row) + relative * sqrtl(squares)) + underflow;
    v->row_error[row] = (double)finite_or_infinite(error);
    for (int64_t i = row * v->row_length; i < (row + 1) * v->row_length; i++)
        v->radius[i] = v->row_error[row];
}

/* Bounds the results of the line whose first element has this position in `shape`, and gives the
 * rounding error of the last. */
static long double bound_line(const judge *j, int index, const int64_t *shape, int64_t start,
                              int64_t stride)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index];
    const bool has_winner = n->op == EPI_OP_ARGMIN || n->op == EPI_OP_ARGMAX;
    const int64_t won = has_winner ? (int64_t)sample_at(j, index, shape, start).re : 0;
    const sample winner = sample_at(j, n->operand[0], shape, start + won * stride);
    tally sum = {0};
    long double rounding = 0;
    for (int64_t i = 0; i < shape[n->axis]; i++) {
        const int64_t position = start + i * stride;
        sample operand[EPI_MAX_OPERANDS] = {0};
        for (int k = 0; k < n->operand_count; k++)
            operand[k] = sample_at(j, n->operand[k], shape, position);
        tally_element(n, operand, i == won ? NULL : &winner, &sum);
        if (n->op != EPI_OP_CUMSUM && i + 1 < shape[n->axis]) continue;
        rounding = rounding_of_reduction(n, &sum, sample_at(j, index, shape, position));
        v->radius[position_in(v->area.shape, shape, position)] =
            (double)finite_or_infinite(sum.radius + rounding);
    }
    return rounding;
}

static void bound_reduction(const judge *j, int index)
{
    const node *n = &j->plan->steps.nodes[index];
    const value *v = &j->values[index];
    int64_t shape[PIPE_DIMS], stride = 1;
    work_shape(&j->plan->steps, n, shape);
    apply_limit(limit_of_batch(shape), j->run.rows, shape);
    for (int d = n->axis + 1; d < PIPE_DIMS; d++) stride *= shape[d];
    const int64_t length = shape[n->axis], lines = count_of_shape(shape) / length;

    /* By the Cauchy-Schwarz inequality, a sum within rows stretches their errors by sqrt(length).
     */
    const bool sums_within_rows = n->op == EPI_OP_SUM && n->axis > 0;
    const int64_t rows = sums_within_rows ? shape[0] : 1;
    for (int64_t row = 0; row < rows; row++) {
        long double roundings = 0;
        for (int64_t line = row * (lines / rows); line < (row + 1) * (lines / rows); line++)
            roundings += powl(bound_line(j, index, shape,
                                         line / stride * stride * length + line % stride, stride),
                              2);
        if (sums_within_rows)
            v->row_error[row] =
                (double)(sqrtl(length) * row_error_of(j, n->operand[0], row) + sqrtl(roundings));
    }
}

static void bound_store(judge *j, const node *n)
{
    const int slot = n->memory.at.index, size = epi_type_size(n->type);
    const int64_t *shape = j->values[n->operand[0]].area.shape;
    const node *source = &j->plan->steps.nodes[n->operand[0]];
    region area = n->area;
    apply_limit(n->limit, j->run.rows, area.shape);
    for (int64_t i = 0; i < count_of_shape(area.shape); i++) {
        int64_t position = 0, stride = 1, rest = i;
        for (int d = LAST_DIM; d >= 0; stride *= shape[d], rest /= area.shape[d--])
            position += (rest % area.shape[d] + n->memory.access.first[d]) * stride;
        const double radius = (double)sample_at(j, n->operand[0], shape, position).radius;
        const int64_t byte = n->memory.at.offset + region_offset(&area, i);
        allowance *allowed = &j->stored[slot][(byte - j->operands[slot].area->low) / size];
        *allowed = (allowance){radius, INFINITY};
        if (isinf(radius) && source->kind == EPI_STEP_OP)
            allowed->ceiling = (double)ceiling_of_operation(
                source, sample_at(j, source->operand[0], shape, position));
        j->largest[slot] = fmax(j->largest[slot], radius);
    }
}

static epi_status bound_node(judge *j, int index)
{
    const node *n = &j->plan->steps.nodes[index];
    const array *kept = &j->plan->reference.values[index];
    value *v = &j->values[index];
    v->area = (region){.type = n->type, .rank = PIPE_DIMS};
    memcpy(v->area.shape, n->shape, sizeof n->shape);
    memcpy(v->area.stride, kept->access.stride, sizeof n->shape);
    apply_limit(limit_of_batch(n->shape), j->run.rows, v->area.shape);
    v->area.count = count_of_shape(v->area.shape);
    v->row_length = count_of_shape(n->shape) / n->shape[0];
    if (n->kind == EPI_STEP_STORE) bound_store(j, n);
    const bool is_unused = kept->access.stored == EPI_TYPE_DEFAULT;
    if (is_unused || n->kind == EPI_STEP_STORE || n->kind == EPI_STEP_CONSTANT) return EPI_OK;

    v->data = (epi_ref){j->run.scratch.memory, kept->at.offset};
    v->radius = calloc(v->area.count + v->area.shape[0], sizeof(double));
    if (!v->radius) return OUT_OF_MEMORY();
    v->row_error = v->radius + v->area.count;
    for (int64_t row = 0; row < v->area.shape[0]; row++) {
        v->row_error[row] = INFINITY;
        if (n->kind == EPI_STEP_OP) bound_operation(j, index, row);
        if (n->kind == EPI_STEP_TRANSFORM) bound_transform(j, index, row);
    }
    if (n->kind == EPI_STEP_LOAD) bound_load(j, index);
    if (n->kind == EPI_STEP_REDUCE) bound_reduction(j, index);
    tighten_rows(v);
    return EPI_OK;
}

static long double part_error(long double actual, long double expected)
{
    if (actual == expected || (isnan(actual) && isnan(expected))) return 0;
    return finite_or_infinite(fabsl(actual - expected));
}

static epi_status compare_slot(const judge *j, int slot, epi_ref actual)
{
    const epi_context *context = j->plan->base.context;
    const region *area = j->operands[slot].area;
    const epi_ref expected = j->run.slot[slot];
    int64_t worst = -1, unchecked = 0;
    long double worst_excess = 0;
    for (int64_t i = 0; i < area->count; i++) {
        const allowance allowed =
            j->stored[slot][(region_offset(area, i) - area->low) / epi_type_size(area->type)];
        const long double real = read_part(area, actual, i, 0);
        const long double error =
            hypotl(part_error(real, read_part(area, expected, i, 0)),
                   part_error(read_part(area, actual, i, 1), read_part(area, expected, i, 1)));
        const long double excess =
            isinf(allowed.radius) ? real - allowed.ceiling : error - allowed.radius;
        unchecked += isinf(allowed.radius) && !isfinite(allowed.ceiling);
        if (!(excess > worst_excess)) continue;
        worst = i;
        worst_excess = excess;
    }
    if (unchecked)
        log_line(context->log, EPI_LOG_INFO,
                 "%" PRId64 " elements of slot %d are unchecked: rounding could make them anything",
                 unchecked, slot);
    if (worst < 0) return EPI_OK;
    char index[INDEX_TEXT_BYTES];
    format_index(area, worst, index);
    return FAIL(EPI_ERROR_VALIDATION,
                "%s differs from reference, worst at index %s of slot %d: %.9Lg%+.9Lgi and not "
                "%.9Lg%+.9Lgi, which is %.3Lg further than the steps allow",
                context->info.backend, index, slot, read_part(area, actual, worst, 0),
                read_part(area, actual, worst, 1), read_part(area, expected, worst, 0),
                read_part(area, expected, worst, 1), worst_excess);
}

static epi_status run_and_compare(judge *j, const epi_ref *after)
{
    const pipeline_variant *plan = j->plan;
    if (!j->values || !j->run.scratch.memory) return OUT_OF_MEMORY();
    for (int slot = 0; slot < plan->base.slot_count; slot++) {
        const region *area = j->operands[slot].area;
        if (!j->operands[slot].writes) continue;
        j->stored[slot] =
            calloc((area->high - area->low) / epi_type_size(area->type), sizeof(allowance));
        if (!j->stored[slot]) return OUT_OF_MEMORY();
    }
    TRY(schedule_run(&plan->reference, NULL, &j->run));
    for (int index = 0; index < plan->steps.node_count; index++) TRY(bound_node(j, index));
    for (int slot = 0; slot < plan->base.slot_count; slot++)
        if (j->stored[slot]) TRY(compare_slot(j, slot, after[slot]));
    return EPI_OK;
}

epi_status judge_pipeline(const variant *self, epi_context *reference, const epi_launch *before,
                          const epi_ref *after, const job_operand *operands)
{
    (void)reference; /* the plan has its schedule there already */
    const pipeline_variant *plan = (const pipeline_variant *)self;
    judge j = {plan, *before, operands, .values = calloc(plan->steps.node_count, sizeof(value))};
    j.run.scratch = (epi_ref){aligned_alloc(64, plan->reference.scratch_bytes), 0};
    const epi_status status = run_and_compare(&j, after);
    for (int index = 0; j.values && index < plan->steps.node_count; index++)
        free(j.values[index].radius);
    for (int slot = 0; slot < EPI_MAX_SLOTS; slot++) free(j.stored[slot]);
    free(j.values);
    free(j.run.scratch.memory);
    return status;
}
