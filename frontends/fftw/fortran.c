/* FFTW's legacy Fortran interface, on top of its C interface. Every argument is passed by address,
 * a result becomes the first argument, and dimensions are listed with the fastest one first. */
#include "fortran.h"
#include "problem.h"

_Static_assert(sizeof(X(r2r_kind)) == sizeof(int), "kinds are passed as Fortran's integers");

/* A rank that the lists below cannot hold becomes -1, for which the C planners return NULL. */
static int usable(const int *rank)
{
    return *rank <= MAX_DIMENSIONS ? *rank : -1;
}

static const int *reverse(const int *rank, const int *from, int *to)
{
    for (int i = 0; i < usable(rank); i++) to[i] = from[*rank - 1 - i];
    return to;
}

static const X(iodim) *
    zip(const int *rank, const int *n, const int *in_stride, const int *out_stride, X(iodim) * to)
{
    for (int i = 0; i < usable(rank); i++) to[i] = (X(iodim)){n[i], in_stride[i], out_stride[i]};
    return to;
}

#define REVERSED(list) reverse(rank, list, (int[MAX_DIMENSIONS]){0})
#define ZIPPED(rank, ...) usable(rank), zip(rank, __VA_ARGS__, (X(iodim)[MAX_DIMENSIONS]){{0}})
#define KINDS ((const X(r2r_kind) *)REVERSED(kinds))
#define FLAGS ((unsigned)*flags)

/* ---- Planners ----
 * Each ..._PARAMETERS macro declares a shape as Fortran passes it, and the macro after it gives
 * that shape as C's arguments. The arrays have no type here, as they have none in Fortran. */

#define PLANNER(name, ...) SUBROUTINE(plan_##name, X(plan) * plan, __VA_ARGS__, const int *flags)

#define BASIC_PARAMETERS const int *rank, const int *n, void *in, void *out
#define BASIC usable(rank), REVERSED(n), in, out

#define PARAMETERS_1D const int *n0, void *in, void *out
#define SHAPE_1D *n0, in, out
#define PARAMETERS_2D const int *n0, const int *n1, void *in, void *out
#define SHAPE_2D *n1, *n0, in, out
#define PARAMETERS_3D const int *n0, const int *n1, const int *n2, void *in, void *out
#define SHAPE_3D *n2, *n1, *n0, in, out

#define MANY_PARAMETERS                                                                            \
    const int *rank, const int *n, const int *howmany, void *in, const int *inembed,               \
        const int *istride, const int *idist, void *out, const int *onembed, const int *ostride,   \
        const int *odist
#define MANY                                                                                       \
    usable(rank), REVERSED(n), *howmany, in, REVERSED(inembed), *istride, *idist, out,             \
        REVERSED(onembed), *ostride, *odist

/* The guru's dimensions have explicit strides, and are not reversed. */
#define GURU_PARAMETERS                                                                            \
    const int *rank, const int *n, const int *is, const int *os, const int *loop_rank,             \
        const int *loop_n, const int *loop_is, const int *loop_os
#define GURU ZIPPED(rank, n, is, os), ZIPPED(loop_rank, loop_n, loop_is, loop_os)

