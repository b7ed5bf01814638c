/* The commands fft, ifft, rfft, irfft, dct and dst. */
#include "commands.h"
#include "plot.h"
#include "source.h"

#include <inttypes.h>

typedef struct {
    const command_line *call;
    epi_fft_desc desc;
    epi_direction direction;
    bool gives_spectrum;
    int64_t n; /* 0 without --n */
    epi_layout in_layout, out_layout;

    source input;
    array in, result;
    output out;
    epi_context *context;
    epi_plan *plan;
} transform;

static int last_axis(const transform *job)
{
    return job->desc.axes[job->desc.axis_count - 1];
}

static bool read_options(transform *job)
{
    static const epi_scaling scalings[] = {EPI_SCALE_INVERSE, EPI_SCALE_ORTHO, EPI_SCALE_FORWARD};
    int norm = 0, type_index = job->desc.kind >= EPI_DCT1 ? 1 : 0;
    if (!option_choice(job->call, OPTION_NORM, &norm) ||
        !option_choice(job->call, OPTION_TYPE, &type_index))
        return false;
    job->desc.scaling = scalings[norm];
    job->desc.kind += type_index;
    return option_integer(job->call, OPTION_N, 1, INT64_MAX, &job->n);
}

static bool choose_axes(transform *job)
{
    const source *input = &job->input;
    epi_fft_desc *desc = &job->desc;
    if (input->shape.rank == 0)
        return FAIL("%s holds a single value, with no axis to transform", input->path);
    desc->rank = input->shape.rank;
    desc->axis_count = 1;
    desc->axes[0] = desc->rank - 1;
    if (!option_axes(job->call, desc->rank, desc->axes, &desc->axis_count)) return false;
    for (int i = 0; i < desc->axis_count; i++)
        if (input->shape.length[desc->axes[i]] == 0)
            return FAIL("%s is empty: axis %d of its shape %s has no values to transform",
                        input->path, desc->axes[i], shape_phrase(&input->shape).text);
    if (job->out.format != FORMAT_PNG || desc->axis_count == 1 || desc->rank == 2) return true;
    return WRONG_CALL("a .png shows a transform of one axis, or of both axes of a matrix");
}

/* The types and shapes of both sides. */
static bool choose_arrays(transform *job)
{
    const source *input = &job->input;
    const epi_kind kind = job->desc.kind;
    const epi_type type = source_float_type(input), scalar = epi_type_scalar(type);
    if (kind == EPI_R2C && type != scalar)
        return FAIL("%s is complex, and rfft takes real data; use fft", input->path);
    const int64_t stored = input->shape.length[last_axis(job)];
    if (job->n == 0) job->n = kind == EPI_C2R ? 2 * (stored - 1) : stored;
    if (job->n == 0)
        return FAIL("%s has one value along the axis, so irfft needs --n", input->path);

    job->desc.precision = scalar;
    job->in.type = kind == EPI_C2C || kind == EPI_C2R ? epi_type_complex(scalar) : type;
    job->result.type = kind == EPI_C2R   ? scalar
                       : kind == EPI_R2C ? epi_type_complex(scalar)
                                         : job->in.type;
    job->result.shape = input->shape;
    job->result.shape.length[last_axis(job)] = kind == EPI_R2C ? job->n / 2 + 1 : job->n;
    return true;
}

/* Strides skip what --n crops, and an extent stands for the zeros that it pads with. The parts of
 * complex input to a cosine or sine transform are a batch of two, one scalar apart. */
static void lay_out(transform *job)
{
    epi_fft_desc *desc = &job->desc;
    const int axis = last_axis(job);
    const int parts = desc->kind >= EPI_DCT1 && epi_type_is_complex(job->in.type) ? 2 : 1;
    job->in_layout = job->out_layout = *EPI_LAYOUT(.distance = parts == 2 ? 1 : 0);
    for (int d = 0; d < desc->rank; d++) {
        desc->n[d] = d == axis ? job->n : job->in.shape.length[d];
        job->in_layout.stride[d] = parts * shape_span(&job->in.shape, d + 1, desc->rank);
        job->out_layout.stride[d] = parts * shape_span(&job->result.shape, d + 1, desc->rank);
    }
    const int64_t wanted = desc->kind == EPI_C2R ? job->n / 2 + 1 : job->n;
    job->in_layout.extent[axis] = smaller(wanted, job->in.shape.length[axis]);
    desc->batch = parts;
    desc->in = &job->in_layout;
    desc->out = &job->out_layout;
}

static bool compute(transform *job)
{
    if (shape_count(&job->result.shape) == 0) return true;
    lay_out(job);
    int64_t scratch = 0;
    return succeeded(epi_plan_fft(job->context, &job->desc, &job->plan)) &&
           succeeded(epi_plan_scratch(job->plan, job->direction, EPI_OUT_OF_PLACE, &scratch)) &&
           fits_in_memory(array_bytes(&job->in) + array_bytes(&job->result) + (double)scratch,
                          "the input, the result and the transform's scratch") &&
           succeeded(epi_exec_host(job->plan, job->direction, job->in.data, job->result.data));
}

static bool write_result(transform *job)
{
    coordinate along = {.axis = last_axis(job), .quantity = AXIS_INDEX};
    if (job->gives_spectrum)
        along = (coordinate){along.axis, AXIS_FREQUENCY, job->input.rate, job->n,
                             job->desc.kind == EPI_C2C};
    if (job->out.format != FORMAT_PNG) return write_array(&job->out, &job->result, &along, "value");

    plot_text text = {.subject = "Spectrum",
                      .input = &job->input,
                      .method = phrase_of("%" PRId64 "-point FFT", job->n),
                      .level = "Magnitude (dB)"};
    if (job->desc.axis_count == 1)
        return plot_spectra(&job->out, &text, &job->result, &along, NULL);
    const int other = job->desc.axes[0];
    const coordinate across = {other, AXIS_FREQUENCY, along.rate, job->desc.n[other], true};
    text.method = phrase_of("%" PRId64 " × %" PRId64 " FFT", job->desc.n[0], job->desc.n[1]);
    return plot_spectra(&job->out, &text, &job->result, &along, &across);
}

/* A cosine or sine transform arrives as type 1. */
static bool run_transform(const command_line *call, epi_kind kind, epi_direction direction)
{
    transform job = {.call = call,
                     .desc = EPI_FFT(.kind = kind),
                     .direction = direction,
                     .gives_spectrum = direction == EPI_FORWARD && kind < EPI_DCT1};
    bool ok = read_options(&job) && output_choose(&job.out, call->operand[1], job.gives_spectrum) &&
              source_open(&job.input, call->operand[0]) &&
              option_positive(call, OPTION_RATE, &job.input.rate) && choose_axes(&job) &&
              choose_arrays(&job) &&
              array_allocate(&job.result,
                             call->value[OPTION_N] ? "with this --n, the result" : "the result") &&
              open_context(call, call->value[OPTION_BACKEND], &job.context) &&
              output_open(&job.out) && source_load(&job.input, job.in.type, &job.in) &&
              compute(&job) && write_result(&job);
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
