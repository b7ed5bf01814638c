/* The direct FIR filter as a link. It pulls the samples for a piece of its results at a time, pads
 * them at the signal's ends, and finds each line's taps. */
#include "cpu/filters/filters.h"
#include "cpu/filters/fir_line.h"

#include <inttypes.h>
#include <string.h>

#define PIECE_BYTES 8192 /* of samples or of results, unless the taps or the phases need more */
#define MOST_PIECE_BYTES (256 << 10)
#define LEAST_PIECE 64
#define STRIP_LINES 16 /* that are separated at a time */

typedef struct fir_plan {
    fir_line line;
    const move_kernels *move;
    const epi_step *taps;
    int64_t size;          /* of a sample */
    bool separates;        /* the lines of a unit are filtered one by one */
    int64_t sets;          /* of taps, each with a table */
    int64_t piece;         /* results of each line that are made at a time */
    int64_t span;          /* the instants that they read */
    int64_t tables_offset; /* in the shared memory, after room for the taps as given */
    /* In the worker's memory, after the samples as pulled. */
    int64_t spare_offset, lines_offset, results_offset;
} fir_plan;

static bool is_in_stream(const stage_link *self)
{
    return self->step->axis == 0;
}

int64_t cpu_longest_direct_fir(void *device, epi_type type)
{
    (void)type;
    return ((const cpu_device *)device)->isa == CPU_BASELINE ? 48 : 96;
}

/* ---- Planning ---- */

static int64_t span_of(const fir_line *line, int64_t results)
{
    return (line->up - 1 + (results - 1) * line->down) / line->up + line->reach;
}

/* A piece reads more new samples than old ones, and has whole sets of every phase if they fit. */
static int64_t choose_piece(const fir_line *line, int64_t instant_bytes)
{
    const int64_t most = max_i64(1, MOST_PIECE_BYTES / instant_bytes);
    const int64_t usual = max_i64(LEAST_PIECE, PIECE_BYTES / instant_bytes);
    const int64_t samples = min_i64(max_i64(usual, 4 * line->reach), max_i64(most, line->reach));
    const int64_t results = min_i64(samples * line->up / line->down, samples);
    if (line->up > 1 && !line->resolution && DOTS_AT_ONCE * max_i64(line->up, line->down) <= most)
        return round_up(max_i64(1, results), DOTS_AT_ONCE * line->up);
    const int64_t multiple = results >= LEAST_PIECE ? LEAST_PIECE : DOTS_AT_ONCE;
    return results >= multiple ? results - results % multiple : max_i64(1, results);
}

static void place_memory(stage_link *self, fir_plan *plan)
{
    const int64_t pulled = plan->separates ? min_i64(plan->span, self->length) : plan->span;
    const int64_t strip_bytes =
        plan->separates ? min_i64(self->inner, STRIP_LINES) * plan->size : 0;
    plan->spare_offset = round_up(pulled * self->inner * plan->size, 64);
    plan->lines_offset = plan->spare_offset + fir_line_spare_bytes(&plan->line, plan->piece);
    plan->results_offset = plan->lines_offset + round_up(plan->span * strip_bytes, 64);
    self->worker_bytes = plan->results_offset + plan->piece * strip_bytes;

    const int64_t tables = plan->sets * plan->line.table_bytes;
    plan->tables_offset =
        round_up(plan->sets * plan->line.tap_count * epi_type_size(plan->taps->type), 64);
    self->shared_bytes = plan->tables_offset + (is_in_stream(self) ? 0 : tables);
    self->state_bytes = is_in_stream(self) ? tables : 0;
}

