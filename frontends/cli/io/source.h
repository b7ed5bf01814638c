/* An input file, opened: what it holds, and reading all of it or a stretch at a time. */
#ifndef EPICYCLE_CLI_IO_SOURCE_H
#define EPICYCLE_CLI_IO_SOURCE_H

#include "cli/array.h"
#include "cli/io/npy.h"

#include <stdio.h>

typedef struct {
    const char *path;
    array_shape shape;
    bool first_axis_fastest; /* Fortran's order, and that of interleaved channels */
    npy_number number;
    double zero, full_scale; /* a value is (stored - zero) / full_scale */
    double rate;             /* samples a second; 0 where the file does not say */
    double centre_frequency; /* of a radio recording; likewise */

    FILE *file;
    int64_t file_bytes, data_offset;
    void *decoder;   /* libsndfile's, for audio */
    int64_t decoded; /* the values that it has given */
} source;

/* Chooses the format by the extension. Close the source whether or not this succeeds. */
bool source_open(source *input, const char *path);
void source_close(source *input);

/* The type that the values are transformed in: double for double and longer, else single. */
epi_type source_float_type(const source *input);

/* The type that holds them unchanged, or EPI_TYPE_DEFAULT if the library has none. */
epi_type source_exact_type(const source *input);

/* Whether the rows along the last axis are mixed in the file, as channels of audio are. */
bool source_is_interleaved(const source *input);

/* Allocates `values`, and reads everything. `type` is one of single or double precision, complex if
 * need be; or npy_type_of(input->number), which gives the values as stored, unscaled. */
bool source_load(source *input, epi_type type, array *values);

/* Reads `count` values of one row, from `first`, which is 0 or where the last read ended. Of an
 * interleaved source, which must be a matrix of at most MAX_INTERLEAVED_ROWS rows, each row costs a
 * pass over the whole file. */
#define MAX_INTERLEAVED_ROWS 8
bool source_read_row(source *input, int64_t row, int64_t first, int64_t count, epi_type type,
                     void *to);

/* For `count` values as the file stores them: the first puts them in this machine's byte order, and
 * the second converts at most SOURCE_CHUNK of those to a float type, scaled. */
#define SOURCE_CHUNK 2048 /* so that they stay in the cache */
void source_order_bytes(const source *input, void *stored, int64_t count);
void source_convert(const source *input, const void *stored, int64_t count, epi_type type,
                    void *to);

/* Whether the path ends in `extension`, in any letter case. */
bool has_extension(const char *path, const char *extension);

/* ---- For the readers of each format ---- */

bool source_open_file(source *input, const char *path);
bool source_open_npy(source *input); /* whose file is open */

/* Completes a source whose file holds `channels` interleaved channels of input->number, between
 * data_offset and `end`. Integers are scaled to [-1, 1]. */
bool source_take_samples(source *input, int64_t channels, int64_t end);

bool source_open_audio(source *input);
bool source_read_audio(source *input, int64_t count, void *to);
bool source_rewind_audio(source *input);
bool source_open_sigmf(source *input);

#endif
