/* What a class of benchmark cases is given, and what it calls.
 *
 * For each case that bench_wants(), a class sets up its contenders on the same random data, checks
 * their results, and hands them to bench_compare(). */
#ifndef EPICYCLE_BENCH_H
#define EPICYCLE_BENCH_H

#include <epicycle/epicycle.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MAX_CONTENDERS 5

typedef enum bench_place {
    ON_ONE_THREAD = 1, /* cpu, timed by the thread's own clock so that other load counts little */
    ON_THREADS = 2,    /* cpu, with bench.threads threads */
    ON_DEVICE = 4      /* cuda, opencl or vulkan */
} bench_place;

/* One place, and the class that is running there. */
typedef struct bench {
    bench_place place;
    int threads;
    epi_context *context;
    epi_device_info device;
    int64_t fill_bytes;                 /* on a device, what a case's input is grown to */
    const struct fft_library *peer;     /* for transforms; NULL where there is none */
    const struct fft_library *intel[2]; /* MKL and IPP, or NULL */
    const struct bench_class *running;
    const char *case_patterns;
    double seconds; /* to spend on timing each contender */
    bool process_clock;
    struct report *report;
} bench;

typedef struct bench_class {
    const char *name;  /* for --class */
    const char *title; /* of its table */
    const char *unit;  /* of a case's work divided by seconds */
    unsigned places;   /* bits of bench_place */
    bool in_suite;     /* counts towards the mean over the whole transform suite */
    void (*run)(bench *b);
    const void *cases; /* for `run` to read */
} bench_class;

/* At file scope, adds an array of classes to the benchmark. */
#define BENCH_CLASSES(array)                                                                       \
    __attribute__((constructor)) static void add_##array(void)                                     \
    {                                                                                              \
        bench_add_classes(array, COUNT_OF(array));                                                 \
    }
void bench_add_classes(const bench_class *classes, int count);

typedef struct contender {
    const char *name;
    /* Does the work `repeats` times and waits for it. Returns NULL, or what went wrong. */
    const char *(*run)(void *state, int64_t repeats);
    void *state;
    double plan_seconds; /* 0 where that was not measured */
    const char *problem; /* set for a peer that refused the case or got it wrong: it is not timed */
    double work;         /* where it is not the case's, and its name then gives the unit */
    double seconds;      /* of one repeat, set by bench_compare() */
} contender;

/* Whether --case lets this case run. */
bool bench_wants(const bench *b, const char *case_name);

/* Times the contenders in turns and reports the case. The first is Epicycle and the others are its
 * peers. `work` is that of one repeat: 1e-9 times its bytes, say, where the unit is GB/s. */
void bench_compare(bench *b, const char *case_name, double work, contender *contenders, int count);

/* Reports that Epicycle failed a case or got it wrong, which fails the benchmark. */
void bench_fail(bench *b, const char *case_name, const char *problem);

/* Seconds on the clock that times this place. */
double bench_now(const bench *b);

/* NULL for EPI_OK, and otherwise the library's message. */
static inline const char *problem_of(epi_status status)
{
    return status == EPI_OK ? NULL : epi_last_error();
}

/* Fills `count` elements: floating-point parts in [-1, 1], integers over their range. */
void bench_random(epi_type type, void *data, int64_t count);

/* The relative L2 distance between arrays of `count` elements of real or complex floats. */
double bench_distance(epi_type type, const void *result, const void *expected, int64_t count);

/* Memory aligned to 64 bytes, for free(); NULL when there is none. */
void *bench_alloc(int64_t bytes);

#endif
