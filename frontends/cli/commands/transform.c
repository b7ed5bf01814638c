/* The commands fft, ifft, rfft, irfft, dct and dst. */
#include "cli/commands/commands.h"
#include "cli/commands/transform_request.h"
#include "cli/io/writer.h"
#include "cli/plot/plot.h"

#include <inttypes.h>

typedef struct {
    transform_request request;
    epi_direction direction;
    bool gives_spectrum;
    epi_layout in_layout, out_layout;

    source input;
    array in, result;
    writer to;
    plot_style style;
    epi_context *context;
    epi_plan *plan;
} transform;

/* A forward Fourier transform may be plotted, and an inverse one may be a recording. */
static bool choose_output(transform *job, const command_line *call)
{
    if (job->direction == EPI_INVERSE) return writer_choose(&job->to, call->operand[1], call, true);
    return output_choose(&job->to.out, call->operand[1], job->gives_spectrum);
}

static bool suits_output(transform *job, const command_line *call)
{
    const epi_fft_desc *desc = &job->request.desc;
    const bool is_plot = job->to.out.format == FORMAT_PNG;
    job->input.must_be_finite = is_plot;
    if (is_plot && desc->axis_count > 1 && desc->rank != 2)
        return WRONG_CALL("a .png shows a transform of one axis, or of both axes of a matrix");
    if (call->value[OPTION_BAND] && !is_plot)
        return WRONG_CALL("for %s, --band is for a plot, and OUT is not a .png", call->command);
    return plot_options_read(&job->style.look, call, &job->to.out, &job->input,
                             desc->kind == EPI_C2C);
}

static bool describe_result(transform *job, const command_line *call)
{
    job->result = (array){.type = job->request.result_type, .shape = job->request.result_shape};
    const phrase what =
        phrase_of("%sthe result, of shape %s,", call->value[OPTION_N] ? "with this --n, " : "",
                  shape_phrase(&job->result.shape).text);
    return fits_in_memory(array_bytes(&job->result), what.text);
}

/* Strides skip what --n crops, and an extent stands for the zeros that it pads with. The parts of
 * complex input to a cosine or sine transform are a batch of two, one scalar apart. */
static void lay_out(transform *job)
{
    epi_fft_desc *desc = &job->request.desc;
    const int axis = request_last_axis(&job->request);
    const int parts = desc->kind >= EPI_DCT1 && epi_type_is_complex(job->in.type) ? 2 : 1;
    job->in_layout = job->out_layout = *EPI_LAYOUT(.distance = parts == 2 ? 1 : 0);
    for (int d = 0; d < desc->rank; d++) {
        job->in_layout.stride[d] = parts * shape_span(&job->in.shape, d + 1, desc->rank);
        job->out_layout.stride[d] = parts * shape_span(&job->result.shape, d + 1, desc->rank);
    }
    job->in_layout.extent[axis] =
        smaller(request_input_length(&job->request), job->in.shape.length[axis]);
    desc->batch = parts;
    desc->in = &job->in_layout;
    desc->out = &job->out_layout;
}

static bool fits(const transform *job, const command_line *call, int64_t scratch)
{
    const phrase what = phrase_of("%sthe input, the result and the transform's scratch",
                                  call->value[OPTION_N] ? "with this --n, " : "");
    return fits_in_memory(array_bytes(&job->in) + array_bytes(&job->result) + (double)scratch,
                          what.text);
}

/* Nothing is allocated or read until the whole is known to fit. */
static bool compute(transform *job, const command_line *call)
{
    job->in = (array){.type = job->request.in_type, .shape = job->input.shape};
    if (shape_count(&job->result.shape) == 0) return array_allocate(&job->result, "the result");
    lay_out(job);
    int64_t scratch = 0;
    return succeeded(epi_plan_fft(job->context, &job->request.desc, &job->plan)) &&
           succeeded(epi_plan_scratch(job->plan, job->direction, EPI_OUT_OF_PLACE, &scratch)) &&
           fits(job, call, scratch) && array_allocate(&job->result, "the result") &&
           source_load(&job->input, job->in.type, &job->in) &&
           succeeded(epi_exec_host(job->plan, job->direction, job->in.data, job->result.data));
}

static bool write_result(transform *job, const command_line *call)
{
    const source *input = &job->input;
    const epi_fft_desc *desc = &job->request.desc;
    const int axis = request_last_axis(&job->request);
    output *out = &job->to.out;
    const signal_info signal = {job->result.type, job->result.shape, input->rate,
                                input->centre_frequency, 0};
    if (!job->gives_spectrum)
        return writer_write_array(&job->to, input, &signal, job->result.data, axis);

    const coordinate along =
        frequency_coordinate(input, call, out, axis, job->request.n, desc->kind == EPI_C2C);
    if (out->format != FORMAT_PNG) return write_array(out, &job->result, &along, "value", input);
    job->style = (plot_style){job->style.look, "Spectrum", input,
                              phrase_of("%" PRId64 "-point FFT", job->request.n), "Magnitude (dB)"};
    if (desc->axis_count == 1) return plot_spectra(out, &job->style, &job->result, &along, NULL);
    const coordinate across =
        frequency_coordinate(input, call, out, desc->axes[0], desc->n[desc->axes[0]], true);
    job->style.method = phrase_of("%" PRId64 " × %" PRId64 " FFT", desc->n[0], desc->n[1]);
    return plot_spectra(out, &job->style, &job->result, &along, &across);
}

static bool run_transform(const command_line *call, epi_kind kind, epi_direction direction)
{
    transform job = {.direction = direction,
                     .gives_spectrum = direction == EPI_FORWARD && kind < EPI_DCT1};
    bool ok = request_start(&job.request, call, kind) && choose_output(&job, call) &&
              source_open(&job.input, call->operand[0], call, SOURCE_SEEKABLE) &&
              request_complete(&job.request, call, &job.input) && suits_output(&job, call) &&
              describe_result(&job, call) &&
              open_context_for(call, job.result.type, &job.context) && output_open(&job.to.out) &&
              compute(&job, call) && write_result(&job, call);
    ok = writer_close(&job.to, ok);
    epi_plan_destroy(job.plan);
    epi_context_destroy(job.context);
    array_free(&job.result);
    array_free(&job.in);
    source_close(&job.input);
    return ok;
}

bool run_fft(const command_line *call)
{
    return run_transform(call, EPI_C2C, EPI_FORWARD);
}

bool run_ifft(const command_line *call)
{
    return run_transform(call, EPI_C2C, EPI_INVERSE);
}

bool run_rfft(const command_line *call)
{
    return run_transform(call, EPI_R2C, EPI_FORWARD);
}

bool run_irfft(const command_line *call)
{
    return run_transform(call, EPI_C2R, EPI_INVERSE);
}

bool run_dct(const command_line *call)
{
    return run_transform(call, EPI_DCT1, EPI_FORWARD);
}

bool run_dst(const command_line *call)
{
    return run_transform(call, EPI_DST1, EPI_FORWARD);
}
