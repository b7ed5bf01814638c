/* Running a job some of whose operands the driver must be given copies of. */
#include "run/staging.h"

/* A copy keeps its address modulo this, and so its alignment. */
#define ALIGNMENT 16

/* Operands that may overlap share one copy, which belongs to the first of them, their leader. */
typedef struct staged {
    int leader;        /* -1 for an operand that is not staged */
    int64_t distance;  /* from the leader's place to this operand's */
    int64_t low, high; /* in the leader: the bytes that the copy holds, from its place */
} staged;

static bool share_a_copy(const job *work, int a, int b, int64_t *distance)
{
    const job_operand *first = &work->operand[a], *second = &work->operand[b];
    return first->area && !first->is_private && !second->is_private &&
           ((first->may_share >> b | second->may_share >> a) & 1) &&
           place_distance(&first->at, &second->at, distance) &&
           regions_overlap(first->area, second->area, *distance);
}

/* One operand out of reach takes with it any that it overlaps, such as the pinned buffer that a
 * plain pointer points into. */
static bool is_staged(const epi_context *context, const job *work, int index)
{
    int64_t distance;
    if (!work->operand[index].area) return false;
    for (int i = 0; i < work->operand_count; i++)
        if (needs_staging(context, &work->operand[i]) &&
            (i == index || share_a_copy(work, i, index, &distance)))
            return true;
    return false;
}

static void group_operands(const epi_context *context, const job *work, staged *copies)
{
    for (int i = 0; i < work->operand_count; i++) {
        copies[i] = (staged){.leader = -1};
        if (!is_staged(context, work, i)) continue;
        const region *area = work->operand[i].area;
        copies[i] = (staged){i, 0, area->low, area->high};
        for (int earlier = 0; earlier < i && copies[i].leader == i; earlier++) {
            int64_t distance;
            if (copies[earlier].leader < 0 || !share_a_copy(work, earlier, i, &distance)) continue;
            staged *leader = &copies[copies[earlier].leader];
            distance += copies[earlier].distance;
            copies[i] = (staged){.leader = leader->leader, .distance = distance};
            if (distance + area->low < leader->low) leader->low = distance + area->low;
            if (distance + area->high > leader->high) leader->high = distance + area->high;
        }
    }
}

static epi_status reserve(epi_context *context, lane *used, const job *work, const staged *copies)
{
    for (int i = 0; i < work->operand_count; i++) {
        const region *area = work->operand[i].area;
        if (copies[i].leader == i)
            TRY(reserve_on_device(context, &used->staging[i],
                                  copies[i].high - copies[i].low + ALIGNMENT));
        if (copies[i].leader >= 0 && work->operand[i].writes && !region_is_dense(area))
            TRY(reserve_on_host(&used->bounce, area->high - area->low));
    }
    return EPI_OK;
}

/* A driver may set up a queue's transfers to and from plain pointers at the first one. */
static epi_status reserve_transfers(epi_context *context, void *queue, void *memory)
{
    char byte;
    return ON_DEVICE(context, context->driver.download(queue, &byte, (epi_ref){memory, 0}, 1));
}

epi_status reserve_staging(epi_context *context, lane *used, const job *work)
{
    staged copies[EPI_MAX_SLOTS];
    group_operands(context, work, copies);
    TRY(reserve(context, used, work, copies));
    for (int i = 0; i < work->operand_count; i++)
        if (copies[i].leader == i && !work->operand[i].at.buffer)
            return reserve_transfers(context, used->queue, used->staging[i].memory);
    return EPI_OK;
}

/* The bytes between an output's elements may be another thread's, so they are not written back. */
static epi_status copy_back(const epi_context *context, lane *used, const job_operand *operand,
                            const place *copy)
{
    const region *area = operand->area;
    place lowest = operand->at;
    lowest.offset += area->low;
    if (region_is_dense(area))
        return transfer(context, used->queue, &lowest, copy, area->high - area->low);
    TRY(transfer(context, used->queue, &(place){.host = used->bounce.memory}, copy,
                 area->high - area->low));
    region_copy(area, place_host(&operand->at) + operand->at.offset,
                (char *)used->bounce.memory - area->low);
    return EPI_OK;
}

epi_status launch_staged(epi_context *context, lane *used, const job *work, epi_ref scratch)
{
    staged copies[EPI_MAX_SLOTS] = {0};
    group_operands(context, work, copies);
    TRY(reserve(context, used, work, copies));

    epi_ref refs[EPI_MAX_SLOTS];
    epi_buffer holders[EPI_MAX_SLOTS];
    place lowest[EPI_MAX_SLOTS]; /* each operand's lowest byte, in its copy */
    for (int i = 0; i < work->operand_count; i++) {
        const job_operand *operand = &work->operand[i];
        refs[i] = operand->area ? place_ref(&operand->at) : (epi_ref){0};
        if (!operand->area || copies[i].leader < 0) continue;
        int first = copies[i].leader;
        const place *origin = &work->operand[first].at;
        uintptr_t address =
            (uintptr_t)place_host(origin) + (uintptr_t)(place_position(origin) + copies[first].low);
        refs[i] =
            (epi_ref){used->staging[first].memory,
                      (int64_t)(address % ALIGNMENT) - copies[first].low + copies[i].distance};
        holders[i] = (epi_buffer){context, .allocation = {.memory = refs[i].memory}};
        lowest[i] = (place){&holders[i], NULL, refs[i].offset + operand->area->low};
        place source = operand->at;
        source.offset += operand->area->low;
        if (operand->reads)
            TRY(transfer(context, used->queue, &lowest[i], &source,
                         operand->area->high - operand->area->low));
    }
    TRY(job_launch(work, used->queue, refs, scratch));
    for (int i = 0; i < work->operand_count; i++)
        if (copies[i].leader >= 0 && work->operand[i].writes)
            TRY(copy_back(context, used, &work->operand[i], &lowest[i]));
    return EPI_OK;
}
