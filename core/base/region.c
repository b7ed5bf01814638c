/* The size of strided arrays, and whether they share bytes. */
#include "base/region.h"

#include <stdlib.h>
#include <string.h>

/* Sharing is NP-hard in general. A layout that takes more steps than this counts as sharing. */
#define SEARCH_STEPS 1000000

static bool product_fits(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product) && *product >= -MAX_BYTES &&
           *product <= MAX_BYTES;
}

epi_status region_measure(const char *name, region *area)
{
    area->count = area->low = area->high = 0;
    for (int d = 0; d < area->rank; d++)
        if (area->shape[d] == 0) return EPI_OK;
    int64_t size = epi_type_size(area->type), bytes = size, count = 1, low = 0, high = size;
    for (int d = 0; d < area->rank; d++) {
        int64_t reach = 0;
        bool fits = product_fits(bytes, area->shape[d], &bytes) &&
                    product_fits(area->stride[d], (area->shape[d] - 1) * size, &reach);
        *(reach < 0 ? &low : &high) += fits ? reach : 0;
        if (!fits || high - low > MAX_BYTES)
            return FAIL(EPI_ERROR_SIZE,
                        "the size of %s overflows at its dimension of %" PRId64
                        " elements with stride %" PRId64 "; the limit is 2^60 bytes",
                        name, area->shape[d], area->stride[d]);
        count *= area->shape[d];
    }
    area->count = count;
    area->low = low;
    area->high = high;
    return EPI_OK;
}

/* Asks whether sum(step[i] * x[i]) can equal a target, with each x[i] from 0 to most[i]. */
typedef struct equation {
    int count;
    struct term {
        int64_t step, most;
    } term[2 * EPI_MAX_DIMS + 1]; /* in falling order of step */
    int steps_left;
} equation;

static void add_term(equation *sum, int64_t step, int64_t most)
{
    int at = sum->count++;
    for (; at > 0 && sum->term[at - 1].step < step; at--) sum->term[at] = sum->term[at - 1];
    sum->term[at] = (struct term){step, most};
}

static void add_dimensions(equation *sum, const region *area)
{
    for (int d = 0; d < area->rank; d++) {
        int64_t step = area->shape[d] > 1 ? llabs(area->stride[d]) * epi_type_size(area->type) : 0;
        if (step > 0) add_term(sum, step, area->shape[d] - 1);
    }
}

static int64_t reach_of(const equation *sum, int first)
{
    int64_t reach = 0;
    for (int i = first; i < sum->count; i++) reach += sum->term[i].step * sum->term[i].most;
    return reach;
}

/* Joins each term to a smaller one whose multiples fill the gaps between its own. */
static void merge_terms(equation *sum)
{
    for (int i = sum->count - 2; i >= 0; i--) {
        struct term *large = &sum->term[i], *small = large + 1;
        int64_t ratio = large->step / small->step;
        if (large->step % small->step || small->most < ratio - 1) continue;
        *large = (struct term){small->step, small->most + ratio * large->most};
        memmove(small, small + 1, (size_t)(--sum->count - i - 1) * sizeof *small);
    }
}

static bool solve(equation *sum, int first, int64_t target)
{
    if (target < 0 || first == sum->count) return target == 0;
    struct term term = sum->term[first];
    int64_t excess = target - reach_of(sum, first + 1);
    int64_t least = excess > 0 ? (excess + term.step - 1) / term.step : 0;
    for (int64_t x = least; x <= term.most && x * term.step <= target; x++)
        if (--sum->steps_left < 0 || solve(sum, first + 1, target - x * term.step)) return true;
    return false;
}

static bool has_solution(equation *sum, int64_t target)
{
    sum->steps_left = SEARCH_STEPS;
    merge_terms(sum);
    return solve(sum, 0, target);
}

bool regions_overlap(const region *a, const region *b, int64_t distance)
{
    if (!a->count || !b->count || distance >= a->high - b->low || distance <= a->low - b->high)
        return false;
    /* Some byte counted up from a's lowest is one counted down from b's highest. */
    equation sum = {0};
    add_dimensions(&sum, a);
    add_dimensions(&sum, b);
    add_term(&sum, 1, epi_type_size(a->type) + epi_type_size(b->type) - 2);
    return has_solution(&sum, distance + b->high - 1 - a->low);
}

static bool overlaps_itself(const region *area)
{
    if (area->count < 2) return false;
    for (int d = 0; d < area->rank; d++)
        if (area->shape[d] > 1 && area->stride[d] == 0) return true;
    /* Two indices meet if they first differ, by 1 or more, in some dimension, and the smaller
     * strides make that up with differences of either sign. */
    equation all = {0};
    add_dimensions(&all, area);
    for (int first = 0; first < all.count; first++) {
        int64_t target = reach_of(&all, first + 1) - all.term[first].step;
        if (target < 0) continue;
        equation sum = {0};
        add_term(&sum, all.term[first].step, all.term[first].most - 1);
        for (int i = first + 1; i < all.count; i++)
            add_term(&sum, all.term[i].step, 2 * all.term[i].most);
        if (has_solution(&sum, target)) return true;
    }
    return false;
}

epi_status region_check_distinct(const char *name, const region *area)
{
    if (!overlaps_itself(area)) return EPI_OK;
    return FAIL(EPI_ERROR_OVERLAP,
                "the layout of %s overlaps itself; choose strides that give each "
                "element a place of its own",
                name);
}

bool regions_coincide(const region *a, const region *b)
{
    if (a->rank != b->rank || epi_type_size(a->type) != epi_type_size(b->type)) return false;
    for (int d = 0; d < a->rank; d++)
        if (a->shape[d] != b->shape[d] || (a->shape[d] > 1 && a->stride[d] != b->stride[d]))
            return false;
    return true;
}

int64_t region_offset(const region *area, int64_t position)
{
    int64_t offset = 0;
    for (int d = area->rank - 1; d >= 0; position /= area->shape[d--])
        offset += position % area->shape[d] * area->stride[d];
    return offset * epi_type_size(area->type);
}

void region_copy(const region *area, char *to, const char *from)
{
    int last = area->rank - 1;
    int64_t run = last >= 0 && area->stride[last] == 1 ? area->shape[last] : 1;
    for (int64_t position = 0; position < area->count; position += run) {
        int64_t offset = region_offset(area, position);
        memcpy(to + offset, from + offset, (size_t)(run * epi_type_size(area->type)));
    }
}
