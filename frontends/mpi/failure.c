/* Reporting failures, making one rank's everyone's, and reading callers' structs. */
#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No option struct will grow this far: a larger size is memory that was never set. */
#define LARGEST_STRUCT 4096

void set_message(const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    epi_set_last_error(text);
}

epi_status status_of_mpi(const char *function, int code)
{
    if (code == MPI_SUCCESS) return EPI_OK;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, reason, &length);
    return FAIL(EPI_ERROR_DRIVER, "%s failed: %s", function, reason);
}

epi_status team_of(MPI_Comm comm, team *ranks)
{
    int has_started = 0, has_ended = 0, joins_two_groups = 0;
    *ranks = (team){.comm = comm, .size = 1};
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "MPI is not running; call this between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL) return FAIL(EPI_ERROR_NULL, "comm is MPI_COMM_NULL");
    TRY(CALL_MPI(MPI_Comm_test_inter, comm, &joins_two_groups));
    if (joins_two_groups)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "comm is an intercommunicator; join its groups with MPI_Intercomm_merge");
    TRY(CALL_MPI(MPI_Comm_size, comm, &ranks->size));
    return CALL_MPI(MPI_Comm_rank, comm, &ranks->rank);
}

epi_status epi_mpi_agree(MPI_Comm comm, epi_status status)
{
    team ranks;
    TRY(team_of(comm, &ranks));
    enum { FIRST_TO_FAIL, ALL_FAILED };
    int least[] = {status != EPI_OK ? ranks.rank : ranks.size, status != EPI_OK};
    TRY(CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, comm));
    if (least[FIRST_TO_FAIL] == ranks.size) return EPI_OK;

    int code = (int)status;
    char message[MESSAGE_BYTES] = "";
    snprintf(message, sizeof message, "%s", epi_last_error());
    TRY(CALL_MPI(MPI_Bcast, &code, 1, MPI_INT, least[FIRST_TO_FAIL], comm));
    TRY(CALL_MPI(MPI_Bcast, message, sizeof message, MPI_CHAR, least[FIRST_TO_FAIL], comm));
    if (least[ALL_FAILED]) return FAIL((epi_status)code, "%s", message);
    return FAIL((epi_status)code, "rank %d: %s", least[FIRST_TO_FAIL], message);
}

static epi_status stated_size(const char *name, const void *theirs, size_t our_size,
                              size_t first_size, size_t *size)
{
    if (!theirs) return IS_NULL(name);
    *size = *(const uint32_t *)theirs;
    if (*size >= first_size && *size <= LARGEST_STRUCT) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "%s->size is %zu; set it to the struct's size, %zu", name,
                *size, our_size);
}

epi_status read_struct(const char *name, const void *theirs, void *ours, size_t our_size,
                       size_t first_size)
{
    size_t size;
    TRY(stated_size(name, theirs, our_size, first_size, &size));
    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    while (size > our_size && ((const char *)theirs)[size - 1] == 0) size--;
    if (size <= our_size) return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "%s sets a field at byte %zu, which this libepicycle-mpi does not know; leave it "
                "zero or use a newer library",
                name, size - 1);
}

epi_status write_struct(const char *name, void *theirs, const void *ours, size_t our_size)
{
    size_t size;
    TRY(stated_size(name, theirs, our_size, our_size, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    *(uint32_t *)theirs = (uint32_t)size;
    return EPI_OK;
}
