/* The recurrences of an IIR filter. Compiled for each precision and instruction set. */
#include "cpu/filters/iir_kernels.h"
#include "cpu/filters/rounded.h"
#include "cpu/ops/kernels/lanes.h"

/* A step of one section must wait for the last, so this many vectors or sections go together. */
#define CHAINS 4
#define STRETCH 16 /* which divides every chunk */

/* ---- Filtering ---- */

INLINE void filter_biquads(int vectors, int sections, const real *coefficients, real *state,
                           int64_t state_pitch, real *out, const real *in, int64_t pitch,
                           int64_t count)
{
    vec z[CHAINS][CHAINS][2], c[CHAINS][6];
    UNROLLED for (int s = 0; s < sections; s++)
    {
        UNROLLED for (int k = 0; k < 6; k++) c[s][k] = broadcast(coefficients[6 * s + k]);
        UNROLLED for (int i = 0; i < 2 * vectors; i++) z[s][i / 2][i % 2] =
            load(state + (2 * s + i % 2) * state_pitch + i / 2 * LANES);
    }
    for (int64_t at = 0; at < count * pitch; at += pitch) {
        UNROLLED for (int v = 0; v < vectors; v++)
        {
            vec x = load(in + at + v * LANES);
            UNROLLED for (int s = 0; s < sections; s++)
            {
                const vec y = c[s][0] * x + z[s][v][0];
                z[s][v][0] = c[s][1] * x + z[s][v][1] - c[s][4] * y;
                vec last = c[s][2] * x;
                KEEP_ROUNDED(last);
                z[s][v][1] = last - c[s][5] * y;
                x = y;
            }
            store(out + at + v * LANES, x);
        }
    }
    UNROLLED for (int s = 0; s < sections; s++)
    {
        UNROLLED for (int i = 0; i < 2 * vectors; i++)
            store(state + (2 * s + i % 2) * state_pitch + i / 2 * LANES, z[s][i / 2][i % 2]);
    }
}

/* Runs all the sections on so many vectors of each row. */
INLINE void filter_strip(int vectors, const iir_cascade *cascade, real *state, int64_t state_pitch,
                         real *out, const real *in, int64_t pitch, int64_t count)
{
    const real *coefficients = cascade->coefficients;
    int64_t s = 0;
    UNROLLED for (int together = CHAINS; together > 0; together /= 2)
    {
        for (; together * vectors <= CHAINS && s + together <= cascade->sections; s += together)
            filter_biquads(vectors, together, coefficients + 6 * s, state + 2 * s * state_pitch,
                           state_pitch, out, s ? out : in, pitch, count);
    }
}

/* sum + c[k] * x. A complex x also comes multiplied by i, as `turned`. */
INLINE vec add_product(bool is_complex, vec sum, const real *c, int64_t k, vec x, vec turned)
{
    return is_complex ? sum + c[2 * k] * x + c[2 * k + 1] * turned : sum + c[k] * x;
}

INLINE vec times_i(vec x)
{
    return swap_parts(x) * (vec){EACH_LANE(MINUS_PLUS)};
}

/* One vector of each row, through a section of any order. */
INLINE void filter_direct(bool is_complex, int64_t order, const real *b, real *state,
                          int64_t state_pitch, real *out, const real *in, int64_t pitch,
                          int64_t count)
{
    const real *a = b + ((order + 1) << is_complex);
    vec first = load(state);
    for (int64_t at = 0; at < count * pitch; at += pitch) {
        const vec x = load(in + at), turned_x = times_i(x);
        const vec y = add_product(is_complex, first, b, 0, x, turned_x), turned_y = times_i(y);
        store(out + at, y);
        for (int64_t k = 1; k <= order; k++) {
            vec z = k < order ? load(state + k * state_pitch) : broadcast(0);
            z = add_product(is_complex, z, b, k, x, turned_x);
            z = add_product(is_complex, z, a, k, -y, -turned_y);
            if (k == 1)
                first = z;
            else
                store(state + (k - 1) * state_pitch, z);
        }
    }
    store(state, first);
}

static void filter_generally(const iir_cascade *cascade, real *state, int64_t state_pitch,
                             real *out, const real *in, int64_t pitch, int64_t count)
{
    const int64_t order = cascade->order;
    const real *b = cascade->coefficients;
    for (int s = 0; s < cascade->sections; s++, in = out, state += order * state_pitch) {
        if (cascade->is_complex)
            filter_direct(true, order, b, state, state_pitch, out, in, pitch, count);
        else
            filter_direct(false, order, b, state, state_pitch, out, in, pitch, count);
        b += 2 * (order + 1) << cascade->is_complex;
    }
}

static void filter(const iir_cascade *cascade, iir_rows state, iir_rows out, const void *in,
                   int64_t width, int64_t count)
{
    real *z = state.start, *to = out.start;
    const real *from = in;
    int64_t at = 0;
    for (; at < width && (cascade->order != 2 || cascade->is_complex); at += LANES)
        filter_generally(cascade, z + at, state.pitch, to + at, from + at, out.pitch, count);
    UNROLLED for (int vectors = CHAINS; vectors > 0; vectors /= 2)
    {
        for (; at + vectors * LANES <= width; at += vectors * LANES)
            filter_strip(vectors, cascade, z + at, state.pitch, to + at, from + at, out.pitch,
                         count);
    }
}

/* ---- Chunks ---- */

