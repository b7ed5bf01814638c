/* Butterworth and Chebyshev filters: an analog prototype, moved to its band and then to z. */
#include "design/design.h"

#include <complex.h>
#include <string.h>

typedef struct roots {
    int count;
    double complex at[2 * EPI_MAX_IIR_ORDER + 1];
} roots;

/* Real roots are exactly real, and the others come in exact conjugate pairs. */
typedef struct zpk {
    roots zeros, poles;
    double gain;
    bool is_analog;
} zpk;

static void append(roots *list, double complex root)
{
    list->at[list->count++] = root;
}

static epi_status check_design(const epi_iir_design *d)
{
    if ((unsigned)d->family > EPI_CHEBYSHEV1)
        return FAIL(EPI_ERROR_ARGUMENT, "family is %d, which is no epi_iir_family", (int)d->family);
    TRY(check_band(d->band));
    if (d->order < 1 || d->order > EPI_MAX_IIR_ORDER)
        return FAIL(EPI_ERROR_SIZE, "order is %d; it must be from 1 to %d", d->order,
                    EPI_MAX_IIR_ORDER);
    if (edges_of(d->band) == 1 && d->edges[1] != 0)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "edges[1] is %g, but a low-pass or high-pass filter has one edge", d->edges[1]);
    if (d->family == EPI_CHEBYSHEV1 && !(d->ripple > 0 && isfinite(d->ripple)))
        return FAIL(EPI_ERROR_ARGUMENT, "ripple is %g dB; it must be above 0 and finite",
                    d->ripple);
    if (d->family != EPI_CHEBYSHEV1 && d->ripple != 0)
        return FAIL(EPI_ERROR_ARGUMENT, "ripple is %g dB, but a Butterworth filter has none",
                    d->ripple);
    return check_edges(d->edges, edges_of(d->band), d->analog);
}

/* The poles of the low-pass prototype, whose edge is at 1 rad/s, lie on half an ellipse. For
 * Butterworth's filter it is a circle. Returns the prototype's gain at s = 0. */
static double prototype(const epi_iir_design *d, roots *poles)
{
    double width = 1, height = 1;
    if (d->family == EPI_CHEBYSHEV1) {
        const double epsilon = sqrt(expm1(M_LN10 * d->ripple / 10));
        width = sinh(asinh(1 / epsilon) / d->order);
        height = hypot(1, width);
    }
    for (int m = 1 - d->order; m < d->order; m += 2) {
        const double angle = M_PI * m / (2 * d->order);
        append(poles, -width * cos(angle) - height * sin(angle) * I);
    }
    return d->order % 2 ? 1 : pow(10, -d->ripple / 20);
}

/* Replaces each pole p with the two roots of s^2 - p s + centre^2. */
static void split_poles(roots *poles, double centre)
{
    const int count = poles->count;
    for (int i = 0; i < count; i++) {
        const double complex half = poles->at[i] / 2, root = csqrt(half * half - centre * centre);
        double complex first = half + root, second = half - root;
        /* In a wide band, the smaller root would lose digits by cancellation. */
        if (cabs(first) < cabs(second) / 2) first = centre * centre / second;
        if (cabs(second) < cabs(first) / 2) second = centre * centre / first;
        poles->at[i] = first;
        append(poles, second);
    }
}

/* The edges are in radians per second. */
static void design_analog(const epi_iir_design *d, double low, double high, zpk *f)
{
    const bool is_inverted = d->band == EPI_HIGHPASS || d->band == EPI_BANDSTOP;
    const double width = edges_of(d->band) == 2 ? high - low : low, centre = sqrt(low * high);
    double complex gain = prototype(d, &f->poles);
    for (int i = 0; i < d->order; i++) {
        double complex *pole = &f->poles.at[i];
        *pole = is_inverted ? width / *pole : width * *pole;
        if (!is_inverted) gain *= -*pole;
        if (d->band != EPI_LOWPASS) append(&f->zeros, d->band == EPI_BANDSTOP ? centre * I : 0);
    }
    f->gain = creal(gain);
    for (int i = 0; d->band == EPI_BANDSTOP && i < d->order; i++) append(&f->zeros, -centre * I);
    if (edges_of(d->band) == 2) split_poles(&f->poles, centre);
}

/* The bilinear transform, z = (1 + s) / (1 - s). Zeros at infinity move to z = -1. */
static void make_digital(zpk *f)
{
    double complex gain = f->gain;
    for (int i = 0; i < f->poles.count; i++) {
        double complex *zero = &f->zeros.at[i], *pole = &f->poles.at[i];
        const bool is_finite = i < f->zeros.count;
        gain *= (is_finite ? 1 - *zero : 1) / (1 - *pole);
        *zero = is_finite ? (1 + *zero) / (1 - *zero) : -1;
        *pole = (1 + *pole) / (1 - *pole);
    }
    f->zeros.count = f->poles.count;
    f->gain = creal(gain);
}

