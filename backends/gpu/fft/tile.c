/* Schedules the work of one group: its algorithm, radices, threads and shared memory. */
#include "common/ir_traffic.h"
#include "common/numbers.h"
#include "gpu/fft/schedule.h"

#include <string.h>

#define GPU_RADIX 16     /* its points and twiddles fill a thread's registers */
#define RADER_RADIX 13   /* past this factor of n - 1, Bluestein's longer DFT is the cheaper */
#define TILE_POINTS 2048 /* short lines are gathered into tiles of about this size */
#define LANE_BYTES 32    /* of a processor's vector */
#define CACHE_BYTES (256 * 1024)

static int element_bytes(const fft_tile *tile)
{
    return 2 * epi_type_size(tile->arithmetic);
}

/* A processor's OpenCL offers a cache as local memory, and vectorises loops better than threads. */
static bool works_in_lanes(const gpu_caps *caps)
{
    return caps->runs_on_cpu && caps->dialect == GPU_OPENCL && caps->shared_bytes >= CACHE_BYTES;
}

static int lane_count(const fft_tile *tile)
{
    return LANE_BYTES / epi_type_size(tile->arithmetic);
}

/* A processor has 16 vector registers. Where its lanes stand for threads, though, each access to
 * memory is a loop over them, and the fewest stages are best. */
static int largest_composite_radix(const gpu_caps *caps)
{
    return works_in_lanes(caps) ? 12 : caps->runs_on_cpu ? FFT_MAX_RADIX : GPU_RADIX;
}

/* ---- Radices ---- */

typedef struct radices {
    int count, sum, radix[FFT_MAX_STAGES];
} radices;

/* Finds the fewest stages, and among those the most even, in falling order. */
static void search_radices(int points, int largest, int composite, radices chosen, radices *best)
{
    if (points == 1) {
        if (chosen.count < best->count || chosen.sum < best->sum) *best = chosen;
        return;
    }
    if (chosen.count == best->count) return;
    for (int radix = largest; radix > 1; radix--) {
        if (points % radix || (radix > composite && largest_prime_factor(radix) != radix)) continue;
        radices longer = chosen;
        longer.radix[longer.count++] = radix;
        longer.sum += radix;
        search_radices(points / radix, radix, composite, longer, best);
    }
}

static radices choose_radices(const gpu_caps *caps, int points)
{
    if (points == 1) return (radices){.count = 1, .sum = 1, .radix = {1}};
    radices best = {.count = FFT_MAX_STAGES, .sum = INT32_MAX};
    search_radices(points, FFT_MAX_RADIX, largest_composite_radix(caps), (radices){0}, &best);
    return best;
}

/* ---- The method ---- */

static int bluestein_points(const gpu_caps *caps, int length, int64_t capacity)
{
    int64_t best = 0, least_cost = INT64_MAX;
    static const int primes[] = {2, 3, 5, 7, 13};
    for (int i = 0; i < COUNT_OF(primes); i++) {
        int64_t points = next_smooth_length(2 * (int64_t)length - 1, primes[i]);
        if (points > capacity) continue;
        /* Odd radices cost more arithmetic, and leave more threads idle. */
        int64_t cost = points * choose_radices(caps, (int)points).count * (24 + primes[i]);
        if (cost >= least_cost) continue;
        least_cost = cost;
        best = points;
    }
    return (int)best;
}

bool fft_choose_method(const gpu_caps *caps, fft_tile *tile, int lines)
{
    int64_t prime = largest_prime_factor(tile->length);
    /* A convolution's inner values have no bound that half precision could hold. */
    if (prime > FFT_MAX_RADIX && tile->arithmetic == EPI_F16) tile->arithmetic = EPI_F32;
    if (works_in_lanes(caps)) lines = (int)max_i64(lines, lane_count(tile) / 2);
    int64_t capacity = caps->shared_bytes / element_bytes(tile) / lines;
    if (tile->length > capacity) return false;

    if (prime <= FFT_MAX_RADIX) {
        tile->points = tile->length;
    } else if (prime == tile->length && largest_prime_factor(prime - 1) <= RADER_RADIX) {
        tile->method = FFT_RADER;
        tile->points = tile->length - 1;
    } else {
        tile->method = FFT_BLUESTEIN;
        tile->points = bluestein_points(caps, tile->length, capacity);
    }
    return tile->points > 0;
}

/* ---- Shared memory ---- */

static bool is_across(const fft_tile *tile)
{
    return tile->across[FFT_SOURCE] || tile->across[FFT_TARGET];
}

/* Rader's algorithm keeps element 0 after the last row. */
static int line_elements(const fft_tile *tile)
{
    return tile->radix[0] * tile->row_pitch + (tile->method == FFT_RADER);
}

/* Neighbouring threads take neighbouring rows in all stages but the first, so an odd row pitch
 * spreads them over the banks. Where a run of them is short, the next line starts just after it. */
