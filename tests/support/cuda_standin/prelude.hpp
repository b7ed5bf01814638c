// The part of CUDA C that generated kernels use, for a host compiler. It is read for every kernel,
// so it includes no system header.
#include "kernel_state.h"

extern "C" standin_kernel_state standin_state;

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

#define threadIdx standin_state.thread
#define blockIdx standin_state.block
#define blockDim standin_state.block_size
#define gridDim standin_state.grid_size
#define __syncthreads() standin_state.barrier(__LINE__)

// Turns the kernel's array of shared memory into a pointer to one, which ends at a guard page.
__align__(16) char (*standin_shared)[];
#define epi_shared (*standin_shared)

#define __fadd_rn(a, b) (float(a) + float(b))
#define __fsub_rn(a, b) (float(a) - float(b))
#define __fmul_rn(a, b) (float(a) * float(b))
#define __dadd_rn(a, b) (double(a) + double(b))
#define __dsub_rn(a, b) (double(a) - double(b))
#define __dmul_rn(a, b) (double(a) * double(b))
#define __umulhi(a, b) unsigned((unsigned long long)unsigned(a) * unsigned(b) >> 32)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __uint_as_float(x) __builtin_bit_cast(float, unsigned(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))

#define STANDIN_MATH(name, ...)                                                                    \
    double name(__VA_ARGS__(double)) noexcept;                                                     \
    float name##f(__VA_ARGS__(float)) noexcept;
#define STANDIN_ONE(type) type
#define STANDIN_TWO(type) type, type
#define STANDIN_THREE(type) type, type, type

extern "C" {
STANDIN_MATH(sqrt, STANDIN_ONE)
STANDIN_MATH(fabs, STANDIN_ONE)
STANDIN_MATH(floor, STANDIN_ONE)
STANDIN_MATH(ceil, STANDIN_ONE)
STANDIN_MATH(trunc, STANDIN_ONE)
STANDIN_MATH(rint, STANDIN_ONE)
STANDIN_MATH(fmin, STANDIN_TWO)
STANDIN_MATH(fmax, STANDIN_TWO)
STANDIN_MATH(fma, STANDIN_THREE)

// -fsanitize=alignment calls this.
__attribute__((visibility("hidden"))) void __ubsan_handle_type_mismatch_v1(void *, void *)
{
    standin_state.misaligned();
}
}

// A braced list is evaluated from left to right, as a call's arguments need not be.
struct standin_call {
    template <class Kernel, class... Types> standin_call(Kernel kernel, Types &...values)
    {
        kernel(values...);
    }
};

template <class... Types> static void standin_run(void (*kernel)(Types...), void **arguments)
{
    standin_call{kernel, *(Types *)*arguments++...};
}

template <class... Types> static int standin_measure(void (*)(Types...), unsigned *bytes)
{
    static_assert(sizeof...(Types) <= STANDIN_MAX_ARGUMENTS, "too many arguments");
    ((*bytes++ = sizeof(Types)), ...);
    return sizeof...(Types);
}

// Follows the kernel's source.
#define STANDIN_EXPORT                                                                             \
    standin_kernel_state standin_state = {                                                         \
        [](void **arguments) { standin_run(epi_kernel, arguments); },                              \
        [](unsigned *bytes) { return standin_measure(epi_kernel, bytes); },                        \
        (char **)&standin_shared};
