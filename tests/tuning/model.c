/* The model backend and its clock. */
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

model_settings model = {"Model", "1.0", .run_seconds = 1e-4};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){(time_t)model.clock, (long)(fmod(model.clock, 1) * 1e9)};
    return 0;
}

double best_cost(const epi_schedule *schedule, const epi_problem *problem)
{
    (void)problem;
    return (1 + 0.1 * fabs(log2(schedule->radix / 16.0))) *
           (1 + 0.1 * fabs(log2(schedule->group_size / 256.0))) *
           (1 + 0.3 * fabs(log2(schedule->first_factor / 20.0)));
}

typedef struct model_plan {
    const epi_problem *problem;
    epi_schedule schedule;
} model_plan;

static epi_status device_count(int32_t *count)
{
    *count = 1;
    return EPI_OK;
}

static epi_status device_info(int32_t index, epi_device_info *info)
{
    (void)index;
    info->features = EPI_FEATURE_F64;
    info->memory_bytes = 1 << 30;
    snprintf(info->name, sizeof info->name, "%s", model.name);
    snprintf(info->version, sizeof info->version, "%s", model.version);
    return EPI_OK;
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **device)
{
    (void)index, (void)options;
    *device = NULL;
    return EPI_OK;
}

static epi_status plan(void *device, const epi_problem *problem, void **handle,
                       int64_t *scratch_bytes)
{
    (void)device;
    const epi_step *step = problem->steps[0];
    const epi_schedule *pins = problem->schedule ? problem->schedule : EPI_SCHEDULE();
    int32_t factor = pins->first_factor;
    bool divides = factor && step->shape[step->rank - 1] % factor == 0;
    model_plan *made = *handle = test_alloc(sizeof *made);
    *made = (model_plan){problem,
                         {.group_size = pins->group_size ? pins->group_size : DEFAULT_GROUP_SIZE,
                          .radix = pins->radix && pins->radix <= 32 ? pins->radix : DEFAULT_RADIX,
                          .first_factor = divides ? factor : DEFAULT_FIRST_FACTOR}};
    *scratch_bytes = made->schedule.group_size;
    return EPI_OK;
}

static epi_status prepare(void *handle)
{
    model.clock += model.prepare_seconds;
    const model_plan *self = handle;
    return self->schedule.radix == model.unpreparable_radix ? EPI_ERROR_LIMIT : EPI_OK;
}

/* Writes the first and last elements, for a sanitizer to see if they are not there. */
static void touch(const epi_step *step, const epi_launch *launch)
{
    const epi_access *access = step->access;
    char *first = (char *)launch->slot[access->slot].memory + launch->slot[access->slot].offset;
    int64_t last = 0;
    for (int d = 0; d < step->rank; d++)
        last += ((d ? access->extent[d] : launch->rows) - 1) * access->stride[d];
    *first = first[last * epi_type_size(access->stored)] = 0;
}

static epi_status exec(const void *handle, void *queue, const epi_launch *launch)
{
    (void)queue;
    const model_plan *self = handle;
    const epi_problem *problem = self->problem;
    touch(problem->steps[0], launch);
    touch(problem->steps[2], launch);
    memset(launch->scratch.memory, 0, (size_t)self->schedule.group_size);
    double share = (double)launch->rows / (double)problem->steps[0]->shape[0];
    model.clock += model.run_seconds * share *
                   (1 + model.noise * fabs(random_unit(&model.random))) *
                   (model.cost ? model.cost : best_cost)(&self->schedule, problem);
    model.runs++;
    return model.run_status;
}

static void schedule(const void *handle, epi_schedule *chosen)
{
    *chosen = ((const model_plan *)handle)->schedule;
}

static const int32_t *choices(void *device, epi_parameter parameter)
{
    (void)device;
    static const int32_t radix[] = {2, 4, 8, 16, 32, 64, 0}, first_factor[] = {2, 100, 0};
    static const int32_t group_size[] = {32, 64, 128, 256, 512, 0};
    return parameter == EPI_PARAMETER_RADIX          ? radix
           : parameter == EPI_PARAMETER_GROUP_SIZE   ? group_size
           : parameter == EPI_PARAMETER_FIRST_FACTOR ? first_factor
                                                     : NULL;
}

static const char *planning_key(void *device)
{
    (void)device;
    return model.planning_key;
}

const epi_driver model_driver = {
    .abi = EPI_DRIVER_ABI,
    .size = sizeof(epi_driver),
    .device_count = device_count,
    .device_info = device_info,
    .device_open = device_open,
    .device_close = free,
    .plan = plan,
    .prepare = prepare,
    .exec = exec,
    .plan_destroy = free,
    .schedule = schedule,
    .choices = choices,
    .planning_key = planning_key,
};

epi_context *open_model(const char *cache_dir)
{
    epi_context *context;
    epi_context_options options =
        EPI_CONTEXT_OPTIONS(.backend = "model", .driver_path = MODEL_FOLDER, .validate = EPI_OFF,
                            .cache_dir = cache_dir);
    EXPECT_OK(epi_context_create(&options, &context));
    return context;
}

epi_fft_desc model_transform(void)
{
    return EPI_FFT(.rank = 1, .n = {1600}, .batch = 8);
}

epi_schedule schedule_of(epi_context *context, epi_fft_desc desc, epi_direction direction,
                         epi_placement placement)
{
    epi_plan *made;
    epi_schedule *chosen = EPI_SCHEDULE();
    EXPECT_OK(epi_plan_fft(context, &desc, &made));
    EXPECT_OK(epi_plan_schedule(made, direction, placement, chosen));
    epi_plan_destroy(made);
    return *chosen;
}

epi_schedule forward_schedule(epi_context *context, epi_fft_desc desc)
{
    return schedule_of(context, desc, EPI_FORWARD, EPI_OUT_OF_PLACE);
}

static void append(void *stream, const char *text)
{
    fputs(text, stream);
}

const char *wisdom_of(epi_context *context)
{
    static char *text;
    free(text);
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    EXPECT(stream, "out of memory");
    EXPECT_OK(epi_wisdom_export_text(context, append, stream));
    fclose(stream);
    return text;
}
