/* The reference backend's table, and its one device. */
#include "reference.h"

#include <float.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static const epi_services *_Atomic library;

epi_status reference_fail(epi_status status, const char *message)
{
    ((const epi_services *)library)->set_error(message);
    return status;
}

static epi_status device_count(int32_t *count)
{
    *count = 1;
    return EPI_OK;
}

static epi_status device_info(int32_t index, epi_device_info *info)
{
    (void)index;
    info->kind = EPI_DEVICE_HOST;
    info->features = EPI_FEATURE_F64 | EPI_FEATURE_F32_SUBNORMALS | EPI_FEATURE_F64_SUBNORMALS;
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    snprintf(info->name, sizeof info->name, "the reference implementation");
    snprintf(info->version, sizeof info->version, "long double of %d bits", LDBL_MANT_DIG);
    return EPI_OK;
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **device)
{
    (void)index;
    (void)options;
    *device = NULL;
    return EPI_OK;
}

static void device_close(void *device)
{
    (void)device;
}

/* Past this the definition is too slow to test with. */
static int64_t longest_direct_fir(void *device, epi_type type)
{
    (void)device;
    (void)type;
    return 1024;
}

const epi_driver *epi_reference_driver(const epi_services *services)
{
    static const epi_driver table = {
        .abi = EPI_DRIVER_ABI,
        .size = sizeof(epi_driver),
        .device_count = device_count,
        .device_info = device_info,
        .device_open = device_open,
        .device_close = device_close,
        .plan = reference_plan,
        .prepare = reference_prepare,
        .exec = reference_exec,
        .explain = reference_explain,
        .plan_destroy = reference_plan_destroy,
        .signal = reference_signal,
        .state_bytes = reference_state_bytes,
        .longest_direct_fir = longest_direct_fir,
    };
    library = services;
    return &table;
}
