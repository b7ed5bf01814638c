/* The IR's buffers and shared arrays. Small stored types travel packed in words, so that a dialect
 * need only move whole scalars, or a word's low bytes. */
#include "ir/node.h"

#define WIDEST_ACCESS 16 /* bytes */

ir_type ir_loaded_type(epi_type stored)
{
    switch (epi_type_scalar(stored)) {
    case EPI_U32: return IR_U32;
    case EPI_I64: return IR_I64;
    case EPI_F64: return IR_F64;
    default: return epi_type_is_float(stored) ? IR_F32 : IR_I32;
    }
}

ir_buffer ir_new_buffer(ir_builder *builder, unsigned flags)
{
    if (builder->buffer_count == IR_MAX_BUFFERS) {
        ir_fail(builder, EPI_ERROR_LIMIT, "it has too many buffers");
        return (ir_buffer){builder, 0};
    }
    builder->buffer_flags[builder->buffer_count] = flags;
    return (ir_buffer){builder, builder->buffer_count++};
}

int ir_buffer_count(const ir_builder *builder)
{
    return builder->buffer_count;
}

/* ---- A small type's bits ---- */

/* Rounds towards zero and sets the last bit if any was lost, which leaves a later rounding to a
 * narrower type as correct as if it were the only one. */
static ir_value to_f32_rounding_to_odd(ir_value value)
{
    ir_value nearest = ir_convert(value, IR_F32);
    if (value->type != IR_F64) return nearest;
    ir_value bits = ir_bitcast(nearest, IR_U32);
    ir_value grew = ir_gt(ir_abs(nearest), ir_abs(value));
    ir_value odd = ir_or_k(ir_select(grew, ir_sub_k(bits, 1), bits), 1);
    return ir_bitcast(ir_select(ir_eq(nearest, value), bits, odd), IR_F32);
}

static ir_value to_bf16(ir_value value)
{
    ir_value bits = ir_bitcast(value, IR_U32);
    ir_value upper = ir_shr_k(bits, 16);
    ir_value rounded = ir_shr_k(ir_add(ir_add_k(bits, 0x7fff), ir_and_k(upper, 1)), 16);
    return ir_select(ir_is_nan(value), ir_or_k(upper, 0x40), rounded);
}

/* Only as many low bits as the type has are meant, here and in from_bits. */
static ir_value to_bits(epi_type scalar, ir_value value)
{
    if (scalar == EPI_BF16) return to_bf16(to_f32_rounding_to_odd(value));
    if (scalar == EPI_F16)
        return ir_apply(IR_TO_HALF, IR_U32, to_f32_rounding_to_odd(value), NULL, NULL);
    return ir_convert(value, IR_U32);
}

static ir_value from_bits(epi_type scalar, ir_value bits)
{
    switch (scalar) {
    case EPI_U8: return ir_convert(ir_and_k(bits, 0xff), IR_I32);
    case EPI_U16: return ir_convert(ir_and_k(bits, 0xffff), IR_I32);
    case EPI_I8: return ir_apply(IR_EXTEND_8, IR_I32, bits, NULL, NULL);
    case EPI_I16: return ir_apply(IR_EXTEND_16, IR_I32, bits, NULL, NULL);
    case EPI_F16: return ir_apply(IR_FROM_HALF, IR_F32, bits, NULL, NULL);
    default: return ir_bitcast(ir_shl_k(bits, 16), IR_F32);
    }
}

ir_value ir_as_stored(epi_type stored, ir_value value)
{
    epi_type scalar = epi_type_scalar(stored);
    if (epi_type_size(scalar) >= 4) return ir_convert(value, ir_loaded_type(scalar));
    return from_bits(scalar, to_bits(scalar, value));
}

/* ---- Pairs of f32 in one scalar ---- */

void ir_pack_pairs(ir_builder *builder)
{
    builder->packs_pairs = true;
}

static bool is_packed(const ir_builder *builder, bool is_f32, int count)
{
    return builder->packs_pairs && is_f32 && count == 2;
}

static ir_value pack(const ir_value *values)
{
    ir_value low = ir_bitcast(ir_convert(values[0], IR_F32), IR_U32);
    return ir_from_words(IR_U64, low, ir_bitcast(ir_convert(values[1], IR_F32), IR_U32));
}

static void unpack(ir_value packed, ir_value *values)
{
    for (int i = 0; i < 2; i++)
        values[i] = ir_bitcast(ir_convert(ir_shr_k(packed, 32 * i), IR_U32), IR_F32);
}

/* ---- Buffers ---- */

static ir_value part(ir_value load, int number)
{
    if (load->width <= 1) return load;
    struct ir_node model = {.opcode = IR_PART, .type = load->type, .operand = {load}};
    model.bits = (uint64_t)number;
    return ir_make(load->builder, model);
}

static bool is_known(ir_value guard, bool truth)
{
    return guard && guard->opcode == IR_CONSTANT && guard->bits == truth;
}

static struct ir_node access(ir_opcode opcode, ir_buffer buffer, epi_type scalar, ir_value index,
                             ir_value guard, int count)
{
    int size = epi_type_size(scalar), bytes = count * size;
    bool packed = is_packed(buffer.builder, scalar == EPI_F32, count);
    return (struct ir_node){
        .opcode = opcode,
        .type = packed     ? IR_U64
                : size < 4 ? IR_U32
                           : ir_loaded_type(scalar),
        .operand = {index, is_known(guard, true) ? NULL : guard},
        .bits = (uint64_t)buffer.number,
        .width = packed     ? 1
                 : size < 4 ? (int)divide_up(bytes, 4)
                            : count,
        .index_bytes = size,
        .narrow_bytes = bytes < 4 ? bytes : 0,
    };
}

