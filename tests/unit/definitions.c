/* The reference backend against the definitions of its transforms, summed term by term. */
#include "harness.h"
#include "reference/element.h"

#include <complex.h>
#include <math.h>

#define LONGEST 300
#define TOLERANCE 0x1p-52 /* the result is rounded to double, and its scale was */

static double in[2 * LONGEST], out[2 * LONGEST];

static void transform(epi_fft_desc desc, epi_direction direction)
{
    random_source random = {(uint64_t)desc.n[0]};
    for (int i = 0; i < COUNT_OF(in); i++) in[i] = random_unit(&random);
    desc.precision = EPI_F64;
    desc.batch = 1;
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(reference_context(), &desc, &plan));
    EXPECT_OK(epi_exec_host(plan, direction, in, out));
    epi_plan_destroy(plan);
}

static void expect_output(const long double *expected, int count, int n)
{
    long double error = 0, norm = 0;
    for (int i = 0; i < count; i++) {
        error += (out[i] - expected[i]) * (out[i] - expected[i]);
        norm += expected[i] * expected[i];
    }
    EXPECT(sqrtl(error / norm) <= TOLERANCE, "the error at length %d is %Lg", n,
           sqrtl(error / norm));
}

static long double complex turn(int sign, int k, int n)
{
    long double angle = 2 * M_PIl * (k % n) / n;
    return cosl(angle) + sign * sinl(angle) * I;
}

static long double complex complex_input(int j)
{
    return in[2 * j] + in[2 * j + 1] * I;
}

static const int long_lengths[] = {121, 127, 210, 256, 289, 2 * 149};
#define LENGTHS (70 + COUNT_OF(long_lengths))

static int length_at(int i)
{
    return i < 70 ? i + 1 : long_lengths[i - 70];
}

TEST_EACH(complex_in_each_direction_and_scaling, 8)
{
    epi_direction direction = (epi_direction)(_i % 2);
    epi_scaling scaling = (epi_scaling)(_i / 2);
    for (int i = 0; i < LENGTHS; i++) {
        int n = length_at(i);
        transform(EPI_FFT(.rank = 1, .n = {n}, .scaling = scaling, .factor = 3), direction);
        bool divides =
            scaling == (direction == EPI_INVERSE ? EPI_SCALE_INVERSE : EPI_SCALE_FORWARD);
        long double scale = 3 / (scaling == EPI_SCALE_ORTHO ? sqrtl(n) : divides ? n : 1);
        long double complex expected[LONGEST] = {0};
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                expected[k] += scale * complex_input(j) * turn(direction ? 1 : -1, j * k, n);
        expect_output((const long double *)expected, 2 * n, n);
    }
}

TEST(real_to_complex)
{
    for (int i = 0; i < LENGTHS; i++) {
        int n = length_at(i);
        transform(EPI_FFT(.kind = EPI_R2C, .rank = 1, .n = {n}), EPI_FORWARD);
        long double complex expected[LONGEST] = {0};
        for (int k = 0; k <= n / 2; k++)
            for (int j = 0; j < n; j++) expected[k] += in[j] * turn(-1, j * k, n);
        expect_output((const long double *)expected, 2 * (n / 2 + 1), n);
    }
}

/* A bin stands for itself and its mirror image, unless it is its own. The input is not Hermitian.
 */
TEST_EACH(complex_to_real_in_two_dimensions, 12)
{
    int rows = 1 + _i % 3 * 2, n = 1 + _i, bins = n / 2 + 1;
    transform(EPI_FFT(.kind = EPI_C2R, .rank = 2, .n = {rows, n}), EPI_INVERSE);
    long double expected[LONGEST] = {0};
    for (int j = 0; j < rows * n; j++)
        for (int k = 0; k < rows * bins; k++)
            expected[j] += (2 * (k % bins) % n ? 2 : 1) *
                           creall(complex_input(k) * turn(1, j / n * (k / bins), rows) *
                                  turn(1, j % n * (k % bins), n));
    expect_output(expected, rows * n, n);
}

