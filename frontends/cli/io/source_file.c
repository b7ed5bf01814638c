/* Input files that hold their values as they are: .npy, and plain samples. */
#include "cli/io/source.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool source_open_file(source *input, const char *path)
{
    struct stat status; /* first, because opening a pipe would wait for its writer */
    if (stat(path, &status) != 0) return FAIL("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL("cannot read %s: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    if (status.st_size == 0) return FAIL("%s is empty", path);
    input->file_bytes = status.st_size;
    input->file = fopen(path, "rbe");
    return input->file || FAIL("cannot read %s: %s", path, strerror(errno));
}

bool source_take_samples(source *input, int64_t channels, int64_t end)
{
    const npy_number number = input->number;
    const int64_t bytes = end - input->data_offset;
    const int64_t frame_bytes = channels * npy_number_bytes(number);
    if (bytes % frame_bytes != 0)
        return FAIL("%s ends inside a sample: its %" PRId64 " bytes of data are not a multiple "
                    "of %" PRId64 "; it is truncated, or holds another type",
                    input->path, bytes, frame_bytes);
    const int64_t frames = bytes / frame_bytes;
    input->shape =
        channels == 1 ? (array_shape){1, {frames}} : (array_shape){2, {channels, frames}};
    input->first_axis_fastest = true;

    const double half_range = ldexp(1, 8 * number.scalar_bytes - 1);
    if (number.kind == 'i') input->full_scale = half_range;
    if (number.kind == 'u') input->zero = input->full_scale = half_range - 0.5;
    return true;
}

bool source_open_npy(source *input)
{
    unsigned char bytes[NPY_MAX_HEADER_BYTES];
    const size_t length = fread(bytes, 1, sizeof bytes, input->file);
    if (ferror(input->file)) return FAIL("cannot read %s: %s", input->path, strerror(errno));

    npy_header header;
    const char *problem = npy_parse_header(bytes, length, &header);
    if (problem) return FAIL("%s %s", input->path, problem);
    input->number = header.number;
    input->first_axis_fastest = header.fortran_order;
    input->data_offset = header.data_offset;
    input->shape.rank = header.rank;
    memcpy(input->shape.length, header.shape, sizeof header.shape);

    const int64_t present = input->file_bytes - header.data_offset;
    return present >= header.data_bytes ||
           FAIL("%s is truncated: shape %s takes %" PRId64 " bytes, and it has %" PRId64,
                input->path, shape_phrase(&input->shape).text, header.data_bytes, present);
}

epi_type source_float_type(const source *input)
{
    const bool is_double = input->number.kind == 'f' && input->number.scalar_bytes >= 8;
    const epi_type scalar = is_double ? EPI_F64 : EPI_F32;
    return input->number.is_complex ? epi_type_complex(scalar) : scalar;
}

epi_type source_exact_type(const source *input)
{
    return input->full_scale == 1 ? npy_type_of(input->number) : source_float_type(input);
}

bool source_is_interleaved(const source *input)
{
    return input->first_axis_fastest && shape_rows(&input->shape) > 1;
}
