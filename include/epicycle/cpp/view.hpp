// Typed buffers, and views of buffers, containers and constants.
#ifndef EPICYCLE_CPP_VIEW_HPP
#define EPICYCLE_CPP_VIEW_HPP

#include <complex>
#include <epicycle/cpp/base.hpp>

namespace epi
{

// A buffer of elements of type T. Sizes and positions count elements.
template <class T> class buffer : public handle<epi_buffer, epi_buffer_destroy>
{
  public:
    using handle::handle;
    buffer(epi_context *context, int64_t count, epi_memory memory = EPI_MEMORY_DEVICE)
        : handle(detail::result_of<epi_buffer *>(epi_buffer_create, context, memory, bytes(count)))
    {
    }

    // The memory must outlive the buffer.
    static buffer wrap(epi_context *context, T *host, int64_t count)
    {
        return buffer(
            detail::result_of<epi_buffer *>(epi_buffer_wrap, context, host, bytes(count)));
    }

    int64_t size() const noexcept
    {
        return epi_buffer_size(get()) / int64_t(sizeof(T));
    }
    T *host() const
    {
        return static_cast<T *>(detail::result_of<void *>(epi_buffer_host, get()));
    }

    // Each copies as many elements as the container has, at position `first` of the buffer.
    template <class Container>
    void upload(epi_queue *queue, const Container &from, int64_t first = 0)
    {
        const T *elements = std::data(from);
        check(epi_upload(queue, get(), bytes(first), elements, bytes(std::size(from))));
    }
    template <class Container>
    void download(epi_queue *queue, Container &&to, int64_t first = 0) const
    {
        T *elements = std::data(to);
        check(epi_download(queue, elements, get(), bytes(first), bytes(std::size(to))));
    }

  private:
    static int64_t bytes(int64_t count)
    {
        if (count < 0 || count > INT64_MAX / int64_t(sizeof(T)))
            throw error(EPI_ERROR_SIZE,
                        std::to_string(count) + " is not a valid count of elements");
        return count * int64_t(sizeof(T));
    }
};

// An epi_view. It owns nothing. Use it as epi::view, which can be an output, or epi::const_view.
// Containers, arrays and buffers convert to both, and numbers to the second.
template <bool is_output> class basic_view
{
    template <class T> using if_usable = std::enable_if_t<!is_output || !std::is_const_v<T>>;
    template <class T> using if_input = std::enable_if_t<!is_output, T>;

  public:
    // For any strides.
    explicit basic_view(const epi_view &fields) : view_(sized(fields))
    {
    }

    // `count` elements in host memory.
    template <class T, class = if_usable<T>>
    basic_view(T *host, int64_t count) : basic_view(detail::known_type<T>(), nullptr, host, count)
    {
    }
    template <class Container, class = if_usable<detail::element_of<Container>>>
    basic_view(Container &&elements) : basic_view(std::data(elements), std::size(elements))
    {
    }

    template <class T>
    basic_view(buffer<T> &whole) : basic_view(detail::known_type<T>(), whole, nullptr, whole.size())
    {
    }
    template <class T, class = if_input<T>>
    basic_view(const buffer<T> &whole) : basic_view(const_cast<buffer<T> &>(whole))
    {
    }

    template <class T, class = if_input<T>, class = std::enable_if_t<std::is_arithmetic_v<T>>>
    basic_view(T constant) : basic_view(std::complex<double>(static_cast<double>(constant)))
    {
    }
    template <class T, class = if_input<T>> basic_view(std::complex<T> constant)
    {
        view_.is_constant = 1;
        view_.constant[0] = static_cast<double>(constant.real());
        view_.constant[1] = static_cast<double>(constant.imag());
    }

    template <bool other, class = std::enable_if_t<other && !is_output>>
    basic_view(const basic_view<other> &writable) : view_(*writable.get())
    {
    }

    const epi_view *get() const noexcept
    {
        return &view_;
    }
    operator const epi_view *() const noexcept
    {
        return get();
    }

    // The number of elements.
    int64_t size() const noexcept
    {
        int64_t count = 1;
        for (int d = 0; d < view_.rank && d < EPI_MAX_RANK; d++) count *= view_.shape[d];
        return count;
    }

    // The next three need a packed view. This one gives `count` elements from `first`, as a vector.
    basic_view slice(int64_t first, int64_t count) const
    {
        if (first < 0 || count < 0 || count > size() - first)
            throw error(EPI_ERROR_RANGE, "a view of " + std::to_string(size()) +
                                             " elements has no " + std::to_string(count) +
                                             " from " + std::to_string(first));
        basic_view part = with_shape({count});
        part.view_.offset += first * epi_type_size(view_.type);
        return part;
    }

    // The same elements, with a row-major shape.
    basic_view reshape(shape lengths) const
    {
        int64_t left = size();
        for (int64_t n : lengths) left = n > 0 && left % n == 0 ? left / n : 0;
        if (left != 1)
            throw error(EPI_ERROR_SIZE, "the shape does not have the view's " +
                                            std::to_string(size()) + " elements");
        return with_shape(lengths);
    }

    // The same bytes as a vector of another type: interleaved floats as EPI_CF32, for example.
    basic_view as(epi_type type) const
    {
        int64_t bytes = size() * epi_type_size(view_.type), element = epi_type_size(type);
        if (element == 0 || bytes % element != 0)
            throw error(EPI_ERROR_SIZE, std::to_string(bytes) +
                                            " bytes are not a whole number of " +
                                            epi_type_name(type));
        basic_view same = with_shape({bytes / element});
        same.view_.type = type;
        return same;
    }

  private:
    basic_view(epi_type type, epi_buffer *memory, const void *host, int64_t count)
    {
        view_.type = type;
        view_.buffer = memory;
        view_.host = host;
        view_.rank = 1;
        view_.shape[0] = count;
    }

    basic_view with_shape(shape lengths) const
    {
        bool is_packed = view_.rank > 0;
        for (int64_t stride : view_.stride) is_packed = is_packed && stride == 0;
        if (!is_packed)
            throw error(EPI_ERROR_ARGUMENT, "slice(), reshape() and as() need a packed array");
        basic_view result = *this;
        result.view_.rank = detail::assign(result.view_.shape, lengths);
        return result;
    }

    epi_view view_ = sized<epi_view>();
};

using view = basic_view<true>;
using const_view = basic_view<false>;

} // namespace epi

#endif
