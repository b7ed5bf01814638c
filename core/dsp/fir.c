/* FIR filters: choosing between the direct step and overlap-save, and building the latter.
 *
 * Decimation by D splits filter and signal into D phases, each at the output's rate, so nothing is
 * computed only to be dropped. On a signal, a filter longer than a block is cut into partitions,
 * each of which meets the spectrum of an earlier block. The products are summed before the one
 * inverse transform. Where latency is limited, later taps take longer blocks: they have more time.
 */
#include "dsp/dsp.h"

#define LONGEST_WHOLE_FILTER 16384 /* taps of a phase; more are cut into partitions */
#define DEFAULT_PARTITIONS 4
#define SHORTEST_BLOCK 256       /* below this, the runs cost more than a direct filter's taps */
#define LONGEST_GROWN_BLOCK 4096 /* a longer one would make the slowest call stand out */
#define BLOCK_GROWTH 16
#define SHARE_PARTITIONS 8 /* of the last level, that one call should do */
#define MOST_SHARES 8
#define MOST_FFT_RANK 4 /* of the samples and the taps: blocks, phases and partitions add axes */

typedef struct filter {
    epi_fir_step fir;
    bool keeps_duration;
    int samples, taps;
    int64_t tap_count;
    int timing; /* of the result, if it is a signal */
} filter;

/* The part of a filter that works in blocks of one length. */
typedef struct level {
    int64_t first_tap, end_tap;
    int64_t block; /* outputs of each transform */
    int64_t partitions, partition_taps;
    convolution_axes along;
    int64_t skipped; /* blocks of its delay, which its spectra wait out instead of its samples */
} level;

static level make_level(const graph *g, const filter *f, int64_t first_tap, int64_t end_tap,
                        int64_t block)
{
    const int64_t phase_taps = steps_to_cover(end_tap - first_tap, f->fir.down);
    level made = {first_tap, end_tap, block, .partition_taps = phase_taps};
    if (f->timing) made.partition_taps = lesser(phase_taps, block);
    made.partitions = steps_to_cover(phase_taps, made.partition_taps);
    made.along = (convolution_axes){
        1, {-1}, block_length(block + made.partition_taps - 1), g->nodes[f->samples].type};
    return made;
}

/* Gives [partitions, phases, bins]. Later taps meet earlier samples, so the first two both run
 * backwards. */
static epi_status add_level_spectrum(graph *g, const filter *f, const level *l, int *taps)
{
    const int64_t phases = f->fir.down;
    *taps = f->taps;
    TRY(add_slice(g, LAST_DIM, l->first_tap, l->end_tap - l->first_tap, 1, taps));
    TRY(add_pad(g, LAST_DIM, 0, l->partitions * l->partition_taps * phases, EPI_PAD_ZERO, taps));
    TRY(add_regrouping(g, 1, 3, (int64_t[]){l->partitions, l->partition_taps, phases}, taps));
    TRY(add_slice(g, LAST_DIM - 2, l->partitions - 1, l->partitions, -1, taps));
    TRY(add_slice(g, LAST_DIM, phases - 1, phases, -1, taps));
    TRY(add_swap(g, LAST_DIM - 1, LAST_DIM, taps));
    TRY(add_pad(g, LAST_DIM, 0, l->along.last_length, EPI_PAD_ZERO, taps));
    return add_spectrum(g, &l->along, taps);
}

/* Gives the spectra of the blocks as [phases, bins]: a signal, or with an axis of `count` before.
 */
static epi_status add_block_spectra(graph *g, const filter *f, const level *l, int64_t count,
                                    int *value)
{
    const int64_t phases = f->fir.down, length = l->along.last_length;
    const int64_t span = length * phases, hop = l->block * phases;
    const int64_t lead = span - hop + phases - 1 + l->first_tap - l->skipped * hop - f->fir.offset;
    *value = f->samples;
    const int64_t tail = f->timing
                             ? span - lead + f->tap_count + hop
                             : (count - 1) * hop + span - lead - g->nodes[*value].shape[LAST_DIM];
    TRY(add_frames(g, span, hop, lead, tail, value));
    if (phases > 1 || f->timing) {
        TRY(add_regrouping(g, 1, 2, (int64_t[]){length, phases}, value));
        TRY(add_swap(g, LAST_DIM - 1, LAST_DIM, value));
    }
    return add_transform_along(g, &l->along, EPI_FORWARD, value);
}

