/* A filter on a stream of f32, as Epicycle and its peers are given it. */
#ifndef EPICYCLE_BENCH_FILTERS_H
#define EPICYCLE_BENCH_FILTERS_H

#include <epicycle/epicycle.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct filter_work {
    /* A FIR filter has taps, and an IIR filter sections of six coefficients each. With neither,
     * each library resamples with its own filter. */
    int tap_count, up, down, section_count;
    int block, samples; /* a repeat takes so many samples, in blocks that `down` divides */
    float *coefficients;
    float *in, *out;
} filter_work;

/* The module libpeer-NAME.so exports this. Functions return NULL, or what went wrong. */
typedef struct filter_peer {
    /* `method` counts the library's ways to do the work, and *name is set to NULL after the last.
     * `close` follows whenever *state has been set. */
    const char *(*open)(const filter_work *work, int method, const char **name, void **state);
    const char *(*run)(void *state, int64_t repeats);
    void (*close)(void *state);
} filter_peer;

EPI_API extern const filter_peer bench_filter_peer;

#ifdef __cplusplus
}
#endif
#endif
