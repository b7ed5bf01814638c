/* File names, the raw sample formats that they stand for, and temporary files. */
#ifndef EPICYCLE_CLI_IO_FILES_H
#define EPICYCLE_CLI_IO_FILES_H

#include "cli/io/npy.h"
#include "cli/report.h"

#include <limits.h>
#include <stdio.h>

/* Whether the path ends in one of `extensions`, such as ".csv .tsv", in any letter case. */
bool has_extension(const char *path, const char *extensions);

#define TABLE_EXTENSIONS ".csv .tsv .txt"
#define UNTYPED_EXTENSIONS ".raw .bin .dat .iq .pcm" /* raw samples of any type */
#define SIGMF_EXTENSIONS ".sigmf-meta .sigmf-data"

/* From either file of a SigMF recording to the one that ends in "meta" or "data". */
void sigmf_sibling(const char *path, const char *ending, char sibling[PATH_MAX]);

/* Parses a sample type: "cs16", "f32", "s24be", or a SigMF datatype such as "ri16_le". The default
 * order is little-endian. */
bool parse_sample_type(const char *text, npy_number *number);
phrase sample_type_phrase(npy_number number);

/* The raw I/Q type that an extension such as .cu8 names. False if it names none. */
bool sample_type_of_path(const char *path, npy_number *number);

/* Integer samples stand for (stored - zero) / full_scale. Floats have 0 and 1. */
void sample_scale(npy_number number, double *zero, double *full_scale);

/* Swaps the bytes of `count` scalars if the number's order is not this machine's. */
void swap_if_foreign(npy_number number, void *scalars, int64_t count);

/* A nameless file in $TMPDIR. NULL, after a report, if it cannot be made. */
FILE *open_temporary(void);

/* Copies the rest of `from`. The caller checks both files for errors. */
void copy_file(FILE *to, FILE *from);

#endif
