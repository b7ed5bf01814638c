/* Wisdom's text: what it says, to which plans, and what is refused. */
#include "model.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "epicycle-wisdom 1\n"
#define DEVICE "device \"model\" \"Model\" \"1.0\" \"\"\n"
#define TRANSFORM "c2c f32 n=1600 batch=8 axes=0 forward out-of-place : "
#define RADIX_8 HEADER DEVICE TRANSFORM "radix=8\n"

static int32_t radix_with(const char *wisdom)
{
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_text(context, wisdom));
    int32_t radix = forward_schedule(context, model_transform()).radix;
    epi_context_destroy(context);
    return radix;
}

/* Never change this test or its file: every release must read what the first one wrote. */
TEST(the_frozen_file_of_version_1_is_served_and_written_again)
{
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_file(context, FROZEN_WISDOM));
    const struct {
        epi_fft_desc desc;
        epi_direction direction;
        epi_placement placement;
        int32_t group_size;
    } cases[] = {
        {model_transform(), EPI_FORWARD, EPI_OUT_OF_PLACE, 256},
        {model_transform(), EPI_FORWARD, EPI_IN_PLACE, DEFAULT_GROUP_SIZE},
        {model_transform(), EPI_INVERSE, EPI_OUT_OF_PLACE, 32},
        {EPI_FFT(.rank = 1, .n = {64}, .batch = 2, .out = EPI_LAYOUT(.first = {4}, .extent = {8}),
                 .in = EPI_LAYOUT(.storage = EPI_F16, .split = 1, .distance = 200, .stride = {-3})),
         EPI_FORWARD, EPI_OUT_OF_PLACE, 33},
        {EPI_FFT(.kind = EPI_C2R, .rank = 2, .n = {6, 10}, .batch = 1, .axis_count = 2,
                 .axes = {-1, 0}),
         EPI_INVERSE, EPI_OUT_OF_PLACE, 34},
        {EPI_FFT(.kind = EPI_DCT2, .precision = EPI_F64, .rank = 2, .n = {5, 16}, .batch = 3,
                 .axis_count = 1, .axes = {1}, .scaling = EPI_SCALE_ORTHO),
         EPI_INVERSE, EPI_IN_PLACE, 35},
        {EPI_FFT(.kind = EPI_R2C, .precision = EPI_F64, .rank = 2, .n = {6, 10}, .batch = 2),
         EPI_FORWARD, EPI_IN_PLACE, 36},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        ck_assert_int_eq(
            schedule_of(context, cases[i].desc, cases[i].direction, cases[i].placement).group_size,
            cases[i].group_size);

    char frozen[2048] = "";
    FILE *file = fopen(FROZEN_WISDOM, "re");
    ck_assert(file && fread(frozen, 1, sizeof frozen - 1, file) > 0 && fclose(file) == 0);
    ck_assert_str_eq(wisdom_of(context), frozen);
    epi_context_destroy(context);
}

TEST(an_entry_serves_only_its_own_device_driver_and_settings)
{
    ck_assert_int_eq(radix_with(RADIX_8), 8);
    const model_settings usual = model;
    const char **parts[] = {&model.name, &model.version, &model.planning_key};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = "other";
        ck_assert_int_eq(radix_with(RADIX_8), DEFAULT_RADIX);
        model = usual;
    }
}

TEST(an_entry_serves_only_its_own_transform_and_later_plans)
{
    epi_context *context = open_model("off");
    epi_fft_desc others[7];
    for (int i = 0; i < COUNT_OF(others); i++) others[i] = model_transform();
    epi_plan *earlier;
    EXPECT_OK(epi_plan_fft(context, &others[0], &earlier));
    others[0].batch = 80;
    others[1].n[0] = 160;
    others[2].precision = EPI_F64;
    others[3].kind = EPI_R2C;
    others[4].in = EPI_LAYOUT(.stride = {2});
    others[5].out = EPI_LAYOUT(.split = 1);
    others[6].in = EPI_LAYOUT(.extent = {5});
    EXPECT_OK(epi_wisdom_import_text(context, RADIX_8
                                     "c2c f32 n=1600 batch=8 axes=0 inverse in-place : radix=8"));
    for (int i = 0; i < COUNT_OF(others); i++)
        ck_assert_int_eq(forward_schedule(context, others[i]).radix, DEFAULT_RADIX);

    epi_schedule *chosen = EPI_SCHEDULE();
    EXPECT_OK(epi_plan_schedule(earlier, EPI_INVERSE, EPI_IN_PLACE, chosen));
    ck_assert_int_eq(chosen->radix, DEFAULT_RADIX);
    ck_assert_int_eq(schedule_of(context, model_transform(), EPI_INVERSE, EPI_IN_PLACE).radix, 8);
    EXPECT_OK(epi_wisdom_forget(context));
    ck_assert_int_eq(forward_schedule(context, model_transform()).radix, DEFAULT_RADIX);
    epi_plan_destroy(earlier);
    epi_context_destroy(context);
}

TEST_EACH(stale_wisdom_gives_the_default_is_kept_and_is_measured_again, 4)
{
    static const char *const stale[] = {"radix=64", "radix=8 lines=2",
                                        "radix=8 of_a_later_release=1", "radix=8 banked=7"};
    char text[256];
    snprintf(text, sizeof text, HEADER DEVICE TRANSFORM "%s\n", stale[_i]);
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_text(context, text));
    epi_fft_desc desc = model_transform();
    ck_assert_int_eq(forward_schedule(context, desc).radix, DEFAULT_RADIX);
    ck_assert_str_eq(wisdom_of(context), text);
    desc.tune_seconds = 100;
    ck_assert_int_eq(forward_schedule(context, desc).radix, 16);
    epi_context_destroy(context);
}

