// receiver.c in C++.
#include <cstdio>
#include <epicycle/epicycle.hpp>

static void receive()
{
    epi::context context;
    epi::pipeline p(context);
    auto x = epi::mix(p.signal(EPI_CU8, 127.5), -250e3 / 2.4e6);
    x = epi::fir(x, p.table(epi::design_fir(EPI_LOWPASS, 241, {100e3 / 2.4e6}, 60)), 1, 10);
    x = epi::phase(x * epi::conj(epi::delay(x, 1)));
    x = epi::iir(x, epi::design_sos(EPI_LOWPASS, 1, {2122 / 240e3}));
    p.store(15000 * epi::resample(x, 1, 5), 1, EPI_I16);
    epi::stream stream = p.stream();

    std::vector<std::complex<uint8_t>> iq(16384);
    std::vector<int16_t> audio(16384);
    while (size_t count = fread(iq.data(), sizeof iq[0], iq.size(), stdin)) {
        auto done = stream.process(context.queue(), epi::view(iq).slice(0, count), audio);
        fwrite(audio.data(), sizeof audio[0], done.produced, stdout);
    }
    fwrite(audio.data(), sizeof audio[0], stream.flush(context.queue(), audio), stdout);
}

int main()
{
    try {
        receive();
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return ferror(stdin) || fflush(stdout) || ferror(stdout) ? 1 : 0;
}
