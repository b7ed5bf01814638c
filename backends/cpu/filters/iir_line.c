/* An IIR filter on samples in memory: channels, lines or chunks side by side. */
#include "cpu/filters/iir_line.h"
#include "cpu/filters/iir_tables.h"
#include "cpu/ops/tile.h"

#include <string.h>

#define GROUP_VECTORS 4 /* which the kernels take at once */
#define TILE_ROWS 128   /* at least a chunk */

/* ---- Subnormal numbers ---- */

/* A state that decays in silence would end among them, where most processors are many times
 * slower. They count as zero until the enclosing block ends. */
#define FLUSHING_SUBNORMALS                                                                        \
    __attribute__((cleanup(restore_mode), unused)) const uint64_t saved_mode = start_flushing()

static void set_mode(uint64_t mode)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

static uint64_t start_flushing(void)
{
    uint64_t mode = 0;
#if defined(__x86_64__)
    mode = __builtin_ia32_stmxcsr();
    set_mode(mode | 0x8040); /* FTZ and DAZ */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    set_mode(mode | 1 << 24); /* FZ */
#endif
    return mode;
}

static void restore_mode(const uint64_t *saved)
{
    set_mode(*saved);
}

/* ---- Memory ---- */

static int64_t instant_bytes(const iir_line *self)
{
    return self->width * self->scalar_size;
}

static int64_t whole_vectors(const iir_line *self, int64_t scalars)
{
    return (scalars + self->kernels->lanes - 1) & -(int64_t)self->kernels->lanes;
}

static int64_t group_row_bytes(const iir_line *self)
{
    return self->group_pitch * instant_bytes(self);
}

void iir_line_init(iir_line *self, cpu_isa isa, const epi_iir_step *iir, epi_type type,
                   int64_t width, int64_t chunk)
{
    *self = (iir_line){iir_kernels_for(isa, type),
                       move_kernels_for(isa),
                       .scalar_size = epi_type_size(epi_type_scalar(type)),
                       .width = width,
                       .chunk = chunk,
                       .values = (int64_t)iir->section_count * iir->order};
    const int64_t size = self->scalar_size, lanes = self->kernels->lanes;
    self->state_rows = max_i64(self->values, 2);
    self->state_pitch = round_up(width * size, 64) / size;
    self->state_bytes = self->state_rows * self->state_pitch * size;
    if (chunk)
        self->state_bytes =
            3 * self->state_bytes + width * iir->section_count * (int64_t)sizeof(carried_state);
    self->spare_bytes = TILE_ROWS * lanes * size;
    if (instant_bytes(self) >= NARROW_BYTES) return;
    self->group = GROUP_VECTORS * lanes / width;
    self->group_pitch = divide_up(whole_vectors(self, self->group * width), width);
    self->spare_bytes = (TILE_ROWS + self->state_rows) * group_row_bytes(self);
}

epi_status iir_line_prepare(iir_line *self, arena *owner, const epi_iir_step *iir)
{
    return iir_make_tables(&self->cascade, &self->scales, owner, iir, self->scalar_size,
                           self->chunk);
}

static iir_rows state_rows(const iir_line *self, char *state)
{
    return (iir_rows){state, self->state_pitch};
}

static iir_rows sum_rows(const iir_line *self, char *state)
{
    return (iir_rows){state + self->state_rows * self->state_pitch * self->scalar_size,
                      self->state_pitch};
}

static carried_state *carried_states(const iir_line *self, char *state)
{
    return (carried_state *)(state + 3 * self->state_rows * self->state_pitch * self->scalar_size);
}

/* The spare memory is a tile of a group's samples, and then the group's state. */
static iir_rows group_tile(const iir_line *self, char *spare)
{
    return (iir_rows){spare, self->group_pitch * self->width};
}

static iir_rows group_state(const iir_line *self, char *spare)
{
    return group_tile(self, spare + TILE_ROWS * group_row_bytes(self));
}

static iir_rows from_column(const iir_line *self, iir_rows rows, int64_t column)
{
    return (iir_rows){(char *)rows.start + column * self->scalar_size, rows.pitch};
}

static void clear_state(const iir_line *self, iir_rows rows)
{
    memset(rows.start, 0, (size_t)(self->state_rows * rows.pitch * self->scalar_size));
}

/* ---- The state ---- */

/* Copies the step's state between its own scale and the cascade's. */
static void copy_state(const iir_line *self, iir_rows to, iir_rows from, bool enters)
{
    for (int64_t k = 0; k < self->values; k++) {
        const double scale = self->scales[k / self->cascade.order];
        for (int64_t w = 0; w < self->width; w++) {
            const double value = read_scalar(self->scalar_size, from.start, k * from.pitch + w);
            write_scalar(self->scalar_size, to.start, k * to.pitch + w,
                         enters ? value * scale : value / scale);
        }
    }
}

