/* The objects and arrays of a scenario, and its right result. */
#include "scenarios.h"

#include <stdlib.h>
#include <string.h>

const scenario *find_scenario(const char *name)
{
    for (int i = 0; i < SCENARIO_COUNT; i++)
        if (!strcmp(scenarios[i].name, name)) return &scenarios[i];
    ck_abort_msg("no scenario is called %s", name);
}

int step_count(const scenario *script)
{
    int count = 0;
    while (count < MAX_STEPS && script->steps[count]) count++;
    return count;
}

scene scene_create(const scenario *script)
{
    scene s = {script, .floats = script->floats ? script->floats : SCENE_FLOATS};
    s.in = test_alloc(s.floats * (int64_t)sizeof(float));
    s.out = test_alloc(s.floats * (int64_t)sizeof(float));
    return s;
}

epi_status scene_open(scene *s, const char *backend)
{
    const scenario *script = s->script;
    return epi_context_create(
        &EPI_CONTEXT_OPTIONS(.backend = backend, .validate = script->validate,
                             .threads = script->threads ? script->threads : 1),
        &s->context);
}

/* The queues go last, so that whatever a failure left on them meets the end of its objects. */
void scene_clear(scene *s)
{
    epi_buffer_destroy(s->guest.buffer);
    epi_queue_destroy(s->guest.queue);
    epi_context_destroy(s->guest.context);
    epi_stream_destroy(s->stream);
    epi_plan_destroy(s->plan);
    epi_buffer_destroy(s->device);
    epi_buffer_destroy(s->pinned);
    epi_buffer_destroy(s->wrapped);
    epi_event_destroy(s->event);
    epi_queue_destroy(s->queue);
    epi_queue_destroy(s->other_queue);
    *s = (scene){s->script, s->context, .floats = s->floats, .in = s->in, .out = s->out};
}

void scene_destroy(scene *s)
{
    scene_clear(s);
    epi_context_destroy(s->context);
    free(s->in);
    free(s->out);
}

void scene_set_input(scene *s, int input)
{
    random_source random = {(uint64_t)input};
    for (int64_t i = 0; i < s->floats; i++)
        s->in[i] = i < SCENE_FLOATS ? (float)random_unit(&random) : 0;
    memset(s->out, 0, s->floats * sizeof(float));
}

float *expected_result(const scenario *script, int input)
{
    scene s = scene_create(script);
    EXPECT_OK(scene_open(&s, "reference"));
    scene_set_input(&s, input);
    for (int i = 0; i < step_count(script); i++) EXPECT_OK(script->steps[i](&s));
    scene_clear(&s);
    float *result = s.out;
    s.out = NULL;
    scene_destroy(&s);
    return result;
}

/* Accuracy has tests of its own: this tells a result from what is none. */
bool result_matches(const scene *s, const float *expected)
{
    double error = 0, norm = 0;
    for (int64_t i = 0; i < s->floats; i++) {
        error += (s->out[i] - expected[i]) * (s->out[i] - expected[i]);
        norm += expected[i] * expected[i];
    }
    return error < 1e-10 * norm;
}

int scenarios_to_run(void)
{
    const char *backend = getenv("EPICYCLE_BACKEND");
    bool compiles_slowly = backend && (!strcmp(backend, "opencl") || !strcmp(backend, "vulkan"));
    return compiles_slowly && !is_full_run() ? BASIC_SCENARIOS : SCENARIO_COUNT;
}
