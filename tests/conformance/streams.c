/* Streams give their definitions' results, and the same bits however their input is cut. */
#include "pipeline_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static epi_stream_info describe(const epi_stream *stream)
{
    epi_stream_info info = EPI_STREAM_INFO();
    EXPECT_OK(epi_stream_describe(stream, &info));
    return info;
}

/* The rest of an array, or a random number of its next elements. */
static epi_view next_block(const guarded *memory, epi_type type, int64_t used, int64_t step,
                           random_source *random)
{
    epi_view view = memory->view;
    view.type = type;
    view.rank = 1;
    view.offset += used * epi_type_size(type);
    view.shape[0] = memory->bytes / epi_type_size(type) - used;
    if (!random) return view;
    const int64_t mosts[] = {2, step, 3 * step, view.shape[0] / 2};
    const int64_t count = random_between(random, 0, mosts[random_between(random, 0, 3)]);
    if (count < view.shape[0]) view.shape[0] = count;
    return view;
}

/* Streams a whole signal: in one call, or in blocks that `random` cuts on both sides. */
static guarded stream_once(epi_stream *stream, const void *signal, int64_t count, memory_kind kind,
                           random_source *random)
{
    EXPECT_OK(epi_stream_reset(stream));
    const epi_stream_info info = describe(stream);
    int64_t length, consumed = 0, produced = 0, taken, given;
    EXPECT_OK(epi_stream_length(stream, count, &length));
    guarded in = guarded_create(test_context(), kind, count * epi_type_size(info.in_type), 0);
    guarded out = guarded_create(test_context(), kind, length * epi_type_size(info.out_type), 0);
    memcpy(in.data, signal, in.bytes);
    guarded_send(&in);
    guarded_send(&out);
    epi_queue *queue;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_stream_prepare(stream, queue));
    while (consumed < count) {
        const epi_view source = next_block(&in, info.in_type, consumed, info.in_step, random);
        const epi_view target = next_block(&out, info.out_type, produced, info.out_step, random);
        EXPECT_OK(epi_stream_process(stream, queue, &source, &target, &taken, &given));
        consumed += taken;
        produced += given;
        if (given == target.shape[0]) continue;
        EXPECT(taken == source.shape[0], "input was left over, though the output had room");
        EXPECT(consumed <= info.latency || produced, "no output after the latency");
    }
    while (!describe(stream).ended) {
        const epi_view target = next_block(&out, info.out_type, produced, info.out_step, random);
        EXPECT_OK(epi_stream_flush(stream, queue, &target, &given));
        produced += given;
    }
    ck_assert(produced == length && describe(stream).produced == length &&
              describe(stream).consumed == count);
    epi_queue_destroy(queue);
    guarded_fetch(&out);
    guarded_destroy(&in);
    return out;
}

/* Destroys the stream. */
static void check_stream(epi_stream *stream, const void *signal, int64_t count,
                         const double complex *expected, int64_t length)
{
    const epi_type type = describe(stream).out_type;
    guarded whole = stream_once(stream, signal, count, IN_PLAIN, NULL);
    ck_assert_int_eq(whole.bytes, length * epi_type_size(type));
    expect_close("the stream's output", type, whole.data, expected, length);
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        guarded cut = stream_once(stream, signal, count, (memory_kind)kind,
                                  &(random_source){(uint64_t)(count + kind)});
        EXPECT(!memcmp(cut.data, whole.data, whole.bytes),
               "cutting a signal of %lld changed the output", (long long)count);
        guarded_destroy(&cut);
    }
    guarded_destroy(&whole);
    epi_stream_destroy(stream);
}

static double complex sample_at(epi_type type, double zero, double gain, const void *signal,
                                int64_t count, int64_t index)
{
    if (index < 0 || index >= count) return 0;
    return (element_at(type, signal, index) - zero * (epi_type_is_complex(type) ? 1 + I : 1)) *
           (gain ? gain : 1);
}

/* In the quick suite, where kernels are compiled, only the first few cases of a table run. */
static int cases_to_run(int quick, int all)
{
    return compiles_kernels() && !is_full_run() ? quick : all;
}

static bool device_takes(epi_type type)
{
    return epi_type_scalar(type) != EPI_F64 || test_device()->features & EPI_FEATURE_F64;
}

static const struct fir_case {
    epi_fir_desc desc;
    int64_t count;
} fir_cases[] = {
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 31}, 3000},
    {{.type = EPI_CU8,
      .tap_type = EPI_F32,
      .tap_count = 100,
      .decimation = 3,
      .block = 8,
      .zero = 127.5,
      .gain = 1 / 127.5},
     1001},
    {{.type = EPI_CF32, .tap_type = EPI_CF32, .tap_count = 300, .block = 32}, 1500},
    {{.type = EPI_I16, .tap_type = EPI_CF32, .tap_count = 45, .decimation = 4}, 5000},
    {{.type = EPI_F64, .tap_type = EPI_F64, .tap_count = 5, .block = 1}, 40},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 3, .decimation = 7}, 2},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 1}, 700},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 9}, 0},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 17000}, 60},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 4}, 300000},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 40, .block = 16}, 100000},
    {{.type = EPI_F32, .tap_type = EPI_F32, .tap_count = 23, .block = 1}, 9000},
};