void iir_line_set_state(const iir_line *self, char *state, const void *values)
{
    memset(state, 0, (size_t)self->state_bytes);
    if (!values) return;
    copy_state(self, state_rows(self, state), (iir_rows){(void *)values, self->width}, true);
    carried_state *carried = carried_states(self, state);
    for (int64_t w = 0; w < self->width && self->chunk; w++)
        for (int64_t s = 0; s < self->cascade.sections; s++, carried++) {
            const int64_t at = 2 * s * self->state_pitch + w;
            const double z0 = read_scalar(self->scalar_size, state, at);
            const double z1 = read_scalar(self->scalar_size, state, at + self->state_pitch);
            *carried = (carried_state){.value = {z0, z1 + self->cascade.centres[s] * z0}};
        }
}

/* At a chunk's start, the state's rows come from what has been carried. A copy of that is carried
 * on, so that they get the bits that they would in a group. */
static void start_chunk(const iir_line *self, char *state)
{
    carried_state copy[MOST_CHUNKED_SECTIONS * NARROW_BYTES / sizeof(float)];
    memcpy(copy, carried_states(self, state),
           (size_t)(self->width * self->cascade.sections) * sizeof *copy);
    self->kernels->carry(&self->cascade, copy, state_rows(self, state), self->width, 1);
    char *sums = sum_rows(self, state).start;
    memset(sums, 0, (size_t)((char *)carried_states(self, state) - sums));
}

void iir_line_get_state(const iir_line *self, char *state, int64_t position, void *values)
{
    if (self->chunk && position % self->chunk == 0) {
        FLUSHING_SUBNORMALS;
        start_chunk(self, state);
    }
    copy_state(self, (iir_rows){values, self->width}, state_rows(self, state), false);
}

/* ---- In order ---- */

static void copy_columns(const iir_line *self, iir_rows to, iir_rows from, int64_t columns,
                         int64_t count)
{
    for (int64_t c = 0; c < columns; c++)
        self->move->copy(from_column(self, to, c).start, to.pitch, from_column(self, from, c).start,
                         from.pitch, count, (int)self->scalar_size);
}

static void skip(const iir_line *self, iir_piece *piece, int64_t count)
{
    piece->in += count * instant_bytes(self);
    piece->out += count * instant_bytes(self);
    piece->count -= count;
}

/* Filters the columns from `first` on, through a tile whose rows are whole vectors. It leaves the
 * samples there until `sums` has them, if the filter has chunks. */
static void filter_through_tile(const iir_line *self, char *state, iir_piece piece, int64_t first,
                                int64_t count, int64_t index_in_chunk)
{
    const int64_t columns = self->width - first, width = whole_vectors(self, columns);
    const iir_rows padded = {piece.spare, width};
    copy_columns(self, padded, from_column(self, (iir_rows){(void *)piece.in, self->width}, first),
                 columns, count);
    if (self->chunk)
        self->kernels->weigh(&self->cascade, sum_rows(self, state), padded, width, index_in_chunk,
                             count);
    self->kernels->filter(&self->cascade, from_column(self, state_rows(self, state), first), padded,
                          padded.start, width, count);
    copy_columns(self, from_column(self, (iir_rows){piece.out, self->width}, first), padded,
                 columns, count);
}

static void run_in_order(const iir_line *self, char *state, iir_piece piece)
{
    const int64_t whole = self->width & -(int64_t)self->kernels->lanes;
    while (piece.count > 0) {
        const int64_t count = min_i64(piece.count, TILE_ROWS);
        self->kernels->filter(&self->cascade, state_rows(self, state),
                              (iir_rows){piece.out, self->width}, piece.in, whole, count);
        if (whole < self->width) filter_through_tile(self, state, piece, whole, count, 0);
        skip(self, &piece, count);
    }
}

/* ---- Side by side ---- */

/* Transposes `count` instants of each line into the tile. The lines are `pitch` instants apart. */
static void fill_tile(const iir_line *self, const iir_piece *piece, int64_t pitch, int64_t lines,
                      int64_t count)
{
    self->move->transpose(piece->spare, self->group_pitch, piece->in, pitch, lines, count,
                          instant_bytes(self));
}

/* Filters the tile from the group's state, and transposes it out. */
static void filter_tile(const iir_line *self, const iir_piece *piece, int64_t pitch, int64_t lines,
                        int64_t count)
{
    self->kernels->filter(&self->cascade, group_state(self, piece->spare),
                          group_tile(self, piece->spare), piece->spare,
                          whole_vectors(self, lines * self->width), count);
    self->move->transpose(piece->out, pitch, piece->spare, self->group_pitch, count, lines,
                          instant_bytes(self));
}

