/* The output file, which takes the place of an earlier one only when it is whole. */
#ifndef EPICYCLE_CLI_IO_OUTPUT_H
#define EPICYCLE_CLI_IO_OUTPUT_H

#include "cli/array.h"

#include <stdio.h>

typedef enum { FORMAT_NPY, FORMAT_CSV, FORMAT_PNG } output_format;

typedef struct {
    const char *path;
    output_format format;
    char *target; /* `path`, with links followed */
    FILE *file;   /* a draft beside the target; a process has one at a time */
    const char *draft_path;
} output;

/* Takes the format from the extension, and touches nothing. */
bool output_choose(output *out, const char *path, bool can_plot);

/* Starts the draft. Call this before the work, so that a bad path is known at once. */
bool output_open(output *out);

/* False if any write to out->file has failed. */
bool output_check(const output *out);

/* Moves the place of the next write. */
bool output_seek(output *out, int64_t offset);

/* Puts the draft in place if `ok`, and otherwise removes it. Returns whether it is in place. */
bool output_close(output *out, bool ok);

/* What the positions along one axis stand for. */
typedef struct {
    int axis;
    enum { AXIS_INDEX, AXIS_FREQUENCY } quantity;
    double rate;    /* samples a second; 0 where unknown, which counts as 1 */
    int64_t points; /* of the transform. Bins from half of this on are negative if two-sided */
    bool two_sided;
} coordinate;
double coordinate_at(const coordinate *along, int64_t position);

/* The place of a position among the coordinates in rising order, as fftshift gives it. */
int64_t coordinate_rank(const coordinate *along, int64_t position);

/* The index of an element, among the lines that run along an axis. */
int64_t line_element(const array_shape *shape, int axis, int64_t line, int64_t position);

/* A .npy or .csv. The latter has a line for each position of `along`, and names its columns of real
 * values after `quantity`. */
bool write_array(output *out, const array *values, const coordinate *along, const char *quantity);

/* The parts of those, for results that are written as they come. */
void write_npy_header(output *out, epi_type type, const array_shape *shape);
void write_csv_value(output *out, const array *values, int64_t scalar_index);

#endif
