/* Runs one axis of a transform: fetches each line or tile, follows its line plan, and puts it back.
 */
#include "cpu/fft/line_pass.h"

#define ELEMENTS_A_TASK 4096
#define LEAST_ITEM_BYTES 8192 /* of rows that are fetched ahead together */
#define MAX_ITEM_BYTES (128 << 10)

typedef struct pass_run {
    const line_pass *pass;
    const epi_launch *launch;
    char *scratch;
    lookahead *ahead; /* the caller's */
    /* Tiles and blocks of columns cut each run of lines alike. */
    int64_t run_lines, run_items, item_lines;
} pass_run;

/* Finds a worker's buffers, and after them its other memory. */
static line_workers find_memory(const pass_run *run, int worker, char *buffer[LINE_BUFFERS])
{
    const line_pass *pass = run->pass;
    const int64_t *bytes = pass->line_plan.buffer_bytes;
    buffer[BUFFER_A] =
        run->scratch + worker * (bytes[BUFFER_A] + bytes[BUFFER_B] + pass->work_bytes);
    buffer[BUFFER_B] = buffer[BUFFER_A] + bytes[BUFFER_A];
    return (line_workers){pass->device->pool, pass->shares_lines ? pass->workers : 1,
                          buffer[BUFFER_B] + bytes[BUFFER_B], pass->work_bytes,
                          .ahead = run->ahead};
}

/* Adds `count` lines from `line`, where they lie in runs. Their imaginary parts, if those are
 * apart, are left to the processor. */
static void add_lines(lookahead *ahead, const line_pass *pass, int which, const char *line,
                      int64_t count)
{
    const line_side *side = &pass->side[which];
    int64_t pitch = pass->space.stride[pass->space.rank - 1][which], bytes = stored_bytes(side);
    if (side->is_packed && pitch == bytes)
        lookahead_add(ahead, line, count * bytes, 1, 0);
    else if (side->is_packed)
        lookahead_add(ahead, line, bytes, count, pitch);
    else if (side->stride > 0 && side->stride <= CACHE_LINE && side->has_neighbours)
        lookahead_add(ahead, line, side->extent * side->stride, 1, 0);
    else if (side->has_neighbours)
        lookahead_add(ahead, line, count * pitch, side->extent, side->stride);
}

/* Starts an item of `count` lines. It fetches their target, and the source of the `next_count` at
 * `next`. */
static void fetch_around(lookahead *ahead, const line_pass *pass, const char *target, int64_t count,
                         char *const next[SIDES], int64_t next_count)
{
    lookahead_restart(ahead);
    if (next[SOURCE] != next[TARGET]) add_lines(ahead, pass, TARGET, target, count);
    if (next_count) add_lines(ahead, pass, SOURCE, next[SOURCE], next_count);
}

static void start_at_item(const pass_run *run, int64_t item, line_cursor *cursor)
{
    int64_t line = item / run->run_items * run->run_lines + item % run->run_items * run->item_lines;
    cursor_start(cursor, &run->pass->space, run->pass->side, run->launch, line);
}

typedef struct row_move {
    const line_side *side;
    int which;
    char *line;
    int64_t imag;
    char *row;
} row_move;

static void move_part_of_row(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_move *move = user;
    begin *= ELEMENTS_A_TASK;
    end = min_i64(end * ELEMENTS_A_TASK, move->side->length);
    if (move->which == SOURCE)
        fetch_row(move->side, move->line, move->imag, begin, end, move->row);
    else
        put_row(move->side, move->line, move->imag, begin, end, move->row);
}

static void move_row(const line_pass *pass, int which, char *line, int64_t imag, char *row,
                     const line_workers *workers)
{
    row_move move = {&pass->side[which], which, line, imag, row};
    pool_run(workers->pool, workers->count, divide_up(move.side->length, ELEMENTS_A_TASK),
             move_part_of_row, &move);
}

