/* Distributed transforms give reference's results, in as few exchanges as their boxes allow. */
#include "../../frontends/mpi/box.h"
#include "../../frontends/mpi/datatype.h"
#include "distributed_case.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const epi_kind kinds[] = {EPI_C2C, EPI_R2C, EPI_C2R};

static epi_mpi_plan_info check(const distributed_case *test)
{
    return check_case(cpu, MPI_COMM_WORLD, test);
}

static void expect_exchanges(const distributed_case *test, int expected)
{
    const int exchanges = check(test).exchanges;
    EXPECT(exchanges == (rank_count > 1 ? expected : 0), "kind %d took %d exchanges, not %d",
           test->desc.kind, exchanges, expected);
}

/* No length divides by 2, 3, 4 and 6, and each side has over 4096 values. */
static distributed_case uneven_case(epi_kind kind, epi_type precision, int dimensions)
{
    distributed_case test = {.desc = EPI_MPI_FFT(.kind = kind, .precision = precision,
                                                 .rank = dimensions, .n = {25, 22, 15})};
    if (dimensions == 2) memcpy(test.desc.n, (int64_t[]){91, 98, 0}, sizeof test.desc.n);
    return test;
}

TEST(slabs_of_every_kind_and_precision_take_two_exchanges)
{
    for (int dimensions = 2; dimensions <= 3; dimensions++)
        for (int k = 0; k < COUNT_OF(kinds); k++)
            for (epi_type precision = EPI_F32; precision <= EPI_F64; precision++) {
                distributed_case test = uneven_case(kinds[k], precision, dimensions);
                set_boxes(&test.desc, epi_mpi_slab, 0, 0);
                expect_exchanges(&test, 2);
            }
}

TEST(pencils_along_any_axes)
{
    for (int axes = 0; axes < 9; axes++) {
        distributed_case test = uneven_case(kinds[(axes + axes / 3) % 3], EPI_F32, 3);
        test.memory = axes % 2 ? IN_DEVICE_BUFFERS : IN_POINTERS;
        set_boxes(&test.desc, epi_mpi_pencil, axes / 3, axes % 3);
        check(&test);
    }
}

TEST(a_transposed_output_saves_an_exchange_and_the_inverse_takes_it_back)
{
    for (int dimensions = 2; dimensions <= 3; dimensions++)
        for (epi_kind kind = EPI_C2C; kind <= EPI_R2C; kind++) {
            distributed_case there = uneven_case(kind, EPI_F64, dimensions), back = there;
            there.desc.transposed = 1;
            set_boxes(&there.desc, epi_mpi_slab, 0, 0);
            expect_exchanges(&there, 1);

            back.desc.kind = kind == EPI_R2C ? EPI_C2R : EPI_C2C;
            back.desc.in = check(&there).out;
            back.desc.out = there.desc.in;
            back.inverse = true;
            expect_exchanges(&back, 1);
        }
}

TEST(boxes_that_hold_the_transformed_axes_whole_take_no_exchange)
{
    distributed_case test = uneven_case(EPI_R2C, EPI_F32, 3);
    test.desc.axis_count = 2;
    memcpy(test.desc.axes, (int32_t[]){-1, 0, 0}, sizeof test.desc.axes);
    set_boxes(&test.desc, epi_mpi_slab, 1, 1);
    expect_exchanges(&test, 0);
}

/* The formulas of docs/mpi.md. */
TEST(even_slabs_send_all_but_their_own_part_and_work_in_under_two_shares)
{
    distributed_case test = {.desc = EPI_MPI_FFT(.rank = 3, .n = {12, 24, 16})};
    const int64_t share = 12 * 24 * 16 * 8 / rank_count;
    set_boxes(&test.desc, epi_mpi_slab, 0, 0);
    const epi_mpi_plan_info info = check(&test);
    EXPECT(info.sent_bytes == 2 * (share - share / rank_count), "%" PRId64, info.sent_bytes);
    EXPECT(info.work_bytes == (rank_count > 1 ? 2 * share - share / rank_count : 0), "%" PRId64,
           info.work_bytes);
}

