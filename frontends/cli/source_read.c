/* Reading a source's values: byte order, conversion, and from the file's order to rows. */
#include "source.h"

#include <errno.h>
#include <string.h>

enum { CHUNK = 2048 }; /* values converted at once, so that they stay in the cache */

static void reverse_bytes(unsigned char *scalars, int64_t count, int size)
{
    for (unsigned char *scalar = scalars; scalar < scalars + count * size; scalar += size)
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            const unsigned char byte = scalar[low];
            scalar[low] = scalar[high];
            scalar[high] = byte;
        }
}

static void widen(npy_number number, const void *from, int64_t count, double *to)
{
#define WHEN(kind, stored, convert)                                                                \
    case (kind)*32 + sizeof(stored):                                                               \
        for (int64_t i = 0; i < count; i++) to[i] = convert(((const stored *)from)[i]);            \
        break
    switch (number.kind * 32 + number.scalar_bytes) {
        WHEN('b', uint8_t, (bool));
        WHEN('u', uint8_t, (double));
        WHEN('u', uint16_t, (double));
        WHEN('u', uint32_t, (double));
        WHEN('u', uint64_t, (double));
        WHEN('i', int8_t, (double));
        WHEN('i', int16_t, (double));
        WHEN('i', int32_t, (double));
        WHEN('i', int64_t, (double));
        WHEN('f', uint16_t, half_value);
        WHEN('f', float, (double));
        WHEN('f', double, (double));
    default:
        for (int64_t i = 0; i < count; i++) to[i] = (double)((const long double *)from)[i];
    }
#undef WHEN
}

/* The next `count` scalars as they are stored, but in this machine's byte order. */
static bool read_stored(source *input, int64_t count, void *to)
{
    const int size = input->number.scalar_bytes;
    if (input->decoder) {
        const sf_count_t got = size == sizeof(double) ? sf_read_double(input->decoder, to, count)
                                                      : sf_read_float(input->decoder, to, count);
        return got == count ||
               FAIL("%s is truncated or damaged: it has fewer frames than its header says",
                    input->path);
    }
    if (fread(to, size, count, input->file) != (size_t)count)
        return FAIL("cannot read %s: %s", input->path,
                    ferror(input->file) ? strerror(errno) : "it shrank while it was read");
    if (input->number.big_endian != npy_number_of(EPI_F32).big_endian)
        reverse_bytes(to, count, size);
    return true;
}

/* The next `count` values: at most CHUNK of them, unless `type` is the stored one. */
static bool read_values(source *input, int64_t count, epi_type type, void *to)
{
    const int64_t scalars = count * (input->number.is_complex ? 2 : 1);
    if (type == npy_type_of(input->number)) return read_stored(input, scalars, to);

    long double stored[2 * CHUNK];
    double wide[2 * CHUNK];
    if (!read_stored(input, scalars, stored)) return false;
    widen(input->number, stored, scalars, wide);

    const double zero = input->zero, scale = 1 / input->full_scale;
    const int step = epi_type_is_complex(type) && !input->number.is_complex ? 2 : 1;
    if (step == 2) memset(to, 0, count * epi_type_size(type));
    if (epi_type_scalar(type) == EPI_F32)
        for (int64_t i = 0; i < scalars; i++)
            ((float *)to)[i * step] = (float)((wide[i] - zero) * scale);
    else
        for (int64_t i = 0; i < scalars; i++) ((double *)to)[i * step] = (wide[i] - zero) * scale;
    return true;
}

static bool seek_value(source *input, int64_t index)
{
    if (input->decoder) {
        const int64_t frame = index / shape_rows(&input->shape);
        return sf_seek(input->decoder, 0, SEEK_CUR) == frame ||
               sf_seek(input->decoder, frame, SEEK_SET) == frame ||
               FAIL("cannot go back in %s: %s", input->path, sf_strerror(input->decoder));
    }
    const int size = input->number.scalar_bytes * (input->number.is_complex ? 2 : 1);
    return fseeko(input->file, input->data_offset + index * size, SEEK_SET) == 0 ||
           FAIL("cannot read %s: %s", input->path, strerror(errno));
}

static bool read_run(source *input, int64_t first, int64_t count, epi_type type, char *to)
{
    const int64_t most = type == npy_type_of(input->number) ? count : CHUNK;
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
    for (int64_t done = 0; done < count; done += CHUNK / rows) {
        double chunk[2 * CHUNK];
        const int64_t frames = smaller(count - done, CHUNK / rows);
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

    const int64_t most = input->decoder ? CHUNK / rows * rows : CHUNK; /* whole frames of audio */
    if (!seek_value(input, 0)) return false;
    for (int64_t left = shape_count(shape); left > 0; left -= most) {
        double chunk[2 * CHUNK];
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
