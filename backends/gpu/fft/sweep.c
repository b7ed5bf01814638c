/* Plans each sweep of a transform: its sequence, its factors, its work array and its chunks. */
#include "common/ir_traffic.h"
#include "common/numbers.h"
#include "gpu/fft/schedule.h"

#include <inttypes.h>
#include <stdlib.h>

#define LONGEST ((int64_t)1 << 31) /* indices along an axis, and line numbers, are 32-bit */

/* ---- The sequence ---- */

static void reduce_kind(fft_sweep *sweep)
{
    const axis_pass *pass = &sweep->pass;
    fft_form form = FFT_FROM_REAL;
    sweep->period = pass->n;
    switch (pass->kind) {
    case EPI_C2C: form = FFT_COMPLEX; break;
    case EPI_C2R:
    case EPI_DCT3:
    case EPI_DST3: form = FFT_TO_REAL; break;
    case EPI_DCT1: sweep->period = 2 * (pass->n - 1); break;
    case EPI_DST1: sweep->period = 2 * (pass->n + 1); break;
    case EPI_DCT4:
    case EPI_DST4: form = pass->n % 2 ? FFT_FROM_REAL : FFT_COMPLEX; break;
    default: break;
    }
    bool halved = pass->kind != EPI_C2C && sweep->period % 2 == 0;
    sweep->length = halved ? sweep->period / 2 : sweep->period;
    for (int side = 0; side < FFT_SIDES; side++) {
        sweep->kind[side] = pass->kind;
        sweep->form[side] = form;
        sweep->conjugated[side] = form == FFT_TO_REAL || pass->direction == EPI_INVERSE;
    }
}

static fft_array array_in_scalars(const epi_problem *problem, const fft_sweep *sweep, fft_side side)
{
    const axis_pass *pass = &sweep->pass;
    const pass_array *given = side == FFT_SOURCE ? &pass->source : &pass->target;
    bool complex = epi_type_is_complex(given->stored), fourier = sweep->kind[side] <= EPI_C2R;
    int64_t scalars = complex && given->imag_slot < 0 ? 2 : 1;
    int64_t elements = complex && sweep->kind[side] != EPI_C2C ? pass->n / 2 + 1 : pass->n;
    fft_array array = {given->slot,
                       given->imag_slot,
                       given->stored,
                       given->offset * scalars,
                       .imag_offset = scalars - 1,
                       .first = given->first,
                       .extent = given->extent,
                       .whole = given->extent == elements,
                       .image = fft_image_in(problem, given->slot)};
    for (int d = 0; d < pass->rank; d++) array.stride[d] = given->stride[d] * scalars;

    /* Real values that the sequence takes in pairs are a complex array already. */
    if (fourier && !complex && array.whole && pass->n % 2 == 0 && array.slot != STEPS_SLOT &&
        !array.image) {
        array.stored = epi_type_complex(array.stored);
        array.imag_offset = array.stride[pass->axis];
        array.stride[pass->axis] *= 2;
        array.extent /= 2;
    }
    return array;
}

/* ---- Factors ---- */

static bool line_fits(const fft_schedule *schedule, epi_type arithmetic, int64_t length, int lines)
{
    if (length > schedule->caps.shared_bytes) return false;
    fft_tile tile = {.pinned = schedule->pinned, .arithmetic = arithmetic, .length = (int)length};
    return fft_choose_method(&schedule->caps, &tile, lines);
}

