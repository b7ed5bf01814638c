/* Each module passes buffers, parameters and grids to a kernel as target.h says, and holds it
 * to the device's limits. */
#include "fixture.h"

#include <stdlib.h>

static const int64_t one_group[3] = {1, 1, 1};

/* 31 words and one buffer's offset are the most that Vulkan's push constants hold. */
static const int parameter_counts[] = {1, 31, 32, 200};

TEST_EACH(each_launch_keeps_its_own_parameters, COUNT_OF(parameter_counts))
{
    enum { LAUNCHES = 20 };
    int count = parameter_counts[_i];
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    ir_builder *builder = ir_create();
    ir_buffer out = ir_new_buffer(builder, 0);
    for (int i = 0; i < count; i++) {
        ir_value word = ir_parameter(builder, IR_U32, i);
        ir_store(out, EPI_U32, ir_int(builder, IR_I32, i), NULL, 1, &word);
    }
    gpu_kernel *kernel = finish_kernel(&on, builder, 1);

    void *memory = zeroed_words(&on, LAUNCHES * count);
    uint32_t parameters[GPU_MAX_PARAMETERS], words[LAUNCHES * GPU_MAX_PARAMETERS];
    for (int launch = 0; launch < LAUNCHES; launch++) {
        for (int i = 0; i < count; i++) parameters[i] = launch * count + i;
        gpu_binding row = {{memory, 4 * launch * count}, 0, 4 * count};
        DRIVER_OK(gpu_launch(on.device, on.queue, kernel, one_group, &row, parameters));
    }
    DRIVER_OK(on.driver->download(on.queue, words, (epi_ref){memory, 0}, 4 * LAUNCHES * count));
    for (int i = 0; i < LAUNCHES * count; i++)
        EXPECT(words[i] == (uint32_t)i, "word %d is %u", i, words[i]);
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}

/* Bound and, in Vulkan, by address; with the bytes below the origin, around it and well above it.
 */
TEST_EACH_IF(a_grid_of_three_axes_writes_about_any_origin, 6, _i < 3 || on_backend("vulkan"))
{
    enum { THREADS = 4, X = 5, Y = 3, Z = 2, COUNT = THREADS * X * Y * Z, ORIGIN = 333, ALL = 999 };
    const int firsts[] = {-300, -7, 400}, first = firsts[_i % 3];
    bool by_address = _i >= 3;
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    if (by_address && !on.device->caps.has_addresses) SKIP("the device has no buffer addresses");
    ir_builder *builder = ir_create();
    ir_buffer out = ir_new_buffer(builder, by_address ? IR_BY_ADDRESS : 0);
    ir_value group = ir_add(ir_mul_k(ir_group_id(builder, 2), Y), ir_group_id(builder, 1));
    group = ir_add(ir_mul_k(group, X), ir_group_id(builder, 0));
    ir_value index = ir_add(ir_mul_k(group, THREADS), ir_thread_id(builder));
    ir_value place = ir_add(ir_convert(index, IR_I32), ir_parameter(builder, IR_I32, 0));
    ir_value word = ir_add_k(index, 1);
    ir_store(out, EPI_U32, place, NULL, 1, &word);
    gpu_kernel *kernel = finish_kernel(&on, builder, THREADS);

    void *memory = zeroed_words(&on, ALL);
    gpu_binding range = {{memory, 4 * ORIGIN}, 4 * first, 4 * (first + COUNT)};
    uint32_t parameter = first, words[ALL];
    DRIVER_OK(launch_now(&on, on.queue, kernel, (int64_t[]){X, Y, Z}, range, &parameter));
    DRIVER_OK(on.driver->download(on.queue, words, (epi_ref){memory, 0}, sizeof words));
    for (int i = 0; i < ALL; i++) {
        int thread = i - ORIGIN - first;
        uint32_t expected = thread >= 0 && thread < COUNT ? thread + 1 : 0;
        EXPECT(words[i] == expected, "word %d is %u, not %u", i, words[i], expected);
    }
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}

/* Each thread reads, at the far end of shared memory, what its mirror image wrote. */
static gpu_kernel *mirror_kernel(const fixture *on, int threads, int length, bool has_barrier)
{
    ir_builder *builder = ir_create();
    ir_buffer out = ir_new_buffer(builder, 0);
    ir_shared array = ir_new_shared(builder, IR_U32, 1, length);
    ir_value thread = ir_thread_id(builder), word = NULL;
    ir_shared_store(array, ir_add_k(thread, length - threads), &thread);
    if (has_barrier) ir_barrier(builder);
    ir_shared_load(array, ir_sub(ir_like(thread, length - 1), thread), &word);
    word = ir_add(word, thread);
    ir_store(out, EPI_U32, thread, NULL, 1, &word);
    return finish_kernel(on, builder, threads);
}

static void *run_mirror(const fixture *on, int threads, bool has_barrier)
{
    int length = (int)(on->device->caps.shared_bytes / 4);
    gpu_kernel *kernel = mirror_kernel(on, threads, length, has_barrier);
    gpu_binding out = {{zeroed_words(on, threads), 0}, 0, 4 * threads};
    DRIVER_OK(launch_now(on, on->queue, kernel, one_group, out, (uint32_t[]){0}));
    return out.origin.memory;
}