TEST(text_as_editors_save_it_and_joined_files_mean_the_same)
{
    static const char *const texts[] = {
        "\xef\xbb\xbf"
        "epicycle-wisdom 1\r\ndevice \"model\" \"Model\" \"1.0\" \"\"\r\n" TRANSFORM
        "radix=8\r\n\r\n",
        "\n " HEADER
        "\tdevice  \"model\"\t\"Model\" \"1.0\" \"\" \n\n  c2c  f32 n=1600 batch=8 axes=0 "
        "forward out-of-place\t:  radix=8",
        HEADER DEVICE TRANSFORM "radix=2\n\xef\xbb\xbf" RADIX_8};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        epi_context *context = open_model("off");
        EXPECT_OK(epi_wisdom_import_text(context, HEADER DEVICE TRANSFORM "radix=32"));
        EXPECT_OK(epi_wisdom_import_text(context, texts[i]));
        ck_assert_str_eq(wisdom_of(context), RADIX_8);
        epi_context_destroy(context);
    }
}

TEST(damaged_text_is_refused_by_its_line_and_changes_nothing)
{
    static const char *const cases[][2] = {
        {"(fftw-3.3.10 fftw_wisdom\n", "line 1 of the text is not \"epicycle-wisdom 1\""},
        {"\nepicycle-wisdom 2\n", "line 2 of the text states a version other than 1"},
        {"\xff\xfe"
         "e",
         "UTF-16"},
        {HEADER TRANSFORM "radix=2\n", "line 2 of the text has a transform before any device"},
        {HEADER "device \"model\" \"Model\"\n", "line 2 of the text does not name a device"},
        {HEADER "device \"model\" \"Mo", "line 2 of the text has a quotation mark"},
        {HEADER DEVICE TRANSFORM "radix=2\nc2c f32 n=", "line 4 of the text is neither"},
        {HEADER DEVICE TRANSFORM "radix=-2\n", "line 3 of the text has a parameter"},
        {HEADER DEVICE TRANSFORM "radix=2,5\n", "line 3 of the text has a parameter"},
        {HEADER DEVICE TRANSFORM "radix=4294967298\n", "line 3 of the text has a parameter"},
        {HEADER DEVICE TRANSFORM "radix=2\x1b\n", "line 3 of the text has a byte"},
    };
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_text(context, RADIX_8));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_ERROR(epi_wisdom_import_text(context, cases[i][0]), EPI_ERROR_WISDOM, cases[i][1]);
        ck_assert_str_eq(wisdom_of(context), RADIX_8);
    }
    epi_context_destroy(context);
}

TEST(lines_texts_and_their_sum_have_limits)
{
    enum { MOST = 8 << 20, LINE = 4096 };
    epi_context *context = open_model("off");
    char *text = test_alloc(MOST + 2), *line = stpcpy(text, HEADER DEVICE);
    memset(line, 'x', LINE);
    EXPECT_ERROR(epi_wisdom_import_text(context, text), EPI_ERROR_WISDOM, "is neither");
    line[LINE] = 'x';
    EXPECT_ERROR(epi_wisdom_import_text(context, text), EPI_ERROR_WISDOM, "4096 bytes");
    memset(line, '\n', (size_t)(text + MOST - line));
    EXPECT_OK(epi_wisdom_import_text(context, text));
    text[MOST] = '\n';
    EXPECT_ERROR(epi_wisdom_import_text(context, text), EPI_ERROR_WISDOM, "8 MiB");
    EXPECT_ERROR(epi_wisdom_import_file(context, "/dev/zero"), EPI_ERROR_WISDOM, "8 MiB");

    for (int part = 0; part < 2; part++) {
        char *at = line;
        for (int i = 0; i < MOST / 1000 * 2 / 3; i++)
            at += sprintf(at, "%d%01000d : default\n", part, i);
        EXPECT_ERROR(epi_wisdom_import_text(context, text), part ? EPI_ERROR_WISDOM : EPI_OK,
                     part ? "together" : NULL);
    }
    free(text);
    epi_context_destroy(context);
}

TEST(a_device_name_stays_text_in_any_locale)
{
    setlocale(LC_ALL, "de_DE.UTF-8"); // NOLINT(concurrency-mt-unsafe)
    model.name = "a\" \"b\\\n" TRANSFORM "x\t\xc3\xa9  ";
    epi_context *measurer = open_model("off"), *reader = open_model("off");
    epi_fft_desc desc = model_transform();
    desc.tune_seconds = 100.5;
    forward_schedule(measurer, desc);
    ck_assert(strstr(wisdom_of(measurer), "\ndevice \"model\" \"a\\x22 \\x22b\\x5c\\x0a" TRANSFORM
                                          "x\\x09\\xc3\\xa9  \" \"1.0\" \"\"\n"));
    EXPECT_OK(epi_wisdom_import_text(reader, wisdom_of(measurer)));
    ck_assert_int_eq(forward_schedule(reader, model_transform()).radix, 16);
    epi_context_destroy(measurer);
    epi_context_destroy(reader);
}

static void *import_plan_and_forget(void *context)
{
    for (int i = 0; i < 200; i++) {
        EXPECT_OK(i % 3 ? epi_wisdom_import_text(context, RADIX_8) : epi_wisdom_forget(context));
        int32_t radix = forward_schedule(context, model_transform()).radix;
        EXPECT(radix == 8 || radix == DEFAULT_RADIX, "the radix is %d", radix);
    }
    return NULL;
}

TEST(threads_import_plan_and_forget_at_once)
{
    epi_context *context = open_model("off");
    pthread_t threads[8];
    for (int i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, import_plan_and_forget, context), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
    epi_context_destroy(context);
}
