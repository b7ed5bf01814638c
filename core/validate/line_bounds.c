/* The error bounds of the steps that work along an axis. */
#include "validate/bounds.h"

#include "design/design.h"

#include "validate/snapshot.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

/* A transform's error on random data stays within 2.5 u sqrt(log2 N). Short or contrived data goes
 * further. */
#define TRANSFORM_ROUNDOFFS 10

static long double product_radius(sample a, sample b)
{
    return a.radius + b.radius == 0 ? 0 : (b.size + b.radius) * a.radius + a.size * b.radius;
}

/* The error of a sum of so many terms, whose magnitudes add up to `mass`, in any order. */
static long double serial_sum_radius(epi_type type, long double terms, long double mass)
{
    if (!(mass <= largest_finite(type) / 2)) return INFINITY;
    return (ROUNDOFFS_ALLOWED + terms) * unit_roundoff(type) * mass +
           4 * terms * least_normal(type);
}

/* ---- Reductions and scans ---- */

/* What a reduction has met so far. */
typedef struct tally {
    long double count, radius, mass;
    bool has_non_finite;
} tally;

/* `winner` is the element that an argmin or argmax chose, or NULL at that very element. */
static void add_term(const node *n, sample a, sample b, const sample *winner, tally *sum)
{
    const long double size = n->operand_count == 2 ? a.size * b.size : a.size;
    sum->count++;
    sum->has_non_finite |= !isfinite(size);
    if (isfinite(size) && n->op != EPI_OP_NORM_L2) sum->mass += size;
    if (n->operand_count == 2)
        sum->radius += product_radius(a, b);
    else if (n->op == EPI_OP_SUM || n->op == EPI_OP_CUMSUM)
        sum->radius += a.radius;
    else if (n->op == EPI_OP_NORM_L2)
        sum->radius = hypotl(sum->radius, a.radius);
    else if (n->op != EPI_OP_ARGMIN && n->op != EPI_OP_ARGMAX)
        sum->radius = fmaxl(sum->radius, n->op == EPI_OP_STDDEV ? 2 * a.radius : a.radius);
    else if (isinf(a.radius) || (winner && may_cross(a, *winner)))
        sum->radius = INFINITY;
}

static long double rounding_of_reduction(const validator *v, const node *n, const tally *sum,
                                         sample result)
{
    if (!epi_type_is_float(n->type) || n->op == EPI_OP_REDUCE_MIN || n->op == EPI_OP_REDUCE_MAX)
        return 0;
    const long double largest = largest_finite(n->type);
    if (sum->has_non_finite) {
        const bool mixes_parts = epi_type_is_complex(v->g->nodes[n->operand[0]].type) &&
                                 n->op != EPI_OP_SUM && n->op != EPI_OP_CUMSUM;
        if (mixes_parts || sum->radius > 0 || sum->mass > largest / 2) return INFINITY;
    }
    const bool averages = n->op == EPI_OP_MEAN || n->op == EPI_OP_STDDEV;
    const long double size = sum->mass / (averages ? sum->count : 1) +
                             (isnan(result.size) ? 0 : fminl(result.size, largest));
    if (sum->radius > 0 && size + sum->radius > largest) return INFINITY;
    return (ROUNDOFFS_ALLOWED + 4 * log2l(sum->count)) * unit_roundoff(n->type) * size +
           4 * sum->count * least_normal(n->type);
}

/* Bounds the results whose terms start at `start` and have the shape `along`. It gives the rounding
 * error of the last. */
