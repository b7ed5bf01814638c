/* Chooses the method for one contiguous row, and runs the row as a grid where that is chosen. */
#include "cpu/fft/rows.h"

#include "cpu/fft/tables.h"

#include <inttypes.h>
#include <math.h>

#define MAX_BYTES_IN_CACHE (512 << 10)
#define MAX_BYTES_IN_PASSES (8 << 20) /* with its output and twiddles, it fills the last cache */
#define MAX_PLAIN_TWIDDLE_BYTES (64 << 10)
#define TURN_COST 6 /* for each element of a tile */
#define GRID_CALL_COST 60

/* ---- Choosing the method ---- */

static void consider_grid(const cpu_kernels *kernels, int64_t n1, int64_t n2, int radix,
                          row_split *best)
{
    if (n1 < kernels->lanes || n2 < kernels->lanes) return;
    row_split split = {ROW_AS_GRID, true, .first = choose_radices(ACROSS_TILES, n1, radix),
                       .second = choose_radices(ACROSS_TILES, n2, radix)};
    split.cost =
        GRID_CALL_COST + (double)divide_up(n1, kernels->lanes) * split.second.cost +
        (double)divide_up(n2, kernels->lanes) * (split.first.cost + TURN_COST * (double)n1);
    split.work_bytes =
        max_i64(cut_columns(kernels, n1, n2).work_bytes, cut_columns(kernels, n2, n1).work_bytes);
    if (split.cost < best->cost) *best = split;
}

static void consider_passes(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned,
                            row_split *best)
{
    const int64_t bytes = n * complex_bytes(kernels);
    if (bytes > MAX_BYTES_IN_PASSES) return;
    const radices chosen = choose_row_radices(kernels, ALONG_ROWS, n, pinned);
    const bool needs_via = bytes > MAX_BYTES_IN_CACHE;
    if (chosen.cost < best->cost)
        *best = (row_split){ROW_IN_PASSES, needs_via, .first = chosen, .cost = chosen.cost,
                            .work_bytes = needs_via ? 0 : round_up(bytes, 64)};
}

static void consider_short(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned,
                           row_split *best)
{
    const short_shape shape = short_row(kernels, n, false, 1);
    const short_split split = choose_short_split(kernels, &shape, pinned);
    if (split.cost < best->cost)
        *best = (row_split){ROW_SHORT, .as_short = split, .first = short_radices(&split),
                            .cost = split.cost, .work_bytes = split.work_bytes};
}

/* Tries the divisors of n that are multiples of `divisor` by factors[0..count). */
static void try_divisors(const cpu_kernels *kernels, int64_t n, int64_t divisor,
                         const int64_t *factors, int count, double reach, int radix,
                         row_split *best)
{
    double ratio = (double)divisor * (double)divisor / (double)n;
    if (ratio > reach) return;
    if (ratio * reach >= 1) consider_grid(kernels, divisor, n / divisor, radix, best);
    for (int i = 0; i < count; i++)
        if (i == 0 || factors[i] != factors[i - 1])
            try_divisors(kernels, n, divisor * factors[i], factors + i + 1, count - i - 1, reach,
                         radix, best);
}

row_split choose_row_split(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned)
{
    row_split best = {.cost = INFINITY};
    int64_t factors[MAX_PRIME_FACTORS];
    int count = prime_factors(n, factors);
    if (count == 0 || factors[count - 1] > MAX_PRIME_RADIX) return best;

    const int n1 = pinned->first_factor;
    if (n1 && n % n1 == 0) {
        consider_passes(kernels, n, pinned, &best);
        consider_grid(kernels, n1, n / n1, pinned->radix, &best);
        if (!isinf(best.cost)) return best;
    }
    consider_passes(kernels, n, &(epi_schedule){.radix = pinned->radix}, &best);
    /* A grid that is nearly square has the smallest tiles. `reach` bounds n1 / n2 both ways. */
    for (int reach = n * complex_bytes(kernels) <= MAX_BYTES_IN_CACHE / 4 ? 32 : 3;
         isinf(best.cost) && reach < 1 << 20; reach *= 8)
        try_divisors(kernels, n, 1, factors, count, reach, pinned->radix, &best);
    consider_short(kernels, n, pinned, &best);
    return best;
}

