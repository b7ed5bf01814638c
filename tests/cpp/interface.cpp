// Each C++ wrapper passes its arguments to the right C call. The expected values are worked by
// hand.
#include <array>
#include <epicycle/cuda.hpp>
extern "C" {
#include "harness.h"
}

using cf32 = std::complex<float>;
using floats = std::vector<float>;

static_assert(epi::type_of<std::complex<double>> == EPI_CF64 && epi::type_of<long long> == EPI_I64);
static_assert(epi::type_of<std::complex<int16_t>> == EPI_CI16 && epi::type_of<uint8_t> == EPI_U8);
static_assert(epi::type_of<uint64_t> == EPI_TYPE_DEFAULT &&
              epi::type_of<floats> == EPI_TYPE_DEFAULT);

template <class T>
static void expect_values(const std::vector<T> &actual, const std::vector<T> &expected, int line)
{
    EXPECT(actual.size() == expected.size(), "line %d: %zu values", line, actual.size());
    for (size_t i = 0; i < actual.size(); i++)
        EXPECT(std::abs(actual[i] - expected[i]) < 1e-4, "line %d: value %zu is %g", line, i,
               double(std::real(actual[i])));
}
#define EXPECT_VALUES(actual, ...) expect_values(actual, {__VA_ARGS__}, __LINE__)

#define EXPECT_THROWS(statement, expected, words)                                                  \
    try {                                                                                          \
        statement;                                                                                 \
        ck_abort_msg("nothing was thrown");                                                        \
    } catch (const epi::error &error) {                                                            \
        EXPECT(error.status() == (expected) && strstr(error.what(), words), "%s: %s",              \
               epi_status_name(error.status()), error.what());                                     \
    }

// Stores what `chain` makes of one row, and runs it.
template <class Out = float, class In = float, class Chain>
static std::vector<Out> through(const std::vector<In> &in, Chain chain)
{
    epi::pipeline p(test_context());
    p.store(chain(p.load(0, epi::type_of<In>, {in.size()}), p), 1);
    epi::plan plan = p.plan();
    std::vector<Out> out(plan.layout(1).bytes / sizeof(Out));
    plan.run({in, out});
    return out;
}
#define CHAIN(...) [&](epi::value x, [[maybe_unused]] epi::pipeline &p) { return __VA_ARGS__; }

static floats ramp()
{
    return {1, 2, 3, 4};
}

TEST(a_failure_throws_its_status_and_message)
{
    EXPECT_THROWS(epi::context("abacus"), EPI_ERROR_BACKEND, "abacus");
    EXPECT_THROWS(epi::window(EPI_WINDOW_HANN, -3), EPI_ERROR_SIZE, "-3");
    EXPECT_THROWS(epi::fft_desc(EPI_C2C, EPI_F32, {1, 1, 1, 1, 1, 1, 1, 1, 1}), EPI_ERROR_ARGUMENT,
                  "8");
    EXPECT_THROWS(epi::buffer<double>(test_context(), INT64_MAX / 4), EPI_ERROR_SIZE, "count");
    EXPECT_THROWS(epi::plan().run({}), EPI_ERROR_NULL, "plan");
}

TEST(a_plan_outlives_its_context_and_checks_its_arrays)
{
    epi::plan plan;
    plan =
        epi::plan(epi::context("cpu"), epi::fft_desc(EPI_R2C, EPI_F32, {4}, 1, EPI_SCALE_FORWARD));
    std::vector<cf32> bins(3);
    plan.exec(EPI_FORWARD, ramp(), bins);
    EXPECT_VALUES(bins, {2.5, 0}, {-0.5, 0.5}, {-0.5, 0});
    EXPECT(!plan.explain().empty(), "no explanation");

    EXPECT_THROWS(plan.exec(EPI_FORWARD, std::vector<double>(4), bins), EPI_ERROR_TYPE, "f64");
    EXPECT_THROWS(plan.exec(EPI_FORWARD, floats(3), bins), EPI_ERROR_RANGE, "has 12");

    floats padded = {1, 2, 3, 4, 0, 0};
    plan.exec(EPI_FORWARD, padded, epi::view(padded).as(EPI_CF32));
    EXPECT_VALUES(padded, 2.5, 0, -0.5, 0.5, -0.5, 0);
}