/* `weights` are those of the first section, and the next section's are `apart`. A stretch of terms
 * is summed before it joins the rest, which keeps the error as small as the recurrence's. Unless
 * `open` is 0, the stretch under way is kept that many scalars past the sums. */
INLINE void weigh_sections(int vectors, int sections, const real *weights, int64_t apart,
                           real *sums, int64_t sums_pitch, int64_t open, iir_rows samples,
                           int64_t first, int64_t end)
{
#define EACH_SUM UNROLLED for (int i = 0; i < 2 * sections * vectors; i++)
#define SUM_PLACE (sums + i / vectors * sums_pitch + i % vectors * LANES)
    const real *in = samples.start;
    vec sum[2 * CHAINS];
    EACH_SUM sum[i] = open ? load(SUM_PLACE + open) : broadcast(0);
    for (int64_t n = first; n < end;) {
        for (const int64_t stop = min_i64(end, (n | (STRETCH - 1)) + 1); n < stop; n++) {
            vec x[CHAINS];
            UNROLLED for (int v = 0; v < vectors; v++) x[v] = load(in + v * LANES);
            EACH_SUM sum[i] +=
                x[i % vectors] * weights[i / vectors / 2 * apart + 2 * n + i / vectors % 2];
            in += samples.pitch;
        }
        if (n % STRETCH) break;
        EACH_SUM store(SUM_PLACE, load(SUM_PLACE) + sum[i]);
        EACH_SUM sum[i] = broadcast(0);
    }
    if (!open) return;
    EACH_SUM store(SUM_PLACE + open, sum[i]);
#undef SUM_PLACE
#undef EACH_SUM
}

INLINE void weigh_strip(int vectors, const iir_cascade *cascade, real *sums, int64_t sums_pitch,
                        iir_rows in, int64_t first, int64_t count)
{
    const real *weights = cascade->weights;
    const int64_t apart = 2 * cascade->chunk;
    const int64_t open = count < cascade->chunk ? 2 * sums_pitch * cascade->sections : 0;
    int64_t s = 0;
    UNROLLED for (int together = CHAINS; together > 0; together /= 2)
    {
        for (; together * vectors <= CHAINS && s + together <= cascade->sections; s += together)
            weigh_sections(vectors, together, weights + s * apart, apart, sums + 2 * s * sums_pitch,
                           sums_pitch, open, in, first, first + count);
    }
}

static void weigh(const iir_cascade *cascade, iir_rows sums, iir_rows in, int64_t width,
                  int64_t first, int64_t count)
{
    int64_t at = 0;
    UNROLLED for (int vectors = CHAINS; vectors > 0; vectors /= 2)
    {
        for (; at + vectors * LANES <= width; at += vectors * LANES)
            weigh_strip(vectors, cascade, (real *)sums.start + at, sums.pitch,
                        (iir_rows){(real *)in.start + at, in.pitch}, first, count);
    }
}

typedef double pair __attribute__((vector_size(16), may_alias));

INLINE pair add_transition(pair sum, const transition *t, pair from)
{
    return sum + *(const pair *)t->column[0] * from[0] + *(const pair *)t->column[1] * from[1];
}

/* In f64 a rounded transition would move the poles, and the error would grow with the signal's
 * length. So what it leaves out is carried too. */
INLINE void carry_signal(int sections, const iir_cascade *given, carried_state *carried, real *rows,
                         int64_t pitch, int64_t width, int64_t chunks)
{
    const iir_cascade cascade = *given;
    pair value[MOST_CHUNKED_SECTIONS], drift[MOST_CHUNKED_SECTIONS], whole[MOST_CHUNKED_SECTIONS];
    for (int s = 0; s < sections; s++) {
        value[s] = *(pair *)carried[s].value;
        drift[s] = *(pair *)carried[s].drift;
    }
    for (int64_t c = 0; c < chunks; c++, rows += width) {
        const transition *t = cascade.transitions;
        for (int64_t s = 0; s < sections; s++, t++) {
            real *z0 = rows + 2 * s * pitch, *z1 = z0 + pitch;
            pair sum = {*z0, *z1};
            whole[s] = value[s];
            if (PRECISION == 64) whole[s] += drift[s];
            *z0 = (real)whole[s][0];
            *z1 = (real)(whole[s][1] - cascade.centres[s] * whole[s][0]);
            for (int from = 0; from < s; from++) sum = add_transition(sum, t++, whole[from]);
            if (PRECISION == 64)
                drift[s] = add_transition(
                    add_transition((pair){0, 0}, &cascade.remainders[s], value[s]), t, drift[s]);
            value[s] = add_transition(sum, t, value[s]);
        }
    }
    for (int s = 0; s < sections; s++) {
        *(pair *)carried[s].value = value[s];
        *(pair *)carried[s].drift = drift[s];
    }
}

static void carry(const iir_cascade *cascade, carried_state *carried, iir_rows rows, int64_t width,
                  int64_t chunks)
{
    for (int64_t w = 0; w < width; w++, carried += cascade->sections) {
        real *column = (real *)rows.start + w;
        if (cascade->sections == 1) /* its state stays in registers */
            carry_signal(1, cascade, carried, column, rows.pitch, width, chunks);
        else
            carry_signal(cascade->sections, cascade, carried, column, rows.pitch, width, chunks);
    }
}

const iir_kernels VARIANT(iir_kernels) = {LANES, filter, weigh, carry};
