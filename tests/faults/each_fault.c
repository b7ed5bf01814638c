/* Each allocation and each call to a driver fails in turn. The call that meets the fault gives an
 * error, the context goes on to give right results, and nothing is left at its end. */
#include "folder.h"
#include "injector.h"
#include "scenarios.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a program does about a failed call. */
typedef enum response { TRY_AGAIN, START_AFRESH } response;

typedef struct campaign {
    const scenario *script;
    response response;
    bool has_kernel_cache;
    float *expected[INPUT_COUNT];
    int attempts, in_library, in_driver, absorbed;
} campaign;

/* A call can do without a worker thread, without pinning the caller's memory, and without the
 * kernel cache. */
static void expect_fault_reported(campaign *c, const char *fault, epi_status status, bool wraps)
{
    bool is_driver_call = fnmatch("*[A-Z]*", fault, 0) == 0;
    bool may_absorb =
        wraps || !strcmp(fault, "pthread_create") || (c->has_kernel_cache && !is_driver_call);
    ++*(is_driver_call ? &c->in_driver : &c->in_library);
    c->absorbed += status == EPI_OK;
    if (status == EPI_OK && may_absorb) return;
    epi_status expected = strcmp(fault, "cuInit") ? EPI_ERROR_MEMORY : EPI_ERROR_NO_DEVICE;
    EXPECT(status == expected && *epi_last_error(), "a failure of %s gave %s: %s", fault,
           epi_status_name(status), epi_last_error());
}

/* Sets *was_struck if the step met a fault. */
static epi_status attempt(campaign *c, scene *s, int index, bool *was_struck)
{
    int input = c->attempts++ % INPUT_COUNT;
    bool is_last = index == step_count(c->script) - 1;
    if (is_last) scene_set_input(s, input);
    const epi_buffer *wrapped = s->wrapped;
    epi_set_last_error("");
    injector_arm(NO_MEMORY);
    epi_status status = c->script->steps[index](s);
    const char *fault = injector_disarm();
    *was_struck |= fault != NULL;
    if (fault)
        expect_fault_reported(c, fault, status, s->wrapped != wrapped);
    else
        EXPECT(status == EPI_OK, "step %d failed with no fault: %s", index, epi_last_error());
    EXPECT(status != EPI_OK || !is_last || result_matches(s, c->expected[input]),
           "the result is wrong, and %s failed", fault ? fault : "nothing");
    return status;
}

static void *run_campaign(void *argument)
{
    campaign *c = argument;
    for (int i = 0; i < INPUT_COUNT; i++) c->expected[i] = expected_result(c->script, i);
    scene s = scene_create(c->script);
    EXPECT_OK(scene_open(&s, NULL));
    for (bool was_struck = true; was_struck; scene_clear(&s)) {
        was_struck = false;
        for (int index = 0; index < step_count(c->script);) {
            if (attempt(c, &s, index, &was_struck) == EPI_OK)
                index++;
            else if (c->response == START_AFRESH)
                break;
        }
    }
    scene_destroy(&s);
    for (int i = 0; i < INPUT_COUNT; i++) free(c->expected[i]);
    return NULL;
}

/* On a thread of its own, because the library keeps a little for each thread until that ends. A
 * kernel cache starts empty, so that kernels are both compiled and found there. */
static void run_to_the_end(void *(*run)(void *), campaign *c, const char *name)
{
    setenv("EPICYCLE_CACHE_DIR", c->has_kernel_cache ? enter_new_folder() : "off", 1);
    injector_install();
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, c), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    expect_no_leak();
    printf("FAULTS %s: %d allocations, %d calls to the driver, %d absorbed\n", name, c->in_library,
           c->in_driver, c->absorbed);
}

TEST_EACH(a_scenario, 2 * scenarios_to_run())
{
    campaign c = {&scenarios[_i / 2], .response = (response)(_i % 2)};
    const char *backend = getenv("EPICYCLE_BACKEND");
    c.has_kernel_cache = c.response == TRY_AGAIN && backend &&
                         (!strcmp(backend, "cuda") || !strcmp(backend, "vulkan"));
    run_to_the_end(run_campaign, &c, c.script->name);
}

static void *open_contexts(void *argument)
{
    campaign *c = argument;
    for (;;) {
        epi_context *context;
        epi_set_last_error("");
        injector_arm(NO_MEMORY);
        epi_status status = epi_context_create(&EPI_CONTEXT_OPTIONS(.validate = EPI_ON), &context);
        const char *fault = injector_disarm();
        EXPECT((status == EPI_OK) == (context != NULL), "a failure gave a context");
        epi_context_destroy(context);
        expect_no_leak();
        if (!fault) {
            EXPECT_OK(status);
            return NULL;
        }
        expect_fault_reported(c, fault, status, false);
    }
}

/* The first attempts meet the work that a process does once, which must then be tried again. */
TEST(opening_a_context)
{
    campaign c = {0};
    run_to_the_end(open_contexts, &c, "opening a context");
    ck_assert_int_gt(c.in_library, 0);
}
