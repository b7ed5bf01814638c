/* The complex transform of one row by decimation in time, with lanes along the row. */
#include "cpu/fft/row_passes.h"

#include "cpu/fft/tables.h"

#include <math.h>

#define SPILL_COST 2 /* of 16 values whose parts are apart, which take 32 registers */
#define PAGE_BYTES 4096
#define TASK_BYTES (256 << 10) /* that a thread takes at a time */
#define MAX_PLAIN_TWIDDLE_BYTES                                                                    \
    (128 << 10)                /* of one pass; more would be slow to make and to read */
#define LEAST_FINE_LENGTH 2048 /* from here the twiddles of one vector are close together */

/* For each element. Legs a whole number of pages apart compete for one set of the nearest cache,
 * which has room for 8. */
static double open_cost(const cpu_kernels *kernels, int radix, int64_t leg_bytes)
{
    const bool rereads_lines = element_bytes(kernels) / 2 < CACHE_LINE;
    const bool competes = rereads_lines && leg_bytes % (PAGE_BYTES / 4) == 0;
    return radix == 4 ? 3.6 : radix == 8 ? 4.2 : competes ? 9 : 5.2;
}

radices choose_row_radices(const cpu_kernels *kernels, radix_use use, int64_t n,
                           const epi_schedule *pinned)
{
    radices best = {n, .count = 1, .cost = INFINITY};
    const int at_once =
        use == ALONG_PLANAR_ROWS ? kernels->lanes : kernels->lanes / 2; /* columns */
    for (int first = 4; first <= MAX_FIXED_RADIX; first *= 2) {
        const int64_t columns = n / first;
        if (!kernels->row_pass[first][ROW_OPEN] || n % first || columns < max_i64(2, at_once) ||
            (pinned->first_factor && pinned->first_factor != first))
            continue;
        const radices rest = choose_radices(use, columns, pinned->radix);
        double opening = open_cost(kernels, first, columns * complex_bytes(kernels));
        if (use == ALONG_PLANAR_ROWS && first == MAX_FIXED_RADIX) opening += SPILL_COST;
        const double cost =
            (double)first / kernels->lanes *
                ((double)round_up(columns, at_once) * opening + (double)columns * rest.cost) +
            CALL_COST * (rest.count + 1);
        if (cost >= best.cost || rest.count == MAX_RADICES) continue;
        best = (radices){n, rest.count + 1, {first}, cost};
        for (int i = 0; i < rest.count; i++) best.radix[i + 1] = rest.radix[i];
    }
    return best;
}

/* ---- Tables ---- */

/* Leg j's twiddles, exp(-2 pi i jk/length) in each lane k. In a long pass, each is its vector's
 * first times 1 + small. Double precision then suffices for the product, which is much quicker. */
static void fill_leg(const cpu_kernels *kernels, const butterfly_pass *pass, int j,
                     const root_table *roots, bool inverse, void *table)
{
    const int lanes = kernels->lanes;
    const int64_t length = pass->count * lanes * pass->radix, step = roots->n / length * j;
    root in_lane[MAX_LANES];
    double small[2][MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        const int place = value_in_lane(lane, lanes, kernels->scalar_bytes);
        in_lane[lane] = root_conjugate_if(inverse, root_at(roots, step * place));
        small[0][lane] = (double)(in_lane[lane].re - 1);
        small[1][lane] = (double)in_lane[lane].im;
    }
    for (int64_t i = 0, element = j - 1; i < pass->count; i++, element += pass->radix - 1) {
        const root first =
            root_times(root_conjugate_if(inverse, root_at(roots, step * i * lanes)), pass->scale);
        if (length < LEAST_FINE_LENGTH) {
            for (int lane = 0; lane < lanes; lane++)
                set_in_tile(kernels, table, element, lane, root_product(first, in_lane[lane]));
            continue;
        }
        const double re = (double)first.re, re_rest = (double)(first.re - re);
        const double im = (double)first.im, im_rest = (double)(first.im - im);
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t at = 2 * element * lanes + lane;
            set_scalar(kernels, table, at,
                       re + (re_rest + (re * small[0][lane] - im * small[1][lane])));
            set_scalar(kernels, table, at + lanes,
                       im + (im_rest + (re * small[1][lane] + im * small[0][lane])));
        }
    }
}