static int compare_i64(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Deals the primes of `product` out into `count` even factors, if it has that many. */
static bool deal_primes(int64_t product, int count, int64_t *factor)
{
    int64_t primes[MAX_PRIME_FACTORS];
    int left = prime_factors(product, primes);
    if (left < count) return false;
    for (int t = 0; t < count; t++) factor[t] = 1;
    while (left > 0) {
        factor[0] *= primes[--left];
        qsort(factor, (size_t)count, sizeof *factor, compare_i64);
    }
    return true;
}

/* Cuts the length into `count` factors, of which the first is `first` unless that is 1, and says
 * whether `lines` of each fit a tile. */
static bool try_factors(const fft_schedule *schedule, fft_sweep *sweep, int64_t first, int count,
                        int lines)
{
    int64_t length = sweep->chirped_length ? sweep->chirped_length : sweep->length;
    int given = first > 1;
    sweep->factor_count = count;
    sweep->factor[0] = first;
    if (length % first || !deal_primes(length / first, count - given, sweep->factor + given))
        return false;
    epi_type arithmetic =
        sweep->chirped_length ? fft_outer_precision(sweep) : sweep->pass.precision;
    lines = (int)max_i64(lines, 2 * fft_bundle(&sweep->array[FFT_TARGET]));
    for (int t = 0; t < count; t++)
        if (!line_fits(schedule, arithmetic, sweep->factor[t], lines)) return false;
    return true;
}

/* The lines of these launches are columns, of which a tile should hold a sector's width. It makes
 * do with a pair where that saves a fourth launch. */
static bool split_length(const fft_schedule *schedule, fft_sweep *sweep, int most_factors)
{
    int sector = IR_SECTOR_BYTES / (2 * epi_type_size(fft_outer_precision(sweep)));
    int64_t pinned = schedule->pinned->first_factor;
    for (int count = 2; pinned > 1 && count <= most_factors; count++)
        if (try_factors(schedule, sweep, pinned, count, 2)) return true;
    for (int count = 2; count <= most_factors; count++)
        if (try_factors(schedule, sweep, 1, count, count == 2 ? sector : 2)) return true;
    return false;
}

static epi_status choose_factors(const fft_schedule *schedule, fft_sweep *sweep)
{
    const axis_pass *pass = &sweep->pass;
    bool smooth = largest_prime_factor(sweep->length) <= FFT_MAX_RADIX;
    int64_t longest = smooth && !fft_is_cosine_or_sine(pass->kind) ? LONGEST : LONGEST / 4;
    if (pass->n > longest)
        return FAIL(EPI_ERROR_LIMIT,
                    "a length of %" PRId64 " passes the limit of %" PRId64
                    " for this kind of transform on a GPU; use the cpu backend",
                    pass->n, longest);

    sweep->factor_count = 1;
    sweep->factor[0] = sweep->length;
    if (line_fits(schedule, pass->precision, sweep->length, fft_bundle(&sweep->array[FFT_TARGET])))
        return EPI_OK;
    /* One long convolution takes three launches or more, so up to three factors are better. */
    if (split_length(schedule, sweep, smooth ? FFT_MAX_FACTORS : 3)) return EPI_OK;
    sweep->chirped_length = 16 * next_smooth_length(divide_up(2 * sweep->length - 1, 16), 5);
    if (split_length(schedule, sweep, FFT_MAX_FACTORS)) return EPI_OK;
    return FAIL(EPI_ERROR_LIMIT,
                "a length of %" PRId64 " needs more shared memory than the limit of %" PRId64
                " bytes (shared_bytes)",
                pass->n, schedule->caps.shared_bytes);
}

/* ---- The work array, which holds the values between launches ---- */

/* An odd real signal's spectrum is Hermitian in the digit next to it, so half of that is kept. */
int64_t fft_kept_values(const fft_sweep *sweep, int factor)
{
    bool odd = sweep->period % 2 && !sweep->chirped_length;
    bool folds = sweep->form[FFT_SOURCE] == FFT_FROM_REAL
                     ? factor == 0
                     : sweep->form[FFT_SOURCE] == FFT_TO_REAL && factor == sweep->factor_count - 1;
    return odd && folds ? sweep->factor[factor] / 2 + 1 : sweep->factor[factor];
}

/* Either the first launch transposes into the target and the rest work in place there, or all but
 * the last work in place in the source. */
static bool borrow_work(fft_sweep *sweep)
{
    const axis_pass *pass = &sweep->pass;
    const fft_array *source = &sweep->array[FFT_SOURCE], *target = &sweep->array[FFT_TARGET];
    if (pass->in_place || sweep->chirped_length || fft_is_cosine_or_sine(pass->kind)) return false;
    if (pass->kind != EPI_C2C && pass->n % 2) return false;
    if (target->slot != STEPS_SLOT && !target->image && target->whole &&
        target->stored == epi_type_complex(pass->precision)) {
        sweep->work = *target;
        return true;
    }
    if (!pass->may_spoil_source || pass->kind != EPI_C2C) return false;
    sweep->work = *source;
    sweep->natural_work = true;
    return true;
}

static int64_t chunk_count(const fft_sweep *sweep, int dimension, int64_t rows)
{
    if (dimension == sweep->split) return rows;
    return dimension < sweep->split ? 1 : sweep->pass.lines[dimension];
}

/* Packs one chunk into scratch, with its dimensions in the source's order. Returns its bytes. */
static int64_t pack_work(fft_sweep *sweep, int64_t scratch_offset)
{
    const axis_pass *pass = &sweep->pass;
    epi_type scalar = sweep->chirped_length ? fft_outer_precision(sweep) : pass->precision;
    fft_array *work = &sweep->work;
    *work = (fft_array){SCRATCH_SLOT,
                        -1,
                        epi_type_complex(scalar),
                        scratch_offset / fft_scalar_bytes(scalar),
                        .imag_offset = 1,
                        .extent = 1,
                        .whole = true,
                        .reused = true};
    for (int t = 0; t < sweep->factor_count; t++) work->extent *= fft_kept_values(sweep, t);

    const int64_t *order = sweep->array[FFT_SOURCE].stride;
    int64_t scalars = 2;
    for (int placed = 0; placed < pass->rank; placed++) {
        int next = -1;
        for (int d = pass->rank - 1; d >= 0; d--)
            if (!work->stride[d] && (next < 0 || llabs(order[d]) < llabs(order[next]))) next = d;
        work->stride[next] = scalars;
        scalars *= next == pass->axis ? work->extent : chunk_count(sweep, next, sweep->chunk);
    }
    return scalars * epi_type_size(scalar);
}

/* ---- Chunks ---- */

fft_span fft_array_span(const fft_sweep *sweep, const fft_array *array, int64_t rows)
{
    fft_span span = {min_i64(array->imag_offset, 0), max_i64(array->imag_offset, 0) + 1};
    for (int d = 0; d < sweep->pass.rank; d++) {
        int64_t count = d == sweep->pass.axis ? array->extent : chunk_count(sweep, d, rows);
        int64_t reach = (count - 1) * array->stride[d];
        span.low += min_i64(reach, 0);
        span.high += max_i64(reach, 0);
    }
    return span;
}

static bool array_fits(const gpu_caps *caps, const fft_sweep *sweep, const fft_array *array)
{
    if (array->slot == STEPS_SLOT) return true;
    fft_span span = fft_array_span(sweep, array, sweep->chunk);
    int64_t scalars = span.high - span.low;
    return (caps->has_i64 || scalars < LONGEST) &&
           (caps->has_addresses || array->image ||
            scalars * fft_scalar_bytes(array->stored) <= caps->binding_bytes);
}

/* `room` is the scratch that the work array may take from `offset` on; negative if it takes none.
 */
static bool chunk_fits(const gpu_caps *caps, fft_sweep *sweep, int64_t offset, int64_t room)
{
    int64_t lines = sweep->factor_count > 1 ? sweep->length / 2 : 1;
    for (int d = 0; d < sweep->pass.rank; d++) lines *= chunk_count(sweep, d, sweep->chunk);
    if (lines > LONGEST) return false;
    if (room >= 0 && (pack_work(sweep, offset) > room || !array_fits(caps, sweep, &sweep->work)))
        return false;
    return array_fits(caps, sweep, &sweep->array[FFT_SOURCE]) &&
           array_fits(caps, sweep, &sweep->array[FFT_TARGET]);
}

/* Leaves the sweep with its largest chunk that fits, or else with a single line. */
static bool find_chunk(const gpu_caps *caps, fft_sweep *sweep, int64_t offset, int64_t room)
{
    for (int d = 0; d < sweep->pass.rank; d++) {
        if (d == sweep->pass.axis) continue;
        sweep->split = d;
        int64_t fitting = 0, too_many = sweep->pass.lines[d] + 1;
        while (too_many - fitting > 1) {
            sweep->chunk = fitting + (too_many - fitting) / 2;
            *(chunk_fits(caps, sweep, offset, room) ? &fitting : &too_many) = sweep->chunk;
        }
        sweep->chunk = max_i64(fitting, 1);
        if (fitting) return true;
    }
    return false;
}

/* Scratch is held to the data's size where chunks allow. If the values between axes fill that
 * already, an eighth more keeps the chunks large. */
static int64_t work_allowance(const fft_sweep *sweep, int64_t used)
{
    const axis_pass *pass = &sweep->pass;
    if (sweep->chirped_length) return INT64_MAX;
    int64_t scalars = pass->kind == EPI_C2C               ? 2 * pass->n
                      : fft_is_cosine_or_sine(pass->kind) ? pass->n
                                                          : pass->n / 2 * 2 + 2;
    int64_t bytes = scalars * epi_type_size(pass->precision);
    for (int d = 0; d < pass->rank; d++) bytes *= pass->lines[d];
    return max_i64(bytes - used, bytes / 8);
}

static epi_status place_values(fft_schedule *schedule, fft_sweep *sweep, int64_t offset)
{
    const gpu_caps *caps = &schedule->caps;
    sweep->natural_work = sweep->chirped_length > 0;
    bool needs_scratch = sweep->factor_count > 1 && !borrow_work(sweep);
    int64_t room = needs_scratch ? max_i64(caps->max_buffer_bytes - offset, 0) : -1;
    bool fused = !schedule->problem->is_plain;
    bool bundled = fft_bundle(&sweep->array[FFT_TARGET]) > 1;
    int64_t allowance = fused || bundled ? room : min_i64(room, work_allowance(sweep, offset));

    if (!find_chunk(caps, sweep, offset, allowance) && !chunk_fits(caps, sweep, offset, room))
        return FAIL(EPI_ERROR_LIMIT,
                    "one line of length %" PRId64 ", or its scratch, spans more than the device's "
                    "limits of %" PRId64 " bytes a binding (binding_bytes) and %" PRId64
                    " a buffer",
                    sweep->pass.n, caps->binding_bytes, caps->max_buffer_bytes);
    bool in_chunks = sweep->split > 0 || sweep->chunk < sweep->pass.lines[0];
    if (bundled && in_chunks)
        return FAIL(EPI_ERROR_LIMIT,
                    "an image's channels are written together, and their values pass the device's "
                    "limit of %" PRId64 " bytes a binding (binding_bytes)",
                    caps->binding_bytes);
    if (fused && in_chunks)
        return FAIL(EPI_ERROR_UNSUPPORTED, "steps are not fused with a transform run in chunks");
    if (needs_scratch)
        schedule->scratch_bytes =
            max_i64(schedule->scratch_bytes, offset + pack_work(sweep, offset));
    return EPI_OK;
}

/* ---- The schedule ---- */

static epi_status plan_sweep(fft_schedule *schedule, fft_sweep *sweep, int64_t scratch_offset)
{
    for (int side = 0; side < FFT_SIDES; side++)
        sweep->array[side] = array_in_scalars(schedule->problem, sweep, side);
    TRY(choose_factors(schedule, sweep));
    TRY(place_values(schedule, sweep, scratch_offset));
    return fft_plan_launches(schedule, sweep);
}

/* The inverse transform becomes the second half of the forward one's only launch. */
static epi_status join_inverse(fft_schedule *schedule)
{
    fft_sweep *sweep = schedule->sweep;
    const epi_transform *inverse =
        schedule->problem->steps[schedule->transform[FFT_TARGET]]->transform;
    bool real = inverse->kind == EPI_C2R;
    if (schedule->sweep_count > 1 || (real && sweep->period % 2) ||
        largest_prime_factor(sweep->length) > FFT_MAX_RADIX ||
        !line_fits(schedule, sweep->pass.precision, sweep->length, 1))
        return FAIL(EPI_ERROR_UNSUPPORTED, "a transform is fused with its inverse only along one "
                                           "axis, of a smooth length that fits in shared memory");
    sweep->is_pair = sweep->conjugated[FFT_TARGET] = true;
    sweep->kind[FFT_TARGET] = inverse->kind;
    sweep->form[FFT_TARGET] = real ? FFT_TO_REAL : FFT_COMPLEX;
    sweep->pair_scale = sweep->pass.scale;
    sweep->pass.scale = inverse->scale;
    sweep->pass.target = sweep->pass.source;
    return EPI_OK;
}

epi_status fft_plan(const gpu_caps *caps, const epi_problem *problem, fft_schedule *schedule)
{
    static const epi_schedule no_pins;
    *schedule =
        (fft_schedule){problem, problem->schedule ? problem->schedule : &no_pins, .caps = *caps};
    TRY(fft_find_transforms(schedule));

    axis_passes passes;
    split_axes(problem, schedule->transform[FFT_SOURCE], &passes);
    if (!problem->is_plain)
        passes.pass[0].source.slot = passes.pass[passes.count - 1].target.slot = STEPS_SLOT;
    schedule->sweep_count = passes.count;
    schedule->scratch_bytes = passes.scratch_bytes;
    for (int i = 0; i < passes.count; i++) {
        schedule->sweep[i].pass = passes.pass[i];
        reduce_kind(&schedule->sweep[i]);
    }
    if (schedule->transform[FFT_SOURCE] != schedule->transform[FFT_TARGET])
        TRY(join_inverse(schedule));
    TRY(fft_plan_partials(schedule));
    for (int i = 0; i < passes.count; i++)
        TRY(plan_sweep(schedule, &schedule->sweep[i], passes.scratch_bytes));
    if (schedule->partials.count) {
        schedule->partials.offset = round_up(schedule->scratch_bytes, 256);
        schedule->scratch_bytes = schedule->partials.offset + schedule->partials.bytes;
    }
    return EPI_OK;
}