TEST(ready_made_plans)
{
    const float taps[] = {1, 10};
    epi_convolve_desc desc{};
    desc.rank = desc.batch = 1;
    desc.n[0] = 4;
    desc.filter_n[0] = 2;
    desc.filter = taps;
    floats out(5);
    epi::plan::convolve(test_context(), desc).run({ramp(), out});
    EXPECT_VALUES(out, 1, 12, 23, 34, 40);
    epi::plan::correlate(test_context(), desc).run({ramp(), out});
    EXPECT_VALUES(out, 10, 21, 32, 43, 4);

    std::vector<cf32> analytic(4);
    epi::plan::analytic(test_context(), EPI_F32, 4).run({floats{1, 0, -1, 0}, analytic});
    EXPECT_VALUES(analytic, {1, 0}, {0, 1}, {-1, 0}, {0, -1});
}

TEST(buffers_count_elements)
{
    epi::context context;
    epi::queue queue(context);
    epi::event event(context);
    epi::buffer<float> device(context, 6), pinned(context, 2, EPI_MEMORY_PINNED);
    epi::fill(queue, 7, device);
    device.upload(queue, ramp(), 1);
    epi::sum(queue, epi::const_view(device).reshape({2, 3}), pinned);
    event.record(queue);
    event.wait();
    EXPECT(event.poll() && pinned.host()[0] == 10 && pinned.host()[1] == 14, "wrong sums");

    floats tail(2);
    device.download(queue, tail, 4);
    EXPECT_VALUES(tail, 4, 7);
    auto wrapped = epi::buffer<float>::wrap(context, tail.data(), 2);
    epi::neg(context.queue(), epi::view(device).slice(1, 2), wrapped);
    EXPECT_VALUES(tail, -1, -2);
    EXPECT_THROWS(device.upload(queue, ramp(), 3), EPI_ERROR_RANGE, "");
}

TEST(operations_take_containers_and_numbers)
{
    epi_queue *queue = epi_context_queue(test_context());
    std::vector<int16_t> samples = {1, 3, 5, 300};
    epi::sqr(queue, samples, samples, epi::scaled(1, EPI_ROUND_EVEN));
    EXPECT_VALUES(samples, 0, 4, 12, 32767);

    floats out(4);
    epi::sub(queue, 1, std::array<float, 4>{1, 2, 3, 4}, out);
    epi::clamp(queue, out, -2.5, -0.5f, out);
    EXPECT_VALUES(out, -0.5, -1, -2, -2.5);
    epi::rotate(queue, ramp(), 1, out);
    EXPECT_VALUES(out, 4, 1, 2, 3);

    std::vector<cf32> z = {{1, 2}};
    epi::mul(queue, z, cf32(0, 1), {z.data(), 1});
    EXPECT_VALUES(z, {-2, 1});
}

TEST(a_view_cannot_grow)
{
    floats three(3);
    epi::view whole(three);
    EXPECT_THROWS(whole.slice(2, 2), EPI_ERROR_RANGE, "3 elements");
    EXPECT_THROWS(whole.slice(-1, 2), EPI_ERROR_RANGE, "-1");
    EXPECT_THROWS(whole.reshape({2, 2}), EPI_ERROR_SIZE, "3 elements");
    EXPECT_THROWS(whole.as(EPI_CF32), EPI_ERROR_SIZE, "cf32");
    EXPECT_THROWS(epi::const_view(1.0).slice(0, 1), EPI_ERROR_ARGUMENT, "packed");
    EXPECT_THROWS(epi::cuda_array(test_context(), three.data(), 3), EPI_ERROR_CONTEXT, "cuda");
}

TEST(designs)
{
    EXPECT_VALUES(epi::window(EPI_WINDOW_HANN, 4), 0, 0.5, 1, 0.5);
    EXPECT_VALUES(epi::design_fir(EPI_LOWPASS, 3, {0.25}), 0.046221, 0.907557, 0.046221);
    EXPECT_VALUES(epi::design_sos(EPI_HIGHPASS, 1, {0.25}), 0.5, -0.5, 0, 1, 0, 0);
    EXPECT(epi::design_sos(EPI_BANDPASS, 3, {0.1, 0.2}, 1).size() == 18, "wrong section count");
    EXPECT(epi::kaiser_length(65, 0.025) == 160, "not the length of scipy.signal.kaiserord");
}

