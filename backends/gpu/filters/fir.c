/* Plans and launches a direct FIR filter. */
#include "gpu/filters/fir.h"

#include "gpu/filters/products.h"
#include "gpu/ops/positions.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SAMPLES (GPU_MAX_BOX / 4) /* that a box advances by, and that one result takes */
#define MOST_WINDOW_BYTES (32 << 10)   /* so that several groups are resident */
#define WINDOW_GRAIN 256               /* so that similar filters share a kernel */
#define LEAST_GROUP_SIZE 64
#define MOST_SHARED_TERMS                                                                          \
    2048 /* longer filters give a thread one result, to keep its loops short */
#define MANY_LINES 16

__extension__ typedef __int128 wide_int;

static const gpu_step *link_of(const fir_pass *self)
{
    return &self->pass.steps.step[self->link];
}

static int64_t sample_count(const fir_pass *self)
{
    return gpu_operand(&self->pass.steps, link_of(self), 0)->step.shape[self->axis];
}

/* The most samples that so many neighbouring results take. */
static int64_t samples_for(const fir_pass *self, int64_t results)
{
    return divide_up((results - 1) * self->fir.down, self->fir.up) + self->last_term + 1;
}

/* ---- Launches ---- */

static void locate_samples(const fir_pass *self, const epi_launch *launch, gpu_box *boxes,
                           uint32_t *words)
{
    const epi_fir_step *fir = &self->fir;
    int axis = self->axis;
    int64_t samples = axis == 0 ? launch->input_rows : sample_count(self);
    wide_int centre = (wide_int)boxes[GPU_MAIN_BOX].first[axis] * fir->down +
                      (axis == 0 ? launch->offset : fir->offset);
    /* A stream's offset is negative where its first result has no term. */
    int64_t phase = (int64_t)(centre % fir->up + fir->up) % fir->up;
    wide_int newest = (centre - phase) / fir->up;
    wide_int last = newest + (phase + (boxes[GPU_MAIN_BOX].count[axis] - 1) * fir->down) / fir->up;
    int64_t end = last < samples ? max_i64((int64_t)last + 1, 0) : samples;
    int64_t first =
        newest - self->last_term < end ? max_i64((int64_t)newest - self->last_term, 0) : end;
    boxes[GPU_OTHER_BOX].first[axis] = first;
    boxes[GPU_OTHER_BOX].count[axis] = end - first;
    words[FIR_WORD_NEWEST] = first < end ? (uint32_t)(newest - first) : 0;
    words[FIR_WORD_PHASE] = (uint32_t)phase;
    words[FIR_WORD_SAMPLES] = (uint32_t)(end - first);
}

static int64_t arrange(const gpu_pass *pass, const epi_launch *launch, gpu_box *boxes,
                       uint32_t *words)
{
    const fir_pass *self = (const fir_pass *)pass;
    const int64_t *count = boxes[GPU_MAIN_BOX].count;
    locate_samples(self, launch, boxes, words);
    if (!launch->slot) /* Planning must allow for any box, and any run of a stream. */
        words[FIR_WORD_SAMPLES] =
            (uint32_t)(boxes[GPU_OTHER_BOX].count[self->axis] =
                           min_i64(samples_for(self, count[self->axis]), sample_count(self)));
    words[FIR_WORD_UP] = (uint32_t)self->fir.up;
    words[FIR_WORD_DOWN] = (uint32_t)self->fir.down;
    words[FIR_WORD_LAST_TERM] = (uint32_t)self->last_term;
    words[FIR_WORD_LAST_PHASE] = (uint32_t)self->last_phase;
    words[FIR_WORD_RESOLUTION] = (uint32_t)self->fir.resolution;
    if (!self->per_thread) return gpu_count_points(pass, gpu_all_dimensions(pass), count);
    int64_t tiles = divide_up(count[self->axis], self->per_thread * pass->group_size);
    return gpu_count_points(pass, ~(1u << self->axis), count) * tiles * pass->group_size;
}

static int64_t shared_bytes(const gpu_pass *pass)
{
    const fir_pass *self = (const fir_pass *)pass;
    return round_up(fir_shared_length(self) * epi_type_size(link_of(self)->step.type), 16);
}

static const gpu_pass_kind fir_kind = {
    "FIR filter", sizeof(fir_pass), FIR_WORDS, fir_emit, arrange, .shared_bytes = shared_bytes};

/* ---- Planning ---- */

/* Whether neighbouring threads should take neighbouring lines: where lines are short, or where many
 * are interleaved in the last store. */
static bool works_across_lines(const fir_pass *self)
{
    const gpu_pass *pass = &self->pass;
    const int64_t *stride = pass->steps.step[pass->steps.count - 1].access.stride;
    int last = pass->steps.rank - 1;
    if (pass->shape[self->axis] < pass->group_size / 2) return true;
    return pass->shape[last] >= MANY_LINES && llabs(stride[last]) < llabs(stride[self->axis]);
}