static void run_rows(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    char *buffer[LINE_BUFFERS];
    line_workers workers = find_memory(run, worker, buffer);
    line_buffer first = pass->line_plan.step[0].in, last = last_step(&pass->line_plan)->out;
    line_cursor cursor;
    cursor_start(&cursor, &pass->space, pass->side, run->launch, begin);
    lookahead own = {0};
    workers.is_far =
        pass->is_far && (pass->shares_lines || stored_bytes(&pass->side[SOURCE]) > MAX_ITEM_BYTES);
    if (pass->is_far && !workers.is_far) workers.ahead = &own;
    for (int64_t line = begin; line < end; line++) {
        buffer[BUFFER_SOURCE] = cursor.line[SOURCE];
        buffer[BUFFER_TARGET] = cursor.line[TARGET];
        cursor_advance(&cursor, 1);
        if (workers.ahead == &own)
            fetch_around(&own, pass, buffer[BUFFER_TARGET], 1, cursor.line, line + 1 < end);
        if (first != BUFFER_SOURCE)
            move_row(pass, SOURCE, buffer[BUFFER_SOURCE], cursor.imag[SOURCE], buffer[first],
                     &workers);
        line_plan_run(&pass->line_plan, buffer, &workers);
        if (last != BUFFER_TARGET)
            move_row(pass, TARGET, buffer[BUFFER_TARGET], cursor.imag[TARGET], buffer[last],
                     &workers);
    }
}

static inline char *first_line(const line_pass *pass, const epi_launch *launch, int which)
{
    return slot_address(launch, pass->side[which].slot) + pass->side[which].offset;
}

/* run_rows() without the bookkeeping, which would take as long as a short transform. */
static void run_ffts(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    const int64_t *stride = pass->space.stride[0];
    char *work = run->scratch + worker * pass->work_bytes;
    lookahead own = {0}, *ahead = pass->is_far ? &own : run->ahead;
    int64_t row_bytes = stored_bytes(&pass->side[SOURCE]);
    if (row_bytes > MAX_ITEM_BYTES || pass->short_shape.neighbours) ahead = run->ahead;
    int64_t step = ahead == &own ? divide_up(LEAST_ITEM_BYTES, row_bytes) : end - begin;
    char *next[SIDES];
    for (int s = 0; s < SIDES; s++) next[s] = first_line(pass, run->launch, s) + begin * stride[s];
    for (int64_t line = begin; line < end; line += step) {
        char *source = next[SOURCE], *target = next[TARGET];
        int64_t count = min_i64(step, end - line), next_count = min_i64(step, end - line - count);
        for (int s = 0; next_count && s < SIDES; s++) next[s] += count * stride[s];
        if (ahead == &own) fetch_around(ahead, pass, target, count, next, next_count);
        line_pass_transform(pass, source, work, target, count, ahead);
    }
}

/* For short lines that are evenly spaced only within the last dimension. */
static void run_short_lines(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    line_cursor cursor;
    cursor_start(&cursor, &pass->space, pass->side, run->launch, begin);
    for (int64_t count = 0; begin < end; begin += count) {
        count = min_i64(end - begin, cursor_run(&cursor));
        line_pass_transform(pass, cursor.line[SOURCE], run->scratch + worker * pass->work_bytes,
                            cursor.line[TARGET], count, run->ahead);
        cursor_advance(&cursor, count);
    }
}

static void run_planar_rows(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    line_cursor cursor;
    cursor_start(&cursor, &pass->space, pass->side, run->launch, begin);
    for (; begin < end; begin++, cursor_advance(&cursor, 1))
        row_passes_run(&pass->line_plan.row.passes, cursor.line[SOURCE],
                       run->scratch + worker * pass->work_bytes, cursor.line[TARGET], cursor.imag,
                       NULL);
}

/* Takes the cursor's next `count` lines. */
static void take_lines(line_cursor *cursor, int count, int lanes, tile_lines lines[SIDES])
{
    const int64_t *stride = cursor->space->stride[cursor->space->rank - 1];
    for (int s = 0; s < SIDES; s++) {
        lines[s].count = count;
        lines[s].line[0] = cursor->line[s];
        lines[s].are_neighbours = count == lanes && cursor_run(cursor) >= lanes;
        lines[s].imag = cursor->imag[s];
    }
    for (int lane = 0; lane < count;) {
        int64_t now = min_i64(count - lane, cursor_run(cursor));
        for (int64_t i = 0; i < now; i++, lane++)
            for (int s = 0; s < SIDES; s++) lines[s].line[lane] = cursor->line[s] + i * stride[s];
        cursor_advance(cursor, now);
    }
    for (int lane = count; lane < lanes; lane++)
        for (int s = 0; s < SIDES; s++) lines[s].line[lane] = lines[s].line[count - 1];
}

