// Transforms, filters and rearrangements of pipeline values. Each is the epi_pipe_ call of its
// name.
#ifndef EPICYCLE_CPP_STEPS_HPP
#define EPICYCLE_CPP_STEPS_HPP

#include <epicycle/cpp/pipeline.hpp>

namespace epi
{
namespace detail
{

template <class Builder, class... Arguments>
value step(Builder builder, value a, const Arguments &...arguments)
{
    return {a.owner(), builder(a.owner(), a.id(), arguments...)};
}

// For a builder whose last parameter is a struct.
template <class Builder, class Desc> value described_step(Builder builder, value a, Desc desc)
{
    desc.size = sizeof desc;
    return step(builder, a, &desc);
}

} // namespace detail

// ---- Transforms. They work on the last axis and do not scale, unless told otherwise ----

inline value fft(value a, epi_direction direction, epi_pipe_fft_desc desc)
{
    desc.size = sizeof desc;
    return {a.owner(), epi_pipe_fft(a.owner(), direction, a.id(), &desc)};
}
inline value fft(value a, epi_kind kind = EPI_C2C, epi_scaling scaling = EPI_SCALE_NONE)
{
    epi_pipe_fft_desc desc{};
    desc.kind = kind;
    desc.scaling = scaling;
    return fft(a, EPI_FORWARD, desc);
}
// `n` is the length of an EPI_C2R result.
inline value ifft(value a, epi_kind kind = EPI_C2C, epi_scaling scaling = EPI_SCALE_NONE,
                  int64_t n = 0)
{
    epi_pipe_fft_desc desc{};
    desc.kind = kind;
    desc.scaling = scaling;
    desc.n = n;
    return fft(a, EPI_INVERSE, desc);
}

inline value czt(value a, epi_czt_desc desc)
{
    return detail::described_step(epi_pipe_czt, a, desc);
}
inline value spectral(value a, epi_spectral_desc desc)
{
    return detail::described_step(epi_pipe_spectral, a, desc);
}
inline value csd(value a, value b, epi_spectral_desc desc)
{
    desc.size = sizeof desc;
    return detail::step(epi_pipe_csd, a, b.id_in(a.owner()), &desc);
}
// `bands` replaces desc.bands.
inline value mel(value a, epi_mel_design bands, epi_mel_desc desc = {})
{
    bands.size = sizeof bands;
    desc.bands = &bands;
    return detail::described_step(epi_pipe_mel, a, desc);
}

// ---- filter.h ----

inline value fir(value a, value taps, int64_t up = 1, int64_t down = 1)
{
    return detail::step(epi_pipe_fir, a, taps.id_in(a.owner()), up, down);
}
// `taps` replaces desc.taps.
inline value upfirdn(value a, value taps, epi_pipe_fir_desc desc)
{
    desc.taps = taps.id_in(a.owner());
    return detail::described_step(epi_pipe_upfirdn, a, desc);
}
inline value resample(value a, int64_t up, int64_t down)
{
    return detail::step(epi_pipe_resample, a, up, down);
}

inline value iir(value a, epi_iir_desc desc)
{
    return detail::described_step(epi_pipe_iir, a, desc);
}
// Real second-order sections, as epi::design_sos() gives them.
inline value iir(value a, const std::vector<double> &sections,
                 epi_type precision = EPI_TYPE_DEFAULT)
{
    if (sections.size() % 6 != 0)
        throw error(EPI_ERROR_SIZE, "each second-order section needs 6 coefficients");
    epi_iir_desc desc{};
    desc.section_count = static_cast<int32_t>(sections.size() / 6);
    desc.sections = sections.data();
    desc.precision = precision;
    return iir(a, desc);
}

inline value oscillator(epi_type type, value frequency, int64_t first, int64_t n)
{
    epi_pipeline *owner = frequency.owner();
    return {owner, epi_pipe_oscillator(owner, type, frequency.id(), first, n)};
}
inline value mix(value a, double frequency)
{
    return detail::step(epi_pipe_mix, a, frequency);
}
inline value channelize(value a, value taps, int64_t channels, int64_t down)
{
    return detail::step(epi_pipe_channelize, a, taps.id_in(a.owner()), channels, down);
}

// `elements` is row-major, with `rows` rows as long as the last axis of `a`.
template <class Container> value matrix(value a, int64_t rows, const Container &elements)
{
    epi_value_info info = a.describe();
    auto count = static_cast<int64_t>(std::size(elements));
    int64_t n = info.rank > 0 ? info.n[info.rank - 1] : 1;
    if (count % n != 0 || count / n != rows)
        throw error(EPI_ERROR_SIZE, "the matrix has " + std::to_string(count) + " elements, not " +
                                        std::to_string(rows) + " rows of " + std::to_string(n));
    constexpr epi_type type = detail::known_type<detail::element_of<const Container>>();
    return detail::step(epi_pipe_matrix, a, rows, type, std::data(elements));
}

// ---- shape.h ----

inline value reshape(value a, shape n)
{
    int64_t lengths[EPI_MAX_PIPE_RANK];
    int32_t rank = detail::assign(lengths, n);
    return detail::step(epi_pipe_reshape, a, rank, lengths);
}
// With no order, it reverses the axes.
inline value transpose(value a, std::initializer_list<int32_t> order = {})
{
    if (order.size() && static_cast<int32_t>(order.size()) != a.describe().rank)
        throw error(EPI_ERROR_SIZE, "the order of a transposition must list every axis");
    return detail::step(epi_pipe_transpose, a, order.size() ? order.begin() : nullptr);
}
inline value slice(value a, int32_t axis, int64_t first, int64_t count, int64_t step = 1)
{
    return detail::step(epi_pipe_slice, a, axis, first, count, step);
}
inline value pad(value a, int32_t axis, int64_t before, int64_t after,
                 epi_padding padding = EPI_PAD_ZERO)
{
    return detail::step(epi_pipe_pad, a, axis, before, after, padding);
}
inline value roll(value a, int32_t axis, int64_t shift)
{
    return detail::step(epi_pipe_roll, a, axis, shift);
}
inline value delay(value a, int64_t count)
{
    return detail::step(epi_pipe_delay, a, count);
}
inline value frame(value a, int64_t length, int64_t hop)
{
    return detail::step(epi_pipe_frame, a, length, hop);
}
inline value overlap_add(value frames, int64_t hop)
{
    return detail::step(epi_pipe_overlap_add, frames, hop);
}

inline value find(value a, int32_t axis, int64_t most)
{
    return detail::step(epi_pipe_find, a, axis, most);
}
inline value top(value a, int32_t axis, int64_t count)
{
    return detail::step(epi_pipe_top, a, axis, count);
}
inline value take(value a, value indices, int32_t axis)
{
    return detail::step(epi_pipe_take, a, indices.id_in(a.owner()), axis);
}

struct found {
    value indices, values, count;
};
inline found find_above(value a, value level, int64_t most)
{
    epi_pipeline *owner = a.owner();
    epi_found ids = epi_pipe_find_above(owner, a.id(), level.id_in(owner), most);
    return {{owner, ids.indices}, {owner, ids.values}, {owner, ids.count}};
}

} // namespace epi

#endif
