/* The complex transform of one contiguous row, with lanes along the row. */
#include "cpu/fft/rows.h"

#include "cpu/fft/tables.h"

#include <inttypes.h>
#include <math.h>

/* With its twiddles and the row, it fills the second cache. */
#define MAX_BYTES_IN_TILES (128 << 10)
#define MAX_PLAIN_TWIDDLE_BYTES (64 << 10)
#define PAGE_BYTES 4096
#define TURN_COST 6 /* for each element of a tile */
#define GRID_CALL_COST 60
#define SHORT_CALL_COST 40

/* ---- Choosing the grid ---- */

/* For each element of the tiles. Legs a whole number of pages apart compete for one set of the
 * nearest cache, which has room for 8. */
static double open_cost(int64_t radix, int64_t leg_bytes)
{
    return radix == 4 ? 5.5 : radix == 8 ? 7 : leg_bytes % PAGE_BYTES ? 8 : 12;
}

static void consider(const cpu_kernels *kernels, int64_t n1, int64_t n2, bool stays_in_tiles,
                     int radix, row_split *best)
{
    if (n1 < kernels->lanes || n2 < kernels->lanes / (stays_in_tiles ? 2 : 1)) return;
    row_split split = {stays_in_tiles, .first = choose_radices(n1, radix),
                       .second = choose_radices(n2, radix)};
    split.cost = (double)divide_up(n1, kernels->lanes) * split.second.cost;
    if (stays_in_tiles) {
        int64_t elements = n1 / kernels->lanes * round_up(n2, kernels->lanes / 2);
        split.first = (radices){n1, 1, .radix = {(int)n1}};
        split.cost += (double)elements * open_cost(n1, n2 * complex_bytes(kernels));
        split.work_bytes = n1 / kernels->lanes * tile_pitch(kernels, n2);
    } else {
        split.cost += GRID_CALL_COST + (double)divide_up(n2, kernels->lanes) *
                                           (split.first.cost + TURN_COST * (double)n1);
        split.work_bytes = max_i64(cut_columns(kernels, n1, n2).work_bytes,
                                   cut_columns(kernels, n2, n1).work_bytes);
    }
    if (split.cost < best->cost) *best = split;
}

static void consider_short(const cpu_kernels *kernels, int64_t n, const epi_schedule *pinned,
                           row_split *best)
{
    short_split split = choose_short_split(kernels, n, 1, pinned);
    if (split.cost + SHORT_CALL_COST >= best->cost) return;
    *best = (row_split){true,
                        true,
                        split,
                        {split.first, 1, .radix = {split.first}},
                        {split.last, 1, .radix = {split.last}},
                        split.cost + SHORT_CALL_COST,
                        split.work_bytes};
}

/* Tries the divisors of n that are multiples of `divisor` by factors[0..count). */
static void try_divisors(const cpu_kernels *kernels, int64_t n, int64_t divisor,
                         const int64_t *factors, int count, double reach, int radix,
                         row_split *best)
{
    double ratio = (double)divisor * (double)divisor / (double)n;
    if (ratio > reach) return;
    if (ratio * reach >= 1) consider(kernels, divisor, n / divisor, false, radix, best);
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

    bool fits_tiles = n * complex_bytes(kernels) <= MAX_BYTES_IN_TILES;
    int n1 = pinned->first_factor;
    if (n1 && n % n1 == 0) {
        if (fits_tiles && n1 <= MAX_FIXED_RADIX && n1 % kernels->lanes == 0 && kernels->open[n1])
            consider(kernels, n1, n / n1, true, pinned->radix, &best);
        consider(kernels, n1, n / n1, false, pinned->radix, &best);
        if (!isinf(best.cost)) return best;
    }
    for (int radix = kernels->lanes; fits_tiles && radix <= MAX_FIXED_RADIX;
         radix += kernels->lanes)
        if (kernels->open[radix] && n % radix == 0)
            consider(kernels, radix, n / radix, true, pinned->radix, &best);
    /* A grid that is nearly square has the smallest tiles. `reach` bounds n1 / n2 both ways. */
    for (int reach = fits_tiles ? 32 : 3; isinf(best.cost) && reach < 1 << 20; reach *= 8)
        try_divisors(kernels, n, 1, factors, count, reach, pinned->radix, &best);
    consider_short(kernels, n, pinned, &best);
    return best;
}

void explain_row_split(const row_split *split, epi_text_writer *write, void *user)
{
    write_text(write, user, "%s %" PRId64 " by %" PRId64 ", radices ",
               split->stays_in_tiles ? "in cache as" : "in two passes of blocks as", split->first.n,
               split->second.n);
    explain_radices(&split->first, write, user);
    write(user, " then ");
    explain_radices(&split->second, write, user);
}

/* ---- Tables ---- */

/* Where vector i of the first axis pass's columns starts. */
static int64_t first_column(const row_fft *fft, int64_t i)
{
    return min_i64(i * fft->kernels->lanes, fft->split.second.n - fft->kernels->lanes);
}