void explain_row_split(const row_split *split, epi_text_writer *write, void *user)
{
    if (split->method == ROW_AS_GRID)
        write_text(write, user, "as a grid of %" PRId64 " by %" PRId64 ", ", split->first.n,
                   split->second.n);
    write(user, "radices ");
    explain_radices(&split->first, write, user);
    if (split->method != ROW_AS_GRID) return;
    write(user, " then ");
    explain_radices(&split->second, write, user);
}

/* ---- Tables ---- */

/* Where vector i of the first axis pass's columns starts. */
static int64_t first_column(const row_fft *fft, int64_t i)
{
    return min_i64(i * fft->kernels->lanes, fft->split.second.n - fft->kernels->lanes);
}

static epi_status init_fine_twiddles(row_fft *fft, arena *owner, const root_table *roots,
                                     bool inverse)
{
    const cpu_kernels *kernels = fft->kernels;
    int64_t n1 = fft->split.first.n;
    char *fine = table_alloc(owner, (size_t)(fft->fine_tiles * n1 * element_bytes(kernels)));
    if (!fine) return EPI_ERROR_MEMORY;
    for (int lane = 0; lane < kernels->lanes; lane++) {
        int place = value_in_lane(lane, kernels->lanes, kernels->scalar_bytes);
        for (int64_t i = 0; i < fft->fine_tiles; i++) {
            int64_t column = first_column(fft, i) + place;
            for (int64_t k = 0; k < n1; k++) {
                root value = root_conjugate_if(inverse, root_at(roots, k * column));
                set_in_tile(kernels, fine, i * n1 + k, lane,
                            fft->coarse ? root_less_one(value) : value);
            }
        }
    }
    fft->fine = table_share(fine);
    return EPI_OK;
}

/* A long row's twiddles are products, from tables of about n^(3/4) values. The last row of
 * `coarse` is for a last vector of columns that overlaps the one before. */
static epi_status init_grid_twiddles(row_fft *fft, arena *owner, const root_table *roots,
                                     bool inverse)
{
    const cpu_kernels *kernels = fft->kernels;
    int64_t n1 = fft->split.first.n, tiles = divide_up(fft->split.second.n, kernels->lanes);
    fft->fine_tiles = tiles;
    if (roots->n * complex_bytes(kernels) > MAX_PLAIN_TWIDDLE_BYTES) {
        fft->fine_tiles = (int64_t)max_i64(1, (int64_t)sqrt((double)tiles / kernels->lanes));
        int64_t rows = divide_up(tiles, fft->fine_tiles) + 1;
        char *coarse = table_alloc(owner, (size_t)(rows * n1 * complex_bytes(kernels)));
        if (!coarse) return EPI_ERROR_MEMORY;
        for (int64_t row = 0; row < rows; row++) {
            int64_t column = first_column(fft, row * fft->fine_tiles);
            for (int64_t k = 0; k < n1; k++)
                set_in_row(kernels, coarse, row * n1 + k,
                           root_conjugate_if(inverse, root_at(roots, k * column)));
        }
        fft->coarse = table_share(coarse);
    }
    return init_fine_twiddles(fft, owner, roots, inverse);
}

epi_status row_fft_init(row_fft *fft, arena *owner, const cpu_kernels *kernels,
                        const row_split *split, bool inverse, double scale)
{
    *fft = (row_fft){kernels, .split = *split};
    if (split->method == ROW_IN_PASSES)
        return row_passes_init(&fft->passes, owner, kernels, ALONG_ROWS, &split->first, inverse,
                               scale);
    if (split->method == ROW_SHORT) {
        fft->as_short.split = split->as_short;
        const short_shape shape = short_row(kernels, split->first.n, inverse, scale);
        return short_fft_init(&fft->as_short, owner, kernels, &shape);
    }
    int64_t pitch = split->first.n * complex_bytes(kernels);
    column_shape first = {split->first, inverse, FROM_ROWS,
                          .source_pitch = split->second.n * complex_bytes(kernels)};
    column_shape second = {split->second, inverse, FROM_ROWS, pitch, pitch, scale};
    TRY(column_fft_init(&fft->first, owner, kernels, &first));
    TRY(column_fft_init(&fft->second, owner, kernels, &second));

    root_table roots;
    TRY(root_table_init(&roots, split->first.n * split->second.n));
    epi_status status = init_grid_twiddles(fft, owner, &roots, inverse);
    root_table_free(&roots);
    return status;
}

/* ---- Running ---- */

typedef struct grid_pass {
    const row_fft *fft;
    const line_workers *workers;
    const char *in;
    char *out;
    column_blocks blocks;
} grid_pass;

