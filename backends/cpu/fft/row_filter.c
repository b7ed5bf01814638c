/* A row's transform, its product with a row of factors, and the inverse transform. */
#include "cpu/fft/row_filter.h"

#include "cpu/fft/tables.h"

#include <inttypes.h>
#include <math.h>

bool row_filter_init(row_filter *self, const cpu_kernels *kernels, int64_t n, bool is_real,
                     double forward_scale, double inverse_scale)
{
    if (is_real && n % 2) return false;
    row_split split = choose_row_split(kernels, is_real ? n / 2 : n, &(epi_schedule){0});
    if (!split.stays_in_tiles || split.is_short) return false;
    split.second = choose_radices_to_transpose(split.second.n);
    *self = (row_filter){kernels, split, is_real, forward_scale, inverse_scale, .back = NULL};
    return !isinf(split.second.cost);
}

static epi_status init_halves(row_filter *self, arena *owner)
{
    const cpu_kernels *kernels = self->kernels;
    const int64_t n = self->split.first.n * self->split.second.n;
    void *phases = arena_alloc(owner, (size_t)(n / 2 * complex_bytes(kernels)));
    if (!phases) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, 2 * n));
    for (int lane = 0; lane < kernels->lanes; lane++) {
        const int place = value_in_lane(lane, kernels->lanes, kernels->scalar_bytes);
        for (int64_t k = place; k < n / 2; k += kernels->lanes)
            set_in_tile(kernels, phases, k / kernels->lanes, lane, root_at(&roots, k + n / 2));
    }
    root_table_free(&roots);
    self->halves =
        (real_spectrum){n, self->there.open_tiles, self->there.second.tile_pitch, phases};
    return EPI_OK;
}

epi_status row_filter_prepare(row_filter *self, arena *owner)
{
    const cpu_kernels *kernels = self->kernels;
    TRY(row_fft_init(&self->there, owner, kernels, &self->split, false, self->forward_scale));
    row_fft again = self->there;
    if (self->inverse_scale != self->forward_scale)
        TRY(row_fft_init(&again, owner, kernels, &self->split, false, self->inverse_scale));
    self->close = again.open_pass;
    reverse_legs(&self->close.in, (int)self->split.first.n);

    const column_fft *columns = &self->there.second;
    self->back = arena_alloc(owner, (size_t)columns->count * sizeof *self->back);
    if (!self->back) return EPI_ERROR_MEMORY;
    for (int i = 0; i < columns->count; i++) {
        self->back[i] = columns->pass[i];
        if (i) self->back[i].kernel = kernels->filter->back[self->back[i].radix];
    }
    self->last = columns->pass[columns->count - 1];
    if (!self->is_real) {
        self->last.kernel = kernels->filter->there_and_back[self->last.radix];
        return EPI_OK;
    }
    self->last.kernel = kernels->pass[self->last.radix][PASS_NEXT];
    self->last.out = self->last.in;
    return init_halves(self, owner);
}

void row_filter_explain(const row_filter *self, epi_text_writer *write, void *user)
{
    write_text(write, user, "  %d lanes along each row%s\n    complex FFT of %" PRId64 ", ",
               self->kernels->lanes, self->is_real ? ", as pairs" : "",
               self->split.first.n * self->split.second.n);
    explain_row_split(&self->split, write, user);
    write(user, "\n    multiply, and go back through the same passes\n");
}

/* column_fft_block(), backwards. */
static void pass_back(const row_filter *self, int last, char *block, lookahead *ahead)
{
    const column_fft *columns = &self->there.second;
    if (last == columns->leaf) {
        for (int i = (int)min_i64(last, columns->inner_end - 1); i >= 0; i--)
            self->back[i].kernel(&self->back[i], block, block, columns->blocks_in_leaf[i], ahead);
        return;
    }
    const butterfly_pass *pass = &self->back[last];
    if (last < columns->inner_end) pass->kernel(pass, block, block, 1, ahead);
    for (int j = 0; j < pass->radix; j++)
        pass_back(self, last - 1, block + j * pass->in.leg, ahead);
}

void row_filter_run(const row_filter *self, const char *in, const char *factors, char *tiles,
                    char *out, lookahead *ahead)
{
    const row_fft *there = &self->there;
    const int last = there->second.count - 1;
    there->open(&there->open_pass, in, tiles, ahead);
    column_fft_inner_passes(&there->second, tiles, there->open_tiles, ahead);
    self->last.kernel(&self->last, self->is_real ? tiles : factors, tiles, there->open_tiles,
                      ahead);
    if (self->is_real) {
        self->kernels->filter->multiply_real(&self->halves, factors, tiles, ahead);
        self->back[last].kernel(&self->back[last], tiles, tiles, there->open_tiles, ahead);
    }
    for (int64_t i = 0; i < there->open_tiles; i++)
        pass_back(self, last, tiles + i * there->second.tile_pitch, ahead);
    self->kernels->close[self->split.first.n](&self->close, tiles, out, ahead);
}
