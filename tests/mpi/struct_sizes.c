/* The structs that libepicycle-mpi reads and writes, as an older program and a newer one have them.
 */
#include "runner.h"

#include "../abi/struct_sizes.h"

#define WHOLE_ON_ONE_RANK .rank = 2, .n = {2, 3}, .in.extent = {2, 3}, .out.extent = {2, 3}

static epi_mpi_plan *plan;

static epi_status open_context(void *options)
{
    epi_context *context;
    epi_device_info info = EPI_DEVICE_INFO();
    epi_status status = epi_mpi_context_create(MPI_COMM_WORLD, options, &context);
    if (status == EPI_OK) status = epi_context_device(context, &info);
    EXPECT(status != EPI_OK || !strcmp(info.backend, "reference"), "it opened %s", info.backend);
    epi_context_destroy(context);
    return status;
}

static epi_status sum_by_transform(void *desc)
{
    float data[12] = {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0};
    epi_status status = epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, desc, &plan);
    if (status == EPI_OK) status = epi_mpi_exec_host(plan, EPI_FORWARD, data, data);
    EXPECT(status != EPI_OK || data[0] == 21, "the sum is %g", data[0]);
    epi_mpi_plan_destroy(plan);
    return status;
}

static epi_status describe_plan(void *info)
{
    return epi_mpi_plan_describe(plan, info);
}

TEST_IF(rank_count == 1, structs_of_other_sizes)
{
    CHECK_INPUT(epi_context_options, open_context, .backend = "reference");
    CHECK_INPUT(epi_mpi_fft_desc, sum_by_transform, WHOLE_ON_ONE_RANK);
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &EPI_MPI_FFT(WHOLE_ON_ONE_RANK), &plan));
    CHECK_OUTPUT(epi_mpi_plan_info, describe_plan);
    epi_mpi_plan_destroy(plan);
}
