// Exceptions, owning handles, and the element types of C++ types.
#ifndef EPICYCLE_CPP_BASE_HPP
#define EPICYCLE_CPP_BASE_HPP

#if __cplusplus < 201703L
#error "Epicycle's C++ interface needs -std=c++17 or later. Older programs can include epicycle.h"
#endif

#include <epicycle/epicycle.h>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace epi
{

class error : public std::runtime_error
{
  public:
    error(epi_status status, const std::string &message) : runtime_error(message), status_(status)
    {
    }
    epi_status status() const noexcept
    {
        return status_;
    }

  private:
    epi_status status_;
};

// Throws if a C call failed.
inline void check(epi_status status)
{
    if (status != EPI_OK) throw error(status, epi_last_error());
}

// The struct with its `size` set. sized<epi_layout>() gives one that is otherwise zero.
template <class Struct> Struct sized(Struct fields = {})
{
    fields.size = sizeof fields;
    return fields;
}

// Owns one of the library's objects. Constructing it from a C handle takes ownership.
template <class Object, void (*destroy)(Object *)> class handle
{
  public:
    explicit handle(Object *object = nullptr) noexcept : object_(object)
    {
    }
    Object *get() const noexcept
    {
        return object_.get();
    }
    operator Object *() const noexcept
    {
        return get();
    }
    Object *release() noexcept
    {
        return object_.release();
    }

  private:
    struct deleter {
        void operator()(Object *object) const noexcept
        {
            destroy(object);
        }
    };
    std::unique_ptr<Object, deleter> object_;
};

namespace detail
{

// A length of any integer type. A list of int64_t would reject a size_t as narrowing.
struct length {
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, int64_t> &&
                                                !std::is_floating_point_v<T>>>
    length(T n) : value(static_cast<int64_t>(n))
    {
    }
    operator int64_t() const
    {
        return value;
    }
    int64_t value;
};

template <class T> constexpr epi_type scalar_type()
{
    if constexpr (std::is_same_v<T, float>) return EPI_F32;
    if constexpr (std::is_same_v<T, double>) return EPI_F64;
    // Whether plain char is signed depends on the processor.
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char> && !std::is_same_v<T, bool>) {
        constexpr bool is_signed = std::is_signed_v<T>;
        if (sizeof(T) == 1) return is_signed ? EPI_I8 : EPI_U8;
        if (sizeof(T) == 2) return is_signed ? EPI_I16 : EPI_U16;
        if (sizeof(T) == 4) return is_signed ? EPI_I32 : EPI_U32;
        if (sizeof(T) == 8 && is_signed) return EPI_I64;
    }
    return EPI_TYPE_DEFAULT;
}

constexpr epi_type complex_type(epi_type scalar)
{
    bool exists = scalar != EPI_TYPE_DEFAULT && scalar != EPI_U16 && scalar != EPI_U32;
    return exists ? static_cast<epi_type>(scalar + EPI_COMPLEX_BIT) : EPI_TYPE_DEFAULT;
}

} // namespace detail

// A row-major shape in braces, such as {256, 4096}.
using shape = std::initializer_list<detail::length>;

// The element type of T, or EPI_TYPE_DEFAULT if it has none. It knows the arithmetic types, and
// complex types such as those of std, thrust and cuda::std. A program can specialise it:
//
//     template <> inline constexpr epi_type epi::type_of<Npp32fc> = EPI_CF32;
template <class T, class = void> inline constexpr epi_type type_of = detail::scalar_type<T>();
template <class T>
inline constexpr epi_type
    type_of<T, std::void_t<typename T::value_type, decltype(std::declval<const T &>().imag())>> =
        sizeof(T) == 2 * sizeof(typename T::value_type)
            ? detail::complex_type(type_of<typename T::value_type>)
            : EPI_TYPE_DEFAULT;

namespace detail
{

template <class T> constexpr epi_type known_type()
{
    constexpr epi_type type = type_of<std::remove_cv_t<T>>;
    static_assert(type != EPI_TYPE_DEFAULT, "Epicycle has no such element type; see epi::type_of");
    return type;
}

// The element type of a contiguous container or an array, const if its elements are.
template <class Container>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

// Calls a C function whose last parameter receives the result.
template <class Result, class Function, class... Arguments>
Result result_of(Function function, const Arguments &...arguments)
{
    Result result{};
    check(function(arguments..., &result));
    return result;
}

// The same for a result that starts with its size.
template <class Info, class Function, class... Arguments>
Info info_of(Function function, const Arguments &...arguments)
{
    Info info = sized<Info>();
    check(function(arguments..., &info));
    return info;
}

// Copies a list into a struct's array, and returns its length.
template <class T, size_t capacity, class Item>
int32_t assign(T (&field)[capacity], std::initializer_list<Item> list)
{
    if (list.size() > capacity)
        throw error(EPI_ERROR_ARGUMENT, "a list has " + std::to_string(list.size()) +
                                            " values; the limit is " + std::to_string(capacity));
    int32_t count = 0;
    for (Item item : list) field[count++] = item;
    return count;
}

} // namespace detail
} // namespace epi

#endif