static void check_fir(struct fir_case spec)
{
    epi_fir_desc *desc = &spec.desc;
    random_source random = {(uint64_t)desc->tap_count};
    void *taps = random_array(&random, desc->tap_type, desc->tap_count);
    void *signal = random_array(&random, desc->type, spec.count);
    const int64_t down = desc->decimation ? desc->decimation : 1;
    const int64_t length = spec.count ? (spec.count + desc->tap_count - 2) / down + 1 : 0;
    double complex *expected = test_alloc((length + 1) * (int64_t)sizeof *expected);
    for (int64_t i = 0; i < length; i++)
        for (int64_t k = i * down < spec.count ? 0 : i * down - spec.count;
             k < desc->tap_count && k <= i * down; k++)
            expected[i] +=
                element_at(desc->tap_type, taps, k) *
                sample_at(desc->type, desc->zero, desc->gain, signal, spec.count, i * down - k);
    desc->size = sizeof *desc;
    desc->taps = taps;
    epi_stream *stream;
    EXPECT_OK(epi_stream_create_fir(test_context(), desc, &stream));
    if (desc->block) ck_assert_int_le(describe(stream).latency, desc->block * down - 1);
    check_stream(stream, signal, spec.count, expected, length);
    free(expected);
    free(signal);
    free(taps);
}

TEST(filters)
{
    for (int i = 0; i < cases_to_run(2, COUNT_OF(fir_cases)); i++)
        if (device_takes(fir_cases[i].desc.type)) check_fir(fir_cases[i]);
}

static const struct spectral_case {
    epi_spectral_desc desc;
    int64_t count;
} spectral_cases[] = {
    {{.kind = EPI_STFT, .type = EPI_F32, .segment = 64, .hop = 16, .fft_length = 64}, 1000},
    {{.kind = EPI_WELCH,
      .type = EPI_CU8,
      .segment = 32,
      .hop = 16,
      .fft_length = 32,
      .rate = 2e6,
      .zero = 127.5,
      .gain = 1 / 127.5},
     2000},
    {{.kind = EPI_SPECTROGRAM,
      .type = EPI_I16,
      .segment = 30,
      .hop = 30,
      .fft_length = 45,
      .scaling = EPI_SPECTRAL_SPECTRUM},
     500},
    {{.kind = EPI_STFT,
      .type = EPI_CU8,
      .segment = 15,
      .hop = 4,
      .fft_length = 16,
      .zero = 127.5,
      .scaling = EPI_SPECTRAL_DENSITY,
      .rate = 8},
     203},
    {{.kind = EPI_WELCH,
      .type = EPI_U8,
      .segment = 20,
      .hop = 10,
      .fft_length = 24,
      .zero = 100,
      .detrend = EPI_DETREND_CONSTANT},
     300},
    {{.kind = EPI_STFT,
      .type = EPI_CF32,
      .segment = 16,
      .hop = 8,
      .fft_length = 16,
      .detrend = EPI_DETREND_LINEAR},
     100},
    {{.kind = EPI_WELCH, .type = EPI_F64, .segment = 16, .hop = 5, .fft_length = 16}, 16},
    {{.kind = EPI_SPECTROGRAM, .type = EPI_CF64, .segment = 8, .hop = 1, .fft_length = 8}, 40},
    {{.kind = EPI_STFT, .type = EPI_F32, .segment = 16, .hop = 16, .fft_length = 16}, 3},
    {{.kind = EPI_WELCH, .type = EPI_F32, .segment = 4, .hop = 1, .fft_length = 4}, 150000},
};

/* By the normal equations of the line a + b j. */
static void detrend(const epi_spectral_desc *desc, double complex *frame)
{
    if (desc->detrend == EPI_DETREND_NONE) return;
    double n = 0, j_sum = 0, j_squares = 0;
    double complex sum = 0, moment = 0, b = 0;
    for (int j = 0; j < desc->segment; j++) {
        n++;
        j_sum += j;
        j_squares += j * j;
        sum += frame[j];
        moment += j * frame[j];
    }
    if (desc->detrend == EPI_DETREND_LINEAR)
        b = (n * moment - j_sum * sum) / (n * j_squares - j_sum * j_sum);
    for (int j = 0; j < desc->segment; j++) frame[j] -= (sum - b * j_sum) / n + b * j;
}

