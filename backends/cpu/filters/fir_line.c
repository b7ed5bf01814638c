/* A direct FIR filter on samples in memory: its table of taps, and the results of one line. */
#include "cpu/filters/fir_line.h"

#include <math.h>
#include <string.h>

#define LISTED_AT_ONCE 64

/* ---- The table ---- */

/* How far apart the taps of a row are among those given. */
static int64_t tap_period(const fir_line *self)
{
    return self->resolution ? self->resolution : self->up;
}

void fir_line_init(fir_line *self, cpu_isa isa, const epi_fir_step *fir, epi_type tap_type,
                   int64_t tap_count, int64_t width)
{
    *self = (fir_line){fir_kernels_for(isa, tap_type),
                       .slides = fir_slides(fir),
                       .has_complex_taps = epi_type_is_complex(tap_type),
                       .scalar_size = epi_type_size(epi_type_scalar(tap_type)),
                       .up = fir->up,
                       .down = fir->down,
                       .resolution = fir->resolution,
                       .tap_count = tap_count};
    const int64_t lanes = self->kernels->lanes, taps = divide_up(tap_count, tap_period(self));
    const int64_t vectors = divide_up(taps * width, lanes);
    self->window = (fir_window){taps, width, vectors, taps * width - (vectors - 1) * lanes};
    self->reach = self->slides ? taps : max_i64(taps, lanes / width);
    /* All the phases that have no tap share a row. The last of an interpolated filter's taps has no
     * slope, so it is only in a further row, for results that fall on it exactly. */
    self->rows = min_i64(tap_period(self), tap_count + 1) + (self->resolution != 0);
    self->row_scalars = self->slides ? taps : (1 + vectors) * lanes;
    self->plane_bytes = round_up(self->rows * self->row_scalars * self->scalar_size, 64);
    self->table_bytes = (int64_t)sizeof(fir_table_header) +
                        (self->plane_bytes << (self->has_complex_taps + (self->resolution != 0)));
}

/* Writes the tap for this instant of the window. */
static void write_tap(const fir_line *self, char *row, int64_t instant, double value)
{
    const fir_window *w = &self->window;
    if (self->slides) {
        write_scalar(self->scalar_size, row, instant, value);
        return;
    }
    const int64_t lanes = self->kernels->lanes, first = instant * w->width;
    const int64_t at = first < w->lead ? lanes + first : 2 * lanes + first - w->lead;
    write_scalar(self->scalar_size, row, at, value);
    write_scalar(self->scalar_size, row, at + w->width - 1, value);
}

/* `taps` are scalars that lie `stride` apart. Returns whether the plane is finite. */
static bool fill_plane(const fir_line *self, char *plane, const char *taps, int64_t stride,
                       bool is_slope)
{
    const fir_window *w = &self->window;
    const int64_t period = tap_period(self), size = self->scalar_size;
    bool is_finite = true;
    memset(plane, 0, (size_t)self->plane_bytes);
    for (int64_t r = 0; r < self->rows; r++) {
        char *row = plane + r * self->row_scalars * size;
        const bool is_further = self->resolution && r == self->rows - 1;
        const int64_t end = self->tap_count - (self->resolution && !is_further);
        int64_t instant = w->taps;
        if (is_further && is_slope) break;
        for (int64_t m = is_further ? (end - 1) % period : r; m < end; m += period) {
            double value = read_scalar(self->scalar_size, taps, m * stride);
            if (is_slope) value = read_scalar(self->scalar_size, taps, (m + 1) * stride) - value;
            is_finite &= isfinite(value) != 0;
            write_tap(self, row, --instant, value);
        }
        if (!self->slides)
            memset(row + instant * w->width * size, 0xff,
                   (size_t)((w->lead - instant * w->width) * size));
    }
    return is_finite;
}

void fir_line_fill_table(const fir_line *self, char *table, const char *taps, int64_t stride)
{
    fir_table_header *header = (fir_table_header *)table;
    char *plane = table + sizeof *header;
    *header = (fir_table_header){true};
    for (int64_t part = 0; part <= self->has_complex_taps; part++)
        for (int slope = 0; slope <= (self->resolution != 0); slope++, plane += self->plane_bytes)
            header->is_finite &= fill_plane(self, plane, taps + part * self->scalar_size,
                                            stride << self->has_complex_taps, slope);
}

/* ---- Results ---- */

/* A result's place: its window in instants, and its phase. */
typedef struct cursor {
    int64_t instant, phase;
} cursor;

static cursor cursor_after(const fir_line *self, int64_t phase, int64_t results)
{
    const int64_t position = phase + results * self->down;
    return (cursor){position / self->up, position % self->up};
}

/* `step` is the cursor of the result after one of phase 0. */
static inline void advance(cursor *at, cursor step, int64_t up)
{
    const bool wraps = at->phase + step.phase >= up;
    at->instant += step.instant + wraps;
    at->phase += step.phase - (wraps ? up : 0);
}

/* The row for a phase, and how much of its slopes to add. */
static inline int64_t row_of(const fir_line *self, int64_t phase, double *fraction)
{
    *fraction = 0;
    if (!self->resolution) return min_i64(phase, self->tap_count);
    const int64_t row = phase * self->resolution / self->up;
    const int64_t rest = phase * self->resolution % self->up;
    *fraction = (double)rest / (double)self->up;
    const bool meets_last = !rest && row == (self->tap_count - 1) % self->resolution;
    return meets_last ? self->rows - 1 : min_i64(row, self->tap_count);
}

