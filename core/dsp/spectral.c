/* The streams that work on windowed frames: the STFT, its inverse, the spectrogram and Welch's
 * density. Every constant factor is folded into the window. */
#include "dsp/stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The inverse divides by the overlapping windows' summed squares only above this, as SciPy does. */
#define LEAST_OVERLAP_WEIGHT 1e-10

typedef struct spectral {
    epi_spectral_desc desc;
    epi_stream *stream;
    epi_pipeline *pipeline;
    epi_type precision;
    bool is_real;
    int64_t bins;
    double scale; /* of a frame's amplitudes */
    void *table;  /* room for fft_length reals */
} spectral;

static epi_status check_desc(epi_spectral_desc *desc)
{
    if ((unsigned)desc->kind > EPI_WELCH)
        return FAIL(EPI_ERROR_ARGUMENT, "kind is %d, which is no epi_spectral_kind",
                    (int)desc->kind);
    if ((unsigned)desc->scaling > EPI_SPECTRAL_DENSITY)
        return FAIL(EPI_ERROR_ARGUMENT, "scaling is %d, which is no epi_spectral_scaling",
                    (int)desc->scaling);
    if (desc->scaling == EPI_SPECTRAL_DEFAULT)
        desc->scaling = desc->kind <= EPI_ISTFT ? EPI_SPECTRAL_SPECTRUM : EPI_SPECTRAL_DENSITY;
    if (desc->type == EPI_TYPE_DEFAULT) desc->type = EPI_F32;
    TRY(check_samples(desc->type, desc->zero, &desc->gain));
    if (desc->kind == EPI_ISTFT) TRY(check_arithmetic_type("an inverse STFT's type", &desc->type));
    if (desc->kind == EPI_ISTFT && (desc->zero != 0 || desc->gain != 1 || desc->detrend))
        return FAIL(EPI_ERROR_ARGUMENT, "an inverse STFT takes no zero, gain or detrend");
    if ((uint64_t)desc->detrend > EPI_DETREND_LINEAR)
        return FAIL(EPI_ERROR_ARGUMENT, "detrend is %" PRId64 ", which is no epi_detrend",
                    desc->detrend);

    TRY(check_length("segment", desc->segment));
    if (desc->hop == 0) desc->hop = desc->segment - desc->segment / 2;
    if (desc->hop < 1 || desc->hop > desc->segment)
        return FAIL(EPI_ERROR_SIZE,
                    "hop is %" PRId64 "; it must be from 1 to the segment, %" PRId64, desc->hop,
                    desc->segment);
    if (desc->fft_length == 0) desc->fft_length = desc->segment;
    TRY(check_length("fft_length", desc->fft_length));
    if (desc->fft_length < desc->segment)
        return FAIL(EPI_ERROR_SIZE,
                    "fft_length is %" PRId64 "; it must be at least the segment, %" PRId64,
                    desc->fft_length, desc->segment);
    if (desc->rate == 0) desc->rate = 1;
    if (!(desc->rate > 0 && isfinite(desc->rate)))
        return FAIL(EPI_ERROR_ARGUMENT, "rate is %g; it must be positive and finite", desc->rate);
    return desc->window ? check_host_array("window", desc->window, EPI_F64) : EPI_OK;
}

/* Keeps the window in the stream, and finds the scale. */
static epi_status read_window(spectral *s)
{
    const epi_spectral_desc *desc = &s->desc;
    double *window = s->stream->window = malloc(desc->segment * sizeof(double));
    if (!window) return OUT_OF_MEMORY();
    if (desc->window)
        memcpy(window, desc->window, desc->segment * sizeof(double));
    else
        TRY(epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F64, desc->segment, window));

    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < desc->segment; i++) {
        sum += window[i];
        squares += (long double)window[i] * window[i];
    }
    const bool is_density = desc->scaling == EPI_SPECTRAL_DENSITY;
    s->scale = (double)(1 / (is_density ? sqrtl(desc->rate * squares) : fabsl(sum)));
    if (isfinite(s->scale) && s->scale > 0) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "the window's %s is %g; it must be finite, and not zero",
                is_density ? "sum of squares" : "sum", (double)(is_density ? squares : sum));
}

static epi_value add_table(const spectral *s, int64_t n)
{
    return epi_pipe_table(s->pipeline, EPI_PIPE_ARRAY(.type = s->precision, .rank = 1, .n = {n}),
                          s->table);
}

static epi_value apply_window(const spectral *s, epi_value x, double factor)
{
    for (int64_t i = 0; i < s->desc.fft_length; i++)
        set_real(s->precision, s->table, i,
                 i < s->desc.segment ? factor * s->stream->window[i] : 0);
    return epi_pipe_binary(s->pipeline, EPI_OP_MUL, x, add_table(s, s->desc.fft_length));
}

