/* The steps that make values from an index along an axis: ramps and oscillators. */
#include "cpu/ops/kernels/linear.h"
#include "cpu/ops/stage_parts.h"

#include <math.h>
#include <string.h>

#define PIECE 64 /* values that are made at a time on the stack */

/* ---- Ramps, in i64 or f64 ---- */

static void make_ramp(const stage_run *run, const node *self, int64_t index, int64_t count,
                      void *out)
{
    double start = constant_of(run, &run->stage->nodes[self->operand[0]])[0];
    double step = constant_of(run, &run->stage->nodes[self->operand[1]])[0];
    if (self->type == EPI_I64) {
        for (int64_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = (int64_t)start + (int64_t)step * (index + i);
        return;
    }
    if (self->step->type == EPI_F32) {
        start = (float)start;
        step = (float)step;
    }
    double *values = out;
    for (int i = 0; i < (int)count; i++) values[i] = start + step * ((double)index + i);
    /* A product may have overflowed where the sum does not. */
    if (isinf(values[count - 1]))
        for (int i = 0; i < (int)count; i++)
            values[i] = (double)(start + (long double)step * (index + i));
}

/* ---- Oscillators ---- */

/* A phase is a fraction of a turn in fixed point, so it wraps exactly. */
__extension__ typedef unsigned __int128 fine_phase;

#define BLOCK (PHASOR_GROUP * PHASOR_GROUP)

/* In the shared scratch. A cf32 sample is a product of three phasors: of the whole blocks before
 * it, of the whole groups in its block, and of the rest. The last two are from tables. */
typedef struct oscillator {
    double groups[2 * PHASOR_GROUP];
    _Alignas(64) float fine[2][2 * PHASOR_GROUP];
    fine_phase step;
    double poison; /* 0, or NaN if the frequency is not finite */
    bool is_single;
    tile_op expj; /* for cf64 */
} oscillator;

static fine_phase phase_of(double turns)
{
    const double high = ldexp(fabs(turns) - floor(fabs(turns)), 64);
    const fine_phase phase =
        (fine_phase)(uint64_t)high << 64 | (uint64_t)ldexp(high - floor(high), 64);
    return turns < 0 ? -phase : phase;
}

/* The phasors of up to PIECE samples. Each is a rotation by at most an eighth of a turn, whose
 * angle a double holds well, and then by whole quarter turns. */
static void make_phasors(const oscillator *self, const int64_t *samples, int64_t count, double *out)
{
    double angles[PIECE];
    unsigned quarters[PIECE];
    for (int64_t i = 0; i < count; i++) {
        const uint64_t turn = (uint64_t)(self->step * (fine_phase)samples[i] >> 64);
        const uint64_t nearest = (turn + (UINT64_C(1) << 61)) >> 62;
        quarters[i] = (unsigned)nearest;
        angles[i] = (double)(int64_t)(turn - (nearest << 62)) * (M_PI * 0x1p-63) + self->poison;
    }
    if (self->is_single) /* It needs a few at a time, which a block kernel is slow over. */
        for (int64_t i = 0; i < count; i++) sincos(angles[i], &out[2 * i + 1], &out[2 * i]);
    else
        tile_op_run(&self->expj, out, (const void *[EPI_MAX_OPERANDS]){angles}, count);
    for (int64_t i = 0; i < count; i++) {
        const double re = out[2 * i], im = out[2 * i + 1], turned[] = {re, 0 - im, 0 - re, im};
        out[2 * i] = turned[quarters[i]];
        out[2 * i + 1] = turned[(quarters[i] + 3) % 4];
    }
}

static void multiply(double *out, const double *a, const double *b)
{
    out[0] = a[0] * b[0] - a[1] * b[1];
    out[1] = a[0] * b[1] + a[1] * b[0];
}

/* Doubles a table, from the phasor of no samples, until it has PHASOR_GROUP. */
static void fill_table(double *table, const double *doublings)
{
    table[0] = 1;
    table[1] = 0;
    for (int size = 1; size < PHASOR_GROUP; size *= 2, doublings += 2)
        for (int i = 0; i < size; i++) multiply(table + 2 * (size + i), table + 2 * i, doublings);
}

static void make_tables(oscillator *self)
{
    enum { BITS = 5 };
    _Static_assert(1 << BITS == PHASOR_GROUP, "each table has so many doublings");
    int64_t powers[2 * BITS];
    double doublings[4 * BITS], fine[2 * PHASOR_GROUP];
    for (int i = 0; i < 2 * BITS; i++) powers[i] = (int64_t)1 << i;
    make_phasors(self, powers, 2 * BITS, doublings);
    fill_table(fine, doublings);
    fill_table(self->groups, doublings + 2 * BITS);
    for (int i = 0; i < 2 * PHASOR_GROUP; i++) {
        self->fine[0][i] = (float)fine[i];
        self->fine[1][i] = (float)(i % 2 ? fine[i - 1] : -fine[i + 1]);
    }
}

static void make_doubles(const oscillator *self, int64_t n, int64_t count, double *out)
{
    int64_t samples[PIECE];
    for (int64_t done = 0; done < count; done += PIECE) {
        const int64_t length = min_i64(PIECE, count - done);
        for (int64_t i = 0; i < length; i++) samples[i] = n + done + i;
        make_phasors(self, samples, length, out + 2 * done);
    }
}

/* Samples that are all in one block. */
static void make_floats(const oscillator *source, cpu_isa isa, int64_t n, int64_t count, float *out)
{
    const linear_kernels *kernels = linear_kernels_for(isa, EPI_F32);
    const move_kernels *move = move_kernels_for(isa);
    const int64_t start = n & -BLOCK, first_group = (n - start) / PHASOR_GROUP;
    int64_t skipped = (n - start) % PHASOR_GROUP;
    double block[2], coarse[2 * PHASOR_GROUP];
    make_phasors(source, &start, 1, block);
    for (int64_t i = 0; i * PHASOR_GROUP < skipped + count; i++)
        multiply(coarse + 2 * i, source->groups + 2 * (first_group + i), block);
    const double *next = coarse;
    for (int64_t done = 0, length; done < count; done += length, skipped = 0) {
        float *to = out + 2 * done, group[2 * PHASOR_GROUP];
        const int64_t groups = skipped ? 0 : (count - done) / PHASOR_GROUP;
        length = groups ? groups * PHASOR_GROUP : min_i64(count - done, PHASOR_GROUP - skipped);
        kernels->rotate(groups ? to : group, next, max_i64(1, groups), source->fine);
        if (!groups) move->copy(to, 1, group + 2 * skipped, 1, length, 2 * sizeof *to);
        next += 2 * max_i64(1, groups);
    }
}

static void make_oscillation(const stage_run *run, const node *self, int64_t n, int64_t count,
                             void *out)
{
    const oscillator *source = (const oscillator *)(run->scratch + self->shared_offset);
    if (self->type == EPI_CF64) {
        make_doubles(source, n, count, out);
        return;
    }
    for (int64_t done = 0, length; done < count; done += length) {
        length = min_i64(count - done, BLOCK - ((n + done) & (BLOCK - 1)));
        make_floats(source, run->stage->device->isa, n + done, length, (float *)out + 2 * done);
    }
}

/* ---- Either ---- */

epi_type generator_type(const epi_step *step)
{
    if (step->kind == EPI_STEP_OSCILLATOR) return step->type;
    return epi_type_is_float(step->type) ? EPI_F64 : EPI_I64;
}

int64_t generator_table_bytes(const epi_step *step)
{
    return step->kind == EPI_STEP_OSCILLATOR ? sizeof(oscillator) : 0;
}

void generator_begin(const stage_run *run, const node *self)
{
    if (self->step->kind != EPI_STEP_OSCILLATOR) return;
    oscillator *source = (oscillator *)(run->scratch + self->shared_offset);
    const double frequency = constant_of(run, self)[0];
    source->step = isfinite(frequency) ? phase_of(frequency) : 0;
    source->poison = isfinite(frequency) ? 0 : NAN;
    source->is_single = self->type == EPI_CF32;
    if (source->is_single)
        make_tables(source);
    else
        source->expj = tile_op_make(run->stage->device->isa, EPI_OP_EXPJ, EPI_F64, EPI_F64,
                                    EPI_CF64, (block_options){0});
}

static void make_values(const stage_run *run, const segment *part, const node *self, int64_t index,
                        int64_t count, void *out)
{
    const epi_launch *launch = run->launch;
    const int64_t position = part->has_input_rate ? launch->input_position : launch->position;
    if (self->step->kind == EPI_STEP_RAMP)
        make_ramp(run, self, index, count, out);
    else
        make_oscillation(run, self, self->step->first + index + (self->step->axis ? 0 : position),
                         count, out);
}

void generator_run(const stage_run *run, const segment *part, const node *self, int64_t first,
                   int64_t count, void *out)
{
    const epi_step *step = self->step;
    const int64_t length = step->shape[step->axis],
                  inner = shape_elements(step, step->axis + 1, step->rank);
    const int64_t period = length * inner, made = min_i64(count, period);
    const int size = epi_type_size(self->type);
    const move_kernels *move = move_kernels_for(run->stage->device->isa);
    for (int64_t done = 0; done < made;) {
        const int64_t index = (first + done) / inner % length;
        int64_t column = (first + done) % inner;
        int64_t values = min_i64(length - index, divide_up(column + made - done, inner));
        if (inner == 1) {
            make_values(run, part, self, index, values, (char *)out + done * size);
            done += values;
            continue;
        }
        double line[2 * PIECE];
        values = min_i64(values, PIECE);
        make_values(run, part, self, index, values, line);
        for (int64_t i = 0; i < values; i++, column = 0) {
            const int64_t copies = min_i64(inner - column, made - done);
            move->copy((char *)out + done * size, 1, (char *)line + i * size, 0, copies, size);
            done += copies;
        }
    }
    for (int64_t done = made; done < count; done *= 2)
        memcpy((char *)out + done * size, out, (size_t)(min_i64(done, count - done) * size));
}