/* How far a pole is inside the region where it is stable. */
static double margin(const zpk *f, double complex pole)
{
    return f->is_analog ? -creal(pole) : 1 - cabs(pole);
}

static epi_status design_zpk(const epi_iir_design *design, zpk *f)
{
    if (!design) return FAIL(EPI_ERROR_NULL, "design is NULL");
    epi_iir_design d;
    TRY(read_struct("epi_iir_design", design, &d, sizeof d));
    TRY(check_design(&d));

    *f = (zpk){.is_analog = d.analog};
    if (f->is_analog) {
        design_analog(&d, d.edges[0], d.edges[1], f);
    } else {
        design_analog(&d, tan(M_PI * d.edges[0]), tan(M_PI * d.edges[1]), f);
        make_digital(f);
    }
    bool is_usable = isnormal(f->gain);
    for (int i = 0; i < f->poles.count; i++) is_usable &= margin(f, f->poles.at[i]) > 0;
    if (is_usable) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT,
                "double precision cannot hold this filter's gain or keep its poles stable; use an "
                "order below %d, or less extreme edges or ripple",
                d.order);
}

epi_status epi_design_zpk(const epi_iir_design *design, double *zeros, int32_t *zero_count,
                          double *poles, double *gain)
{
    REQUIRE(zeros);
    REQUIRE(zero_count);
    REQUIRE(poles);
    REQUIRE(gain);
    zpk f;
    TRY(design_zpk(design, &f));
    memcpy(zeros, f.zeros.at, f.zeros.count * sizeof *f.zeros.at);
    memcpy(poles, f.poles.at, f.poles.count * sizeof *f.poles.at);
    *zero_count = f.zeros.count;
    *gain = f.gain;
    return EPI_OK;
}

/* Writes the coefficients of gain * prod(x - root), from x^degree down to the constant. */
static void expand(const roots *list, double gain, int degree, double *coefficients)
{
    double complex product[2 * EPI_MAX_IIR_ORDER + 1] = {1};
    for (int i = 0; i < list->count; i++)
        for (int k = i + 1; k > 0; k--) product[k] -= list->at[i] * product[k - 1];
    const int padding = degree - list->count;
    for (int k = 0; k <= degree; k++)
        coefficients[k] = k < padding ? 0 : gain * creal(product[k - padding]);
}

epi_status epi_design_ba(const epi_iir_design *design, double *b, double *a)
{
    TRY(check_array("b", b, EPI_F64));
    TRY(check_array("a", a, EPI_F64));
    zpk f;
    TRY(design_zpk(design, &f));
    expand(&f.zeros, f.gain, f.poles.count, b);
    expand(&f.poles, 1, f.poles.count, a);
    return EPI_OK;
}

/* Removes the roots of one section from `list`: the root of least cost and its conjugate, or if
 * that root is real, the next real one. A pole's cost is its margin, and a zero's is its distance
 * from `pole`. There are fewer than two roots only at the end of an analog filter's list. */
static roots take_pair(const zpk *f, roots *list, const double complex *pole)
{
    roots pair = {0};
    while (pair.count < 2) {
        int best = -1;
        double least = INFINITY;
        for (int i = 0; i < list->count; i++) {
            const double complex root = list->at[i];
            if (pair.count == 0 ? cimag(root) < 0 : cimag(root) != 0) continue;
            const double cost = pole ? cabs(root - *pole) : fabs(margin(f, root));
            if (cost < least) least = cost, best = i;
        }
        if (best < 0) break;
        const double complex root = list->at[best];
        list->at[best] = list->at[--list->count];
        append(&pair, root);
        if (cimag(root) != 0) append(&pair, conj(root));
    }
    return pair;
}

epi_status epi_design_sos(const epi_iir_design *design, double *sections)
{
    TRY(check_array("sections", sections, EPI_F64));
    zpk f;
    TRY(design_zpk(design, &f));
    if (!f.is_analog && f.poles.count % 2) {
        append(&f.zeros, 0);
        append(&f.poles, 0);
    }
    /* The sharpest poles choose first, and take the zeros that best cancel their peak. */
    for (int i = (f.poles.count + 1) / 2 - 1; i >= 0; i--) {
        const roots poles = take_pair(&f, &f.poles, NULL);
        const roots zeros = take_pair(&f, &f.zeros, &poles.at[0]);
        expand(&zeros, i == 0 ? f.gain : 1, 2, &sections[6 * i]);
        expand(&poles, 1, 2, &sections[6 * i + 3]);
    }
    return EPI_OK;
}
