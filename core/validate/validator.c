/* The validator: it runs the reference, walks the graph for error bounds, and compares. */
#include "validate/validator.h"

#include "graph/steps.h"
#include "validate/bounds.h"
#include "validate/snapshot.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static int64_t dot(const int64_t *at, const int64_t *stride)
{
    int64_t sum = 0;
    for (int d = 0; d < DIMS; d++) sum += at[d] * stride[d];
    return sum;
}

sample sample_at(const validator *v, int node_index, const int64_t *at)
{
    const node *n = &v->g->nodes[node_index];
    const kept_value *value = &v->values[node_index];
    sample made = {0};
    if (n->kind == EPI_STEP_CONSTANT) {
        const double *parts = constant_in_run(&n->value, &v->run);
        const bool is_single = epi_type_scalar(n->type) == EPI_F32;
        made.re = is_single ? (float)parts[0] : parts[0];
        made.im = is_single ? (float)parts[1] : parts[1];
    } else {
        const char *element = value->data + dot(at, value->stride);
        made.re = read_part(n->type, element, 0);
        made.im = read_part(n->type, element, 1);
    }
    made.radius = fmin(value->radius[dot(at, value->step)],
                       value->row_error[value->shape[0] > 1 ? at[0] : 0]);
    made.size = made.im == 0 ? fabsl(made.re) : sqrtl(made.re * made.re + made.im * made.im);
    return made;
}

void set_radius(const validator *v, int node_index, const int64_t *at, long double radius)
{
    const kept_value *value = &v->values[node_index];
    value->radius[dot(at, value->step)] = isnan(radius) ? INFINITY : (double)radius;
}

bool may_flush(const validator *v, epi_type type)
{
    const uint64_t keeps =
        epi_type_scalar(type) == EPI_F64 ? EPI_FEATURE_F64_SUBNORMALS : EPI_FEATURE_F32_SUBNORMALS;
    return epi_type_is_float(type) && !(v->context->info.features & keeps);
}

long double largest_finite(epi_type type)
{
    const epi_type scalar = epi_type_scalar(type);
    return scalar == EPI_F16 ? 65504 : scalar == EPI_F64 ? DBL_MAX : FLT_MAX;
}

/* ---- Memory ---- */

static allowance *allowance_at(const validator *v, int slot, int64_t byte)
{
    const region *area = v->work->operand[slot].area;
    return &v->stored[slot][(byte - area->low) / epi_type_size(area->type)];
}

/* The largest error that earlier stores may have left where a load reads. */
static double inherited_radius(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    double largest = 0;
    for (int earlier = 0; earlier < index && n->kind == EPI_STEP_LOAD; earlier++) {
        const node *other = &v->g->nodes[earlier];
        const bool is_operand = n->operand_count && n->operand[0] == earlier;
        if (!is_operand && (other->kind != EPI_STEP_STORE || !nodes_overlap(other, n))) continue;
        const kept_value *source = &v->values[is_operand ? earlier : other->operand[0]];
        for (int64_t i = 0; i < source->shape[0] * source->row_length; i++)
            largest = fmax(largest, source->radius[i]);
    }
    return largest;
}

void bound_load(const validator *v, int index)
{
    const epi_type type = v->g->nodes[index].type;
    const double inherited = inherited_radius(v, index);
    const long double least = may_flush(v, type) ? least_normal(type) : 0;
    if (!inherited && !least) return;
    int64_t at[DIMS] = {0};
    do {
        const sample x = sample_at(v, index, at);
        set_radius(v, index, at,
                   inherited + (fabsl(x.re) < least ? fabsl(x.re) : 0) +
                       (fabsl(x.im) < least ? fabsl(x.im) : 0));
    } while (next_index(at, v->values[index].shape));
}

/* Whether the store keeps the element at this index, and if so at which byte of its slot. */
static bool stored_byte(const node *store, const int64_t *at, int64_t *byte)
{
    const epi_access *access = &store->memory.access;
    int64_t element = 0;
    for (int d = 0; d < DIMS; d++) {
        const int64_t position = at[d] - access->first[d];
        if (position < 0 || position >= access->extent[d]) return false;
        element += position * access->stride[d];
    }
    *byte = store->memory.at.offset + element * epi_type_size(store->type);
    return true;
}

void bound_store(const validator *v, int index)
{
    const node *n = &v->g->nodes[index], *source = &v->g->nodes[n->operand[0]];
    const int slot = n->memory.at.index;
    const bool is_part = epi_type_size(n->type) < epi_type_size(v->work->operand[slot].area->type);
    int64_t at[DIMS] = {0}, byte;
    do {
        if (!stored_byte(n, at, &byte)) continue;
        allowance *allowed = allowance_at(v, slot, byte);
        const double radius = (double)sample_at(v, n->operand[0], at).radius;
        *allowed = (allowance){radius + (is_part ? allowed->radius : 0), INFINITY};
        if (isinf(radius) && source->kind == EPI_STEP_OP)
            allowed->ceiling =
                (double)ceiling_of_operation(source, sample_at(v, source->operand[0], at));
    } while (next_index(at, v->values[index].shape));
}

