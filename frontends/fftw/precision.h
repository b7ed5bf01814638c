/* The precision that this copy of the drop-in is compiled for. Every file here is compiled twice.
 */
#ifndef EPICYCLE_FFTW_PRECISION_H
#define EPICYCLE_FFTW_PRECISION_H

#include <epicycle/epicycle.h>
#include <stdbool.h>
#include <stdio.h>

/* FFTW's own header declares all that is exported, so the compiler checks each signature. */
#pragma GCC visibility push(default)
#include <fftw3.h>
#pragma GCC visibility pop

#ifdef SINGLE_PRECISION
#define X(name) fftwf_##name
#define PREFIX "fftwf"
#define SYSTEM_WISDOM "/etc/fftw/wisdomf"
#define PRECISION EPI_F32
typedef float real;
#else
#define X(name) fftw_##name
#define PREFIX "fftw"
#define SYSTEM_WISDOM "/etc/fftw/wisdom"
#define PRECISION EPI_F64
typedef double real;
#endif

/* FFTW 3.3.11 added this, so an older header lacks it. */
EPI_API X(plan) X(copy_plan)(X(plan) plan);

/* What the threads and omp libraries set, and the planner reads. */
typedef struct thread_settings {
    _Atomic int count;
    _Atomic bool has_callback;
} thread_settings;
EPI_API extern thread_settings X(epicycle_threads);

#endif
