/* The commands psd and spectrogram. */
#include "cli/commands/commands.h"
#include "cli/commands/feed.h"
#include "cli/plot/plot.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SEGMENT = 256, TILE_VALUES = 1 << 22 };

typedef struct {
    const char *name, *title;
    epi_window_kind kind;
    bool takes_parameter;
    double parameter; /* the default; NaN where there is none */
} window_choice;

typedef struct {
    int64_t segment, overlap;
    window_choice window;

    source input;
    output out;
    epi_context *context;
    epi_stream *stream;

    int64_t bins, frames; /* of one row's spectrogram */
    epi_type type;        /* of a density */
    coordinate frequency;
    array result; /* all of a psd; of a spectrogram's .npy, a tile of bins x some frames */
    int64_t data_offset;
    heat_map map;
} spectral;

static bool choose_window(const char *text, window_choice *window)
{
    static const window_choice windows[] = {
        {"hann", "Hann", EPI_WINDOW_HANN, false, 0},
        {"hamming", "Hamming", EPI_WINDOW_HAMMING, false, 0},
        {"blackman", "Blackman", EPI_WINDOW_BLACKMAN, false, 0},
        {"blackmanharris", "Blackman-Harris", EPI_WINDOW_BLACKMAN_HARRIS, false, 0},
        {"blackman-harris", "Blackman-Harris", EPI_WINDOW_BLACKMAN_HARRIS, false, 0},
        {"flattop", "Flat-top", EPI_WINDOW_FLAT_TOP, false, 0},
        {"flat-top", "Flat-top", EPI_WINDOW_FLAT_TOP, false, 0},
        {"boxcar", "Boxcar", EPI_WINDOW_BOXCAR, false, 0},
        {"kaiser", "Kaiser", EPI_WINDOW_KAISER, true, NAN},
        {"tukey", "Tukey", EPI_WINDOW_TUKEY, true, 0.5},
    };
    const size_t length = strcspn(text, ":");
    for (int i = 0; i < COUNT_OF(windows); i++) {
        if (strncasecmp(windows[i].name, text, length) != 0 || windows[i].name[length]) continue;
        *window = windows[i];
        if (text[length]) {
            char *end;
            window->parameter = strtod(text + length + 1, &end);
            if (!window->takes_parameter || *end || end == text + length + 1) break;
        } else if (isnan(window->parameter)) {
            return WRONG_CALL("--window %s needs its parameter, as in %s:8.6", text, text);
        }
        double trial;
        return epi_window(window->kind, window->parameter, EPI_PERIODIC, EPI_F64, 1, &trial) ==
                   EPI_OK ||
               WRONG_CALL("--window is \"%s\": %s", text, epi_last_error());
    }
    return WRONG_CALL("--window is \"%s\"; it must be hann, hamming, blackman, blackmanharris, "
                      "flattop, boxcar, kaiser:BETA or tukey:ALPHA",
                      text);
}

static bool read_options(spectral *job, const command_line *call)
{
    const char *window = call->value[OPTION_WINDOW];
    job->segment = DEFAULT_SEGMENT;
    if (!option_integer(call, OPTION_SEGMENT, 1, INT64_MAX, &job->segment)) return false;
    job->overlap = job->segment / 2;
    return option_integer(call, OPTION_OVERLAP, 0, job->segment - 1, &job->overlap) &&
           choose_window(window ? window : "hann", &job->window);
}

static bool measure(spectral *job)
{
    const source *input = &job->input;
    const int64_t length = shape_row_length(&input->shape);
    if (input->shape.rank == 0) return FAIL("%s holds a single value, not a signal", input->path);
    const phrase where =
        phrase_of(" along the last axis of its shape %s", shape_phrase(&input->shape).text);
    if (length < job->segment)
        return FAIL("%s is shorter than one segment: it has %" PRId64 " samples%s, and --segment "
                    "is %" PRId64,
                    input->path, length, input->shape.rank > 1 ? where.text : "", job->segment);
    const bool two_sided = input->number.is_complex;
    job->bins = two_sided ? job->segment : job->segment / 2 + 1;
    job->frames = (length - job->overlap) / (job->segment - job->overlap);
    job->type = epi_type_scalar(source_float_type(input));
    job->frequency =
        (coordinate){input->shape.rank - 1, AXIS_FREQUENCY, input->rate, job->segment, two_sided};
    return true;
}

