/* Measures a transform, carries what was found to another context, and checks that it is used. */
#include <epicycle/epicycle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(1);
}

static epi_schedule plan_and_read_back(epi_context *context, double tune_seconds)
{
    epi_plan *plan = NULL;
    epi_fft_desc fft = EPI_FFT(.rank = 1, .n = {64}, .batch = 256, .tune_seconds = tune_seconds);
    epi_schedule *chosen = EPI_SCHEDULE();
    check(epi_plan_fft(context, &fft, &plan));
    check(epi_plan_schedule(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, chosen));
    epi_plan_destroy(plan);
    return *chosen;
}

static void append(void *stream, const char *text)
{
    fputs(text, stream);
}

int main(void)
{
    /* With a cache, as by default, the second context would find the wisdom there by itself. */
    epi_context_options options = EPI_CONTEXT_OPTIONS(.cache_dir = "off");
    epi_context *first = NULL, *second = NULL;
    check(epi_context_create(&options, &first));
    check(epi_context_create(&options, &second));
    epi_schedule measured = plan_and_read_back(first, 0.2);

    char wisdom[8192] = "";
    FILE *stream = fmemopen(wisdom, sizeof wisdom, "w");
    if (!stream) return 1;
    check(epi_wisdom_export_text(first, append, stream));
    fclose(stream);
    check(epi_wisdom_import_text(second, wisdom));
    epi_schedule recalled = plan_and_read_back(second, 0);

    printf("%sradix %d, %d lines side by side\n", wisdom, recalled.radix, recalled.lines);
    epi_context_destroy(first);
    epi_context_destroy(second);
    return memcmp(&measured, &recalled, sizeof measured) != 0;
}
