/* Runs a small transform with as little as possible between the call and its kernels. */
#include "cpu/fft/transform.h"

/* Scratch comes from the caller's stack, which may be small. */
#define STACK_BYTES ((8 << 10) + 512)

static int64_t lines_of(const cpu_transform *self, const line_pass *pass)
{
    return pass->space.count[0] * (self->partial ? 1 : self->rows);
}

static void run_one_kernel(const void *argument, const void *in, void *out)
{
    const line_pass *pass = argument;
    const butterfly_pass *only = &pass->short_lines.first;
    only->kernel(only, in, out, pass->short_shape.rows, NULL);
}

/* The first pass leads from `in` to `out`, and the others work there in place. */
static void run_ffts(const void *argument, const void *in, void *out)
{
    _Alignas(64) char work[STACK_BYTES];
    const cpu_transform *self = argument;
    for (const line_pass *pass = self->pass; pass < self->pass + self->count; pass++, in = out)
        line_pass_transform(pass, in, work, out, lines_of(self, pass), NULL);
}

static void run_one_row(const void *argument, const void *in, void *out)
{
    _Alignas(64) char scratch[STACK_BYTES];
    const line_plan *line = argument;
    char *second = scratch + line->buffer_bytes[BUFFER_A];
    line_plan_run(line, (char *[LINE_BUFFERS]){(char *)in, out, scratch, second},
                  &(line_workers){.count = 1, .work = second + line->buffer_bytes[BUFFER_B]});
}

/* run_one_row() for a complex transform in cache, after or before the step of a real row. */
static inline void run_real_row(const line_plan *line, bool is_inverse, const char *in, char *out)
{
    _Alignas(64) char scratch[STACK_BYTES];
    char *pairs = scratch, *work = scratch + line->buffer_bytes[BUFFER_A];
    const stage *mirror = &line->step[!is_inverse].stage;
    stage_kernel *kernel = line->kernels->row_stage[is_inverse ? STAGE_PACK : STAGE_UNPACK];
    if (is_inverse) kernel(mirror, in, pairs, 0, mirror->items);
    const char *from = is_inverse ? pairs : in;
    char *to = is_inverse ? out : pairs;
    if (line->split.method == ROW_SHORT)
        short_fft_run(&line->row.as_short, from, work, to, 1, NULL);
    else
        row_passes_run(&line->row.passes, from, is_inverse ? work : pairs, to, NULL, NULL);
    if (!is_inverse) kernel(mirror, pairs, out, 0, mirror->items);
}

static void run_from_real(const void *argument, const void *in, void *out)
{
    run_real_row(argument, false, in, out);
}

static void run_to_real(const void *argument, const void *in, void *out)
{
    run_real_row(argument, true, in, out);
}

static epi_direct_run *row_function(const line_plan *line)
{
    if (line->count != 2 || line->split.needs_via) return run_one_row;
    const stage_kind first = line->step[0].stage.kind, second = line->step[1].stage.kind;
    if (first == STAGE_FFT && second == STAGE_UNPACK) return run_from_real;
    return first == STAGE_PACK && second == STAGE_FFT ? run_to_real : run_one_row;
}

static void run_any(const void *argument, const void *in, void *out)
{
    _Alignas(64) char scratch[STACK_BYTES];
    const cpu_transform *self = argument;
    const epi_ref slots[] = {[EPI_SLOT_IN].memory = (void *)in, [EPI_SLOT_OUT].memory = out};
    transform_run(self, &(epi_launch){self->rows, slots, .scratch.memory = scratch}, NULL);
}

static bool is_start_of(const line_side *side, int slot)
{
    return side->slot == slot && side->offset == 0;
}

static bool needs_two_pointers_at_most(const line_side side[SIDES])
{
    return side[SOURCE].imag_slot < 0 && side[TARGET].imag_slot < 0 &&
           side[SOURCE].slot <= EPI_SLOT_OUT && side[TARGET].slot <= EPI_SLOT_OUT;
}

epi_direct_run *transform_direct(const cpu_transform *self, const void **argument)
{
    if (self->scratch_bytes > STACK_BYTES) return NULL;
    bool are_ffts = true, is_chain = true;
    for (int i = 0; i < self->count; i++) {
        const line_pass *pass = &self->pass[i];
        const line_side *side = pass->side;
        if (pass->workers > 1 || pass->is_far || !needs_two_pointers_at_most(side)) return NULL;
        are_ffts &= pass->is_one_fft;
        is_chain &= is_start_of(&side[SOURCE], i ? EPI_SLOT_OUT : EPI_SLOT_IN) &&
                    is_start_of(&side[TARGET], EPI_SLOT_OUT);
    }

    const line_pass *first = self->pass;
    if (is_chain && are_ffts && self->count == 1 && first->method == BY_SHORT_LINES &&
        !first->short_lines.last.kernel) {
        *argument = first;
        return run_one_kernel;
    }
    if (is_chain && !are_ffts && self->count == 1 && first->method == BY_ROWS &&
        first->space.rank == 1 && lines_of(self, first) == 1 &&
        is_plain_row(&first->side[SOURCE]) && is_plain_row(&first->side[TARGET])) {
        *argument = &first->line_plan;
        return row_function(&first->line_plan);
    }
    *argument = self;
    return is_chain && are_ffts ? run_ffts : run_any;
}
