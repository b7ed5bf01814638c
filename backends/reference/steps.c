/* The steps that are no signal operation, each from its definition in driver.h. The reference takes
 * them one at a time: whole loads, the step, and a whole store. */
#include "element.h"
#include "operations.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef long double complex number;

/* One line along the step's axis, of its operands and of its result. */
typedef struct line {
    const epi_step *step;
    const epi_launch *launch;
    const epi_access *access[3]; /* of the two operands, and of the result */
    char *start[3];
    int64_t length[3];
    bool is_in_time; /* along dimension 0 of a stream */
    number *state;
} line;
enum { RESULT = 2 };

static char *address(const line *l, int which, int64_t i)
{
    const epi_access *access = l->access[which];
    return l->start[which] + i * access->stride[l->step->axis] * epi_type_size(access->stored);
}

static number read(const line *l, int which, int64_t i)
{
    const epi_type type = l->access[which]->stored, scalar = epi_type_scalar(type);
    const char *at = address(l, which, i);
    long double parts[2] = {element_read(scalar, at), 0};
    if (type != scalar) parts[1] = element_read(scalar, at + epi_type_size(scalar));
    number x;
    memcpy(&x, parts, sizeof x);
    return x;
}

static void write(const line *l, int64_t i, number x)
{
    const epi_type type = l->access[RESULT]->stored, scalar = epi_type_scalar(type);
    char *at = address(l, RESULT, i);
    element_write(scalar, at, creall(x));
    if (type != scalar) element_write(scalar, at + epi_type_size(scalar), cimagl(x));
}

/* A real factor scales each part, so that an infinite one does not make the other NaN. */
static number times(number x, number factor, bool is_complex)
{
    return is_complex ? x * factor : x * creall(factor);
}

static void oscillate(const line *l)
{
    const double frequency = l->launch->constant[l->step->access->slot][0];
    /* The frequency is significand * 2^-shift, so the product modulo 1 is exact in integers. */
    int exponent;
    const wide significand = (int64_t)ldexp(frexp(remainder(frequency, 1), &exponent), 53);
    const int shift = 53 - exponent;
    for (int64_t i = 0; i < l->length[RESULT]; i++) {
        wide product =
            significand * (l->step->first + i + (l->is_in_time ? l->launch->position : 0));
        if (shift < 120) product %= (wide)1 << shift;
        const long double angle = 2 * M_PIl * ldexpl((long double)product, -shift);
        write(l, i, isfinite(frequency) ? cosl(angle) + I * sinl(angle) : NAN * (1 + I));
    }
}

static number tap(const line *l, int64_t m)
{
    const epi_fir_step *fir = l->step->fir;
    if (!fir->resolution) return read(l, 1, m);
    const wide scaled = (wide)m * fir->resolution;
    const int64_t below = (int64_t)(scaled / fir->up);
    const long double fraction = (long double)(scaled % fir->up) / (long double)fir->up;
    const number h = read(l, 1, below);
    return fraction == 0 ? h : h + fraction * (read(l, 1, below + 1) - h);
}

static void filter_fir(const line *l)
{
    const epi_fir_step *fir = l->step->fir;
    int64_t last_tap = l->length[1] - 1;
    if (fir->resolution) last_tap = (int64_t)((wide)last_tap * fir->up / fir->resolution);
    for (int64_t j = 0; j < l->length[RESULT]; j++) {
        const int64_t centre = j * fir->down + (l->is_in_time ? l->launch->offset : fir->offset);
        number sum = 0;
        int64_t i = centre < 0 ? -1 : centre / fir->up;
        if (i >= l->length[0]) i = l->length[0] - 1;
        for (; i >= 0 && centre - i * fir->up <= last_tap; i--)
            sum += times(read(l, 0, i), tap(l, centre - i * fir->up),
                         epi_type_is_complex(l->access[1]->stored));
        write(l, j, sum);
    }
}

static number times_coefficient(const epi_iir_step *iir, int index, number x)
{
    const double *c = iir->coefficients;
    return iir->is_complex ? x * (c[2 * index] + I * c[2 * index + 1]) : x * c[index];
}

static void filter_iir(const line *l)
{
    const epi_iir_step *iir = l->step->iir;
    const int order = iir->order, count = iir->section_count * order;
    for (int k = 0; k < count && !l->is_in_time; k++)
        l->state[k] = l->access[1] ? read(l, 1, k) : 0;
    for (int64_t i = 0; i < l->length[0]; i++) {
        number x = read(l, 0, i);
        for (int s = 0; s < iir->section_count; s++) {
            number *z = l->state + s * order;
            const int b = 2 * s * (order + 1), a = b + order + 1;
            const number y = times_coefficient(iir, b, x) + z[0];
            for (int k = 1; k <= order; k++)
                z[k - 1] = times_coefficient(iir, b + k, x) - times_coefficient(iir, a + k, y) +
                           (k < order ? z[k] : 0);
            x = y;
        }
        write(l, i, x);
    }
    for (int64_t i = l->length[0]; i < l->length[RESULT]; i++)
        write(l, i, l->state[i - l->length[0]]);
}

