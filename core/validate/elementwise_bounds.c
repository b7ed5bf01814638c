/* The error bounds of element-wise steps. */
#include "validate/bounds.h"

#include "graph/operations.h"
#include "validate/snapshot.h"

#include <math.h>

#define PI 3.14159265358979323846L

/* The result's error is at most `extra`, and slope[i] times that of each operand. */
typedef struct sensitivity {
    long double slope[EPI_MAX_OPERANDS], extra;
} sensitivity;

static const sensitivity unbounded = {.extra = INFINITY};

/* The least magnitude that the element may have; not positive if it may be zero. */
static long double clearance(sample a)
{
    return a.size - a.radius;
}

bool may_cross(sample a, sample level)
{
    return a.radius + level.radius > 0 && !(fabsl(a.re - level.re) > a.radius + level.radius);
}

static bool may_cross_branch_cut(long double x, long double y, long double radius)
{
    return radius > 0 && x <= radius && fabsl(y) <= radius;
}

static sensitivity sensitivity_of_angle(long double x, long double y, long double radius)
{
    const long double least = hypotl(x, y) - radius;
    if (may_cross_branch_cut(x, y, radius) || least <= 0) return (sensitivity){.extra = 2 * PI};
    return (sensitivity){{1 / least, 1 / least}, 0};
}

static sensitivity sensitivity_of_logarithm(sample a, long double factor)
{
    return clearance(a) > 0 ? (sensitivity){{factor / clearance(a)}, 0} : unbounded;
}

static sensitivity sensitivity_of_power(sample base, sample exponent, sample result)
{
    if (clearance(base) <= 0 || (base.re < 0 && exponent.radius > 0)) return unbounded;
    const long double of_logarithm =
        (exponent.size + exponent.radius) * base.radius / clearance(base) +
        fabsl(logl(base.size)) * exponent.radius;
    return (sensitivity){.extra = result.size * expm1l(of_logarithm)};
}

/* What the operands' errors become, before the operation rounds. Some operand has one. */
static sensitivity propagate(const node *n, const sample *operand, sample result)
{
    const sample a = operand[0], b = operand[1], c = operand[2];
    switch (op_row_of(n->op)->slope) {
    case SLOPE_UNKNOWN: break;
    case SLOPE_UNIT: return (sensitivity){{1, 1, 1}, 0};
    case SLOPE_SQUARE: return (sensitivity){{2 * a.size + a.radius}, 0};
    case SLOPE_PRODUCT: return (sensitivity){{b.size + b.radius, a.size, 1}, 0};
    case SLOPE_QUOTIENT:
        if (clearance(b) <= 0) break;
        return (sensitivity){{1 / clearance(b), a.size / b.size / clearance(b)}, 0};
    case SLOPE_ROOT:
        if (may_cross_branch_cut(a.re, a.im, a.radius) || clearance(a) <= 0) break;
        return (sensitivity){{1 / sqrtl(clearance(a))}, 0};
    case SLOPE_CUBE_ROOT:
        if (clearance(a) <= 0) return (sensitivity){.extra = 2 * cbrtl(2 * a.radius)};
        return (sensitivity){{result.size / a.size}, 0};
    case SLOPE_ANGLE:
        return n->operand_count == 1 ? sensitivity_of_angle(a.re, a.im, a.radius)
                                     : sensitivity_of_angle(b.re, a.re, a.radius + b.radius);
    case SLOPE_POLAR: return (sensitivity){{1, a.size}, 0};
    case SLOPE_EXPONENTIAL: return (sensitivity){{expl(a.re + a.radius)}, 0};
    case SLOPE_LOGARITHM:
        return sensitivity_of_logarithm(a, n->op == EPI_OP_LOG     ? 1
                                           : n->op == EPI_OP_LOG10 ? 1 / logl(10)
                                                                   : 10 / logl(10));
    case SLOPE_POWER: return sensitivity_of_power(a, b, result);
    case SLOPE_STAIRS: return (sensitivity){{1}, 1};
    case SLOPE_THRESHOLD: return (sensitivity){{1, 0, 1}, may_cross(a, b) ? fabsl(a.re - c.re) : 0};
    case SLOPE_COMPARISON: return (sensitivity){.extra = may_cross(a, b)};
    case SLOPE_SELECTION:
        if (may_cross(a, (sample){0}))
            return (sensitivity){{0, 1, 1}, hypotl(b.re - c.re, b.im - c.im)};
        return (sensitivity){{0, a.re != 0, a.re == 0}, 0};
    }
    return unbounded;
}

static bool is_exact(const node *n)
{
    const exactness rule = op_row_of(n->op)->exactness;
    return !epi_type_is_float(n->type) || rule == ALWAYS_EXACT ||
           (rule == EXACT_FOR_REALS && !epi_type_is_complex(n->type));
}

/* How far two results may differ by rounding, where the terms have this size. */
static long double rounding_of(epi_type type, long double size)
{
    if (!epi_type_is_float(type)) return 1 + epi_type_is_complex(type);
    const long double roundoffs = is_arithmetic(type) ? ROUNDOFFS_ALLOWED : 2;
    return roundoffs * unit_roundoff(type) * size + 2 * least_normal(type);
}

/* The size of the terms that are rounded. A product that is not fused rounds before a sum cancels
 * it. */
static long double size_of_terms(const node *n, const sample *operand, sample result)
{
    if (n->op != EPI_OP_ADD_PRODUCT) return result.size;
    return result.size + operand[0].size * operand[1].size + operand[2].size;
}