static bool create_stream(spectral *job, epi_spectral_kind kind)
{
    const sample_form form = feed_form(&job->input);
    array window = {EPI_F64, {1, {job->segment}}, NULL};
    const bool ok =
        array_allocate(&window, "the window") &&
        succeeded(epi_window(job->window.kind, job->window.parameter, EPI_PERIODIC, EPI_F64,
                             job->segment, window.data)) &&
        succeeded(epi_stream_create_spectral(
            job->context,
            EPI_SPECTRAL(.kind = kind, .type = form.type, .zero = form.zero, .gain = form.gain,
                         .segment = job->segment, .hop = job->segment - job->overlap,
                         .window = window.data, .rate = job->input.rate),
            &job->stream));
    array_free(&window);
    return ok;
}

static bool stream_to(spectral *job, feed_sink *sink)
{
    return feed(&job->input, job->context, job->stream, sink, job);
}

static plot_text caption(const spectral *job, const char *subject)
{
    const phrase parameter = phrase_of(" (%g)", job->window.parameter);
    return (plot_text){
        subject, &job->input,
        phrase_of("%s%s window · %" PRId64 " segment%s of %" PRId64 ", overlap %" PRId64,
                  job->window.title, job->window.takes_parameter ? parameter.text : "", job->frames,
                  job->frames == 1 ? "" : "s", job->segment, job->overlap),
        job->input.rate ? "Power density (dB/Hz)" : "Power density (dB)"};
}

/* ---- psd ---- */

static bool keep_density(void *user, int64_t row, int64_t first, const array *values)
{
    const spectral *job = user;
    const int64_t size = epi_type_size(job->type);
    memcpy((char *)job->result.data + (row * job->bins + first) * size, values->data,
           shape_count(&values->shape) * size);
    return true;
}

static bool write_psd(spectral *job)
{
    job->result = (array){job->type, job->input.shape, NULL};
    job->result.shape.length[job->frequency.axis] = job->bins;
    if (!array_allocate(&job->result, "the result") || !stream_to(job, keep_density)) return false;
    if (job->out.format != FORMAT_PNG)
        return write_array(&job->out, &job->result, &job->frequency, "density");
    const plot_text text = caption(job, "Power spectral density");
    return plot_spectra(&job->out, &text, &job->result, &job->frequency, NULL);
}

/* ---- spectrogram ---- */

/* Of the middle of a segment, in seconds where the rate is known. */
static double time_of(const spectral *job, double frame)
{
    const double sample = (double)job->segment / 2 + frame * (double)(job->segment - job->overlap);
    return job->input.rate ? sample / job->input.rate : sample;
}

/* Each bin's stretch of the tile goes to its own place, because time is the file's fastest axis. */
static bool write_tile(spectral *job, int64_t row, int64_t first_frame, int64_t frames)
{
    const int64_t size = epi_type_size(job->type), width = job->result.shape.length[1];
    for (int64_t bin = 0; bin < job->bins; bin++) {
        const int64_t element = (row * job->bins + bin) * job->frames + first_frame;
        if (!output_seek(&job->out, job->data_offset + element * size)) return false;
        fwrite((char *)job->result.data + bin * width * size, size, frames, job->out.file);
    }
    return output_check(&job->out);
}

static bool frames_to_npy(void *user, int64_t row, int64_t first, const array *values)
{
    spectral *job = user;
    const int64_t width = job->result.shape.length[1], bins = job->bins;
    for (int64_t at = 0; at < shape_count(&values->shape); at += bins) {
        const int64_t frame = (first + at) / bins, column = frame % width;
        for (int64_t bin = 0; bin < bins; bin++)
            if (job->type == EPI_F32)
                ((float *)job->result.data)[bin * width + column] =
                    ((float *)values->data)[at + bin];
            else
                ((double *)job->result.data)[bin * width + column] =
                    ((double *)values->data)[at + bin];
        const bool is_full = column + 1 == width || frame + 1 == job->frames;
        if (is_full && !write_tile(job, row, frame - column, column + 1)) return false;
    }
    return true;
}

