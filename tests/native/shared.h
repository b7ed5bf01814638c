/* What the tests of the three APIs share: a transform with a known answer, and the log. */
#ifndef EPICYCLE_TESTS_NATIVE_SHARED_H
#define EPICYCLE_TESTS_NATIVE_SHARED_H

#include "harness.h"

/* Complex rows, short enough that every test of a backend can share one kernel. */
#define POINTS 16
#define ROWS 2
#define ROW_BYTES ((int64_t)sizeof(float) * 2 * POINTS)
#define BYTES (ROWS * ROW_BYTES)

epi_plan *plan_rows(epi_context *context);

/* A tone of so many cycles in each row of n values, and the check for its spectrum. */
void fill_tone(float *values, int n, int rows, int cycles);
void expect_peak(const float *values, int n, int rows, int cycles);

/* Between these, standard error is kept. The text lasts until the next call. */
void start_log(void);
const char *end_log(void);

#endif
