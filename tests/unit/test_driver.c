/* A driver module for the loader's tests. It transforms packed rows of two complex floats, and gets
 * the second row wrong. The build makes variants of it that are faulty in other ways. */
#include <epicycle/driver.h>
#include <string.h>

static const epi_services *library;

static epi_status device_count(int32_t *count)
{
    *count = 2;
    return EPI_OK;
}

static epi_status device_info(int32_t index, epi_device_info *info)
{
    info->kind = index ? EPI_DEVICE_SOFTWARE : EPI_DEVICE_HOST;
    memcpy(info->name, "test device", sizeof "test device");
    return EPI_OK;
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **device)
{
    (void)index;
    (void)options;
    *device = NULL;
    return EPI_OK;
}

static void release(void *object)
{
    (void)object;
}

static epi_status plan(void *device, const epi_problem *problem, void **result,
                       int64_t *scratch_bytes)
{
    if (!problem->is_plain) {
        library->set_error("wrong has only transforms");
        return EPI_ERROR_UNSUPPORTED;
    }
    *result = device;
    *scratch_bytes = 0;
    return EPI_OK;
}

static epi_status exec(const void *handle, void *queue, const epi_launch *launch)
{
    (void)handle;
    (void)queue;
    const epi_ref *slot = launch->slot;
    const float *in = (const float *)((char *)slot[EPI_SLOT_IN].memory + slot[EPI_SLOT_IN].offset);
    float *out = (float *)((char *)slot[EPI_SLOT_OUT].memory + slot[EPI_SLOT_OUT].offset);
    for (int64_t row = 0; row < launch->rows; row++, in += 4, out += 4)
        for (int part = 0; part < 2; part++) {
            out[part] = in[part] + in[2 + part];
            out[2 + part] = in[part] - in[2 + part] + (row == 1 ? 1e-3f : 0);
        }
    return EPI_OK;
}

const epi_driver *epicycle_driver(const epi_services *services)
{
    static const epi_driver table = {
        .abi = EPI_DRIVER_ABI + ABI_SHIFT,
        .size = offsetof(epi_driver, LAST_SLOT) + sizeof table.LAST_SLOT,
        .device_count = device_count,
        .device_info = device_info,
        .device_open = device_open,
        .device_close = release,
        .plan = plan,
        .exec = exec,
        .plan_destroy = release,
    };
    library = services;
    return &table;
}