static void run_tiles(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    const cpu_kernels *kernels = pass->line_plan.kernels;
    char *buffer[LINE_BUFFERS];
    line_workers workers = find_memory(run, worker, buffer);
    line_cursor cursor;
    start_at_item(run, begin, &cursor);
    lookahead own = {0};
    if (pass->is_far) workers.ahead = &own;
    int64_t left = run->run_lines - begin % run->run_items * kernels->lanes;
    for (int64_t tile = begin; tile < end; tile++) {
        tile_lines lines[SIDES];
        take_lines(&cursor, (int)min_i64(left, kernels->lanes), kernels->lanes, lines);
        left = left > kernels->lanes ? left - kernels->lanes : run->run_lines;
        if (pass->is_far)
            fetch_around(&own, pass, lines[TARGET].line[0], lines[TARGET].count, cursor.line,
                         tile + 1 < end ? min_i64(left, kernels->lanes) : 0);
        fetch_tile(kernels, &pass->side[SOURCE], &lines[SOURCE], buffer[BUFFER_A], workers.work);
        line_plan_run(&pass->line_plan, buffer, &workers);
        put_tile(kernels, &pass->side[TARGET], &lines[TARGET],
                 buffer[last_step(&pass->line_plan)->out], workers.work);
    }
}

/* The columns of the block at the cursor. */
static int64_t columns_at(const pass_run *run, const line_cursor *cursor)
{
    int64_t columns = cursor_run(cursor);
    return columns >= run->item_lines + run->pass->columns.lanes ? run->item_lines : columns;
}

static void run_columns(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    char *tiles = run->scratch + worker * pass->work_bytes;
    lookahead own = {0}, *ahead = pass->is_far ? &own : run->ahead;
    line_cursor cursor;
    start_at_item(run, begin, &cursor);
    for (int64_t block = begin; block < end; block++) {
        int64_t columns = columns_at(run, &cursor);
        char *source = cursor.line[SOURCE], *target = cursor.line[TARGET];
        cursor_advance(&cursor, columns);
        if (ahead == &own)
            fetch_around(ahead, pass, target, columns, cursor.line,
                         block + 1 < end ? columns_at(run, &cursor) : 0);
        column_fft_run(&pass->columns, source, tiles, target, columns, ahead);
    }
}

static __attribute__((noinline)) void run_any(const line_pass *self, const epi_launch *launch,
                                              char *scratch, lookahead *ahead)
{
    pass_run run = {self, launch, .scratch = scratch, .ahead = self->workers == 1 ? ahead : NULL};
    thread_pool *pool = self->device->pool;
    int64_t lines = line_count(&self->space, launch->rows);
    if (self->method != BY_TILES && self->method != BY_COLUMNS) {
        static pool_task *const tasks[] = {[BY_ROWS] = run_rows,
                                           [BY_PLANAR_ROWS] = run_planar_rows,
                                           [BY_SHORT_LINES] = run_short_lines};
        pool_run(pool, self->shares_lines ? 1 : self->workers, lines,
                 self->is_one_fft ? run_ffts : tasks[self->method], &run);
        return;
    }
    const cpu_kernels *kernels = self->line_plan.kernels;
    run.run_lines = self->keeps_neighbours
                        ? dimension_count(&self->space, self->space.rank - 1, launch->rows)
                        : lines;
    run.item_lines = kernels->lanes;
    run.run_items = divide_up(run.run_lines, kernels->lanes);
    if (self->method == BY_COLUMNS) {
        column_blocks blocks = cut_columns(kernels, self->line_plan.n, run.run_lines);
        run.item_lines = blocks.width;
        run.run_items = blocks.count;
    }
    pool_run(pool, self->workers, lines / run.run_lines * run.run_items,
             self->method == BY_COLUMNS ? run_columns : run_tiles, &run);
}

void line_pass_run(const line_pass *self, const epi_launch *launch, char *scratch, lookahead *ahead)
{
    if (self->is_one_fft && self->workers == 1 && !self->is_far)
        line_pass_transform(self, first_line(self, launch, SOURCE), scratch,
                            first_line(self, launch, TARGET), launch->rows * self->space.count[0],
                            ahead);
    else
        run_any(self, launch, scratch, ahead);
}
