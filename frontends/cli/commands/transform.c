/* The commands fft, ifft, rfft, irfft, dct and dst. */
#include "cli/commands/commands.h"
#include "cli/commands/transform_request.h"
#include "cli/plot/plot.h"

#include <inttypes.h>

typedef struct {
    transform_request request;
    epi_direction direction;
    bool gives_spectrum;
    epi_layout in_layout, out_layout;

    source input;
    array in, result;
    output out;
    epi_context *context;
    epi_plan *plan;
} transform;

static bool suits_output(const transform *job)
{
    const epi_fft_desc *desc = &job->request.desc;
    if (job->out.format != FORMAT_PNG || desc->axis_count == 1 || desc->rank == 2) return true;
    return WRONG_CALL("a .png shows a transform of one axis, or of both axes of a matrix");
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

static bool write_result(transform *job)
{
    coordinate along = {.axis = request_last_axis(&job->request), .quantity = AXIS_INDEX};
    if (job->gives_spectrum)
        along = (coordinate){along.axis, AXIS_FREQUENCY, job->input.rate, job->request.n,
                             job->request.desc.kind == EPI_C2C};
    if (job->out.format != FORMAT_PNG) return write_array(&job->out, &job->result, &along, "value");

    plot_text text = {.subject = "Spectrum",
                      .input = &job->input,
                      .method = phrase_of("%" PRId64 "-point FFT", job->request.n),
                      .level = "Magnitude (dB)"};
    if (job->request.desc.axis_count == 1)
        return plot_spectra(&job->out, &text, &job->result, &along, NULL);
    const int other = job->request.desc.axes[0];
    const coordinate across = {other, AXIS_FREQUENCY, along.rate, job->request.desc.n[other], true};
    text.method =
        phrase_of("%" PRId64 " × %" PRId64 " FFT", job->request.desc.n[0], job->request.desc.n[1]);
    return plot_spectra(&job->out, &text, &job->result, &along, &across);
}

static bool run_transform(const command_line *call, epi_kind kind, epi_direction direction)
{
    transform job = {.direction = direction,
                     .gives_spectrum = direction == EPI_FORWARD && kind < EPI_DCT1};
    bool ok = request_start(&job.request, call, kind) &&
              output_choose(&job.out, call->operand[1], job.gives_spectrum) &&
              source_open(&job.input, call->operand[0]) &&
              option_positive(call, OPTION_RATE, &job.input.rate) &&
              request_complete(&job.request, call, &job.input) && suits_output(&job) &&
              describe_result(&job, call) &&
              open_context(call, call->value[OPTION_BACKEND], &job.context) &&
              output_open(&job.out) && compute(&job, call) && write_result(&job);
    ok = output_close(&job.out, ok);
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
