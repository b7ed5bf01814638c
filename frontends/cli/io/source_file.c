/* Opening a file, reading a .npy header, and the types to compute in. */
#include "cli/io/source.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

bool source_open_file(source *input, const char *path)
{
    struct stat status; /* first, because opening a pipe would wait for its writer */
    if (stat(path, &status) != 0) return FAIL("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL("cannot read %s: it is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder"
                                            : "not a regular file; to read a pipe, give - as IN");
    if (status.st_size == 0) return FAIL("%s is empty", path);
    input->file_bytes = status.st_size;
    input->file = fopen(path, "rbe");
    return input->file || FAIL("cannot read %s: %s", path, strerror(errno));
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
    input->kind = SOURCE_NPY;
    input->format_name = "NumPy array";
    input->stored_length = shape_row_length(&input->shape);
    input->frame_scalars = shape_rows(&input->shape) * (header.number.is_complex ? 2 : 1);

    const int64_t present = input->file_bytes - header.data_offset;
    return present >= header.data_bytes ||
           FAIL("%s is truncated: shape %s takes %" PRId64 " bytes, and it has %" PRId64,
                input->path, shape_phrase(&input->shape).text, header.data_bytes, present);
}

epi_type source_float_type(const source *input)
{
    const bool is_double = input->number.scalar_bytes >= (input->number.kind == 'f' ? 8 : 4);
    const epi_type scalar = is_double ? EPI_F64 : EPI_F32;
    return input->number.is_complex ? epi_type_complex(scalar) : scalar;
}

epi_type source_exact_type(const source *input)
{
    return input->full_scale == 1 ? npy_type_of(input->number) : source_float_type(input);
}

const char *source_row_name(const source *input, int64_t row)
{
    const char *name =
        input->names && !input->number.is_complex ? input->names[input->first_scalar + row] : NULL;
    return name && *name ? name : NULL;
}