/* From spectra to the outputs of each block, along the last axis. */
static epi_status filter_spectra(graph *g, const level *l, int spectrum, int summed_axes,
                                 int *value)
{
    TRY(add_binary(g, EPI_OP_MUL, value, spectrum));
    if (summed_axes)
        TRY(add_reduction(g, EPI_OP_SUM, value, LAST_DIM - summed_axes, LAST_DIM - 1, value));
    TRY(add_transform_along(g, &l->along, EPI_INVERSE, value));
    return add_slice(g, LAST_DIM, l->along.last_length - l->block, l->block, 1, value);
}

static epi_status filter_array(graph *g, const filter *f, int *value)
{
    const int64_t phases = f->fir.down, phase_taps = steps_to_cover(f->tap_count, phases);
    const int64_t count = (g->nodes[f->samples].shape[LAST_DIM] +
                           length_addend(&f->fir, f->tap_count, f->keeps_duration)) /
                          phases;
    const level l = make_level(g, f, 0, f->tap_count,
                               lesser(count, overlap_save_length(phase_taps) - phase_taps + 1));
    const int64_t blocks = steps_to_cover(count, l.block);
    int spectrum;
    TRY(add_level_spectrum(g, f, &l, &spectrum));
    if (phases == 1) TRY(add_regrouping(g, 2, 1, &g->nodes[spectrum].shape[LAST_DIM], &spectrum));
    TRY(add_block_spectra(g, f, &l, blocks, value));
    TRY(filter_spectra(g, &l, spectrum, phases > 1, value));
    TRY(add_regrouping(g, phases > 1 ? 3 : 2, 1, (int64_t[]){blocks * l.block}, value));
    return add_slice(g, LAST_DIM, 0, count, 1, value);
}

static epi_status filter_signal_level(graph *g, const filter *f, const level *l, int *value)
{
    int spectrum, longer;
    TRY(add_level_spectrum(g, f, l, &spectrum));
    TRY(add_block_spectra(g, f, l, 0, value));
    const int64_t blocks = l->skipped + l->partitions;
    if (blocks == 1) {
        const int64_t *shape = g->nodes[*value].shape;
        TRY(add_regrouping(g, 2, 3, (int64_t[]){1, shape[LAST_DIM - 1], shape[LAST_DIM]}, value));
    } else {
        TRY(add_timing(g, g->nodes[*value].timing, 1, blocks - 1, 1, &longer));
        TRY(add_window(g, (window){blocks, 1, .lead = blocks - 1}, longer, value));
        TRY(add_slice(g, LAST_DIM, 0, l->partitions, 1, value));
        TRY(add_swap(g, LAST_DIM - 1, LAST_DIM, value));
        TRY(add_swap(g, LAST_DIM - 2, LAST_DIM - 1, value));
    }
    TRY(filter_spectra(g, l, spectrum, 2, value));
    TRY(add_regrouping(g, 3, 1, &l->block, value));
    return add_window(g, (window){1, 1, .parts = l->block, .is_provisional = true}, f->timing,
                      value);
}

static int64_t fastest_block(int64_t phase_taps)
{
    if (phase_taps <= LONGEST_WHOLE_FILTER) return overlap_save_length(phase_taps) - phase_taps + 1;
    return block_length(steps_to_cover(phase_taps, DEFAULT_PARTITIONS));
}

/* The first taps, which cannot wait for a block, as a direct filter. */
static epi_status filter_head(graph *g, const filter *f, int64_t end_tap, int *value)
{
    int taps = f->taps;
    *value = f->samples;
    TRY(add_slice(g, LAST_DIM, 0, end_tap, 1, &taps));
    TRY(add_direct_fir(g, &f->fir, f->keeps_duration, taps, value));
    if (g->nodes[*value].timing == f->timing) return EPI_OK;
    return add_window(g, (window){1, 1, .is_provisional = true}, f->timing, value);
}

/* Adds a level's results to those of the earlier taps, if there are any. */
static epi_status add_level(graph *g, const filter *f, const level *l, int *value)
{
    int part;
    TRY(filter_signal_level(g, f, l, &part));
    if (l->first_tap) TRY(add_binary(g, EPI_OP_ADD, &part, *value));
    *value = part;
    return EPI_OK;
}

/* A level multiplies all its partitions in the one call that completes its block. So a long one is
 * cut into shares. Each starts a fraction of a block short, and its blocks end in other calls. */
