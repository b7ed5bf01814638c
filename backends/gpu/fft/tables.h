/* The twiddles, chirps and filters that a launch reads, computed on the host in long double. */
#ifndef EPICYCLE_GPU_FFT_TABLES_H
#define EPICYCLE_GPU_FFT_TABLES_H

#include "gpu/disk_cache.h"
#include "gpu/fft/schedule.h"

/* Writes fft_table_bytes() bytes. `disk` may be NULL. */
epi_status fft_fill_tables(const fft_sweep *sweep, const fft_launch *launch, disk_cache *disk,
                           void *data);

#endif
