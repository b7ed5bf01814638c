// cuda.h for C++17 and nvcc: a program's own streams and device pointers. It needs no CUDA header.
#ifndef EPICYCLE_CUDA_HPP
#define EPICYCLE_CUDA_HPP

#include <epicycle/cuda.h>
#include <epicycle/epicycle.hpp>

// CUDA's types. cuComplex and cufftComplex are float2, and their double forms are double2.
struct float2;
struct double2;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace epi
{

template <> inline constexpr epi_type type_of<float2> = EPI_CF32;
template <> inline constexpr epi_type type_of<double2> = EPI_CF64;
template <> inline constexpr epi_type type_of<__half> = EPI_F16;
template <> inline constexpr epi_type type_of<__half2> = EPI_CF16;
template <> inline constexpr epi_type type_of<__nv_bfloat16> = EPI_BF16;
template <> inline constexpr epi_type type_of<__nv_bfloat162> = EPI_CBF16;

// The stream stays the caller's, and must outlive the queue.
inline queue cuda_adopt_stream(epi_context *owner, CUstream_st *native)
{
    return queue(detail::result_of<epi_queue *>(epi_cuda_adopt_stream, owner, native));
}

// A view of `count` elements at a device pointer. It can be an output unless T is const.
template <class T>
basic_view<!std::is_const_v<T>> cuda_array(epi_context *owner, epi_type type, T *pointer,
                                           int64_t count)
{
    epi_view fields{};
    fields.type = type;
    fields.buffer = epi_cuda_address_space(owner);
    if (!fields.buffer) throw error(EPI_ERROR_CONTEXT, "cuda_array needs a context on cuda");
    fields.offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer));
    fields.rank = 1;
    fields.shape[0] = count;
    return basic_view<!std::is_const_v<T>>(fields);
}

// The same, with the element type of T.
template <class T> auto cuda_array(epi_context *owner, T *pointer, int64_t count)
{
    return cuda_array(owner, detail::known_type<T>(), pointer, count);
}

} // namespace epi

#endif
