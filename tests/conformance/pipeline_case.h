/* What the tests of pipelines share: host arrays of any type, definitions, and explanations. */
#ifndef EPICYCLE_TESTS_PIPELINE_CASE_H
#define EPICYCLE_TESTS_PIPELINE_CASE_H

#include "guarded.h"

#include <complex.h>

double complex element_at(epi_type type, const void *values, int64_t index);
void set_element(epi_type type, void *values, int64_t index, double complex value);

/* Floats are uniform in (-1, 1), and integers over their range. */
void fill_randomly(random_source *random, epi_type type, void *values, int64_t count);
void *random_array(random_source *random, epi_type type, int64_t count);

/* Bin k of the forward DFT of n values, by its definition. */
double complex dft_bin(const double complex *values, int64_t n, int64_t k);

/* Fails unless every element is within a few dozen roundoffs of the largest one expected. */
void expect_close(const char *what, epi_type type, const void *actual,
                  const double complex *expected, int64_t count);

epi_pipeline *new_pipeline(int64_t batch);

/* Plans the pipeline, and destroys it. */
epi_plan *finish_pipeline(epi_pipeline *pipeline, uint32_t flags);

epi_plan_info describe_plan(const epi_plan *plan);

/* How many lines of the plan's explanation start with these words. */
int count_explained(const epi_plan *plan, const char *start);

#define HOST(pointer) EPI_VIEW(.host = (pointer))

#endif
