/* Complex transforms of many lines at once, one in each lane. */
#include "cpu/fft/columns.h"

#include "cpu/fft/tables.h"

#define TILES_BYTES (256 << 10) /* half of the next */
#define RUN_BYTES 256           /* of a row: enough to repay fetching it */

int64_t tile_pitch(const cpu_kernels *kernels, int64_t n)
{
    /* An odd number of cache lines keeps the same element of each tile in a different set. */
    return round_up(n * element_bytes(kernels), 2 * CACHE_LINE) + CACHE_LINE;
}

column_blocks cut_columns(const cpu_kernels *kernels, int64_t n, int64_t columns)
{
    int64_t tiles = max_i64(1, min_i64(RUN_BYTES, TILES_BYTES / n) / element_bytes(kernels));
    return (column_blocks){columns, divide_up(columns / kernels->lanes, tiles), tiles,
                           tiles * kernels->lanes,
                           (tiles + (columns % kernels->lanes != 0)) * tile_pitch(kernels, n)};
}

static epi_status add_twiddles(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                               const root_table *roots, bool inverse)
{
    int64_t next = 0, unit = roots->n / (pass->count * pass->radix);
    void *table =
        table_alloc(owner, (size_t)(pass->count * (pass->radix - 1) * complex_bytes(kernels)));
    if (!table) return EPI_ERROR_MEMORY;
    for (int64_t k = 0; k < pass->count; k++)
        for (int j = 1; j < pass->radix; j++)
            set_in_row(
                kernels, table, next++,
                root_times(root_conjugate_if(inverse, root_at(roots, j * k * unit)), pass->scale));
    pass->twiddles = table_share(table);
    return EPI_OK;
}

/* Lays out pass i, which combines transforms of `span` elements. */
static pass_form shape_pass(const column_fft *fft, const column_shape *shape, int i, int64_t span,
                            butterfly_pass *pass)
{
    int64_t element = fft->column_bytes * fft->lanes, n = shape->radices.n;
    pass_side in_tile = {span * element, .step = element, .repeat = span * pass->radix * element};
    pass->count = span;
    pass->in = pass->out = in_tile;
    if (i >= fft->inner_end) {
        pass->in.repeat = fft->tile_pitch;
        pass->out =
            (pass_side){span * shape->target_pitch, .step = shape->target_pitch, .repeat = element};
        pass->scale = shape->scale;
        return PASS_LAST_TO_ROWS;
    }
    if (i > 0) return PASS_NEXT;
    int64_t pitch = shape->source == FROM_ROWS ? shape->source_pitch : element;
    pass->count = n / pass->radix;
    pass->in = (pass_side){pass->count * pitch, .step = pitch, .repeat = element};
    pass->out.repeat = fft->tile_pitch;
    return shape->source == FROM_ROWS ? PASS_FIRST_FROM_ROWS : PASS_FIRST;
}

static epi_status add_passes(column_fft *fft, arena *owner, const cpu_kernels *kernels,
                             const column_shape *shape, const root_table *roots)
{
    int64_t span = 1;
    for (int i = 0; i < fft->count; i++) {
        butterfly_pass *pass = &fft->pass[i];
        int radix = i < shape->radices.count ? shape->radices.radix[i] : 1;
        *pass = (butterfly_pass){.radix = radix, .position = fft->position, .scale = 1};
        pass_form form = shape_pass(fft, shape, i, span, pass);
        pass_kernel *const *forms = kernels->pass[radix > MAX_FIXED_RADIX ? 0 : radix];
        pass->kernel = forms[form];
        if (shape->inverse) reverse_legs(&pass->out, radix);
        if (radix > MAX_FIXED_RADIX) TRY(add_prime_roots(pass, owner, kernels, roots));
        if (form == PASS_NEXT || form == PASS_LAST_TO_ROWS)
            TRY(add_twiddles(pass, owner, kernels, roots, shape->inverse));

        span *= radix;
        if (i > 0 && span * element_bytes(kernels) > LEAF_BYTES) continue;
        fft->leaf = i;
        fft->blocks_in_leaf[i] = 1;
        for (int lower = 0; lower < i; lower++) fft->blocks_in_leaf[lower] *= radix;
    }
    return EPI_OK;
}

epi_status column_fft_init(column_fft *fft, arena *owner, const cpu_kernels *kernels,
                           const column_shape *shape)
{
    const radices *chosen = &shape->radices;
    bool to_rows = shape->target_pitch != 0;
    /* No kernel both reads and writes rows: a pass of radix 1 follows where one would have to. */
    int count = to_rows && chosen->count == 1 ? 2 : chosen->count;
    *fft = (column_fft){
        kernels->lanes,
        complex_bytes(kernels),
        tile_pitch(kernels, chosen->n),
        .position = make_positions(owner, chosen, 1),
        .pass = arena_alloc(owner, (size_t)count * sizeof(butterfly_pass)),
        .count = count,
        .inner_end = count - to_rows,
        .blocks_in_leaf = arena_alloc(owner, (size_t)count * sizeof(int64_t)),
    };
    if (!fft->position || !fft->pass || !fft->blocks_in_leaf) return EPI_ERROR_MEMORY;

    root_table roots;
    TRY(root_table_init(&roots, chosen->n));
    epi_status status = add_passes(fft, owner, kernels, shape, &roots);
    root_table_free(&roots);
    return status;
}

/* Does the inner passes up to `last` on one of its blocks, depth first to stay in cache. */
static void column_fft_block(const column_fft *fft, int last, char *block, lookahead *ahead)
{
    if (last == fft->leaf) {
        for (int i = 1; i <= last && i < fft->inner_end; i++)
            fft->pass[i].kernel(&fft->pass[i], block, block, fft->blocks_in_leaf[i], ahead);
        return;
    }
    const butterfly_pass *pass = &fft->pass[last];
    for (int j = 0; j < pass->radix; j++)
        column_fft_block(fft, last - 1, block + j * pass->in.leg, ahead);
    if (last < fft->inner_end) pass->kernel(pass, block, block, 1, ahead);
}

void column_fft_run(const column_fft *fft, const char *source, char *tiles, char *target,
                    int64_t columns, lookahead *ahead)
{
    const butterfly_pass *first = fft->pass, *last = &fft->pass[fft->count - 1];
    int64_t whole = columns >> __builtin_ctz((unsigned)fft->lanes);
    bool overlaps = columns & (fft->lanes - 1);
    int64_t end = (columns - fft->lanes) * fft->column_bytes;
    char *end_tile = tiles + whole * fft->tile_pitch;

    first->kernel(first, source, tiles, whole, ahead);
    if (overlaps) first->kernel(first, source + end, end_tile, 1, ahead);
    for (int64_t i = 0; fft->inner_end > 1 && i < whole + overlaps; i++)
        column_fft_block(fft, fft->count - 1, tiles + i * fft->tile_pitch, ahead);
    if (fft->inner_end < fft->count) {
        last->kernel(last, tiles, target, whole, ahead);
        if (overlaps) last->kernel(last, end_tile, target + end, 1, ahead);
    }
}