static bool try_window(fir_pass *self, const gpu_caps *caps, int per_thread, int group_size)
{
    int64_t window = round_up(samples_for(self, per_thread * group_size), WINDOW_GRAIN);
    int64_t bytes = (window + window / FIR_BANKS) * epi_type_size(link_of(self)->step.type);
    if (bytes > min_i64(caps->shared_bytes, MOST_WINDOW_BYTES)) return false;
    self->window = (int)window;
    self->per_thread = per_thread;
    self->pass.group_size = group_size;
    return true;
}

static bool computes_samples(const fir_pass *self)
{
    return gpu_operand(&self->pass.steps, link_of(self), 0)->step.kind != EPI_STEP_LOAD;
}

/* A window pays where samples are used more than once. On a processor, whose cache does as well for
 * plain loads, it only saves computing them again. */
static void share_results(fir_pass *self, const gpu_caps *caps)
{
    if (works_across_lines(self)) return;
    int group_size = self->pass.group_size;
    bool shares_taps = self->fir.up == 1 && self->last_term < MOST_SHARED_TERMS &&
                       self->pass.shape[self->axis] >= 2 * GPU_BATCH * group_size;
    self->per_thread = shares_taps ? GPU_BATCH : 1;
    bool reuses = (self->last_term + 1) * self->fir.up > self->fir.down;
    if (!reuses || (caps->runs_on_cpu && !computes_samples(self))) return;

    self->load_batch = caps->runs_on_cpu ? 1 : GPU_BATCH;
    self->is_padded = !caps->runs_on_cpu && self->fir.up == 1 && self->fir.down % 2 == 0;
    if (try_window(self, caps, self->per_thread, group_size)) return;
    while (!try_window(self, caps, 1, group_size) && group_size > LEAST_GROUP_SIZE) group_size /= 2;
}

static epi_status check_work(const fir_pass *self, const gpu_caps *caps)
{
    const gpu_steps *steps = &self->pass.steps;
    double terms = (double)self->last_term + 1;
    double of_sample = (double)gpu_steps_iterations(steps, 0, self->link);
    double iterations = 1.1 * terms * (self->per_thread > 1 ? self->per_thread + 1 : 1);
    if (self->window)
        return gpu_check_iterations(caps,
                                    iterations + of_sample * self->window / self->pass.group_size);
    TRY(gpu_check_recomputing(steps, self->link,
                              terms * (double)self->fir.up / (double)self->fir.down));
    return gpu_check_iterations(caps, iterations * of_sample);
}

static void assign_boxes(gpu_steps *steps, int link)
{
    const gpu_step *filter = &steps->step[link];
    gpu_step *taps = &steps->step[filter->step.operand[1]];
    for (gpu_step *step = steps->step; step < filter; step++) {
        if (step == taps) continue;
        step->box = GPU_OTHER_BOX;
        step->is_before_filter = filter->step.axis == 0;
    }
    taps->whole = filter->along;
    for (int d = 0; d < steps->rank; d++) {
        if (d == filter->step.axis || taps->step.shape[d] > 1) continue;
        taps->step.shape[d] = filter->step.shape[d];
        taps->access.stride[d] = 0;
    }
}

epi_status gpu_plan_fir(gpu_stage *stage, gpu_steps *steps, int link)
{
    const gpu_caps *caps = &stage->device->caps;
    assign_boxes(steps, link);
    gpu_steps_merge_dimensions(steps);
    const gpu_step *step = &steps->step[link];
    const epi_fir_step *fir = step->step.fir;
    int axis = step->step.axis;
    int64_t taps = gpu_operand(steps, step, 1)->step.shape[axis];
    wide_int last_tap =
        fir->resolution ? (wide_int)(taps - 1) * fir->up / fir->resolution : taps - 1;
    if (taps > MOST_SAMPLES)
        return FAIL(EPI_ERROR_LIMIT, "a direct filter on a GPU has at most 2^28 taps");

    fir_pass *self = gpu_stage_add_pass(stage, &fir_kind, steps, step->step.shape);
    if (!self) return EPI_ERROR_MEMORY;
    gpu_pass *pass = &self->pass;
    self->link = link;
    self->axis = axis;
    self->fir = *fir;
    self->last_term = (int64_t)(last_tap / fir->up);
    self->last_phase = (int64_t)(last_tap % fir->up);
    self->fuses = always_fuses(caps);
    pass->steps.loads_are_apart = true;
    TRY(gpu_reducers_add(&self->sum, steps, link));
    share_results(self, caps);
    TRY(check_work(self, caps));

    memcpy(pass->box, pass->shape, sizeof pass->box);
    pass->box[axis] = min_i64(pass->box[axis], max_i64(MOST_SAMPLES * fir->up / fir->down, 1));
    pass->box[axis] = min_i64(pass->box[axis], GPU_MAX_BOX);
    TRY(gpu_pass_fit(pass, caps));
    self->is_wide = pass->box[axis] * fir->down + fir->up > GPU_MAX_BOX;
    return EPI_OK;
}

/* A fused convolution by FFT costs about as much as so many taps do. */
int64_t gpu_longest_direct_fir(void *device, epi_type type)
{
    (void)type;
    return ((const gpu_device *)device)->caps.runs_on_cpu ? 32 : 64;
}
