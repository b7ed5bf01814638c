/* Each module keeps work in order within and across queues, however much of it is in flight. */
#include "fixture.h"
#include "gpu/runtime/kernel.h"

#include <pthread.h>
#include <stdlib.h>

/* More than any module keeps command buffers or lanes for. */
#define STEPS 150
#define QUEUES 6

static uint32_t after_steps(int steps)
{
    uint32_t word = 0;
    for (int i = 0; i < steps; i++) word = 3 * word + i;
    return word;
}

/* One event is handed from queue to queue, through a queue that does nothing else. */
TEST(an_event_carries_order_round_many_queues)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    gpu_kernel *kernel = step_kernel(&on);
    void *memory = zeroed_words(&on, STEP_THREADS), *queues[QUEUES], *event = NULL;
    for (int i = 0; i < QUEUES; i++) DRIVER_OK(on.driver->queue_create(on.device, &queues[i]));
    DRIVER_OK(on.driver->event_create(on.device, &event));
    for (int i = 0; i < STEPS; i++) {
        void *queue = queues[i % QUEUES];
        if (i > 0) DRIVER_OK(on.driver->queue_wait(queue, event));
        DRIVER_OK(launch_step(&on, queue, kernel, memory, i));
        DRIVER_OK(on.driver->event_record(event, queue));
        DRIVER_OK(on.driver->queue_wait(on.queue, event));
        DRIVER_OK(on.driver->event_record(event, on.queue));
    }
    for (int complete = 0; !complete; sched_yield())
        DRIVER_OK(on.driver->event_poll(event, &complete));
    expect_words(&on, queues[0], memory, STEP_THREADS, after_steps(STEPS));

    for (int i = 0; i < QUEUES; i++) {
        DRIVER_OK(on.driver->queue_finish(queues[i]));
        on.driver->queue_destroy(queues[i]);
    }
    on.driver->event_destroy(event);
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}

static void *step_on_own_queue(void *shared)
{
    const fixture *on = shared;
    gpu_kernel *kernel = step_kernel(on);
    void *memory = zeroed_words(on, STEP_THREADS), *queue = NULL;
    DRIVER_OK(on->driver->queue_create(on->device, &queue));
    for (int i = 0; i < STEPS; i++) DRIVER_OK(launch_step(on, queue, kernel, memory, i));
    expect_words(on, queue, memory, STEP_THREADS, after_steps(STEPS));
    DRIVER_OK(on->driver->queue_finish(queue));
    on->driver->queue_destroy(queue);
    gpu_table_destroy(on->device, memory);
    return kernel;
}

TEST(threads_build_and_launch_one_kernel_at_once)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    pthread_t threads[QUEUES];
    void *kernels[QUEUES];
    for (int i = 0; i < QUEUES; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, step_on_own_queue, &on), 0);
    for (int i = 0; i < QUEUES; i++) pthread_join(threads[i], &kernels[i]);
    for (int i = 0; i < QUEUES; i++) ck_assert_ptr_eq(kernels[i], kernels[0]);
    close_fixture(&on);
}

/* The data passes through every pair of kinds of memory, and is longer than any staging ring. */
TEST(transfers_keep_every_byte_at_odd_offsets)
{
    enum { BYTES = (9 << 20) + 4321, OFFSET = 13, KINDS = 4 };
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    unsigned char *data = test_alloc(BYTES), *result = test_alloc(BYTES);
    random_source source = {1};
    for (int i = 0; i < BYTES; i++) data[i] = (unsigned char)random_bits(&source);
    epi_allocation memory[KINDS];
    for (int i = 0; i < KINDS; i++) {
        memory[i] = (epi_allocation){.kind = i < 2 ? EPI_ALLOCATE_DEVICE : EPI_ALLOCATE_PINNED,
                                     .bytes = BYTES + KINDS * OFFSET};
        DRIVER_OK(on.driver->memory_create(on.device, &memory[i]));
    }

    const int path[] = {0, 1, 2, 3, 0};
    epi_ref last = {memory[0].memory, 1};
    DRIVER_OK(on.driver->upload(on.queue, last, data, BYTES));
    for (int i = 1; i < COUNT_OF(path); i++) {
        epi_ref next = {memory[path[i]].memory, i * OFFSET};
        DRIVER_OK(on.driver->copy(on.queue, next, last, BYTES));
        last = next;
    }
    for (int i = 1; i < KINDS; i++) on.driver->memory_destroy(on.device, memory[i].memory);
    DRIVER_OK(on.driver->download(on.queue, result, last, BYTES));
    ck_assert(memcmp(data, result, BYTES) == 0);

    on.driver->memory_destroy(on.device, memory[0].memory);
    free(data);
    free(result);
    close_fixture(&on);
}

TEST(destroying_a_kernel_spares_its_queued_launches)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    void *memory = zeroed_words(&on, STEP_THREADS);
    gpu_kernel *kernel = step_kernel(&on);
    gpu_binding words = {{memory, 0}, 0, 4 * STEP_THREADS};
    for (uint32_t i = 0; i < 3; i++)
        DRIVER_OK(gpu_launch(on.device, on.queue, kernel, (int64_t[]){1, 1, 1}, &words, &i));
    gpu_kernel_cache_destroy(on.device);
    DRIVER_OK(gpu_kernel_cache_create(on.device));
    expect_words(&on, on.queue, memory, STEP_THREADS, after_steps(3));
    gpu_table_destroy(on.device, memory);
    close_fixture(&on);
}
