/* Times cubes in slabs against FFTW-MPI, and measures each rank's peak memory.
 *
 * usage: mpirun ... mpi-bench [LENGTH [CASE...]] */
#include <epicycle/mpi.h>
#include <fftw3-mpi.h>
#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 7, OURS = 0, PEER = 1 };

typedef struct bench_case {
    const char *name;
    epi_kind kind;
    epi_type precision;
    bool transposed;
} bench_case;

static const bench_case cases[] = {
    {"c2c:f32", EPI_C2C, EPI_F32, false},           {"c2c:f64", EPI_C2C, EPI_F64, false},
    {"r2c:f32", EPI_R2C, EPI_F32, false},           {"c2r:f32", EPI_C2R, EPI_F32, false},
    {"c2c:f32:transposed", EPI_C2C, EPI_F32, true},
};

/* One library's arrays. Both are rows along the last axis, which FFTW pads where they are real. */
typedef struct side {
    void *values;
    int64_t row_scalars, row_pitch;
} side;

typedef struct contest {
    const bench_case *test;
    int64_t n, planes; /* the cube's side, and this rank's share of it */
    side in[2], out[2];
    epi_mpi_plan *plan;
    void *peer_plan;
} contest;

static int my_rank, rank_count;

static void require(bool ok, const char *reason)
{
    if (ok) return;
    fprintf(stderr, "mpi-bench: %s\n", reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void require_ok(epi_status status)
{
    require(status == EPI_OK, epi_last_error());
}

static double most_of_any_rank(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

static void forget_peak_memory(void)
{
    malloc_trim(0); /* of what FFTW's planner left */
    FILE *file = fopen("/proc/self/clear_refs", "w");
    require(file && fputs("5", file) >= 0 && fclose(file) == 0, "cannot reset the peak memory");
}

/* Of the whole process: MPI, the libraries and the arrays. */
static double peak_bytes(void)
{
    FILE *file = fopen("/proc/self/status", "r");
    require(file, "cannot read /proc/self/status");
    double bytes = NAN;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "VmHWM:", 6) == 0) bytes = 1024 * strtod(line + 6, NULL);
    fclose(file);
    return bytes;
}

static int64_t side_bytes(const contest *self, const side *array)
{
    return self->planes * self->n * array->row_pitch * epi_type_size(self->test->precision);
}

static void allocate(contest *self, int who)
{
    const epi_kind kind = self->test->kind;
    const int64_t complex_row = 2 * (kind == EPI_C2C ? self->n : self->n / 2 + 1);
    for (int is_output = 0; is_output < 2; is_output++) {
        side *array = is_output ? &self->out[who] : &self->in[who];
        array->row_scalars = kind == (is_output ? EPI_C2R : EPI_R2C) ? self->n : complex_row;
        array->row_pitch = who == PEER ? complex_row : array->row_scalars;
        array->values = fftw_malloc((size_t)side_bytes(self, array));
        require(array->values, "out of memory");
    }
}

/* Before every run, because FFTW may spoil its input. */
static void fill(const contest *self, const side *in)
{
    uint32_t state = (uint32_t)my_rank;
    for (int64_t row = 0; row < self->planes * self->n; row++)
        for (int64_t i = row * in->row_pitch; i < row * in->row_pitch + in->row_scalars; i++) {
            state = state * 1664525 + 1013904223;
            const float value = (float)(state >> 8) * 0x1p-23f - 1;
            if (self->test->precision == EPI_F64)
                ((double *)in->values)[i] = value;
            else
                ((float *)in->values)[i] = value;
        }
}

static void plan_ours(contest *self, epi_context *context)
{
    const int64_t n = self->n;
    const epi_kind kind = self->test->kind;
    const int64_t cube[] = {n, n, n}, half[] = {n, n, n / 2 + 1};
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.kind = kind, .precision = self->test->precision, .rank = 3,
                                        .n = {n, n, n}, .transposed = self->test->transposed);
    require_ok(epi_mpi_slab(MPI_COMM_WORLD, 3, kind == EPI_C2R ? half : cube, 0, &desc.in));
    if (!desc.transposed)
        require_ok(epi_mpi_slab(MPI_COMM_WORLD, 3, kind == EPI_R2C ? half : cube, 0, &desc.out));
    require_ok(epi_mpi_plan_fft(context, MPI_COMM_WORLD, &desc, &self->plan));
}

