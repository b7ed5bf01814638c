/* The stages that turn a smooth complex transform into any other, each written once for rows and
 * for tiles. */
#include "cpu/fft/kernels/interleaved.h"
#include "cpu/fft/kernels/parts.h"

#include <string.h>

/* What the lanes of a vector hold. */
typedef enum reach {
    ACROSS_LINES, /* element k of each line of a tile */
    ALONG_ROW,    /* elements of a row, from k */
    ONE_VALUE     /* element k of a row, in all of them: for what is left at its end */
} reach;

INLINE int64_t step_of(reach lanes)
{
    return lanes == ALONG_ROW ? LANES : 1;
}

INLINE cvec get(reach lanes, const real *line, int64_t k)
{
    if (lanes == ACROSS_LINES) return load_element(line + 2 * LANES * k);
    return lanes == ALONG_ROW ? load_interleaved(line + 2 * k) : load_broadcast(line + 2 * k);
}

INLINE void put(reach lanes, real *line, int64_t k, cvec x)
{
    if (lanes == ACROSS_LINES) {
        store_element(line + 2 * LANES * k, x);
    } else if (lanes == ALONG_ROW) {
        store_interleaved(line + 2 * k, x);
    } else {
        line[2 * k] = x.re[0];
        line[2 * k + 1] = x.im[0];
    }
}

/* Reverses the order of interleaved values. */
INLINE cvec reversed(cvec x)
{
    return (cvec){reverse_pairs(x.im), reverse_pairs(x.re)};
}

/* As get() and put(), for elements k, k - 1 and so on. */
INLINE cvec get_downwards(reach lanes, const real *line, int64_t k)
{
    if (lanes != ALONG_ROW) return get(lanes, line, k);
    cvec x = reversed(load_element(line + 2 * (k - LANES + 1)));
    return deinterleave(x.re, x.im);
}

INLINE void put_downwards(reach lanes, real *line, int64_t k, cvec x)
{
    if (lanes == ALONG_ROW)
        store_element(line + 2 * (k - LANES + 1), reversed(interleave(x)));
    else
        put(lanes, line, k, x);
}

INLINE cvec factor_at(reach lanes, const real *fine, const real *coarse, uint64_t k)
{
    reach table = lanes == ALONG_ROW ? ALONG_ROW : ONE_VALUE;
    if (!coarse) return get(table, fine, k);
    return nudge(get(ONE_VALUE, coarse, k / FACTOR_BLOCK), get(table, fine, k % FACTOR_BLOCK));
}

/* Both of these return the first item that was too near the end for a whole vector. */
INLINE int64_t multiply_items(reach lanes, const stage *self, const real *in, real *out, int64_t k,
                              int64_t end)
{
    const real *fine = self->fine, *coarse = self->coarse;
    real sign = self->conjugates ? -1 : 1;
    for (; k + step_of(lanes) <= end; k += step_of(lanes)) {
        cvec x = get(lanes, in, k);
        put(lanes, out, k, multiply((cvec){x.re, x.im * sign}, factor_at(lanes, fine, coarse, k)));
    }
    return k;
}

/* With a = in[k] and b = conj(in[n - k]), both ways between the transform of 2n reals and that of
 * their n pairs are out[k], conj(out[n - k]) = scale * (a + b) +- factor[k - 1] * (a - b). */
INLINE int64_t mirror_items(reach lanes, const stage *self, const real *in, real *out, int64_t i,
                            int64_t end)
{
    const real *fine = self->fine, *coarse = self->coarse;
    real scale = (real)self->scale;
    for (int64_t last = self->length - 1; i + step_of(lanes) <= end; i += step_of(lanes)) {
        cvec a = get(lanes, in, i + 1), b = conjugate(get_downwards(lanes, in, last - i));
        cvec even = times(add(a, b), scale);
        cvec odd = multiply(subtract(a, b), factor_at(lanes, fine, coarse, i));
        put(lanes, out, i + 1, add(even, odd));
        put_downwards(lanes, out, last - i, (cvec){even.re - odd.re, odd.im - even.im});
    }
    return i;
}

/* All of mirror_items() for wide phases, with a scale of 1/2. It spoils term 0. Loads and stores
 * are whole vectors counted from either end, so that they are aligned. What is left in the middle
 * takes one more step, which overlaps the others and so is read first. */
INLINE void mirror_wide(const stage *self, const real *in, real *out)
{
    const int64_t steps = self->length / LANES, top = 2 * self->length - LANES;
    const vec *phases = self->fine;
    vec middle_low = load(in + steps * LANES);
    vec middle_high =
        mirrored(load(in + top - steps * LANES), load(in + top - (steps - 1) * LANES));
    mirror_pairs(&middle_low, &middle_high, phases + 2 * steps);

    vec above = load(in + top), low = load(in), finished = mirrored(above, above);
    mirror_pairs(&low, &finished, phases);
    store(out, low);
    for (int64_t i = LANES; i < steps * LANES; i += LANES) {
        const vec below = load(in + top - i);
        vec high = mirrored(below, above);
        low = load(in + i);
        mirror_pairs(&low, &high, phases += 2);
        store(out + i, low);
        store(out + top - i + LANES, mirrored(finished, high));
        above = below;
        finished = high;
    }
    if (self->length % LANES >= PAIRS) store_reversed(out + top - steps * LANES + 2, middle_high);
    store(out + steps * LANES, middle_low);
    store(out + top - (steps - 1) * LANES, mirrored(finished, middle_high));
}

