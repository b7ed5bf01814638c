/* Running a stream over a recording of any length, in a fixed amount of memory. */
#ifndef EPICYCLE_CLI_COMMANDS_FEED_H
#define EPICYCLE_CLI_COMMANDS_FEED_H

#include "cli/io/source.h"

/* The form in which a stream should be told to expect the samples. Narrow ones travel to the device
 * as they are stored, and are converted there. */
typedef struct {
    epi_type type;
    double zero, gain;
} sample_form;
sample_form feed_form(const source *input);

/* Is given the output in order: `values` is a vector that starts at element `first` of a row's
 * output, and holds whole frames where the stream makes frames. */
typedef bool feed_sink(void *user, int64_t row, int64_t first, const array *values);

/* Passes each row of the input through the stream, as a signal of its own. */
bool feed(source *input, epi_context *context, epi_stream *stream, feed_sink *sink, void *user);

#endif