static void plan_peer(contest *self)
{
    const ptrdiff_t n = self->n;
    const bench_case *test = self->test;
    const unsigned flags = FFTW_MEASURE | (test->transposed ? FFTW_MPI_TRANSPOSED_OUT : 0);
    void *in = self->in[PEER].values, *out = self->out[PEER].values;
    MPI_Comm all = MPI_COMM_WORLD;
    if (test->precision == EPI_F64)
        self->peer_plan = fftw_mpi_plan_dft_3d(n, n, n, in, out, all, FFTW_FORWARD, flags);
    else if (test->kind == EPI_C2C)
        self->peer_plan = fftwf_mpi_plan_dft_3d(n, n, n, in, out, all, FFTW_FORWARD, flags);
    else if (test->kind == EPI_R2C)
        self->peer_plan = fftwf_mpi_plan_dft_r2c_3d(n, n, n, in, out, all, flags);
    else
        self->peer_plan = fftwf_mpi_plan_dft_c2r_3d(n, n, n, in, out, all, flags);
    require(self->peer_plan, "FFTW made no plan");
}

/* The slowest rank's seconds. */
static double time_run(const contest *self, int who)
{
    fill(self, &self->in[who]);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (who == OURS)
        require_ok(epi_mpi_exec_host(self->plan,
                                     self->test->kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD,
                                     self->in[OURS].values, self->out[OURS].values));
    else if (self->test->precision == EPI_F64)
        fftw_execute(self->peer_plan);
    else
        fftwf_execute(self->peer_plan);
    return most_of_any_rank(MPI_Wtime() - start);
}

static double result_at(const contest *self, int who, int64_t row, int64_t scalar)
{
    const side *out = &self->out[who];
    /* FFTW's transposed output has its first two axes swapped in memory too. */
    if (who == PEER && self->test->transposed)
        row = row % self->planes * self->n + row / self->planes;
    const int64_t i = row * out->row_pitch + scalar;
    return self->test->precision == EPI_F64 ? ((double *)out->values)[i]
                                            : ((float *)out->values)[i];
}

static void require_agreement(const contest *self)
{
    double difference = 0, norm = 0;
    for (int64_t row = 0; row < self->planes * self->n; row++)
        for (int64_t i = 0; i < self->out[OURS].row_scalars; i++) {
            const double ours = result_at(self, OURS, row, i),
                         peers = result_at(self, PEER, row, i);
            difference += (ours - peers) * (ours - peers);
            norm += peers * peers;
        }
    require(sqrt(difference / norm) < (self->test->precision == EPI_F64 ? 2e-15 : 1e-6),
            "the results differ");
}

static void measure(epi_context *context, const bench_case *test, int64_t n)
{
    contest self = {.test = test, .n = n, .planes = n / rank_count};
    forget_peak_memory();
    allocate(&self, OURS);
    plan_ours(&self, context);
    time_run(&self, OURS);
    const double peak = most_of_any_rank(peak_bytes());
    const double share =
        (double)(side_bytes(&self, &self.in[OURS]) + side_bytes(&self, &self.out[OURS]));

    allocate(&self, PEER);
    plan_peer(&self);
    time_run(&self, PEER);
    require_agreement(&self);
    double best[2] = {INFINITY, INFINITY};
    for (int turn = 0; turn < 2 * TURNS; turn++)
        best[turn % 2] = fmin(best[turn % 2], time_run(&self, turn % 2));
    if (my_rank == 0)
        printf("| `%s` | %.1f | %.1f | %.2f | %.0f | %.2f |\n", test->name, 1e3 * best[OURS],
               1e3 * best[PEER], best[PEER] / best[OURS], peak / 0x1p20, peak / share);
    fflush(stdout);

    if (test->precision == EPI_F64)
        fftw_destroy_plan(self.peer_plan);
    else
        fftwf_destroy_plan(self.peer_plan);
    epi_mpi_plan_destroy(self.plan);
    for (int who = OURS; who <= PEER; who++) {
        fftw_free(self.in[who].values);
        fftw_free(self.out[who].values);
    }
}

static const bench_case *find_case(const char *name)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, name) == 0) return &cases[i];
    require(false, "a case is c2c:f32, c2c:f64, r2c:f32, c2r:f32 or c2c:f32:transposed");
    return NULL;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &my_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    fftw_mpi_init();
    fftwf_mpi_init();
    const int64_t n = argc > 1 ? strtoll(argv[1], NULL, 10) : 256;
    require(n > 0 && n <= 1 << 16 && n % rank_count == 0,
            "the length must be a multiple of the number of ranks, up to 65536");

    epi_context *context;
    require_ok(epi_mpi_context_create(
        MPI_COMM_WORLD, &EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = 1), &context));
    if (my_rank == 0)
        printf("%d³ on %d ranks of one thread, against %s\n\n"
               "| Case | Epicycle, ms | FFTW-MPI, ms | Ratio | A rank's peak, MiB | Over its input "
               "and output |\n|---|--:|--:|--:|--:|--:|\n",
               (int)n, rank_count, fftwf_version);
    for (int i = 2; i < argc; i++) measure(context, find_case(argv[i]), n);
    for (size_t i = 0; argc <= 2 && i < sizeof cases / sizeof *cases; i++)
        measure(context, &cases[i], n);
    epi_context_destroy(context);
    MPI_Finalize();
    return 0;
}