/* ---- From samples to frames ---- */

/* factor * t^degree over the segment, with t counted from its middle. */
static epi_value add_trend(const spectral *s, int degree, double factor)
{
    const double middle = (double)(s->desc.segment - 1) / 2;
    for (int64_t i = 0; i < s->desc.fft_length; i++)
        set_real(s->precision, s->table, i,
                 i < s->desc.segment ? factor * (degree ? (double)i - middle : 1) : 0);
    return add_table(s, s->desc.fft_length);
}

/* 1 and t are orthogonal over the segment, so each is fitted and taken away by itself. */
static epi_value remove_trend(const spectral *s, epi_value x)
{
    epi_pipeline *p = s->pipeline;
    const double n = (double)s->desc.segment;
    for (int degree = 0; degree < s->desc.detrend && degree < s->desc.segment; degree++) {
        const double squares = degree ? n * (n * n - 1) / 12 : n;
        const epi_value terms =
            epi_pipe_binary(p, EPI_OP_MUL, x, add_trend(s, degree, 1 / squares));
        epi_value fit = epi_pipe_reduce(p, EPI_OP_SUM, terms, 0);
        if (degree) fit = epi_pipe_binary(p, EPI_OP_MUL, fit, add_trend(s, degree, 1));
        x = epi_pipe_binary(p, EPI_OP_SUB, x, fit);
    }
    return x;
}

static int64_t stft_length(const epi_stream *stream, int64_t in_count)
{
    if (in_count == 0) return 0;
    const int64_t past_first = in_count + 2 * stream->lead - stream->segment;
    return (steps_to_cover(past_first, stream->info.in_step) + 1) * stream->info.out_step;
}

static int64_t spectrogram_length(const epi_stream *stream, int64_t in_count)
{
    if (in_count < stream->segment) return 0;
    return ((in_count - stream->segment) / stream->info.in_step + 1) * stream->info.out_step;
}

static int64_t welch_length(const epi_stream *stream, int64_t in_count)
{
    return lesser(spectrogram_length(stream, in_count), stream->info.out_step);
}

static epi_status check_one_segment(const epi_stream *stream, int64_t in_count)
{
    if (in_count >= stream->segment) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE,
                "the signal has %" PRId64 " samples, and so is shorter than one segment of %" PRId64
                "; use a shorter segment",
                in_count, stream->segment);
}

/* Adds the power of a real signal's negative frequencies to that of its positive ones. */
static epi_value fold_power(const spectral *s, epi_value power)
{
    if (!s->is_real) return power;
    for (int64_t k = 0; k < s->bins; k++)
        set_real(s->precision, s->table, k, one_sided_weight(k, s->desc.fft_length));
    return epi_pipe_binary(s->pipeline, EPI_OP_MUL, power, add_table(s, s->bins));
}

static epi_pipe_array history_row(const spectral *s, int64_t row)
{
    return *EPI_PIPE_ARRAY(.slot = SLOT_HISTORY, .type = s->precision, .rank = 1, .n = {s->bins},
                           .shared = 1, .offset = row * s->bins);
}

/* Kahan's compensated sum from run to run, so that hours of signal lose no precision. */
static void add_to_total(const spectral *s, epi_value power)
{
    epi_pipeline *p = s->pipeline;
    const epi_pipe_array totals = history_row(s, 0), errors = history_row(s, 1);
    const epi_value sum = epi_pipe_reduce(p, EPI_OP_SUM, power, EPI_AXIS_BATCH);
    const epi_value before = epi_pipe_load(p, &totals);
    const epi_value addend = epi_pipe_binary(p, EPI_OP_SUB, sum, epi_pipe_load(p, &errors));
    const epi_value after = epi_pipe_binary(p, EPI_OP_ADD, before, addend);
    const epi_value added = epi_pipe_binary(p, EPI_OP_SUB, after, before);
    epi_pipe_store(p, epi_pipe_binary(p, EPI_OP_SUB, added, addend), &errors);
    epi_pipe_store(p, after, &totals);
}

