/* Every operation on 64-bit integers gives what C gives: natively, and as GLSL emulates them. */
#include "fixture.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define THREADS 64
#define PAIRS 1024

/* Each row is a result's name, its IR, and its value in C. `a` and `b` are unsigned, `s` and `t`
 * are the same bits signed, `n` is a count below 64, and `p` and `q` are positive. */
#define WORD_RESULTS(X)                                                                            \
    X(sum, ir_add(a, b), a + b)                                                                    \
    X(difference, ir_sub(a, b), a - b)                                                             \
    X(negation, ir_neg(a), -a)                                                                     \
    X(product, ir_mul(a, b), (a * b))                                                              \
    X(quotient, ir_div(p, q), p / q)                                                               \
    X(remainder, ir_mod(p, q), p % q)                                                              \
    X(unsigned_quotient, ir_div(a, ir_or_k(b, 1)), a / (b | 1))                                    \
    X(least, ir_min(s, t), s < t ? s : t)                                                          \
    X(greatest, ir_max(s, t), s < t ? t : s)                                                       \
    X(unsigned_least, ir_min(a, b), a < b ? a : b)                                                 \
    X(unsigned_greatest, ir_max(a, b), a < b ? b : a)                                              \
    X(bits, ir_xor(ir_and(a, ir_not(b)), ir_or_k(b, 0x1p40)), (a & ~b) ^ (b | 1ull << 40))         \
    X(left_shift, ir_shl(a, n), a << n)                                                            \
    X(right_shift, ir_shr(a, n), a >> n)                                                           \
    X(signed_shift, ir_shr(s, n), s >> n)                                                          \
    X(less, ir_lt(s, t), s < t)                                                                    \
    X(at_most, ir_le(s, t), s <= t)                                                                \
    X(unsigned_less, ir_lt(a, b), a < b)                                                           \
    X(unsigned_at_most, ir_le(a, b), a <= b)                                                       \
    X(choice, ir_select(ir_eq(a, b), ir_like(s, -5), s), a == b ? -5 : s)                          \
    X(low_word, ir_convert(s, IR_U32), (uint32_t)s)                                                \
    X(signed_low_word, ir_convert(s, IR_I32), (int32_t)s)                                          \
    X(to_f32, ir_bitcast(ir_convert(s, IR_F32), IR_U32), f32_bits((float)s))                       \
    X(unsigned_to_f32, ir_bitcast(ir_convert(a, IR_F32), IR_U32), f32_bits((float)a))              \
    X(from_f32, ir_mul_k(ir_convert(s, IR_F32), 0.25), (int64_t)((float)s * 0.25f))                \
    X(loop, add_in_loop(ir_shr_k(s, 2)), 3 * (s >> 2) + 3 * ((int64_t)1 << 31))                    \
    X(shared, through_shared_memory(a), a)
#define DOUBLE_RESULTS(X)                                                                          \
    X(to_f64, ir_bitcast(ir_convert(s, IR_F64), IR_U64), f64_bits((double)s))                      \
    X(unsigned_to_f64, ir_bitcast(ir_convert(a, IR_F64), IR_U64), f64_bits((double)a))             \
    X(from_f64, ir_mul_k(ir_convert(s, IR_F64), 0.25), (int64_t)((double)s * 0.25))

#define NAME(name, ir, c) #name,
static const char *const names[] = {WORD_RESULTS(NAME) DOUBLE_RESULTS(NAME)};
#define RESULTS COUNT_OF(names)
#define RESULTS_IN_F64 COUNT_OF(((const char *[]){DOUBLE_RESULTS(NAME)}))

