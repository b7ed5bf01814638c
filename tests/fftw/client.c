/* A program of FFTW's users. It runs seeded random problems through every planner, and writes each
 * result to standard output as a count and that many doubles. Its argument is how many rounds. */
#include <fftw3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef SINGLE_PRECISION
#define X(name) fftwf_##name
typedef float real;
#else
#define X(name) fftw_##name
typedef double real;
#endif

enum { C2C, R2C, C2R, R2R, FAMILIES };
enum { MOST_DIMENSIONS = 11, ROOM = 1 << 20, MIDDLE = ROOM / 4, IMAGINARY = ROOM / 2 };

static real *in, *out, *new_in, *new_out;
static double result[ROOM];
static int64_t result_count;

static int draw(int least, int most)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return least + (int)(state >> 33) % (most - least + 1);
}

static void fill(real *data, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++) data[i] = (real)draw(-1000, 1000) / 1024;
}

static void emit(X(plan) plan)
{
    if (!plan) exit(3);
    fwrite(&result_count, sizeof result_count, 1, stdout);
    fwrite(result, sizeof *result, (size_t)result_count, stdout);
    result_count = 0;
    X(destroy_plan)(plan);
}

static X(r2r_kind) draw_kind(int64_t n)
{
    X(r2r_kind) kind = (X(r2r_kind))draw(FFTW_R2HC, FFTW_RODFT11);
    return kind == FFTW_REDFT00 && n == 1 ? FFTW_DHT : kind;
}

/* ---- The guru interface ---- */

typedef struct guru {
    int family, rank, loops, sign;
    bool is_split;
    X(iodim64) dims[MOST_DIMENSIONS]; /* the loops come first */
    X(r2r_kind) kinds[MOST_DIMENSIONS];
} guru;

static bool is_complex(const guru *g, bool is_output)
{
    return g->family == C2C || g->family == (is_output ? R2C : C2R);
}

static ptrdiff_t stored(const guru *g, int d, bool is_output)
{
    bool is_halved =
        g->family != C2C && is_complex(g, is_output) && g->rank && d == g->loops + g->rank - 1;
    return is_halved ? g->dims[d].n / 2 + 1 : g->dims[d].n;
}

/* Nests the dimensions from a random one round, and returns the scalars spanned. Only loops run
 * backwards: FFTW 3.3.10 can recurse without end when a transformed dimension does. */
static ptrdiff_t draw_strides(guru *g, bool is_output)
{
    int count = g->loops + g->rank, start = draw(0, MOST_DIMENSIONS);
    ptrdiff_t step = draw(1, 2);
    for (int i = count - 1; i >= 0; i--) {
        int d = (start + i) % count;
        *(is_output ? &g->dims[d].os : &g->dims[d].is) = draw(0, 3) || d >= g->loops ? step : -step;
        step = step * stored(g, d, is_output) + (count < 5 ? draw(0, 1) : 0);
    }
    return 2 * step;
}

static void collect(const guru *g, int d, const real *at)
{
    bool is_interleaved = is_complex(g, true) && !g->is_split;
    if (d < g->loops + g->rank) {
        for (ptrdiff_t i = 0; i < stored(g, d, true); i++)
            collect(g, d + 1, at + i * g->dims[d].os * (is_interleaved ? 2 : 1));
        return;
    }
    result[result_count++] = at[0];
    if (is_complex(g, true)) result[result_count++] = at[is_interleaved ? 1 : IMAGINARY];
}

