/* FFTW's basic, advanced and guru planners, each reduced to a problem. */
#include "problem.h"

static problem start_problem(family kind, int sign, bool is_split)
{
    bool inverse = kind == COMPLEX_TO_REAL || (kind == COMPLEX && sign != FFTW_FORWARD);
    return (problem){kind, inverse ? EPI_INVERSE : EPI_FORWARD, .is_split = is_split};
}

static void append(problem *task, dimension next)
{
    if (task->count < MAX_DIMENSIONS)
        task->dimension[task->count++] = next;
    else
        task->is_invalid = true;
}

/* Loops are added first. */
static void add_loop(problem *task, int64_t n, int64_t in_stride, int64_t out_stride)
{
    task->is_invalid |= n < 0;
    if (n != 1) append(task, (dimension){n, in_stride, out_stride, 0});
    task->loops = task->count;
}

/* A length of 1 changes nothing, unless it is halved or a cosine or sine transform doubles it. */
static void add_axis(problem *task, dimension axis, bool is_last)
{
    task->is_invalid |= axis.n < 1 || axis.kind < FFTW_R2HC || axis.kind > FFTW_RODFT11;
    if (axis.n != 1 || is_last || axis.kind > FFTW_DHT) append(task, axis);
}

/* A transform of rank 0 is a copy, and so is a DFT of length 1. */
static X(plan) finish(problem *task, int rank, arrays data, unsigned flags)
{
    if (rank == 0) append(task, (dimension){1, 1, 1, FFTW_R2HC});
    return rank < 0 || task->is_invalid ? NULL : plan_problem(task, data, flags);
}

/* ---- Guru ---- */

