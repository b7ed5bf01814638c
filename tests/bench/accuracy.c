/* Prints, as CSV, the error of complex transforms against the reference backend: by length and
 * precision, for FFTW and for each backend that is named and starts. */
#include "../support/standin_name.h"
#include "library.h"

#include <math.h>
#include <stdlib.h>

#define MAX_SUBJECTS 8
#define MAX_OCTAVE 20
#define LEAST_VALUES 16384 /* short lengths are batched, so that their error is as steady */
#define DEVICE_SAMPLING 10 /* a device's kernels are slow to build, so it gets 1 length in 10 */

typedef enum length_class { SMOOTH, PRIME, AWKWARD, POWER_OF_TWO } length_class;

typedef struct subject {
    const char *name;
    const fft_library *library;
    epi_context *context;
    epi_device_info device;
} subject;

typedef struct survey {
    epi_context *reference;
    subject subjects[MAX_SUBJECTS];
    int subject_count, length_count;
} survey;

static length_class class_of(int64_t n)
{
    int64_t largest = n;
    for (int64_t factor = 2; factor * factor <= largest; factor++)
        while (largest % factor == 0 && largest > factor) largest /= factor;
    if (largest == 2) return POWER_OF_TWO;
    if (largest <= 13) return SMOOTH;
    return largest == n ? PRIME : AWKWARD;
}

static const char *measure(const survey *s, fft_shape shape, bool on_devices)
{
    static const char *const class_names[] = {"smooth", "prime", "awkward", "power of two"};
    epi_type type = epi_type_complex(shape.precision);
    int64_t n = shape.n[0], count = n * shape.batch, bytes = input_bytes(&shape);
    char *input = bench_alloc(3 * bytes);
    if (!input) return "out of memory";
    char *expected = input + bytes, *result = expected + bytes;
    bench_random(type, input, count);

    fft_job job = {&epicycle_library, shape, s->reference, .threads = 1};
    const char *problem = transform_once(job, input, expected);
    for (const subject *it = s->subjects; it < s->subjects + s->subject_count && !problem; it++) {
        if (it->device.kind != EPI_DEVICE_HOST && !on_devices) continue;
        if (shape.precision == EPI_F64 && !(it->device.features & EPI_FEATURE_F64)) continue;
        job.library = it->library;
        job.context = it->context;
        problem = transform_once(job, input, result);
        if (!problem)
            printf("%s%s,%s,%lld,%s,%.4e\n", it->name,
                   is_software_gpu(&it->device) ? " (software)" : "",
                   epi_type_name(shape.precision), (long long)n, class_names[class_of(n)],
                   bench_distance(type, result, expected, count));
    }
    free(input);
    return problem;
}

static bool measure_length(survey *s, int64_t n)
{
    bool on_devices = s->length_count++ % DEVICE_SAMPLING == 0;
    fft_shape shape = {EPI_C2C, EPI_F32, 1, {n}, .batch = (LEAST_VALUES + n - 1) / n};
    const char *problem = measure(s, shape, on_devices);
    shape.precision = EPI_F64;
    if (!problem) problem = measure(s, shape, on_devices);
    if (problem) fprintf(stderr, "epicycle-accuracy: length %lld: %s\n", (long long)n, problem);
    return !problem;
}

/* Each power of two, and between them lengths at even ratios whose classes take turns. The long
 * ones are fewer, because the reference is slow. */
static bool measure_all(survey *s)
{
    bool good = true;
    for (int octave = 1; octave <= MAX_OCTAVE && good; octave++) {
        int64_t n = INT64_C(1) << octave, end = 2 * n;
        good = measure_length(s, n);
        int steps = octave < 16 ? 24 : 6;
        for (int step = 0; step < steps && octave < MAX_OCTAVE && good; step++) {
            n = (int64_t)fmax((double)n + 1, exp2(octave + (double)step / steps));
            while (n < end && octave > 5 && class_of(n) != (length_class)(step % 3)) n++;
            if (n < end) good = measure_length(s, n);
        }
    }
    return good;
}

static void add_backend(survey *s, const char *name)
{
    subject it = {name, &epicycle_library, NULL, EPI_DEVICE_INFO()};
    if (epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = name), &it.context) != EPI_OK ||
        epi_context_device(it.context, &it.device) != EPI_OK) {
        fprintf(stderr, "epicycle-accuracy: skipping %s: %s\n", name, epi_last_error());
        epi_context_destroy(it.context);
        return;
    }
    fprintf(stderr, "%s: %s (%s)\n", name, it.device.name, it.device.version);
    s->subjects[s->subject_count++] = it;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > MAX_SUBJECTS) {
        fprintf(stderr, "usage: epicycle-accuracy BACKEND...   (at most %d)\n", MAX_SUBJECTS - 1);
        return 2;
    }
    survey s = {0};
    if (epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "reference"), &s.reference) != EPI_OK) {
        fprintf(stderr, "epicycle-accuracy: %s\n", epi_last_error());
        return 1;
    }
    char about[ABOUT_BYTES];
    epi_device_info host = {.features = EPI_FEATURE_F64, .backend = "cpu"};
    const fft_library *peer = peer_open(host.backend, &host, about);
    if (peer)
        s.subjects[s.subject_count++] = (subject){peer->name, peer, NULL, host};
    else
        fprintf(stderr, "epicycle-accuracy: peer: %s\n", about);
    for (int i = 1; i < argc; i++) add_backend(&s, argv[i]);

    printf("library,precision,length,class,error\n");
    bool good = measure_all(&s);

    for (int i = 0; i < s.subject_count; i++) epi_context_destroy(s.subjects[i].context);
    epi_context_destroy(s.reference);
    if (peer) peer->close();
    return good ? 0 : 1;
}
