/* The classes of plain transforms, whose cases are shapes written as text. */
#include "transforms.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_POINTS (INT64_C(1) << 40) /* so that no size in bytes overflows */

static bool skip_prefix(const char **text, const char *prefix)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0) return false;
    *text += strlen(prefix);
    return true;
}

static bool read_length(const char **text, int64_t *length, int64_t *points)
{
    if (!isdigit((unsigned char)**text)) return false;
    char *end = NULL;
    *length = strtoll(*text, &end, 10);
    *text = end;
    if (*length < 1 || *length > MAX_POINTS / *points) return false;
    *points *= *length;
    return true;
}

bool shape_parse(const char *text, fft_shape *shape)
{
    *shape = (fft_shape){.kind = EPI_C2C};
    if (skip_prefix(&text, "r2c:"))
        shape->kind = EPI_R2C;
    else if (skip_prefix(&text, "c2r:"))
        shape->kind = EPI_C2R;
    else
        shape->in_place = skip_prefix(&text, "inplace:");
    shape->precision = skip_prefix(&text, "f64:")   ? EPI_F64
                       : skip_prefix(&text, "f16:") ? EPI_F16
                                                    : EPI_F32;
    int64_t points = 1;
    do {
        if (!read_length(&text, &shape->n[shape->rank++], &points)) return false;
    } while (shape->rank < COUNT_OF(shape->n) && skip_prefix(&text, "."));
    if (skip_prefix(&text, "x") && !read_length(&text, &shape->batch, &points)) return false;
    return *text == '\0';
}

static int64_t rows_to_fill(const bench *b, const fft_shape *shape)
{
    int64_t rows = b->fill_bytes / side_row_bytes(shape, EPI_R2C);
    return rows > 1 ? rows : 1;
}

static void run_shapes(bench *b, bool always_fill)
{
    char name[96], previous[sizeof name] = "";
    for (const char *const *text = b->running->cases; *text; text++) {
        fft_shape shape;
        if (!shape_parse(*text, &shape)) {
            bench_fail(b, *text, "a shape is " SHAPE_SYNTAX);
            continue;
        }
        if (b->place != ON_DEVICE && (shape.in_place || shape.precision == EPI_F16)) {
            bench_fail(b, *text, "inplace: and f16: are for cuda, opencl and vulkan");
            continue;
        }
        if (b->place == ON_DEVICE && (always_fill || shape.batch == 0))
            shape.batch = rows_to_fill(b, &shape);
        if (shape.batch == 0) shape.batch = 1;
        snprintf(name, sizeof name, "%.*sx%lld", (int)strcspn(*text, "x"), *text,
                 (long long)shape.batch);
        /* Neighbours that differ only in their batch become one case when they fill a device. */
        if (strcmp(name, previous) != 0 && bench_wants(b, name)) compare_transform(b, name, &shape);
        memcpy(previous, name, sizeof name);
    }
}

void run_shapes_as_given(bench *b)
{
    run_shapes(b, false);
}

static void run_shapes_filling_device(bench *b)
{
    run_shapes(b, true);
}

#define SHAPES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SUITE_CLASS(name, title, ...)                                                              \
    {                                                                                              \
        name, title, "GFLOP/s", ON_ONE_THREAD | ON_DEVICE, true, run_shapes_filling_device,        \
            SHAPES(__VA_ARGS__)                                                                    \
    }
#define OTHER_CLASS(name, title, places, ...)                                                      \
    {                                                                                              \
        name, title, "GFLOP/s", places, false, run_shapes_as_given, SHAPES(__VA_ARGS__)            \
    }

#define LADDER(prefix)                                                                             \
    prefix "128", prefix "256", prefix "512", prefix "1024", prefix "2048", prefix "4096",         \
        prefix "8192", prefix "16384", prefix "32768", prefix "65536", prefix "131072",            \
        prefix "524288"
#define SHORT(prefix)                                                                              \
    prefix "8", prefix "12", prefix "16", prefix "32", prefix "48", prefix "64", prefix "100"

