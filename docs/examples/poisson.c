/* Solves Poisson's equation, laplacian(u) = f, on the periodic cube [0, 2 pi)^3, over any number of
 * MPI ranks, and checks the result against the analytic answer.
 *
 *     mpicc poisson.c $(pkg-config --cflags --libs epicycle-mpi) -lm -o poisson
 *     mpirun -n 4 ./poisson */
#include <epicycle/mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
static const int64_t n[3] = {50, 45, 32};

static int64_t count_of(const epi_mpi_box *box)
{
    return box->extent[0] * box->extent[1] * box->extent[2];
}

/* The indices, in the whole array, of a box's value number `i`. */
static void indices_of(const epi_mpi_box *box, int64_t i, int64_t index[3])
{
    for (int d = 2; d >= 0; i /= box->extent[d--]) index[d] = box->first[d] + i % box->extent[d];
}

/* u = exp(sin x + cos y) sin 2z, whose mean is 0, and its Laplacian. */
static double analytic(const epi_mpi_box *box, int64_t i, double *laplacian)
{
    int64_t index[3];
    indices_of(box, i, index);
    double at[3];
    for (int d = 0; d < 3; d++) at[d] = 2 * PI * (double)index[d] / (double)n[d];
    const double x = at[0], y = at[1], u = exp(sin(x) + cos(y)) * sin(2 * at[2]);
    *laplacian = (cos(x) * cos(x) - sin(x) + sin(y) * sin(y) - cos(y) - 4) * u;
    return u;
}

/* The Laplacian multiplies the wave of wavenumber k by -|k|^2. The mean, k = 0, is set to 0. */
static void invert_laplacian(const epi_mpi_box *box, double *spectrum)
{
    for (int64_t i = 0; i < count_of(box); i++) {
        int64_t index[3];
        indices_of(box, i, index);
        double squared = 0;
        for (int d = 0; d < 3; d++) {
            const double k = (double)(index[d] <= n[d] / 2 ? index[d] : index[d] - n[d]);
            squared += k * k;
        }
        for (int part = 0; part < 2; part++) spectrum[2 * i + part] *= squared ? -1 / squared : 0;
    }
}

/* Collective: a rank that went on without the others would leave them waiting. */
static epi_status allocate(int64_t count, double **values)
{
    *values = calloc((size_t)count + 1, sizeof **values);
    if (*values) return epi_mpi_agree(MPI_COMM_WORLD, EPI_OK);
    epi_set_last_error("out of memory");
    epi_mpi_agree(MPI_COMM_WORLD, EPI_ERROR_MEMORY);
    return EPI_ERROR_MEMORY;
}

/* Replaces f with u. The spectrum stays transposed, which saves an exchange each way. */
static epi_status solve(epi_context *context, const epi_mpi_box *box, double *field)
{
    epi_mpi_plan *forward = NULL, *inverse = NULL;
    epi_mpi_plan_info info = EPI_MPI_PLAN_INFO();
    double *spectrum = NULL;
    epi_mpi_fft_desc there = EPI_MPI_FFT(.kind = EPI_R2C, .precision = EPI_F64, .rank = 3,
                                         .n = {n[0], n[1], n[2]}, .in = *box, .transposed = 1);
    epi_status s = epi_mpi_plan_fft(context, MPI_COMM_WORLD, &there, &forward);
    if (s == EPI_OK) s = epi_mpi_plan_describe(forward, &info);

    epi_mpi_fft_desc back =
        EPI_MPI_FFT(.kind = EPI_C2R, .precision = EPI_F64, .rank = 3, .n = {n[0], n[1], n[2]},
                    .scaling = EPI_SCALE_INVERSE, .in = info.out, .out = *box);
    if (s == EPI_OK) s = epi_mpi_plan_fft(context, MPI_COMM_WORLD, &back, &inverse);
    if (s == EPI_OK) s = allocate(2 * count_of(&info.out), &spectrum);

    if (s == EPI_OK) s = epi_mpi_exec_host(forward, EPI_FORWARD, field, spectrum);
    if (s == EPI_OK) invert_laplacian(&info.out, spectrum);
    if (s == EPI_OK) s = epi_mpi_exec_host(inverse, EPI_INVERSE, spectrum, field);

    free(spectrum);
    epi_mpi_plan_destroy(inverse);
    epi_mpi_plan_destroy(forward);
    return s;
}

/* Over all ranks, relative to the answer's own norm. */
static double error_of(const epi_mpi_box *box, const double *field)
{
    double sums[2] = {0, 0}, laplacian;
    for (int64_t i = 0; i < count_of(box); i++) {
        const double u = analytic(box, i, &laplacian);
        sums[0] += (field[i] - u) * (field[i] - u);
        sums[1] += u * u;
    }
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sqrt(sums[0] / sums[1]);
}

int main(int argc, char **argv)
{
    int thread_support, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    epi_context *context = NULL;
    epi_mpi_box box;
    double *field = NULL;
    epi_status s = epi_mpi_context_create(MPI_COMM_WORLD, NULL, &context);
    if (s == EPI_OK) s = epi_mpi_pencil(MPI_COMM_WORLD, 3, n, 2, &box);
    if (s == EPI_OK) s = allocate(count_of(&box), &field);
    for (int64_t i = 0; s == EPI_OK && i < count_of(&box); i++) analytic(&box, i, &field[i]);
    if (s == EPI_OK) s = solve(context, &box, field);

    const double error = s == EPI_OK ? error_of(&box, field) : INFINITY;
    if (rank == 0 && s == EPI_OK) printf("relative error %.1e\n", error);
    if (rank == 0 && s != EPI_OK) fprintf(stderr, "%s\n", epi_last_error());

    free(field);
    epi_context_destroy(context);
    MPI_Finalize();
    return error < 1e-14 ? EXIT_SUCCESS : EXIT_FAILURE;
}