void ir_load(ir_buffer buffer, epi_type stored, ir_value index, ir_value guard, int count,
             ir_value *values)
{
    epi_type scalar = epi_type_scalar(stored);
    int size = epi_type_size(scalar);
    if (count * size > WIDEST_ACCESS) {
        int half = count / 2;
        ir_load(buffer, scalar, index, guard, half, values);
        ir_load(buffer, scalar, ir_add_k(index, half), guard, half, values + half);
        return;
    }
    ir_value load = ir_make(buffer.builder, access(IR_LOAD, buffer, scalar, index, guard, count));
    if (load->type == IR_U64) {
        unpack(load, values);
        return;
    }
    for (int i = 0; i < count; i++) {
        int byte = i * size;
        if (is_known(guard, false))
            values[i] = ir_int(buffer.builder, ir_loaded_type(scalar), 0);
        else if (size >= 4)
            values[i] = part(load, i);
        else
            values[i] = from_bits(scalar, ir_shr_k(part(load, byte / 4), byte % 4 * 8));
    }
}

void ir_store(ir_buffer buffer, epi_type stored, ir_value index, ir_value guard, int count,
              const ir_value *values)
{
    epi_type scalar = epi_type_scalar(stored);
    int size = epi_type_size(scalar);
    if (is_known(guard, false)) return;
    if (count * size > WIDEST_ACCESS) {
        int half = count / 2;
        ir_store(buffer, scalar, index, guard, half, values);
        ir_store(buffer, scalar, ir_add_k(index, half), guard, half, values + half);
        return;
    }
    struct ir_node store = access(IR_STORE, buffer, scalar, index, guard, count);
    ir_value *parts = &store.operand[IR_VALUE_OPERAND];
    if (store.type == IR_U64) parts[0] = pack(values);
    for (int i = 0; i < count && store.type != IR_U64; i++) {
        if (size >= 4) {
            parts[i] = ir_convert(values[i], store.type);
            continue;
        }
        int word = i * size / 4, shift = i * size % 4 * 8;
        ir_value bits = to_bits(scalar, values[i]);
        if (count > 1 && !epi_type_is_float(scalar)) bits = ir_and_k(bits, (1 << 8 * size) - 1);
        parts[word] = shift ? ir_or(parts[word], ir_shl_k(bits, shift)) : bits;
    }
    ir_make(buffer.builder, store);
}

/* ---- Images ---- */

ir_buffer ir_new_image(ir_builder *builder, epi_type channel, int written_channels)
{
    ir_buffer image = ir_new_buffer(builder, 0);
    builder->image[image.number] = (ir_image){channel, written_channels};
    return image;
}

static struct ir_node texel_access(ir_opcode opcode, ir_buffer image, ir_value x, ir_value y)
{
    return (struct ir_node){.opcode = opcode,
                            .type = ir_loaded_type(image.builder->image[image.number].channel),
                            .operand = {x, y},
                            .bits = (uint64_t)image.number,
                            .width = 4};
}

void ir_load_texel(ir_buffer image, ir_value x, ir_value y, ir_value *values)
{
    ir_value load = ir_make(image.builder, texel_access(IR_TEXEL_LOAD, image, x, y));
    for (int i = 0; i < 4; i++) values[i] = part(load, i);
}

void ir_store_texel(ir_buffer image, ir_value x, ir_value y, const ir_value *values)
{
    struct ir_node store = texel_access(IR_TEXEL_STORE, image, x, y);
    for (int i = 0; i < 4; i++) store.operand[IR_VALUE_OPERAND + i] = ir_convert(values[i], IR_F32);
    ir_make(image.builder, store);
}

/* ---- Shared arrays ---- */

ir_shared ir_new_shared(ir_builder *builder, ir_type type, int width, int length)
{
    if (builder->shared_count == IR_MAX_SHARED) {
        ir_fail(builder, EPI_ERROR_LIMIT, "it has too many shared arrays");
        return (ir_shared){builder, 0};
    }
    bool packed = is_packed(builder, type == IR_F32, width);
    builder->shared[builder->shared_count] =
        (ir_shared_array){packed ? IR_U64 : type, packed ? 1 : width, length, packed};
    return (ir_shared){builder, builder->shared_count++};
}

static struct ir_node shared_access(ir_opcode opcode, ir_shared array, ir_value index)
{
    const ir_shared_array *shape = &array.builder->shared[array.number];
    return (struct ir_node){
        .opcode = opcode,
        .type = shape->type,
        .operand = {ir_type_bytes(index->type) == 8 ? ir_convert(index, IR_U32) : index},
        .bits = (uint64_t)array.number,
        .width = shape->width};
}

void ir_shared_load(ir_shared array, ir_value index, ir_value *values)
{
    ir_value load = ir_make(array.builder, shared_access(IR_SHARED_LOAD, array, index));
    const ir_shared_array *shape = &array.builder->shared[array.number];
    for (int i = 0; i < shape->width; i++) values[i] = part(load, i);
    if (shape->packed) unpack(load, values);
}

void ir_shared_store(ir_shared array, ir_value index, const ir_value *values)
{
    struct ir_node store = shared_access(IR_SHARED_STORE, array, index);
    bool packed = array.builder->shared[array.number].packed;
    for (int i = 0; i < store.width; i++)
        store.operand[IR_VALUE_OPERAND + i] =
            packed ? pack(values) : ir_convert(values[i], store.type);
    ir_make(array.builder, store);
}

void ir_barrier(ir_builder *builder)
{
    ir_make(builder, (struct ir_node){.opcode = IR_BARRIER});
}

void ir_buffer_barrier(ir_builder *builder)
{
    ir_make(builder, (struct ir_node){.opcode = IR_BUFFER_BARRIER});
}
