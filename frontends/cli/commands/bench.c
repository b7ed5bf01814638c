/* The command bench: quick timings of each device. */
#include "cli/commands/commands.h"
#include "cli/commands/devices.h"
#include "cli/commands/workload.h"

#include <math.h>
#include <stdio.h>

static const workload common_work[] = {
    {.kind = EPI_C2C, .precision = EPI_F32, .shape = {1, {1024}}, .batch = 1024},
    {.kind = EPI_C2C, .precision = EPI_F32, .shape = {1, {1000}}, .batch = 1024},
    {.kind = EPI_C2C, .precision = EPI_F32, .shape = {1, {1009}}, .batch = 1024},
    {.kind = EPI_C2C, .precision = EPI_F32, .shape = {2, {1024, 1024}}, .batch = 1},
    {.kind = EPI_R2C, .precision = EPI_F32, .shape = {1, {4096}}, .batch = 256},
    {.kind = EPI_C2C, .precision = EPI_F64, .shape = {1, {1024}}, .batch = 512},
    {.kind = CHAIN_POWER, .precision = EPI_F32, .shape = {1, {1024}}, .batch = 1024},
};

/* By the usual count: 5 N log2 N for a complex transform, and half of that for a real one. A
 * convolution has two real ones. */
static double nominal_flops(const workload *work)
{
    const bool is_real = work->kind != EPI_C2C && work->kind < CHAIN_POWER;
    return (is_real ? 2.5 : 5) * (double)shape_count(&work->shape) * (double)work->batch *
           log2((double)workload_points(work));
}

static bool bench_one(const workload *work, const device *on)
{
    epi_plan *plan = NULL;
    array in = {0};
    double seconds = 0;
    epi_status status = workload_plan(work, on->context, &plan);
    bool ok = status != EPI_OK || workload_allocate(work, plan, EPI_SLOT_IN, &in);
    if (ok && status == EPI_OK) {
        /* Run after run in place would overflow any values but zeros. */
        if (!work->in_place && work->precision != EPI_F16) array_randomize(&in, -1, 1, 1);
        status = workload_time(work, on->context, plan, &in, &seconds);
    }
    const phrase name = workload_phrase(work);
    if (status == EPI_ERROR_UNSUPPORTED)
        printf("%-34s %-12s unsupported: %s\n", name.text, on->id, epi_last_error());
    else if ((ok = ok && succeeded(status)))
        printf("%-34s %-12s %10s %9.2f %12.1f\n", name.text, on->id, seconds_phrase(seconds).text,
               nominal_flops(work) / seconds * 1e-9,
               (double)shape_count(&work->shape) * (double)work->batch / seconds * 1e-6);
    fflush(stdout);
    array_free(&in);
    epi_plan_destroy(plan);
    return ok;
}

bool run_bench(const command_line *call)
{
    workload chosen;
    if (!workload_from_options(call, &chosen)) return false;
    bool is_chosen = call->value[OPTION_AXES];
    for (option which = OPTION_KIND; which <= OPTION_CHUNK_KIB; which++)
        if (call->value[which]) is_chosen = true;
    const workload *works = is_chosen ? &chosen : common_work;
    const int count = is_chosen ? 1 : COUNT_OF(common_work);

    device_list devices;
    bool ok = open_devices(call, false, EPI_OFF, &devices);
    if (ok)
        printf("%-34s %-12s %10s %9s %12s\n", "work", "device", "time", "GFLOP/s", "Msamples/s");
    for (int i = 0; ok && i < count; i++)
        for (int d = 0; ok && d < devices.count; d++) ok = bench_one(&works[i], &devices.each[d]);
    close_devices(&devices);
    return ok;
}
