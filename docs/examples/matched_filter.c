/* Finds a known waveform in noise of unknown colour, as LIGO found GW150914.
 *
 *     cc matched_filter.c $(pkg-config --cflags --libs epicycle) -o matched_filter
 *     ./matched_filter strain.npy template.npy
 *
 * The strain is float64, sampled at 4096 Hz, and the template is complex64, of the same length. */
#include <epicycle/epicycle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RATE 4096.0
#define SEGMENT 16384
#define BINS (SEGMENT / 2 + 1)

enum { STRAIN, TEMPLATE, WINDOW, NOISE, PEAK_SNR, PEAK_SAMPLE, TEMPLATE_PEAK };

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(1);
}

static void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (memory) return memory;
    fprintf(stderr, "out of memory\n");
    exit(1);
}

/* Reads a vector as numpy.save() writes it, given the type as NumPy spells it. */
static void *read_vector(const char *path, const char *descr, size_t size, int64_t *count)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    char magic[10], header[256], close = 0;
    const char *shape = NULL;
    long long n = 0;
    void *values = NULL;
    if (fread(magic, sizeof magic, 1, file) && !memcmp(magic, "\x93NUMPY\1", 7) &&
        fgets(header, sizeof header, file) && strstr(header, descr))
        shape = strstr(header, "'shape': (");
    if (shape && sscanf(shape, "'shape': (%10lld,%c", &n, &close) == 2 && close == ')' && n > 0)
        values = allocate(n, size);
    if (!values || fread(values, size, (size_t)n, file) != (size_t)n) {
        fprintf(stderr, "%s is not a whole .npy vector of type %s\n", path, descr);
        exit(1);
    }
    fclose(file);
    *count = n;
    return values;
}

/* The strain's own density, by Welch's method, at the frequency of each of n bins. */
static double *estimate_noise(epi_context *context, const double *strain, int64_t n)
{
    static double window[SEGMENT], density[BINS + 1];
    epi_queue *queue = epi_context_queue(context);
    epi_stream *welch;
    int64_t consumed, produced;
    check(epi_window(EPI_WINDOW_BLACKMAN, 0, EPI_PERIODIC, EPI_F64, SEGMENT, window));
    check(
        epi_stream_create_spectral(context,
                                   EPI_SPECTRAL(.kind = EPI_WELCH, .type = EPI_F64,
                                                .segment = SEGMENT, .window = window, .rate = RATE),
                                   &welch));
    check(epi_stream_process(welch, queue, EPI_ARRAY(EPI_F64, strain, n), NULL, &consumed,
                             &produced));
    check(epi_stream_flush(welch, queue, EPI_ARRAY(EPI_F64, density, BINS), &produced));
    epi_stream_destroy(welch);

    double *noise = allocate(n, sizeof *noise);
    for (int64_t k = 0; k < n; k++) {
        const double place = (double)(2 * k < n ? k : n - k) * SEGMENT / (double)n;
        const int below = (int)place;
        noise[k] = density[below] + (place - below) * (density[below + 1] - density[below]);
    }
    return noise;
}

static epi_value load(epi_pipeline *p, int slot, epi_type type, int64_t n)
{
    return epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = slot, .type = type, .rank = 1, .n = {n}));
}

static epi_value spectrum(epi_pipeline *p, epi_value x, epi_value window)
{
    x = epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_convert(p, x, EPI_CF64), window);
    return epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.factor = 1 / RATE));
}

/* SNR = |2 rate ifft(X conj(T) / P)| / sqrt(sum(|T|^2 / P) rate / n) */
static epi_plan *plan_filter(epi_context *context, int64_t n)
{
    epi_pipeline *p;
    check(epi_pipeline_create(context, 1, &p));
    const epi_value window = load(p, WINDOW, EPI_F64, n), noise = load(p, NOISE, EPI_F64, n);
    const epi_value waveform = load(p, TEMPLATE, EPI_CF32, n);
    const epi_value t = spectrum(p, waveform, window);
    const epi_value x = spectrum(p, load(p, STRAIN, EPI_F64, n), window);

    epi_value match = epi_pipe_binary(p, EPI_OP_MUL_CONJ, x, t);
    match = epi_pipe_binary(p, EPI_OP_DIV, match, noise);
    match = epi_pipe_fft(p, EPI_INVERSE, match,
                         EPI_PIPE_FFT(.scaling = EPI_SCALE_INVERSE, .factor = 2 * RATE));
    match = epi_pipe_unary(p, EPI_OP_MAGNITUDE, match);

    epi_value sigma = epi_pipe_binary(p, EPI_OP_DIV, epi_pipe_unary(p, EPI_OP_POWER, t), noise);
    sigma = epi_pipe_reduce(p, EPI_OP_MEAN, sigma, 0);
    sigma = epi_pipe_binary(p, EPI_OP_MUL, sigma, epi_pipe_number(p, EPI_F64, RATE, 0));
    sigma = epi_pipe_unary(p, EPI_OP_SQRT, sigma);

    const epi_value peak = epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, match, 0);
    const epi_value envelope = epi_pipe_unary(p, EPI_OP_MAGNITUDE, waveform);
    epi_pipe_store(p, epi_pipe_binary(p, EPI_OP_DIV, peak, sigma),
                   EPI_PIPE_ARRAY(.slot = PEAK_SNR));
    epi_pipe_store(p, epi_pipe_reduce(p, EPI_OP_ARGMAX, match, 0),
                   EPI_PIPE_ARRAY(.slot = PEAK_SAMPLE));
    epi_pipe_store(p, epi_pipe_reduce(p, EPI_OP_ARGMAX, envelope, 0),
                   EPI_PIPE_ARRAY(.slot = TEMPLATE_PEAK));

    epi_plan *plan;
    check(epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    return plan;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s STRAIN.npy TEMPLATE.npy\n", argv[0]);
        return 2;
    }
    int64_t n, template_length;
    double *strain = read_vector(argv[1], "'<f8'", sizeof(double), &n);
    float *waveform = read_vector(argv[2], "'<c8'", 2 * sizeof(float), &template_length);
    if (template_length != n) {
        fprintf(stderr, "the strain has %lld samples, and the template %lld\n", (long long)n,
                (long long)template_length);
        exit(1);
    }

    epi_context *context;
    check(epi_context_create(NULL, &context));
    double *noise = estimate_noise(context, strain, n), *window = allocate(n, sizeof *window);
    check(epi_window(EPI_WINDOW_TUKEY, 1.0 / 8, EPI_PERIODIC, EPI_F64, n, window));
    epi_plan *plan = plan_filter(context, n);

    double snr = 0;
    int64_t lag = 0, template_peak = 0;
    check(epi_run(plan, epi_context_queue(context), EPI_ALL_ROWS,
                  EPI_RUN(.slot = {[STRAIN] = EPI_VIEW(.host = strain),
                                   [TEMPLATE] = EPI_VIEW(.host = waveform),
                                   [WINDOW] = EPI_VIEW(.host = window),
                                   [NOISE] = EPI_VIEW(.host = noise),
                                   [PEAK_SNR] = EPI_VIEW(.host = &snr),
                                   [PEAK_SAMPLE] = EPI_VIEW(.host = &lag),
                                   [TEMPLATE_PEAK] = EPI_VIEW(.host = &template_peak)})));
    const int64_t sample = (lag + template_peak) % n;
    printf("SNR %.4f at sample %lld, %.2f s into the strain\n", snr, (long long)sample,
           (double)sample / RATE);

    epi_plan_destroy(plan);
    epi_context_destroy(context);
    free(strain);
    free(waveform);
    free(noise);
    free(window);
    return 0;
}
