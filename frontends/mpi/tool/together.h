/* Keeping the ranks in step: all go on, or all stop, with one report and one exit status. */
#ifndef EPICYCLE_MPI_TOOL_TOGETHER_H
#define EPICYCLE_MPI_TOOL_TOGETHER_H

#include <stdbool.h>

/* Collective. Whether every rank is `ok`. If not, rank 0 prints the report of the lowest that is
 * not, and its exit status becomes the shared one. */
bool all_ok(bool ok);
int shared_exit_status(void);

bool is_first_rank(void);

#endif