/* The factor of x[j] in y[k], as SciPy's manual gives it. */
static long double coefficient(epi_kind kind, int j, int k, int n)
{
    long double alternating = k % 2 ? -1 : 1;
    switch (kind) {
    case EPI_DCT1:
        return j == 0 ? 1 : j == n - 1 ? alternating : 2 * creall(turn(1, j * k, 2 * (n - 1)));
    case EPI_DCT2: return 2 * creall(turn(1, k * (2 * j + 1), 4 * n));
    case EPI_DCT3: return j == 0 ? 1 : 2 * creall(turn(1, j * (2 * k + 1), 4 * n));
    case EPI_DCT4: return 2 * creall(turn(1, (2 * j + 1) * (2 * k + 1), 8 * n));
    case EPI_DST1: return 2 * cimagl(turn(1, (j + 1) * (k + 1), 2 * (n + 1)));
    case EPI_DST2: return 2 * cimagl(turn(1, (k + 1) * (2 * j + 1), 4 * n));
    case EPI_DST3:
        return j == n - 1 ? alternating : 2 * cimagl(turn(1, (j + 1) * (2 * k + 1), 4 * n));
    default: return 2 * cimagl(turn(1, (2 * j + 1) * (2 * k + 1), 8 * n));
    }
}

TEST_EACH(cosine_and_sine, 8)
{
    epi_kind kind = (epi_kind)(EPI_DCT1 + _i);
    for (int i = kind == EPI_DCT1; i < LENGTHS; i++) {
        int n = length_at(i);
        transform(EPI_FFT(.kind = kind, .rank = 1, .n = {n}), EPI_FORWARD);
        long double expected[LONGEST] = {0};
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) expected[k] += coefficient(kind, j, k, n) * in[j];
        expect_output(expected, n, n);
    }
}

TEST_EACH(an_inverse_undoes_cosine_and_sine_and_orthogonal_ones_keep_energy, 16)
{
    enum { COUNT = 5 * 6 };
    epi_fft_desc desc =
        EPI_FFT(.kind = (epi_kind)(EPI_DCT1 + _i / 2), .precision = EPI_F64, .rank = 2, .n = {5, 6},
                .batch = 1, .scaling = _i % 2 ? EPI_SCALE_ORTHO : EPI_SCALE_INVERSE);
    transform(desc, EPI_FORWARD);
    double energy = 0;
    for (int i = 0; i < COUNT; i++) energy += out[i] * out[i] - in[i] * in[i];
    if (desc.scaling == EPI_SCALE_ORTHO) ck_assert_double_eq_tol(energy, 0, 1e-14);
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(reference_context(), &desc, &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_INVERSE, out, out));
    for (int i = 0; i < COUNT; i++) ck_assert_double_eq_tol(out[i], in[i], 1e-15);
    epi_plan_destroy(plan);
}

TEST(halves_round_to_nearest_and_ties_to_even)
{
    static const struct {
        double value;
        epi_type type;
        uint16_t bits;
    } known[] = {
        {1, EPI_F16, 0x3c00},       {-2, EPI_F16, 0xc000},          {65519, EPI_F16, 0x7bff},
        {65520, EPI_F16, 0x7c00},   {1 + 0x1p-11, EPI_F16, 0x3c00}, {1 + 0x3p-11, EPI_F16, 0x3c02},
        {0x1p-24, EPI_F16, 0x0001}, {0x1p-25, EPI_F16, 0x0000},     {0x1.ffep-15, EPI_F16, 0x0400},
        {1, EPI_BF16, 0x3f80},      {1 + 0x3p-8, EPI_BF16, 0x3f82}, {-0x1p-133, EPI_BF16, 0x8001},
    };
    for (int i = 0; i < COUNT_OF(known); i++) {
        uint16_t bits;
        element_write(known[i].type, &bits, known[i].value);
        ck_assert_uint_eq(bits, known[i].bits);
    }
    for (uint32_t i = 0; i < 2 << 16; i++) {
        epi_type type = i >> 16 ? EPI_BF16 : EPI_F16;
        uint16_t bits = (uint16_t)i, again;
        long double value = element_read(type, &bits);
        element_write(type, &again, value);
        EXPECT(isnan(value) || again == bits, "%#x became %#x", bits, again);
    }
}