static void multiply(const line *l)
{
    const epi_matrix_step *m = l->step->matrix;
    for (int64_t r = 0; r < l->length[RESULT]; r++) {
        number sum = 0;
        for (int64_t k = m->start[r]; k < m->start[r + 1]; k++)
            sum += times(read(l, 0, m->column[k]),
                         m->is_complex ? m->value[2 * k] + I * m->value[2 * k + 1] : m->value[k],
                         m->is_complex);
        write(l, r, sum);
    }
}

static void find(const line *l)
{
    int64_t found = 0;
    for (int64_t i = 0; i < l->length[0] && found < l->length[RESULT]; i++)
        if (read(l, 0, i) != 0) write(l, found++, (long double)i);
    while (found < l->length[RESULT]) write(l, found++, -1);
}

static bool comes_before(const line *l, int64_t i, int64_t j)
{
    const long double a = creall(read(l, 0, i)), b = creall(read(l, 0, j));
    if (a == b || (isnan(a) && isnan(b))) return i < j;
    return isnan(a) || a > b;
}

static void find_greatest(const line *l)
{
    for (int64_t rank = 0, previous = -1; rank < l->length[RESULT]; rank++) {
        int64_t best = -1;
        for (int64_t i = 0; i < l->length[0]; i++)
            if ((previous < 0 || comes_before(l, previous, i)) &&
                (best < 0 || comes_before(l, i, best)))
                best = i;
        write(l, rank, (long double)(previous = best));
    }
}

static void take(const line *l)
{
    const size_t size = epi_type_size(l->step->type);
    for (int64_t i = 0; i < l->length[RESULT]; i++) {
        const int64_t from = (int64_t)creall(read(l, 0, i));
        if (from >= 0 && from < l->length[1])
            memcpy(address(l, RESULT, i), address(l, 1, from), size);
        else
            memset(address(l, RESULT, i), 0, size);
    }
}

static void (*const definitions[])(const line *l) = {[EPI_STEP_OSCILLATOR] = oscillate,
                                                     [EPI_STEP_FIR] = filter_fir,
                                                     [EPI_STEP_IIR] = filter_iir,
                                                     [EPI_STEP_MATRIX] = multiply,
                                                     [EPI_STEP_FIND] = find,
                                                     [EPI_STEP_TOP] = find_greatest,
                                                     [EPI_STEP_TAKE] = take};

static const epi_step *working_step(const epi_problem *problem)
{
    return problem->steps[problem->step_count - 2];
}

bool is_single_step(const epi_problem *problem)
{
    const epi_step *step = working_step(problem);
    if (step->kind >= sizeof definitions / sizeof *definitions || !definitions[step->kind] ||
        step->operand_count != problem->step_count - 2)
        return false;
    for (int i = 0; i < problem->step_count; i++) {
        const epi_step *other = problem->steps[i];
        if (other == step) continue;
        if (other->kind != EPI_STEP_LOAD && other->kind != EPI_STEP_STORE) return false;
        if (other->type != other->access->stored || other->access->hop) return false;
        for (int d = 0; d < other->rank; d++)
            if (other->access->first[d] || other->access->extent[d] != other->shape[d])
                return false;
    }
    return true;
}

static int64_t line_count(const epi_step *step, int64_t rows)
{
    int64_t count = 1;
    for (int d = 0; d < step->rank; d++) count *= d == step->axis ? 1 : d ? step->shape[d] : rows;
    return count;
}

int64_t step_state_bytes(const epi_problem *problem, bool between_runs)
{
    const epi_step *step = working_step(problem);
    if (step->kind != EPI_STEP_IIR || between_runs != (step->axis == 0)) return 0;
    return (between_runs ? line_count(step, 1) : 1) * step->iir->section_count * step->iir->order *
           (int64_t)sizeof(number);
}

/* Points the line at its elements of one operand, or of the result. */
static void place_line(line *l, int which, const epi_step *memory, int64_t index)
{
    const epi_step *step = l->step;
    const epi_ref ref = l->launch->slot[memory->access->slot];
    int64_t offset = 0;
    for (int d = step->rank - 1; d >= 0; d--) {
        if (d == step->axis) continue;
        if (memory->shape[d] > 1) offset += index % step->shape[d] * memory->access->stride[d];
        index /= step->shape[d];
    }
    l->access[which] = memory->access;
    l->start[which] = (char *)ref.memory + ref.offset + offset * epi_type_size(memory->type);
    l->length[which] = memory->shape[step->axis];
    if (l->is_in_time && which != 1)
        l->length[which] =
            which == 0 && step->kind == EPI_STEP_FIR ? l->launch->input_rows : l->launch->rows;
}

void run_single_step(const epi_problem *problem, const epi_launch *launch)
{
    const epi_step *step = working_step(problem);
    const int64_t count = line_count(step, step->shape[0] > 1 ? launch->rows : 1);
    line l = {step, launch, .is_in_time = step->axis == 0};
    const epi_ref state = l.is_in_time ? launch->state : launch->scratch;
    for (int64_t index = 0; index < count; index++) {
        for (int i = 0; i < step->operand_count; i++)
            place_line(&l, i, problem->steps[step->operand[i]], index);
        place_line(&l, RESULT, problem->steps[problem->step_count - 1], index);
        if (step->iir)
            l.state = (number *)((char *)state.memory + state.offset) +
                      (l.is_in_time ? index : 0) * step->iir->section_count * step->iir->order;
        definitions[step->kind](&l);
    }
}
