/* The transform of one line, of any kind and length, as a list of stages round a smooth complex
 * transform. A recipe works on a row, or on a tile of lines. */
#ifndef EPICYCLE_CPU_RECIPE_H
#define EPICYCLE_CPU_RECIPE_H

#include "common/numbers.h"
#include "cpu/rows.h"

#define MAX_RECIPE_STEPS 14

typedef enum line_buffer {
    BUFFER_SOURCE, /* the caller's line, where it can be read as it lies */
    BUFFER_TARGET, /* the same, for writing */
    BUFFER_A,
    BUFFER_B,
    LINE_BUFFERS
} line_buffer;

typedef enum table_kind {
    TABLE_NONE,
    TABLE_PHASES, /* start * exp(-2 pi i k/period); a negative period turns the other way */
    TABLE_CHIRP,
    TABLE_RADER_POWERS,
    TABLE_RADER_LOGARITHMS,
    TABLE_SPECTRUM /* of the kernel of either convolution */
} table_kind;

typedef struct recipe_step {
    const char *name;
    stage stage;
    int64_t out_values; /* real values that it writes */
    bool works_in_place;
    table_kind table;
    int64_t period;
    root start;
    line_buffer in, via, out;
} recipe_step;

typedef struct recipe {
    const cpu_kernels *kernels;
    bool in_tiles;
    const epi_schedule *pinned;
    int64_t in_values; /* real values that it reads */
    int count;
    recipe_step step[MAX_RECIPE_STEPS];
    double cost; /* for a row or a tile; infinite where the line does not suit it */

    /* The complex transform that all comes down to, and the smooth one that every STAGE_FFT is.
     * That copies its elements from `length` to `items` as they are. */
    int64_t n, smooth_n;
    bool inverse;
    double scale;
    radices radices; /* in tiles */
    column_fft columns;
    row_split split; /* in rows */
    row_fft row;

    int64_t buffer_bytes[LINE_BUFFERS]; /* multiples of 64 */
} recipe;

typedef struct line_transform {
    epi_kind kind;
    bool inverse, orthogonal;
    int64_t n;
    double scale;
    const epi_schedule *pinned; /* never NULL; it outlives the recipe */
} line_transform;

/* Chooses the algorithm. It makes no tables, so it is cheap enough to compare recipes by. */
void recipe_init(recipe *self, const cpu_kernels *kernels, bool in_tiles,
                 const line_transform *transform);

typedef struct line_ends {
    bool reads_source, writes_target; /* else the line starts in BUFFER_A, or ends anywhere */
    bool are_one;                     /* they may be the same memory */
} line_ends;

/* Assigns each step's buffers. */
void recipe_place(recipe *self, line_ends ends);

epi_status recipe_prepare(recipe *self, arena *owner, cpu_isa isa);
void recipe_run(const recipe *self, char *const buffer[LINE_BUFFERS], const line_workers *workers);
void recipe_explain(const recipe *self, epi_text_writer *write, void *user);

static inline const recipe_step *last_step(const recipe *self)
{
    return &self->step[self->count - 1];
}

/* Of a real value in the recipe's buffers. */
static inline int64_t value_bytes(const recipe *self)
{
    return (int64_t)self->kernels->scalar_bytes * (self->in_tiles ? self->kernels->lanes : 1);
}

/* ---- For the files that write recipes ---- */

recipe_step *add_step(recipe *self, const char *name, stage_kind kind, int64_t items,
                      int64_t out_values);

/* Appends a STAGE_MOVE of these runs, which together write `out_values` values. */
#define ADD_MOVE(self, name, out_values, ...)                                                      \
    add_move(self, name, out_values, (const move_run[MAX_MOVE_RUNS]){__VA_ARGS__})
stage *add_move(recipe *self, const char *name, int64_t out_values,
                const move_run runs[MAX_MOVE_RUNS]);

/* Multiplies the first `length` elements by a table, and makes the rest of `items` zero. */
recipe_step *add_multiply(recipe *self, const char *name, table_kind table, int64_t length,
                          int64_t items);

void add_complex_transform(recipe *self, int64_t n, bool inverse, double scale);
void add_real_transform(recipe *self, const line_transform *transform);

#endif
