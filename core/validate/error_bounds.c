/* Error bounds of the signal operations. */
#include "validate/error_bounds.h"

#include "validate/snapshot.h"

#include <float.h>
#include <math.h>

#define PI 3.14159265358979323846L

static const growth unbounded = {.extra = INFINITY};

/* The least magnitude that the element may have; not positive if it may be zero. */
static long double clearance(sample a)
{
    return a.size - a.radius;
}

static bool may_cross(sample a, sample level)
{
    return a.radius + level.radius > 0 && fabsl(a.re - level.re) <= a.radius + level.radius;
}

static bool may_cross_branch_cut(long double x, long double y, long double radius)
{
    return radius > 0 && x <= radius && fabsl(y) <= radius;
}

static growth growth_of_angle(long double x, long double y, long double radius)
{
    const long double least = hypotl(x, y) - radius;
    if (may_cross_branch_cut(x, y, radius) || least <= 0) return (growth){.extra = 2 * PI};
    return (growth){{1 / least, 1 / least}, 0};
}

static growth growth_of_logarithm(sample a, long double factor)
{
    return clearance(a) > 0 ? (growth){{factor / clearance(a)}, 0} : unbounded;
}

static growth growth_of_power(sample base, sample exponent, sample result)
{
    if (clearance(base) <= 0 || (base.re < 0 && exponent.radius > 0)) return unbounded;
    const long double of_logarithm =
        (exponent.size + exponent.radius) * base.radius / clearance(base) +
        fabsl(logl(base.size)) * exponent.radius;
    return (growth){.extra = result.size * expm1l(of_logarithm)};
}

/* What the operands' errors become, before the operation rounds. Some operand has one. */
static growth propagate(const node *n, const sample *operand, sample result)
{
    const sample a = operand[0], b = operand[1], c = operand[2];
    switch (n->op) {
    case EPI_OP_SQR:
    case EPI_OP_POWER: return (growth){{2 * a.size + a.radius}, 0};
    case EPI_OP_MUL:
    case EPI_OP_MUL_CONJ:
    case EPI_OP_ADD_PRODUCT: return (growth){{b.size + b.radius, a.size, 1}, 0};
    case EPI_OP_DIV:
        if (clearance(b) <= 0) return unbounded;
        return (growth){{1 / clearance(b), a.size / b.size / clearance(b)}, 0};
    case EPI_OP_SQRT:
        if (may_cross_branch_cut(a.re, a.im, a.radius) || clearance(a) <= 0) return unbounded;
        return (growth){{1 / sqrtl(clearance(a))}, 0};
    case EPI_OP_CBRT:
        if (clearance(a) <= 0) return (growth){.extra = 2 * cbrtl(2 * a.radius)};
        return (growth){{result.size / a.size}, 0};
    case EPI_OP_PHASE: return growth_of_angle(a.re, a.im, a.radius);
    case EPI_OP_ATAN2: return growth_of_angle(b.re, a.re, a.radius + b.radius);
    case EPI_OP_FROM_POLAR: return (growth){{1, a.size}, 0};
    case EPI_OP_EXP: return (growth){{expl(a.re + a.radius)}, 0};
    case EPI_OP_LOG: return growth_of_logarithm(a, 1);
    case EPI_OP_LOG10: return growth_of_logarithm(a, 1 / logl(10));
    case EPI_OP_DECIBELS: return growth_of_logarithm(a, 10 / logl(10));
    case EPI_OP_POW: return growth_of_power(a, b, result);
    case EPI_OP_FLOOR:
    case EPI_OP_CEIL:
    case EPI_OP_TRUNC:
    case EPI_OP_ROUND: return (growth){{1}, 1};
    case EPI_OP_THRESHOLD_BELOW:
    case EPI_OP_THRESHOLD_ABOVE:
        return (growth){{1, 0, 1}, may_cross(a, b) ? fabsl(a.re - c.re) : 0};
    case EPI_OP_AND:
    case EPI_OP_OR:
    case EPI_OP_XOR:
    case EPI_OP_SHIFT_LEFT:
    case EPI_OP_SHIFT_RIGHT: return unbounded;
    default: return (growth){{1, 1, 1}, 0}; /* sums, choices, parts, turns and conversions */
    }
}

