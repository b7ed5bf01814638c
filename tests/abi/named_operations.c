/* Each operation's own function is the operation of that name. The conformance tests go by number.
 */
#include "harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { N = 12, BYTES = N * 8 };

typedef const epi_view *view;
typedef epi_status unary(epi_queue *, view, view, const epi_op_options *);
typedef epi_status binary(epi_queue *, view, view, view, const epi_op_options *);
typedef epi_status ternary(epi_queue *, view, view, view, view, const epi_op_options *);

static epi_status call_by_name(epi_queue *queue, const epi_op_info *info, const view *in, view out)
{
    char name[64];
    snprintf(name, sizeof name, "epi_%s%s", info->name, strcmp(info->name, "copy") ? "" : "_view");
    void *function = dlsym(RTLD_DEFAULT, name);
    EXPECT(function, "there is no %s", name);
    if (info->input_count == 1) return ((unary *)function)(queue, in[0], out, NULL);
    if (info->input_count == 2) return ((binary *)function)(queue, in[0], in[1], out, NULL);
    return ((ternary *)function)(queue, in[0], in[1], in[2], out, NULL);
}

static void compare(epi_op op, const epi_op_info *info, epi_type type)
{
    _Alignas(8) char inputs[EPI_MAX_OPERANDS][BYTES], by_name[BYTES] = {0}, by_number[BYTES] = {0};
    epi_queue *queue = epi_context_queue(test_context());
    epi_view views[EPI_MAX_OPERANDS];
    random_source random = {op};
    for (int i = 0; i < EPI_MAX_OPERANDS; i++) {
        double values[2 * N];
        for (int k = 0; k < 2 * N; k++) values[k] = 9 * random_unit(&random);
        views[i] = *EPI_ARRAY(type, inputs[i], N);
        EXPECT_OK(epi_convert(queue, EPI_ARRAY(type == EPI_CF32 ? EPI_CF64 : EPI_F64, values, N),
                              &views[i], NULL));
        if (op == EPI_OP_RAMP) views[i] = *EPI_CONSTANT(2 + i);
    }
    const view in[] = {&views[0], &views[1], &views[2]};
    const epi_type result = epi_op_result_type(op, type);
    const int count = info->kind == EPI_OP_KIND_REDUCTION ? 1 : N;
    EXPECT_OK(call_by_name(queue, info, in, EPI_ARRAY(result, by_name, count)));
    EXPECT_OK(
        epi_apply(queue, op, in, info->input_count, EPI_ARRAY(result, by_number, count), NULL));
    EXPECT(!memcmp(by_name, by_number, BYTES), "epi_%s differs on %s", info->name,
           epi_type_name(type));
}

TEST(each_function_gives_what_its_number_does)
{
    static const epi_type types[] = {EPI_I16, EPI_F32, EPI_CF32};
    for (epi_op op = EPI_OP_SQR; (int)op <= epi_op_count(); op++) {
        epi_op_info info = EPI_OP_INFO();
        EXPECT_OK(epi_op_describe(op, &info));
        /* Those that take plain numbers are called by name in the tests of movement. */
        if (info.kind == EPI_OP_KIND_MOVEMENT && info.input_count > 1) continue;
        int tried = 0;
        for (int i = 0; i < COUNT_OF(types); i++)
            if (info.types >> types[i] & 1) compare(op, &info, types[i]), tried++;
        EXPECT(tried, "%s takes none of the types", info.name);
    }
}
