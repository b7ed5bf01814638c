/* Opens a module's device for the driver tests, and builds their small kernels. */
#include "fixture.h"
#include "gpu/slots.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

_Thread_local char driver_message[1024];

static void keep_message(const char *message)
{
    snprintf(driver_message, sizeof driver_message, "%s", message);
}

const epi_services *catch_driver_messages(void)
{
    static const epi_services services = {sizeof services, keep_message};
    support_init(&services);
    return &services;
}

static const epi_driver *load_module(void)
{
    const char *backend = getenv("EPICYCLE_BACKEND");
    EXPECT(backend, "set EPICYCLE_BACKEND to cuda, opencl or vulkan");
    char name[64];
    snprintf(name, sizeof name, "libepicycle-%s.so", backend);
    void *module = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    EXPECT(module, "%s", dlerror());
    return ((epi_driver_entry *)dlsym(module, "epicycle_driver"))(catch_driver_messages());
}

fixture open_fixture(epi_context_options options)
{
    fixture on = {.driver = load_module()};
    int32_t count = 0;
    void *device = NULL;
    options.cache_dir = "off";
    DRIVER_OK(on.driver->device_count(&count));
    DRIVER_OK(on.driver->device_open(0, &options, &device));
    DRIVER_OK(on.driver->queue_create(device, &on.queue));
    on.device = device;
    return on;
}

void close_fixture(const fixture *on)
{
    DRIVER_OK(on->driver->queue_finish(on->queue));
    on->driver->queue_destroy(on->queue);
    on->driver->device_close(on->device);
}

void *zeroed_words(const fixture *on, int64_t count)
{
    int64_t bytes = count * (int64_t)sizeof(uint32_t);
    void *zeros = test_alloc(bytes), *memory = NULL;
    DRIVER_OK(gpu_table_create(on->device, zeros, bytes, &memory));
    free(zeros);
    return memory;
}

gpu_kernel *finish_kernel(const fixture *on, ir_builder *builder, int group_size)
{
    gpu_source source = {0};
    gpu_kernel *kernel = NULL;
    DRIVER_OK(gpu_print(builder, &on->device->caps, group_size, &source));
    DRIVER_OK(gpu_kernel_get(on->device, &source, &kernel));
    free(source.text);
    ir_destroy(builder);
    return kernel;
}

gpu_kernel *step_kernel(const fixture *on)
{
    ir_builder *builder = ir_create();
    ir_buffer words = ir_new_buffer(builder, 0);
    ir_value thread = ir_thread_id(builder), word = NULL;
    ir_load(words, EPI_U32, thread, NULL, 1, &word);
    word = ir_add(ir_mul_k(word, 3), ir_parameter(builder, IR_U32, 0));
    ir_store(words, EPI_U32, thread, NULL, 1, &word);
    return finish_kernel(on, builder, STEP_THREADS);
}

epi_status launch_step(const fixture *on, void *queue, const gpu_kernel *kernel, void *memory,
                       uint32_t addend)
{
    gpu_binding words = {{memory, 0}, 0, STEP_THREADS * sizeof addend};
    return launch_now(on, queue, kernel, (int64_t[]){1, 1, 1}, words, &addend);
}

epi_status launch_now(const fixture *on, void *queue, const gpu_kernel *kernel,
                      const int64_t groups[3], gpu_binding buffer, const uint32_t *parameters)
{
    return gpu_submit(queue, gpu_launch(on->device, queue, kernel, groups, &buffer, parameters));
}

void expect_words(const fixture *on, void *queue, void *memory, int count, uint32_t value)
{
    int64_t bytes = count * (int64_t)sizeof value;
    uint32_t *words = test_alloc(bytes);
    DRIVER_OK(on->driver->download(queue, words, (epi_ref){memory, 0}, bytes));
    for (int i = 0; i < count; i++)
        EXPECT(words[i] == value, "word %d is %u, not %u", i, words[i], value);
    free(words);
}

void transform_an_impulse(epi_context *context, int n)
{
    float(*data)[2] = test_alloc(n * (int64_t)sizeof *data);
    data[1][0] = 1;
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {n}, .batch = 1), &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    for (int k = 0; k < n; k++) {
        const double angle = -2 * M_PI * k / n;
        EXPECT(hypot(data[k][0] - cos(angle), data[k][1] - sin(angle)) < 1e-5, "bin %d is wrong",
               k);
    }
    epi_plan_destroy(plan);
    free(data);
}

/* Half precision shows in the error, which single precision would make a thousand times smaller. */
void transform_in_f16(epi_context *context)
{
    enum { N = 240 };
    float data[N][2] = {[1] = {1, 0}};
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context,
                           &EPI_FFT(.rank = 1, .n = {N}, .batch = 1, .precision = EPI_F16,
                                    .in = EPI_LAYOUT(.storage = EPI_F32),
                                    .out = EPI_LAYOUT(.storage = EPI_F32)),
                           &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    double worst = 0;
    for (int k = 0; k < N; k++) {
        const double angle = -2 * M_PI * k / N;
        worst = fmax(worst, hypot(data[k][0] - cos(angle), data[k][1] - sin(angle)));
    }
    EXPECT(worst > 1e-5 && worst < 4e-3, "the error is %g", worst);
    epi_plan_destroy(plan);
}

void add_and_sum(epi_context *context)
{
    enum { COUNT = 100000 };
    float *x = test_alloc(COUNT * sizeof *x), total = 0;
    for (int i = 0; i < COUNT; i++) x[i] = (float)(i % 4);
    epi_queue *queue = epi_context_queue(context);
    const epi_view *all = EPI_ARRAY(EPI_F32, x, COUNT);
    EXPECT_OK(epi_add(queue, all, all, all, NULL));
    EXPECT_OK(epi_sum(queue, all, EPI_ARRAY(EPI_F32, &total, 1), NULL));
    ck_assert_float_eq(total, 3 * COUNT);
    free(x);
}