/* Frames, scaled as amplitudes, by scipy.signal's definition. Gives how many there are. */
static int64_t define_frames(const epi_spectral_desc *desc, const void *signal, int64_t count,
                             double complex **frames)
{
    const int64_t n = desc->fft_length, bins = epi_type_is_complex(desc->type) ? n : n / 2 + 1;
    const int64_t lead = desc->kind == EPI_STFT ? desc->segment / 2 : 0;
    const int64_t frame_count =
        (count + 2 * lead - desc->segment + (lead ? desc->hop - 1 : 0)) / desc->hop + 1;
    double sum = 0, squares = 0;
    for (int64_t j = 0; j < desc->segment; j++) {
        sum += desc->window[j];
        squares += desc->window[j] * desc->window[j];
    }
    const bool is_density =
        desc->scaling ? desc->scaling == EPI_SPECTRAL_DENSITY : desc->kind != EPI_STFT;
    const double scale = 1 / (is_density ? sqrt((desc->rate ? desc->rate : 1) * squares) : sum);
    double complex frame[64] = {0};
    *frames = test_alloc(frame_count * bins * (int64_t)sizeof **frames);
    for (int64_t f = 0; f < frame_count; f++) {
        for (int64_t j = 0; j < desc->segment; j++)
            frame[j] = sample_at(desc->type, desc->zero, desc->gain, signal, count,
                                 f * desc->hop + j - lead);
        detrend(desc, frame);
        for (int64_t j = 0; j < desc->segment; j++) frame[j] *= desc->window[j];
        for (int64_t k = 0; k < bins; k++) (*frames)[f * bins + k] = scale * dft_bin(frame, n, k);
    }
    return frame_count;
}

static void check_spectral(struct spectral_case spec)
{
    epi_spectral_desc *desc = &spec.desc;
    double window[64];
    EXPECT_OK(epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F64, desc->segment, window));
    desc->size = sizeof *desc;
    epi_stream *stream;
    EXPECT_OK(epi_stream_create_spectral(test_context(), desc, &stream));
    desc->window = window;
    void *signal = random_array(&(random_source){7}, desc->type, spec.count);
    double complex *expected;
    int64_t frames = define_frames(desc, signal, spec.count, &expected);
    const int64_t bins = describe(stream).out_step;
    for (int64_t i = 0; i < frames * bins && desc->kind != EPI_STFT; i++) {
        const bool has_twin = !epi_type_is_complex(desc->type) && 2 * (i % bins) % desc->fft_length;
        expected[i] = pow(cabs(expected[i]), 2) * (1 + has_twin);
        if (desc->kind != EPI_WELCH) continue;
        expected[i] /= (double)frames;
        if (i >= bins) expected[i % bins] += expected[i];
    }
    check_stream(stream, signal, spec.count, expected,
                 (desc->kind == EPI_WELCH ? 1 : frames) * bins);
    free(expected);
    free(signal);
}

TEST(spectra)
{
    for (int i = 0; i < cases_to_run(2, COUNT_OF(spectral_cases)); i++)
        if (device_takes(spectral_cases[i].desc.type)) check_spectral(spectral_cases[i]);
}

static const struct spectral_case inverse_cases[] = {
    {{.type = EPI_F32, .segment = 64, .hop = 16, .fft_length = 64}, 1000},
    {{.type = EPI_CF32,
      .segment = 15,
      .hop = 4,
      .fft_length = 18,
      .scaling = EPI_SPECTRAL_DENSITY,
      .rate = 8},
     203},
    {{.type = EPI_F64, .segment = 16, .hop = 13, .fft_length = 17}, 100},
    {{.type = EPI_F32, .segment = 32, .hop = 2, .fft_length = 32}, 5},
    {{.type = EPI_F32, .segment = 8, .hop = 8, .fft_length = 8}, 64},
    {{.type = EPI_F32, .segment = 4, .hop = 1, .fft_length = 4}, 70000},
};

/* The inverse gives the signal back, followed by the zeros that filled the last hop. */
static void check_inverse(struct spectral_case spec)
{
    epi_spectral_desc *desc = &spec.desc;
    double window[64];
    EXPECT_OK(epi_window(EPI_WINDOW_HAMMING, 0, EPI_PERIODIC, EPI_F64, desc->segment, window));
    desc->size = sizeof *desc;
    desc->window = window;
    void *signal = random_array(&(random_source){8}, desc->type, spec.count);
    double complex *spectra;
    const int64_t frames = define_frames(desc, signal, spec.count, &spectra);

    desc->kind = EPI_ISTFT;
    epi_stream *stream;
    EXPECT_OK(epi_stream_create_spectral(test_context(), desc, &stream));
    const epi_stream_info info = describe(stream);
    void *in = test_alloc(frames * info.in_step * epi_type_size(info.in_type));
    for (int64_t i = 0; i < frames * info.in_step; i++)
        set_element(info.in_type, in, i, spectra[i]);
    const int64_t length = (frames - 1) * desc->hop + desc->segment % 2;
    double complex *expected = test_alloc(length * (int64_t)sizeof *expected);
    for (int64_t i = 0; i < length; i++)
        expected[i] = sample_at(desc->type, 0, 1, signal, spec.count, i);
    EXPECT_ERROR(epi_stream_length(stream, info.in_step + 1, &spec.count), EPI_ERROR_SIZE,
                 "inside a frame");
    check_stream(stream, in, frames * info.in_step, expected, length);
    free(expected);
    free(in);
    free(spectra);
    free(signal);
}

TEST(the_inverse_stft_restores_the_signal)
{
    for (int i = 0; i < cases_to_run(1, COUNT_OF(inverse_cases)); i++)
        if (device_takes(inverse_cases[i].desc.type)) check_inverse(inverse_cases[i]);
}
