/* Row-major arrays in host memory. */
#include "cli/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int64_t shape_span(const array_shape *shape, int first, int end)
{
    uint64_t product = 1; /* which may wrap round on its way to a length of 0 */
    for (int d = first; d < end; d++) product *= (uint64_t)shape->length[d];
    return (int64_t)product;
}

int64_t shape_count(const array_shape *shape)
{
    return shape_span(shape, 0, shape->rank);
}

int64_t shape_rows(const array_shape *shape)
{
    return shape_span(shape, 0, shape->rank - 1);
}

int64_t shape_row_length(const array_shape *shape)
{
    return shape->rank ? shape->length[shape->rank - 1] : 1;
}

phrase shape_phrase(const array_shape *shape)
{
    phrase lengths = {"()"};
    size_t used = 0;
    for (int d = 0; d < shape->rank && used < sizeof lengths.text; d++)
        used += snprintf(lengths.text + used, sizeof lengths.text - used, "%s%" PRId64,
                         d ? "x" : "", shape->length[d]);
    return lengths;
}

double array_bytes(const array *values)
{
    double bytes = epi_type_size(values->type);
    for (int d = 0; d < values->shape.rank; d++) bytes *= (double)values->shape.length[d];
    return bytes;
}

/* The kernel may promise more than it has, and end the process when that is touched. */
bool fits_in_machine(double bytes, const char *what)
{
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return bytes <= memory || FAIL("%s would take %s, and this machine has %s of memory", what,
                                   bytes_phrase(bytes).text, bytes_phrase(memory).text);
}

/* A limit would stop the work too, but perhaps only after seconds spent on a plan's tables. */
bool fits_in_memory(double bytes, const char *what)
{
    struct rlimit space = {RLIM_INFINITY, 0}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    const double limit = fmin((double)space.rlim_cur, (double)data.rlim_cur);
    return fits_in_machine(bytes, what) &&
           (bytes <= limit || FAIL("%s would take %s, and this process is limited to %s of memory",
                                   what, bytes_phrase(bytes).text, bytes_phrase(limit).text));
}

bool array_allocate(array *values, const char *what)
{
    const phrase name = phrase_of("%s, of shape %s,", what, shape_phrase(&values->shape).text);
    const double bytes = array_bytes(values);
    if (!fits_in_memory(bytes, name.text)) return false;
    values->data = calloc(bytes > 0 ? (size_t)bytes : 1, 1);
    return values->data || FAIL("out of memory: %s takes %s", name.text, bytes_phrase(bytes).text);
}

void array_free(array *values)
{
    free(values->data);
    values->data = NULL;
}

double half_value(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                             : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                            : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

double array_scalar(const array *values, int64_t index)
{
    const void *data = values->data;
    switch (epi_type_scalar(values->type)) {
    case EPI_U8: return ((const uint8_t *)data)[index];
    case EPI_I8: return ((const int8_t *)data)[index];
    case EPI_U16: return ((const uint16_t *)data)[index];
    case EPI_I16: return ((const int16_t *)data)[index];
    case EPI_U32: return ((const uint32_t *)data)[index];
    case EPI_I32: return ((const int32_t *)data)[index];
    case EPI_I64: return (double)((const int64_t *)data)[index];
    case EPI_F16: return half_value(((const uint16_t *)data)[index]);
    case EPI_F32: return ((const float *)data)[index];
    default: return ((const double *)data)[index];
    }
}

void array_set_float(const array *values, int64_t index, double value)
{
    if (epi_type_scalar(values->type) == EPI_F32)
        ((float *)values->data)[index] = (float)value;
    else
        ((double *)values->data)[index] = value;
}

int64_t array_scalar_count(const array *values)
{
    return shape_count(&values->shape) * (epi_type_is_complex(values->type) ? 2 : 1);
}

sample_block array_block(const array *values)
{
    const int64_t length = shape_row_length(&values->shape);
    return (sample_block){values->type,    values->data,         .rows = shape_rows(&values->shape),
                          .count = length, .row_stride = length, .step = 1};
}

void *block_at(const sample_block *block, int64_t row, int64_t index)
{
    return (char *)block->data +
           (row * block->row_stride + index * block->step) * epi_type_size(block->type);
}

void copy_strided(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                  int size)
{
#define COPY(bytes)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
    memcpy((char *)to + i * to_step, (const char *)from + i * from_step, bytes)
    /* With a constant size, each memcpy is one move. */
    if (to_step == size && from_step == size)
        memcpy(to, from, count * size);
    else if (size == 2)
        COPY(2);
    else if (size == 4)
        COPY(4);
    else if (size == 8)
        COPY(8);
    else
        COPY(size);
#undef COPY
}

void array_randomize(array *values, double low, double high, int seed)
{
    unsigned short state[3] = {0x330e, seed, 0};
    const epi_type scalar = epi_type_scalar(values->type);
    const int64_t count = array_scalar_count(values);
    for (int64_t i = 0; i < count; i++) {
        const double value = low + (high - low) * erand48(state);
        const int bits = 8 * epi_type_size(scalar);
        const int32_t integer = (int32_t)jrand48(state) >> (31 - (int)(erand48(state) * bits) % 32);
        if (epi_type_is_float(scalar))
            array_set_float(values, i, value);
        else if (bits == 8)
            ((int8_t *)values->data)[i] = (int8_t)integer;
        else if (bits == 16)
            ((int16_t *)values->data)[i] = (int16_t)integer;
        else
            ((int32_t *)values->data)[i] = integer;
    }
}
