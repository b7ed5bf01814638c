/* The routes of far more ranks than one machine can run: the table of bytes sent in docs/mpi.md. */
#include "../../frontends/mpi/route.h"
#include "runner.h"

#include <stdlib.h>

/* By the busiest rank. */
static int64_t values_sent(const request *job, const route *path, int ranks)
{
    int64_t most = 0;
    for (int rank = 0; rank < ranks; rank++) {
        int64_t sent = 0;
        for (int i = 1; i < path->count; i++) {
            const epi_mpi_box before = distribution_box(&path->stop[i - 1].spread, job->n, rank);
            const epi_mpi_box after = distribution_box(&path->stop[i].spread, job->n, rank);
            const epi_mpi_box kept = box_intersection(&before, &after);
            sent += box_count(&before) - box_count(&kept);
        }
        most = larger(most, sent);
    }
    return most;
}

TEST_IF(rank_count == 1, a_large_cube_goes_by_slabs_and_then_by_pencils)
{
    static const struct {
        int ranks, exchanges;
        int64_t transposed_kib, returned_kib;
    } table[] = {{2, 1, 2048 << 10, 4096 << 10}, {16, 1, 480 << 10, 960 << 10},
                 {256, 1, 32640, 65280},         {1024, 1, 8184, 16368},
                 {4096, 2, 4032, 6080},          {16384, 2, 1016, 1528}};
    request job;
    EXPECT_OK(request_read(&EPI_MPI_FFT(.rank = 3, .n = {1024, 1024, 1024}), &job));
    for (int row = 0; row < COUNT_OF(table); row++) {
        const int ranks = table[row].ranks;
        const grid cuts = ranks <= 1024 ? slab_grid(ranks, 0) : pencil_grid(ranks, job.n, 2);
        epi_mpi_box *boxes = test_alloc(ranks * (int64_t)sizeof *boxes);
        for (int rank = 0; rank < ranks; rank++) boxes[rank] = grid_box(&cuts, job.n, rank);
        for (int returns = 0; returns < 2; returns++) {
            const route path = choose_route(&job, ranks, boxes, returns ? boxes : NULL);
            const int64_t kib = values_sent(&job, &path, ranks) * 8 / 1024;
            EXPECT(path.count - 1 == table[row].exchanges + returns &&
                       kib == (returns ? table[row].returned_kib : table[row].transposed_kib),
                   "%d ranks send %" PRId64 " KiB in %d exchanges", ranks, kib, path.count - 1);
        }
        free(boxes);
    }
}