/* ---- The walk ---- */

/* Lowers each row's bound to the norm of its radii, where that is less. */
static void tighten_rows(const kept_value *value)
{
    for (int64_t row = 0; row < value->shape[0]; row++) {
        long double sum = 0;
        for (int64_t i = row * value->row_length; i < (row + 1) * value->row_length; i++)
            sum += (long double)value->radius[i] * value->radius[i];
        value->row_error[row] = fmin(value->row_error[row], (double)sqrtl(sum));
    }
}

static epi_status bound_node(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const array *kept = &v->work->target->reference.values[index];
    kept_value *value = &v->values[index];
    memcpy(value->shape, n->shape, sizeof n->shape);
    if (n->keeps_rows) kept = &n->memory;
    if (n->shape[0] > 1 && !n->keeps_rows)
        value->shape[0] = n->is_before_filter ? v->run.input_rows : v->run.rows;
    for (int d = 1; d < DIMS && n->kind == EPI_STEP_CONSTANT; d++) value->shape[d] = 1;
    value->row_length = 1;
    for (int d = 1; d < DIMS; d++) value->row_length *= value->shape[d];
    const bool is_unused = kept->access.stored == EPI_TYPE_DEFAULT && n->kind != EPI_STEP_CONSTANT;
    if (is_unused || value->shape[0] == 0) return EPI_OK;

    if (n->kind != EPI_STEP_STORE) {
        const int64_t count = count_of_shape(value->shape);
        const epi_access packed = packed_access(n->type, value->shape);
        for (int d = 0; d < DIMS; d++) {
            value->stride[d] =
                n->shape[d] > 1 ? kept->access.stride[d] * epi_type_size(n->type) : 0;
            value->step[d] = value->shape[d] > 1 ? packed.stride[d] : 0;
        }
        const void *memory =
            n->keeps_rows ? v->work->target->reference.tables[kept->at.index]->allocation.memory
                          : v->run.scratch.memory;
        value->data = (const char *)memory + kept->at.offset;
        value->radius = calloc(count + value->shape[0], sizeof(double));
        if (!value->radius) return OUT_OF_MEMORY();
        value->row_error = value->radius + count;
        for (int64_t row = 0; row < value->shape[0]; row++) value->row_error[row] = INFINITY;
    }
    step_row_of(n->kind)->bound(v, index);
    if (value->radius) tighten_rows(value);
    return EPI_OK;
}

/* ---- Comparing ---- */

static long double difference(long double actual, long double expected, epi_type type)
{
    if (actual == expected || (isnan(actual) && isnan(expected))) return 0;
    if (isnan(actual) || isnan(expected)) return INFINITY;
    if (isfinite(actual) && isfinite(expected)) return fabsl(actual - expected);
    /* A result within a few ulp of the largest number may round to either side of overflow. */
    const long double limit = largest_finite(type) * (1 + 2 * (long double)unit_roundoff(type));
    return fabsl(fmaxl(-limit, fminl(actual, limit)) - fmaxl(-limit, fminl(expected, limit)));
}

typedef struct comparison {
    const job_operand *operand;
    const char *actual, *expected; /* the slot's first element */
} comparison;

static long double error_at(const comparison *c, epi_type type, int64_t byte)
{
    long double squares = 0;
    for (int part = 0; part < 2; part++) {
        const long double error = difference(read_part(type, c->actual + byte, part),
                                             read_part(type, c->expected + byte, part), type);
        squares += error * error;
    }
    return sqrtl(squares);
}

static epi_status report(const validator *v, const comparison *c, int64_t byte, const char *what,
                         long double error, long double allowed)
{
    const region *area = c->operand->area;
    int64_t position = 0;
    byte -= (byte - area->low) % epi_type_size(area->type);
    while (position + 1 < area->count && region_offset(area, position) != byte) position++;
    char index[INDEX_TEXT_BYTES];
    format_index(area, position, index);
    const int digits = epi_type_size(epi_type_scalar(area->type)) > 4 ? 19 : 9;
    return FAIL(EPI_ERROR_VALIDATION,
                "%s differs from reference, worst at index %s of %s: %.*Lg%+.*Lgi and not "
                "%.*Lg%+.*Lgi. The %s error is %.3Lg, and %.3Lg is allowed",
                v->context->info.backend, index, c->operand->name, digits,
                read_part(area->type, c->actual + byte, 0), digits,
                read_part(area->type, c->actual + byte, 1), digits,
                read_part(area->type, c->expected + byte, 0), digits,
                read_part(area->type, c->expected + byte, 1), what, error, allowed);
}