static epi_status init_open_pass(row_fft *fft, arena *owner, const root_table *roots, bool inverse,
                                 double scale)
{
    const cpu_kernels *kernels = fft->kernels;
    int radix = (int)fft->split.first.n, lanes = kernels->lanes;
    int64_t n2 = fft->split.second.n;
    void *twiddles = arena_alloc(owner, (size_t)(roots->n * complex_bytes(kernels)));
    if (!twiddles) return EPI_ERROR_MEMORY;
    fft->open = kernels->open[radix];
    fft->open_tiles = radix / lanes;
    for (int tile = 0; tile < fft->open_tiles; tile++) {
        for (int lane = 0; lane < lanes; lane++) {
            int k = tile * lanes + value_in_lane(lane, lanes, kernels->scalar_bytes);
            for (int64_t j = 0; j < n2; j++)
                set_in_tile(kernels, twiddles, j * fft->open_tiles + tile, lane,
                            root_times(root_conjugate_if(inverse, root_at(roots, j * k)), scale));
        }
    }
    fft->open_pass = (butterfly_pass){.count = n2,
                                      .in.leg = n2 * complex_bytes(kernels),
                                      .out.repeat = fft->second.tile_pitch,
                                      .position = fft->second.position,
                                      .twiddles = twiddles};
    if (inverse) reverse_legs(&fft->open_pass.in, radix);
    return EPI_OK;
}

static epi_status init_fine_twiddles(row_fft *fft, arena *owner, const root_table *roots,
                                     bool inverse)
{
    const cpu_kernels *kernels = fft->kernels;
    int64_t n1 = fft->split.first.n;
    char *fine = arena_alloc(owner, (size_t)(fft->fine_tiles * n1 * element_bytes(kernels)));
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
    fft->fine = fine;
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
        char *coarse = arena_alloc(owner, (size_t)(rows * n1 * complex_bytes(kernels)));
        if (!coarse) return EPI_ERROR_MEMORY;
        for (int64_t row = 0; row < rows; row++) {
            int64_t column = first_column(fft, row * fft->fine_tiles);
            for (int64_t k = 0; k < n1; k++)
                set_in_row(kernels, coarse, row * n1 + k,
                           root_conjugate_if(inverse, root_at(roots, k * column)));
        }
        fft->coarse = coarse;
    }
    return init_fine_twiddles(fft, owner, roots, inverse);
}

epi_status row_fft_init(row_fft *fft, arena *owner, const cpu_kernels *kernels,
                        const row_split *split, bool inverse, double scale)
{
    *fft = (row_fft){kernels, .split = *split};
    if (split->is_short) {
        fft->as_short.split = split->as_short;
        return short_fft_init(&fft->as_short, owner, kernels,
                              &(short_shape){inverse, .scale = scale});
    }
    int64_t pitch = split->first.n * complex_bytes(kernels);
    column_shape first = {split->first, inverse, FROM_ROWS,
                          .source_pitch = split->second.n * complex_bytes(kernels)};
    column_shape second = {split->second, inverse, split->stays_in_tiles ? FROM_PLACED : FROM_ROWS,
                           pitch,         pitch,   split->stays_in_tiles ? 1 : scale};
    if (!split->stays_in_tiles) TRY(column_fft_init(&fft->first, owner, kernels, &first));
    TRY(column_fft_init(&fft->second, owner, kernels, &second));

    root_table roots;
    TRY(root_table_init(&roots, split->first.n * split->second.n));
    epi_status status = split->stays_in_tiles ? init_open_pass(fft, owner, &roots, inverse, scale)
                                              : init_grid_twiddles(fft, owner, &roots, inverse);
    root_table_free(&roots);
    return status;
}

/* ---- Running ---- */

typedef struct axis_spec {
    const row_fft *fft;
    const line_workers *workers;
    const char *in;
    char *out;
    column_blocks blocks;
} axis_spec;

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
static void add_block(lookahead *ahead, const axis_spec *self, const char *grid, int64_t rows,
                      int64_t block)
{
    int64_t value = complex_bytes(self->fft->kernels);
    lookahead_add(ahead, grid + block * self->blocks.width * value,
                  block_columns(&self->blocks, block) * value, rows, self->blocks.columns * value);
}

static void first_axis_pass(void *user, int64_t begin, int64_t end, int worker)
{
    const axis_spec *self = user;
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
    const axis_spec *self = user;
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
    if (fft->split.is_short) {
        short_fft_run(&fft->as_short, in, workers->work, out, 1, workers->ahead);
        return;
    }
    if (fft->split.stays_in_tiles) {
        row_fft_run_in_tiles(fft, in, workers->work, out, workers->ahead);
        return;
    }
    axis_spec first = {fft, workers, in, via, cut_columns(fft->kernels, n1, n2)};
    pool_run(workers->pool, workers->count, first.blocks.count, first_axis_pass, &first);
    axis_spec second = {fft, workers, via, out, cut_columns(fft->kernels, n2, n1)};
    pool_run(workers->pool, workers->count, second.blocks.count, second_axis_pass, &second);
}
