// spectra.c in C++. It reads raw floats from standard input, and writes their spectra.
//
//     c++ -std=c++17 spectra.cpp $(pkg-config --cflags --libs epicycle)
#include <epicycle/epicycle.hpp>
#include <iostream>

static void transform(std::vector<std::complex<float>> &rows)
{
    epi::context context;
    epi::plan plan(context, epi::fft_desc(EPI_C2C, EPI_F32, {4096}, 256));
    plan.exec(EPI_FORWARD, rows, rows); // throws epi::error if the type or the size is wrong
}

int main()
{
    try {
        std::vector<std::complex<float>> rows(256 * 4096);
        char *bytes = reinterpret_cast<char *>(rows.data());
        const std::streamsize size = rows.size() * sizeof rows[0];
        if (!std::cin.read(bytes, size)) throw std::runtime_error("the input is too short");
        transform(rows);
        return std::cout.write(bytes, size).flush() ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