static void add_slopes(const fir_line *self, char *out, const char *slopes, const double *fractions,
                       int64_t count)
{
    const int64_t width = self->window.width;
    for (int64_t j = 0; j < count; j++)
        for (int64_t s = j * width; s < (j + 1) * width && fractions[j] != 0; s++)
            write_scalar(self->scalar_size, out, s,
                         read_scalar(self->scalar_size, out, s) +
                             fractions[j] * read_scalar(self->scalar_size, slopes, s));
}

static void run_listed(const fir_line *self, const char *plane, const char *in, cursor at,
                       int64_t count, char *out)
{
    const fir_line line = *self; /* which the stores below cannot change */
    const cursor step = cursor_after(self, 0, 1);
    for (int64_t done = 0; done < count; done += LISTED_AT_ONCE) {
        const int64_t length = min_i64(count - done, LISTED_AT_ONCE);
        char *to = out + done * line.window.width * line.scalar_size;
        dot_place places[LISTED_AT_ONCE];
        double fractions[LISTED_AT_ONCE], slopes[2 * LISTED_AT_ONCE];
        for (int64_t j = 0; j < length; j++, advance(&at, step, line.up))
            places[j] = (dot_place){at.instant * line.window.width,
                                    row_of(&line, at.phase, &fractions[j]) * line.row_scalars};
        line.kernels->dot_listed(&self->window, to, in, plane, places, length);
        if (!line.resolution) continue;
        line.kernels->dot_listed(&self->window, slopes, in, plane + line.plane_bytes, places,
                                 length);
        add_slopes(self, to, (const char *)slopes, fractions, length);
    }
}

/* Results that are `up` apart have the same row, which is then loaded once for several. */
static __attribute__((noinline)) void run_phases(const fir_line *self, const char *plane,
                                                 const fir_piece *piece, char *out)
{
    const int64_t width = self->window.width, instant_bytes = width * self->scalar_size;
    const int64_t each =
        self->resolution ? 0 : piece->count / self->up / DOTS_AT_ONCE * DOTS_AT_ONCE;
    const cursor step = cursor_after(self, 0, 1);
    cursor at = {0, piece->phase};
    for (int64_t j = 0; j < self->up && each; j++, advance(&at, step, self->up))
        self->kernels->dot_strided(&self->window, out + j * instant_bytes, self->up * width,
                                   piece->in + at.instant * instant_bytes, self->down * width,
                                   plane + min_i64(at.phase, self->tap_count) * self->row_scalars *
                                               self->scalar_size,
                                   each);
    run_listed(self, plane, piece->in, (cursor){each * self->down, piece->phase},
               piece->count - each * self->up, out + each * self->up * instant_bytes);
}

/* One result, from a copy of its row that has only the taps for instants [begin, end). */
static void run_clipped_row(const fir_line *self, const char *row, const char *in, int64_t begin,
                            int64_t end, char *copy, void *out)
{
    const fir_window *w = &self->window;
    memcpy(copy, row, (size_t)(self->row_scalars * self->scalar_size));
    for (int64_t instant = 0; instant < w->taps; instant++)
        if (instant < begin || instant >= end) write_tap(self, copy, instant, 0);
    if (self->slides)
        self->kernels->slide(w, out, in, copy, w->width);
    else
        self->kernels->dot_strided(w, out, w->width, in, 0, copy, 1);
}

/* A tap that is not finite must not meet the zeros outside the signal. */
static __attribute__((noinline)) void redo_ends(const fir_line *self, const char *plane,
                                                const fir_piece *piece, char *out)
{
    const int64_t instant_bytes = self->window.width * self->scalar_size;
    for (int64_t j = 0; j < piece->count; j++, out += instant_bytes) {
        const cursor at = cursor_after(self, piece->phase, j);
        const int64_t begin = piece->begin - at.instant, end = piece->end - at.instant;
        if (begin <= 0 && end >= self->window.taps) continue;
        double fraction, slope[2];
        const char *in = piece->in + at.instant * instant_bytes;
        const char *row =
            plane + row_of(self, at.phase, &fraction) * self->row_scalars * self->scalar_size;
        run_clipped_row(self, row, in, begin, end, piece->spare, out);
        if (fraction == 0) continue;
        run_clipped_row(self, row + self->plane_bytes, in, begin, end, piece->spare, slope);
        add_slopes(self, out, (const char *)slope, &fraction, 1);
    }
}

static inline void run_real_taps(const fir_line *self, const char *plane, const fir_piece *piece,
                                 char *out)
{
    const fir_window *w = &self->window;
    if (self->slides)
        self->kernels->slide(w, out, piece->in, plane, piece->count * w->width);
    else if (self->up == 1 && !self->resolution)
        self->kernels->dot_strided(w, out, w->width, piece->in, self->down * w->width, plane,
                                   piece->count);
    else
        run_phases(self, plane, piece, out);
    if (!((const fir_table_header *)piece->table)->is_finite) redo_ends(self, plane, piece, out);
}

static int64_t row_bytes(const fir_line *self)
{
    return round_up(self->row_scalars * self->scalar_size, 64);
}

/* A copy of a row, and the results for the taps' imaginary parts. */
int64_t fir_line_spare_bytes(const fir_line *self, int64_t most_results)
{
    const int64_t results = self->has_complex_taps ? most_results : 0;
    return row_bytes(self) + round_up(results * self->window.width * self->scalar_size, 64);
}

void fir_line_run(const fir_line *self, const fir_piece *piece, char *out)
{
    const char *plane = piece->table + sizeof(fir_table_header);
    run_real_taps(self, plane, piece, out);
    if (!self->has_complex_taps) return;
    char *imaginary = piece->spare + row_bytes(self);
    run_real_taps(self, plane + (self->plane_bytes << (self->resolution != 0)), piece, imaginary);
    self->kernels->add_turned(out, imaginary, piece->count * self->window.width / 2);
}