TEST(operators_give_numbers_the_type_of_the_value)
{
    EXPECT_VALUES(through(ramp(), CHAIN((10 - x) * 2 + -x / 0.5f)), 16, 12, 8, 4);
    EXPECT_VALUES(through(ramp(), CHAIN((x < 2) + (x <= 2) * 2 + (x == 3) * 4)), 3, 2, 4, 0);
    EXPECT_VALUES(through(ramp(), CHAIN((x > 2) + (x >= 2) * 2 + (x != 3) * 4)), 4, 6, 3, 7);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::select(x > 2, x, -1))), -1, -1, 3, 4);
    EXPECT_VALUES(through(ramp(), CHAIN((((x *= x) += 7) -= 2) /= 2)), 3, 4.5, 7, 10.5);
    const std::vector<cf32> z = {{0, 2}};
    EXPECT_VALUES(through<cf32>(z, CHAIN(4 / x + x * 3 + 1 + x * cf32(0, 1))), {-1, 4});
    EXPECT_VALUES(through<cf32>(floats{2}, CHAIN(x * cf32(1, 3))), {2, 6});
    EXPECT_VALUES(through<int16_t>(ramp(), CHAIN(epi::convert(x, EPI_I16, epi::scaled(-1)) * 3)), 6,
                  12, 18, 24);
}

TEST(a_step_that_is_refused_throws_at_once)
{
    epi::pipeline p(test_context()), other(test_context());
    epi::value x = p.load(0, EPI_I16, {4}), y = other.load(0, EPI_I16, {4});
    EXPECT_THROWS(x + y, EPI_ERROR_ARGUMENT, "another pipeline");
    EXPECT_THROWS(p.store(y, 1), EPI_ERROR_ARGUMENT, "another pipeline");
    EXPECT_THROWS(epi::add(1, 2), EPI_ERROR_ARGUMENT, "numbers");
    EXPECT_THROWS(x * 0.5, EPI_ERROR_ARGUMENT, "0.5");
    EXPECT_THROWS(epi::log(y), EPI_ERROR_TYPE, "i16");
}

TEST(transforms_and_reductions_of_values)
{
    EXPECT_VALUES(through(ramp(), CHAIN(epi::power(epi::fft(x, EPI_R2C)))), 100, 8, 4);
    EXPECT_VALUES(through(floats{1, 2, 4},
                          CHAIN(epi::ifft(epi::fft(x, EPI_R2C), EPI_C2R, EPI_SCALE_INVERSE, 3))),
                  1, 2, 4);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::sum(epi::reshape(x, {2, 2}), 0))), 4, 6);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::dot(x, p.table(floats{1, 0, 0, 2})))), 9);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::matrix(x, 2, floats{1, 0, 0, 1, 0, 1, 0, 0}))), 5, 2);
    EXPECT_THROWS(through(ramp(), CHAIN(epi::matrix(x, 2, ramp()))), EPI_ERROR_SIZE, "2 rows of 4");
}

TEST(totals_and_constants)
{
    epi::pipeline p(test_context());
    epi::value x = p.load(0, EPI_F32, {4}) * p.constant(EPI_F32, 1);
    p.accumulate(EPI_OP_MAX, x, epi::pipe_array(2));
    p.total(x, epi::pipe_array(3), epi::pipe_array(4));
    floats peak(4), sum(4), remainder(4);
    epi::plan plan = p.plan();
    for (int gain : {3, 2}) plan.run({ramp(), gain, peak, sum, remainder});
    EXPECT_VALUES(peak, 3, 6, 9, 12);
    EXPECT_VALUES(sum, 5, 10, 15, 20);
}

TEST(each_row_has_its_own_table)
{
    epi::pipeline p(test_context(), 2);
    p.store(p.load(0, EPI_F32, {2}) * p.table_rows(floats{1, 2, 10, 20}), 1);
    floats out(4);
    p.plan().run({ramp(), out});
    EXPECT_VALUES(out, 1, 4, 30, 80);
    EXPECT_THROWS(p.table_rows(floats(3)), EPI_ERROR_SIZE, "2 rows");
}

TEST(a_ready_made_stream)
{
    epi_queue *queue = epi_context_queue(test_context());
    const float taps[] = {1, 10};
    epi_fir_desc desc{};
    desc.taps = taps;
    desc.tap_count = 2;
    epi::stream stream(test_context(), desc);
    floats out(stream.length(4));
    int64_t produced = stream.process(queue, ramp(), out).produced;
    produced += stream.flush(queue, epi::view(out).slice(produced, 5 - produced));
    EXPECT(produced == 5 && stream.describe().consumed == 4, "wrong counts");
    EXPECT_VALUES(out, 1, 12, 23, 34, 40);
}

