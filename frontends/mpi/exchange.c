/* Moving an array from one distribution to another. Datatypes pick each rank's part out of host
 * memory. A device packs the parts into pinned memory, one after another. The part that a rank
 * keeps never leaves its device. */
#include "exchange.h"
#include "datatype.h"

#include <stdlib.h>

typedef struct side {
    epi_mpi_box box;
    int64_t bytes;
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

    for (int rank = 0; rank < self->ranks.size; rank++) {
        const epi_mpi_box other = distribution_box(theirs, shape, rank);
        const epi_mpi_box part = made->part[rank] = box_intersection(&made->box, &other);
        made->in_box[rank] = made->in_staging[rank] = MPI_BYTE;
        if (rank == self->ranks.rank || box_count(&part) == 0) continue;
        made->count[rank] = 1;
        TRY(part_datatype(self->type, &part, &made->box, 0, &made->in_box[rank]));
        TRY(part_datatype(self->type, &part, &part, made->bytes, &made->in_staging[rank]));
        made->bytes += box_count(&part) * epi_type_size(self->type);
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

int64_t exchange_bytes(const exchange *self, int way)
{
    return self->side[way].bytes;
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
    if (memory->values[way].host) return EPI_OK;
    int64_t offset = 0;
    for (int rank = 0; rank < self->ranks.size; rank++) {
        if (!own->count[rank]) continue;
        const epi_mpi_box *part = &own->part[rank];
        const epi_view spread = part_view(self->type, memory->values[way], part, &own->box);
        epi_view packed = part_view(self->type, memory->staging[way], part, part);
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
        const bool is_direct = memory->values[way].host != NULL;
        address[way] = is_direct ? memory->values[way].host : memory->staging[way].host;
        types[way] = is_direct ? self->side[way].in_box : self->side[way].in_staging;
    }
    /* A device does this during the exchange, in which the rank takes part whatever happens. */
    const epi_status copied = copy_kept_part(self, queue, memory);
    TRY(CALL_MPI(MPI_Alltoallw, address[SENT], self->side[SENT].count, self->displacement,
                 types[SENT], address[RECEIVED], self->side[RECEIVED].count, self->displacement,
                 types[RECEIVED], self->ranks.comm));
    TRY(copied);
    return stage_parts(self, queue, memory, RECEIVED);
}
