/* The passes over a split row, in which each lane has its own twiddles. */
#include "cpu/fft/kernels/butterflies.h"

#define HELD_RADIX                                                                                 \
    4 /* the one in most passes, whose twiddles fit in registers beside its values                 \
       */

struct legs {
    row_form form;
    const char *in, *factors;
    char *out;
    int64_t in_leg;
    pass_side row_side; /* the input of ROW_OPEN_PLANAR, and otherwise the output */
    const cvec *twiddles;
    bool holds_twiddles; /* they are in registers */
    const real *roots;   /* of a long pass */
    bool is_long;
    cvec *products; /* results that stay in registers, for ROW_MULTIPLY and ROW_OPEN_PLANAR */
    real scale;
    int64_t imag; /* from a planar row's real parts */
};

INLINE cvec twiddled(const legs *at, int j, cvec x)
{
    if (j == 0) return x;
    if (at->is_long)
        return multiply(
            x, nudge(load_broadcast(at->roots + 2 * (j - 1)), load_element(at->twiddles + j - 1)));
    return multiply(x,
                    at->holds_twiddles ? at->twiddles[j - 1] : load_element(at->twiddles + j - 1));
}

INLINE cvec get(const legs *at, int j)
{
    if (at->form == ROW_BACK && at->products) return at->products[j];
    if (at->form == ROW_OPEN_PLANAR) {
        const char *from = at->in + leg_offset(&at->row_side, j);
        return (cvec){load(from), load(from + at->imag)};
    }
    cvec x = load_element(at->in + j * at->in_leg);
    if (at->form == ROW_BACK) return x;
    return j == 0 && (at->form == ROW_LAST || at->form == ROW_LAST_PLANAR) ? times(x, at->scale)
                                                                           : twiddled(at, j, x);
}

INLINE void put(const legs *at, int k, cvec x)
{
    if (at->form == ROW_OPEN_PLANAR) {
        at->products[k] = x;
        return;
    }
    char *to = at->out + leg_offset(&at->row_side, k);
    switch (at->form) {
    case ROW_LAST: store_interleaved(to, x); break;
    case ROW_LAST_PLANAR:
        store(to, SHUFFLE(x.re, x.re, LANE_OF));
        store(to + at->imag, SHUFFLE(x.im, x.im, LANE_OF));
        break;
    case ROW_BACK: store_element(at->out + k * at->in_leg, twiddled(at, k, x)); break;
    case ROW_MULTIPLY:
        at->products[k] = exchanged(multiply(x, load_interleaved(at->factors + k * at->in_leg)));
        break;
    default: store_element(to, x); break;
    }
}

/* Takes the same butterfly of each block in turn, so that its twiddles are loaded once. */
INLINE void run_across_blocks(int radix, row_form form, const butterfly_pass *pass, char *out,
                              int64_t blocks, lookahead *ahead)
{
    const cvec *twiddles = pass->twiddles;
    const int64_t pitch = pass->in.repeat;
    cvec held[HELD_RADIX - 1];
    legs at = {form, .in_leg = pass->in.leg, pass->out, held, .holds_twiddles = true};
    for (const char *end = out + pass->count * sizeof(cvec); out < end; out += sizeof(cvec)) {
        UNROLLED for (int j = 1; j < radix; j++) held[j - 1] = load_element(twiddles++);
        at.out = out;
        for (int64_t left = blocks; left; left--, at.out += pitch) {
            look_ahead(ahead, radix * (int64_t)sizeof(cvec));
            OPAQUE(at.out);
            at.in = at.out;
            butterfly(radix, 1, &at);
        }
    }
}

/* A factor a of 0 stands for the pass's own prime radix. */
INLINE void run_pass(int a, int b, row_form form, const butterfly_pass *pass, const char *in,
                     char *out, int64_t repeats, lookahead *ahead)
{
    const int radix = a ? a * b : pass->radix;
    const bool is_long = form == ROW_LONG_NEXT || form == ROW_LONG_LAST;
    const bool has_blocks = form == ROW_NEXT || form == ROW_BACK;
    if (has_blocks && a * b == HELD_RADIX && repeats > 2) {
        run_across_blocks(HELD_RADIX, form, pass, out, repeats, ahead);
        return;
    }
    const int64_t bytes = pass->count * (int64_t)sizeof(cvec), skip = pass->in.repeat - bytes;
    const cvec *twiddles = pass->twiddles;
    if (is_long) form = form == ROW_LONG_NEXT ? ROW_NEXT : ROW_LAST;
    cvec products[MAX_FIXED_RADIX];
    legs at = {.factors = in,
               .in_leg = pass->in.leg,
               .row_side = pass->out,
               .roots = pass->roots,
               .is_long = is_long,
               .products = form == ROW_MULTIPLY ? products : NULL,
               .scale = (real)pass->scale};
    do {
        at.twiddles = twiddles;
        const char *end = out + bytes;
        do {
            look_ahead(ahead, radix * (int64_t)sizeof(cvec));
            OPAQUE(out);
            if (form == ROW_LAST || form == ROW_MULTIPLY) OPAQUE(in);
            if (is_long) OPAQUE(at.roots);
            at.form = form;
            at.in = form == ROW_LAST ? in : out;
            at.factors = in;
            at.out = out;
            if (a)
                butterfly(a, b, &at);
            else
                prime_butterfly(radix, pass->roots, &at);
            if (form == ROW_MULTIPLY) {
                OPAQUE(at.twiddles);
                at.form = ROW_BACK;
                butterfly(a, b, &at);
            }
            in += sizeof(cvec);
            out += sizeof(cvec);
            at.twiddles += radix - 1;
            if (is_long && at.twiddles == twiddles + TWIDDLE_GROUP * (radix - 1)) {
                at.twiddles = twiddles;
                at.roots += 2 * (radix - 1);
            }
        } while (out < end);
        out += skip;
    } while (has_blocks && --repeats);
}

