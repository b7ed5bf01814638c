/* Opening each rank's context, so that the ranks on a machine share its GPUs and cores out. */
#include "failure.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DEVICES 64

/* The devices among which epi_context_create() would take the first. */
typedef struct candidates {
    bool is_named; /* the backend string is not the default */
    uint64_t required_features;
    epi_device_info first;
    int count;
    int32_t index[MOST_DEVICES];
} candidates;

static const char *text_or_variable(const char *text, const char *variable)
{
    if (!text || !*text) text = secure_getenv(variable);
    return text && *text ? text : NULL;
}

static void consider_device(void *user, const epi_device_info *info, const char *problem)
{
    candidates *found = user;
    if (problem || (!found->is_named && info->kind < EPI_DEVICE_INTEGRATED_GPU)) return;
    if (found->required_features & ~(uint64_t)info->features) return;
    const bool is_same_backend = strcmp(info->backend, found->first.backend) == 0;
    if (found->count == 0 ||
        (info->kind > found->first.kind && (is_same_backend || !found->is_named))) {
        found->first = *info;
        found->count = 0;
    } else if (!is_same_backend || info->kind != found->first.kind) {
        return;
    }
    if (found->count < MOST_DEVICES) found->index[found->count++] = info->index;
}

/* Each core counts for the rank as one over the number of ranks that may run on it. */
static epi_status share_cores(const team *machine, int32_t *threads)
{
    cpu_set_t mine;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0) CPU_ZERO(&mine);
    int sharers[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++) sharers[core] = CPU_ISSET(core, &mine) != 0;
    TRY(CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, sharers, CPU_SETSIZE, MPI_INT, MPI_SUM,
                 machine->comm));
    double share = 1e-6; /* so that three thirds are not rounded down to none */
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &mine)) share += 1.0 / sharers[core];
    *threads = share < 1 ? 1 : (int32_t)share;
    return EPI_OK;
}

/* Counts the machine's ranks below this one that use a device other than the host. */
static epi_status take_turn(const team *machine, int uses_device, int *turn)
{
    TRY(CALL_MPI(MPI_Scan, &uses_device, turn, 1, MPI_INT, MPI_SUM, machine->comm));
    *turn -= uses_device;
    return EPI_OK;
}

static epi_status share_machine(const team *ranks, bool uses_device, int *turn, int32_t *threads)
{
    MPI_Comm comm;
    TRY(CALL_MPI(MPI_Comm_split_type, ranks->comm, MPI_COMM_TYPE_SHARED, ranks->rank, MPI_INFO_NULL,
                 &comm));
    team machine;
    epi_status status = team_of(comm, &machine);
    if (status == EPI_OK) status = take_turn(&machine, uses_device, turn);
    if (status == EPI_OK) status = share_cores(&machine, threads);
    MPI_Comm_free(&comm);
    return status;
}

/* Devices are listed, not opened to be looked at: a GPU may admit only one process. */
static epi_status find_candidates(const epi_context_options *given, epi_context_options *options,
                                  candidates *found)
{
    const size_t first_size = offsetof(epi_context_options, required_features);
    if (given) TRY(read_struct("options", given, options, sizeof *options, first_size));
    options->size = sizeof *options;
    options->backend = text_or_variable(options->backend, "EPICYCLE_BACKEND");
    found->is_named = options->backend != NULL;
    found->required_features = options->required_features;
    return epi_list_devices(options, consider_device, found);
}

static epi_status open_in_turn(const epi_context_options *options, const candidates *found,
                               int turn, epi_context **context)
{
    if (found->count < 2) return epi_context_create(options, context);
    char backend[sizeof found->first.backend + 16];
    snprintf(backend, sizeof backend, "%s:%" PRId32, found->first.backend,
             found->index[turn % found->count]);
    epi_context_options chosen = *options;
    chosen.backend = backend;
    const epi_status status = epi_context_create(&chosen, context);
    const bool has_alternatives = !options->backend || strchr(options->backend, ',');
    return status != EPI_OK && has_alternatives ? epi_context_create(options, context) : status;
}

epi_status epi_mpi_context_create(MPI_Comm comm, const epi_context_options *options,
                                  epi_context **context)
{
    if (context) *context = NULL;
    team ranks;
    TRY(team_of(comm, &ranks));
    epi_context_options settings = {0};
    candidates found = {0};
    TRY(agree(&ranks, context ? find_candidates(options, &settings, &found) : IS_NULL("context")));

    int turn = 0;
    int32_t threads = 1;
    TRY(share_machine(&ranks, found.first.kind != EPI_DEVICE_HOST, &turn, &threads));
    if (settings.threads == 0 && !text_or_variable(NULL, "EPICYCLE_THREADS"))
        settings.threads = threads;

    epi_context *made = NULL;
    const epi_status status = agree(&ranks, open_in_turn(&settings, &found, turn, &made));
    if (status == EPI_OK)
        *context = made;
    else
        epi_context_destroy(made);
    return status;
}
