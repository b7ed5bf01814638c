/* A row's transform, its product with a row of factors, and the inverse transform. */
#include "cpu/fft/row_filter.h"

#include "cpu/fft/tables.h"

#include <inttypes.h>
#include <math.h>

#define MAX_ROW_BYTES (512 << 10)

bool row_filter_init(row_filter *self, const cpu_kernels *kernels, int64_t n, bool is_real,
                     double scale, const epi_schedule *pinned)
{
    if (is_real && n % (4 * (int64_t)kernels->lanes)) return false;
    if (is_real) n /= 2;
    const int64_t bytes = n * complex_bytes(kernels);
    if (bytes > MAX_ROW_BYTES) return false;
    const radices chosen = choose_row_radices(kernels, ALONG_FILTERED_ROWS, n, pinned);
    *self = (row_filter){kernels, chosen, bytes, round_up(bytes, 64), is_real, scale, .back = NULL};
    return !isinf(chosen.cost) &&
           (is_real || kernels->row_pass[chosen.radix[chosen.count - 1]][ROW_MULTIPLY]);
}

static epi_status make_phases(row_filter *self, arena *owner)
{
    const cpu_kernels *kernels = self->kernels;
    const int64_t n = self->radices.n;
    void *phases = table_alloc(owner, (size_t)(n / 2 * complex_bytes(kernels)));
    if (!phases) return EPI_ERROR_MEMORY;
    root_table roots;
    TRY(root_table_init(&roots, 2 * n));
    for (int lane = 0; lane < kernels->lanes; lane++) {
        const int place = value_in_lane(lane, kernels->lanes, kernels->scalar_bytes);
        for (int64_t k = place; k < n / 2; k += kernels->lanes)
            set_in_tile(kernels, phases, k / kernels->lanes, lane, root_at(&roots, k + n / 2));
    }
    root_table_free(&roots);
    self->phases = table_share(phases);
    return EPI_OK;
}

epi_status row_filter_prepare(row_filter *self, arena *owner)
{
    const cpu_kernels *kernels = self->kernels;
    const int count = self->radices.count;
    TRY(row_passes_init(&self->there, owner, kernels, ALONG_FILTERED_ROWS, &self->radices, false,
                        1));
    self->back = arena_alloc(owner, (size_t)count * sizeof *self->back);
    if (!self->back) return EPI_ERROR_MEMORY;
    for (int i = 0; i < count; i++) {
        self->back[i] = self->there.pass[i].butterflies;
        self->back[i].kernel = kernels->row_pass[self->back[i].radix][i ? ROW_BACK : ROW_CLOSE];
    }
    self->back[0].scale = self->scale;
    self->back[0].out = self->back[0].in;
    reverse_legs(&self->back[0].out, self->back[0].radix);
    self->last = self->back[count - 1];
    self->last.kernel =
        kernels->row_pass[self->last.radix][self->is_real ? ROW_NEXT : ROW_MULTIPLY];
    return self->is_real ? make_phases(self, owner) : EPI_OK;
}

void row_filter_explain(const row_filter *self, epi_text_writer *write, void *user)
{
    write_text(write, user, "  %d lanes along each row%s\n    complex FFT of %" PRId64 ", radices ",
               self->kernels->lanes, self->is_real ? ", as pairs" : "", self->radices.n);
    explain_radices(&self->radices, write, user);
    write(user, "\n    multiply, and go back through the same passes\n");
}

/* row_passes_inner(), backwards. */
static void pass_back(const row_filter *self, int top, char *block, lookahead *ahead)
{
    const row_passes *there = &self->there;
    if (top == there->leaf) {
        for (int i = (int)min_i64(top, there->count - 2); i > 0; i--)
            self->back[i].kernel(&self->back[i], block, block, there->pass[i].blocks_in_leaf,
                                 ahead);
        return;
    }
    const butterfly_pass *pass = &self->back[top];
    if (top < there->count - 1) pass->kernel(pass, block, block, 1, ahead);
    for (int j = 0; j < pass->radix; j++) pass_back(self, top - 1, block + j * pass->in.leg, ahead);
}

void row_filter_run(const row_filter *self, const char *in, const char *factors, char *work,
                    char *out, lookahead *ahead)
{
    const butterfly_pass *first = &self->there.pass[0].butterflies;
    const int last = self->there.count - 1;
    first->kernel(first, in, work, 1, ahead);
    row_passes_inner(&self->there, last, work, ahead);
    self->last.kernel(&self->last, self->is_real ? work : factors, work, 1, ahead);
    if (self->is_real) {
        self->kernels->multiply_real(self->radices.n, self->phases, factors, work, ahead);
        self->back[last].kernel(&self->back[last], work, work, 1, ahead);
    }
    pass_back(self, last, work, ahead);
    self->back[0].kernel(&self->back[0], work, out, 1, ahead);
}
