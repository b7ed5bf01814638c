/* One signal operation on arrays in host memory. */
#ifndef EPICYCLE_CLI_COMMANDS_OPERATION_H
#define EPICYCLE_CLI_COMMANDS_OPERATION_H

#include "cli/array.h"

typedef struct {
    array values; /* with no data, the operand is `constant` */
    double constant[2];
} operand;

typedef struct {
    epi_op op;
    epi_op_info info;
    epi_op_options options;
    operand input[EPI_MAX_OPERANDS];
    epi_type made_type;  /* by a conversion, a fill or a ramp */
    int64_t made_length; /* by a fill or a ramp */
} operation;

void operation_init(operation *work, epi_op op);
void operation_free(operation *work);

/* Whether the input must be a constant, such as the shift of a rotation. */
bool operation_needs_constant(const operation *work, int input);

/* Finds the type and shape of the result, and allocates it. A reduction works on each row. */
bool operation_allocate_result(const operation *work, array *result);

epi_status operation_apply(const operation *work, epi_context *context, const array *result);

#endif
