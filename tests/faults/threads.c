/* Many threads on one context. These are the tests that ThreadSanitizer watches. */
#include "scenarios.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 16
#define ROUNDS 2 /* the second round's threads take over the first's queues and scratch */

typedef struct crowd {
    epi_context *context;
    const scenario *script; /* of `shared` */
    epi_plan *shared;
    float *expected[SCENARIO_COUNT];
    pthread_barrier_t start;
} crowd;

typedef struct member {
    pthread_t thread;
    crowd *all;
    int number;
} member;

static void run_members(crowd *all, void *(*work)(void *))
{
    member members[THREADS];
    pthread_barrier_init(&all->start, NULL, THREADS);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++) {
            members[i] = (member){.all = all, .number = round * THREADS + i};
            ck_assert_int_eq(pthread_create(&members[i].thread, NULL, work, &members[i]), 0);
        }
        for (int i = 0; i < THREADS; i++) pthread_join(members[i].thread, NULL);
    }
    pthread_barrier_destroy(&all->start);
}

static scene join_in(crowd *all, const scenario *script)
{
    scene s = scene_create(script);
    s.context = all->context;
    scene_set_input(&s, 0);
    pthread_barrier_wait(&all->start);
    return s;
}

static void check_and_leave(scene *s, const float *expected)
{
    EXPECT(result_matches(s, expected), "%s: the result is wrong", s->script->name);
    s->context = NULL;
    scene_destroy(s);
}

/* Threads come in pairs, so that they ask for the same kernels as well as for others. */
static void *play_a_scenario(void *argument)
{
    const member *self = argument;
    for (int turn = 0; turn < 2; turn++) {
        int index = (self->number / 2 + turn * THREADS) % scenarios_to_run();
        scene s = join_in(self->all, &scenarios[index]);
        for (int i = 0; i < step_count(s.script); i++) EXPECT_OK(s.script->steps[i](&s));
        check_and_leave(&s, self->all->expected[index]);
    }
    return NULL;
}

TEST(sixteen_plan_run_and_destroy)
{
    crowd all = {0};
    for (int i = 0; i < scenarios_to_run(); i++)
        all.expected[i] = expected_result(&scenarios[i], 0);
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = 3), &all.context));
    run_members(&all, play_a_scenario);
    epi_context_destroy(all.context);
    for (int i = 0; i < scenarios_to_run(); i++) free(all.expected[i]);
}

static void *run_the_shared_plan(void *argument)
{
    crowd *all = ((member *)argument)->all;
    scene s = join_in(all, all->script);
    s.plan = all->shared;
    EXPECT_OK(s.script->steps[step_count(s.script) - 1](&s));
    s.plan = NULL;
    check_and_leave(&s, all->expected[0]);
    return NULL;
}

/* The first has yet to make its variant, the last wants cpu's pool, and none is prepared. */
static const char *const shared[] = {"a transform of pointers", "a pipeline in turn",
                                     "many rows on threads"};

TEST_EACH(sixteen_run_one_plan, scenarios_to_run() == SCENARIO_COUNT ? COUNT_OF(shared) : 1)
{
    scene s = scene_create(find_scenario(shared[_i]));
    EXPECT_OK(scene_open(&s, NULL));
    EXPECT_OK(s.script->steps[0](&s));
    crowd all = {s.context, s.script, s.plan, {expected_result(s.script, 0)}};
    run_members(&all, run_the_shared_plan);
    free(all.expected[0]);
    scene_destroy(&s);
}

static void *open_a_context(void *argument)
{
    crowd *all = ((member *)argument)->all;
    scene s = join_in(all, all->script);
    EXPECT_OK(scene_open(&s, NULL));
    for (int i = 0; i < step_count(s.script); i++) EXPECT_OK(s.script->steps[i](&s));
    epi_context_destroy(s.context);
    check_and_leave(&s, all->expected[0]);
    return NULL;
}

TEST(sixteen_open_contexts)
{
    crowd all = {.script = find_scenario("transfers")};
    all.expected[0] = expected_result(all.script, 0);
    run_members(&all, open_a_context);
    free(all.expected[0]);
}
