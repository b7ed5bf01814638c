/* From values as a file stores them to floats: byte order, type and scale. */
#include "cli/io/files.h"
#include "cli/io/source.h"

#include <string.h>

static int64_t scalar_count(const source *input, int64_t count)
{
    return count * (input->number.is_complex ? 2 : 1);
}

void source_order_bytes(const source *input, void *stored, int64_t count)
{
    swap_if_foreign(input->number, stored, scalar_count(input, count));
}

typedef struct __attribute__((packed)) {
    int32_t value : 24;
} int24;

static double int24_value(int24 sample)
{
    return sample.value;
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
        WHEN('i', int24, int24_value);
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

void source_convert(const source *input, const void *stored, int64_t count, epi_type type, void *to)
{
    const int64_t scalars = scalar_count(input, count);
    double wide[2 * SOURCE_CHUNK];
    widen(input->number, stored, scalars, wide);

    const double zero = input->zero, scale = 1 / input->full_scale;
    const int step = epi_type_is_complex(type) && !input->number.is_complex ? 2 : 1;
    if (step == 2) memset(to, 0, count * epi_type_size(type));
    if (epi_type_scalar(type) == EPI_F32)
        for (int64_t i = 0; i < scalars; i++)
            ((float *)to)[i * step] = (float)((wide[i] - zero) * scale);
    else
        for (int64_t i = 0; i < scalars; i++) ((double *)to)[i * step] = (wide[i] - zero) * scale;
}
