/* From a command line and an input to a transform's axes, lengths and types. */
#include "cli/commands/transform_request.h"

bool request_start(transform_request *request, const command_line *call, epi_kind kind)
{
    static const epi_scaling scalings[] = {EPI_SCALE_INVERSE, EPI_SCALE_ORTHO, EPI_SCALE_FORWARD};
    int norm = 0, type_index = kind >= EPI_DCT1 ? 1 : 0;
    if (!option_choice(call, OPTION_NORM, &norm) || !option_choice(call, OPTION_TYPE, &type_index))
        return false;
    *request =
        (transform_request){.desc = EPI_FFT(.kind = kind + type_index, .scaling = scalings[norm])};
    return option_integer(call, OPTION_N, 1, INT64_MAX, &request->n);
}

static bool choose_axes(epi_fft_desc *desc, const command_line *call, const source *input)
{
    if (input->shape.rank == 0)
        return FAIL("%s holds a single value, with no axis to transform", input->path);
    desc->rank = input->shape.rank;
    desc->axis_count = 1;
    desc->axes[0] = desc->rank - 1;
    if (!option_axes(call, desc->rank, desc->axes, &desc->axis_count)) return false;
    for (int i = 0; i < desc->axis_count; i++)
        if (input->shape.length[desc->axes[i]] == 0)
            return FAIL("%s is empty: axis %d of its shape %s has no values to transform",
                        input->path, desc->axes[i], shape_phrase(&input->shape).text);
    return true;
}

bool request_complete(transform_request *request, const command_line *call, const source *input)
{
    epi_fft_desc *desc = &request->desc;
    if (!choose_axes(desc, call, input)) return false;
    const epi_kind kind = desc->kind;
    const epi_type type = source_float_type(input), scalar = epi_type_scalar(type);
    if (kind == EPI_R2C && type != scalar)
        return FAIL("%s is complex, and rfft takes real data; use fft", input->path);
    const int axis = request_last_axis(request);
    const int64_t stored = input->shape.length[axis];
    if (request->n == 0) request->n = kind == EPI_C2R ? 2 * (stored - 1) : stored;
    if (request->n == 0)
        return FAIL("%s has one value along the axis, so irfft needs --n", input->path);

    desc->precision = scalar;
    for (int d = 0; d < desc->rank; d++)
        desc->n[d] = d == axis ? request->n : input->shape.length[d];
    request->in_type = kind == EPI_C2C || kind == EPI_C2R ? epi_type_complex(scalar) : type;
    request->result_type = kind == EPI_C2R   ? scalar
                           : kind == EPI_R2C ? epi_type_complex(scalar)
                                             : request->in_type;
    request->result_shape = input->shape;
    request->result_shape.length[axis] = kind == EPI_R2C ? request->n / 2 + 1 : request->n;
    return true;
}
