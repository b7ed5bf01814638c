/* Compiles, runs and explains the levels of a problem that has no transform. */
#include "gpu/ops/stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Lists all that a level's kernel depends on, the device apart. False if it has too many steps. */
static bool name_kernel(const stage_level *level, gpu_kernel_name *name)
{
    const gpu_steps *steps = &level->steps;
    *name = (gpu_kernel_name){{steps->rank, steps->wide, steps->any_scale, level->reduced,
                               level->run, level->group_size}};
    int length = 6;
    for (int i = 0; i < steps->end; i++) {
        const gpu_step *own = &steps->step[i];
        const epi_step *step = &own->step;
        bool is_scaled = !steps->any_scale && (step->scale || step->rounding);
        uint16_t fields[] = {step->kind + 1,     step->type,          step->op,
                             step->operand[0],   step->operand[1],    step->operand[2],
                             own->access.stored, own->access.padding, own->padded};
        if (is_scaled || own->access.hop || length + COUNT_OF(fields) > COUNT_OF(name->field))
            return false;
        memcpy(&name->field[length], fields, sizeof fields);
        length += COUNT_OF(fields);
    }
    return true;
}

/* A signal operation comes this way at every call, so its kernel is found without writing it. */
static epi_status find_kernel(gpu_device *device, stage_level *level)
{
    gpu_kernel_name name;
    bool is_named = name_kernel(level, &name);
    if (is_named && (level->kernel = gpu_kernel_find(device, &name))) return EPI_OK;

    gpu_source source;
    TRY(stage_generate(level, &device->caps, &source));
    epi_status status = gpu_kernel_get(device, &source, &level->kernel);
    free(source.text);
    if (status == EPI_OK && is_named) gpu_kernel_set_name(device, level->kernel, &name);
    return status;
}

epi_status gpu_stage_prepare(gpu_stage *stage)
{
    for (int i = 0; i < stage->level_count; i++)
        if (!stage->level[i].kernel) TRY(find_kernel(stage->device, &stage->level[i]));
    return EPI_OK;
}

void gpu_stage_release(gpu_stage *stage)
{
    for (int i = 0; i < stage->level_count; i++)
        gpu_kernel_put(stage->device, stage->level[i].kernel);
    arena_free(&stage->memory);
}

/* ---- Running ---- */

typedef struct level_run {
    const gpu_device *device;
    const stage_level *level;
    void *queue;
    const epi_launch *launch;
    int64_t shape[EPI_MAX_DIMS]; /* with the run's own rows */
    gpu_box box;
} level_run;

/* Every box gives each result as many partials as a whole one does, if only of no terms. */
static gpu_box box_of_partials(const level_run *run, int64_t chunks)
{
    const stage_level *level = run->level;
    gpu_box results = run->box;
    int64_t number = 0;
    for (int d = 0; d < level->steps.rank; d++) {
        if (!is_reduced(level, d)) continue;
        number =
            number * divide_up(run->shape[d], level->box[d]) + run->box.first[d] / level->box[d];
        results.first[d] = 0;
        results.count[d] = 1;
    }
    if (level->reduced) {
        results.first[last_reduced(level)] = number * chunks;
        results.count[last_reduced(level)] = chunks;
    }
    return results;
}

static epi_status launch_box(const level_run *run, int64_t chunks)
{
    const stage_level *level = run->level;
    int rank = level->steps.rank;
    stage_work work = stage_work_of(level, run->box.count);
    int output_bits = __builtin_ctz((unsigned)level->group_size) - level->lane_bits;
    uint32_t words[GPU_MAX_PARAMETERS] = {
        [STAGE_WORD_OUTPUTS] = (uint32_t)work.outputs,
        [STAGE_WORD_TERMS] = (uint32_t)work.terms,
        [STAGE_WORD_CHUNKS] = (uint32_t)chunks,
        [STAGE_WORD_LANE_BITS] = (uint32_t)level->lane_bits,
        [STAGE_WORD_LANE_SHIFT] = level->lanes_first ? 0 : (uint32_t)output_bits,
        [STAGE_WORD_OUTPUT_SHIFT] = level->lanes_first ? (uint32_t)level->lane_bits : 0,
    };
    for (int d = 0; d < rank; d++) words[STAGE_WORD_COUNTS + d] = (uint32_t)run->box.count[d];

    gpu_binding buffers[GPU_MAX_BUFFERS];
    gpu_box results = box_of_partials(run, chunks);
    gpu_steps_bind(&level->steps, run->launch, &run->box, &results, level->run, buffers,
                   &words[STAGE_WORD_COUNTS + rank]);
    int64_t groups[3] = {work.groups / work.chunks * chunks, 1, 1};
    return gpu_launch(run->device, run->queue, level->kernel, groups, buffers, words);
}

