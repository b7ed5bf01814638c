/* IIR filters on cpu, whose error may be 4 times that of the plain recurrence in their precision.
 */
#include "channel_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SECTIONS = 20, MOST_VALUES = 2 * MOST_SECTIONS };

typedef struct iir_case {
    channel_case run;
    int sections;
    double sos[MOST_SECTIONS][6];
    const void *state; /* of an array's rows; the last state then follows each row's results */
} iir_case;

/* scipy.signal.sosfilt of one line, whose state follows its results. */
#define DEFINE_SOSFILT(name, real)                                                                 \
    static void name(const iir_case *test, long double *line)                                      \
    {                                                                                              \
        for (int64_t s = 0; s < test->sections; s++) {                                             \
            long double *state = line + test->run.n + 2 * s;                                       \
            real c[6], z0 = (real)state[0], z1 = (real)state[1];                                   \
            for (int k = 0; k < 6; k++) c[k] = (real)test->sos[s][k];                              \
            for (int64_t i = 0; i < test->run.n; i++) {                                            \
                const real x = (real)line[i], y = c[0] * x + z0;                                   \
                z0 = c[1] * x - c[4] * y + z1;                                                     \
                z1 = c[2] * x - c[5] * y;                                                          \
                line[i] = y;                                                                       \
            }                                                                                      \
            state[0] = z0;                                                                         \
            state[1] = z1;                                                                         \
        }                                                                                          \
    }
DEFINE_SOSFILT(sosfilt_f32, float)
DEFINE_SOSFILT(sosfilt_f64, double)
DEFINE_SOSFILT(sosfilt_exact, long double)

static epi_value add_iir(epi_pipeline *p, epi_value x, const void *user)
{
    const iir_case *test = user;
    epi_iir_desc desc = *EPI_IIR(.section_count = test->sections, .sections = test->sos[0],
                                 .precision = epi_type_scalar(test->run.type));
    if (!test->state) return epi_pipe_iir(p, x, &desc);
    const int64_t values = 2 * (int64_t)test->sections, n = test->run.n;
    epi_value last;
    desc.final_state = &last;
    desc.state = epi_pipe_table_rows(
        p, EPI_PIPE_ARRAY(.type = test->run.type, .rank = 1, .n = {values}), test->state);
    if (test->run.is_fused) desc.state = epi_pipe_unary(p, EPI_OP_NEG, desc.state);
    x = epi_pipe_pad(p, epi_pipe_iir(p, x, &desc), -1, 0, values, EPI_PAD_ZERO);
    return epi_pipe_binary(p, EPI_OP_ADD, x, epi_pipe_pad(p, last, -1, n, 0, EPI_PAD_ZERO));
}

/* Scalar `part` of the first `count` elements of a channel. */
static void read_line(epi_type type, const void *values, int64_t channel, int part, int64_t count,
                      long double *line)
{
    for (int64_t i = 0; i < count; i++) {
        const double complex x = values ? element_at(type, values, channel * count + i) : 0;
        line[i] = part ? cimag(x) : creal(x);
    }
}

static void expect_small_error(const iir_case *test, const void *results, int64_t length)
{
    const channel_case *run = &test->run;
    const int64_t room = run->n + MOST_VALUES;
    long double *exact = test_alloc(3 * room * (int64_t)sizeof *exact);
    long double *plain = exact + room, *actual = plain + room, error = 0, plain_error = 0;
    for (int64_t channel = 0; channel < run->channels; channel++)
        for (int part = 0; part <= epi_type_is_complex(run->type); part++) {
            read_line(run->type, run->samples, channel, part, run->n, exact);
            read_line(run->type, test->state, channel, part, 2 * (int64_t)test->sections,
                      exact + run->n);
            read_line(run->type, results, channel, part, length, actual);
            memcpy(plain, exact, (size_t)room * sizeof *exact);
            sosfilt_exact(test, exact);
            (epi_type_scalar(run->type) == EPI_F32 ? sosfilt_f32 : sosfilt_f64)(test, plain);
            for (int64_t i = 0; i < length; i++) {
                error += (actual[i] - exact[i]) * (actual[i] - exact[i]);
                plain_error += (plain[i] - exact[i]) * (plain[i] - exact[i]);
            }
        }
    ck_assert_msg(error <= 16 * plain_error, "the error is %Lg times the plain recurrence's",
                  sqrtl(error / plain_error));
    free(exact);
}