TEST_IF(rank_count == 4, ranks_that_outnumber_the_planes_work_on_pencils)
{
    distributed_case test = {.desc = EPI_MPI_FFT(.rank = 3, .n = {2, 2, 2}, .transposed = 1)};
    set_boxes(&test.desc, epi_mpi_pencil, 2, 0);
    const epi_mpi_plan_info info = check(&test);
    EXPECT(box_count(&info.out) == 2, "this rank holds %" PRId64, box_count(&info.out));
    EXPECT(info.exchanges == 2 && info.sent_bytes == 2 * 8, "%" PRId64, info.sent_bytes);
}

TEST(ranks_may_hold_nothing)
{
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        distributed_case test = {.desc = EPI_MPI_FFT(.kind = kinds[k], .rank = 3, .n = {1, 2, 9})};
        set_boxes(&test.desc, epi_mpi_slab, 0, 1);
        check(&test);

        /* All from the last rank, and all to the first. */
        test.desc.in = test.desc.out = (epi_mpi_box){0};
        if (my_rank == rank_count - 1) side_shape(&test.desc, false, test.desc.in.extent);
        if (my_rank == 0) side_shape(&test.desc, true, test.desc.out.extent);
        expect_exchanges(&test, 1);
    }
}

TEST(helpers_share_an_array_out_evenly_in_rank_order)
{
    epi_mpi_box box;
    EXPECT_OK(epi_mpi_slab(MPI_COMM_WORLD, 2, (int64_t[]){5, 12 * rank_count + 1}, -1, &box));
    const epi_mpi_box slab = {{0, my_rank ? 12 * my_rank + 1 : 0}, {5, my_rank ? 12 : 13, 1}};
    EXPECT(!memcmp(&box, &slab, sizeof box), "a slab from %" PRId64, box.first[1]);

    const int columns = rank_count == 4 || rank_count == 6 ? 2 : 1, rows = rank_count / columns;
    EXPECT_OK(epi_mpi_pencil(MPI_COMM_WORLD, 3, (int64_t[]){60, 7, 60}, 1, &box));
    const epi_mpi_box pencil = {
        {my_rank / columns * 60 / rows, 0, my_rank % columns * 60 / columns},
        {60 / rows, 7, 60 / columns}};
    EXPECT(!memcmp(&box, &pencil, sizeof box), "a pencil from %" PRId64, box.first[0]);

    EXPECT_OK(epi_mpi_pencil(MPI_COMM_WORLD, 3, (int64_t[]){1, 60, 5}, 2, &box));
    EXPECT(box_count(&box) == 300 / rank_count, "a thin array's holds %" PRId64, box_count(&box));
}

TEST_IF(rank_count > 2, each_half_of_a_communicator_runs_its_own_transform)
{
    MPI_Comm half;
    PMPI_Comm_split(MPI_COMM_WORLD, my_rank % 2, -my_rank, &half);
    distributed_case test = uneven_case(my_rank % 2 ? EPI_R2C : EPI_C2C, EPI_F32, 3);
    test.desc.transposed = 1;
    EXPECT_OK(epi_mpi_slab(half, 3, test.desc.n, 1, &test.desc.in));
    check_case(cpu, half, &test);
    PMPI_Comm_free(&half);
}

/* ---- Random cases ---- */

static int64_t draw(unsigned short state[3], int64_t count)
{
    return nrand48(state) % count;
}

/* Cuts the array in two at any place, and so on, until the ranks, in any order, have a box each. */
static epi_mpi_box random_box(unsigned short state[3], const epi_mpi_fft_desc *desc, bool is_output)
{
    epi_mpi_box *boxes = test_alloc(rank_count * (int64_t)sizeof *boxes);
    side_shape(desc, is_output, boxes[0].extent);
    for (int made = 1; made < rank_count; made++) {
        epi_mpi_box *old = &boxes[draw(state, made)];
        const int axis = (int)draw(state, desc->rank);
        const int64_t cut = draw(state, old->extent[axis] + 1);
        boxes[made] = *old;
        boxes[made].extent[axis] = cut;
        old->first[axis] += cut;
        old->extent[axis] -= cut;
    }
    const epi_mpi_box mine = boxes[(my_rank + draw(state, rank_count)) % rank_count];
    free(boxes);
    return mine;
}

