/* Keeping the ranks in step: all go on, or all stop, with one report and one exit status. */
#include "together.h"
#include "cli/report.h"

#include <epicycle/mpi.h>
#include <stdio.h>

static int shared_status;

bool all_ok(bool ok)
{
    epi_set_last_error(first_report());
    const epi_status mine = exit_status() == EXIT_WRONG_CALL ? EPI_ERROR_ARGUMENT : EPI_ERROR_FILE;
    const epi_status shared = epi_mpi_agree(MPI_COMM_WORLD, ok ? EPI_OK : mine);
    if (shared == EPI_OK) return ok;
    shared_status = shared == EPI_ERROR_ARGUMENT ? EXIT_WRONG_CALL : EXIT_FAILED;
    if (is_first_rank()) fprintf(stderr, "%s: %s\n", program_name, epi_last_error());
    return false;
}

int shared_exit_status(void)
{
    return shared_status;
}

bool is_first_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}
