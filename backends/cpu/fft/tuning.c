/* The cpu backend's schedule as parameters: what a pass has, and what is worth measuring. */
#include "cpu/fft/tuning.h"

#include <math.h>

static void report_radices(const radices *stages, const epi_schedule *pinned, epi_schedule *chosen)
{
    for (int i = 0; i < stages->count; i++)
        report_parameter(&chosen->radix, pinned->radix, stages->radix[i]);
}

void line_pass_report(const line_pass *self, epi_schedule *chosen)
{
    const line_plan *line = &self->line_plan;
    const epi_schedule *pinned = line->pinned;
    int lanes = line->kernels->lanes;
    report_parameter(&chosen->vector_width, pinned->vector_width, lanes);
    if (self->method == BY_SHORT_LINES) {
        const short_method method = self->short_lines.split.method;
        radices stages = short_radices(&self->short_lines.split);
        const bool is_across = method == ONE_BUTTERFLY || self->short_shape.neighbours;
        report_parameter(&chosen->lines, pinned->lines,
                         method == MATRIX_ACROSS ? lanes
                         : is_across             ? lanes / 2
                                                 : 1);
        if (stages.count > 1)
            report_parameter(&chosen->first_factor, pinned->first_factor, stages.radix[0]);
        report_radices(&stages, pinned, chosen);
        return;
    }
    report_parameter(&chosen->lines, pinned->lines, line->in_tiles ? lanes : 1);
    if (line->in_tiles) {
        report_radices(&line->radices, pinned, chosen);
        return;
    }
    const row_split *split = &line->split;
    report_parameter(&chosen->first_factor, pinned->first_factor,
                     split->method == ROW_AS_GRID ? split->first.n : split->first.radix[0]);
    report_radices(&line->split.first, pinned, chosen);
    report_radices(&line->split.second, pinned, chosen);
}

static int pins_met(const line_pass *self)
{
    const epi_schedule *pinned = self->line_plan.pinned;
    if (!pinned->radix && !pinned->vector_width && !pinned->lines && !pinned->first_factor)
        return 0;
    epi_schedule has = {0};
    line_pass_report(self, &has);
    return (has.radix == pinned->radix) + (has.vector_width == pinned->vector_width) +
           (has.lines == pinned->lines) +
           (pinned->first_factor && has.first_factor == pinned->first_factor);
}

bool line_pass_is_better(const line_pass *self, const line_pass *other)
{
    if (isinf(self->cost) || isinf(other->cost)) return self->cost < other->cost;
    int more = pins_met(self) - pins_met(other);
    return more ? more > 0 : self->cost < other->cost;
}

const int32_t *cpu_choices(void *device, epi_parameter parameter)
{
    (void)device;
    static const int32_t radix[] = {3, 4, 5, 6, 8, 9, 10, 12, 14, 15, 16, 0};
    static const int32_t vector_width[] = {2, 4, 8, 16, 0}, lines[] = {1, 2, 4, 8, 16, 0};
    static const int32_t first_factor[] = {4, 1 << 16, 0};
    switch (parameter) {
    case EPI_PARAMETER_RADIX: return radix;
    case EPI_PARAMETER_VECTOR_WIDTH: return vector_width;
    case EPI_PARAMETER_LINES: return lines;
    case EPI_PARAMETER_FIRST_FACTOR: return first_factor;
    default: return NULL;
    }
}

const char *cpu_planning_key(void *device)
{
    return cpu_isa_name(((const cpu_device *)device)->isa);
}
