/* The benchmark's arrays: allocating, filling and comparing them. */
#include "bench.h"

#include <math.h>
#include <stdlib.h>

void *bench_alloc(int64_t bytes)
{
    void *memory = NULL;
    return posix_memalign(&memory, 64, (size_t)bytes) == 0 ? memory : NULL;
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state;
}

static int64_t scalar_count(epi_type type, int64_t count)
{
    return epi_type_is_complex(type) ? 2 * count : count;
}

void bench_random(epi_type type, void *data, int64_t count)
{
    if (epi_type_scalar(type) == EPI_F32) {
        for (int64_t i = 0; i < scalar_count(type, count); i++)
            ((float *)data)[i] = (float)(int64_t)random_bits() * 0x1p-63f;
    } else if (epi_type_scalar(type) == EPI_F64) {
        for (int64_t i = 0; i < scalar_count(type, count); i++)
            ((double *)data)[i] = (double)(int64_t)random_bits() * 0x1p-63;
    } else if (epi_type_scalar(type) == EPI_F16) {
        /* Magnitudes from 1/8 up to 1: the exponent field is 12, 13 or 14. */
        for (int64_t i = 0; i < scalar_count(type, count); i++) {
            const uint64_t bits = random_bits() >> 32;
            ((uint16_t *)data)[i] = (uint16_t)((bits & 0x8000) | (0x3000 + (bits >> 16) % 0xc00));
        }
    } else {
        for (int64_t i = 0; i < count * epi_type_size(type); i++)
            ((uint8_t *)data)[i] = (uint8_t)(random_bits() >> 56);
    }
}

static double from_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return exponent == 31 ? NAN : bits >> 15 ? -size : size;
}

static double scalar_at(epi_type type, const void *data, int64_t i)
{
    if (epi_type_scalar(type) == EPI_F16) return from_half(((const uint16_t *)data)[i]);
    return epi_type_scalar(type) == EPI_F64 ? ((const double *)data)[i] : ((const float *)data)[i];
}

double bench_distance(epi_type type, const void *result, const void *expected, int64_t count)
{
    double error = 0, norm = 0;
    for (int64_t i = 0; i < scalar_count(type, count); i++) {
        double wanted = scalar_at(type, expected, i);
        double difference = scalar_at(type, result, i) - wanted;
        error += difference * difference;
        norm += wanted * wanted;
    }
    double distance = sqrt(error / norm);
    return isnan(distance) ? INFINITY : distance;
}