/* For operands that are the same on every backend. */
static long double certain_radius(const validator *v, const node *n, const sample *operand,
                                  sample result)
{
    const long double size = size_of_terms(n, operand, result), largest = largest_finite(n->type);
    const bool has_finite_operands = isfinite(operand[0].size + operand[1].size + operand[2].size);
    const bool is_complex =
        epi_type_is_complex(n->type) || epi_type_is_complex(v->g->nodes[n->operand[0]].type);
    const bool mixes_parts = is_complex && op_row_of(n->op)->mixes_parts;
    if (!epi_type_is_float(n->type)) return 0;
    if (mixes_parts && !has_finite_operands) return INFINITY;
    if (is_exact(n)) {
        const long double least = may_flush(v, n->type) ? least_normal(n->type) : 0;
        return (fabsl(result.re) < least ? fabsl(result.re) : 0) +
               (fabsl(result.im) < least ? fabsl(result.im) : 0);
    }
    /* Whether a term on the way overflows depends on how the formula is arranged. */
    if ((mixes_parts || n->op == EPI_OP_ADD_PRODUCT) && has_finite_operands &&
        !(size <= largest / 2))
        return INFINITY;
    /* A product that is not fused can overflow, and then cancel an infinite addend. */
    const long double product = operand[0].size * operand[1].size;
    if (n->op == EPI_OP_ADD_PRODUCT && isfinite(product) && product > largest) return INFINITY;
    if (isnan(result.size) || (isinf(result.size) && !has_finite_operands)) return 0;
    return rounding_of(n->type, fminl(isfinite(size) ? size : result.size, largest));
}

static sensitivity sensitivity_of_operation(const validator *v, const node *n,
                                            const sample *operand, sample result)
{
    if (operand[0].radius + operand[1].radius + operand[2].radius == 0)
        return (sensitivity){.extra = certain_radius(v, n, operand, result)};
    sensitivity made = propagate(n, operand, result);
    long double spread = made.extra = ldexpl(made.extra, -n->scale);
    for (int i = 0; i < n->operand_count; i++) {
        made.slope[i] = ldexpl(made.slope[i], -n->scale);
        if (operand[i].radius > 0 && made.slope[i] != 0)
            spread += made.slope[i] * operand[i].radius;
    }
    const slope_rule rule = op_row_of(n->op)->slope;
    if (rule == SLOPE_COMPARISON || rule == SLOPE_SELECTION) return made; /* they do not round */
    const long double size = size_of_terms(n, operand, result) + spread;
    made.extra += rounding_of(n->type, size);
    if (epi_type_is_float(n->type) && !(size + made.extra < largest_finite(n->type)))
        return unbounded;
    return made;
}

void bound_operation(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const kept_value *value = &v->values[index];
    int64_t at[DIMS] = {0};
    for (int64_t row = 0; row < value->shape[0]; row++) {
        long double steepest[EPI_MAX_OPERANDS] = {0}, extras = 0;
        for (int64_t i = 0; i < value->row_length; i++, next_index(at, value->shape)) {
            sample operand[EPI_MAX_OPERANDS] = {0};
            for (int k = 0; k < n->operand_count; k++) operand[k] = sample_at(v, n->operand[k], at);
            const sensitivity g = sensitivity_of_operation(v, n, operand, sample_at(v, index, at));
            long double radius = g.extra;
            for (int k = 0; k < n->operand_count; k++) {
                if (operand[k].radius == 0 || g.slope[k] == 0) continue;
                radius += g.slope[k] * operand[k].radius;
                steepest[k] = isnan(g.slope[k]) ? INFINITY : fmaxl(steepest[k], g.slope[k]);
            }
            set_radius(v, index, at, radius);
            extras += g.extra * g.extra;
        }
        long double error = sqrtl(extras);
        for (int k = 0; k < n->operand_count; k++) {
            const kept_value *in = &v->values[n->operand[k]];
            if (steepest[k] == 0) continue;
            error += steepest[k] * in->row_error[in->shape[0] > 1 ? row : 0] *
                     sqrtl((long double)value->row_length / in->row_length);
        }
        value->row_error[row] = isnan(error) ? INFINITY : (double)error;
    }
}

void bound_ramp(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    if (!epi_type_is_float(n->type)) return;
    int64_t at[DIMS] = {0};
    const sample start = sample_at(v, n->operand[0], at), step = sample_at(v, n->operand[1], at);
    do {
        const long double i = (long double)at[n->axis], size = start.size + step.size * i;
        set_radius(v, index, at,
                   size <= largest_finite(n->type) / 2
                       ? rounding_of(n->type, 2 * size) + start.radius + step.radius * i
                       : INFINITY);
    } while (next_index(at, v->values[index].shape));
}

void bound_oscillator(const validator *v, int index)
{
    int64_t at[DIMS] = {0};
    do set_radius(v, index, at, rounding_of(v->g->nodes[index].type, 1));
    while (next_index(at, v->values[index].shape));
}

long double ceiling_of_operation(const node *n, sample operand)
{
    const long double most =
        2 * (operand.size + operand.radius); /* doubled to allow for rounding */
    if (!is_arithmetic(n->type)) return INFINITY;
    switch (n->op) {
    case EPI_OP_LOG: return logl(most);
    case EPI_OP_LOG10: return log10l(most);
    case EPI_OP_DECIBELS: return 10 * log10l(most);
    case EPI_OP_SQRT: return sqrtl(most);
    default: return INFINITY;
    }
}