static const bench_class transform_classes[] = {
    SUITE_CLASS("pow2", "Powers of two", "64x256", "256x64", "1024", "1024x16", "4096", "4096x4096",
                "65536", "1048576"),
    SUITE_CLASS("smooth", "Smooth lengths", "1000x16", "1920x16", "2187x8", "44100", "1000000"),
    SUITE_CLASS("awkward", "Prime or awkward lengths", "127x128", "1009x16", "10007", "65537",
                "6298x4"),
    SUITE_CLASS("axes", "Several axes", "512.512", "1080.1920", "128.128.128", "100.100.100"),
    SUITE_CLASS("real", "Real data", "r2c:1024x32", "c2r:1024x32", "r2c:1000x32", "c2r:1000x32",
                "r2c:65536", "c2r:65536", "r2c:1024.1024", "c2r:1024.1024"),
    SUITE_CLASS("double", "Double precision", "f64:1024x16", "f64:65536", "f64:1009x16",
                "f64:64.64.64", "r2c:f64:4096x8"),
    OTHER_CLASS("ladder", "One complex row of each power of two", ON_ONE_THREAD, LADDER(""),
                LADDER("f64:")),
    OTHER_CLASS("real-ladder", "One real row of each power of two", ON_ONE_THREAD, LADDER("r2c:"),
                LADDER("r2c:f64:"), "c2r:128", "c2r:512", "c2r:4096", "c2r:32768", "c2r:f64:256",
                "c2r:f64:1024", "c2r:f64:16384"),
    OTHER_CLASS("short", "One short row", ON_ONE_THREAD, SHORT(""), SHORT("f64:"), SHORT("r2c:"),
                SHORT("r2c:f64:"), "c2r:16", "c2r:64", "c2r:f64:32", "c2r:f64:100"),
    OTHER_CLASS("batches", "Batches of very short rows", ON_ONE_THREAD, "4x512", "8x256", "12x256",
                "32x64", "f64:3x512", "f64:8x128", "f64:16x64", "f64:20x64", "r2c:8x512",
                "r2c:16x256", "r2c:30x128", "c2r:32x128", "r2c:f64:3x512", "r2c:f64:4x512",
                "r2c:f64:5x256", "r2c:f64:8x256", "c2r:f64:6x256", "c2r:f64:7x256"),
    OTHER_CLASS("blocks", "Small 2-D blocks", ON_ONE_THREAD, "8.8", "8.8x64", "16.16", "32.32",
                "12.12x16", "f64:4.4x64", "f64:8.8x32", "f64:16.16", "f64:64.64", "r2c:16.16x16",
                "r2c:f64:32.32"),
    OTHER_CLASS("bluestein", "Primes that take Bluestein's algorithm", ON_ONE_THREAD, "263", "719",
                "2039", "4079", "10007", "100043", "f64:503", "f64:1439", "f64:20123"),
    OTHER_CLASS("long-rows", "The longest rows that a work-group can hold", ON_DEVICE, "8192",
                "16384", "32768"),
    OTHER_CLASS("in-place", "In place", ON_DEVICE, "inplace:1024", "inplace:16384",
                "inplace:1048576", "inplace:1000", "inplace:512.512"),
    OTHER_CLASS("half", "Half precision", ON_DEVICE, "f16:256", "f16:1024", "f16:4096",
                "f16:65536"),
    OTHER_CLASS("sizes", "From one row to 32 MiB, where latency and the cache decide", ON_DEVICE,
                "1024x1", "1024x16", "1024x128", "1024x1024", "1024x4096", "4096x1", "65536x1",
                "65536x8", "65536x64", "1048576x1", "1048576x4"),
    OTHER_CLASS("calls", "Call overhead: the time of a tiny transform", ON_ONE_THREAD | ON_DEVICE,
                "2x1", "16x1"),
    OTHER_CLASS("threads", "Small and large work", ON_THREADS, "1024", "1024x16", "1024x256",
                "4096x4096", "65536", "1048576", "1000x256", "1009x256", "512.512", "128.128.128"),
};
BENCH_CLASSES(transform_classes)