/* The last columns overlap those before them where they are not a whole vector. */
INLINE void open_planar(int radix, const butterfly_pass *pass, const char *row, char *split,
                        int64_t imag)
{
    cvec x[MAX_FIXED_RADIX];
    legs at = {ROW_OPEN_PLANAR, .row_side = pass->in, .products = x, .imag = imag};
    const int32_t *position = pass->position;
    for (int64_t column = 0, last = pass->count - LANES;; column = min_i64(column + LANES, last)) {
        at.in = row + column * sizeof(real);
        OPAQUE(at.in);
        butterfly(4, radix / 4, &at);
        UNROLLED for (int i = 0; i < 2 * radix / LANES; i++)
        {
            vec v[LANES];
            UNROLLED for (int lane = 0; lane < LANES; lane++)
            {
                const cvec *value = &x[i / 2 * LANES + value_in(lane)];
                v[lane] = i % 2 ? value->im : value->re;
            }
            transpose(v);
            UNROLLED for (int lane = 0; lane < LANES; lane++)
                store(split + (2 * (int64_t)position[column + lane] + i) * sizeof(vec), v[lane]);
        }
        if (column == last) break;
    }
}

INLINE void last_planar(int a, int b, const butterfly_pass *pass, const char *split, char *row,
                        int64_t imag)
{
    legs at = {ROW_LAST_PLANAR,
               split,
               .out = row,
               pass->in.leg,
               pass->out,
               pass->twiddles,
               .scale = (real)pass->scale,
               .imag = imag};
    for (int64_t left = pass->count; left; left--) {
        OPAQUE(at.in);
        OPAQUE(at.out);
        butterfly(a, b, &at);
        at.in += sizeof(cvec);
        at.out += sizeof(vec);
        at.twiddles += a * b - 1;
    }
}

#define DEFINE_PLANAR(name, radix, ...)                                                            \
    static void name##_##radix(const butterfly_pass *pass, const char *in, char *out,              \
                               int64_t imag, lookahead *ahead)                                     \
    {                                                                                              \
        (void)ahead;                                                                               \
        name(__VA_ARGS__, pass, in, out, imag);                                                    \
    }
#define DEFINE_OPEN_PLANAR(radix) DEFINE_PLANAR(open_planar, radix, radix)
#define LIST_LAST_PLANAR(name, radix, a, b) [radix][ROW_LAST_PLANAR] = name##_##radix,

#define DEFINE_PASS(form, radix, a, b)                                                             \
    static void form##_##radix(const butterfly_pass *pass, const char *in, char *out,              \
                               int64_t repeats, lookahead *ahead)                                  \
    {                                                                                              \
        run_pass(a, b, form, pass, in, out, repeats, ahead);                                       \
    }
#define LIST_PASS(form, radix, a, b) [radix][form] = form##_##radix,
#define LIST_ENDS(radix)                                                                           \
    [radix][ROW_OPEN] = VARIANT(open_##radix), [radix][ROW_CLOSE] = VARIANT(close_##radix),        \
    [radix][ROW_OPEN_PLANAR] = open_planar_##radix,

/* Radices fall from pass to pass, so the last is seldom large. */
/* clang-format off */
#define LEAST_RADICES(X, form) X(form, 2, 2, 1) X(form, 3, 3, 1) X(form, 4, 4, 1) X(form, 5, 5, 1)
#define SMALL_RADICES(X, form) LEAST_RADICES(X, form) X(form, 8, 4, 2)
#define MEDIUM_RADICES(X, form)                                                                    \
    SMALL_RADICES(X, form) X(form, 6, 3, 2) X(form, 7, 7, 1) X(form, 9, 3, 3) X(form, 10, 5, 2)
#define ALL_RADICES(X, form)                                                                       \
    MEDIUM_RADICES(X, form) X(form, 11, 11, 1) X(form, 13, 13, 1) X(form, 0, 0, 1)
#define EACH_PASS(X)                                                                               \
    ALL_RADICES(X, ROW_NEXT) ALL_RADICES(X, ROW_LAST) MEDIUM_RADICES(X, ROW_BACK)                  \
    SMALL_RADICES(X, ROW_MULTIPLY) LEAST_RADICES(X, ROW_LONG_NEXT) LEAST_RADICES(X, ROW_LONG_LAST)
/* clang-format on */

EACH_PASS(DEFINE_PASS)
EACH_OPENING_RADIX(DEFINE_OPEN_PLANAR)
SMALL_RADICES(DEFINE_PLANAR, last_planar)

pass_kernel *const VARIANT(row_kernels)[MAX_FIXED_RADIX + 1][ROW_FORMS] = {
    EACH_PASS(LIST_PASS) EACH_OPENING_RADIX(LIST_ENDS)
        SMALL_RADICES(LIST_LAST_PLANAR, last_planar)};
