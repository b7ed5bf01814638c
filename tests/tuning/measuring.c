/* The measuring planner, on the model backend. */
#include "model.h"

#include <math.h>
#include <string.h>

static epi_fft_desc measured(double seconds)
{
    epi_fft_desc desc = model_transform();
    desc.tune_seconds = seconds;
    return desc;
}

static bool is_default(epi_schedule schedule)
{
    return schedule.radix == DEFAULT_RADIX && schedule.group_size == DEFAULT_GROUP_SIZE &&
           schedule.first_factor == DEFAULT_FIRST_FACTOR;
}

static bool is_best(epi_schedule schedule)
{
    return schedule.radix == 16 && schedule.group_size == 256 && schedule.first_factor == 20;
}

TEST(without_a_limit_nothing_is_run)
{
    epi_context *context = open_model("off");
    ck_assert(is_default(forward_schedule(context, measured(0))) && model.runs == 0);
    ck_assert_str_eq(wisdom_of(context), "epicycle-wisdom 1\n");
    epi_context_destroy(context);
}

TEST_EACH(the_fastest_schedule_is_found_once_for_each_direction_and_placement, 2)
{
    model.run_seconds = _i ? 1e-2 : 1e-6;
    epi_context *context = open_model("off");
    ck_assert(is_best(forward_schedule(context, measured(INFINITY))));
    model.runs = 0;
    for (int i = 0; i < 8; i++)
        ck_assert(is_best(schedule_of(context, measured(i < 4 ? 0 : 100), i % 2, i / 2 % 2)));
    ck_assert_int_eq(model.runs, 0);
    epi_context_destroy(context);
}

static double reversed_in_place_or_inverse(const epi_schedule *schedule, const epi_problem *problem)
{
    if (!problem->in_place && problem->steps[1]->transform->direction == EPI_FORWARD)
        return best_cost(schedule, problem);
    return is_default(*schedule) ? 1 : 1.1;
}

TEST(a_schedule_is_kept_only_where_it_wins)
{
    model.cost = reversed_in_place_or_inverse;
    epi_context *context = open_model("off");
    ck_assert(is_best(forward_schedule(context, measured(100))));
    for (int i = 1; i < 4; i++)
        ck_assert(is_default(schedule_of(context, measured(0), i % 2, i / 2)));
    epi_context_destroy(context);
}

static double others_slightly_slower(const epi_schedule *schedule, const epi_problem *problem)
{
    (void)problem;
    return is_default(*schedule) ? 1 : 1.05;
}

TEST(noise_of_six_times_the_difference_rarely_makes_a_slower_schedule_win)
{
    enum { TRIALS = 200 };
    model.cost = others_slightly_slower;
    model.run_seconds = 1e-3;
    model.noise = 0.3;
    epi_context *context = open_model("off");
    int wrong = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        EXPECT_OK(epi_wisdom_forget(context));
        wrong += !is_default(forward_schedule(context, measured(100)));
    }
    ck_assert_int_le(wrong, TRIALS / 100);
    epi_context_destroy(context);
}

/* Nothing can say how long the first preparation and the first row take, nor cut them short. */
TEST_EACH(the_limit_is_kept_whatever_runs_and_compiling_cost, 12)
{
    model.run_seconds = (const double[]){1e-5, 1e-3, 0.05, 3}[_i % 4];
    model.prepare_seconds = (const double[]){0, 0.01, 2}[_i / 4];
    double unavoidable = model.prepare_seconds + 3 * model.run_seconds / 8;
    epi_context *context = open_model("off");
    for (int step = 0; step < 25; step++) {
        double limit = 1e-3 * pow(1.7, step), start = model.clock;
        EXPECT_OK(epi_wisdom_forget(context));
        epi_schedule chosen = forward_schedule(context, measured(limit));
        EXPECT(model.clock - start <= fmax(limit, unavoidable), "%g s were taken of %g s",
               model.clock - start, limit);
        EXPECT(best_cost(&chosen, NULL) <=
                   best_cost(EPI_SCHEDULE(.group_size = DEFAULT_GROUP_SIZE, .radix = DEFAULT_RADIX,
                                          .first_factor = DEFAULT_FIRST_FACTOR),
                             NULL),
               "a limit of %g s gave a slower schedule", limit);
    }
    epi_context_destroy(context);
}

