/* Row-major arrays in host memory. */
#ifndef EPICYCLE_CLI_ARRAY_H
#define EPICYCLE_CLI_ARRAY_H

#include "cli/report.h"

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

typedef struct {
    int rank;
    int64_t length[EPI_MAX_RANK];
} array_shape;

/* The product of the lengths of axes `first` up to, but not including, `end`. */
int64_t shape_span(const array_shape *shape, int first, int end);
int64_t shape_count(const array_shape *shape);

/* Seen as rows along the last axis. A shape with no axis is one row of one. */
int64_t shape_rows(const array_shape *shape);
int64_t shape_row_length(const array_shape *shape);

phrase shape_phrase(const array_shape *shape); /* "2x1024" */

typedef struct {
    epi_type type;
    array_shape shape;
    void *data;
} array;

/* In floating point, so that no shape overflows it. */
double array_bytes(const array *values);

/* In physical memory; and in that and the limits of the process. */
bool fits_in_machine(double bytes, const char *what);
bool fits_in_memory(double bytes, const char *what);

/* Allocates zeroed data for the type and shape, or refuses at once what memory cannot hold; `what`
 * names the array in that message. */
bool array_allocate(array *values, const char *what);
void array_free(array *values);

/* These count each part of a complex value. */
int64_t array_scalar_count(const array *values);
double array_scalar(const array *values, int64_t index);
void array_set_float(const array *values, int64_t index, double value); /* of f32 or f64 */
double half_value(uint16_t bits);

/* Some rows of a signal over a stretch of time, in any layout. */
typedef struct {
    epi_type type;
    void *data;
    int64_t first_row, rows;
    int64_t first, count;     /* along the rows */
    int64_t row_stride, step; /* elements from one row to the next, and along a row */
} sample_block;

sample_block array_block(const array *values); /* all of it, as rows along the last axis */
void *block_at(const sample_block *block, int64_t row,
               int64_t index); /* counted within the block */

/* Copies `count` elements of `size` bytes. The steps are in bytes. */
void copy_strided(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                  int size);

/* Floats spread evenly from `low` to `high`, or integers of every magnitude; alike on every run. */
void array_randomize(array *values, double low, double high, int seed);

#endif
