// Epicycle for C++17 and nvcc: a header-only layer over the C interface, which defines all
// behaviour.
//
//     epi::context context;
//     epi::plan plan(context, epi::fft_desc(EPI_C2C, EPI_F32, {4096}, 256));
//     std::vector<std::complex<float>> rows(256 * 4096);
//     plan.exec(EPI_FORWARD, rows, rows);
//
// - Names. Each class or function wraps the C call of the same name, whose header documents it.
// - Errors. A failure throws epi::error, which has the status and the library's message.
// - Objects own their handles, and can be moved but not copied. Each converts to its handle, so
//   any C call takes it: epi::check(epi_wisdom_forget(context)).
// - Structs are those of C. Zero one with {} and set the fields that you need, or use C++20's
//   designated initializers. These wrappers set `size`. For a struct that another points to, or
//   that goes to a C call, use epi::sized().
#ifndef EPICYCLE_HPP
#define EPICYCLE_HPP

#include <epicycle/cpp/design.hpp>
#include <epicycle/cpp/operations.hpp>
#include <epicycle/cpp/steps.hpp>

#endif
