/* The transform that a command line asks for, of the array that an input holds. */
#ifndef EPICYCLE_CLI_COMMANDS_TRANSFORM_REQUEST_H
#define EPICYCLE_CLI_COMMANDS_TRANSFORM_REQUEST_H

#include "cli/io/source.h"
#include "cli/options.h"

typedef struct {
    epi_fft_desc desc; /* without its batch and layouts */
    int64_t n;         /* the length of the last transformed axis */
    epi_type in_type, result_type;
    array_shape result_shape;
} transform_request;

/* The options that do not depend on the input. A cosine or sine transform arrives as type 1. */
bool request_start(transform_request *request, const command_line *call, epi_kind kind);

bool request_complete(transform_request *request, const command_line *call, const source *input);

static inline int request_last_axis(const transform_request *request)
{
    return request->desc.axes[request->desc.axis_count - 1];
}

/* How many values the transform takes along that axis, to which the input is padded or cropped. */
static inline int64_t request_input_length(const transform_request *request)
{
    return request->desc.kind == EPI_C2R ? request->n / 2 + 1 : request->n;
}

#endif
