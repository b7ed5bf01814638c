/* Listing devices, and choosing the one that a context opens. */
#include "device/devices.h"
#include "device/options.h"
#include "device/registry.h"

#include <stdio.h>
#include <string.h>

static epi_status describe(const epi_driver *driver, const backend_choice *choice, int32_t index,
                           epi_device_info *info)
{
    *info = (epi_device_info){.size = sizeof *info, .index = index};
    memcpy(info->backend, choice->name, sizeof info->backend);
    return driver->device_info(index, info);
}

epi_status check_features(const epi_device_info *info, uint64_t required)
{
    static const char *const names[] = {"f64 arithmetic", "f16 arithmetic", "images",
                                        "f32 subnormals", "f64 subnormals"};
    uint64_t missing = required & ~(uint64_t)info->features;
    if (!missing) return EPI_OK;
    int bit = __builtin_ctzll(missing);
    return FAIL(EPI_ERROR_UNSUPPORTED, "%s has no %s, which is required", info->name,
                bit < COUNT_OF(names) ? names[bit] : "feature of an unknown bit");
}

/* Gives the range of the driver's devices that the choice allows. */
static epi_status find_devices(const backend_choice *choice, const epi_driver *driver,
                               int32_t *first, int32_t *end)
{
    int32_t count = 0;
    TRY(driver->device_count(&count));
    if (count <= 0) return FAIL(EPI_ERROR_NO_DEVICE, "it has no device");
    if (choice->device >= count)
        return FAIL(EPI_ERROR_NO_DEVICE, "there is no device %d; use 0 to %d", choice->device,
                    count - 1);
    *first = choice->device == ANY_DEVICE ? 0 : choice->device;
    *end = choice->device == ANY_DEVICE ? count : choice->device + 1;
    return EPI_OK;
}

/* Of the devices that the choice allows and that have the required features, opens the first of the
 * best kind, if that kind is at least `least`. */
static epi_status open_best(const backend_choice *choice, epi_device_kind least,
                            const epi_context_options *options, open_device *device)
{
    const epi_driver *driver = &device->driver;
    TRY(load_driver(choice->name, options->driver_path, &device->driver));
    if (least > EPI_DEVICE_SOFTWARE && driver->may_have_gpu && !driver->may_have_gpu())
        return FAIL(EPI_ERROR_NO_DEVICE, "/dev has no device file of a GPU");
    int32_t first, end;
    TRY(find_devices(choice, driver, &first, &end));
    epi_status status = EPI_ERROR_NO_DEVICE;
    bool found = false;
    for (int32_t i = first; i < end; i++) {
        epi_device_info info;
        status = describe(driver, choice, i, &info);
        if (status == EPI_OK) status = check_features(&info, options->required_features);
        if (status != EPI_OK || (found && info.kind <= device->info.kind)) continue;
        device->info = info;
        found = true;
    }
    if (!found) return status;
    if (device->info.kind < least)
        return FAIL(EPI_ERROR_NO_DEVICE, "its best device is %s", device->info.name);
    return driver->device_open(device->info.index, options, &device->handle);
}

static epi_status open_default(const epi_context_options *options, open_device *device)
{
    backend_list gpus;
    list_gpu_backends(&gpus);
    for (epi_device_kind kind = EPI_DEVICE_DISCRETE_GPU; kind >= EPI_DEVICE_INTEGRATED_GPU; kind--)
        for (int i = 0; i < gpus.count; i++) {
            if (open_best(&gpus.choice[i], kind, options, device) == EPI_OK) return EPI_OK;
            log_line(options->log, EPI_LOG_DEBUG, "no %s GPU on %s: %s",
                     kind == EPI_DEVICE_DISCRETE_GPU ? "discrete" : "integrated",
                     gpus.choice[i].name, epi_last_error());
        }
    return open_best(&(backend_choice){"cpu", ANY_DEVICE}, EPI_DEVICE_HOST, options, device);
}

/* A misspelt name is an error wherever it stands, or a list would hide it. */
static epi_status parse_existing(const char *text, const char *path, backend_list *list)
{
    TRY(parse_backend_list(text, list));
    for (int i = 0; i < list->count; i++) TRY(check_backend_exists(list->choice[i].name, path));
    return EPI_OK;
}

epi_status open_chosen_device(const epi_context_options *options, open_device *device)
{
    if (!options->backend) return open_default(options, device);
    backend_list list;
    TRY(parse_existing(options->backend, options->driver_path, &list));
    epi_status first_failure = EPI_OK;
    char reasons[ERROR_BYTES] = "";
    for (int i = 0; i < list.count; i++) {
        epi_status status = open_best(&list.choice[i], EPI_DEVICE_HOST, options, device);
        if (status == EPI_OK) return EPI_OK;
        if (i == 0) first_failure = status;
        set_error("backend %s cannot start: %s", list.choice[i].name, epi_last_error());
        log_line(options->log, EPI_LOG_INFO, "%s", epi_last_error());
        size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "%s%s", i ? "; " : "", epi_last_error());
    }
    return FAIL(first_failure, "%s", reasons);
}

static void visit_problem(const backend_choice *choice, int32_t index, epi_device_visitor *visit,
                          void *user)
{
    epi_device_info info = {.size = sizeof info, .index = index};
    memcpy(info.backend, choice->name, sizeof info.backend);
    char problem[ERROR_BYTES]; /* the visitor's own calls may replace the thread's message */
    snprintf(problem, sizeof problem, "%s", epi_last_error());
    visit(user, &info, problem);
}

epi_status epi_list_devices(const epi_context_options *options, epi_device_visitor *visit,
                            void *user)
{
    REQUIRE(visit);
    epi_context_options given = {0}, resolved;
    if (options) TRY(read_struct("options", options, &given, sizeof given));
    char cache_dir[PATH_MAX];
    TRY(resolve_options(options, &resolved, cache_dir));
    backend_list list;
    if (given.backend && *given.backend)
        TRY(parse_existing(given.backend, resolved.driver_path, &list));
    else
        list_backends(resolved.driver_path, &list);

    for (const backend_choice *choice = list.choice; choice < list.choice + list.count; choice++) {
        epi_driver driver;
        int32_t first = 0, end = 0;
        if (load_driver(choice->name, resolved.driver_path, &driver) != EPI_OK ||
            find_devices(choice, &driver, &first, &end) != EPI_OK)
            visit_problem(choice, 0, visit, user);
        for (int32_t i = first; i < end; i++) {
            epi_device_info info;
            if (describe(&driver, choice, i, &info) == EPI_OK)
                visit(user, &info, NULL);
            else
                visit_problem(choice, i, visit, user);
        }
    }
    return EPI_OK;
}