static long double bound_terms(const validator *v, int index, const int64_t *start,
                               const int64_t *along)
{
    const node *n = &v->g->nodes[index];
    const bool has_winner = n->op == EPI_OP_ARGMIN || n->op == EPI_OP_ARGMAX;
    const int64_t won = has_winner ? (int64_t)sample_at(v, index, start).re : 0;
    int64_t at[DIMS], step[DIMS] = {0}, rest = won;
    for (int d = LAST_DIM; d >= 0; rest /= along[d--]) at[d] = start[d] + rest % along[d];
    const sample winner = sample_at(v, n->operand[0], at);
    tally sum = {0};
    long double rounding = 0;
    for (bool goes_on = true; goes_on;) {
        for (int d = 0; d < DIMS; d++) at[d] = start[d] + step[d];
        add_term(n, sample_at(v, n->operand[0], at),
                 sample_at(v, n->operand[n->operand_count - 1], at),
                 sum.count == won ? NULL : &winner, &sum);
        goes_on = next_index(step, along);
        if (goes_on && n->kind != EPI_STEP_SCAN) continue;
        rounding = rounding_of_reduction(v, n, &sum, sample_at(v, index, at));
        set_radius(v, index, at, sum.radius + rounding);
    }
    return rounding;
}

void bound_reduction(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const kept_value *value = &v->values[index], *in = &v->values[n->operand[0]];
    int64_t along[DIMS], lines[DIMS], at[DIMS] = {0};
    work_shape(v->g, n, along);
    if (along[0] > 1) along[0] = n->is_before_filter ? v->run.input_rows : v->run.rows;
    for (int d = 0; d < DIMS; d++) {
        const bool is_along = n->kind == EPI_STEP_SCAN ? d == n->axis : n->shape[d] == 1;
        lines[d] = is_along ? 1 : along[d];
        if (!is_along) along[d] = 1;
    }
    for (int64_t row = 0; row < lines[0]; row++) {
        long double roundings = 0;
        for (int64_t i = count_of_shape(lines) / lines[0]; i > 0; i--, next_index(at, lines))
            roundings += powl(bound_terms(v, index, at, along), 2);
        /* By the Cauchy-Schwarz inequality, a sum within rows stretches their errors by the root of
         * its length. */
        if (n->op == EPI_OP_SUM && n->axis > 0)
            value->row_error[row] =
                (double)(sqrtl(count_of_shape(along)) * in->row_error[row] + sqrtl(roundings));
    }
}

/* ---- Transforms ---- */

static long double row_norm(const validator *v, int index, int64_t row)
{
    const kept_value *value = &v->values[index];
    int64_t at[DIMS] = {row};
    long double squares = 0;
    for (int64_t i = 0; i < value->row_length; i++, next_index(at, value->shape)) {
        const long double size = sample_at(v, index, at).size;
        squares += size * size;
    }
    return sqrtl(squares);
}

/* Rounding errors are in proportion to the whole result, of which a cropped output may hold nearly
 * nothing, so the bound starts from the input's norm and the transform's gain. */
void bound_transform(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const kept_value *value = &v->values[index], *in = &v->values[n->operand[0]];
    const epi_type arithmetic = n->may_use_f16 ? EPI_F16 : n->type;
    const double points = logical_points(
        &n->transform, n->transform.kind == EPI_C2R ? n->shape : v->g->nodes[n->operand[0]].shape);
    const long double gain = fabs(n->transform.scale) * sqrt(2 * points);
    const long double relative =
        TRANSFORM_ROUNDOFFS * unit_roundoff(arithmetic) * sqrt(fmax(1, log2(points)));
    const long double underflow =
        least_normal(arithmetic) * (1 + gain) * sqrtl(2 * value->row_length);
    for (int64_t row = 0; row < value->shape[0]; row++) {
        const long double error =
            gain * (in->row_error[row] + relative * row_norm(v, n->operand[0], row)) + underflow;
        if (isfinite(error) && isfinite(row_norm(v, index, row)))
            value->row_error[row] = (double)error;
        for (int64_t i = row * value->row_length; i < (row + 1) * value->row_length; i++)
            value->radius[i] = value->row_error[row];
    }
}

/* ---- Filters and matrices ---- */

static sample sample_along(const validator *v, int index, const int64_t *at, int axis, int64_t i)
{
    int64_t moved[DIMS];
    memcpy(moved, at, sizeof moved);
    moved[axis] = i;
    return sample_at(v, index, moved);
}

