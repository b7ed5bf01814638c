/* Boxes, slabs and pencils, and the check that boxes share an array out exactly. */
#include "box.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_VALUES (INT64_C(1) << 52)

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

epi_mpi_box box_intersection(const epi_mpi_box *a, const epi_mpi_box *b)
{
    epi_mpi_box both;
    for (int d = 0; d < AXES; d++) {
        both.first[d] = larger(a->first[d], b->first[d]);
        both.extent[d] =
            smaller(a->first[d] + a->extent[d], b->first[d] + b->extent[d]) - both.first[d];
        if (both.extent[d] <= 0) return (epi_mpi_box){0};
    }
    return both;
}

void box_strides(const epi_mpi_box *whole, int64_t stride[AXES])
{
    stride[AXES - 1] = 1;
    for (int d = AXES - 1; d > 0; d--) stride[d - 1] = stride[d] * whole->extent[d];
}

int64_t box_offset(const epi_mpi_box *part, const epi_mpi_box *whole)
{
    int64_t offset = 0;
    for (int d = 0; d < AXES; d++)
        offset = offset * whole->extent[d] + part->first[d] - whole->first[d];
    return offset;
}

bool box_is_one_run(const epi_mpi_box *part, const epi_mpi_box *whole)
{
    int d = 0;
    while (d < AXES && part->extent[d] == 1) d++;
    while (++d < AXES)
        if (part->extent[d] != whole->extent[d]) return false;
    return true;
}

epi_status read_shape(int dimensions, const int64_t *n, int64_t shape[AXES])
{
    if (dimensions < 2 || dimensions > AXES)
        return FAIL(EPI_ERROR_SIZE, "the array's rank is %d; it must have 2 or 3 dimensions",
                    dimensions);
    int64_t room = MOST_VALUES;
    for (int d = 0; d < AXES; d++) {
        shape[d] = d < dimensions ? n[d] : 1;
        if (shape[d] < 1)
            return FAIL(EPI_ERROR_SIZE, "n[%d] is %" PRId64 "; use 1 or more", d, shape[d]);
        room /= shape[d];
        if (room == 0)
            return FAIL(EPI_ERROR_SIZE,
                        "the size overflows at n[%d], %" PRId64 "; the limit is 2^52 values in all",
                        d, shape[d]);
    }
    return EPI_OK;
}

/* ---- Slabs and pencils ---- */

grid slab_grid(int ranks, int axis)
{
    grid cuts = {{1, 1, 1}};
    cuts.parts[axis] = ranks;
    return cuts;
}

grid pencil_grid(int ranks, const int64_t shape[AXES], int axis)
{
    const int outer = axis == 0 ? 1 : 0, inner = axis == 2 ? 1 : 2;
    grid best = slab_grid(ranks, outer);
    int64_t most_busy = 0;
    for (int rows = ranks; rows >= 1; rows--) {
        if (ranks % rows != 0) continue;
        const int columns = ranks / rows;
        const int64_t busy = smaller(rows, shape[outer]) * smaller(columns, shape[inner]);
        const bool is_squarer = abs(rows - columns) < abs(best.parts[outer] - best.parts[inner]);
        if (busy < most_busy || (busy == most_busy && !is_squarer)) continue;
        most_busy = busy;
        best.parts[outer] = rows;
        best.parts[inner] = columns;
    }
    return best;
}

epi_mpi_box grid_box(const grid *cuts, const int64_t shape[AXES], int rank)
{
    epi_mpi_box box;
    for (int d = AXES - 1; d >= 0; rank /= cuts->parts[d--]) {
        const int64_t index = rank % cuts->parts[d];
        const int64_t each = shape[d] / cuts->parts[d], left_over = shape[d] % cuts->parts[d];
        box.first[d] = index * each + smaller(index, left_over);
        box.extent[d] = each + (index < left_over);
    }
    return box;
}

