/* The polyphase channelizer.
 *
 * With M channels and taps padded to L = P M, output j covers the samples from j D - (L - 1).
 * Weighted by the reversed taps and summed modulo M, their transform is channel k times
 * exp(2 pi i k (j D + 1) / M), which a last product removes. */
#include "dsp/dsp.h"

/* The products k s below are exact in f32 up to this many channels. */
#define MOST_SINGLE_CHANNELS 4096

/* A stage has room for so many loads of frames, each with its row of the taps. */
#define MOST_SEPARATE_ROWS 12
#define LARGEST_ROTATION_TABLE 65536

/* Padded frames of an array cannot be reshaped, so each of their rows is a load of its own. */
static epi_status add_separate_rows(graph *g, int taps, int64_t tap_count, int64_t down, int *value)
{
    const int64_t rows = g->nodes[taps].shape[LAST_DIM - 1],
                  channels = g->nodes[taps].shape[LAST_DIM];
    const int samples = *value;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t later = (rows - 1 - row) * channels;
        int term = samples, weights = taps;
        TRY(add_frames(g, channels, down, later + channels - 1, tap_count - 1 - later, &term));
        TRY(add_slice(g, LAST_DIM - 1, row, 1, 1, &weights));
        TRY(add_binary(g, EPI_OP_MUL, &term, weights));
        if (row) TRY(add_binary(g, EPI_OP_ADD, &term, *value));
        *value = term;
    }
    return EPI_OK;
}

/* Gives [frames, 1, channels], or [frames, channels] if it sets *has_unit_axis to false. */
static epi_status add_folded_frames(graph *g, int taps, int64_t channels, int64_t down,
                                    bool *has_unit_axis, int *value)
{
    const int64_t tap_count = g->nodes[taps].shape[LAST_DIM];
    const int64_t rows = steps_to_cover(tap_count, channels), length = rows * channels;
    TRY(add_pad(g, LAST_DIM, 0, length, EPI_PAD_ZERO, &taps));
    TRY(add_slice(g, LAST_DIM, length - 1, length, -1, &taps));
    TRY(add_reshape(g, 2, (int64_t[]){rows, channels}, &taps));
    *has_unit_axis = g->nodes[*value].timing || rows > MOST_SEPARATE_ROWS;
    if (!*has_unit_axis) return add_separate_rows(g, taps, tap_count, down, value);
    if (g->nodes[*value].timing) {
        TRY(add_frames(g, length, down, length - 1, tap_count - 1, value));
    } else {
        /* The samples are padded once, and not each frame. */
        const int64_t n = g->nodes[*value].shape[LAST_DIM];
        node padded;
        TRY(add_pad(g, LAST_DIM, 1 - length, n + length + tap_count - 2, EPI_PAD_ZERO, value));
        TRY(load_of(g, *value, true, &padded));
        TRY(add_node(g, &padded, value));
        TRY(add_frames(g, length, down, 0, 0, value));
    }
    TRY(add_regrouping(g, 1, 2, (int64_t[]){rows, channels}, value));
    TRY(add_binary(g, EPI_OP_MUL, value, taps));
    return add_reduction(g, EPI_OP_SUM, value, LAST_DIM - 1, LAST_DIM - 1, value);
}