/* The tap at position m of the filter, or where taps are interpolated the larger of its two. */
static sample tap_at(const validator *v, const node *n, const int64_t *at, int64_t m)
{
    if (!n->fir.resolution) return sample_along(v, n->operand[1], at, n->axis, m);
    const int64_t below = (int64_t)((__int128)m * n->fir.resolution / n->fir.up);
    const int64_t above = lesser(below + 1, v->g->nodes[n->operand[1]].shape[n->axis] - 1);
    const sample a = sample_along(v, n->operand[1], at, n->axis, below);
    const sample b = sample_along(v, n->operand[1], at, n->axis, above);
    return (sample){.size = fmaxl(a.size, b.size), .radius = fmaxl(a.radius, b.radius)};
}

void bound_fir(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const epi_fir_step *fir = &n->fir;
    const int64_t length = v->values[n->operand[0]].shape[n->axis];
    int64_t last_tap = v->g->nodes[n->operand[1]].shape[n->axis] - 1, at[DIMS] = {0};
    if (fir->resolution) last_tap = (int64_t)((__int128)last_tap * fir->up / fir->resolution);
    do {
        const int64_t centre = at[n->axis] * fir->down + (n->axis ? fir->offset : v->run.offset);
        long double radius = 0, mass = 0, terms = 0;
        for (int64_t i = lesser(length - 1, centre / fir->up);
             i >= 0 && centre >= 0 && centre - i * fir->up <= last_tap; i--, terms++) {
            const sample x = sample_along(v, n->operand[0], at, n->axis, i);
            const sample h = tap_at(v, n, at, centre - i * fir->up);
            radius += product_radius(x, h);
            mass += x.size * h.size;
        }
        set_radius(v, index, at, radius + serial_sum_radius(n->type, terms, mass));
    } while (next_index(at, v->values[index].shape));
}

void bound_matrix(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const epi_matrix_step matrix = matrix_entries(n, v->g->tables[n->coefficients].values);
    int64_t at[DIMS] = {0};
    do {
        const int64_t *start = matrix.start + at[n->axis];
        long double radius = 0, mass = 0;
        for (int64_t k = start[0]; k < start[1]; k++) {
            const sample x = sample_along(v, n->operand[0], at, n->axis, matrix.column[k]);
            const long double weight = matrix.is_complex
                                           ? hypotl(matrix.value[2 * k], matrix.value[2 * k + 1])
                                           : fabsl(matrix.value[k]);
            radius += weight * x.radius;
            mass += weight * x.size;
        }
        set_radius(v, index, at,
                   radius + serial_sum_radius(n->type, (long double)(start[1] - start[0]), mass));
    } while (next_index(at, v->values[index].shape));
}

typedef long double complex wide;

static wide coefficient(const epi_iir_step *iir, int section, int index)
{
    const int at = section * 2 * (iir->order + 1) + index;
    return number_at(iir->coefficients, iir->is_complex, at);
}

/* Filters the line in place by a section, or by just its poles. It gives the result's L1 norm. */
static long double apply_section(const epi_iir_step *iir, int section, bool has_zeros, wide *line,
                                 int64_t length)
{
    for (int64_t i = length - 1; i >= 0 && has_zeros; i--) {
        line[i] *= coefficient(iir, section, 0);
        for (int k = 1; k <= lesser(iir->order, i); k++)
            line[i] += coefficient(iir, section, k) * line[i - k];
    }
    long double norm = 0;
    for (int64_t i = 0; i < length; i++) {
        for (int k = 1; k <= lesser(iir->order, i); k++)
            line[i] -= coefficient(iir, section, iir->order + 1 + k) * line[i - k];
        norm += cabsl(line[i]);
    }
    return norm;
}

/* The L1 norm of the impulse response from section `first` up to `end`. An error inside the first
 * section meets only its poles. */