static distributed_case random_case(int seed)
{
    unsigned short state[3] = {0x330e, (unsigned short)seed, (unsigned short)rank_count};
    distributed_case test = {.desc = EPI_MPI_FFT()};
    epi_mpi_fft_desc *desc = &test.desc;
    desc->rank = 2 + (draw(state, 3) > 0);
    desc->kind = kinds[draw(state, 3)];
    desc->precision = draw(state, 2) ? EPI_F32 : EPI_F64;
    desc->scaling = (epi_scaling)draw(state, 4);
    desc->factor = draw(state, 2) ? -0.25 : 0;
    desc->transposed = draw(state, 4) == 0;
    for (int d = 0; d < desc->rank; d++) {
        desc->n[d] = 1 + draw(state, draw(state, 4) ? 19 : 3);
        const int64_t swapped = draw(state, d + 1);
        desc->axes[d] = desc->axes[swapped];
        desc->axes[swapped] = d;
    }
    desc->axis_count = draw(state, 3) ? desc->rank : (int)draw(state, desc->rank);
    desc->in = random_box(state, desc, false);
    if (!desc->transposed) desc->out = random_box(state, desc, true);
    test.inverse = draw(state, 2);

    state[0] += my_rank; /* each rank chooses the rest for itself */
    test.in_place = draw(state, 3) == 0;
    test.memory = (memory_kind)draw(state, 3);
    return test;
}

TEST(random_boxes_axes_scalings_and_memory)
{
    for (int seed = 0; seed < (is_full_run() ? 2000 : 60); seed++) {
        const distributed_case test = random_case(seed);
        check(&test);
    }
}

/* ---- Counts past an int ---- */

TEST_IF(rank_count > 1, no_count_passes_the_limit_when_that_is_lowered)
{
    for (int seed = 0; seed < 12; seed++) {
        distributed_case test = seed ? random_case(seed) : uneven_case(EPI_C2C, EPI_F32, 3);
        if (seed == 0) set_boxes(&test.desc, epi_mpi_pencil, 0, 2);
        largest_count = 2 + seed % 4;
        usage.largest_count = 0;
        check(&test);
        EXPECT(usage.largest_count <= largest_count, "MPI was given %d", usage.largest_count);
    }
    largest_count = INT_MAX;
}

TEST_IF(rank_count == 1, a_datatype_has_a_length_and_a_place_far_past_an_int)
{
    const int64_t first = INT64_C(1) << 40;
    const int64_t counts[] = {INT_MAX / 2, INT_MAX / 2 + 1, INT_MAX, (INT64_C(1) << 35) + 5};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        MPI_Datatype type;
        MPI_Count size, start, span;
        EXPECT_OK(run_datatype(EPI_CF32, first, counts[i], &type));
        MPI_Type_size_x(type, &size);
        MPI_Type_get_true_extent_x(type, &start, &span);
        MPI_Type_free(&type);
        EXPECT(size == counts[i] * 8 && span == size && start == first * 8,
               "it has %lld bytes, and spans %lld from %lld", (long long)size, (long long)span,
               (long long)start);
    }
}

/* Rows of 16 equal values, of which each becomes one spike, all go from rank 0 to rank 1. */
TEST_IF(rank_count == 2 && is_full_run(), a_message_of_more_than_2_gib_arrives_whole)
{
    const int64_t rows = (INT64_C(1) << 24) + 3, scalars = rows * 32;
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.rank = 2, .n = {rows, 16}, .axis_count = 1, .axes = {1});
    *(my_rank == 0 ? &desc.in : &desc.out) = (epi_mpi_box){.extent = {rows, 16}};
    float *values = test_alloc(scalars * 4);
    for (int64_t i = 0; my_rank == 0 && i < scalars; i++) values[i] = (float)(i / 32 % 1021);
    epi_mpi_plan *plan;
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &desc, &plan));
    EXPECT_OK(epi_mpi_exec_host(plan, EPI_FORWARD, values, values));
    for (int64_t i = 0; my_rank == 1 && i < scalars; i++)
        EXPECT(values[i] == (i % 32 < 2 ? (float)(i / 32 % 1021 * 16) : 0), "at %" PRId64, i);
    epi_mpi_plan_destroy(plan);
    free(values);
}