TEST(a_search_that_was_cut_short_is_repeated_only_for_a_longer_limit)
{
    model.prepare_seconds = 0.1;
    epi_context *context = open_model("off");
    epi_schedule early = forward_schedule(context, measured(1));
    ck_assert(!is_default(early) && !is_best(early) && strstr(wisdom_of(context), "limit_ms=1000"));
    model.runs = 0;
    epi_schedule again = forward_schedule(context, measured(1));
    ck_assert(model.runs == 0 && !memcmp(&early, &again, sizeof early));
    ck_assert(is_best(forward_schedule(context, measured(100))));
    ck_assert_ptr_null(strstr(wisdom_of(context), "limit_ms"));
    epi_context_destroy(context);
}

TEST(what_is_pinned_stays_and_wisdom_is_neither_used_nor_changed)
{
    epi_context *context = open_model("off");
    epi_fft_desc desc = measured(100);
    desc.schedule = EPI_SCHEDULE(.radix = 2);
    epi_schedule chosen = forward_schedule(context, desc);
    ck_assert(chosen.radix == 2 && chosen.group_size == 256 && chosen.first_factor == 20);
    ck_assert_str_eq(wisdom_of(context), "epicycle-wisdom 1\n");

    forward_schedule(context, measured(100));
    desc = measured(0);
    desc.schedule = EPI_SCHEDULE();
    ck_assert(is_default(forward_schedule(context, desc)));
    epi_context_destroy(context);
}

TEST(a_schedule_that_does_not_compile_has_lost_and_a_lost_device_is_an_error)
{
    model.unpreparable_radix = 16;
    epi_context *context = open_model("off");
    epi_schedule chosen = forward_schedule(context, measured(100));
    ck_assert((chosen.radix == 8 || chosen.radix == 32) && chosen.group_size == 256);

    epi_plan *plan;
    epi_fft_desc desc = measured(100);
    model.run_status = EPI_ERROR_DEVICE_LOST;
    EXPECT_OK(epi_wisdom_forget(context));
    EXPECT_ERROR(epi_plan_fft(context, &desc, &plan), EPI_ERROR_DEVICE_LOST, NULL);
    ck_assert_str_eq(wisdom_of(context), "epicycle-wisdom 1\n");
    epi_context_destroy(context);
}

TEST(any_layout_is_measured_unless_it_would_crowd_memory)
{
    epi_context *context = open_model("off");
    epi_fft_desc desc = measured(100);
    desc.in = EPI_LAYOUT(.stride = {-3}, .offset = 1 << 20, .storage = EPI_F16);
    desc.out = EPI_LAYOUT(.extent = {100}, .distance = -500);
    ck_assert(is_best(schedule_of(context, desc, EPI_INVERSE, EPI_IN_PLACE)));
    model.runs = 0;
    desc.in = EPI_LAYOUT(.distance = 1 << 24);
    ck_assert(is_default(forward_schedule(context, desc)) && model.runs == 0);
    epi_context_destroy(context);
}

TEST(wrong_pins_and_limits_are_refused_by_name)
{
    epi_context *context = open_model("off");
    const struct {
        const epi_schedule *pins;
        double seconds;
        epi_status status;
        const char *words;
    } cases[] = {
        {EPI_SCHEDULE(.radix = 64), 1, EPI_ERROR_UNSUPPORTED, "radix is 64, which model cannot"},
        {EPI_SCHEDULE(.lines = 2), 0, EPI_ERROR_UNSUPPORTED, "lines is 2"},
        {EPI_SCHEDULE(.group_size = -1), 0, EPI_ERROR_ARGUMENT, "group_size is -1"},
        {EPI_SCHEDULE(.banked = 3), 0, EPI_ERROR_ARGUMENT, "banked is 3"},
        {&(epi_schedule){.radix = 4}, 0, EPI_ERROR_ARGUMENT, "schedule->size"},
        {NULL, -1, EPI_ERROR_ARGUMENT, "tune_seconds is -1"},
        {NULL, NAN, EPI_ERROR_ARGUMENT, "tune_seconds"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        epi_plan *plan;
        epi_fft_desc desc = measured(cases[i].seconds);
        desc.schedule = cases[i].pins;
        EXPECT_ERROR(epi_plan_fft(context, &desc, &plan), cases[i].status, cases[i].words);
    }
    ck_assert_int_eq(model.runs, 0);
    epi_context_destroy(context);
}
