/* Plans one axis of a transform: how its lines meet the vector lanes and the threads. */
#include "cpu/fft/line_pass.h"
#include "cpu/fft/tuning.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define THREAD_BYTES (1 << 20) /* of scratch that each thread may always take */
#define FIRST_CACHE_BYTES (32 << 10)
#define SECOND_CACHE_BYTES (512 << 10)
#define ROW_CALL_COST 15
#define TILE_CALL_COST 90

static int64_t buffers_bytes(const line_plan *line)
{
    return line->buffer_bytes[BUFFER_A] + line->buffer_bytes[BUFFER_B];
}

/* Costs are those of AVX2. Some processors take twice as long over AVX-512's vectors, and others
 * hardly longer. */
static double width_cost(cpu_isa isa)
{
    return isa == CPU_AVX512 ? 1.6 : 1;
}

/* Costs of moving one line, or one tile, on one side. */
static double row_move_cost(const line_side *side)
{
    if (is_plain_row(side)) return 0;
    double each = side->is_packed ? 0.3 : llabs(side->stride) < 64 ? 1.5 : 8;
    return 20 + each * (double)side->length;
}

static double tile_move_cost(const line_pass *self, const line_side *side, int lanes)
{
    double vectors = (double)side->length * side->parts;
    if (self->keeps_neighbours && side->has_neighbours && !side->convert) return 1.5 * vectors;
    if (needs_spare_tile(side)) return lanes * row_move_cost(side) + 2 * vectors;
    return vectors * (side->is_packed ? 2 : lanes);
}

static void plan_rows(line_pass *self, const axis_spec *pass, int64_t lines)
{
    const line_side *side = self->side;
    line_plan_place(&self->line_plan, (line_ends){is_plain_row(&side[SOURCE]),
                                                  is_plain_row(&side[TARGET]), pass->in_place});
    self->method = BY_ROWS;
    self->is_one_fft = self->space.rank == 1 && self->line_plan.count == 1 &&
                       self->line_plan.split.method == ROW_IN_PASSES &&
                       !self->line_plan.split.needs_via && is_plain_row(&side[SOURCE]) &&
                       is_plain_row(&side[TARGET]);
    self->work_bytes = self->line_plan.split.work_bytes;
    self->cost = (double)lines * (ROW_CALL_COST + self->line_plan.cost +
                                  row_move_cost(&side[SOURCE]) + row_move_cost(&side[TARGET]));
}

static void plan_short_rows(line_pass *self, const axis_spec *pass, int64_t lines)
{
    const line_side *side = self->side;
    if (pass->kind != EPI_C2C || self->space.rank > 1 || !is_plain_row(&side[SOURCE]) ||
        !is_plain_row(&side[TARGET]))
        return;
    short_split *split = &self->short_rows.split;
    *split = choose_short_split(self->line_plan.kernels, pass->n, lines, self->line_plan.pinned);
    self->method = BY_SHORT_ROWS;
    self->is_one_fft = true;
    self->work_bytes = split->work_bytes;
    self->cost = split->cost;
}

static bool is_plain_columns(const line_side *side)
{
    return side->has_neighbours && !needs_spare_tile(side) && side->extent == side->length;
}

static void plan_tiles(line_pass *self, const axis_spec *pass, int64_t lines, int64_t spare_bytes)
{
    line_plan *line = &self->line_plan;
    const line_side *side = self->side;
    int lanes = line->kernels->lanes, last = self->space.rank - 1;
    int64_t run = dimension_count(&self->space, last, pass->lines[0]);
    self->keeps_neighbours =
        run >= lanes && (side[SOURCE].has_neighbours || side[TARGET].has_neighbours);
    if (!self->keeps_neighbours) run = lines;
    int64_t tiles = lines / run * divide_up(run, lanes), bytes = 0;

    /* Not along the batch, where a run's rows may be too few for a vector. */
    if (self->keeps_neighbours && self->space.count[last] >= lanes && pass->kind == EPI_C2C &&
        line->smooth_n == pass->n && pass->n > 1 && is_plain_columns(&side[SOURCE]) &&
        is_plain_columns(&side[TARGET])) {
        self->method = BY_COLUMNS;
        self->work_bytes = cut_columns(line->kernels, pass->n, self->space.count[last]).work_bytes;
        self->cost = line->radices.cost + 2 * (double)pass->n;
        bytes = self->work_bytes;
    } else {
        self->method = BY_TILES;
        line_plan_place(line, (line_ends){0});
        if (needs_spare_tile(&side[SOURCE]) || needs_spare_tile(&side[TARGET]))
            self->work_bytes = round_up(
                max_i64(line->in_values, last_step(line)->out_values) * value_bytes(line), 64);
        self->cost = TILE_CALL_COST + line->cost + tile_move_cost(self, &side[SOURCE], lanes) +
                     tile_move_cost(self, &side[TARGET], lanes);
        bytes = self->work_bytes + buffers_bytes(line);
    }
    self->cost *= (double)tiles * (bytes > SECOND_CACHE_BYTES  ? 1.8
                                   : bytes > FIRST_CACHE_BYTES ? 1.3
                                                               : 1);
    if (bytes > THREAD_BYTES + spare_bytes) self->cost = INFINITY;
}

