/* What the drop-in costs a program: stack, memory for many plans, and allocations when it runs.
 * With the argument "copies" it prints the bytes of one more identical plan. Otherwise it prints
 * how many plans ran rightly on a small stack, and how often their executions allocated. */
#include <fftw3.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { N = 4096, COPIES = 2000, STACK_BYTES = 32 << 10 };

static double in[4 * N], out[4 * N];
#define PAIRS(data) ((fftw_complex *)(data))

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
void *__libc_malloc(size_t size), *__libc_calloc(size_t nmemb, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
static _Atomic long allocations;

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    allocations++;
    return __libc_calloc(nmemb, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    allocations++;
    return __libc_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = aligned_alloc(alignment, size);
    return !*memptr;
}

/* A plan of each way that the drop-in has, and NULL after the last. */
static fftw_plan plan_number(int number)
{
    static const fftw_iodim row = {1000, 1, 1}, matrix[] = {{70, 90, 1}, {90, 1, 70}};
    static const fftw_iodim repeated = {3, 0, 1000};
    switch (number) {
    case 0: return fftw_plan_dft_1d(N, PAIRS(in), PAIRS(out), FFTW_FORWARD, FFTW_MEASURE);
    case 1: return fftw_plan_dft_1d(512, PAIRS(in), PAIRS(out), FFTW_FORWARD, FFTW_ESTIMATE);
    case 2: return fftw_plan_dft_1d(2039, PAIRS(in), PAIRS(out), FFTW_FORWARD, FFTW_ESTIMATE);
    case 3: return fftw_plan_dft_r2c_3d(8, 17, 30, in, PAIRS(out), FFTW_ESTIMATE);
    case 4: return fftw_plan_r2r_1d(1024, in, out, FFTW_R2HC, FFTW_ESTIMATE);
    case 5: return fftw_plan_r2r_2d(30, 40, in, out, FFTW_REDFT00, FFTW_DHT, FFTW_ESTIMATE);
    case 6: return fftw_plan_guru_r2r(0, NULL, 2, matrix, in, in, NULL, FFTW_ESTIMATE);
    case 7: return fftw_plan_guru_split_dft(1, &row, 0, NULL, in, in + N, out, out + N, 0);
    case 8: return fftw_plan_guru_dft(1, &row, 1, &repeated, PAIRS(in), PAIRS(out), -1, 0);
    default: return NULL;
    }
}

/* Runs each plan on an impulse, and counts those that give 1 as their first value. */
static void *run_each(void *figures)
{
    long *right = figures, *allocated = right + 1;
    fftw_plan plan;
    for (int i = 0; (plan = plan_number(i)); i++) {
        in[0] = 1;
        out[0] = 0;
        const long before = allocations;
        fftw_execute(plan);
        *allocated += allocations - before;
        *right += fabs((i == 6 ? in : out)[0] - 1) < 1e-12;
        fftw_destroy_plan(plan);
    }
    return NULL;
}

static size_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "copies")) {
        plan_number(0);
        const size_t before = heap_bytes();
        for (int i = 0; i < COPIES; i++)
            if (!plan_number(0)) return 1;
        printf("%zu\n", (heap_bytes() - before) / COPIES);
        return 0;
    }
    long figures[2] = {0};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes,
                              STACK_BYTES > PTHREAD_STACK_MIN ? STACK_BYTES : PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, run_each, figures) || pthread_join(thread, NULL))
        return 1;
    printf("%ld %ld\n", figures[0], figures[1]);
    return 0;
}