static bool write_spectrogram_npy(spectral *job)
{
    array_shape shape = job->input.shape;
    if (shape.rank == EPI_MAX_RANK)
        return FAIL("%s has 8 dimensions, and its spectrogram would pass that limit",
                    job->input.path);
    shape.length[shape.rank - 1] = job->bins;
    shape.length[shape.rank++] = job->frames;
    write_npy_header(&job->out, job->type, &shape);
    job->data_offset = ftello(job->out.file);

    /* An odd width keeps the tile's rows from sharing the same sets of the cache. */
    const int64_t width = TILE_VALUES / job->bins | 1;
    job->result = (array){job->type, {2, {job->bins, smaller(width, job->frames)}}, NULL};
    return array_allocate(&job->result, "a part of the result") && stream_to(job, frames_to_npy);
}

static bool frames_to_csv(void *user, int64_t row, int64_t first, const array *values)
{
    spectral *job = user;
    for (int64_t at = 0; at < shape_count(&values->shape); at += job->bins) {
        const int64_t frame = (first + at) / job->bins;
        if (job->input.shape.rank > 1) fprintf(job->out.file, "%" PRId64 ",", row);
        fprintf(job->out.file, "%.15g", time_of(job, (double)frame));
        for (int64_t bin = 0; bin < job->bins; bin++) write_csv_value(&job->out, values, at + bin);
        fputc('\n', job->out.file);
    }
    return output_check(&job->out);
}

static bool write_spectrogram_csv(spectral *job)
{
    fprintf(job->out.file, "%s%s", job->input.shape.rank > 1 ? "channel," : "",
            job->input.rate ? "time_s" : "time");
    for (int64_t bin = 0; bin < job->bins; bin++)
        fprintf(job->out.file, ",%.15g", coordinate_at(&job->frequency, bin));
    fputc('\n', job->out.file);
    return stream_to(job, frames_to_csv);
}

static bool frames_to_map(void *user, int64_t row, int64_t first, const array *values)
{
    spectral *job = user;
    for (int64_t at = 0; at < shape_count(&values->shape); at += job->bins) {
        const int64_t frame = (first + at) / job->bins;
        for (int64_t bin = 0; bin < job->bins; bin++)
            heat_map_add(&job->map, row, frame, coordinate_rank(&job->frequency, bin),
                         array_scalar(values, at + bin));
    }
    return true;
}

static bool plot_spectrogram(spectral *job)
{
    const int64_t rows = shape_rows(&job->input.shape);
    if (rows < 1 || rows > MAX_CHANNELS_PLOTTED)
        return FAIL("%s has %" PRId64 " channels, and a plot takes from 1 to %d; write a .npy",
                    job->input.path, rows, MAX_CHANNELS_PLOTTED);
    const plot_text text = caption(job, "Spectrogram");
    const plot_axis time = {time_of(job, -0.5), time_of(job, (double)job->frames - 0.5),
                            job->input.rate ? "Time (s)" : "Time (samples)", false};
    const plot_axis frequency = coordinate_axis(&job->frequency, job->bins, 0.5);
    return heat_map_create(&job->map, rows, job->frames, job->bins) &&
           stream_to(job, frames_to_map) &&
           heat_map_plot(&job->map, &job->out, &text, &time, &frequency);
}

static bool write_spectrogram(spectral *job)
{
    switch (job->out.format) {
    case FORMAT_NPY: return write_spectrogram_npy(job);
    case FORMAT_CSV: return write_spectrogram_csv(job);
    default: return plot_spectrogram(job);
    }
}

static bool run_spectral(const command_line *call, epi_spectral_kind kind,
                         bool (*write)(spectral *))
{
    spectral job = {0};
    bool ok = read_options(&job, call) && output_choose(&job.out, call->operand[1], true) &&
              source_open(&job.input, call->operand[0]) &&
              option_positive(call, OPTION_RATE, &job.input.rate) && measure(&job) &&
              open_context(call, call->value[OPTION_BACKEND], &job.context) &&
              output_open(&job.out) && create_stream(&job, kind) && write(&job);
    ok = output_close(&job.out, ok);
    epi_stream_destroy(job.stream);
    epi_context_destroy(job.context);
    array_free(&job.map.cells);
    array_free(&job.result);
    source_close(&job.input);
    return ok;
}

bool run_psd(const command_line *call)
{
    return run_spectral(call, EPI_WELCH, write_psd);
}

bool run_spectrogram(const command_line *call)
{
    return run_spectral(call, EPI_SPECTROGRAM, write_spectrogram);
}
