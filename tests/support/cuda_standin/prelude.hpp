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
double ldexp(double, int) noexcept;
int ilogb(double) noexcept;

// -fsanitize=alignment calls this.
__attribute__((visibility("hidden"))) void __ubsan_handle_type_mismatch_v1(void *, void *)
{
    standin_state.misaligned();
}

// UBSan's other checks call these. Each one's data starts with a place in the source.
struct standin_place {
    const char *file;
    unsigned line;
};
#define STANDIN_UNDEFINED(what)                                                                    \
    __attribute__((visibility("hidden"))) void __ubsan_handle_##what(void *place, void *, void *)  \
    {                                                                                              \
        standin_state.undefined(#what, ((standin_place *)place)->line);                            \
    }
#define STANDIN_UNDEFINED_OF_ONE(what)                                                             \
    __attribute__((visibility("hidden"))) void __ubsan_handle_##what(void *place, void *)          \
    {                                                                                              \
        standin_state.undefined(#what, ((standin_place *)place)->line);                            \
    }
STANDIN_UNDEFINED(add_overflow)
STANDIN_UNDEFINED(sub_overflow)
STANDIN_UNDEFINED(mul_overflow)
STANDIN_UNDEFINED(divrem_overflow)
STANDIN_UNDEFINED(shift_out_of_bounds)
STANDIN_UNDEFINED(pointer_overflow)
STANDIN_UNDEFINED_OF_ONE(negate_overflow)
STANDIN_UNDEFINED_OF_ONE(float_cast_overflow)
STANDIN_UNDEFINED_OF_ONE(load_invalid_value)
STANDIN_UNDEFINED_OF_ONE(out_of_bounds)
}

// The PTX instructions that kernels use in asm statements, each with its result first.
inline void ptx_cvt_f32_f16(float &x, unsigned short h)
{
    int exponent = h >> 10 & 31, fraction = h & 1023;
    if (exponent == 31)
        x = fraction ? __builtin_nanf("") : __builtin_inff();
    else
        x = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (h >> 15) x = -x;
}

inline void ptx_cvt_rn_f16_f32(unsigned short &h, float x)
{
    double size = fabs(x);
    int exponent = size >= 0x1p-14 ? ilogb(size) : -14;
    h = size < 65520 ? (exponent + 14) * 1024 + int(rint(ldexp(size, 10 - exponent))) : 0x7c00;
    h = x != x ? 0x7fff : h | (__float_as_uint(x) >> 16 & 0x8000);
}

// A float has more than twice the digits of a half, so rounding twice is harmless.
#define STANDIN_HALF(name, sign)                                                                   \
    inline void ptx_##name##_f16(unsigned short &c, unsigned short a, unsigned short b)            \
    {                                                                                              \
        float x, y;                                                                                \
        ptx_cvt_f32_f16(x, a);                                                                     \
        ptx_cvt_f32_f16(y, b);                                                                     \
        ptx_cvt_rn_f16_f32(c, x sign y);                                                           \
    }
STANDIN_HALF(add, +)
STANDIN_HALF(sub, -)
STANDIN_HALF(mul, *)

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
