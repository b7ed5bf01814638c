/* Moving an array from one distribution to another.
 *
 * Every message is one run of host memory, which MPI can hand to the network or copy once between
 * processes; strided datatypes go through small buffers, at a fraction of the speed. So the device
 * packs the parts into pinned memory, unless they lie so already. The part that a rank keeps never
 * leaves its device. */
#include "exchange.h"
#include "datatype.h"

#include <stdlib.h>

typedef struct side {
    epi_mpi_box box;
    int64_t values;      /* in the parts of other ranks */
    bool parts_are_runs; /* each of those, in the box's memory */
    /* One of each for every rank. The count is 1, or 0 for this rank and for an empty part. */
    epi_mpi_box *part;
    int *count;
    MPI_Datatype *in_box, *in_staging;
} side;

struct exchange {
    team ranks;
    epi_type type;
    side side[WAYS];
    int *displacement; /* all 0 */
};

static epi_status describe_side(const exchange *self, const int64_t shape[AXES],
                                const distribution *mine, const distribution *theirs, side *made)
{
    const size_t ranks = (size_t)self->ranks.size;
    made->box = distribution_box(mine, shape, self->ranks.rank);
    made->part = calloc(ranks, sizeof *made->part);
    made->count = calloc(ranks, sizeof *made->count);
    made->in_box = calloc(ranks, sizeof(MPI_Datatype));
    made->in_staging = calloc(ranks, sizeof(MPI_Datatype));
    if (!made->part || !made->count || !made->in_box || !made->in_staging) return OUT_OF_MEMORY();

    made->parts_are_runs = true;
    for (int rank = 0; rank < self->ranks.size; rank++) {
        const epi_mpi_box other = distribution_box(theirs, shape, rank);
        const epi_mpi_box part = made->part[rank] = box_intersection(&made->box, &other);
        const int64_t count = box_count(&part);
        made->in_box[rank] = made->in_staging[rank] = MPI_BYTE;
        if (rank == self->ranks.rank || count == 0) continue;
        made->count[rank] = 1;
        made->parts_are_runs &= box_is_one_run(&part, &made->box);
        if (made->parts_are_runs)
            TRY(run_datatype(self->type, box_offset(&part, &made->box), count,
                             &made->in_box[rank]));
        TRY(run_datatype(self->type, made->values, count, &made->in_staging[rank]));
        made->values += count;
    }
    return EPI_OK;
}

epi_status exchange_create(const team *ranks, epi_type type, const int64_t shape[AXES],
                           const distribution *from, const distribution *to, exchange **made)
{
    exchange *self = *made = calloc(1, sizeof *self);
    if (!self) return OUT_OF_MEMORY();
    self->ranks = *ranks;
    self->type = type;
    self->displacement = calloc((size_t)ranks->size, sizeof *self->displacement);
    if (!self->displacement) return OUT_OF_MEMORY();
    TRY(describe_side(self, shape, from, to, &self->side[SENT]));
    return describe_side(self, shape, to, from, &self->side[RECEIVED]);
}

void exchange_destroy(exchange *self)
{
    if (!self) return;
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    for (side *each = self->side; each < self->side + WAYS; each++) {
        for (int rank = 0; each->count && !has_ended && rank < self->ranks.size; rank++) {
            if (!each->count[rank]) continue;
            if (each->in_box[rank] != MPI_BYTE) MPI_Type_free(&each->in_box[rank]);
            if (each->in_staging[rank] != MPI_BYTE) MPI_Type_free(&each->in_staging[rank]);
        }
        free(each->part);
        free(each->count);
        free(each->in_box);
        free(each->in_staging);
    }
    free(self->displacement);
    free(self);
}

int64_t exchange_sent_bytes(const exchange *self)
{
    return self->side[SENT].values * epi_type_size(self->type);
}

