/* Any length: primes, awkward composites, odd real lengths, and where a planner changes course. */
#include "transform_case.h"

#include <string.h>

#define SWEEP_PARTS 8

/* Over six neighbouring lengths, or for one length on a backend that compiles nothing, this takes
 * each kind in each precision. */
static void check_length(int64_t n)
{
    for (int i = 0; i < (compiles_kernels() || n > 20000 ? 1 : 6); i++) {
        int64_t variety = n + n / 6 + i;
        transform_case spec =
            line_case((epi_kind)(variety % 3), variety / 3 % 2 ? EPI_F64 : EPI_F32, n);
        spec.placement = (epi_placement)((n / 5 + i) % 2);
        spec.direction = (epi_direction)((n / 7 + i) % 2);
        check_transform(spec);
    }
}

static const int64_t awkward[] = {17,  34,   31,   47,    97,    127,   289,
                                  391, 1009, 2039, 10007, 65537, 131101};

TEST_EACH(primes_and_awkward_composites, COUNT_OF(awkward))
{
    check_length(awkward[_i]);
}

static const int64_t odd[] = {1, 15, 101, 59049};

TEST_EACH(odd_real_lengths, 2 * COUNT_OF(odd))
{
    transform_case spec = line_case(_i % 2 ? EPI_C2R : EPI_R2C, EPI_F32, odd[_i / 2]);
    spec.placement = (epi_placement)(_i / 2 % 2);
    check_transform(spec);
}

/* The quick suite's share of the sweep is for backends that compile nothing, the first few apart.
 */
TEST_EACH(every_length, SWEEP_PARTS)
{
    bool is_cpu = !strcmp(test_device()->backend, "cpu");
    int64_t last = compiles_kernels()        ? (is_full_run() ? 256 : SWEEP_PARTS)
                   : is_cpu && is_full_run() ? 4096
                                             : 160;
    for (int64_t n = 1 + _i; n <= last; n += SWEEP_PARTS) check_length(n);
}

/* One length from each of 300 equal stretches of 257 to 4096. */
FULL_TEST_EACH(sampled_lengths, 10)
{
    random_source random = {(uint64_t)_i};
    for (int stretch = _i; stretch < 300; stretch += 10)
        check_length(
            random_between(&random, 257 + stretch * 3840 / 300, 256 + (stretch + 1) * 3840 / 300));
}

FULL_TEST_EACH(long_awkward_lengths, 3)
{
    static const int64_t lengths[] = {1048573, 17 * 65536, 2 * 500009};
    check_length(lengths[_i]);
}

static void count_lines(void *user, const char *text)
{
    for (; (text = strchr(text, '\n')); text++) ++*(int *)user;
}

/* What tells one course of a planner from another: its passes, and whether it takes scratch. */
static int course_of(const transform_case *spec, int64_t n)
{
    epi_fft_desc desc = EPI_FFT(.kind = spec->desc.kind, .precision = spec->desc.precision,
                                .rank = 1, .n = {n}, .batch = 1);
    epi_plan *plan;
    int lines = 0;
    int64_t scratch;
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    EXPECT_OK(epi_plan_explain(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, 0, count_lines, &lines));
    EXPECT_OK(epi_plan_scratch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &scratch));
    epi_plan_destroy(plan);
    return 2 * lines + (scratch > 0);
}

static int64_t largest_factor(int64_t n)
{
    for (int64_t p = 2; p * p <= n; p++)
        while (n % p == 0 && n > p) n /= p;
    return n;
}

/* The least length from n on that has no prime factor past 5, or that is twice a prime. */
static int64_t next_length(int64_t n, bool smooth)
{
    while (smooth ? largest_factor(n) > 5 : 2 * largest_factor(n) != n) n++;
    return n;
}

/* Within each doubling of the length, finds by bisection a place where the course changes. */
FULL_TEST_EACH(either_side_of_the_planners_thresholds, 4)
{
    bool smooth = _i % 2;
    transform_case spec = _i / 2 ? line_case(EPI_R2C, EPI_F64, 0) : line_case(EPI_C2C, EPI_F32, 0);
    int64_t tested = 0;
    for (int64_t start = 8; start < 1 << 18; start *= 2) {
        int64_t below = next_length(start, smooth), above = next_length(2 * start, smooth);
        int course = course_of(&spec, below);
        if (course == course_of(&spec, above) && (tested || start < 1 << 17)) continue;
        for (int64_t end = above; end - below > 1;) {
            int64_t middle = (below + end) / 2, n = next_length(middle, smooth);
            if (n < above && course_of(&spec, n) == course) {
                below = n;
            } else {
                above = n < above ? n : above;
                end = middle;
            }
        }
        for (int side = 0; side < 2; side++, tested++) {
            spec.desc.n[0] = side ? above : below;
            check_transform(spec);
        }
    }
}
