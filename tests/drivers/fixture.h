/* A GPU module's device, driven through its own tables with no core in between. */
#ifndef EPICYCLE_TESTS_DRIVERS_FIXTURE_H
#define EPICYCLE_TESTS_DRIVERS_FIXTURE_H

#include "gpu/dialects/print.h"
#include "harness.h"

#include <string.h>

typedef struct fixture {
    const epi_driver *driver;
    gpu_device *device;
    void *queue;
} fixture;

/* The latest message of the module, or of the code that the test shares with it. */
extern _Thread_local char driver_message[1024];
const epi_services *catch_driver_messages(void);

#define DRIVER_OK(call) EXPECT((call) == EPI_OK, "%s failed: %s", #call, driver_message)
#define DRIVER_ERROR(call, status, words)                                                          \
    EXPECT((call) == (status) && strstr(driver_message, words), "%s: not %s about \"%s\" but: %s", \
           #call, #status, words, driver_message)

/* The first device of the module that EPICYCLE_BACKEND names, with one queue. */
fixture open_fixture(epi_context_options options);
void close_fixture(const fixture *on);

/* Device memory that holds `count` zero words. */
void *zeroed_words(const fixture *on, int64_t count);

/* Destroys the builder. */
gpu_kernel *finish_kernel(const fixture *on, ir_builder *builder, int group_size);

/* Sets word i of its buffer, for each thread i, to 3 * itself + parameter 0. Order matters to it.
 */
#define STEP_THREADS 64
gpu_kernel *step_kernel(const fixture *on);
epi_status launch_step(const fixture *on, void *queue, const gpu_kernel *kernel, void *memory,
                       uint32_t addend);

/* Launches and submits, as the work slots do. */
epi_status launch_now(const fixture *on, void *queue, const gpu_kernel *kernel,
                      const int64_t groups[3], gpu_binding buffer, const uint32_t *parameters);

/* Downloads `count` words and expects `value` in each. */
void expect_words(const fixture *on, void *queue, void *memory, int count, uint32_t value);

/* Small pieces of work through the public API, which check their own results. */
void transform_an_impulse(epi_context *context, int n);
void transform_in_f16(epi_context *context);
void add_and_sum(epi_context *context);

#endif