/* The complex planner of one shape, and its two real ones. */
#define DFT_PLANNERS(before, after, parameters, ...)                                               \
    PLANNER(before##dft##after, UNPACK parameters, const int *sign)                                \
    {                                                                                              \
        *plan = X(plan_##before##dft##after)(__VA_ARGS__, *sign, FLAGS);                           \
    }                                                                                              \
    PLANNER(before##dft_r2c##after, UNPACK parameters)                                             \
    {                                                                                              \
        *plan = X(plan_##before##dft_r2c##after)(__VA_ARGS__, FLAGS);                              \
    }                                                                                              \
    PLANNER(before##dft_c2r##after, UNPACK parameters)                                             \
    {                                                                                              \
        *plan = X(plan_##before##dft_c2r##after)(__VA_ARGS__, FLAGS);                              \
    }
#define UNPACK(...) __VA_ARGS__

DFT_PLANNERS(, , (BASIC_PARAMETERS), BASIC)
DFT_PLANNERS(, _1d, (PARAMETERS_1D), SHAPE_1D)
DFT_PLANNERS(, _2d, (PARAMETERS_2D), SHAPE_2D)
DFT_PLANNERS(, _3d, (PARAMETERS_3D), SHAPE_3D)
DFT_PLANNERS(many_, , (MANY_PARAMETERS), MANY)
DFT_PLANNERS(guru_, , (GURU_PARAMETERS, void *in, void *out), GURU, in, out)

PLANNER(guru_split_dft, GURU_PARAMETERS, real *ri, real *ii, real *ro, real *io)
{
    *plan = X(plan_guru_split_dft)(GURU, ri, ii, ro, io, FLAGS);
}

PLANNER(guru_split_dft_r2c, GURU_PARAMETERS, real *in, real *ro, real *io)
{
    *plan = X(plan_guru_split_dft_r2c)(GURU, in, ro, io, FLAGS);
}

PLANNER(guru_split_dft_c2r, GURU_PARAMETERS, real *ri, real *ii, real *out)
{
    *plan = X(plan_guru_split_dft_c2r)(GURU, ri, ii, out, FLAGS);
}

PLANNER(r2r, BASIC_PARAMETERS, const int *kinds)
{
    *plan = X(plan_r2r)(BASIC, KINDS, FLAGS);
}

PLANNER(r2r_1d, PARAMETERS_1D, const int *kind0)
{
    *plan = X(plan_r2r_1d)(SHAPE_1D, *kind0, FLAGS);
}

PLANNER(r2r_2d, PARAMETERS_2D, const int *kind0, const int *kind1)
{
    *plan = X(plan_r2r_2d)(SHAPE_2D, *kind1, *kind0, FLAGS);
}

PLANNER(r2r_3d, PARAMETERS_3D, const int *kind0, const int *kind1, const int *kind2)
{
    *plan = X(plan_r2r_3d)(SHAPE_3D, *kind2, *kind1, *kind0, FLAGS);
}

PLANNER(many_r2r, MANY_PARAMETERS, const int *kinds)
{
    *plan = X(plan_many_r2r)(MANY, KINDS, FLAGS);
}

/* The kinds are reversed although the dimensions are not. FFTW's manual promises this oddity. */
PLANNER(guru_r2r, GURU_PARAMETERS, real *in, real *out, const int *kinds)
{
    *plan = X(plan_guru_r2r)(GURU, in, out, KINDS, FLAGS);
}

/* ---- Plans ---- */

#define ON_PLAN(name)                                                                              \
    SUBROUTINE(name, const X(plan) * plan)                                                         \
    {                                                                                              \
        X(name)(*plan);                                                                            \
    }
#define ON_TWO_ARRAYS(name)                                                                        \
    SUBROUTINE(name, const X(plan) * plan, void *in, void *out)                                    \
    {                                                                                              \
        X(name)(*plan, in, out);                                                                   \
    }

ON_PLAN(execute)
ON_PLAN(destroy_plan)
ON_TWO_ARRAYS(execute_dft)
ON_TWO_ARRAYS(execute_dft_r2c)
ON_TWO_ARRAYS(execute_dft_c2r)
ON_TWO_ARRAYS(execute_r2r)

SUBROUTINE(execute_split_dft, const X(plan) * plan, real *ri, real *ii, real *ro, real *io)
{
    X(execute_split_dft)(*plan, ri, ii, ro, io);
}

SUBROUTINE(execute_split_dft_r2c, const X(plan) * plan, real *in, real *ro, real *io)
{
    X(execute_split_dft_r2c)(*plan, in, ro, io);
}

SUBROUTINE(execute_split_dft_c2r, const X(plan) * plan, real *ri, real *ii, real *out)
{
    X(execute_split_dft_c2r)(*plan, ri, ii, out);
}

SUBROUTINE(copy_plan, X(plan) * copy, const X(plan) * plan)
{
    *copy = X(copy_plan)(*plan);
}

/* Fortran buffers its own output apart from C's, so the text is flushed to keep their order. */
SUBROUTINE(print_plan, const X(plan) * plan)
{
    X(print_plan)(*plan);
    fflush(stdout);
}

SUBROUTINE(flops, const X(plan) * plan, double *add, double *mul, double *fmas)
{
    X(flops)(*plan, add, mul, fmas);
}

SUBROUTINE(cost, double *cost, const X(plan) * plan)
{
    *cost = X(cost)(*plan);
}

SUBROUTINE(estimate_cost, double *cost, const X(plan) * plan)
{
    *cost = X(estimate_cost)(*plan);
}

SUBROUTINE(set_timelimit, const double *seconds)
{
    X(set_timelimit)(*seconds);
}

SUBROUTINE(cleanup, void)
{
    X(cleanup)();
}

/* ---- Wisdom, through a Fortran subroutine that handles one character ---- */

/* gfortran passes the length of a character argument after all the others. */
typedef void character_writer(char *character, void *data, size_t length);
typedef void character_reader(int *character, void *data);

typedef struct callback {
    character_writer *write;
    character_reader *read;
    void *data;
} callback;

static void write_character(char character, void *user)
{
    const callback *fortran = user;
    fortran->write(&character, fortran->data, 1);
}

static int read_character(void *user)
{
    const callback *fortran = user;
    int character = EOF;
    fortran->read(&character, fortran->data);
    return character < 0 ? EOF : character;
}

SUBROUTINE(export_wisdom, character_writer *write, void *data)
{
    X(export_wisdom)(write_character, &(callback){.write = write, .data = data});
}

SUBROUTINE(import_wisdom, int *succeeded, character_reader *read, void *data)
{
    *succeeded = X(import_wisdom)(read_character, &(callback){.read = read, .data = data});
}

SUBROUTINE(import_system_wisdom, int *succeeded)
{
    *succeeded = X(import_system_wisdom)();
}

SUBROUTINE(forget_wisdom, void)
{
    X(forget_wisdom)();
}