/* Workers take whole lines where there are enough lines, and memory for the buffers of each. */
static void plan_workers(line_pass *self, int64_t lines, int64_t spare_bytes)
{
    int64_t buffers = buffers_bytes(&self->line_plan), each = self->work_bytes + buffers;
    int64_t bytes = lines * (stored_bytes(&self->side[SOURCE]) + stored_bytes(&self->side[TARGET]));
    double cost = self->cost * (bytes > SECOND_CACHE_BYTES ? 1.5 : 1);
    int wanted = pool_workers(self->device->pool, cost / CYCLES_A_NANOSECOND);
    int64_t apart = min_i64(wanted, lines);
    if (each > THREAD_BYTES)
        apart = max_i64(1, min_i64(apart, spare_bytes / (each - THREAD_BYTES)));
    int together = 1;
    if (self->method == BY_ROWS && self->line_plan.split.needs_via)
        together =
            pool_workers(self->device->pool,
                         self->line_plan.split.cost * width_cost(self->isa) / CYCLES_A_NANOSECOND);
    /* Lines left over at the end keep the other workers waiting. */
    self->shares_lines = together > 1 && divide_up(lines, apart) * together * 7 > lines * 8;
    self->workers = self->shares_lines ? together : (int)apart;
    self->scratch_bytes =
        self->shares_lines ? buffers + together * self->work_bytes : self->workers * each;
}

void line_pass_init(line_pass *self, const cpu_device *device, const axis_spec *pass,
                    const epi_schedule *pinned, int64_t spare_bytes)
{
    static const epi_schedule no_pins;
    line_pass blank = {device, .cost = INFINITY};
    describe_lines(pass, device->isa, &blank.space, blank.side);
    int64_t lines = line_count(&blank.space, pass->lines[0]);
    blank.is_far =
        is_beyond_cache(lines * (stored_bytes(&blank.side[SOURCE]) +
                                 (pass->in_place ? 0 : stored_bytes(&blank.side[TARGET]))));
    line_transform transform = {pass->kind,       pass->direction == EPI_INVERSE,
                                pass->orthogonal, pass->n,
                                pass->scale,      pinned ? pinned : &no_pins};
    *self = blank;
    for (int isa = device->isa; isa >= CPU_BASELINE; isa--) {
        const cpu_kernels *kernels = cpu_kernels_for(isa, pass->precision);
        for (int in_tiles = 0; in_tiles < 2; in_tiles++) {
            if (in_tiles && pass->n * kernels->lanes * kernels->scalar_bytes >
                                (lines > 1 ? THREAD_BYTES + spare_bytes : FIRST_CACHE_BYTES))
                continue;
            line_pass candidate = blank;
            candidate.isa = isa;
            line_plan_init(&candidate.line_plan, kernels, in_tiles, &transform);
            line_pass short_rows = candidate;
            if (in_tiles) {
                plan_tiles(&candidate, pass, lines, spare_bytes);
            } else {
                plan_rows(&candidate, pass, lines);
                plan_short_rows(&short_rows, pass, lines);
            }
            candidate.cost *= width_cost(isa);
            short_rows.cost *= width_cost(isa);
            if (line_pass_is_better(&candidate, self)) *self = candidate;
            if (line_pass_is_better(&short_rows, self)) *self = short_rows;
        }
        /* Narrower vectors can win only where these are not filled. */
        bool may_be_narrow = transform.pinned->vector_width || transform.pinned->lines > 1;
        if (pass->n > 8 * kernels->lanes * kernels->lanes && !isinf(self->cost) && !may_be_narrow)
            break;
    }
    plan_workers(self, lines, spare_bytes);
}

epi_status line_pass_prepare(line_pass *self, arena *owner)
{
    line_plan *line = &self->line_plan;
    pool_prepare(self->device->pool, self->workers);
    if (self->method == BY_SHORT_ROWS) {
        const int64_t *pitch = self->space.stride[0];
        return short_fft_init(
            &self->short_rows, owner, line->kernels,
            &(short_shape){line->inverse, line->scale, pitch[SOURCE], pitch[TARGET]});
    }
    if (self->method != BY_COLUMNS) return line_plan_prepare(line, owner, self->isa);
    column_shape shape = {line->radices,
                          line->inverse,
                          FROM_ROWS,
                          self->side[SOURCE].stride,
                          self->side[TARGET].stride,
                          line->scale};
    return column_fft_init(&self->columns, owner, line->kernels, &shape);
}

void line_pass_explain(const line_pass *self, epi_text_writer *write, void *user)
{
    static const char *const methods[] = {"along each line", "across lines, gathered into tiles",
                                          "across neighbouring lines", "on interleaved values"};
    write_text(write, user, "%d %s lanes %s, %d thread%s%s\n", self->line_plan.kernels->lanes,
               cpu_isa_name(self->isa), methods[self->method], self->workers,
               self->workers == 1 ? "" : "s", self->shares_lines ? " on each line" : "");
    if (self->method == BY_ROWS || self->method == BY_TILES) {
        line_plan_explain(&self->line_plan, write, user);
        return;
    }
    radices stages = self->method == BY_COLUMNS ? self->line_plan.radices
                                                : short_radices(&self->short_rows.split);
    write_text(write, user, "    complex FFT of %" PRId64 ", radices ", self->line_plan.n);
    explain_radices(&stages, write, user);
    write(user, "\n");
}