static epi_status add_twiddles(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                               const root_table *roots, bool inverse)
{
    void *table =
        table_alloc(owner, (size_t)(pass->count * (pass->radix - 1) * element_bytes(kernels)));
    if (!table) return EPI_ERROR_MEMORY;
    for (int j = 1; j < pass->radix; j++) fill_leg(kernels, pass, j, roots, inverse, table);
    pass->twiddles = table_share(table);
    return pass->radix > MAX_FIXED_RADIX ? add_prime_roots(pass, owner, kernels, roots) : EPI_OK;
}

static epi_status add_long_twiddles(butterfly_pass *pass, arena *owner, const cpu_kernels *kernels,
                                    const root_table *roots, bool inverse)
{
    const int lanes = kernels->lanes, legs = pass->radix - 1;
    const int64_t groups = divide_up(pass->count, TWIDDLE_GROUP);
    const int64_t step = roots->n / (pass->count * lanes * pass->radix);
    void *coarse = table_alloc(owner, (size_t)(groups * legs * complex_bytes(kernels)));
    void *fine = table_alloc(owner, (size_t)(element_bytes(kernels) * TWIDDLE_GROUP * legs));
    if (!coarse || !fine) return EPI_ERROR_MEMORY;
    for (int j = 1; j <= legs; j++) {
        for (int64_t group = 0; group < groups; group++) {
            const root w = root_at(roots, step * j * group * TWIDDLE_GROUP * lanes);
            set_in_row(kernels, coarse, group * legs + j - 1,
                       root_times(root_conjugate_if(inverse, w), pass->scale));
        }
        for (int i = 0; i < TWIDDLE_GROUP * lanes; i++) {
            const int k = i - i % lanes + value_in_lane(i % lanes, lanes, kernels->scalar_bytes);
            set_in_tile(kernels, fine, i / lanes * legs + j - 1, i % lanes,
                        root_less_one(root_conjugate_if(inverse, root_at(roots, step * j * k))));
        }
    }
    pass->roots = table_share(coarse);
    pass->twiddles = table_share(fine);
    return EPI_OK;
}

static epi_status finish_pass(row_pass *self, arena *owner, const cpu_kernels *kernels,
                              const root_table *roots, radix_use use, bool is_last, bool inverse)
{
    butterfly_pass *pass = &self->butterflies;
    pass_kernel *const *forms = kernels->row_pass[pass->radix > MAX_FIXED_RADIX ? 0 : pass->radix];
    const bool is_planar = is_last && use == ALONG_PLANAR_ROWS;
    if (is_planar) pass->out.leg /= 2;
    if (inverse) reverse_legs(&pass->out, pass->radix);
    self->is_long = use == ALONG_ROWS && forms[ROW_LONG_NEXT] &&
                    pass->in.repeat - pass->in.leg > MAX_PLAIN_TWIDDLE_BYTES;
    if (self->is_long) {
        pass->kernel = forms[is_last ? ROW_LONG_LAST : ROW_LONG_NEXT];
        return add_long_twiddles(pass, owner, kernels, roots, inverse);
    }
    pass->kernel = forms[is_planar ? ROW_LAST_PLANAR : is_last ? ROW_LAST : ROW_NEXT];
    return add_twiddles(pass, owner, kernels, roots, inverse);
}

epi_status row_passes_init(row_passes *self, arena *owner, const cpu_kernels *kernels,
                           radix_use use, const radices *chosen, bool inverse, double scale)
{
    const int64_t value = complex_bytes(kernels), columns = chosen->n / chosen->radix[0];
    *self = (row_passes){kernels->lanes, chosen->count, 1, element_bytes(kernels),
                         arena_alloc(owner, (size_t)chosen->count * sizeof(row_pass))};
    const int32_t *position = make_positions(owner, chosen, kernels->lanes);
    if (!self->pass || !position) return EPI_ERROR_MEMORY;
    butterfly_pass *pass = &self->pass[0].butterflies;
    *pass = (butterfly_pass){kernels->row_pass[chosen->radix[0]][ROW_OPEN], chosen->radix[0],
                             columns, .in.leg = columns * value, .position = position};
    if (use == ALONG_PLANAR_ROWS) {
        pass->kernel = kernels->row_pass[pass->radix][ROW_OPEN_PLANAR];
        pass->in.leg /= 2;
    }
    if (inverse) reverse_legs(&pass->in, pass->radix);

    root_table roots;
    TRY(root_table_init(&roots, chosen->n));
    epi_status status = EPI_OK;
    int64_t span = chosen->radix[0];
    for (int i = 1; i < self->count && status == EPI_OK; span *= chosen->radix[i++]) {
        const int radix = chosen->radix[i];
        const bool is_last = i == self->count - 1;
        const pass_side side = {span * value, .repeat = span * radix * value};
        self->pass[i].butterflies = (butterfly_pass){NULL, radix, span / kernels->lanes,
                                                     side, side,  .scale = is_last ? scale : 1};
        status = finish_pass(&self->pass[i], owner, kernels, &roots, use, is_last, inverse);
        if (i > 1 && side.repeat > LEAF_BYTES) continue;
        self->leaf = i;
        self->pass[i].blocks_in_leaf = 1;
        for (int lower = 1; lower < i; lower++) self->pass[lower].blocks_in_leaf *= radix;
    }
    root_table_free(&roots);
    return status;
}

