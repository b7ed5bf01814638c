/* A caller's signal operation, on its way from views to a graph. */
#ifndef EPICYCLE_CORE_CALLS_REQUEST_H
#define EPICYCLE_CORE_CALLS_REQUEST_H

#include "graph/signal_call.h"
#include "run/job.h"

typedef struct signal_operand {
    const char *name;
    bool is_constant;
    double constant[2];
    place at;
    region area; /* of a constant: just the type, and rank 0 */
} signal_operand;

typedef struct signal_request {
    epi_op op;
    const op_row *row;
    epi_op_options options;
    int input_count; /* of operands: a movement's whole numbers are not among them */
    signal_operand input[EPI_MAX_OPERANDS];
    signal_operand out;
    int64_t shift, factor, phase;
    /* The shape that the operation runs over: the inputs' once broadcast, or a generator's out. */
    int rank;
    int64_t shape[EPI_MAX_DIMS];
} signal_request;

/* Reads and checks everything but where the arrays lie. The caller sets the operation, its row,
 * the input count and a movement's numbers. */
epi_status signal_request_read(signal_request *request, const epi_view *const *inputs,
                               const epi_view *out, const epi_op_options *options);

/* An operand's strides over the request's shape: 0 where it repeats or is reduced. */
void signal_strides(const signal_request *request, const signal_operand *operand, int64_t *stride);

#define MAX_SIGNAL_CALLS 2

/* The calls that a request comes to. Their references hold offsets from their slots, of which the
 * graph has one for each of the request's inputs, and then one for its output. */
typedef struct signal_work {
    const signal_request *request;
    int call_count;
    epi_signal_call call[MAX_SIGNAL_CALLS];
    int slot[EPI_MAX_OPERANDS + 1]; /* of each input of a call, and then of its output */
} signal_work;

void signal_lower(signal_work *work);

static inline int constant_slot(int call, int input)
{
    return call * EPI_MAX_OPERANDS + input;
}

static inline int64_t rows_of_work(const signal_work *work)
{
    return work->call->rank == DIMS ? work->call->shape[0] : 1;
}

#endif