static epi_status plan_mean(spectral *s, epi_context *context)
{
    epi_pipeline_destroy(s->pipeline);
    TRY(epi_pipeline_create(context, 1, &s->pipeline));
    const epi_pipe_array totals = history_row(s, 0);
    const epi_value total = epi_pipe_load(s->pipeline, &totals);
    const epi_value count = epi_pipe_constant(s->pipeline, s->precision, SLOT_STEP_COUNT);
    const epi_value mean = epi_pipe_binary(s->pipeline, EPI_OP_DIV, total, count);
    epi_pipe_store(s->pipeline, fold_power(s, mean), EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    return epi_pipeline_plan(s->pipeline, 0, &s->stream->summary);
}

static void describe_forward(const spectral *s)
{
    const epi_spectral_desc *desc = &s->desc;
    epi_stream *stream = s->stream;
    const bool is_stft = desc->kind == EPI_STFT;
    stream->span = desc->segment;
    stream->lead = is_stft ? desc->segment / 2 : 0;
    stream->pads = is_stft;
    stream->zero = desc->zero;
    stream->length = is_stft ? stft_length : spectrogram_length;
    stream->check_end = is_stft ? NULL : check_one_segment;
    stream->info =
        (epi_stream_info){.in_type = desc->type,
                          .out_type = is_stft ? epi_type_complex(s->precision) : s->precision,
                          .in_step = desc->hop,
                          .out_step = s->bins,
                          .latency = greater(stream->span - stream->lead, desc->hop) - 1};
    if (desc->kind != EPI_WELCH) return;
    stream->length = welch_length;
    stream->info.latency = INT64_MAX;
    stream->history.type = s->precision;
    stream->history_kept = 2 * s->bins;
}

static epi_status plan_forward(spectral *s, epi_context *context)
{
    const epi_spectral_desc *desc = &s->desc;
    describe_forward(s);
    TRY(stream_open(s->stream, context, desc->fft_length, &s->pipeline));

    epi_pipeline *p = s->pipeline;
    epi_value x = stream_load(s->stream, p,
                              EPI_PIPE_ARRAY(.rank = 1, .n = {desc->fft_length},
                                             .extent = {desc->segment}, .distance = desc->hop),
                              s->is_real ? s->precision : epi_type_complex(s->precision));
    x = apply_window(s, remove_trend(s, x), s->scale * desc->gain);
    x = epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = s->is_real ? EPI_R2C : EPI_C2C));
    if (desc->kind != EPI_STFT) x = epi_pipe_unary(p, EPI_OP_POWER, x);
    if (desc->kind == EPI_SPECTROGRAM) x = fold_power(s, x);
    if (desc->kind == EPI_WELCH)
        add_to_total(s, x);
    else
        epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    TRY(epi_pipeline_plan(p, 0, &s->stream->plan));
    return desc->kind == EPI_WELCH ? plan_mean(s, context) : EPI_OK;
}

/* ---- From frames to samples: each hop is the weighted sum of the frames that overlap it ---- */

static int64_t istft_length(const epi_stream *stream, int64_t in_count)
{
    const int64_t frames = in_count / stream->info.in_step;
    return frames ? (frames - 1) * stream->info.out_step + stream->segment % 2 : 0;
}

static epi_status check_whole_frames(const epi_stream *stream, int64_t in_count)
{
    if (in_count % stream->info.in_step == 0) return EPI_OK;
    return FAIL(EPI_ERROR_SIZE,
                "the input has %" PRId64 " values, and so ends inside a frame of %" PRId64,
                in_count, stream->info.in_step);
}

/* The summed squares of the windows, at one place of a hop, of the frames `from` to `to` back. */
static double overlap_weight(const epi_stream *stream, int64_t place, int64_t from, int64_t to)
{
    const int64_t hop = stream->info.out_step;
    double sum = 0;
    for (int64_t i = from * hop + place; i < lesser(stream->segment, to * hop + hop); i += hop)
        sum += stream->window[i] * stream->window[i];
    return sum;
}

/* Near the signal's ends fewer frames overlap, so each hop there is a run with its own weights. */
static epi_status update_weights(epi_stream *stream, epi_queue *queue, int64_t *steps)
{
    const int64_t hop = stream->info.out_step;
    const int64_t frames = stream->info.consumed / stream->info.in_step;
    const int64_t oldest = steps_to_cover(stream->segment, hop) - 1;
    const int64_t from = greater(0, stream->steps_run - frames + 1);
    const int64_t to = lesser(oldest, stream->steps_run);
    *steps = from == 0 && to == oldest ? lesser(*steps, frames - stream->steps_run) : 1;
    if (stream->steps_run && from == stream->weighted_from && to == stream->weighted_to)
        return EPI_OK;

    const epi_type precision = epi_type_scalar(stream->info.out_type);
    for (int64_t place = 0; place < hop; place++) {
        const double weight = overlap_weight(stream, place, from, to);
        set_real(precision, stream->host_weights, place,
                 weight > LEAST_OVERLAP_WEIGHT ? 1 / weight : 1);
    }
    TRY(epi_upload(queue, stream->weights, 0, stream->host_weights,
                   hop * epi_type_size(precision)));
    stream->weighted_from = from;
    stream->weighted_to = to;
    return EPI_OK;
}