/* Both filters get the coefficients that the type can hold, so that only their arithmetic differs.
 */
static void check_iir(iir_case test)
{
    for (int i = 0; i < 6 * test.sections && epi_type_scalar(test.run.type) == EPI_F32; i++)
        test.sos[i / 6][i % 6] = (float)test.sos[i / 6][i % 6];
    test.run.add_steps = add_iir;
    test.run.user = &test;
    int64_t length;
    void *results = run_channels(test_context(), &test.run, 0, &length);
    expect_small_error(&test, results, length);
    expect_same_bits_every_way(&test.run, results);
    free(results);
}

static void design(iir_case *test, epi_iir_design wanted)
{
    wanted.size = sizeof wanted;
    test->sections = wanted.band >= EPI_BANDPASS ? wanted.order : (wanted.order + 1) / 2;
    EXPECT_OK(epi_design_sos(&wanted, test->sos[0]));
}

static const epi_iir_design designs[] = {
    {.order = 1, .edges = {0.001}},
    {.order = 2, .edges = {0.1}},
    {.order = 2, .edges = {0.0005}},
    {.order = 2, .edges = {0.499}},
    {.order = 5, .edges = {0.25}},
    {.order = 16, .edges = {0.1}},
    {.order = 16, .edges = {0.0005}}, /* its gain is below the least normal f32 */
    {.order = 40, .edges = {0.2}},
    {.band = EPI_HIGHPASS, .order = 4, .edges = {0.0005}},
    {.band = EPI_HIGHPASS, .order = 8, .edges = {0.495}},
    {.band = EPI_BANDPASS, .order = 4, .edges = {0.1, 0.101}},
    {.band = EPI_BANDSTOP, .order = 6, .edges = {0.01, 0.3}},
    {.band = EPI_BANDSTOP, .order = 10, .edges = {0.002, 0.4}},
    {.family = EPI_CHEBYSHEV1, .order = 12, .edges = {0.01}, .ripple = 1},
    {.family = EPI_CHEBYSHEV1, .band = EPI_BANDPASS, .order = 8, .edges = {0.2, 0.3}, .ripple = 3},
};

TEST_EACH(designs_are_accurate_on_noise_and_on_loud_tones, 2 * COUNT_OF(designs))
{
    iir_case test = {.run = {AS_INTERLEAVED, _i % 2 ? EPI_F64 : EPI_F32, 1, .n = 20000}};
    design(&test, designs[_i / 2]);
    void *samples = random_array(&(random_source){_i}, test.run.type, test.run.n);
    test.run.samples = samples;
    check_iir(test);
    for (int tone = 0; tone < 4; tone++) {
        const double frequency = ldexp(0.0001, 4 * tone);
        for (int64_t i = 0; i < test.run.n; i++)
            set_element(test.run.type, samples, i, cos(2 * M_PI * frequency * (double)i));
        check_iir(test);
    }
    free(samples);
}

TEST_EACH(poles_on_the_unit_circle_ring_without_drift, 8)
{
    static const double feedback[][2] = {{-1, 0}, {-1.2345, 1}, {-1.9999, 1}, {1.7, 1}};
    iir_case test = {.run = {AS_INTERLEAVED, _i % 2 ? EPI_F64 : EPI_F32, 1, .n = 300000},
                     .sections = 1,
                     .sos = {{0.3, 0, 0, 1, feedback[_i / 2][0], feedback[_i / 2][1]}}};
    void *samples = test_alloc(test.run.n * epi_type_size(test.run.type));
    fill_randomly(&(random_source){_i}, test.run.type, samples, 1000);
    test.run.samples = samples;
    check_iir(test);
    free(samples);
}

static void check_random_iir(uint64_t seed)
{
    static const epi_type types[] = {EPI_F32, EPI_F32, EPI_CF32, EPI_F64, EPI_CF64};
    static const int64_t channels[] = {1, 1, 2, 3, 7, 8, 21, 70}, orders[] = {1, 2, 4, 6, 14, 36};
    random_source random = {seed};
    iir_case test = {.run.form = (channel_form)random_between(&random, 0, CHANNEL_FORMS - 1)};
    test.run.type = types[random_between(&random, 0, COUNT_OF(types) - 1)];
    test.run.channels = channels[random_between(&random, 0, COUNT_OF(channels) - 1)];
    test.run.n = random_between(&random, 300, seed % 4 ? 2000 : 30000) / test.run.channels;
    test.run.is_fused = random_bits(&random) % 3 == 0;
    const int64_t order = orders[random_between(&random, 0, COUNT_OF(orders) - 1)];
    design(&test,
           (epi_iir_design){.order = (int32_t)order, .edges = {0.25 + 0.2 * random_unit(&random)}});
    void *samples = random_array(&random, test.run.type, test.run.channels * test.run.n);
    void *state = random_array(&random, test.run.type, test.run.channels * MOST_VALUES);
    test.run.samples = samples;
    test.state = test.run.form == AS_ARRAY && random_bits(&random) % 3 ? state : NULL;
    check_iir(test);
    free(samples);
    free(state);
}

