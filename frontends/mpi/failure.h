/* Reporting failures, MPI's among them, and reading callers' structs. */
#ifndef EPICYCLE_MPI_FAILURE_H
#define EPICYCLE_MPI_FAILURE_H

#include <epicycle/epicycle.h>
#include <epicycle/mpi.h>
#include <inttypes.h>
#include <stdbool.h>

#define MESSAGE_BYTES 1024

/* Sets the thread's message, and has the value `status`. epi_last_error() may be an argument. */
#define FAIL(status, ...) (set_message(__VA_ARGS__), (status))
__attribute__((format(printf, 1, 2))) void set_message(const char *format, ...);
#define IS_NULL(name) FAIL(EPI_ERROR_NULL, "%s is NULL", name)
#define OUT_OF_MEMORY() FAIL(EPI_ERROR_MEMORY, "out of host memory")

/* Between collective calls, this is only for a failure that every rank has. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        epi_status tried = (call);                                                                 \
        if (tried != EPI_OK) return tried;                                                         \
    } while (0)

#define CALL_MPI(function, ...) status_of_mpi(#function, function(__VA_ARGS__))
epi_status status_of_mpi(const char *function, int code);

/* The ranks of a communicator, and the caller's place among them. */
typedef struct team {
    MPI_Comm comm;
    int size, rank;
} team;
epi_status team_of(MPI_Comm comm, team *ranks);

/* epi_mpi_agree(), in a form from which the analyser sees that a rank's own failure stays one. */
static inline epi_status agree(const team *ranks, epi_status status)
{
    const epi_status shared = epi_mpi_agree(ranks->comm, status);
    return shared != EPI_OK ? shared : status;
}

/* Both follow epicycle.h's rule for a struct that starts with its size. `first_size` is its size
 * in the first release that had it. No struct that is written has grown since. */
epi_status read_struct(const char *name, const void *theirs, void *ours, size_t our_size,
                       size_t first_size);
epi_status write_struct(const char *name, void *theirs, const void *ours, size_t our_size);

#endif
