/* Reading a source's values, from the file's order to rows. */
#include "cli/io/source.h"

#include <errno.h>
#include <string.h>

/* The next `count` values as they are stored, but in this machine's byte order. */
static bool read_stored(source *input, int64_t count, void *to)
{
    if (input->decoder) return source_read_audio(input, count, to);
    if (fread(to, npy_number_bytes(input->number), count, input->file) != (size_t)count)
        return FAIL("cannot read %s: %s", input->path,
                    ferror(input->file) ? strerror(errno) : "it shrank while it was read");
    source_order_bytes(input, to, count);
    return true;
}

/* The next `count` values: at most SOURCE_CHUNK of them, unless `type` is the stored one. */
static bool read_values(source *input, int64_t count, epi_type type, void *to)
{
    if (type == npy_type_of(input->number)) return read_stored(input, count, to);
    long double stored[2 * SOURCE_CHUNK];
    if (!read_stored(input, count, stored)) return false;
    source_convert(input, stored, count, type, to);
    return true;
}

static bool seek_value(source *input, int64_t index)
{
    if (input->decoder) return index == input->decoded || source_rewind_audio(input);
    const int size = npy_number_bytes(input->number);
    return fseeko(input->file, input->data_offset + index * size, SEEK_SET) == 0 ||
           FAIL("cannot read %s: %s", input->path, strerror(errno));
}

static bool read_run(source *input, int64_t first, int64_t count, epi_type type, char *to)
{
    const int64_t most = type == npy_type_of(input->number) ? count : SOURCE_CHUNK;
    bool ok = seek_value(input, first);
    for (int64_t done = 0; ok && done < count; done += most)
        ok = read_values(input, smaller(count - done, most), type, to + done * epi_type_size(type));
    return ok;
}

bool source_read_row(source *input, int64_t row, int64_t first, int64_t count, epi_type type,
                     void *to)
{
    if (!source_is_interleaved(input))
        return read_run(input, row * shape_row_length(&input->shape) + first, count, type, to);

    const int64_t rows = shape_rows(&input->shape), size = epi_type_size(type);
    if (!seek_value(input, first * rows)) return false;
    for (int64_t done = 0; done < count; done += SOURCE_CHUNK / rows) {
        double chunk[2 * SOURCE_CHUNK];
        const int64_t frames = smaller(count - done, SOURCE_CHUNK / rows);
        if (!read_values(input, frames * rows, type, chunk)) return false;
        for (int64_t i = 0; i < frames; i++)
            memcpy((char *)to + (done + i) * size, (char *)chunk + (i * rows + row) * size, size);
    }
    return true;
}

static bool load_interleaved(source *input, const array *values)
{
    const array_shape *shape = &input->shape;
    const int64_t rows = shape_rows(shape), size = epi_type_size(values->type);
    int64_t stride[EPI_MAX_RANK] = {0}, index[EPI_MAX_RANK] = {0}, at = 0;
    for (int d = 0; d < shape->rank; d++) stride[d] = shape_span(shape, d + 1, shape->rank);

    const int64_t most =
        input->decoder ? SOURCE_CHUNK / rows * rows : SOURCE_CHUNK; /* whole frames of audio */
    if (!seek_value(input, 0)) return false;
    for (int64_t left = shape_count(shape); left > 0; left -= most) {
        double chunk[2 * SOURCE_CHUNK];
        if (!read_values(input, smaller(left, most), values->type, chunk)) return false;
        for (int64_t i = 0; i < smaller(left, most); i++) {
            memcpy((char *)values->data + at * size, (char *)chunk + i * size, size);
            int d = 0;
            for (; d < shape->rank - 1 && ++index[d] == shape->length[d]; d++) {
                at -= (index[d] - 1) * stride[d];
                index[d] = 0;
            }
            at += stride[d];
        }
    }
    return true;
}

bool source_load(source *input, epi_type type, array *values)
{
    *values = (array){.type = type, .shape = input->shape};
    const int64_t count = shape_count(&input->shape);
    if (!array_allocate(values, input->path)) return false;
    if (count == 0) return true;
    return source_is_interleaved(input) ? load_interleaved(input, values)
                                        : read_run(input, 0, count, type, values->data);
}
