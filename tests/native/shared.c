/* What the tests of the three APIs share: a transform with a known answer, and the log. */
#include "shared.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static FILE *log_file;
static int standard_error;

epi_plan *plan_rows(epi_context *context)
{
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {POINTS}, .batch = ROWS), &plan));
    return plan;
}

void fill_tone(float *values, int n, int rows, int cycles)
{
    for (int i = 0; i < n * rows; i++) {
        double angle = 2 * M_PI * cycles * (i % n) / n;
        values[2 * i] = (float)cos(angle);
        values[2 * i + 1] = (float)sin(angle);
    }
}

void expect_peak(const float *values, int n, int rows, int cycles)
{
    for (int i = 0; i < n * rows; i++) {
        double error = hypot((double)values[2 * i] - (i % n == cycles ? n : 0), values[2 * i + 1]);
        EXPECT(error < 1e-6 * n, "bin %d of row %d is %g%+gi, for a tone of %d cycles", i % n,
               i / n, values[2 * i], values[2 * i + 1], cycles);
    }
}

void start_log(void)
{
    log_file = tmpfile();
    standard_error = dup(STDERR_FILENO);
    ck_assert(log_file && dup2(fileno(log_file), STDERR_FILENO) >= 0);
}

const char *end_log(void)
{
    static char text[4096];
    ssize_t length = pread(fileno(log_file), text, sizeof text - 1, 0);
    ck_assert(length >= 0 && dup2(standard_error, STDERR_FILENO) >= 0);
    text[length] = '\0';
    close(standard_error);
    fclose(log_file);
    return text;
}