/* 0 where MPI takes that side's parts where they lie. */
static int64_t staged_bytes(const exchange *self, int way, bool has_address)
{
    const side *own = &self->side[way];
    return has_address && own->parts_are_runs ? 0 : own->values * epi_type_size(self->type);
}

int64_t exchange_staging_bytes(const exchange *self, const bool has_address[WAYS])
{
    return staged_bytes(self, SENT, has_address[SENT]) +
           staged_bytes(self, RECEIVED, has_address[RECEIVED]);
}

static bool is_staged(const exchange *self, const exchange_memory *memory, int way)
{
    return staged_bytes(self, way, memory->values[way].host != NULL) > 0;
}

/* What is received lies after what is sent. */
static int64_t staging_offset(const exchange *self, const exchange_memory *memory, int way)
{
    return way == SENT ? 0 : staged_bytes(self, SENT, memory->values[SENT].host != NULL);
}

static epi_view part_view(epi_type type, storage values, const epi_mpi_box *part,
                          const epi_mpi_box *whole)
{
    epi_view view = storage_view(values);
    view.type = type;
    view.offset = box_offset(part, whole) * epi_type_size(type);
    view.rank = AXES;
    for (int d = 0; d < AXES; d++) view.shape[d] = part->extent[d];
    box_strides(whole, view.stride);
    return view;
}

/* Queues the packing of the parts that are sent, or the unpacking of those received. */
static epi_status stage_parts(const exchange *self, epi_queue *queue, const exchange_memory *memory,
                              int way)
{
    const side *own = &self->side[way];
    if (!is_staged(self, memory, way)) return EPI_OK;
    int64_t offset = staging_offset(self, memory, way);
    for (int rank = 0; rank < self->ranks.size; rank++) {
        if (!own->count[rank]) continue;
        const epi_mpi_box *part = &own->part[rank];
        const epi_view spread = part_view(self->type, memory->values[way], part, &own->box);
        epi_view packed = part_view(self->type, memory->staging, part, part);
        packed.offset = offset;
        offset += box_count(part) * epi_type_size(self->type);
        TRY(way == SENT ? epi_copy_view(queue, &spread, &packed, NULL)
                        : epi_copy_view(queue, &packed, &spread, NULL));
    }
    return EPI_OK;
}

epi_status exchange_pack(const exchange *self, epi_queue *queue, const exchange_memory *memory)
{
    TRY(stage_parts(self, queue, memory, SENT));
    /* Even with nothing to send, since earlier work may still read what was last received. */
    return epi_queue_finish(queue);
}

static epi_status copy_kept_part(const exchange *self, epi_queue *queue,
                                 const exchange_memory *memory)
{
    const epi_mpi_box *kept = &self->side[SENT].part[self->ranks.rank];
    if (box_count(kept) == 0) return EPI_OK;
    epi_view view[WAYS];
    for (int way = 0; way < WAYS; way++)
        view[way] = part_view(self->type, memory->values[way], kept, &self->side[way].box);
    return epi_copy_view(queue, &view[SENT], &view[RECEIVED], NULL);
}

epi_status exchange_finish(const exchange *self, epi_queue *queue, const exchange_memory *memory)
{
    void *address[WAYS];
    const MPI_Datatype *types[WAYS];
    for (int way = 0; way < WAYS; way++) {
        const bool staged = is_staged(self, memory, way);
        address[way] = staged ? (char *)memory->staging.host + staging_offset(self, memory, way)
                              : memory->values[way].host;
        types[way] = staged ? self->side[way].in_staging : self->side[way].in_box;
    }
    /* A device does this during the exchange, in which the rank takes part whatever happens. */
    const epi_status copied = copy_kept_part(self, queue, memory);
    TRY(CALL_MPI(MPI_Alltoallw, address[SENT], self->side[SENT].count, self->displacement,
                 types[SENT], address[RECEIVED], self->side[RECEIVED].count, self->displacement,
                 types[RECEIVED], self->ranks.comm));
    TRY(copied);
    return stage_parts(self, queue, memory, RECEIVED);
}