static long double gain_between(const epi_iir_step *iir, int first, int end, bool is_inside,
                                wide *line, int64_t length)
{
    long double norm = 1;
    for (int64_t i = 0; i < length; i++) line[i] = i == 0;
    for (int s = first; s < end; s++)
        norm = apply_section(iir, s, s > first || !is_inside, line, length);
    return norm;
}

/* The largest magnitude and radius on a line. */
static sample line_maximum(const validator *v, int index, const int64_t *at, int axis)
{
    sample most = {0};
    for (int64_t i = 0; i < v->values[index].shape[axis]; i++) {
        const sample x = sample_along(v, index, at, axis, i);
        most.size = isnan(x.size) ? INFINITY : fmaxl(most.size, x.size);
        most.radius = fmaxl(most.radius, x.radius);
    }
    return most;
}

/* Each section rounds terms of at most its coefficients times its signals, and the rest of the
 * cascade amplifies that. The initial state enters as those errors do. */
void bound_iir(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    epi_iir_step iir = n->iir;
    iir.coefficients = v->g->tables[n->coefficients].values;
    const int count = iir.section_count;
    const int64_t length = v->values[n->operand[0]].shape[n->axis];
    wide *line = malloc(length * sizeof *line);
    long double largest_signal = line ? 1 : INFINITY, noise_gain = 0, weight = 1;
    for (int s = 0; s < count && line; s++) {
        largest_signal = fmaxl(largest_signal, gain_between(&iir, 0, s + 1, false, line, length));
        noise_gain += gain_between(&iir, s, count, true, line, length);
        long double sum = 0;
        for (int k = 0; k < 2 * (iir.order + 1); k++) sum += cabsl(coefficient(&iir, s, k));
        weight = fmaxl(weight, sum);
    }
    free(line);

    int64_t at[DIMS] = {0}, lines[DIMS];
    memcpy(lines, v->values[index].shape, sizeof lines);
    lines[n->axis] = 1;
    do {
        const sample x = line_maximum(v, n->operand[0], at, n->axis);
        const sample state =
            n->operand_count > 1 ? line_maximum(v, n->operand[1], at, n->axis) : (sample){0};
        const long double signal = largest_signal * x.size + noise_gain * iir.order * state.size;
        const long double radius =
            largest_signal * x.radius +
            fmaxl(1, noise_gain) *
                (iir.order * state.radius + serial_sum_radius(n->type, iir.order, weight * signal));
        for (at[n->axis] = 0; at[n->axis] < n->shape[n->axis]; at[n->axis]++)
            set_radius(v, index, at, at[n->axis] < length ? radius : weight * radius);
        at[n->axis] = 0;
    } while (next_index(at, lines));
}

/* ---- Picking ---- */

void bound_search(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    int64_t at[DIMS] = {0}, lines[DIMS];
    memcpy(lines, v->values[index].shape, sizeof lines);
    lines[n->axis] = 1;
    do {
        const bool is_certain = line_maximum(v, n->operand[0], at, n->axis).radius == 0;
        for (at[n->axis] = 0; at[n->axis] < n->shape[n->axis]; at[n->axis]++)
            set_radius(v, index, at, is_certain ? 0 : INFINITY);
        at[n->axis] = 0;
    } while (next_index(at, lines));
}

void bound_take(const validator *v, int index)
{
    const node *n = &v->g->nodes[index];
    const int64_t length = v->g->nodes[n->operand[1]].shape[n->axis];
    int64_t at[DIMS] = {0};
    do {
        const sample place_taken = sample_at(v, n->operand[0], at);
        if (place_taken.radius > 0)
            set_radius(v, index, at, INFINITY);
        else if (place_taken.re >= 0 && place_taken.re < (long double)length)
            set_radius(v, index, at,
                       sample_along(v, n->operand[1], at, n->axis, (int64_t)place_taken.re).radius);
    } while (next_index(at, v->values[index].shape));
}
