/* Running one chain of steps in two ways: on rows of an array, and as a stream of channels. */
#ifndef EPICYCLE_TESTS_CHAIN_CASE_H
#define EPICYCLE_TESTS_CHAIN_CASE_H

#include "pipeline_case.h"

typedef epi_value chain_builder(epi_pipeline *p, epi_value x, const void *parameters);

/* `rows` rows of `n` elements. */
typedef struct rows {
    epi_type type;
    int64_t count, n;
    void *values;
} rows;

rows random_rows(uint64_t seed, epi_type type, int64_t count, int64_t n);

static inline double complex at(const rows *r, int64_t row, int64_t i)
{
    return i < 0 || i >= r->n ? 0 : element_at(r->type, r->values, row * r->n + i);
}

/* The caller frees the values of each result. */
rows run_on_rows(epi_context *context, chain_builder *build, const void *parameters,
                 const rows *in);

typedef struct chain_stream {
    epi_stream *stream;
    bool is_planar;
    int64_t frame; /* elements of a channel in each instant of the output */
} chain_stream;

chain_stream make_stream(chain_builder *build, const void *parameters, const rows *in,
                         bool is_planar, int64_t latency);

/* Streams the rows as channels, whole if `seed` is 0 and otherwise cut at random. Frames come out
 * as an array's would. */
rows run_on_stream(const chain_stream *chain, const rows *in, uint64_t seed);

/* Every element is within `tolerance` times the largest that is expected. */
void expect_rows_near(const char *what, const rows *actual, const rows *expected, double tolerance);

/* The chain gives these rows on arrays. If `also_streams`, it gives them as a stream too, in both
 * layouts, and with the same bits however that is cut. It frees the expected values. */
void check_chain(chain_builder *build, const void *parameters, const rows *in, rows expected,
                 bool also_streams, double tolerance);

/* Zeros, as cf64. */
rows expected_rows(int64_t count, int64_t n);

static inline double complex *entry(const rows *r, int64_t row, int64_t i)
{
    return (double complex *)r->values + row * r->n + i;
}

#endif
