/* Cuts a length into the radices of its passes, by a model of what they cost. */
#include "cpu/fft/radices.h"

#include <math.h>

#define CALL_COST 15
#define TWIDDLE_COST 0.2 /* that the first pass saves, less what reading and writing rows adds */

/* For each element, in a pass with twiddles. */
static double radix_cost(int radix)
{
    static const double costs[MAX_FIXED_RADIX + 1] = {0,   2.4, 2.9, 3.3, 3.3,  4.7, 4.5, 6.9, 4.4,
                                                      6.0, 6.4, 12,  5.2, 13.8, 8.4, 7.5, 5.7};
    return radix <= MAX_FIXED_RADIX ? costs[radix] : 4 + 0.7 * radix;
}

static void add_radix(radices *partial, int radix)
{
    partial->radix[partial->count++] = radix;
    partial->cost += radix_cost(radix);
}

/* Tries each way to finish `partial` with radices in falling order. The first pass has no
 * twiddles, so it is the best place for the largest. */
static void search(radices *partial, int64_t rest, int largest, radices *best)
{
    if (rest == 1) {
        *best = *partial;
        return;
    }
    /* Each pass divides by at most `largest`, and costs at least what radix 2 does. */
    double cost = partial->cost, least = cost;
    for (int64_t reach = largest; reach < rest; reach *= largest) least += radix_cost(2);
    for (int radix = largest; radix > 1; radix--) {
        if (least + radix_cost(radix) >= best->cost || rest % radix) continue;
        partial->radix[partial->count++] = radix;
        partial->cost = cost + radix_cost(radix);
        search(partial, rest / radix, radix, best);
        partial->count--;
    }
    partial->cost = cost;
}

/* Turns the cost of an element into that of a tile. */
static radices finished(radices chosen)
{
    chosen.cost = (chosen.cost - TWIDDLE_COST) * (double)chosen.n + CALL_COST * chosen.count;
    return chosen;
}

radices choose_radices(int64_t n, int pinned)
{
    radices partial = {n, .radix = {1}}, best = {n, .count = 1, .cost = INFINITY};
    /* Longer tiles would not fit in any cache, and their positions not in 32 bits. */
    if (n > INT32_MAX) return best;

    int64_t smooth = 1, rest = n;
    int largest = MAX_FIXED_RADIX;
    for (; pinned > 1 && pinned <= MAX_FIXED_RADIX && rest % pinned == 0; rest /= pinned) {
        largest = pinned;
        add_radix(&partial, pinned);
    }
    for (int prime = 2; prime <= MAX_PRIME_RADIX && rest > 1; prime += prime == 2 ? 1 : 2) {
        for (; rest % prime == 0; rest /= prime) {
            if (prime <= largest)
                smooth *= prime;
            else
                add_radix(&partial, prime);
        }
    }
    if (rest > 1) return best;
    if (n == 1) partial = (radices){n, 1, {1}, radix_cost(1)};
    search(&partial, smooth, largest, &best);
    return finished(best);
}

radices choose_radices_to_transpose(int64_t n)
{
    radices best = {n, .count = 1, .cost = INFINITY};
    for (int first = MAX_FIXED_RADIX; first > 1; first--) {
        const int64_t rest = n / first;
        if (n % first || rest < 4 || rest & (rest - 1)) continue;
        radices partial = {n, .radix = {1}}, found = {.cost = best.cost};
        add_radix(&partial, first);
        search(&partial, rest, MAX_FIXED_RADIX, &found);
        if (found.count && found.radix[found.count - 1] >= 4) best = found;
    }
    return finished(best);
}

void explain_radices(const radices *chosen, epi_text_writer *write, void *user)
{
    for (int i = 0; i < chosen->count; i++)
        write_text(write, user, "%s%d", i ? " x " : "", chosen->radix[i]);
}