TEST(the_largest_group_can_use_all_shared_memory)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    int threads = on.device->caps.max_group_size;
    void *memory = run_mirror(&on, threads, true);
    expect_words(&on, on.queue, memory, threads, threads - 1);
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}

/* Each thread uses -x on both sides of a barrier, which Intel's OpenCL for CPUs gets wrong. */
TEST(negated_values_outlast_a_barrier)
{
    enum { THREADS = 64 };
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    ir_builder *builder = ir_create();
    ir_buffer data = ir_new_buffer(builder, 0);
    ir_shared array = ir_new_shared(builder, IR_F32, 1, THREADS);
    ir_value thread = ir_thread_id(builder), x, mirrored;
    ir_load(data, EPI_F32, thread, NULL, 1, &x);
    ir_value negated = ir_neg(x);
    ir_shared_store(array, thread, &negated);
    ir_barrier(builder);
    ir_shared_load(array, ir_sub(ir_like(thread, THREADS - 1), thread), &mirrored);
    ir_store(data, EPI_F32, thread, NULL, 1, &(ir_value){ir_fma(negated, x, mirrored)});

    float values[THREADS];
    for (int i = 0; i < THREADS; i++) values[i] = (float)i;
    gpu_binding all = {.high = sizeof values};
    DRIVER_OK(gpu_table_create(on.device, values, sizeof values, &all.origin.memory));
    DRIVER_OK(launch_now(&on, on.queue, finish_kernel(&on, builder, THREADS), one_group, all,
                         (uint32_t[]){0}));
    DRIVER_OK(on.driver->download(on.queue, values, all.origin, sizeof values));
    for (int i = 0; i < THREADS; i++) ck_assert_float_eq(values[i], -i * i - (THREADS - 1 - i));
    gpu_table_destroy(on.device, all.origin.memory);
    close_fixture(&on);
}

/* Oclgrind is given this one, to show that it is looking. */
TEST_IF(a_deliberate_race, getenv("OCLGRIND_DATA_RACES"))
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    gpu_table_destroy(on.device, run_mirror(&on, 8, false));
    close_fixture(&on);
}

TEST(lowered_limits_bind_kernels_and_launches)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS(.shared_bytes = 1024, .binding_bytes = 256,
                                                  .grid_limit = 3, .subgroup_size = 64));
    const gpu_caps *caps = &on.device->caps;
    ck_assert(!caps->has_addresses && !caps->runs_on_cpu && caps->subgroup_size == 64);
    gpu_kernel *kernel = step_kernel(&on), *refused = NULL;
    void *memory = zeroed_words(&on, 2 * STEP_THREADS);
    gpu_binding fits = {{memory, 0}, 0, 256}, too_long = {{memory, 4}, -4, 256};
    uint32_t addend = 5;
    DRIVER_ERROR(launch_now(&on, on.queue, kernel, (int64_t[]){1, 1, 4}, fits, &addend),
                 EPI_ERROR_LIMIT, "4 work-groups along axis 2");
    DRIVER_ERROR(launch_now(&on, on.queue, kernel, one_group, too_long, &addend), EPI_ERROR_LIMIT,
                 "260 bytes");
    gpu_source greedy = {.text = "", .group_size = 1, .shared_bytes = 1025, .parameter_count = 1};
    DRIVER_ERROR(gpu_kernel_get(on.device, &greedy, &refused), EPI_ERROR_LIMIT, "1025 bytes");

    DRIVER_OK(launch_now(&on, on.queue, kernel, one_group, fits, &addend));
    expect_words(&on, on.queue, memory, STEP_THREADS, addend);
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}

TEST(options_cannot_raise_a_limit)
{
    epi_context *context = NULL;
    EXPECT_ERROR(epi_context_create(&EPI_CONTEXT_OPTIONS(.shared_bytes = 1 << 30), &context),
                 EPI_ERROR_LIMIT, "shared_bytes is 1073741824");
    EXPECT_ERROR(epi_context_create(&EPI_CONTEXT_OPTIONS(.binding_bytes = INT64_MAX), &context),
                 EPI_ERROR_LIMIT, "binding_bytes");
    EXPECT_ERROR(epi_context_create(&EPI_CONTEXT_OPTIONS(.subgroup_size = 48), &context),
                 EPI_ERROR_LIMIT, "power of two");
}

TEST(a_kernel_that_does_not_compile_is_an_error_and_harms_nothing)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    gpu_source wrong = {.text = "deliberately wrong", .group_size = 1, .parameter_count = 1};
    gpu_kernel *kernel = NULL;
    DRIVER_ERROR(gpu_kernel_get(on.device, &wrong, &kernel), EPI_ERROR_DRIVER, "kernel");
    void *memory = zeroed_words(&on, STEP_THREADS);
    DRIVER_OK(launch_step(&on, on.queue, step_kernel(&on), memory, 7));
    expect_words(&on, on.queue, memory, STEP_THREADS, 7);
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}