static epi_status init(stage_link *self, arena *owner)
{
    fir_plan *plan = self->plan = arena_alloc(owner, sizeof *plan);
    if (!plan) return EPI_ERROR_MEMORY;
    const epi_step *step = self->step, *taps = self->problem->steps[step->operand[1]];
    const int64_t tap_count = taps->shape[step->axis], parts = 1 + epi_type_is_complex(step->type);
    self->operand_type = step->type;
    plan->move = move_kernels_for(self->device->isa);
    plan->taps = taps;
    plan->size = epi_type_size(step->type);
    plan->sets = shape_elements(taps, 0, taps->rank) / tap_count;

    const int64_t instant_bytes = self->inner * plan->size;
    const bool suits_kernel = fir_slides(step->fir) ? tap_count <= MOST_PIECE_BYTES / instant_bytes
                                                    : self->inner * parts <= 2;
    plan->separates =
        self->inner > 1 && (!suits_kernel || shape_elements(taps, step->axis + 1, taps->rank) > 1);
    fir_line_init(&plan->line, self->device->isa, step->fir, taps->type, tap_count,
                  plan->separates ? parts : self->inner * parts);
    const int64_t piece = choose_piece(&plan->line, instant_bytes);
    plan->piece = min_i64(piece, self->result_length);
    plan->span = span_of(&plan->line, plan->piece);
    place_memory(self, plan);

    const double terms = (double)((plan->line.window.taps + 4) *
                                  (plan->line.table_bytes / plan->line.plane_bytes > 1 ? 2 : 1));
    self->nanoseconds =
        0.006 * terms * (double)(self->units * self->result_length) * (double)instant_bytes;
    return link_cut(self, self->inner,
                    self->is_last ? round_up(LEAST_PIECE, self->inner) : self->inner,
                    round_up(PIECE_BYTES / instant_bytes / 2 + 1, piece) * self->inner);
}

/* ---- Taps ---- */

static char *tables_of(const stage_link *self, const stage_run *run)
{
    const fir_plan *plan = self->plan;
    return is_in_stream(self) ? ref_address(run_launch(run)->state)
                              : link_shared_memory(self, run) + plan->tables_offset;
}

static void begin(const stage_link *self, const stage_run *run)
{
    const fir_plan *plan = self->plan;
    const epi_launch *launch = run_launch(run);
    if (is_in_stream(self) && !launch->has_new_taps) return;
    const epi_step *taps = plan->taps;
    const int64_t count = plan->line.tap_count, size = epi_type_size(taps->type);
    const int64_t inner = shape_elements(taps, self->step->axis + 1, taps->rank);
    const bool follows_rows = !is_in_stream(self) && taps->shape[0] > 1;
    const int64_t sets = follows_rows ? plan->sets / taps->shape[0] * launch->rows : plan->sets;
    const char *given = tile_load(&self->second.array, slot_base(launch, &self->second), 0,
                                  sets * count, link_shared_memory(self, run));
    for (int64_t set = 0; set < sets; set++)
        fir_line_fill_table(&plan->line, tables_of(self, run) + set * plan->line.table_bytes,
                            given + (set / inner * count * inner + set % inner) * size, inner);
}

/* Lines are numbered row-major over all the dimensions but the axis. */
static int64_t table_offset(const stage_link *self, int64_t line)
{
    const fir_plan *plan = self->plan;
    int64_t set = 0;
    for (int64_t d = self->step->rank - 1, weight = 1; weight < plan->sets; d--) {
        const int64_t length = self->step->shape[d];
        if (d == self->step->axis || length == 1) continue;
        if (plan->taps->shape[d] > 1) set += line % length * weight;
        weight *= plan->taps->shape[d];
        line /= length;
    }
    return set * plan->line.table_bytes;
}

/* ---- Running ---- */

/* Zeroes what is outside the signal, among `span` instants. */
static void pad(char *samples, const fir_piece *piece, int64_t span, int64_t instant_bytes)
{
    memset(samples, 0, (size_t)(piece->begin * instant_bytes));
    memset(samples + piece->end * instant_bytes, 0, (size_t)((span - piece->end) * instant_bytes));
}

