/* What filter and resample share: a chain of steps that streams IN to OUT. */
#ifndef EPICYCLE_CLI_COMMANDS_CHAIN_H
#define EPICYCLE_CLI_COMMANDS_CHAIN_H

#include "cli/io/writer.h"

typedef struct {
    const command_line *call;
    source input;
    writer to;
    epi_context *context;
    epi_pipeline *pipeline;
    int32_t channels;              /* of the stream */
    epi_type precision;            /* of the samples in the chain */
    epi_value signal;              /* the result of the last step so far */
    int64_t up, down;              /* the result has ceil(n * up / down) samples */
    double rate, centre_frequency; /* of the result */
} chain;

/* Opens IN, calls `build` to start the chain and add its steps, and streams the result to OUT. */
bool chain_run(const command_line *call, bool (*build)(chain *job));

/* Opens the device, which must have `precision` as well as the samples', and sets job->signal. */
bool chain_start(chain *job, epi_type precision);

/* Loads the file that an option names as doubles, complex if the file is. A table's lines are rows.
 */
bool load_coefficients(const chain *job, option which, array *values);
bool load_taps(const chain *job, array *taps); /* of --taps, as a vector */

/* Adds an FIR filter with these f64 or cf64 taps, times `gain`, at the chain's rates. If
 * `is_centred`, the delay of its middle tap is removed. */
bool chain_add_fir(chain *job, const array *taps, double gain, bool is_centred);

#endif
