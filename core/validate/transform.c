/* Validation mode for transforms: the same problem on the reference backend, row by row. */
#include "plan/fft_plan.h"
#include "validate/snapshot.h"

#include <math.h>
#include <stdlib.h>

/* Error on random data stays within 2.5 u sqrt(log2 N). Short or contrived data goes further. */
#define ROUNDOFFS_ALLOWED 10

/* One side of a run, in host memory. */
typedef struct side_data {
    const region *area;
    epi_ref real, imag; /* `imag` is set only in a split layout */
} side_data;

static side_data side_of(const epi_access *access, const job_operand *operands, const epi_ref *refs)
{
    return (side_data){operands[access->slot].area, refs[access->slot],
                       access->imag_slot < 0 ? (epi_ref){0} : refs[access->imag_slot]};
}

static long double part_of(const side_data *side, int64_t position, int part)
{
    if (part && side->imag.memory) return read_part(side->area, side->imag, position, 0);
    return read_part(side->area, side->real, position, part);
}

static long double row_norm(const side_data *side, int64_t row)
{
    int64_t length = side->area->count / side->area->shape[0];
    long double sum = 0;
    for (int64_t i = row * length; i < (row + 1) * length; i++)
        for (int part = 0; part < 2; part++) {
            long double value = part_of(side, i, part);
            sum += value * value;
        }
    return sqrtl(sum);
}

/* Rounding errors are in proportion to the whole result, of which a cropped output may hold
 * nearly nothing, so the tolerance starts from the input's norm and the transform's gain. */
static long double row_tolerance(const fft_variant *plan, long double in_norm, long double out_norm,
                                 int64_t length)
{
    double points = logical_points(&plan->transform, full_shape(plan->spec));
    epi_type arithmetic = plan->transform_step.type, stored = plan->store.stored;
    long double gain = fabs(plan->transform.scale) * sqrt(2 * points);
    long double relative =
        ROUNDOFFS_ALLOWED * unit_roundoff(arithmetic) * sqrt(fmax(1, log2(points)));
    long double underflow = least_normal(stored) + least_normal(arithmetic) * (1 + gain);
    return relative * gain * in_norm + 2 * unit_roundoff(stored) * out_norm +
           underflow * sqrtl(2 * length);
}

static epi_status compare_row(const fft_variant *plan, const side_data *in,
                              const side_data *expected, const side_data *actual, int64_t row)
{
    const epi_context *context = plan->base.context;
    long double in_norm = row_norm(in, row), out_norm = row_norm(expected, row);
    if (!isfinite(in_norm) || !isfinite(out_norm)) {
        log_line(context->log, EPI_LOG_INFO,
                 "row %" PRId64 " is unchecked: it holds NaN or infinity", row);
        return EPI_OK;
    }
    int64_t length = actual->area->count / actual->area->shape[0], worst = row * length;
    long double sum = 0, largest = 0;
    for (int64_t i = row * length; i < (row + 1) * length; i++) {
        long double error = hypotl(part_of(actual, i, 0) - part_of(expected, i, 0),
                                   part_of(actual, i, 1) - part_of(expected, i, 1));
        if (isnan(error)) error = INFINITY;
        sum += error * error;
        if (error <= largest) continue;
        largest = error;
        worst = i;
    }
    long double tolerance = row_tolerance(plan, in_norm, out_norm, length);
    if (sqrtl(sum) <= tolerance) return EPI_OK;
    char index[INDEX_TEXT_BYTES];
    format_index(actual->area, worst, index);
    return FAIL(
        EPI_ERROR_VALIDATION,
        "%s differs from reference, worst at index %s of out: %.9Lg%+.9Lgi and not %.9Lg%+.9Lgi. "
        "The row's error is %.3Lg, and %.3Lg is allowed",
        context->info.backend, index, part_of(actual, worst, 0), part_of(actual, worst, 1),
        part_of(expected, worst, 0), part_of(expected, worst, 1), sqrtl(sum), tolerance);
}

static epi_status run_on_reference(const epi_context *reference, const epi_problem *problem,
                                   epi_launch launch)
{
    const epi_driver *driver = &reference->driver;
    void *plan;
    int64_t scratch_bytes;
    TRY(driver->plan(reference->device, problem, &plan, &scratch_bytes));
    launch.scratch = (epi_ref){malloc((size_t)scratch_bytes), 0};
    epi_status status = launch.scratch.memory ? driver->prepare(plan) : OUT_OF_MEMORY();
    if (status == EPI_OK) status = driver->exec(plan, NULL, &launch);
    free(launch.scratch.memory);
    driver->plan_destroy(plan);
    return status;
}

epi_status judge_fft(const variant *self, epi_context *reference, const epi_launch *before,
                     const epi_ref *after, const job_operand *operands)
{
    const fft_variant *plan = (const fft_variant *)self;
    epi_problem apart = plan->problem;
    apart.in_place = false;
    TRY(run_on_reference(reference, &apart, *before));
    side_data in = side_of(&plan->load, operands, before->slot);
    side_data expected = side_of(&plan->store, operands, before->slot);
    side_data actual = side_of(&plan->store, operands, after);
    for (int64_t row = 0; row < before->rows; row++)
        TRY(compare_row(plan, &in, &expected, &actual, row));
    return EPI_OK;
}
