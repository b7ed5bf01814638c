/* Times contenders in short alternating slices and keeps each one's best, so that whatever else
 * the machine does falls on all of them alike. */
#include "bench.h"
#include "report.h"

#include <math.h>
#include <time.h>

#define MIN_ROUNDS 5

static double read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Some sandboxes advance a thread's clock only at scheduler ticks, whatever clock_getres says. */
static bool thread_clock_is_fine(void)
{
    double start = read_clock(CLOCK_THREAD_CPUTIME_ID), next = start;
    while (next == start) next = read_clock(CLOCK_THREAD_CPUTIME_ID);
    return next - start < 1e-3;
}

double bench_now(const bench *b)
{
    static int fine = -1;
    if (fine < 0) fine = thread_clock_is_fine();
    if (b->process_clock) return read_clock(CLOCK_PROCESS_CPUTIME_ID);
    return read_clock(b->place == ON_ONE_THREAD && fine ? CLOCK_THREAD_CPUTIME_ID
                                                        : CLOCK_MONOTONIC);
}

static double time_slice(const bench *b, contender *c, int64_t repeats)
{
    double start = bench_now(b);
    c->problem = c->run(c->state, repeats);
    return bench_now(b) - start;
}

/* Warms the contender up, and finds how many repeats fill a slice. A slice is long enough to hide
 * the refilling of caches, and where there are threads or a device, the cost of waking them. */
static int64_t repeats_in_slice(const bench *b, contender *c)
{
    double slice = b->place == ON_ONE_THREAD ? 1e-3 : 10e-3;
    int64_t repeats = 1;
    time_slice(b, c, 1);
    while (!c->problem && time_slice(b, c, repeats) < slice) repeats *= 2;
    return repeats;
}

void bench_compare(bench *b, const char *case_name, double work, contender *contenders, int count)
{
    int64_t repeats[MAX_CONTENDERS] = {0};
    for (int i = 0; i < count; i++) {
        contenders[i].seconds = INFINITY;
        if (!contenders[i].problem) repeats[i] = repeats_in_slice(b, &contenders[i]);
    }

    double end = bench_now(b) + b->seconds * count;
    for (int round = 0; !contenders->problem && (round < MIN_ROUNDS || bench_now(b) < end);
         round++) {
        for (int i = 0; i < count; i++) {
            contender *c = &contenders[i];
            if (c->problem) continue;
            c->seconds = fmin(c->seconds, time_slice(b, c, repeats[i]) / (double)repeats[i]);
        }
    }

    if (contenders->problem)
        bench_fail(b, case_name, contenders->problem);
    else
        report_case(b, case_name, work, contenders, count);
}
