/* Fuzzes wisdom: text that is refused changes nothing, text that is taken survives being exported,
 * and neither can stop a transform from being planned. The device is paper_gpu.c's first. */
#include "fuzz.h"

#include <epicycle/epicycle.h>

#define EARLIER "epicycle-wisdom 1\ndevice \"a\" \"b\" \"c\" \"d\"\nearlier : radix=2\n"

static epi_context *context;

/* Before the first input, so that libFuzzer knows the module. */
__attribute__((constructor)) static void open_context(void)
{
    epi_context_options options =
        EPI_CONTEXT_OPTIONS(.backend = "paper:0", .driver_path = PAPER_FOLDER, .cache_dir = "off");
    SUCCEEDS(epi_context_create(&options, &context));
}

static void append(void *stream, const char *text)
{
    fputs(text, stream);
}

static char *exported(void)
{
    char *text = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    HOLDS(stream, "out of memory");
    SUCCEEDS(epi_wisdom_export_text(context, append, stream));
    fclose(stream);
    return text;
}

static void plan_transform(void)
{
    epi_plan *plan;
    epi_schedule *schedule = EPI_SCHEDULE();
    SUCCEEDS(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {240}, .batch = 8), &plan));
    SUCCEEDS(epi_plan_schedule(plan, EPI_INVERSE, EPI_IN_PLACE, schedule));
    epi_plan_destroy(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SUCCEEDS(epi_wisdom_forget(context));
    SUCCEEDS(epi_wisdom_import_text(context, EARLIER));
    char *text = text_of(data, size);
    epi_status status = epi_wisdom_import_text(context, text);
    HOLDS(status == EPI_OK ||
              (status == EPI_ERROR_WISDOM && !strncmp(epi_last_error(), "line ", 5)),
          "%s: %s", epi_status_name(status), epi_last_error());
    char *first = exported();
    if (status == EPI_OK) {
        plan_transform();
        SUCCEEDS(epi_wisdom_forget(context));
        SUCCEEDS(epi_wisdom_import_text(context, first));
    }
    char *second = exported();
    HOLDS(!strcmp(second, status == EPI_OK ? first : EARLIER), "the wisdom became:\n%s", second);
    free(text);
    free(first);
    free(second);
    return 0;
}
