/* Chooses a tile's algorithm, and the radices of its stages. */
#include "common/numbers.h"
#include "gpu/fft/plan/tile.h"

#define RADER_RADIX 13 /* past this factor of n - 1, Bluestein's longer DFT is the cheaper */

/* A processor has 16 vector registers. Where its lanes stand for threads, though, each access to
 * memory is a loop over them, and the fewest stages are best. */
static int largest_composite_radix(const gpu_caps *caps, const fft_tile *tile)
{
    return fft_works_in_lanes(caps, tile) ? 12 : caps->runs_on_cpu ? FFT_MAX_RADIX : FFT_GPU_RADIX;
}

typedef struct radices {
    int count, sum, radix[FFT_MAX_STAGES];
} radices;

static radices with_radix(radices chosen, int radix)
{
    chosen.radix[chosen.count++] = radix;
    chosen.sum += radix;
    return chosen;
}

/* Finds the fewest stages, and among those the most even, in falling order. */
static void search_radices(int points, int largest, int composite, radices chosen, radices *best)
{
    if (points == 1) {
        if (chosen.count < best->count || chosen.sum < best->sum) *best = chosen;
        return;
    }
    if (chosen.count == best->count) return;
    for (int radix = largest; radix > 1; radix--)
        if (points % radix == 0 && (radix <= composite || largest_prime_factor(radix) == radix))
            search_radices(points / radix, radix, composite, with_radix(chosen, radix), best);
}

static radices find_radices(const gpu_caps *caps, const fft_tile *tile, int points)
{
    radices first = {0}, best = {.count = FFT_MAX_STAGES, .sum = INT32_MAX};
    if (points == 1) return with_radix(first, 1);
    int pinned = tile->pinned->radix, composite = largest_composite_radix(caps, tile);
    for (; pinned > 1 && pinned <= FFT_MAX_RADIX && points % pinned == 0; points /= pinned) {
        first = with_radix(first, pinned);
        composite = pinned;
    }
    search_radices(points, FFT_MAX_RADIX, composite, first, &best);
    return best;
}

void fft_choose_radices(const gpu_caps *caps, fft_tile *tile)
{
    fft_axes axes = tile->axes.count ? tile->axes : (fft_axes){1, {tile->points}};
    tile->stage_count = 0;
    for (int a = 0; a < axes.count; a++) {
        radices chosen = find_radices(caps, tile, axes.length[a]);
        for (int t = 0; t < chosen.count; t++) tile->radix[tile->stage_count++] = chosen.radix[t];
    }
}

static int bluestein_points(const gpu_caps *caps, const fft_tile *tile, int64_t capacity)
{
    int64_t best = 0, least_cost = INT64_MAX;
    static const int primes[] = {2, 3, 5, 7, 13};
    for (int i = 0; i < COUNT_OF(primes); i++) {
        int64_t points = next_smooth_length(2 * (int64_t)tile->length - 1, primes[i]);
        if (points > capacity) continue;
        /* Odd radices cost more arithmetic, and leave more threads idle. */
        int64_t cost = points * find_radices(caps, tile, (int)points).count * (24 + primes[i]);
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
    if (fft_works_in_lanes(caps, tile)) lines = (int)max_i64(lines, fft_lane_count(tile) / 2);
    int64_t capacity =
        min_i64(caps->shared_bytes / fft_shared_point_bytes(tile) / lines, 1 << FFT_MAX_STAGES);
    if (tile->length > capacity) return false;

    if (prime <= FFT_MAX_RADIX) {
        tile->points = tile->length;
    } else if (prime == tile->length && largest_prime_factor(prime - 1) <= RADER_RADIX) {
        tile->method = FFT_RADER;
        tile->points = tile->length - 1;
    } else {
        tile->method = FFT_BLUESTEIN;
        tile->points = bluestein_points(caps, tile, capacity);
    }
    return tile->points > 0;
}