TEST(rearrangements)
{
    EXPECT_VALUES(through(ramp(), CHAIN(epi::transpose(epi::reshape(x, {2, 2})))), 1, 3, 2, 4);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::transpose(epi::frame(x, 3, 1), {1, 0}))), 1, 2, 2, 3,
                  3, 4);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::slice(x, 0, 3, 2, -2))), 4, 2);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::pad(x, 0, 2, 1, EPI_PAD_CLAMP))), 1, 1, 1, 2, 3, 4, 4);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::roll(x, 0, 1) + 10 * epi::delay(x, 2))), 4, 1, 12, 23);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::take(x, epi::top(x, 0, 2), 0))), 4, 3);
    EXPECT_VALUES(through<int64_t>(ramp(), CHAIN(epi::find(x > 2, 0, 3))), 2, 3, -1);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::find_above(x, p.number(EPI_F32, 2), 3).values)), 3, 4,
                  0);
}

TEST(filters)
{
    const floats taps = {1, 10};
    EXPECT_VALUES(through(ramp(), CHAIN(epi::fir(x, p.table(taps), 1, 2))), 1, 23, 40);
    EXPECT_VALUES(through(ramp(), CHAIN(epi::iir(x, {1, 0, 0, 1, -1, 0}))), 1, 3, 6, 10);
    EXPECT_VALUES(through<cf32>(ramp(), CHAIN(epi::mix(x, 0.25))), {1, 0}, {0, 2}, {-3, 0},
                  {0, -4});
    EXPECT(through(ramp(), CHAIN(epi::resample(x, 3, 2))).size() == 6, "wrong length");
}

TEST(filter_banks_and_spectra)
{
    const floats one = {1}, signal = {1, 0, 0, 0, 1, 0, 0, 0};
    epi_pipe_fir_desc centred{};
    centred.offset = centred.keeps_duration = 1;
    EXPECT_VALUES(through(ramp(), CHAIN(epi::upfirdn(x, p.table(floats{1, 10}), centred))), 12, 23,
                  34, 40);
    EXPECT_VALUES(
        through<cf32>(floats{1, 2},
                      CHAIN(x * epi::oscillator(EPI_CF32, p.number(EPI_F64, 0.25), 1, 2))),
        {0, 1}, {-2, 0});
    EXPECT_VALUES(through<cf32>(floats{1, 2}, CHAIN(epi::channelize(x, p.table(one), 2, 1))), 1, 1,
                  2, -2);

    epi_czt_desc dft{};
    dft.count = 2;
    dft.ratio_angle = -0.25;
    EXPECT_VALUES(through<cf32>(ramp(), CHAIN(epi::czt(x, dft))), {10, 0}, {-2, 2});

    // Each segment is an impulse, whose one-sided power spectrum is (1, 2, 1) / 16.
    const double boxcar[] = {1, 1, 1, 1};
    epi_spectral_desc welch{};
    welch.kind = EPI_WELCH;
    welch.scaling = EPI_SPECTRAL_SPECTRUM;
    welch.segment = welch.hop = 4;
    welch.window = boxcar;
    EXPECT_VALUES(through(signal, CHAIN(16 * epi::spectral(x, welch))), 1, 2, 1);
    EXPECT_VALUES(through<cf32>(signal, CHAIN(16 * epi::csd(x, 3 * x, welch))), 3, 6, 3);

    epi_mel_design bands{};
    bands.rate = 8000;
    bands.fft_length = 8;
    bands.bands = 2;
    EXPECT(through(signal, CHAIN(epi::mel(x, bands))).size() == 10, "not 5 frames of 2 bands");
}

TEST(a_stream_of_a_chain_is_saved_and_restored)
{
    epi_queue *queue = epi_context_queue(test_context());
    epi::pipeline p(test_context());
    epi::value taps = p.table(floats{1, 10});
    p.store(epi::fir(p.signal(EPI_U8, 100, 0.5), taps), 1);
    epi::stream first = p.stream(), second = p.stream();

    floats out(first.length(2));
    auto done = first.process(queue, std::vector<uint8_t>{102, 104}, out);
    EXPECT(done.consumed == 2 && done.produced == 2, "wrong counts");
    EXPECT(first.process(queue, std::vector<uint8_t>{}, out).produced == 0, "output of nothing");
    second.restore(queue, first.save(queue));
    second.set_table(queue, taps.id(), floats{1, 100}.data());
    EXPECT(second.flush(queue, epi::view(out).slice(2, 1)) == 1, "wrong tail");
    EXPECT_VALUES(out, 1, 12, 200);
}
