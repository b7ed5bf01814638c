/* Complex transforms of many lines at once, one in each lane, by decimation in time. The first
 * pass reorders its values into tiles, and the others work there in place. */
#ifndef EPICYCLE_CPU_FFT_COLUMNS_H
#define EPICYCLE_CPU_FFT_COLUMNS_H

#include "cpu/fft/radices.h"

typedef enum column_source {
    FROM_ROWS, /* neighbouring columns of interleaved rows */
    FROM_TILE  /* another tile */
} column_source;

typedef struct column_shape {
    radices radices;
    bool inverse;
    column_source source;
    int64_t source_pitch; /* between rows */
    int64_t target_pitch; /* between rows; 0 leaves the result in the tiles */
    double scale;         /* of a result that goes to rows */
} column_shape;

typedef struct column_fft {
    int lanes;
    int64_t column_bytes, tile_pitch;
    const int32_t *position;
    butterfly_pass *pass;
    int count;
    int inner_end;           /* the passes from 1 up to this work in place */
    int leaf;                /* the last pass whose blocks fit in the nearest cache */
    int64_t *blocks_in_leaf; /* for each pass up to it */
} column_fft;

/* The distance between tiles of n elements. */
int64_t tile_pitch(const cpu_kernels *kernels, int64_t n);

/* Neighbouring columns, cut into the blocks that are transformed at once. The last block takes
 * what is left over, so that it alone has tiles that overlap. */
typedef struct column_blocks {
    int64_t columns, count;
    int64_t tiles, width; /* of each block but the last */
    int64_t work_bytes;   /* for the tiles of any */
} column_blocks;

/* For at least a vector of columns, of n elements each. */
column_blocks cut_columns(const cpu_kernels *kernels, int64_t n, int64_t columns);

static inline int64_t block_columns(const column_blocks *blocks, int64_t block)
{
    return block + 1 < blocks->count ? blocks->width : blocks->columns - block * blocks->width;
}

epi_status column_fft_init(column_fft *fft, arena *owner, const cpu_kernels *kernels,
                           const column_shape *shape);

/* Transforms at least a vector of columns, or one tile's where the source is a tile. The last
 * tile overlaps the one before it where need be. The target may be the source. */
void column_fft_run(const column_fft *fft, const char *source, char *tiles, char *target,
                    int64_t columns, lookahead *ahead);

#endif
