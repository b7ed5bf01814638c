// Streams: filters, spectra and chains on a signal that arrives in blocks.
#ifndef EPICYCLE_CPP_STREAM_HPP
#define EPICYCLE_CPP_STREAM_HPP

#include <epicycle/cpp/view.hpp>
#include <vector>

namespace epi
{

class stream : public handle<epi_stream, epi_stream_destroy>
{
  public:
    using handle::handle;
    stream(epi_context *owner, epi_fir_desc desc)
        : handle(create(epi_stream_create_fir, owner, sized(desc)))
    {
    }
    stream(epi_context *owner, epi_spectral_desc desc)
        : handle(create(epi_stream_create_spectral, owner, sized(desc)))
    {
    }

    epi_stream_info describe() const
    {
        return detail::info_of<epi_stream_info>(epi_stream_describe, get());
    }
    int64_t length(int64_t in_count) const
    {
        return detail::result_of<int64_t>(epi_stream_length, get(), in_count);
    }
    void prepare(epi_queue *on)
    {
        check(epi_stream_prepare(get(), on));
    }

    struct progress {
        int64_t consumed, produced;
    };
    // If `out` fills, call again with the rest of the input.
    [[nodiscard]] progress process(epi_queue *on, const const_view &in, const view &out)
    {
        progress done{};
        check(epi_stream_process(get(), on, in, out, &done.consumed, &done.produced));
        return done;
    }
    // Returns how many elements it wrote. If `out` fills, call again.
    [[nodiscard]] int64_t flush(epi_queue *on, const view &out)
    {
        return detail::result_of<int64_t>(epi_stream_flush, get(), on, out);
    }
    void reset()
    {
        check(epi_stream_reset(get()));
    }

    // `values` has the type and the size of the table that it replaces.
    void set_table(epi_queue *on, epi_value table, const void *values)
    {
        check(epi_stream_set_table(get(), on, table, values));
    }

    std::vector<unsigned char> save(epi_queue *on) const
    {
        auto bytes = detail::result_of<int64_t>(epi_stream_state_size, get());
        std::vector<unsigned char> state(static_cast<size_t>(bytes));
        check(epi_stream_save(get(), on, state.data(), bytes));
        return state;
    }
    void restore(epi_queue *on, const std::vector<unsigned char> &state)
    {
        check(epi_stream_restore(get(), on, state.data(), static_cast<int64_t>(state.size())));
    }

  private:
    template <class Creator, class Desc>
    static epi_stream *create(Creator creator, epi_context *owner, const Desc &desc)
    {
        return detail::result_of<epi_stream *>(creator, owner, &desc);
    }
};

} // namespace epi

#endif