#define DEFINE_GURU(guru, iodim)                                                                   \
    static X(plan) plan_##guru(problem task, int rank, const X(iodim) * dims, int howmany_rank,    \
                               const X(iodim) * howmany, const X(r2r_kind) * kinds, arrays data,   \
                               unsigned flags)                                                     \
    {                                                                                              \
        task.is_invalid = howmany_rank < 0;                                                        \
        for (int i = 0; i < howmany_rank; i++)                                                     \
            add_loop(&task, howmany[i].n, howmany[i].is, howmany[i].os);                           \
        for (int i = 0; i < rank; i++)                                                             \
            add_axis(&task, (dimension){dims[i].n, dims[i].is, dims[i].os, kinds ? kinds[i] : 0},  \
                     i == rank - 1);                                                               \
        return finish(&task, rank, data, flags);                                                   \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_##guru##_dft)                                                                           \
    (SHAPE(iodim), X(complex) * in, X(complex) * out, int sign, unsigned flags)                    \
    {                                                                                              \
        return PLAN(guru, start_problem(COMPLEX, sign, false), NULL, in, out, NULL, NULL);         \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_##guru##_split_dft)                                                                     \
    (SHAPE(iodim), real * ri, real * ii, real * ro, real * io, unsigned flags)                     \
    {                                                                                              \
        return PLAN(guru, start_problem(COMPLEX, FFTW_FORWARD, true), NULL, ri, ro, ii, io);       \
    }                                                                                              \
    X(plan) X(plan_##guru##_dft_r2c)(SHAPE(iodim), real * in, X(complex) * out, unsigned flags)    \
    {                                                                                              \
        return PLAN(guru, start_problem(REAL_TO_COMPLEX, 0, false), NULL, in, out, NULL, NULL);    \
    }                                                                                              \
    X(plan) X(plan_##guru##_dft_c2r)(SHAPE(iodim), X(complex) * in, real * out, unsigned flags)    \
    {                                                                                              \
        return PLAN(guru, start_problem(COMPLEX_TO_REAL, 0, false), NULL, in, out, NULL, NULL);    \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_##guru##_split_dft_r2c)(SHAPE(iodim), real * in, real * ro, real * io, unsigned flags)  \
    {                                                                                              \
        return PLAN(guru, start_problem(REAL_TO_COMPLEX, 0, true), NULL, in, ro, NULL, io);        \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_##guru##_split_dft_c2r)(SHAPE(iodim), real * ri, real * ii, real * out, unsigned flags) \
    {                                                                                              \
        return PLAN(guru, start_problem(COMPLEX_TO_REAL, 0, true), NULL, ri, out, ii, NULL);       \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_##guru##_r2r)                                                                           \
    (SHAPE(iodim), real * in, real * out, const X(r2r_kind) * kind, unsigned flags)                \
    {                                                                                              \
        return PLAN(guru, start_problem(REAL_TO_REAL, 0, false), kind, in, out, NULL, NULL);       \
    }

#define SHAPE(iodim)                                                                               \
    int rank, const X(iodim) * dims, int howmany_rank, const X(iodim) * howmany_dims
#define PLAN(guru, task, kinds, ...)                                                               \
    plan_##guru(task, rank, dims, howmany_rank, howmany_dims, kinds, (arrays){__VA_ARGS__}, flags)

DEFINE_GURU(guru, iodim)
DEFINE_GURU(guru64, iodim64)

/* ---- Advanced ---- */

typedef struct embedding {
    const int *embed;
    int stride, distance;
} embedding;

/* With no `embed`, a real transform's last dimension is as the basic interface has it. */
static int64_t embedded_stride(const problem *task, bool is_complex, bool in_place, embedding side,
                               int rank, const int *n, int axis, bool *overflows)
{
    bool is_halved = task->family == REAL_TO_COMPLEX || task->family == COMPLEX_TO_REAL;
    int64_t stride = side.stride;
    for (int d = rank - 1; d > axis; d--) {
        int64_t length = side.embed ? side.embed[d] : n[d];
        if (!side.embed && is_halved && d == rank - 1 && (is_complex || in_place))
            length = (length / 2 + 1) * (is_complex ? 1 : 2);
        *overflows |= __builtin_mul_overflow(stride, length, &stride);
    }
    return stride;
}

static X(plan)
    plan_many(problem task, int rank, const int *n, int howmany, void *in, embedding from,
              void *out, embedding to, const X(r2r_kind) * kinds, unsigned flags)
{
    add_loop(&task, howmany, from.distance, to.distance);
    for (int i = 0; i < rank; i++) {
        dimension axis = {.n = n[i], .kind = kinds ? kinds[i] : 0};
        axis.in_stride = embedded_stride(&task, input_is_complex(&task), in == out, from, rank, n,
                                         i, &task.is_invalid);
        axis.out_stride = embedded_stride(&task, output_is_complex(&task), in == out, to, rank, n,
                                          i, &task.is_invalid);
        add_axis(&task, axis, i == rank - 1);
    }
    return finish(&task, rank, (arrays){.in = in, .out = out}, flags);
}

#define MANY(in_type, out_type)                                                                    \
    int rank, const int *n, int howmany, in_type(*in), const int *inembed, int istride, int idist, \
        out_type(*out), const int *onembed, int ostride, int odist
#define PLAN_MANY(kind, sign, kinds)                                                               \
    plan_many(start_problem(kind, sign, false), rank, n, howmany, in,                              \
              (embedding){inembed, istride, idist}, out, (embedding){onembed, ostride, odist},     \
              kinds, flags)

X(plan) X(plan_many_dft)(MANY(X(complex), X(complex)), int sign, unsigned flags)
{
    return PLAN_MANY(COMPLEX, sign, NULL);
}

X(plan) X(plan_many_dft_r2c)(MANY(real, X(complex)), unsigned flags)
{
    return PLAN_MANY(REAL_TO_COMPLEX, 0, NULL);
}

X(plan) X(plan_many_dft_c2r)(MANY(X(complex), real), unsigned flags)
{
    return PLAN_MANY(COMPLEX_TO_REAL, 0, NULL);
}

X(plan) X(plan_many_r2r)(MANY(real, real), const X(r2r_kind) * kind, unsigned flags)
{
    return PLAN_MANY(REAL_TO_REAL, 0, kind);
}

/* ---- Basic ---- */

#define ONE_PACKED_ARRAY 1, in, NULL, 1, 0, out, NULL, 1, 0

X(plan)
X(plan_dft)(int rank, const int *n, X(complex) * in, X(complex) * out, int sign, unsigned flags)
{
    return X(plan_many_dft)(rank, n, ONE_PACKED_ARRAY, sign, flags);
}

X(plan) X(plan_dft_r2c)(int rank, const int *n, real *in, X(complex) * out, unsigned flags)
{
    return X(plan_many_dft_r2c)(rank, n, ONE_PACKED_ARRAY, flags);
}

X(plan) X(plan_dft_c2r)(int rank, const int *n, X(complex) * in, real *out, unsigned flags)
{
    return X(plan_many_dft_c2r)(rank, n, ONE_PACKED_ARRAY, flags);
}

X(plan)
X(plan_r2r)(int rank, const int *n, real *in, real *out, const X(r2r_kind) * kind, unsigned flags)
{
    return X(plan_many_r2r)(rank, n, ONE_PACKED_ARRAY, kind, flags);
}

/* EACH_n(type name) declares n numbered parameters, and EACH_n(name) lists them. */
#define EACH_1(name) name##0
#define EACH_2(name) name##0, name##1
#define EACH_3(name) name##0, name##1, name##2

#define DEFINE_BASIC(rank)                                                                         \
    X(plan)                                                                                        \
    X(plan_dft_##rank##d)                                                                          \
    (EACH_##rank(int n), X(complex) * in, X(complex) * out, int sign, unsigned flags)              \
    {                                                                                              \
        return X(plan_dft)(rank, (int[]){EACH_##rank(n)}, in, out, sign, flags);                   \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_dft_r2c_##rank##d)(EACH_##rank(int n), real * in, X(complex) * out, unsigned flags)     \
    {                                                                                              \
        return X(plan_dft_r2c)(rank, (int[]){EACH_##rank(n)}, in, out, flags);                     \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_dft_c2r_##rank##d)(EACH_##rank(int n), X(complex) * in, real * out, unsigned flags)     \
    {                                                                                              \
        return X(plan_dft_c2r)(rank, (int[]){EACH_##rank(n)}, in, out, flags);                     \
    }                                                                                              \
    X(plan)                                                                                        \
    X(plan_r2r_##rank##d)                                                                          \
    (EACH_##rank(int n), real * in, real * out, EACH_##rank(X(r2r_kind) kind), unsigned flags)     \
    {                                                                                              \
        return X(plan_r2r)(rank, (int[]){EACH_##rank(n)}, in, out,                                 \
                           (X(r2r_kind)[]){EACH_##rank(kind)}, flags);                             \
    }

DEFINE_BASIC(1)
DEFINE_BASIC(2)
DEFINE_BASIC(3)
