// The operations of signal.h. Each one runs on views at once, or adds a step to a pipeline:
//
//     epi::sub(queue, 1, x, y);             // y = 1 - x, for containers, buffers or views
//     auto level = epi::mean(epi::abs(v));  // for a pipeline's value
#ifndef EPICYCLE_CPP_OPERATIONS_HPP
#define EPICYCLE_CPP_OPERATIONS_HPP

#include <epicycle/cpp/pipeline.hpp>
#include <optional>

namespace epi
{

// The options of an operation whose result is multiplied by 2^-scale.
inline epi_op_options scaled(int32_t scale, epi_rounding rounding = EPI_ROUND_AWAY)
{
    return {sizeof(epi_op_options), scale, rounding};
}

namespace detail
{

// An operand of a step: a value, or a number that takes its type from the values beside it.
struct operand {
    operand(value a) : array(a)
    {
    }
    operand(double x) : number(x)
    {
    }
    template <class T> operand(std::complex<T> z) : number(z.real(), z.imag())
    {
    }

    std::optional<value> array;
    std::complex<double> number;
};

// A real factor stays real, because multiplying by it is cheaper than by a complex one.
inline epi_type type_for(std::complex<double> number, epi_type beside, bool is_factor)
{
    if (number.imag() != 0) return epi_type_complex(beside);
    return is_factor && epi_type_is_float(beside) ? epi_type_scalar(beside) : beside;
}

inline value add_step(epi_op op, std::initializer_list<operand> operands, epi_op_options options,
                      int32_t axis = 0, epi_type result = EPI_TYPE_DEFAULT)
{
    const value *last = nullptr;
    for (const operand &a : operands) last = a.array ? &*a.array : last;
    if (!last) throw error(EPI_ERROR_ARGUMENT, "a step needs a pipeline's value, not only numbers");
    epi_pipeline *owner = last->owner();

    auto desc = sized<epi_pipe_op_desc>();
    desc.op = op;
    desc.type = result;
    desc.scale = options.scale;
    desc.rounding = options.rounding;
    desc.axis = axis;
    for (size_t i = 0; i < operands.size(); i++) {
        const operand &a = operands.begin()[i];
        if (a.array) {
            desc.operand[i] = a.array->id_in(owner);
            continue;
        }
        bool is_factor = op == EPI_OP_MUL || (op == EPI_OP_DIV && i == 1);
        epi_type type = type_for(a.number, last->describe().type, is_factor);
        desc.operand[i] = epi_pipe_number(owner, type, a.number.real(), a.number.imag());
    }
    return {owner, epi_pipe_op(owner, &desc)};
}

// Repeats T for each input of an operation.
template <class T, int> struct repeat {
    using type = const T &;
};

template <int... input> struct on_views {
    epi_op op;
    void operator()(epi_queue *on, typename repeat<const_view, input>::type... in, const view &out,
                    epi_op_options options = {}) const
    {
        const epi_view *inputs[] = {in...};
        options.size = sizeof options;
        check(epi_apply(on, op, inputs, sizeof...(in), out, &options));
    }
};

template <int... input> struct elementwise : on_views<input...> {
    using on_views<input...>::operator();
    value operator()(typename repeat<operand, input>::type... in, epi_op_options options = {}) const
    {
        return add_step(this->op, {in...}, options);
    }
};

// On views, the shape of `out` says what to reduce. On values, `axis` does.
template <int... input> struct reduction : on_views<input...> {
    using on_views<input...>::operator();
    value operator()(typename repeat<operand, input>::type... in, int32_t axis = -1) const
    {
        return add_step(this->op, {in...}, {}, axis);
    }
};

struct conversion : on_views<0> {
    using on_views::operator();
    value operator()(value a, epi_type type, epi_op_options options = {}) const
    {
        return add_step(op, {a}, options, 0, type);
    }
};

} // namespace detail

// clang-format off
inline constexpr detail::elementwise<0>
    sqr{{EPI_OP_SQR}}, abs{{EPI_OP_ABS}}, neg{{EPI_OP_NEG}}, sqrt{{EPI_OP_SQRT}},
    flip{{EPI_OP_FLIP}}, flip_conj{{EPI_OP_FLIP_CONJ}}, conj{{EPI_OP_CONJ}}, mul_i{{EPI_OP_MUL_I}},
    real{{EPI_OP_REAL}}, imag{{EPI_OP_IMAG}}, magnitude{{EPI_OP_MAGNITUDE}}, power{{EPI_OP_POWER}},
    phase{{EPI_OP_PHASE}}, expj{{EPI_OP_EXPJ}}, exp{{EPI_OP_EXP}}, log{{EPI_OP_LOG}},
    log10{{EPI_OP_LOG10}}, cbrt{{EPI_OP_CBRT}}, sin{{EPI_OP_SIN}}, cos{{EPI_OP_COS}},
    floor{{EPI_OP_FLOOR}}, ceil{{EPI_OP_CEIL}}, trunc{{EPI_OP_TRUNC}}, round{{EPI_OP_ROUND}},
    decibels{{EPI_OP_DECIBELS}}, bit_not{{EPI_OP_NOT}};
inline constexpr detail::elementwise<0, 1>
    add{{EPI_OP_ADD}}, sub{{EPI_OP_SUB}}, mul{{EPI_OP_MUL}}, div{{EPI_OP_DIV}}, min{{EPI_OP_MIN}},
    max{{EPI_OP_MAX}}, abs_diff{{EPI_OP_ABS_DIFF}}, mul_conj{{EPI_OP_MUL_CONJ}},
    compose{{EPI_OP_COMPOSE}}, from_polar{{EPI_OP_FROM_POLAR}}, pow{{EPI_OP_POW}},
    atan2{{EPI_OP_ATAN2}}, bit_and{{EPI_OP_AND}}, bit_or{{EPI_OP_OR}}, bit_xor{{EPI_OP_XOR}},
    shift_left{{EPI_OP_SHIFT_LEFT}}, shift_right{{EPI_OP_SHIFT_RIGHT}}, less{{EPI_OP_LESS}},
    less_equal{{EPI_OP_LESS_EQUAL}}, greater{{EPI_OP_GREATER}},
    greater_equal{{EPI_OP_GREATER_EQUAL}}, equal{{EPI_OP_EQUAL}}, not_equal{{EPI_OP_NOT_EQUAL}};
inline constexpr detail::elementwise<0, 1, 2>
    add_product{{EPI_OP_ADD_PRODUCT}}, threshold_below{{EPI_OP_THRESHOLD_BELOW}},
    threshold_above{{EPI_OP_THRESHOLD_ABOVE}}, clamp{{EPI_OP_CLAMP}}, select{{EPI_OP_SELECT}};
inline constexpr detail::conversion
    convert{{EPI_OP_CONVERT}};

inline constexpr detail::reduction<0>
    sum{{EPI_OP_SUM}}, mean{{EPI_OP_MEAN}}, stddev{{EPI_OP_STDDEV}},
    reduce_min{{EPI_OP_REDUCE_MIN}}, reduce_max{{EPI_OP_REDUCE_MAX}}, argmin{{EPI_OP_ARGMIN}},
    argmax{{EPI_OP_ARGMAX}}, norm_l1{{EPI_OP_NORM_L1}}, norm_l2{{EPI_OP_NORM_L2}},
    norm_max{{EPI_OP_NORM_MAX}}, zero_crossings{{EPI_OP_ZERO_CROSSINGS}}, cumsum{{EPI_OP_CUMSUM}};
inline constexpr detail::reduction<0, 1>
    norm_diff_l1{{EPI_OP_NORM_DIFF_L1}}, norm_diff_l2{{EPI_OP_NORM_DIFF_L2}},
    norm_diff_max{{EPI_OP_NORM_DIFF_MAX}}, dot{{EPI_OP_DOT}}, dot_conj{{EPI_OP_DOT_CONJ}};
inline constexpr detail::reduction<0, 1, 2>
    count_in_range{{EPI_OP_COUNT_IN_RANGE}};

// These work on views only. steps.hpp rearranges values.
inline constexpr detail::on_views<0>
    copy{EPI_OP_COPY}, fill{EPI_OP_FILL}, reverse{EPI_OP_REVERSE};
inline constexpr detail::on_views<0, 1>
    ramp{EPI_OP_RAMP}, rotate{EPI_OP_ROTATE};
inline constexpr detail::on_views<0, 1, 2>
    upsample{EPI_OP_UPSAMPLE}, downsample{EPI_OP_DOWNSAMPLE};
// clang-format on

// Operators on values. Either operand can be a number. A comparison gives 1 or 0 for each element.
#define EPI_OPERATOR(symbol, operation)                                                            \
    inline value operator symbol(value a, value b)                                                 \
    {                                                                                              \
        return operation(a, b);                                                                    \
    }                                                                                              \
    inline value operator symbol(value a, const detail::operand &b)                                \
    {                                                                                              \
        return operation(a, b);                                                                    \
    }                                                                                              \
    inline value operator symbol(const detail::operand &a, value b)                                \
    {                                                                                              \
        return operation(a, b);                                                                    \
    }
// x += y makes x name the sum. Copies of x keep the earlier value.
#define EPI_ARITHMETIC(symbol, assignment, operation)                                              \
    EPI_OPERATOR(symbol, operation)                                                                \
    inline value &operator assignment(value &a, const detail::operand &b)                          \
    {                                                                                              \
        return a = operation(a, b);                                                                \
    }
EPI_ARITHMETIC(+, +=, add)
EPI_ARITHMETIC(-, -=, sub)
EPI_ARITHMETIC(*, *=, mul)
EPI_ARITHMETIC(/, /=, div)
EPI_OPERATOR(<, less)
EPI_OPERATOR(<=, less_equal)
EPI_OPERATOR(>, greater)
EPI_OPERATOR(>=, greater_equal)
EPI_OPERATOR(==, equal)
EPI_OPERATOR(!=, not_equal)
#undef EPI_ARITHMETIC
#undef EPI_OPERATOR

inline value operator-(value a)
{
    return neg(a);
}

} // namespace epi

#endif