static epi_status share_out(MPI_Comm comm, int dimensions, const int64_t *n, int axis,
                            bool as_pencils, epi_mpi_box *box)
{
    team ranks;
    int64_t shape[AXES];
    if (!n || !box) return IS_NULL(n ? "box" : "n");
    TRY(team_of(comm, &ranks));
    TRY(read_shape(dimensions, n, shape));
    if (axis < -dimensions || axis >= dimensions)
        return FAIL(EPI_ERROR_ARGUMENT, "axis is %d; with %d dimensions use %d to %d", axis,
                    dimensions, -dimensions, dimensions - 1);
    if (axis < 0) axis += dimensions;
    const grid cuts = !as_pencils         ? slab_grid(ranks.size, axis)
                      : dimensions < AXES ? slab_grid(ranks.size, 1 - axis)
                                          : pencil_grid(ranks.size, shape, axis);
    *box = grid_box(&cuts, shape, ranks.rank);
    return EPI_OK;
}

epi_status epi_mpi_slab(MPI_Comm comm, int dimensions, const int64_t *n, int axis, epi_mpi_box *box)
{
    return share_out(comm, dimensions, n, axis, false, box);
}

epi_status epi_mpi_pencil(MPI_Comm comm, int dimensions, const int64_t *n, int axis,
                          epi_mpi_box *box)
{
    return share_out(comm, dimensions, n, axis, true, box);
}

/* ---- Overlaps and gaps ---- */

typedef struct index_text {
    char text[3 * 24];
} index_text;

static index_text index_text_of(int dimensions, const int64_t index[AXES])
{
    index_text made;
    snprintf(made.text, sizeof made.text,
             dimensions == AXES ? "[%" PRId64 ", %" PRId64 ", %" PRId64 "]"
                                : "[%" PRId64 ", %" PRId64 "]",
             index[0], index[1], index[2]);
    return made;
}

static epi_status check_inside(const char *side, const int64_t shape[AXES], const epi_mpi_box *box,
                               int rank)
{
    for (int d = 0; d < AXES; d++)
        if (box->first[d] < 0 || box->extent[d] < 0 || box->extent[d] > shape[d] - box->first[d])
            return FAIL(EPI_ERROR_RANGE,
                        "the %s box of rank %d has first[%d] = %" PRId64
                        " and extent[%d] = %" PRId64
                        ", which do not lie within that axis's %" PRId64 " values",
                        side, rank, d, box->first[d], d, box->extent[d], shape[d]);
    return EPI_OK;
}

static epi_status check_apart(const team *ranks, const char *side, int dimensions,
                              const epi_mpi_box *boxes)
{
    for (int other = ranks->rank + 1; other < ranks->size; other++) {
        const epi_mpi_box both = box_intersection(&boxes[ranks->rank], &boxes[other]);
        if (box_count(&both) > 0)
            return FAIL(EPI_ERROR_OVERLAP,
                        "its %s box overlaps that of rank %d, from element %s; give each element "
                        "to just one rank",
                        side, other, index_text_of(dimensions, both.first).text);
    }
    return EPI_OK;
}

/* Of boxes that do not overlap. */
static int64_t count_missing(const epi_mpi_box *region, const epi_mpi_box *boxes, int count)
{
    int64_t missing = box_count(region);
    for (int i = 0; i < count; i++) {
        const epi_mpi_box held = box_intersection(region, &boxes[i]);
        missing -= box_count(&held);
    }
    return missing;
}

epi_status check_boxes(const team *ranks, const char *side, int dimensions,
                       const int64_t shape[AXES], const epi_mpi_box *boxes)
{
    for (int rank = 0; rank < ranks->size; rank++)
        TRY(check_inside(side, shape, &boxes[rank], rank));
    TRY(agree(ranks, check_apart(ranks, side, dimensions, boxes)));

    epi_mpi_box gap = {.extent = {shape[0], shape[1], shape[2]}};
    const int64_t missing = count_missing(&gap, boxes, ranks->size);
    if (missing == 0) return EPI_OK;
    for (int d = 0; d < AXES; d++)
        while (gap.extent[d] > 1) {
            const int64_t extent = gap.extent[d];
            gap.extent[d] = extent / 2;
            if (count_missing(&gap, boxes, ranks->size) > 0) continue;
            gap.first[d] += extent / 2;
            gap.extent[d] = extent - extent / 2;
        }
    return FAIL(EPI_ERROR_SIZE,
                "the %s boxes leave a gap: no rank holds element %s of an array of shape %s, and "
                "%" PRId64 " in all are missing; give each element to just one rank",
                side, index_text_of(dimensions, gap.first).text,
                index_text_of(dimensions, shape).text, missing);
}
