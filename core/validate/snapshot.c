/* Validation mode: host copies of a job's operands, and reading values from them. */
#include "validate/snapshot.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

epi_status snapshot_take(const epi_context *context, void *queue, const job *work,
                         bool only_written, snapshot *copies)
{
    for (int i = 0; i < work->operand_count; i++) {
        const job_operand *operand = &work->operand[i];
        const region *area = operand->area;
        if (!area || !area->count || (only_written && !operand->writes)) continue;
        void *copy = malloc((size_t)(area->high - area->low));
        if (!copy) return OUT_OF_MEMORY();
        copies->operand[i] = (epi_ref){copy, -area->low};
        place source = operand->at;
        source.offset += area->low;
        TRY(transfer(context, queue, &(place){.host = copy}, &source, area->high - area->low));
    }
    return EPI_OK;
}

void snapshot_free(snapshot *copies)
{
    for (int i = 0; i < COUNT_OF(copies->operand); i++) free(copies->operand[i].memory);
}

/* A 16-bit float with this many fraction bits. */
static long double decode_half(uint16_t bits, int fraction_bits)
{
    int top = (1 << (15 - fraction_bits)) - 1, exponent = bits >> fraction_bits & top;
    int fraction = bits & ((1 << fraction_bits) - 1);
    long double magnitude = fraction ? NAN : INFINITY;
    if (exponent < top)
        magnitude = ldexpl(exponent ? fraction + (1 << fraction_bits) : 2 * fraction,
                           exponent - top / 2 - fraction_bits);
    return bits >> 15 ? -magnitude : magnitude;
}

long double read_part(epi_type type, const char *element, int part)
{
    const epi_type scalar = epi_type_scalar(type);
    if (part && scalar == type) return 0;
    const void *at = element + part * epi_type_size(scalar);
    switch (scalar) {
    case EPI_U8: return *(const uint8_t *)at;
    case EPI_I8: return *(const int8_t *)at;
    case EPI_U16: return *(const uint16_t *)at;
    case EPI_I16: return *(const int16_t *)at;
    case EPI_U32: return *(const uint32_t *)at;
    case EPI_I32: return *(const int32_t *)at;
    case EPI_I64: return (long double)*(const int64_t *)at;
    case EPI_F16: return decode_half(*(const uint16_t *)at, 10);
    case EPI_BF16: return decode_half(*(const uint16_t *)at, 7);
    case EPI_F32: return *(const float *)at;
    default: return *(const double *)at;
    }
}

double unit_roundoff(epi_type type)
{
    switch (epi_type_scalar(type)) {
    case EPI_F16: return 0x1p-11;
    case EPI_BF16: return 0x1p-8;
    case EPI_F32: return 0x1p-24;
    default: return 0x1p-53;
    }
}

double least_normal(epi_type type)
{
    epi_type scalar = epi_type_scalar(type);
    return scalar == EPI_F16 ? 0x1p-14 : scalar == EPI_F64 ? DBL_MIN : FLT_MIN;
}

void format_index(const region *area, int64_t position, char text[INDEX_TEXT_BYTES])
{
    int64_t below = area->count;
    int used = snprintf(text, INDEX_TEXT_BYTES, "[");
    for (int d = 0; d < area->rank; d++) {
        below /= area->shape[d];
        used += snprintf(text + used, (size_t)(INDEX_TEXT_BYTES - used), "%s%" PRId64,
                         d ? ", " : "", position / below % area->shape[d]);
    }
    snprintf(text + used, (size_t)(INDEX_TEXT_BYTES - used), "]");
}
