/* Running a chain on channels of samples: as the rows of an array, or as a stream in blocks. */
#ifndef EPICYCLE_TESTS_CHANNEL_CASE_H
#define EPICYCLE_TESTS_CHANNEL_CASE_H

#include "pipeline_case.h"

typedef enum channel_form { AS_ARRAY, AS_INTERLEAVED, AS_PLANAR, CHANNEL_FORMS } channel_form;

typedef struct channel_case {
    channel_form form;
    epi_type type; /* of the samples and of the results */
    int64_t channels, n;
    const void *samples; /* one channel after another */
    epi_value (*add_steps)(epi_pipeline *pipeline, epi_value samples, const void *user);
    const void *user;
    bool is_fused; /* a negation stands before and after those steps */
} channel_case;

/* Gives the results, one channel after another, and sets how many each has. A stream gets blocks of
 * random lengths up to `longest_block`, or with 0 the whole signal. The caller frees the results.
 */
void *run_channels(epi_context *context, const channel_case *test, int64_t longest_block,
                   int64_t *length);

/* Fails unless the results have these bits in blocks of any length, and on one thread or three. */
void expect_same_bits_every_way(const channel_case *test, const void *results);

/* Gives the case random samples, and checks its results against the reference and every way. */
void check_against_reference(channel_case test);

#endif
