/* Searching for the cheapest route from the input's boxes to the output's.
 *
 * A step takes as long as its busiest rank. Costs count passes of one value through that rank's
 * memory, in integers so that every rank finds the same route. */
#include "route.h"

#define SENDING_COST 4 /* of a value that goes to another rank, besides its pass */

typedef struct search {
    const request *job;
    int ranks;
    bool has_output;
    int count;
    distribution candidate[1 + 2 * AXES]; /* any output's, then slabs, then pencils */
    route best;
    int64_t best_cost;
} search;

epi_mpi_box distribution_box(const distribution *spread, const int64_t shape[AXES], int rank)
{
    epi_mpi_box box = spread->boxes ? spread->boxes[rank] : grid_box(&spread->cuts, shape, rank);
    if (box_count(&box) == 0) return (epi_mpi_box){0};
    for (int d = 0; d < AXES; d++)
        if (spread->whole_axes >> d & 1) box.extent[d] = shape[d];
    return box;
}

static distribution with_whole_axes(distribution spread, const int64_t shape[AXES], int ranks)
{
    unsigned divided = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const epi_mpi_box box = distribution_box(&spread, shape, rank);
        for (int d = 0; d < AXES; d++)
            if (box_count(&box) > 0 && box.extent[d] != shape[d]) divided |= 1u << d;
    }
    spread.whole_axes = ((1u << AXES) - 1) & ~divided;
    return spread;
}

/* The real axis goes first on the way forward, and last on the way back. */
static unsigned axes_to_transform(const request *job, const distribution *spread, unsigned pending)
{
    const unsigned axes = pending & spread->whole_axes;
    if (job->kind == EPI_R2C && (pending & ~axes & job->real_axis)) return 0;
    return job->kind == EPI_C2R && axes != pending ? axes & ~job->real_axis : axes;
}

static const int64_t *shape_when(const request *job, unsigned pending)
{
    return request_shape(job, job->kind == (pending & job->real_axis ? EPI_R2C : EPI_C2R));
}

static int64_t transform_cost(const search *self, const distribution *spread, unsigned axes)
{
    int64_t most = 0;
    for (int rank = 0; axes && rank < self->ranks; rank++) {
        const epi_mpi_box box = distribution_box(spread, self->job->spectrum, rank);
        most = larger(most, box_count(&box));
    }
    return most * __builtin_popcount(axes);
}

/* 0 where the two are the same. */
static int64_t exchange_cost(const search *self, const distribution *from, const distribution *to,
                             unsigned pending)
{
    const int64_t *shape = shape_when(self->job, pending);
    int64_t most_held = 0, most_moved = 0;
    for (int rank = 0; rank < self->ranks; rank++) {
        const epi_mpi_box before = distribution_box(from, shape, rank);
        const epi_mpi_box after = distribution_box(to, shape, rank);
        const epi_mpi_box kept = box_intersection(&before, &after);
        const int64_t held = larger(box_count(&before), box_count(&after));
        most_held = larger(most_held, held);
        most_moved = larger(most_moved, held - box_count(&kept));
    }
    if (most_moved == 0) return 0;
    /* Parts that divide the last axis lie in short runs, which are slower to gather. */
    const bool keeps_rows = (from->whole_axes & to->whole_axes) >> (self->job->dimensions - 1) & 1;
    return most_held + SENDING_COST * most_moved + (keeps_rows ? 0 : most_held / 2);
}

static void finish(search *self, route path, int64_t cost)
{
    const distribution *last = &path.stop[path.count - 1].spread, *output = &self->candidate[0];
    const int64_t last_cost = self->has_output ? exchange_cost(self, last, output, 0) : 0;
    if (last_cost > 0) path.stop[path.count++] = (struct stop){.spread = *output};
    cost += last_cost;
    if (self->best.count > 0 && cost >= self->best_cost) return;
    self->best = path;
    self->best_cost = cost;
}

static void visit(search *self, route path, const distribution *here, unsigned pending,
                  int64_t cost)
{
    const request *job = self->job;
    const unsigned axes = axes_to_transform(job, here, pending);
    path.stop[path.count++] = (struct stop){*here, axes};
    cost += transform_cost(self, here, axes);
    pending &= ~axes;
    if (!pending) finish(self, path, cost);

    for (const distribution *next = self->candidate; next < self->candidate + self->count; next++) {
        /* Boxes that divide the real axis of a real output mean nothing in the spectrum. */
        const bool is_only_real =
            job->kind == EPI_C2R && next->boxes && !(next->whole_axes & job->real_axis);
        if (!is_only_real && axes_to_transform(job, next, pending))
            visit(self, path, next, pending, cost + exchange_cost(self, here, next, pending));
    }
}

static void add_candidate(search *self, distribution spread, bool is_real)
{
    self->candidate[self->count++] =
        with_whole_axes(spread, request_shape(self->job, is_real), self->ranks);
}

route choose_route(const request *job, int ranks, const epi_mpi_box *in, const epi_mpi_box *out)
{
    search self = {.job = job, .ranks = ranks, .has_output = out != NULL};
    if (out) add_candidate(&self, (distribution){.boxes = out}, job->kind == EPI_C2R);
    for (int axis = 0; axis < job->dimensions; axis++)
        add_candidate(&self, (distribution){.cuts = slab_grid(ranks, axis)}, false);
    for (int axis = 0; job->dimensions == AXES && axis < AXES; axis++)
        add_candidate(&self, (distribution){.cuts = pencil_grid(ranks, job->spectrum, axis)},
                      false);

    const distribution input = with_whole_axes((distribution){.boxes = in},
                                               request_shape(job, job->kind == EPI_R2C), ranks);
    visit(&self, (route){0}, &input, job->axes, 0);
    return self.best;
}