static epi_status describe_inverse(const spectral *s, int64_t overlaps)
{
    const epi_spectral_desc *desc = &s->desc;
    epi_stream *stream = s->stream;
    stream->span = s->bins;
    stream->skip = desc->segment / 2;
    stream->length = istft_length;
    stream->check_end = check_whole_frames;
    stream->before_run = update_weights;
    stream->info = (epi_stream_info){.in_type = epi_type_complex(s->precision),
                                     .out_type = desc->type,
                                     .in_step = s->bins,
                                     .out_step = desc->hop};
    if (overlaps > MAX_ELEMENTS / desc->fft_length)
        return FAIL(EPI_ERROR_SIZE, "the frames that overlap a hop would pass 2^44 elements");
    stream->info.latency = greater(stream->skip / desc->hop + 1, 2) * s->bins - 1;
    stream->history.type = desc->type;
    stream->history_step = overlaps * desc->hop;
    stream->history_kept = (overlaps - 1) * stream->history_step;
    for (int64_t place = 0; place < desc->hop; place++)
        if (overlap_weight(stream, place, 0, overlaps - 1) <= LEAST_OVERLAP_WEIGHT)
            return FAIL(EPI_ERROR_ARGUMENT,
                        "at a hop of %" PRId64 " every window is zero at sample %" PRId64
                        ", so the STFT has no inverse; use a shorter hop",
                        desc->hop, place);
    return EPI_OK;
}

static epi_status plan_inverse(spectral *s, epi_context *context)
{
    const epi_spectral_desc *desc = &s->desc;
    epi_stream *stream = s->stream;
    const int64_t hop = desc->hop, overlaps = steps_to_cover(desc->segment, hop);
    TRY(describe_inverse(s, overlaps));
    TRY(stream_open(stream, context, desc->fft_length, &s->pipeline));
    const int64_t weight_bytes = hop * epi_type_size(s->precision);
    TRY(epi_buffer_create(context, EPI_MEMORY_DEVICE, weight_bytes, &stream->weights));
    stream->host_weights = malloc(hop * sizeof(double));
    if (!stream->host_weights) return OUT_OF_MEMORY();

    epi_pipeline *p = s->pipeline;
    const int64_t frame = stream->history_step;
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = stream->info.in_type, .rank = 1, .n = {s->bins}));
    x = epi_pipe_fft(p, EPI_INVERSE, x,
                     s->is_real ? EPI_PIPE_FFT(.kind = EPI_C2R, .n = desc->fft_length) : NULL);
    x = apply_window(s, x, 1 / (s->scale * (double)desc->fft_length));
    epi_pipe_store(p, x,
                   EPI_PIPE_ARRAY(.slot = SLOT_HISTORY, .offset = stream->history_kept,
                                  .extent = {desc->segment}, .distance = frame));
    /* The oldest frame gives its last hop, and each later one the hop before. */
    x = epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = SLOT_HISTORY, .type = desc->type, .rank = 2,
                                        .n = {overlaps, hop}, .offset = frame - hop,
                                        .stride = {frame - hop, 1}, .distance = frame));
    x = epi_pipe_reduce(p, EPI_OP_SUM, x, 0);
    const epi_value weights =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = SLOT_WEIGHTS, .type = s->precision, .rank = 1,
                                        .n = {hop}, .shared = 1));
    epi_pipe_store(p, epi_pipe_binary(p, EPI_OP_MUL, x, weights),
                   EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    return epi_pipeline_plan(p, 0, &stream->plan);
}

epi_status epi_stream_create_spectral(epi_context *context, const epi_spectral_desc *desc,
                                      epi_stream **stream)
{
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    spectral s = {0};
    TRY(read_struct("desc", desc, &s.desc, sizeof s.desc));
    TRY(check_desc(&s.desc));
    s.precision = epi_type_scalar(s.desc.type) == EPI_F64 ? EPI_F64 : EPI_F32;
    s.is_real = !epi_type_is_complex(s.desc.type);
    s.bins = s.is_real ? s.desc.fft_length / 2 + 1 : s.desc.fft_length;

    s.stream = calloc(1, sizeof *s.stream);
    s.table = malloc(s.desc.fft_length * epi_type_size(s.precision));
    epi_status status = s.stream && s.table ? read_window(&s) : OUT_OF_MEMORY();
    if (status == EPI_OK) {
        s.stream->segment = s.desc.segment;
        status = s.desc.kind == EPI_ISTFT ? plan_inverse(&s, context) : plan_forward(&s, context);
    }
    free(s.table);
    epi_pipeline_destroy(s.pipeline);
    if (status == EPI_OK)
        *stream = s.stream;
    else
        epi_stream_destroy(s.stream);
    return status;
}
