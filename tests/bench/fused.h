/* The chains of the fused class, as Epicycle and its peers are given them. Each is a loop over
 * frames, which start `hop` samples apart and each give `hop` results. */
#ifndef EPICYCLE_BENCH_FUSED_H
#define EPICYCLE_BENCH_FUSED_H

#include "bench.h"

typedef enum chain_kind {
    CHAIN_POWER,    /* complex i16, times `weights`, FFT, power */
    CHAIN_CONVOLVE, /* complex f32, FFT, times `weights`, inverse FFT */
    CHAIN_FIR       /* the same of real f32, keeping the end of each frame: overlap-save */
} chain_kind;

typedef struct chain {
    const char *name;
    chain_kind kind;
    epi_type in_type, out_type;
    int64_t n, taps;
    int64_t hop, frames;
    void *in, *out, *filter, *weights; /* on the host */
    int device;                        /* its index in the backend */
} chain;

static const chain fused_chains[] = {
    {"power:ci16:1024", CHAIN_POWER, EPI_CI16, EPI_F32, .n = 1024, .hop = 1024},
    {"convolve:cf32:4096", CHAIN_CONVOLVE, EPI_CF32, EPI_CF32, .n = 4096, .taps = 4096,
     .hop = 4096},
    {"fir:f32:255", CHAIN_FIR, EPI_F32, EPI_F32, .n = 2048, .taps = 255, .hop = 2048 - 254},
};

/* The modules libpeer-fused-BACKEND.so and libpeer-single-kernel-BACKEND.so export
 * `bench_chain_peer`. Functions return NULL, or what went wrong; `close` follows even a failure of
 * `open`. */
typedef struct chain_peer {
    const char *name;
    const char *(*open)(const chain *work);
    const char *(*run)(void *work, int64_t repeats); /* leaves its result in the chain's `out` */
    void (*close)(void);
    const char *(*fetch)(const chain *work); /* NULL, or `run` leaves that to this */
} chain_peer;

EPI_API extern const chain_peer bench_chain_peer;

#endif