#define PLAN_GURU(name, g, dims, i, o)                                                             \
    ((g)->family == R2R                                                                            \
         ? X(plan_##name##_r2r)(SHAPE(g, dims), i, o, (g)->kinds + (g)->loops, FLAGS)              \
     : (g)->is_split ? PLAN_SPLIT(name, g, dims, i, o)                                             \
     : (g)->family == C2C                                                                          \
         ? X(plan_##name##_dft)(SHAPE(g, dims), PAIRS(i), PAIRS(o), (g)->sign, FLAGS)              \
     : (g)->family == R2C ? X(plan_##name##_dft_r2c)(SHAPE(g, dims), i, PAIRS(o), FLAGS)           \
                          : X(plan_##name##_dft_c2r)(SHAPE(g, dims), PAIRS(i), o, FLAGS))
#define PLAN_SPLIT(name, g, dims, i, o)                                                             \
    ((g)->family == C2C   ? X(plan_##name##_split_dft)(SHAPE(g, dims), PLANES(i), PLANES(o), FLAGS) \
     : (g)->family == R2C ? X(plan_##name##_split_dft_r2c)(SHAPE(g, dims), i, PLANES(o), FLAGS)     \
                          : X(plan_##name##_split_dft_c2r)(SHAPE(g, dims), PLANES(i), o, FLAGS))
#define SHAPE(g, dims) (g)->rank, (dims) + (g)->loops, (g)->loops, dims
#define PAIRS(data) ((X(complex) *)(data))
#define PLANES(data) (data), (data) + IMAGINARY
#define FLAGS FFTW_ESTIMATE

static void execute_on(const guru *g, X(plan) plan, real *from, real *to)
{
    switch (g->family + (g->is_split && g->family != R2R ? FAMILIES : 0)) {
    case C2C: X(execute_dft)(plan, PAIRS(from), PAIRS(to)); break;
    case R2C: X(execute_dft_r2c)(plan, from, PAIRS(to)); break;
    case C2R: X(execute_dft_c2r)(plan, PAIRS(from), to); break;
    case R2R: X(execute_r2r)(plan, from, to); break;
    case FAMILIES + C2C: X(execute_split_dft)(plan, PLANES(from), PLANES(to)); break;
    case FAMILIES + R2C: X(execute_split_dft_r2c)(plan, from, PLANES(to)); break;
    default: X(execute_split_dft_c2r)(plan, PLANES(from), to); break;
    }
}

static void run_guru(int round)
{
    bool has_many = round % 10 == 9;
    guru g = {.family = draw(C2C, R2R),
              .is_split = draw(0, 1),
              .sign = draw(0, 1) ? FFTW_FORWARD : FFTW_BACKWARD};
    g.rank = has_many ? draw(6, 9) : draw(0, 3);
    g.loops = has_many ? 2 : draw(0, 2);
    int count = g.rank + g.loops;
    for (int d = 0; d < count; d++) {
        g.dims[d].n = has_many ? 2 + (d == count - 1) : draw(1, count < 3 ? 40 : 6);
        g.kinds[d] = d && round % 2 && g.dims[d].n > 1 ? g.kinds[d - 1] : draw_kind(g.dims[d].n);
    }
    ptrdiff_t span = draw_strides(&g, false);
    draw_strides(&g, true);
    bool in_place = (g.family == C2C || g.family == R2R) && draw(0, 2) == 0,
         uses_new_arrays = draw(0, 1);
    X(iodim) narrow[MOST_DIMENSIONS];
    for (int d = 0; d < count; d++) {
        if (in_place) g.dims[d].os = g.dims[d].is;
        /* FFTW may overwrite the input of the other families, so only these can repeat it. */
        if (!in_place && g.family <= R2C && draw(0, 9) == 0) g.dims[d].is = 0;
        narrow[d] = (X(iodim)){(int)g.dims[d].n, (int)g.dims[d].is, (int)g.dims[d].os};
    }
    real *from = in + MIDDLE, *to = in_place ? from : out + MIDDLE;
    X(plan)
    plan = draw(0, 1) ? PLAN_GURU(guru64, &g, g.dims, from, to)
                      : PLAN_GURU(guru, &g, narrow, from, to);
    if (uses_new_arrays) {
        from = new_in + MIDDLE;
        to = in_place ? from : new_out + MIDDLE;
    }
    fill(from - span, 2 * span);
    fill(from + IMAGINARY - span, 2 * span);
    if (plan && uses_new_arrays) execute_on(&g, plan, from, to);
    if (plan && !uses_new_arrays) X(execute)(plan);
    collect(&g, 0, to);
    emit(plan);
}

/* Rank 0 transposes matrices of tuples. The sides have a large common divisor, or need not. */
static void run_transposes(void)
{
    ptrdiff_t common = draw(0, 1) ? draw(1, 12) : 1, tuple = draw(0, 2) ? 1 : draw(2, 5);
    ptrdiff_t rows = common * draw(1, 70 / (int)common),
              columns = common * draw(1, 70 / (int)common);
    if (draw(0, 3) == 0) columns = rows;
    ptrdiff_t matrix = rows * columns * tuple;
    guru g = {draw(0, 1) ? C2C : R2R, 0, 4, FFTW_FORWARD,
              .dims = {{rows, columns * tuple, tuple},
                       {draw(1, 2), matrix, matrix},
                       {columns, tuple, rows * tuple},
                       {tuple, 1, 1}}};
    real *to = draw(0, 2) ? in : out;
    X(plan) plan = PLAN_GURU(guru64, &g, g.dims, in, to);
    fill(in, 4 * matrix);
    if (plan) X(execute)(plan);
    collect(&g, 0, to);
    emit(plan);
}

/* ---- The advanced and basic interfaces ---- */

enum { SPAN = 8192 };

/* All of the output is compared, its gaps too, except for the padding of rows of `row` scalars. */
static void run_whole(X(plan) plan, real *to, int row, int used)
{
    fill(in, SPAN);
    fill(out, SPAN);
    if (plan) X(execute)(plan);
    for (int i = 0; i < SPAN; i++)
        if (i % row < used) result[result_count++] = to[i];
    emit(plan);
}

static void run_advanced(void)
{
    int n[] = {draw(2, 7), draw(2, 9)}, in_room[] = {7, draw(9, 11)}, out_room[] = {7, draw(9, 11)};
    const int *inembed = draw(0, 1) ? in_room : NULL, *onembed = draw(0, 1) ? out_room : NULL;
    int howmany = draw(0, 4), rank = draw(1, 2), is = draw(1, 2), os = draw(4, 5);
    X(r2r_kind) kinds[] = {draw_kind(2), draw_kind(2)};
#define MANY(from, to) rank, n, howmany, from, inembed, is, 200, to, onembed, os, 1
    run_whole(X(plan_many_dft)(MANY(PAIRS(in), PAIRS(out)), FFTW_BACKWARD, FLAGS), out, 1, 1);
    run_whole(X(plan_many_dft_r2c)(MANY(in, PAIRS(out)), FLAGS), out, 1, 1);
    run_whole(X(plan_many_dft_c2r)(MANY(PAIRS(in), out), FLAGS), out, 1, 1);
    run_whole(X(plan_many_r2r)(MANY(in, out), kinds, FLAGS), out, 1, 1);
}

static void run_basic(void)
{
    int a = draw(2, 5), b = draw(2, 7), c = draw(2, 33), padded = 2 * (c / 2 + 1);
    X(r2r_kind) p = draw_kind(a), q = draw_kind(b), r = draw_kind(c);
    real *to = draw(0, 1) ? in : out;
    int row = to == in ? padded : c;
    run_whole(X(plan_dft_1d)(c, PAIRS(in), PAIRS(to), FFTW_FORWARD, FLAGS), to, 1, 1);
    run_whole(X(plan_dft_2d)(b, c, PAIRS(in), PAIRS(to), FFTW_BACKWARD, FLAGS), to, 1, 1);
    run_whole(X(plan_dft_3d)(a, b, c, PAIRS(in), PAIRS(to), FFTW_FORWARD, FLAGS), to, 1, 1);
    run_whole(X(plan_dft_r2c_1d)(c, in, PAIRS(to), FLAGS), to, 1, 1);
    run_whole(X(plan_dft_r2c_2d)(b, c, in, PAIRS(to), FLAGS), to, 1, 1);
    run_whole(X(plan_dft_r2c_3d)(a, b, c, in, PAIRS(to), FLAGS), to, 1, 1);
    run_whole(X(plan_dft_c2r_1d)(c, PAIRS(in), to, FLAGS), to, row, c);
    run_whole(X(plan_dft_c2r_2d)(b, c, PAIRS(in), to, FLAGS), to, row, c);
    run_whole(X(plan_dft_c2r_3d)(a, b, c, PAIRS(in), to, FLAGS), to, row, c);
    run_whole(X(plan_r2r_1d)(c, in, to, r, FLAGS), to, 1, 1);
    run_whole(X(plan_r2r_2d)(b, c, in, to, q, r, FLAGS), to, 1, 1);
    run_whole(X(plan_r2r_3d)(a, b, c, in, to, p, q, r, FLAGS), to, 1, 1);
}

int main(int argc, char **argv)
{
    real *arrays = X(alloc_real)(4 * (size_t)ROOM);
    if (argc != 2 || !arrays) return 2;
    in = arrays;
    out = in + ROOM;
    new_in = out + ROOM;
    new_out = new_in + ROOM;
    fprintf(stderr, "%s\n", X(version));
    for (int round = 0; round < strtol(argv[1], NULL, 10); round++) {
        run_guru(round);
        if (round % 4 == 3) run_transposes();
        if (round % 20 == 19) run_advanced();
        if (round % 20 == 19) run_basic();
    }
    X(free)(arrays);
    X(cleanup)();
    return 0;
}