/* `in` has the instants from piece.begin to piece.end. */
static void run_separately(const stage_link *self, char *memory, fir_piece piece, int64_t span,
                           int64_t unit, const char *in, char *out)
{
    const fir_plan *plan = self->plan;
    const int64_t size = plan->size;
    const char *tables = piece.table;
    char *lines = memory + plan->lines_offset, *results = memory + plan->results_offset;
    for (int64_t first = 0; first < self->inner; first += STRIP_LINES) {
        const int64_t count = min_i64(STRIP_LINES, self->inner - first);
        if (piece.end > piece.begin)
            plan->move->transpose(lines + piece.begin * size, span, in + first * size, self->inner,
                                  piece.end - piece.begin, count, size);
        for (int64_t i = 0; i < count; i++) {
            pad(lines + i * span * size, &piece, span, size);
            piece.in = lines + i * span * size;
            piece.table = tables + table_offset(self, unit * self->inner + first + i);
            fir_line_run(&plan->line, &piece, results + i * piece.count * size);
        }
        plan->move->transpose(out + first * size, self->inner, results, piece.count, count,
                              piece.count, size);
    }
}

/* Makes results [first, first + count) of each line of a unit. */
static void run_piece(const stage_link *self, stage_worker *worker, int64_t unit, int64_t first,
                      int64_t count, char *out)
{
    const fir_plan *plan = self->plan;
    const fir_line *line = &plan->line;
    const epi_launch *launch = run_launch(worker_run(worker));
    const int64_t length = is_in_stream(self) ? launch->input_rows : self->length;
    const int64_t centre =
        first * line->down + (is_in_stream(self) ? launch->offset : self->step->fir->offset);
    /* The centre is negative for a result that no sample reaches, if there are fewer taps than
     * phases. */
    const int64_t newest = centre < 0 ? -divide_up(-centre, line->up) : quotient(centre, line->up);
    const int64_t oldest = newest - line->window.taps + 1, phase = centre - newest * line->up;
    const int64_t span = quotient(phase + (count - 1) * line->down, line->up) + line->reach;
    const int64_t instant_bytes = self->inner * plan->size;
    const int64_t begin = min_i64(span, max_i64(0, -oldest));
    const int64_t end = max_i64(begin, min_i64(span, length - oldest));

    char *memory = link_memory(self, worker);
    char *inside = plan->separates ? memory : memory + begin * instant_bytes;
    const char *in = inside;
    if (end > begin)
        in = link_pull(self, worker, (unit * length + oldest + begin) * self->inner,
                       (end - begin) * self->inner, inside);
    fir_piece piece = {tables_of(self, worker_run(worker)), in, phase, count, begin, end,
                       memory + plan->spare_offset};
    if (plan->separates) {
        run_separately(self, memory, piece, span, unit, in, out);
        return;
    }
    if (end - begin < span) {
        if (in != inside) memcpy(inside, in, (size_t)((end - begin) * instant_bytes));
        pad(memory, &piece, span, instant_bytes);
        piece.in = memory;
    }
    piece.table += table_offset(self, unit * self->inner);
    fir_line_run(line, &piece, out);
}

static void run(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                void *out)
{
    const fir_plan *plan = self->plan;
    int64_t index = quotient(first, self->inner), unit = 0;
    if (index >= self->result_length) {
        unit = index / self->result_length;
        index %= self->result_length;
    }
    char *to = out;
    for (int64_t left = quotient(count, self->inner), length; left > 0; left -= length) {
        length = min_i64(min_i64(left, plan->piece), self->result_length - index);
        run_piece(self, worker, unit, index, length, to);
        to += length * self->inner * plan->size;
        index += length;
        if (index < self->result_length) continue;
        index = 0;
        unit++;
    }
}

static void explain(const stage_link *self, epi_text_writer *write, void *user)
{
    const fir_line *line = &((const fir_plan *)self->plan)->line;
    write_text(write, user, "  a direct FIR filter, with %" PRId64 "%s taps for each result\n",
               line->window.taps, line->resolution ? " interpolated" : "");
}

const link_kind fir_link = {init, run, .begin = begin, .explain = explain};