static epi_status launch_boxes(level_run *run, int d, int64_t chunks)
{
    if (d == run->level->steps.rank) return launch_box(run, chunks);
    for (int64_t first = 0; first < run->shape[d]; first += run->level->box[d]) {
        run->box.first[d] = first;
        run->box.count[d] = min_i64(run->level->box[d], run->shape[d] - first);
        TRY(launch_boxes(run, d + 1, chunks));
    }
    return EPI_OK;
}

epi_status gpu_stage_run(const gpu_stage *stage, void *queue, const epi_launch *launch)
{
    level_run run = {.device = stage->device, .queue = queue, .launch = launch};
    memcpy(run.shape, stage->level[0].shape, sizeof run.shape);
    run.shape[0] = launch->rows;
    for (int i = 0; i < stage->level_count; i++) {
        const stage_level *level = run.level = &stage->level[i];
        int64_t largest[EPI_MAX_DIMS] = {0}, boxes = 1;
        for (int d = 0; d < level->steps.rank; d++)
            largest[d] = min_i64(level->box[d], run.shape[d]);
        int64_t chunks = stage_work_of(level, largest).chunks;
        TRY(launch_boxes(&run, 0, chunks));

        for (int d = 0; d < level->steps.rank; d++) {
            if (!is_reduced(level, d)) continue;
            boxes *= divide_up(run.shape[d], level->box[d]);
            run.shape[d] = d == last_reduced(level) ? boxes * chunks : 1;
        }
    }
    return EPI_OK;
}

/* ---- Explaining ---- */

void gpu_stage_list_launches(const gpu_stage *stage, bool first_is_pass, epi_launch_lister *list,
                             void *user)
{
    for (int i = 0; i < stage->level_count; i++) {
        const stage_level *level = &stage->level[i];
        epi_launch_info info = {sizeof info,
                                .is_pass = i == 0 && first_is_pass,
                                .threads = level->group_size,
                                .groups = stage_work_of(level, level->box).groups,
                                .shared_bytes = level->shared_bytes,
                                .repeats = 1};
        for (int d = 0; d < level->steps.rank; d++)
            info.repeats *= divide_up(level->shape[d], level->box[d]);
        list(user, &info);
    }
}

static void explain_level(const stage_level *level, int number, epi_text_writer *write, void *user)
{
    int64_t boxes = 1;
    for (int d = 0; d < level->steps.rank; d++) boxes *= divide_up(level->shape[d], level->box[d]);
    write_text(write, user, "launch %d: %s\n  %" PRId64 " groups of %d threads", number,
               number > 1       ? "reduction of partial results"
               : level->reduced ? "element-wise steps and reduction"
                                : "element-wise steps",
               stage_work_of(level, level->box).groups, level->group_size);
    if (level->reduced)
        write_text(write, user, ", %d to a result", 1 << level->lane_bits);
    else
        write_text(write, user, "; vector width %d", level->run);
    if (boxes > 1) write_text(write, user, "; repeated for %" PRId64 " parts of the data", boxes);
    write(user, "\n");
}

epi_status gpu_stage_explain(const gpu_stage *stage, int first_launch, uint32_t flags,
                             epi_text_writer *write, void *user)
{
    for (int i = 0; i < stage->level_count; i++) {
        explain_level(&stage->level[i], first_launch + i, write, user);
        if (!(flags & EPI_EXPLAIN_SOURCE)) continue;
        gpu_source source;
        TRY(stage_generate(&stage->level[i], &stage->device->caps, &source));
        write(user, source.text);
        free(source.text);
    }
    return EPI_OK;
}
