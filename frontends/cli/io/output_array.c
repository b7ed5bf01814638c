/* Writing arrays as .npy and .csv. */
#include "cli/io/npy.h"
#include "cli/io/output.h"

#include <inttypes.h>
#include <string.h>

double coordinate_at(const coordinate *along, int64_t position)
{
    if (along->quantity == AXIS_INDEX) return (double)position;
    if (along->two_sided && position >= (along->points + 1) / 2) position -= along->points;
    return (double)position * (along->rate ? along->rate : 1) / (double)along->points;
}

int64_t coordinate_rank(const coordinate *along, int64_t position)
{
    if (!along->two_sided) return position;
    position += along->points / 2;
    return position < along->points ? position : position - along->points;
}

int64_t line_element(const array_shape *shape, int axis, int64_t line, int64_t position)
{
    const int64_t stride = shape_span(shape, axis + 1, shape->rank);
    return (line / stride * shape->length[axis] + position) * stride + line % stride;
}

void write_npy_header(output *out, epi_type type, const array_shape *shape)
{
    npy_header header = {.number = npy_number_of(type), .rank = shape->rank};
    memcpy(header.shape, shape->length, sizeof header.shape);
    char bytes[NPY_MAX_HEADER_BYTES];
    fwrite(bytes, 1, npy_format_header(&header, bytes), out->file);
}

/* With enough digits to read back as the same number. */
void write_csv_value(output *out, const array *values, int64_t scalar_index)
{
    const epi_type scalar = epi_type_scalar(values->type);
    if (scalar == EPI_I64)
        fprintf(out->file, ",%" PRId64, ((const int64_t *)values->data)[scalar_index]);
    else
        fprintf(out->file, ",%.*g", scalar == EPI_F32 ? 9 : 17, array_scalar(values, scalar_index));
}

static void write_csv(output *out, array values, const coordinate *along, const char *quantity)
{
    static const char *const part_names[] = {"real", "imag"};
    if (values.shape.rank == 0) values.shape = (array_shape){1, {1}};
    const int parts = epi_type_is_complex(values.type) ? 2 : 1;
    const int64_t length = values.shape.length[along->axis];
    const int64_t lines = length ? shape_count(&values.shape) / length : 0;

    fputs(along->quantity == AXIS_INDEX ? "index"
          : along->rate                 ? "frequency_hz"
                                        : "frequency",
          out->file);
    for (int64_t line = 0; line < lines; line++)
        for (int part = 0; part < parts; part++) {
            fprintf(out->file, ",%s", parts == 2 ? part_names[part] : quantity);
            if (lines > 1) fprintf(out->file, "_%" PRId64, line);
        }
    fputc('\n', out->file);

    for (int64_t position = 0; lines > 0 && position < length && !ferror(out->file); position++) {
        fprintf(out->file, "%.15g", coordinate_at(along, position));
        for (int64_t line = 0; line < lines; line++) {
            const int64_t element = line_element(&values.shape, along->axis, line, position);
            for (int part = 0; part < parts; part++)
                write_csv_value(out, &values, element * parts + part);
        }
        fputc('\n', out->file);
    }
}

bool write_array(output *out, const array *values, const coordinate *along, const char *quantity)
{
    if (out->format == FORMAT_CSV) {
        write_csv(out, *values, along, quantity);
    } else {
        write_npy_header(out, values->type, &values->shape);
        fwrite(values->data, epi_type_size(values->type), shape_count(&values->shape), out->file);
    }
    return output_check(out);
}
