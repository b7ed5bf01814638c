/* Runs one axis of a transform: fetches each line or tile, follows its recipe, and puts it back. */
#include "cpu/line_pass.h"

#define ELEMENTS_A_TASK 4096

typedef struct pass_run {
    const line_pass *pass;
    const epi_launch *launch;
    char *scratch;
    /* Tiles and blocks of columns cut each run of lines alike. */
    int64_t run_lines, run_items, item_lines;
} pass_run;

/* Finds a worker's buffers, and after them its other memory. */
static line_workers find_memory(const pass_run *run, int worker, char *buffer[LINE_BUFFERS])
{
    const line_pass *pass = run->pass;
    const int64_t *bytes = pass->recipe.buffer_bytes;
    buffer[BUFFER_A] =
        run->scratch + worker * (bytes[BUFFER_A] + bytes[BUFFER_B] + pass->work_bytes);
    buffer[BUFFER_B] = buffer[BUFFER_A] + bytes[BUFFER_A];
    return (line_workers){pass->device->pool, pass->shares_lines ? pass->workers : 1,
                          buffer[BUFFER_B] + bytes[BUFFER_B], pass->work_bytes};
}

static void start_at_item(const pass_run *run, int64_t item, line_cursor *cursor)
{
    int64_t line = item / run->run_items * run->run_lines + item % run->run_items * run->item_lines;
    cursor_start(cursor, &run->pass->space, run->pass->side, run->launch, line);
}

typedef struct row_move {
    const line_side *side;
    const line_cursor *cursor;
    int which;
    char *row;
} row_move;

static void move_part_of_row(void *user, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const row_move *move = user;
    char *line = move->cursor->line[move->which];
    int64_t imag = move->cursor->imag[move->which];
    begin *= ELEMENTS_A_TASK;
    end = min_i64(end * ELEMENTS_A_TASK, move->side->length);
    if (move->which == SOURCE)
        fetch_row(move->side, line, imag, begin, end, move->row);
    else
        put_row(move->side, line, imag, begin, end, move->row);
}

static void move_row(const line_pass *pass, const line_cursor *cursor, int which, char *row,
                     const line_workers *workers)
{
    row_move move = {&pass->side[which], cursor, which, row};
    pool_run(workers->pool, workers->count, divide_up(move.side->length, ELEMENTS_A_TASK),
             move_part_of_row, &move);
}

static void run_rows(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    char *buffer[LINE_BUFFERS];
    line_workers workers = find_memory(run, worker, buffer);
    line_buffer first = pass->recipe.step[0].in, last = last_step(&pass->recipe)->out;
    line_cursor cursor;
    cursor_start(&cursor, &pass->space, pass->side, run->launch, begin);
    for (int64_t line = begin;; cursor_advance(&cursor, 1)) {
        buffer[BUFFER_SOURCE] = cursor.line[SOURCE];
        buffer[BUFFER_TARGET] = cursor.line[TARGET];
        if (first != BUFFER_SOURCE) move_row(pass, &cursor, SOURCE, buffer[first], &workers);
        recipe_run(&pass->recipe, buffer, &workers);
        if (last != BUFFER_TARGET) move_row(pass, &cursor, TARGET, buffer[last], &workers);
        if (++line == end) break;
    }
}

/* run_rows() without the bookkeeping, which would take as long as a short transform. */
static inline void run_ffts(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    const line_pass *pass = run->pass;
    const line_side *side = pass->side;
    const int64_t *stride = pass->space.stride[0];
    const char *source = slot_address(run->launch, side[SOURCE].slot) + side[SOURCE].offset;
    char *target = slot_address(run->launch, side[TARGET].slot) + side[TARGET].offset;
    for (int64_t line = begin; line < end; line++)
        row_fft_run_in_tiles(&pass->recipe.row, source + line * stride[SOURCE],
                             run->scratch + worker * pass->work_bytes,
                             target + line * stride[TARGET]);
}

/* Takes the cursor's next `count` lines. */
static void take_lines(line_cursor *cursor, int count, int lanes, tile_lines lines[SIDES])
{
    const int64_t *stride = cursor->space->stride[cursor->space->rank - 1];
    for (int s = 0; s < SIDES; s++) {
        lines[s].count = count;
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
    const cpu_kernels *kernels = pass->recipe.kernels;
    char *buffer[LINE_BUFFERS];
    line_workers workers = find_memory(run, worker, buffer);
    line_cursor cursor;
    start_at_item(run, begin, &cursor);
    int64_t left = run->run_lines - begin % run->run_items * kernels->lanes;
    for (int64_t tile = begin; tile < end; tile++) {
        tile_lines lines[SIDES];
        take_lines(&cursor, (int)min_i64(left, kernels->lanes), kernels->lanes, lines);
        left = left > kernels->lanes ? left - kernels->lanes : run->run_lines;
        fetch_tile(kernels, &pass->side[SOURCE], &lines[SOURCE], buffer[BUFFER_A], workers.work);
        recipe_run(&pass->recipe, buffer, &workers);
        put_tile(kernels, &pass->side[TARGET], &lines[TARGET],
                 buffer[last_step(&pass->recipe)->out], workers.work);
    }
}

static void run_columns(void *user, int64_t begin, int64_t end, int worker)
{
    const pass_run *run = user;
    char *tiles = run->scratch + worker * run->pass->work_bytes;
    line_cursor cursor;
    start_at_item(run, begin, &cursor);
    for (int64_t block = begin; block < end; block++) {
        int64_t columns = cursor_run(&cursor);
        if (columns >= run->item_lines + run->pass->columns.lanes) columns = run->item_lines;
        column_fft_run(&run->pass->columns, cursor.line[SOURCE], tiles, cursor.line[TARGET],
                       columns);
        cursor_advance(&cursor, columns);
    }
}

static __attribute__((noinline)) void run_any(const line_pass *self, const epi_launch *launch,
                                              char *scratch)
{
    pass_run run = {self, launch, .scratch = scratch};
    thread_pool *pool = self->device->pool;
    int64_t lines = line_count(&self->space, launch->rows);
    if (self->method == BY_ROWS) {
        pool_run(pool, self->shares_lines ? 1 : self->workers, lines,
                 self->is_one_fft ? run_ffts : run_rows, &run);
        return;
    }
    const cpu_kernels *kernels = self->recipe.kernels;
    run.run_lines = self->keeps_neighbours
                        ? dimension_count(&self->space, self->space.rank - 1, launch->rows)
                        : lines;
    run.item_lines = kernels->lanes;
    run.run_items = divide_up(run.run_lines, kernels->lanes);
    if (self->method == BY_COLUMNS) {
        column_blocks blocks = cut_columns(kernels, self->recipe.n, run.run_lines);
        run.item_lines = blocks.width;
        run.run_items = blocks.count;
    }
    pool_run(pool, self->workers, lines / run.run_lines * run.run_items,
             self->method == BY_COLUMNS ? run_columns : run_tiles, &run);
}

void line_pass_run(const line_pass *self, const epi_launch *launch, char *scratch)
{
    if (self->is_one_fft && self->workers == 1)
        run_ffts(&(pass_run){self, launch, .scratch = scratch}, 0,
                 launch->rows * self->space.count[0], 0);
    else
        run_any(self, launch, scratch);
}
