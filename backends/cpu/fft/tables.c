/* Makes the tables that several methods have in common. */
#include "cpu/fft/tables.h"

const int32_t *make_positions(arena *owner, const radices *chosen, int unit)
{
    int32_t *position =
        table_alloc(owner, (size_t)(chosen->n / chosen->radix[0]) * sizeof *position);
    if (!position) return NULL;
    int64_t known = 1, span = chosen->n;
    for (int i = chosen->count - 1; i > 0; i--) {
        span /= chosen->radix[i];
        const int32_t step = (int32_t)(span / unit);
        for (int64_t j = known; j < known * chosen->radix[i]; j++)
            position[j] = position[j - known] + step;
        known *= chosen->radix[i];
    }
    return table_share(position);
}

epi_status add_prime_roots(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                           const root_table *roots)
{
    int half = pass->radix / 2;
    void *table = table_alloc(owner, (size_t)(half * (half + 1) * complex_bytes(kernels)));
    if (!table) return EPI_ERROR_MEMORY;
    int64_t next = 0, unit = roots->n / pass->radix;
    for (int k = 1; k <= half; k += 2)
        for (int j = 1; j <= half; j++)
            for (int i = 0; i < 2; i++)
                set_in_row(kernels, table, next++,
                           root_at(roots, j * (k + i) % pass->radix * unit));
    pass->roots = table_share(table);
    return EPI_OK;
}

epi_status make_wide_phases(arena *owner, const cpu_kernels *kernels, int64_t n, bool inverse,
                            const void **table)
{
    const int pairs = kernels->lanes / 2;
    const int64_t vectors = n / kernels->lanes + 1;
    void *phases = table_alloc(owner, (size_t)(vectors * element_bytes(kernels)));
    if (!phases) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, 2 * n));
    for (int64_t v = 0; v < vectors; v++) {
        for (int pair = 0; pair < pairs; pair++) {
            const root w = root_at(&roots, v * pairs + pair);
            set_wide(kernels, phases, v, pair,
                     root_conjugate_if(inverse, (root){(1 + w.im) / 2, -w.re / 2}));
        }
    }
    root_table_free(&roots);
    *table = table_share(phases);
    return EPI_OK;
}