static uint32_t f32_bits(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static uint64_t f64_bits(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* first + (first + 2^31) + (first + 2^32) */
static ir_value add_in_loop(ir_value first)
{
    ir_variable total = ir_declare(ir_like(first, 0));
    ir_value term = ir_loop(first, ir_add_k(first, 0x1p32 + 1), ir_like(first, 0x1p31));
    ir_set(total, ir_add(ir_get(total), term));
    ir_end(ir_builder_of(first));
    return ir_get(total);
}

static ir_value through_shared_memory(ir_value a)
{
    ir_builder *builder = ir_builder_of(a);
    ir_shared array = ir_new_shared(builder, IR_U64, 4, THREADS);
    ir_value values[4] = {ir_not(a), ir_not(a), ir_not(a), a};
    ir_shared_store(array, ir_thread_id(builder), values);
    ir_barrier(builder);
    ir_shared_load(array, ir_thread_id(builder), values);
    return values[3];
}

/* The buffer holds the pairs, and then each pair's results. */
static gpu_kernel *write_kernel(const fixture *on)
{
    ir_builder *builder = ir_create();
    ir_buffer data = ir_new_buffer(builder, 0);
    ir_value thread = ir_add(ir_mul_k(ir_group_id(builder, 0), THREADS), ir_thread_id(builder));
    ir_value index = ir_convert(thread, IR_I64), pair[2];
    ir_load(data, EPI_I64, ir_mul_k(index, 2), ir_lt_k(index, PAIRS), 2, pair);
    ir_value s = pair[0], t = pair[1], a = ir_convert(s, IR_U64), b = ir_convert(t, IR_U64);
    ir_value n = ir_and_k(thread, 63), p = ir_convert(ir_shr_k(a, 1), IR_I64);
    ir_value q = ir_convert(ir_or_k(ir_shr_k(b, 1), 1), IR_I64);
    ir_value place = ir_add_k(ir_mul_k(index, RESULTS), 2 * PAIRS);
#define STORE(name, ir, c)                                                                         \
    ir_store(data, EPI_I64, place, NULL, 1, &(ir_value){ir});                                      \
    place = ir_add_k(place, 1);
    WORD_RESULTS(STORE)
    if (on->device->caps.has_f64) {
        DOUBLE_RESULTS(STORE)
    }
    return finish_kernel(on, builder, THREADS);
}

/* Near a power of two, near a tie between two floats, or of any length. */
static uint64_t awkward_integer(random_source *source)
{
    const int top = (int)random_between(source, 0, 63);
    const uint64_t power = (uint64_t)1 << top, nudge = (uint64_t)random_between(source, -1, 1);
    const uint64_t choices[] = {power + nudge, power + (power >> 24) + nudge,
                                power + (power >> 53) + nudge, random_bits(source) >> top};
    const uint64_t size = choices[random_between(source, 0, COUNT_OF(choices) - 1)];
    return random_between(source, 0, 1) ? size : -size;
}

static void check_pair(int index, uint64_t a, uint64_t b, const uint64_t *results, bool has_f64)
{
    const int64_t s = (int64_t)a, t = (int64_t)b, p = (int64_t)(a >> 1), q = (int64_t)(b >> 1 | 1);
    const int n = index % 64;
#define VALUE(name, ir, c) (uint64_t)(c),
    const uint64_t all[] = {WORD_RESULTS(VALUE) DOUBLE_RESULTS(VALUE)};
    for (int i = 0; i < (has_f64 ? RESULTS : RESULTS - RESULTS_IN_F64); i++)
        EXPECT(results[i] == all[i],
               "%s of %#" PRIx64 " and %#" PRIx64 " (count %d) is %#" PRIx64 ", not %#" PRIx64,
               names[i], a, b, n, results[i], all[i]);
}

TEST_EACH_IF(operations_on_64_bit_integers_are_exact, 2, _i == 0 || on_backend("vulkan"))
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    if (_i == 1) on.device->caps.has_i64 = false;
    const int64_t bytes = (2 + RESULTS) * PAIRS * (int64_t)sizeof(uint64_t);
    uint64_t *data = test_alloc(bytes);
    random_source source = {64};
    for (int i = 0; i < 2 * PAIRS; i++)
        data[i] = i % 16 == 15 ? data[i - 1] : awkward_integer(&source);

    gpu_binding buffer = {.high = bytes};
    DRIVER_OK(gpu_table_create(on.device, data, bytes, &buffer.origin.memory));
    DRIVER_OK(launch_now(&on, on.queue, write_kernel(&on), (int64_t[]){PAIRS / THREADS, 1, 1},
                         buffer, (uint32_t[]){0}));
    DRIVER_OK(on.driver->download(on.queue, data, buffer.origin, bytes));
    for (int i = 0; i < PAIRS; i++)
        check_pair(i, data[2 * i], data[2 * i + 1], &data[2 * PAIRS + i * RESULTS],
                   on.device->caps.has_f64);
    free(data);
    gpu_table_destroy(on.device, buffer.origin.memory);
    close_fixture(&on);
}