/* From here on `width` is the scalars in a real element: LANES in a tile, and 1 in a row. */
INLINE reach singly(int width)
{
    return width == 1 ? ONE_VALUE : ACROSS_LINES;
}

INLINE void multiply_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                           int64_t end)
{
    int64_t used = max_i64(begin, min_i64(end, self->length));
    if (width == 1) begin = multiply_items(ALONG_ROW, self, in, out, begin, used);
    multiply_items(singly(width), self, in, out, begin, used);
    if (used < end)
        memset(out + 2 * width * used, 0, (size_t)(end - used) * 2 * width * sizeof(real));
}

INLINE void mirror(int width, const stage *self, const real *in, real *out, int64_t begin,
                   int64_t end)
{
    if (width == 1 && self->is_wide) {
        mirror_wide(self, in, out);
        return;
    }
    end = min_i64(end, self->length / 2);
    if (width == 1) begin = mirror_items(ALONG_ROW, self, in, out, begin, end);
    mirror_items(singly(width), self, in, out, begin, end);
}

INLINE void unpack_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                         int64_t end)
{
    const cvec z = begin ? (cvec){0} : get(singly(width), in, 0);
    mirror(width, self, in, out, begin, end);
    if (begin) return;
    const real scale = 2 * (real)self->scale;
    put(singly(width), out, 0, (cvec){.re = (z.re + z.im) * scale});
    put(singly(width), out, self->length, (cvec){.re = (z.re - z.im) * scale});
}

INLINE void pack_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                       int64_t end)
{
    const vec first = begin ? (vec){0} : get(singly(width), in, 0).re;
    const vec last = begin ? (vec){0} : get(singly(width), in, self->length).re;
    mirror(width, self, in, out, begin, end);
    if (begin) return;
    put(singly(width), out, 0, times((cvec){first + last, first - last}, (real)self->scale));
}

INLINE void gather_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                         int64_t end)
{
    const int32_t *index = self->index;
    for (int64_t k = begin; k < end; k++)
        memcpy(out + 2 * width * k, in + 2 * width * (int64_t)index[k], sizeof(real) * 2 * width);
}

/* Element 0 is the sum of inputs 1 to `length`, and input 0 lies at `length`. That place takes
 * output 0, and element 0 becomes the constant term of all other outputs. */
INLINE void rader_ends_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                             int64_t end)
{
    (void)begin, (void)end;
    cvec sum = get(singly(width), in, 0), first = get(singly(width), in, self->length);
    cvec constant = subtract(first, times(sum, 1 / (real)self->length));
    put(singly(width), out, self->length, times(add(first, sum), (real)self->scale));
    put(singly(width), out, 0, times(constant, (real)self->scale));
}

INLINE void move_values(int width, const real *in, int64_t from_step, real *out, int64_t to_step,
                        int64_t count, real factor)
{
    for (int64_t i = 0; i < count; i++) {
        if (width == 1)
            out[i * to_step] = in[i * from_step] * factor;
        else
            store(out + i * to_step * width, load(in + i * from_step * width) * factor);
    }
}

INLINE void move_stage(int width, const stage *self, const real *in, real *out, int64_t begin,
                       int64_t end)
{
    for (const move_run *run = self->runs; run < self->runs + self->run_count; run++) {
        int64_t count = min_i64(end, run->count) - begin;
        if (count <= 0) continue;
        const real *from = in + (run->from + begin * run->from_step) * width;
        real *to = out + (run->to + begin * run->to_step) * width, factor = (real)run->factor;
        if (run->factor == 0)
            for (int64_t i = 0; i < count; i++)
                memset(to + i * run->to_step * width, 0, sizeof(real) * width);
        else if (width == 1 && run->from_step == 1 && run->to_step == 1)
            move_values(width, from, 1, to, 1, count, factor);
        else if (width == 1 && run->from_step == 2 && run->to_step == 1)
            move_values(width, from, 2, to, 1, count, factor);
        else if (width == 1 && run->from_step == 2 && run->to_step == -1)
            move_values(width, from, 2, to, -1, count, factor);
        else
            move_values(width, from, run->from_step, to, run->to_step, count, factor);
    }
}

#define DEFINE_STAGE(kind, name)                                                                   \
    static void name##_row(const stage *self, const void *in, void *out, int64_t begin,            \
                           int64_t end)                                                            \
    {                                                                                              \
        name##_stage(1, self, in, out, begin, end);                                                \
    }                                                                                              \
    static void name##_tile(const stage *self, const void *in, void *out, int64_t begin,           \
                            int64_t end)                                                           \
    {                                                                                              \
        name##_stage(LANES, self, in, out, begin, end);                                            \
    }
#define LIST_FOR_ROWS(kind, name) [kind] = name##_row,
#define LIST_FOR_TILES(kind, name) [kind] = name##_tile,

/* clang-format off */
#define EACH_STAGE(X)                                                                              \
    X(STAGE_MOVE, move) X(STAGE_MULTIPLY, multiply) X(STAGE_GATHER, gather)                        \
    X(STAGE_RADER_ENDS, rader_ends) X(STAGE_UNPACK, unpack) X(STAGE_PACK, pack)
/* clang-format on */

EACH_STAGE(DEFINE_STAGE)

stage_kernel *const VARIANT(row_stages)[STAGE_KERNELS] = {EACH_STAGE(LIST_FOR_ROWS)};
stage_kernel *const VARIANT(tile_stages)[STAGE_KERNELS] = {EACH_STAGE(LIST_FOR_TILES)};
