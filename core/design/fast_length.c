/* Lengths that transform quickly. */
#include "design/design.h"

static const int odd_primes[] = {3, 5, 7, 11};

/* The least length from n upward that is `part` times powers of 2 and of the first `prime_count`
 * odd primes. */
static uint64_t least_multiple(uint64_t n, uint64_t part, int prime_count)
{
    if (prime_count == 0) {
        while (part < n) part *= 2;
        return part;
    }
    uint64_t least = UINT64_MAX;
    for (;; part *= odd_primes[prime_count - 1]) {
        const uint64_t length = least_multiple(n, part, prime_count - 1);
        if (length < least) least = length;
        if (part >= n) return least;
    }
}

int64_t epi_next_fast_len(int64_t n, int is_real)
{
    if (n < 1 || n > (int64_t)1 << 60)
        return FAIL(0, "n is %" PRId64 "; it must be from 1 to 2^60", n);
    return (int64_t)least_multiple(n, 1, is_real ? 2 : COUNT_OF(odd_primes));
}
