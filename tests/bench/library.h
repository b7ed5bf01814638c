/* One interface over the FFT libraries that are compared, Epicycle among them.
 *
 * A peer is a module, libpeer-NAME.so beside the program, that exports `bench_peer`. So each is
 * optional, and the program links none. Functions return NULL, or what went wrong. */
#ifndef EPICYCLE_BENCH_LIBRARY_H
#define EPICYCLE_BENCH_LIBRARY_H

#include "bench.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ABOUT_BYTES 256

/* A packed, unscaled transform: inverse for C2R, and otherwise forward. */
typedef struct fft_shape {
    epi_kind kind;
    epi_type precision;
    int rank;
    int64_t n[3];
    int64_t batch;
    bool in_place; /* only of C2C on a device. Repeats overflow, which costs a device no time */
} fft_shape;

/* One library's plan and memory for a shape. */
typedef struct fft_job {
    const struct fft_library *library;
    fft_shape shape;
    epi_context *context;
    int threads;
    void *in, *out;     /* whole arrays, for the libraries that work in host memory to share */
    bool plan_quickly;  /* speed does not matter: the library should not measure */
    bool plan_recalled; /* set where an earlier process had done the planning */
    void *state;        /* the library's state_bytes, zeroed at first */
} fft_job;

typedef struct fft_library {
    const char *name;
    size_t state_bytes;
    /* Starts on the same device as Epicycle and describes itself. `folder` is for files to keep.
     * `close` follows even a failure. */
    const char *(*open)(const epi_device_info *device, const char *folder, char *about);
    void (*close)(void);

    const char *(*allocate)(fft_job *job);
    const char *(*plan)(fft_job *job);
    const char *(*write)(fft_job *job, int64_t offset, const void *input, int64_t bytes);
    const char *(*run)(void *job, int64_t repeats);
    const char *(*read)(fft_job *job, int64_t offset, void *output, int64_t bytes);
    void (*release)(fft_job *job); /* however far `allocate` and `plan` got */
} fft_library;

EPI_API extern const fft_library bench_peer;
extern const fft_library epicycle_library;

/* Ends a peer's file, whose functions and state have these names. */
#define DEFINE_PEER(name)                                                                          \
    const fft_library bench_peer = {name, sizeof(state), open_peer, close_peer,  allocate,         \
                                    plan, write_input,   run,       read_output, release}

/* The folder that holds this program. */
void program_folder(char folder[static PATH_MAX]);

/* Whether EPICYCLE_CPU_ISA caps Epicycle at this instruction set. Peers then keep to it too. */
static inline bool is_capped_at(const char *isa)
{
    const char *cap = getenv("EPICYCLE_CPU_ISA");
    return cap && strcasecmp(cap, isa) == 0;
}

/* A symbol of the module libpeer-NAME.so, or NULL with the reason in dlerror(). Fills `folder` with
 * where it looked. */
const void *peer_symbol(const char *name, const char *symbol, char folder[static PATH_MAX]);

/* Opens the peer of this name for a device. Fills `about` with its description, or with why it
 * returns NULL. */
const fft_library *peer_open(const char *name, const epi_device_info *device,
                             char about[static ABOUT_BYTES]);

/* Allocates the job's memory, ready for its library's `plan`. job_release() follows in any case. */
const char *job_allocate(fft_job *job);
void job_release(fft_job *job);

/* Runs a shape once on host arrays. */
const char *transform_once(fft_job job, const void *input, void *output);

/* Copies a device job's input over its output: the same traffic as a transform in one pass. */
const char *epicycle_copy(void *job, int64_t repeats);

static inline int64_t shape_points(const fft_shape *shape)
{
    int64_t points = 1;
    for (int d = 0; d < shape->rank; d++) points *= shape->n[d];
    return points;
}

/* Bytes in one row of the batch, on a side that is real for the given kind. */
static inline int64_t side_row_bytes(const fft_shape *shape, epi_kind real_for)
{
    int64_t bytes = shape_points(shape) * epi_type_size(shape->precision);
    int64_t last = shape->n[shape->rank - 1];
    if (shape->kind == EPI_C2C) return 2 * bytes;
    return shape->kind == real_for ? bytes : bytes / last * 2 * (last / 2 + 1);
}

static inline int64_t input_bytes(const fft_shape *shape)
{
    return shape->batch * side_row_bytes(shape, EPI_R2C);
}

static inline int64_t output_bytes(const fft_shape *shape)
{
    return shape->batch * side_row_bytes(shape, EPI_C2R);
}

/* For interfaces whose calls return 0 on success. The text lasts until the next failure. */
static inline const char *problem_of_code(const char *call, int code)
{
    static char text[96];
    if (code == 0) return NULL;
    snprintf(text, sizeof text, "%.*s gave error %d", (int)strcspn(call, "("), call, code);
    return text;
}

/* Returns such a call's failure to the caller. */
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        const char *failure = problem_of_code(#call, (int)(call));                                 \
        if (failure) return failure;                                                               \
    } while (0)

#endif
