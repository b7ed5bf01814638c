// spectra.c in C++, where an option struct is zeroed and given its size in place of the C macros.
// It reads raw floats from standard input, and writes their spectra to standard output.
//
//     c++ spectra.cpp $(pkg-config --cflags --libs epicycle)
#include <complex>
#include <epicycle/epicycle.h>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

static void check(epi_status status)
{
    if (status != EPI_OK) throw std::runtime_error(epi_last_error());
}

template <typename Object> using owned = std::unique_ptr<Object, void (*)(Object *)>;

static owned<epi_plan> plan_rows(int64_t rows, int64_t n)
{
    epi_context *opened = nullptr;
    check(epi_context_create(nullptr, &opened));
    const owned<epi_context> context(opened, epi_context_destroy); // a plan keeps its device open

    epi_fft_desc fft{};
    fft.size = sizeof fft;
    fft.rank = 1;
    fft.n[0] = n;
    fft.batch = rows;
    epi_plan *plan = nullptr;
    check(epi_plan_fft(context.get(), &fft, &plan));
    return {plan, epi_plan_destroy};
}

int main()
{
    try {
        std::vector<std::complex<float>> data(256 * 4096);
        char *bytes = reinterpret_cast<char *>(data.data());
        const std::streamsize size = data.size() * sizeof data[0];
        if (!std::cin.read(bytes, size)) throw std::runtime_error("the input is too short");
        check(epi_exec_host(plan_rows(256, 4096).get(), EPI_FORWARD, data.data(), data.data()));
        return std::cout.write(bytes, size).flush() ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