static epi_status add_shares(graph *g, const filter *f, const level *whole, int *value)
{
    const int64_t hop = whole->block * f->fir.down;
    const int64_t shares = lesser(steps_to_cover(whole->partitions, SHARE_PARTITIONS), MOST_SHARES);
    if (shares == 1) return add_level(g, f, whole, value);
    const int64_t length = steps_to_cover(whole->partitions + 1, shares) * hop - hop / shares;
    for (int64_t first = whole->first_tap; first < whole->end_tap; first += length) {
        level share = make_level(g, f, first, lesser(first + length, whole->end_tap), whole->block);
        share.skipped = (first - whole->first_tap) / hop;
        TRY(add_level(g, f, &share, value));
    }
    /* Later steps then read one signal, and not each share. */
    return add_window(g, (window){1, 1, .is_provisional = true}, f->timing, value);
}

/* A level whose taps start at t can work in blocks of B with (B - 1) D <= t + `spare` samples. */
static epi_status filter_signal(graph *g, const filter *f, int64_t spare, int *value)
{
    const int64_t phases = f->fir.down;
    int64_t block = fastest_block(steps_to_cover(f->tap_count, phases)), first_tap = 0;
    const bool grows = (block - 1) * phases > spare;
    if (grows) {
        /* A driver with no direct filter has no head, and so starts with shorter blocks. */
        block = g->context->driver.longest_direct_fir ? SHORTEST_BLOCK : 1;
        while ((2 * block - 1) * phases <= spare) block *= 2;
    }
    const int64_t waited = lesser(spare, (block - 1) * phases);
    if ((block - 1) * phases > spare) {
        first_tap = lesser(block * phases - spare, f->tap_count);
        TRY(filter_head(g, f, first_tap, value));
    }
    while (first_tap < f->tap_count) {
        const int64_t next_block =
            lesser(BLOCK_GROWTH * block, greater(block, LONGEST_GROWN_BLOCK));
        int64_t end_tap = next_block * phases - spare;
        if (!grows || next_block == block || f->tap_count < 2 * end_tap) end_tap = f->tap_count;
        const level l = make_level(g, f, first_tap, end_tap, block);
        TRY((grows && next_block == block ? add_shares : add_level)(g, f, &l, value));
        first_tap = end_tap;
        block = next_block;
    }
    const node *samples = &g->nodes[f->samples];
    g->nodes[*value].latency =
        samples->latency + input_samples(g, samples->timing, waited + phases - 1 + f->fir.offset);
    return EPI_OK;
}

/* How many of its own samples a filter of this signal may wait. */
static int64_t spare_samples(const graph *g, const node *samples)
{
    if (g->most_latency == INT64_MAX) return MAX_COUNT;
    const timing *rate = &g->timings[samples->timing];
    const __int128 spare = (__int128)greater(0, g->most_latency - samples->latency) * rate->rate_up;
    return spare / rate->rate_down < MAX_COUNT ? (int64_t)(spare / rate->rate_down) : MAX_COUNT;
}

static epi_status check_factor(const char *name, int64_t factor)
{
    if (factor >= 1 && factor <= MAX_FACTOR) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "%s is %" PRId64 "; it must be from 1 to 2^31", name, factor);
}

static epi_status choose_method(const graph *g, const filter *f, epi_fir_method *method)
{
    const node *samples = &g->nodes[f->samples];
    const bool can_transform =
        f->fir.up == 1 && f->fir.offset < f->tap_count &&
        greater(samples->row_rank, g->nodes[f->taps].row_rank) <= MOST_FFT_RANK;
    if ((unsigned)*method > EPI_FIR_FFT)
        return FAIL(EPI_ERROR_ARGUMENT, "method is %d, which is no epi_fir_method", (int)*method);
    if (*method == EPI_FIR_FFT && !can_transform)
        return FAIL(
            EPI_ERROR_UNSUPPORTED,
            "EPI_FIR_FFT takes an `up` of 1, an offset within the taps, and rows of at most "
            "%d axes",
            MOST_FFT_RANK);
    if (*method != EPI_FIR_FASTEST) return EPI_OK;
    const epi_context *context = g->context;
    const int64_t terms =
        samples->timing ? f->tap_count : lesser(f->tap_count, samples->shape[LAST_DIM]);
    const bool is_long =
        !context->driver.longest_direct_fir ||
        terms / f->fir.down > context->driver.longest_direct_fir(context->device, samples->type);
    *method = can_transform && is_long ? EPI_FIR_FFT : EPI_FIR_DIRECT;
    return EPI_OK;
}