/* exp(2 pi i k s / M) for s = -(j D + 1) modulo M, which is read from an oscillator's phase. */
static epi_status add_rotations(graph *g, int64_t channels, int64_t down, int dim, int *value)
{
    const double m = (double)channels, turn = 2 * M_PI;
    const epi_type result = g->nodes[*value].type;
    const epi_type type = channels > MOST_SINGLE_CHANNELS ? EPI_F64 : epi_type_scalar(result);
    int numbers;
    TRY(add_table(g, type, 1, &channels, &numbers));
    for (int64_t k = 0; k < channels; k++) set_entry(g, numbers, k, (double)k, 0);
    TRY(add_oscillator_like(g, epi_type_complex(type), -(double)down / m, dim, value));
    TRY(add_unary(g, EPI_OP_PHASE, value));
    TRY(add_with_number(g, EPI_OP_MUL, value, m / turn, 0));
    TRY(add_unary(g, EPI_OP_ROUND, value));
    TRY(add_with_number(g, EPI_OP_SUB, value, 1, 0));
    TRY(add_binary(g, EPI_OP_MUL, value, numbers));

    int whole_turns = *value;
    TRY(add_with_number(g, EPI_OP_MUL, &whole_turns, 1 / m, 0));
    TRY(add_unary(g, EPI_OP_ROUND, &whole_turns));
    TRY(add_with_number(g, EPI_OP_MUL, &whole_turns, m, 0));
    TRY(add_binary(g, EPI_OP_SUB, value, whole_turns));
    TRY(add_with_number(g, EPI_OP_MUL, value, turn / m, 0));
    TRY(add_unary(g, EPI_OP_EXPJ, value));
    return add_conversion(g, result, value);
}

/* The same from a table of one period, which repeats along the frames' dimension. */
static epi_status add_rotation_table(graph *g, int64_t channels, int64_t down, int64_t period,
                                     int dim, int *value)
{
    const node like = g->nodes[*value];
    const int rank = DIMS - dim;
    int64_t shape[] = {period, 1, 1};
    shape[rank - 1] = channels;
    TRY(add_table(g, like.type, period > 1 ? rank : 1, period > 1 ? shape : &channels, value));
    for (int64_t i = 0; i < period * channels; i++) {
        const int64_t steps = i % channels * (i / channels * down + 1) % channels;
        const double angle = -2 * M_PI * (double)steps / (double)channels;
        set_entry(g, *value, i, cos(angle), sin(angle));
    }
    return period > 1 ? add_pad(g, dim, 0, like.shape[dim], EPI_PAD_WRAP, value) : EPI_OK;
}

static epi_status add_channelizer(epi_pipeline *pipeline, epi_value given, int64_t channels,
                                  int64_t down, int *value)
{
    graph *g = &pipeline->built;
    int taps;
    TRY(find_value(pipeline, "taps", given, &taps));
    if (channels < 1 || channels > (1 << 24) || down < 1 || down > channels)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "channels is %" PRId64 " and down %" PRId64
                    "; they must have 1 <= down <= channels <= 2^24",
                    channels, down);
    if (g->nodes[taps].row_rank != 1 || g->nodes[*value].row_rank > EPI_MAX_PIPE_RANK - 2)
        return FAIL(EPI_ERROR_SIZE, "taps must have one axis, and the samples at most %d",
                    EPI_MAX_PIPE_RANK - 2);
    TRY(promote_for_filter(g, value, &taps));
    bool has_unit_axis;
    TRY(add_folded_frames(g, taps, channels, down, &has_unit_axis, value));
    const epi_type type = epi_type_complex(g->nodes[*value].type);
    TRY(add_conversion(g, type, value));
    TRY(add_transform(g, EPI_FORWARD, EPI_PIPE_FFT(.kind = EPI_C2C), value));

    int rotations = *value;
    const int dim = LAST_DIM - 1 - has_unit_axis;
    const int64_t period = channels / common_divisor(channels, down);
    if (period == 1 || (!g->nodes[*value].timing && period * channels <= LARGEST_ROTATION_TABLE))
        TRY(add_rotation_table(g, channels, down, period, dim, &rotations));
    else
        TRY(add_rotations(g, channels, down, dim, &rotations));
    TRY(add_binary(g, EPI_OP_MUL, value, rotations));
    return has_unit_axis ? add_regrouping(g, 2, 1, &channels, value) : EPI_OK;
}

epi_value epi_pipe_channelize(epi_pipeline *pipeline, epi_value a, epi_value taps, int64_t channels,
                              int64_t down)
{
    PIPE_STEP_ON(pipeline, "channelize", a,
                 add_channelizer(pipeline, taps, channels, down, &value));
}