/* ---- Running ---- */

void row_passes_inner(const row_passes *self, int top, char *block, lookahead *ahead)
{
    const row_pass *last = &self->pass[self->count - 1], *pass = &self->pass[top];
    if (top == self->leaf) {
        for (const row_pass *now = self->pass + 1; now <= pass && now < last; now++)
            now->butterflies.kernel(&now->butterflies, block, block, now->blocks_in_leaf, ahead);
        return;
    }
    for (int j = 0; j < pass->butterflies.radix; j++)
        row_passes_inner(self, top - 1, block + j * pass->butterflies.in.leg, ahead);
    if (pass < last) pass->butterflies.kernel(&pass->butterflies, block, block, 1, ahead);
}

/* One pass, whose butterflies are cut into `parts` for each block. */
typedef struct shared_pass {
    const row_passes *passes;
    int index;
    const char *in;
    char *out;
    int64_t parts;
} shared_pass;

static void run_blocks(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const shared_pass *shared = user;
    const int64_t bytes = shared->passes->pass[shared->index].butterflies.in.repeat;
    for (int64_t block = begin; block < end; block++)
        row_passes_inner(shared->passes, shared->index, shared->out + block * bytes, NULL);
}

static void run_parts(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const shared_pass *shared = user;
    const row_passes *self = shared->passes;
    const butterfly_pass *whole = &self->pass[shared->index].butterflies;
    const int64_t each = whole->count / shared->parts / TWIDDLE_GROUP * TWIDDLE_GROUP;
    for (int64_t item = begin; item < end; item++) {
        const int64_t index = item % shared->parts, first = index * each;
        butterfly_pass part = *whole;
        part.count = index + 1 < shared->parts ? each : whole->count - first;
        if (shared->index == 0) {
            part.position += first;
            part.kernel(&part, shared->in + first * self->element_bytes / self->lanes, shared->out,
                        1, NULL);
            continue;
        }
        const int64_t offset = item / shared->parts * part.in.repeat + first * self->element_bytes;
        const int64_t skipped = first * (part.radix - 1) * self->element_bytes;
        if (self->pass[shared->index].is_long)
            part.roots = (const char *)part.roots + skipped / TWIDDLE_GROUP / self->lanes;
        else
            part.twiddles = (const char *)part.twiddles + skipped;
        part.kernel(&part, shared->in + offset, shared->out + offset, 1, NULL);
    }
}

static void share_pass(shared_pass shared, int64_t blocks, int64_t block_bytes,
                       const line_workers *workers)
{
    const int64_t count = shared.passes->pass[shared.index].butterflies.count;
    shared.parts = max_i64(1, min_i64(4 * block_bytes / TASK_BYTES, count / TWIDDLE_GROUP));
    pool_run(workers->pool, workers->count, blocks * shared.parts, run_parts, &shared);
}

/* Threads take whole blocks of the lower passes, and then parts of each pass above. */
void row_passes_share(const row_passes *self, const char *in, char *split, char *out,
                      const line_workers *workers)
{
    const int last = self->count - 1;
    const int64_t row_bytes = self->pass[last].butterflies.in.repeat;
    int top = self->leaf;
    while (top + 1 < last && self->pass[top + 1].butterflies.in.repeat <= TASK_BYTES) top++;
    share_pass((shared_pass){self, 0, in, .out = split}, 1, row_bytes, workers);
    pool_run(workers->pool, workers->count, row_bytes / self->pass[top].butterflies.in.repeat,
             run_blocks, &(shared_pass){self, top, .out = split});
    for (int i = (int)min_i64(top + 1, last); i <= last; i++) {
        const int64_t bytes = self->pass[i].butterflies.in.repeat;
        share_pass((shared_pass){self, i, split, .out = i == last ? out : split}, row_bytes / bytes,
                   bytes, workers);
    }
}