epi_status add_fir(graph *g, const epi_pipe_fir_desc *desc, int taps, int *value)
{
    TRY(check_factor("up", desc->up));
    TRY(check_factor("down", desc->down));
    if (desc->offset < 0 || desc->offset > MAX_COUNT)
        return FAIL(EPI_ERROR_ARGUMENT, "offset is %" PRId64 "; it must be from 0 to 2^44",
                    desc->offset);
    filter f = {{desc->up, desc->down, desc->offset, 0},
                desc->keeps_duration != 0,
                *value,
                taps,
                .tap_count = g->nodes[taps].shape[LAST_DIM]};
    TRY(promote_for_filter(g, &f.samples, &f.taps));
    epi_fir_method method = desc->method;
    TRY(choose_method(g, &f, &method));
    *value = f.samples;
    if (method == EPI_FIR_DIRECT) return add_direct_fir(g, &f.fir, f.keeps_duration, f.taps, value);
    const node samples = g->nodes[f.samples];
    if (!samples.timing) return filter_array(g, &f, value);
    TRY(add_timing(g, samples.timing, 1, length_addend(&f.fir, f.tap_count, f.keeps_duration),
                   f.fir.down, &f.timing));
    return filter_signal(g, &f, spare_samples(g, &samples), value);
}

static epi_status find_taps_and_add(epi_pipeline *pipeline, const epi_pipe_fir_desc *desc,
                                    int *value)
{
    int taps;
    TRY(find_value(pipeline, "taps", desc->taps, &taps));
    return add_fir(&pipeline->built, desc, taps, value);
}

static epi_status read_and_add(epi_pipeline *pipeline, const epi_pipe_fir_desc *theirs, int *value)
{
    epi_pipe_fir_desc desc;
    TRY(read_struct("desc", theirs, &desc, sizeof desc));
    desc.up += !desc.up;
    desc.down += !desc.down;
    return find_taps_and_add(pipeline, &desc, value);
}

epi_value epi_pipe_upfirdn(epi_pipeline *pipeline, epi_value a, const epi_pipe_fir_desc *desc)
{
    PIPE_STEP_ON(pipeline, "fir", a, read_and_add(pipeline, desc, &value));
}

epi_value epi_pipe_fir(epi_pipeline *pipeline, epi_value a, epi_value taps, int64_t up,
                       int64_t down)
{
    PIPE_STEP_ON(
        pipeline, "fir", a,
        find_taps_and_add(pipeline, EPI_PIPE_FIR(.taps = taps, .up = up, .down = down), &value));
}

/* ---- The ready-made stream ---- */

static epi_status check_stream(epi_fir_desc *desc)
{
    TRY(check_arithmetic_type("tap_type", &desc->tap_type));
    if (desc->type == EPI_TYPE_DEFAULT) desc->type = desc->tap_type;
    TRY(check_samples(desc->type, desc->zero, &desc->gain));
    TRY(check_array("taps", desc->taps, desc->tap_type));
    TRY(check_count("tap_count", desc->tap_count));
    desc->decimation += !desc->decimation;
    TRY(check_count("decimation", desc->decimation));
    return desc->block ? check_count("block", desc->block) : EPI_OK;
}

epi_status epi_stream_create_fir(epi_context *context, const epi_fir_desc *desc,
                                 epi_stream **stream)
{
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    epi_fir_desc d;
    epi_pipeline *p;
    TRY(read_struct("desc", desc, &d, sizeof d));
    TRY(check_stream(&d));
    TRY(epi_pipeline_create(context, d.channels ? d.channels : 1, &p));
    const epi_type precision = epi_type_scalar(d.tap_type);
    const int64_t waited = lesser(d.block - 1, MAX_COUNT / d.decimation) * d.decimation;

    /* The table is the first step, which EPI_FIR_TAPS names. It takes the gain. */
    epi_value taps = epi_pipe_table(
        p, EPI_PIPE_ARRAY(.type = d.tap_type, .rank = 1, .n = {d.tap_count}), d.taps);
    if (d.gain != 1)
        taps = epi_pipe_binary(p, EPI_OP_MUL, taps, epi_pipe_number(p, precision, d.gain, 0));
    const epi_value x = epi_pipe_signal(
        p, EPI_PIPE_SIGNAL(.type = d.type, .precision = precision, .planar = d.planar,
                           .zero = d.zero, .latency = d.block > 1 ? waited : -d.block));
    epi_pipe_store(p, epi_pipe_fir(p, x, taps, 1, d.decimation),
                   EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    return finish_ready_made(p, stream, NULL);
}