TEST_EACH(channels_in_any_form_are_accurate_and_keep_their_state, 8)
{
    for (int i = 0; i < (is_full_run() ? 500 : 15); i++) check_random_iir(1000 * (uint64_t)_i + i);
}

TEST_EACH(threads_share_one_long_signal_or_many_channels, 3 * CHANNEL_FORMS)
{
    static const int64_t channels[] = {1, 2, 70};
    iir_case test = {
        .run = {(channel_form)(_i / 3), EPI_F32, channels[_i % 3], .is_fused = _i % 2}};
    test.run.n = 200003 / test.run.channels;
    design(&test, (epi_iir_design){.order = 12, .edges = {0.1}});
    void *samples = random_array(&(random_source){_i}, EPI_F32, test.run.channels * test.run.n);
    test.run.samples = samples;
    test.state = test.run.form == AS_ARRAY && _i % 2 ? samples : NULL;
    check_iir(test);
    free(samples);
}

static float *run_lowpass(int64_t channels, int64_t n, const float *samples, epi_iir_design wanted)
{
    iir_case test = {.run = {AS_INTERLEAVED, EPI_F32, channels, n, samples, add_iir, &test, false}};
    design(&test, wanted);
    return run_channels(test_context(), &test.run, 0, &n);
}

TEST_EACH(a_nan_spoils_only_its_own_channel_from_there_on, 2)
{
    enum { N = 3000, AT = 1003 };
    const int64_t channels = _i ? 11 : 2;
    float *samples = random_array(&(random_source){_i}, EPI_F32, channels * N);
    samples[AT] = NAN;
    float *results =
        run_lowpass(channels, N, samples, (epi_iir_design){.order = 6, .edges = {0.1}});
    for (int64_t i = 0; i < channels * N; i++)
        EXPECT(!isnan(results[i]) == (i < AT || i >= N), "result %ld is %g", (long)i, results[i]);
    free(results);
    free(samples);
}

TEST_EACH(silence_after_a_loud_passage_has_no_subnormals, 2)
{
    enum { N = 20000 };
    const int64_t channels = _i ? 11 : 1;
    float *samples = test_alloc(channels * N * (int64_t)sizeof *samples);
    fill_randomly(&(random_source){_i}, EPI_F32, samples, 1000);
    float *results =
        run_lowpass(channels, N, samples, (epi_iir_design){.order = 6, .edges = {0.02}});
    for (int64_t i = 0; i < N; i++)
        EXPECT(fpclassify(results[i]) != FP_SUBNORMAL, "result %ld is %g", (long)i, results[i]);
    ck_assert_float_lt(fabsf(results[N - 1]), 1e-30F);
    free(results);
    free(samples);
}

static epi_value add_direct_form(epi_pipeline *p, epi_value x, const void *user)
{
    return epi_pipe_iir(p, x, user);
}

TEST_EACH(one_direct_form_of_any_order_agrees_with_the_reference, 8 * CHANNEL_FORMS)
{
    static const double b[] = {0.5, -0.2, 0.1, 0.3, 0.7, -0.4, 0.2, 0.1, -0.3, 0.6};
    static const double a[] = {2, 0.1, -0.5, 0.2, 0.25, -0.1, 0.1, 0.05, -0.02, 0.03};
    const int order = _i & 1 ? 4 : 1, is_complex = (_i & 2) != 0;
    const epi_type type = is_complex ? (_i & 1 ? EPI_CF32 : EPI_CF64) : EPI_F32;
    channel_case test = {(channel_form)(_i / 8),
                         type,
                         _i & 4 ? 9 : 1,
                         700,
                         NULL,
                         add_direct_form,
                         EPI_IIR(.b = b, .a = a, .b_count = order + 1, .a_count = order + 1,
                                 .is_complex = is_complex),
                         false};
    check_against_reference(test);
}
