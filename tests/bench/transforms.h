/* The classes of plain transforms, whose cases are shapes written as text. */
#ifndef EPICYCLE_BENCH_TRANSFORMS_H
#define EPICYCLE_BENCH_TRANSFORMS_H

#include "library.h"

#define SHAPE_SYNTAX "[r2c:|c2r:|inplace:][f16:|f64:]N[.N[.N]][xBATCH]"

/* Reads SHAPE_SYNTAX. The batch is 0 where the text has none. */
bool shape_parse(const char *text, fft_shape *shape);

/* Runs a class whose cases are a list of shapes that ends with NULL. A shape with no batch is one
 * row on the host, and fills a device. */
void run_shapes_as_given(bench *b);

/* Checks and times one shape against the place's peers. */
void compare_transform(bench *b, const char *case_name, const fft_shape *shape);

#endif
