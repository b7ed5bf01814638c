/* What the tests of pipelines share. */
#include "pipeline_case.h"

#include <math.h>
#include <reference/element.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double complex element_at(epi_type type, const void *values, int64_t index)
{
    const epi_type scalar = epi_type_scalar(type);
    const char *at = (const char *)values + index * epi_type_size(type);
    double parts[2] = {(double)element_read(scalar, at), 0};
    if (scalar != type) parts[1] = (double)element_read(scalar, at + epi_type_size(scalar));
    double complex value;
    memcpy(&value, parts, sizeof value);
    return value;
}

void set_element(epi_type type, void *values, int64_t index, double complex value)
{
    const epi_type scalar = epi_type_scalar(type);
    char *at = (char *)values + index * epi_type_size(type);
    element_write(scalar, at, creal(value));
    if (scalar != type) element_write(scalar, at + epi_type_size(scalar), cimag(value));
}

void fill_randomly(random_source *random, epi_type type, void *values, int64_t count)
{
    if (!epi_type_is_float(type)) {
        for (int64_t i = 0; i < count * epi_type_size(type); i++)
            ((unsigned char *)values)[i] = (unsigned char)(random_bits(random) >> 32);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const double re = random_unit(random);
        set_element(type, values, i, re + I * random_unit(random));
    }
}

void *random_array(random_source *random, epi_type type, int64_t count)
{
    void *values = test_alloc(count * epi_type_size(type) + 1);
    fill_randomly(random, type, values, count);
    return values;
}

double complex dft_bin(const double complex *values, int64_t n, int64_t k)
{
    long double complex sum = 0;
    for (int64_t j = 0; j < n; j++)
        sum += values[j] * cexp(-2 * M_PI * I * (double)(j * k % n) / n);
    return (double complex)sum;
}

void expect_close(const char *what, epi_type type, const void *actual,
                  const double complex *expected, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fmax(largest, cabs(expected[i]));
    const double allowed = 64 * (epi_type_scalar(type) == EPI_F64 ? 0x1p-53 : 0x1p-24) * largest;
    for (int64_t i = 0; i < count; i++) {
        const double complex found = element_at(type, actual, i);
        EXPECT(cabs(found - expected[i]) <= allowed,
               "%s: element %lld of %lld is %.9g%+.9gi and not %.9g%+.9gi, to within %.3g", what,
               (long long)i, (long long)count, creal(found), cimag(found), creal(expected[i]),
               cimag(expected[i]), allowed);
    }
}

epi_pipeline *new_pipeline(int64_t batch)
{
    epi_pipeline *pipeline;
    EXPECT_OK(epi_pipeline_create(test_context(), batch, &pipeline));
    return pipeline;
}

epi_plan *finish_pipeline(epi_pipeline *pipeline, uint32_t flags)
{
    epi_plan *plan;
    EXPECT_OK(epi_pipeline_plan(pipeline, flags, &plan));
    epi_pipeline_destroy(pipeline);
    return plan;
}

epi_plan_info describe_plan(const epi_plan *plan)
{
    epi_plan_info info = EPI_PLAN_INFO();
    EXPECT_OK(epi_plan_describe(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &info));
    return info;
}

static void append_text(void *stream, const char *text)
{
    fputs(text, stream);
}

int count_explained(const epi_plan *plan, const char *start)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    EXPECT(stream, "out of memory");
    EXPECT_OK(epi_plan_explain(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, 0, append_text, stream));
    fclose(stream);
    int count = 0;
    for (const char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
        count += strncmp(line, start, strlen(start)) == 0;
    free(text);
    return count;
}