static void turn_tile(const row_fft *fft, const char *tile, int64_t i, char *grid, lookahead *ahead)
{
    const cpu_kernels *kernels = fft->kernels;
    int64_t n1 = fft->split.first.n, pitch = n1 * complex_bytes(kernels);
    int64_t column = first_column(fft, i), fine = i;
    const char *coarse = NULL;
    if (fft->coarse) {
        bool overlaps = column != i * kernels->lanes;
        coarse = fft->coarse + (i / fft->fine_tiles + overlaps) * pitch;
        fine = overlaps ? 0 : i % fft->fine_tiles;
    }
    kernels->turn(tile, n1, fft->fine + fine * pitch * kernels->lanes, coarse,
                  grid + column * pitch, pitch, ahead);
}

/* Adds a block of the columns of a grid that has this many rows. */
static void add_block(lookahead *ahead, const grid_pass *self, const char *grid, int64_t rows,
                      int64_t block)
{
    int64_t value = complex_bytes(self->fft->kernels);
    lookahead_add(ahead, grid + block * self->blocks.width * value,
                  block_columns(&self->blocks, block) * value, rows, self->blocks.columns * value);
}

static void first_axis_pass(void *user, int64_t begin, int64_t end, int worker)
{
    const grid_pass *self = user;
    const column_fft *columns = &self->fft->first;
    char *tiles = self->workers->work + worker * self->workers->work_pitch;
    lookahead own = {0}, *ahead = self->workers->is_far ? &own : self->workers->ahead;
    int64_t n1 = self->fft->split.first.n, pitch = n1 * columns->column_bytes;
    for (int64_t block = begin; block < end; block++) {
        int64_t first = block * self->blocks.width, count = block_columns(&self->blocks, block);
        if (ahead == &own) {
            lookahead_restart(ahead);
            lookahead_add(ahead, self->out + first * pitch, count * pitch, 1, 0);
            if (block + 1 < end) add_block(ahead, self, self->in, n1, block + 1);
        }
        column_fft_run(columns, self->in + first * columns->column_bytes, tiles, NULL, count,
                       ahead);
        for (int64_t i = 0; i * columns->lanes < count; i++)
            turn_tile(self->fft, tiles + i * columns->tile_pitch, block * self->blocks.tiles + i,
                      self->out, ahead);
    }
}

static void second_axis_pass(void *user, int64_t begin, int64_t end, int worker)
{
    const grid_pass *self = user;
    const column_fft *columns = &self->fft->second;
    char *tiles = self->workers->work + worker * self->workers->work_pitch;
    lookahead own = {0}, *ahead = self->workers->is_far ? &own : self->workers->ahead;
    int64_t n2 = self->fft->split.second.n;
    for (int64_t block = begin; block < end; block++) {
        int64_t offset = block * self->blocks.width * columns->column_bytes;
        if (ahead == &own) {
            lookahead_restart(ahead);
            if (self->out != self->in) add_block(ahead, self, self->out, n2, block);
            if (block + 1 < end) add_block(ahead, self, self->in, n2, block + 1);
        }
        column_fft_run(columns, self->in + offset, tiles, self->out + offset,
                       block_columns(&self->blocks, block), ahead);
    }
}

void row_fft_run(const row_fft *fft, const char *in, char *via, char *out,
                 const line_workers *workers)
{
    int64_t n1 = fft->split.first.n, n2 = fft->split.second.n;
    if (fft->split.method == ROW_SHORT) {
        short_fft_run(&fft->as_short, in, workers->work, out, 1, workers->ahead);
        return;
    }
    if (fft->split.method == ROW_IN_PASSES) {
        if (!fft->split.needs_via)
            via = can_work_in(fft->kernels, out, in, workers->ahead) ? out : workers->work;
        if (workers->count == 1)
            row_passes_run(&fft->passes, in, via, out, NULL, workers->ahead);
        else
            row_passes_share(&fft->passes, in, via, out, workers);
        return;
    }
    grid_pass first = {fft, workers, in, via, cut_columns(fft->kernels, n1, n2)};
    pool_run(workers->pool, workers->count, first.blocks.count, first_axis_pass, &first);
    grid_pass second = {fft, workers, via, out, cut_columns(fft->kernels, n2, n1)};
    pool_run(workers->pool, workers->count, second.blocks.count, second_axis_pass, &second);
}
