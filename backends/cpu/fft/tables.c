/* Makes the tables that passes across tiles and along rows have in common. */
#include "cpu/fft/tables.h"

void fill_positions(int32_t *position, const radices *chosen, int unit)
{
    int64_t known = 1, span = chosen->n;
    for (int i = chosen->count - 1; i > 0; i--) {
        span /= chosen->radix[i];
        const int32_t step = (int32_t)(span / unit);
        for (int64_t j = known; j < known * chosen->radix[i]; j++)
            position[j] = position[j - known] + step;
        known *= chosen->radix[i];
    }
}

epi_status add_prime_roots(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                           const root_table *roots)
{
    int half = pass->radix / 2;
    void *table = arena_alloc(owner, (size_t)(half * (half + 1) * complex_bytes(kernels)));
    if (!table) return EPI_ERROR_MEMORY;
    int64_t next = 0, unit = roots->n / pass->radix;
    for (int k = 1; k <= half; k += 2)
        for (int j = 1; j <= half; j++)
            for (int i = 0; i < 2; i++)
                set_in_row(kernels, table, next++,
                           root_at(roots, j * (k + i) % pass->radix * unit));
    pass->roots = table;
    return EPI_OK;
}
