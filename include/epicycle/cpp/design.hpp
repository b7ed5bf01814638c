// Windows and filter design, with results in vectors. Frequencies are in cycles per sample.
#ifndef EPICYCLE_CPP_DESIGN_HPP
#define EPICYCLE_CPP_DESIGN_HPP

#include <algorithm>
#include <epicycle/cpp/base.hpp>
#include <vector>

namespace epi
{
namespace detail
{

// Never empty, so that it is the library which reports a length that is not positive.
template <class T> std::vector<T> output_for(int64_t length)
{
    return std::vector<T>(static_cast<size_t>(std::max<int64_t>(length, 1)));
}

} // namespace detail

// T is float or double, here and below.
template <class T = float>
std::vector<T> window(epi_window_kind kind, int64_t n, double parameter = 0,
                      epi_window_form form = EPI_PERIODIC)
{
    auto values = detail::output_for<T>(n);
    check(epi_window(kind, parameter, form, detail::known_type<T>(), n, values.data()));
    return values;
}

inline int64_t kaiser_length(double attenuation, double width)
{
    return detail::result_of<int64_t>(epi_kaiser_length, attenuation, width);
}

template <class T = float> std::vector<T> design_fir(epi_fir_design design)
{
    design.size = sizeof design;
    auto taps = detail::output_for<double>(design.length);
    check(epi_design_fir(&design, taps.data()));
    return {taps.begin(), taps.end()};
}

// With a Kaiser window for `attenuation` dB, or with Hamming's if that is 0.
template <class T = float>
std::vector<T> design_fir(epi_band band, int64_t length, std::initializer_list<double> edges,
                          double attenuation = 0)
{
    epi_fir_design design{};
    design.band = band;
    design.length = length;
    design.edges = edges.size() ? edges.begin() : nullptr;
    design.edge_count = static_cast<int32_t>(edges.size());
    design.attenuation = attenuation;
    return design_fir<T>(design);
}

// Six coefficients for each section.
inline std::vector<double> design_sos(epi_iir_design design)
{
    design.size = sizeof design;
    int order = std::clamp(design.order, 1, EPI_MAX_IIR_ORDER);
    bool has_two_edges = design.band == EPI_BANDPASS || design.band == EPI_BANDSTOP;
    auto sections = detail::output_for<double>(6 * (has_two_edges ? order : (order + 1) / 2));
    check(epi_design_sos(&design, sections.data()));
    return sections;
}

// A Chebyshev I filter with `ripple` dB, or a Butterworth filter if that is 0.
inline std::vector<double> design_sos(epi_band band, int32_t order,
                                      std::initializer_list<double> edges, double ripple = 0)
{
    epi_iir_design design{};
    design.family = ripple != 0 ? EPI_CHEBYSHEV1 : EPI_BUTTERWORTH;
    design.band = band;
    design.order = order;
    detail::assign(design.edges, edges);
    design.ripple = ripple;
    return design_sos(design);
}

} // namespace epi

#endif