void iir_line_run_group(const iir_line *self, iir_piece piece, int64_t lines, const char *states,
                        bool gives_state)
{
    const int64_t length = piece.count, out_pitch = length + (gives_state ? self->values : 0);
    const iir_rows state = group_state(self, piece.spare);
    clear_state(self, state);
    for (int64_t i = 0; i < lines && states; i++, states += self->values * instant_bytes(self))
        copy_state(self, from_column(self, state, i * self->width),
                   (iir_rows){(void *)states, self->width}, true);
    while (piece.count > 0) {
        FLUSHING_SUBNORMALS;
        const int64_t count = min_i64(piece.count, TILE_ROWS);
        fill_tile(self, &piece, length, lines, count);
        filter_tile(self, &piece, out_pitch, lines, count);
        skip(self, &piece, count);
    }
    for (int64_t i = 0; i < lines && gives_state; i++)
        copy_state(self, (iir_rows){piece.out + i * out_pitch * instant_bytes(self), self->width},
                   from_column(self, state, i * self->width), false);
}

/* ---- Chunks ---- */

static int64_t next_chunks(const iir_line *self, const iir_piece *piece)
{
    return min_i64(self->group, piece->count >> __builtin_ctzll(self->chunk));
}

/* Fills the tile, and the group's state with the sums. */
static void weigh_group(const iir_line *self, const iir_piece *piece, int64_t chunks)
{
    fill_tile(self, piece, self->chunk, chunks, self->chunk);
    clear_state(self, group_state(self, piece->spare));
    self->kernels->weigh(&self->cascade, group_state(self, piece->spare),
                         group_tile(self, piece->spare), whole_vectors(self, chunks * self->width),
                         0, self->chunk);
}

static void run_part_of_chunk(const iir_line *self, char *state, iir_piece *piece, int64_t index)
{
    const int64_t count = min_i64(piece->count, self->chunk - index);
    if (index == 0) start_chunk(self, state);
    filter_through_tile(self, state, *piece, 0, count, index);
    if (index + count == self->chunk)
        self->kernels->carry(&self->cascade, carried_states(self, state), sum_rows(self, state),
                             self->width, 1);
    skip(self, piece, count);
}

void iir_line_run(const iir_line *self, char *state, int64_t position, iir_piece piece)
{
    FLUSHING_SUBNORMALS;
    if (!self->chunk) {
        run_in_order(self, state, piece);
        return;
    }
    const int64_t index = position & (self->chunk - 1);
    if (index) run_part_of_chunk(self, state, &piece, index);
    while (piece.count >= self->chunk) {
        const int64_t chunks = next_chunks(self, &piece);
        weigh_group(self, &piece, chunks);
        self->kernels->carry(&self->cascade, carried_states(self, state),
                             group_state(self, piece.spare), self->width, chunks);
        filter_tile(self, &piece, self->chunk, chunks, self->chunk);
        skip(self, &piece, chunks * self->chunk);
    }
    if (piece.count > 0) run_part_of_chunk(self, state, &piece, 0);
}

static void copy_group_state(const iir_line *self, iir_rows to, iir_rows from, int64_t chunks)
{
    for (int64_t k = 0; k < self->state_rows; k++)
        memcpy(from_column(self, to, k * to.pitch).start,
               from_column(self, from, k * from.pitch).start,
               (size_t)(chunks * instant_bytes(self)));
}

void iir_line_weigh_chunks(const iir_line *self, iir_rows columns, iir_piece piece)
{
    FLUSHING_SUBNORMALS;
    while (piece.count > 0) {
        const int64_t chunks = next_chunks(self, &piece);
        weigh_group(self, &piece, chunks);
        copy_group_state(self, columns, group_state(self, piece.spare), chunks);
        columns = from_column(self, columns, chunks * self->width);
        skip(self, &piece, chunks * self->chunk);
    }
}

void iir_line_carry_chunks(const iir_line *self, char *state, iir_rows columns, int64_t chunks)
{
    FLUSHING_SUBNORMALS;
    self->kernels->carry(&self->cascade, carried_states(self, state), columns, self->width, chunks);
}

void iir_line_filter_chunks(const iir_line *self, iir_rows columns, iir_piece piece)
{
    FLUSHING_SUBNORMALS;
    while (piece.count > 0) {
        const int64_t chunks = next_chunks(self, &piece);
        fill_tile(self, &piece, self->chunk, chunks, self->chunk);
        copy_group_state(self, group_state(self, piece.spare), columns, chunks);
        filter_tile(self, &piece, self->chunk, chunks, self->chunk);
        columns = from_column(self, columns, chunks * self->width);
        skip(self, &piece, chunks * self->chunk);
    }
}