static void lay_out_padded(fft_tile *tile)
{
    int banks = IR_BANK_BYTES / element_bytes(tile), columns = fft_stage_span(tile, 0);
    int run = is_across(tile) ? (int)divide_up(banks, tile->lines) : columns;
    tile->point_pitch = 1;
    tile->row_pitch = columns | 1;
    tile->line_pitch = line_elements(tile);
    if (run == 1)
        tile->line_pitch |= 1;
    else if (run < banks)
        tile->line_pitch += (banks + run - tile->line_pitch % banks) % banks;
    tile->shared_elements = tile->lines * tile->line_pitch;
}

/* With no room for padding, each row's columns are permuted to the same effect. */
static void lay_out_tight(fft_tile *tile)
{
    int columns = fft_stage_span(tile, 0), banks = IR_BANK_BYTES / element_bytes(tile);
    int twos = columns & -columns;
    tile->row_pitch = columns;
    tile->line_pitch = line_elements(tile);
    tile->swizzle = tile->method == FFT_RADER ? 0 : (twos < banks ? twos : banks) - 1;
    tile->twist = (int)divide_up(banks, tile->lines);
    tile->shared_elements = tile->lines * tile->line_pitch;
}

/* Columns are read a whole row of banks wide, or half that if it lets two groups be resident. */
static void choose_lines(const gpu_caps *caps, fft_tile *tile)
{
    int bytes = element_bytes(tile), halves = tile->paired ? 2 : 1;
    int wide = IR_BANK_BYTES / bytes;
    int narrow = is_across(tile) ? halves * IR_SECTOR_BYTES / bytes : 1;
    tile->lines = is_across(tile) ? wide : 1;
    while (2 * tile->lines * tile->points <= TILE_POINTS) tile->lines *= 2;
    for (;; tile->lines /= 2) {
        lay_out_padded(tile);
        int groups = tile->lines >= wide && tile->lines > narrow ? 2 : 1;
        if ((int64_t)tile->shared_elements * bytes * groups <= caps->shared_bytes) return;
        if (tile->lines > narrow) continue;
        lay_out_tight(tile);
        if ((int64_t)tile->shared_elements * bytes <= caps->shared_bytes) return;
        tile->swizzle = 0;
    }
}

/* ---- Threads ---- */

/* About a thread for each butterfly of the first stage, so that a whole tile's loads are in flight
 * at once, with as few idle as can be. 512 threads leave each 128 registers, which hold only a
 * small single-precision butterfly. */
static int choose_group_size(const gpu_caps *caps, const fft_tile *tile)
{
    int64_t points = tile->lines * tile->points;
    bool light = tile->arithmetic != EPI_F64 && tile->radix[0] <= GPU_RADIX;
    int64_t most = min_i64(light ? 512 : 256, caps->max_group_size);
    int64_t step = min_i64(caps->subgroup_size, most), best = step, least_work = INT64_MAX;
    int64_t fewest = round_up(min_i64(points / tile->radix[0], most) / 2 + 1, step);
    for (int64_t threads = fewest; threads <= most; threads += step) {
        int64_t work = 0;
        for (int t = 0; t < tile->stage_count; t++)
            work += round_up(points / tile->radix[t], threads) * tile->radix[t];
        if (work > least_work) continue;
        least_work = work;
        best = threads;
    }
    return (int)best;
}

/* Every stage is then a loop over whole vectors in local memory, whatever the data's layout. */
static void schedule_in_lanes(const gpu_caps *caps, fft_tile *tile)
{
    tile->in_lanes = tile->staged[FFT_SOURCE] = tile->staged[FFT_TARGET] = true;
    tile->group_size = tile->vector_width = tile->line_pitch = 1;
    tile->row_pitch = fft_stage_span(tile, 0);
    tile->lines = lane_count(tile);
    if ((int64_t)tile->lines * line_elements(tile) * element_bytes(tile) > caps->shared_bytes)
        tile->lines /= 2;
    tile->point_pitch = 2 * tile->lines;
    tile->shared_elements = tile->lines * line_elements(tile);
}

void fft_schedule_tile(const gpu_caps *caps, fft_tile *tile)
{
    radices chosen = choose_radices(caps, tile->points);
    tile->stage_count = chosen.count;
    memcpy(tile->radix, chosen.radix, sizeof tile->radix);
    if (works_in_lanes(caps)) {
        schedule_in_lanes(caps, tile);
        return;
    }
    tile->vector_width = caps->runs_on_cpu ? 1 : 2;
    tile->twiddle_products = tile->arithmetic != EPI_F16;

    /* A line's butterflies touch neighbouring elements together, which must fill a sector. */
    bool short_runs = fft_stage_span(tile, 0) * element_bytes(tile) < IR_SECTOR_BYTES;
    for (int side = 0; side < FFT_SIDES; side++)
        if (tile->method == FFT_RADER || (short_runs && !tile->across[side] && !caps->runs_on_cpu))
            tile->staged[side] = true;

    choose_lines(caps, tile);
    tile->group_size = choose_group_size(caps, tile);
    if (tile->stage_count == 1 && tile->method != FFT_PAIR && !tile->staged[FFT_SOURCE] &&
        !tile->staged[FFT_TARGET])
        tile->shared_elements = 0;
}
