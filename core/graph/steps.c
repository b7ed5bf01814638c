/* The table of the kinds of step. A kind's checks and shape are in its builder call, and its
 * meaning is in the reference backend. */
#include "graph/steps.h"

#include "graph/operations.h"
#include "validate/bounds.h"

static const step_row rows[] = {
    [EPI_STEP_LOAD] = {"load", ROLE_SOURCE, .has_signal_call = true, .bound = bound_load},
    [EPI_STEP_CONSTANT] = {"constant", ROLE_SOURCE, .has_signal_call = true, .bound = bound_load},
    [EPI_STEP_STORE] = {"store", ROLE_STORE, .has_signal_call = true, .bound = bound_store},
    [EPI_STEP_OP] = {NULL, ROLE_ELEMENTWISE, .has_signal_call = true, .bound = bound_operation},
    [EPI_STEP_RAMP] = {"ramp", ROLE_ELEMENTWISE, .has_axis = true, .has_signal_call = true,
                       .bound = bound_ramp},
    [EPI_STEP_OSCILLATOR] = {"oscillator", ROLE_ELEMENTWISE, .has_axis = true,
                             .bound = bound_oscillator},
    [EPI_STEP_REDUCE] = {NULL, ROLE_REDUCTION, .has_axis = true, .has_signal_call = true,
                         .bound = bound_reduction},
    [EPI_STEP_SCAN] = {"cumsum", ROLE_LINK, .has_axis = true, .works_in_place = true,
                       .has_signal_call = true, .bound = bound_reduction},
    [EPI_STEP_TRANSFORM] = {"fft", ROLE_LINK, .bound = bound_transform},
    [EPI_STEP_FIR] = {"fir", ROLE_LINK, .has_axis = true, .reads_second_operand_whole = true,
                      .bound = bound_fir},
    [EPI_STEP_IIR] = {"iir", ROLE_LINK, .has_axis = true, .reads_second_operand_whole = true,
                      .works_in_place = true, .bound = bound_iir},
    [EPI_STEP_MATRIX] = {"matrix", ROLE_LINK, .has_axis = true, .bound = bound_matrix},
    [EPI_STEP_FIND] = {"find", ROLE_LINK, .has_axis = true, .bound = bound_search},
    [EPI_STEP_TOP] = {"top", ROLE_LINK, .has_axis = true, .bound = bound_search},
    [EPI_STEP_TAKE] = {"take", ROLE_LINK, .has_axis = true, .reads_second_operand_whole = true,
                       .bound = bound_take},
};

const step_row *step_row_of(epi_step_kind kind)
{
    return &rows[kind];
}

const char *step_name(const node *n)
{
    if (n->kind == EPI_STEP_TRANSFORM && n->transform.direction == EPI_INVERSE)
        return "inverse fft";
    return rows[n->kind].name ? rows[n->kind].name : op_row_of(n->op)->name;
}