/* Whether the operation gives every backend the same bits from the same operands. */
static bool is_exact(const node *n)
{
    switch (n->op) {
    case EPI_OP_MIN:
    case EPI_OP_MAX:
    case EPI_OP_ABS:
    case EPI_OP_NEG:
    case EPI_OP_REAL:
    case EPI_OP_IMAG:
    case EPI_OP_COMPOSE:
    case EPI_OP_CLAMP:
    case EPI_OP_CONVERT: return true;
    default: return !epi_type_is_float(n->type);
    }
}

static long double rounding_of(epi_type type, long double size)
{
    if (!epi_type_is_float(type)) return 1 + epi_type_is_complex(type);
    const long double largest = epi_type_scalar(type) == EPI_F16   ? 65504
                                : epi_type_scalar(type) == EPI_F64 ? DBL_MAX
                                                                   : FLT_MAX;
    const long double roundoffs = is_arithmetic(type) ? ROUNDOFFS_ALLOWED : 2;
    const long double error = roundoffs * unit_roundoff(type) * size + 2 * least_normal(type);
    return size + error < largest ? error : INFINITY;
}

growth growth_of_operation(const node *n, const sample *operand, sample result)
{
    const bool is_certain = operand[0].radius + operand[1].radius + operand[2].radius == 0;
    if (is_certain && is_exact(n)) return (growth){0};
    growth made = is_certain ? (growth){0} : propagate(n, operand, result);
    long double size = result.size;
    for (int i = 0; i < n->operand_count; i++) {
        made.slope[i] = ldexpl(made.slope[i], -n->scale);
        if (operand[i].radius > 0) size += made.slope[i] * operand[i].radius;
    }
    /* A product that is not fused rounds before the sum cancels it. */
    if (n->op == EPI_OP_ADD_PRODUCT) size += operand[0].size * operand[1].size;
    made.extra = ldexpl(made.extra, -n->scale) + rounding_of(n->type, size);
    return made;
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

void tally_element(const node *n, const sample *operand, const sample *winner, tally *sum)
{
    const sample a = operand[0], b = operand[1];
    const bool is_product = n->op == EPI_OP_DOT || n->op == EPI_OP_DOT_CONJ;
    sum->count++;
    sum->terms += is_product ? a.size * b.size : a.size + b.size;
    sum->largest = fmaxl(sum->largest, a.size + b.size);
    switch (n->op) {
    case EPI_OP_DOT:
    case EPI_OP_DOT_CONJ: sum->radius += (b.size + b.radius) * a.radius + a.size * b.radius; break;
    case EPI_OP_MEAN:
    case EPI_OP_REDUCE_MIN:
    case EPI_OP_REDUCE_MAX:
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_MAX: sum->radius = fmaxl(sum->radius, a.radius + b.radius); break;
    case EPI_OP_STDDEV: sum->radius = fmaxl(sum->radius, 2 * a.radius); break;
    case EPI_OP_NORM_L2:
    case EPI_OP_NORM_DIFF_L2: sum->radius = hypotl(sum->radius, a.radius + b.radius); break;
    case EPI_OP_ARGMIN:
    case EPI_OP_ARGMAX:
        if (isinf(a.radius) || (winner && may_cross(a, *winner))) sum->radius = INFINITY;
        break;
    case EPI_OP_COUNT_IN_RANGE: sum->radius += may_cross(a, b) || may_cross(a, operand[2]); break;
    case EPI_OP_ZERO_CROSSINGS: sum->radius += 2 * may_cross(a, (sample){0}); break;
    default: sum->radius += a.radius + b.radius; break;
    }
}

long double rounding_of_reduction(const node *n, const tally *sum, sample result)
{
    if (!epi_type_is_float(n->type) || n->op == EPI_OP_REDUCE_MIN || n->op == EPI_OP_REDUCE_MAX)
        return 0;
    const bool sums_terms = n->op == EPI_OP_SUM || n->op == EPI_OP_CUMSUM || n->op == EPI_OP_DOT ||
                            n->op == EPI_OP_DOT_CONJ;
    const long double size = sums_terms ? sum->terms : result.size + sum->largest;
    /* Squares that underflow are lost from a norm or a deviation. */
    const long double lost = sums_terms ? 0 : sqrtl(sum->count * least_normal(n->type));
    return rounding_of(n->type, size) * log2l(sum->count + 1) + lost;
}
