/* epicycle-mpi's commands, their help, and the choice among them. */
#include "together.h"
#include "transform.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRANSFORM (TAKES(AXES) | TAKES(N) | TAKES(NORM))

typedef struct {
    const char *name;
    epi_kind kind;
    epi_direction direction;
} command;

static const command commands[] = {{"fft", EPI_C2C, EPI_FORWARD},
                                   {"ifft", EPI_C2C, EPI_INVERSE},
                                   {"rfft", EPI_R2C, EPI_FORWARD},
                                   {"irfft", EPI_C2R, EPI_INVERSE}};

static void print_help(void)
{
    fputs("Usage: mpirun ... epicycle-mpi fft|ifft|rfft|irfft IN.npy OUT.npy [OPTIONS]\n\n"
          "Transforms a 2-D or 3-D array, of which each rank reads and writes only its own part.\n"
          "The result is that of epicycle's command of the same name. As there, --axes defaults\n"
          "to the last axis: name them all for a 2-D or 3-D transform.\n\n",
          stdout);
    print_options(TRANSFORM);
    puts("\nExample: mpirun -n 4 epicycle-mpi rfft density.npy spectrum.npy --axes 0,1,2");
}

/* *chosen stays NULL where the call asks only for help or the version. */
static bool choose_command(const command_line *call, const command **chosen)
{
    if (call->value[OPTION_HELP] || call->value[OPTION_VERSION]) return true;
    if (!call->command) return WRONG_CALL("name a command; see epicycle-mpi --help");
    if (strcmp(call->command, "help") == 0) return true;
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, call->command) == 0) *chosen = &commands[i];
    if (!*chosen)
        return WRONG_CALL("there is no command \"%s\"; use fft, ifft, rfft or irfft",
                          call->command);
    return takes_its_options(call, TRANSFORM) &&
           (call->operand_count == 2 ||
            WRONG_CALL("%s takes IN.npy OUT.npy, and was given %d; see epicycle-mpi --help",
                       call->command, call->operand_count));
}

/* Collective. mpirun can give each rank a command line of its own. */
static bool is_same_as_first_rank_s(const command *chosen)
{
    const int mine = chosen ? (int)(chosen - commands) : -1;
    int first = mine;
    MPI_Bcast(&first, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return all_ok(first == mine || WRONG_CALL("its command is not that of rank 0"));
}

int main(int argc, char **argv)
{
    /* The tool uses no shared file pointer. This one of Open MPI's kinds makes a lock file beside
     * each file that is opened, and in version 4.1 crashes on a path of 245 bytes. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);
    int thread_support;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
    program_name = "epicycle-mpi";
    silence_reports();

    command_line call;
    const command *chosen = NULL;
    if (all_ok(parse_command_line(argc, argv, &call) && choose_command(&call, &chosen)) &&
        is_same_as_first_rank_s(chosen)) {
        if (chosen)
            transform_file(&call, chosen->kind, chosen->direction);
        else if (is_first_rank() && call.value[OPTION_VERSION])
            printf("epicycle-mpi %s\n", epi_version());
        else if (is_first_rank())
            print_help();
    }
    MPI_Finalize();
    return shared_exit_status();
}