static epi_status compare_elements(const validator *v, int slot, const comparison *c)
{
    const region *area = c->operand->area;
    int64_t worst = 0, unchecked = 0;
    long double worst_excess = 0;
    for (int64_t i = 0; i < area->count; i++) {
        const int64_t byte = region_offset(area, i);
        const allowance allowed = *allowance_at(v, slot, byte);
        const long double excess =
            isinf(allowed.radius) ? read_part(area->type, c->actual + byte, 0) - allowed.ceiling
                                  : error_at(c, area->type, byte) - allowed.radius;
        unchecked += isinf(allowed.radius) && !isfinite(allowed.ceiling);
        if (!(excess > worst_excess)) continue;
        worst = byte;
        worst_excess = excess;
    }
    if (unchecked)
        log_line(v->context->log, EPI_LOG_INFO,
                 "%" PRId64 " elements of %s are unchecked: NaN, infinities or rounding could make "
                 "them anything",
                 unchecked, c->operand->name);
    if (worst_excess == 0) return EPI_OK;
    return report(v, c, worst, "element's", error_at(c, area->type, worst),
                  allowance_at(v, slot, worst)->radius);
}

static epi_status compare_rows(const validator *v, int index, const comparison *c)
{
    const node *n = &v->g->nodes[index];
    const kept_value *source = &v->values[n->operand[0]];
    for (int later = index + 1; later < v->g->node_count; later++)
        if (v->g->nodes[later].kind == EPI_STEP_STORE && nodes_overlap(n, &v->g->nodes[later]))
            return EPI_OK;
    if (v->g->nodes[n->operand[0]].kind == EPI_STEP_CONSTANT) return EPI_OK;
    int64_t at[DIMS] = {0}, byte = 0, worst = 0;
    for (int64_t row = 0; row < source->shape[0]; row++) {
        long double squares = 0, largest = 0;
        for (int64_t i = 0; i < source->row_length; i++, next_index(at, source->shape)) {
            const long double error = stored_byte(n, at, &byte) ? error_at(c, n->type, byte) : 0;
            squares += error * error;
            if (error > largest) worst = byte;
            largest = fmaxl(largest, error);
        }
        /* The bound was rounded to a double, and may be exact. */
        if ((double)sqrtl(squares) > source->row_error[row] * (1 + 4 * DBL_EPSILON))
            return report(v, c, worst, "row's", sqrtl(squares), source->row_error[row]);
    }
    return EPI_OK;
}

static epi_status compare_slot(const validator *v, int slot, epi_ref after)
{
    const epi_ref expected = v->run.slot[slot];
    const comparison c = {&v->work->operand[slot], (char *)after.memory + after.offset,
                          (char *)expected.memory + expected.offset};
    TRY(compare_elements(v, slot, &c));
    for (int index = 0; index < v->g->node_count; index++) {
        const node *n = &v->g->nodes[index];
        if (n->kind == EPI_STEP_STORE && n->memory.at.index == slot)
            TRY(compare_rows(v, index, &c));
    }
    return EPI_OK;
}

static epi_status run_and_compare(validator *v, const epi_ref *after)
{
    if (!v->values || !v->run.scratch.memory) return OUT_OF_MEMORY();
    for (int slot = 0; slot < v->work->operand_count; slot++) {
        const region *area = v->work->operand[slot].area;
        if (!v->work->operand[slot].writes) continue;
        v->stored[slot] =
            calloc((area->high - area->low) / epi_type_size(area->type), sizeof(allowance));
        if (!v->stored[slot]) return OUT_OF_MEMORY();
    }
    TRY(tasks_run(&v->work->target->reference, NULL, &v->run));
    for (int index = 0; index < v->g->node_count; index++) TRY(bound_node(v, index));
    for (int slot = 0; slot < v->work->operand_count; slot++)
        if (v->stored[slot]) TRY(compare_slot(v, slot, after[slot]));
    return EPI_OK;
}

epi_status validate_job(const job *work, const epi_ref *before, const epi_ref *after)
{
    const graph *g = &work->target->checked;
    validator v = {work, g->context, g, *work->run,
                   .values = calloc(g->node_count, sizeof(kept_value))};
    v.run.slot = before;
    v.run.scratch = (epi_ref){aligned_alloc(64, work->target->reference.scratch_bytes + 64), 0};
    const epi_status status = run_and_compare(&v, after);
    for (int index = 0; v.values && index < g->node_count; index++) free(v.values[index].radius);
    for (int slot = 0; slot < EPI_MAX_SLOTS; slot++) free(v.stored[slot]);
    free(v.values);
    free(v.run.scratch.memory);
    return status;
}
