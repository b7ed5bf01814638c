/* Choosing a backend, loading modules, and validation mode, which needs a driver that is wrong. */
#include "harness.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *test_modules(void)
{
    const char *folder = getenv("TEST_MODULES");
    EXPECT(folder, "TEST_MODULES does not name the folder of the test drivers");
    return folder;
}

static epi_device_info opened;

static epi_status open_from(const char *backend, const char *path)
{
    epi_context *context;
    epi_status status =
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = backend, .driver_path = path), &context);
    ck_assert((status == EPI_OK) == (context != NULL));
    opened = EPI_DEVICE_INFO();
    if (context) EXPECT_OK(epi_context_device(context, &opened));
    epi_context_destroy(context);
    return status;
}

static void expect_opens(const char *backend, const char *name, int index)
{
    EXPECT_OK(open_from(backend, test_modules()));
    ck_assert_str_eq(opened.backend, name);
    ck_assert_int_eq(opened.index, index);
}

TEST(names_devices_and_lists)
{
    expect_opens("Reference", "reference", 0);
    expect_opens("wrong", "wrong", 1);
    expect_opens("WRONG:0", "wrong", 0);
    expect_opens(" future , wrong:7,reference, wrong", "reference", 0);
}

TEST(options_come_before_the_environment)
{
    setenv("EPICYCLE_BACKEND", "wrong", 1);
    setenv("EPICYCLE_DRIVER_PATH", test_modules(), 1);
    EXPECT_OK(open_from(NULL, NULL));
    ck_assert_str_eq(opened.backend, "wrong");
    expect_opens("reference", "reference", 0);
}

TEST(the_default_is_never_a_software_gpu)
{
    setenv("EPICYCLE_BACKEND", "", 1);
    EXPECT_OK(open_from(NULL, NULL));
    ck_assert(opened.kind > EPI_DEVICE_SOFTWARE || !strcmp(opened.backend, "cpu"));
}

TEST(wrong_backend_strings)
{
    static const char *const malformed[] = {",",      "cpu,",   "cpu:",           "cpu:-1",
                                            "cpu:1x", "../cpu", "cpu:99999999999"};
    for (int i = 0; i < COUNT_OF(malformed); i++)
        EXPECT_ERROR(open_from(malformed[i], NULL), EPI_ERROR_BACKEND, "malformed");
    EXPECT_ERROR(open_from("cdua", NULL), EPI_ERROR_BACKEND, "unknown backend \"cdua\"");
    EXPECT_ERROR(open_from("reference,cdua", NULL), EPI_ERROR_BACKEND, "unknown backend \"cdua\"");
    EXPECT_ERROR(open_from("reference:1", NULL), EPI_ERROR_NO_DEVICE, "no device 1");
}

TEST_EACH(wrong_variables, 4)
{
    static const char *const names[] = {"EPICYCLE_THREADS", "EPICYCLE_CPU_ISA", "EPICYCLE_VALIDATE",
                                        "EPICYCLE_LOG"};
    setenv(names[_i], "lots", 1);
    EXPECT_ERROR(open_from("reference", NULL), EPI_ERROR_ARGUMENT, names[_i]);
}

TEST(modules_of_another_version_or_without_slots)
{
    EXPECT_ERROR(open_from("future", test_modules()), EPI_ERROR_MODULE_VERSION, "driver ABI 2");
    EXPECT_ERROR(open_from("partial", test_modules()), EPI_ERROR_MODULE_DAMAGED, "lacks slots");
}

TEST(modules_are_not_looked_for_in_the_working_directory)
{
    ck_assert_int_eq(chdir(test_modules()), 0);
    EXPECT_ERROR(open_from("wrong", NULL), EPI_ERROR_BACKEND, "unknown backend");
    EXPECT_ERROR(open_from("wrong", ".::"), EPI_ERROR_BACKEND, "absolute folder");
}

/* The first `kept` bytes of a sound module: none, part of its header, and part of its code. */
TEST_EACH(damaged_modules, 3)
{
    static char bytes[5000];
    static const size_t kept[] = {0, 40, sizeof bytes};
    char folder[] = "/tmp/epicycle-test-XXXXXX", file[PATH_MAX];
    snprintf(file, sizeof file, "%s/libepicycle-wrong.so", test_modules());
    FILE *sound = fopen(file, "rb");
    ck_assert(sound && fread(bytes, sizeof bytes, 1, sound) == 1 && !fclose(sound));
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(file, sizeof file, "%s/libepicycle-vulkan.so", folder);
    FILE *damaged = fopen(file, "wb");
    ck_assert(damaged && fwrite(bytes, 1, kept[_i], damaged) == kept[_i] && !fclose(damaged));
    epi_status status = open_from("vulkan", folder);
    unlink(file);
    rmdir(folder);
    EXPECT_ERROR(status, EPI_ERROR_MODULE_DAMAGED, file);
}

static void list_into(void *user, const epi_device_info *info, const char *problem)
{
    fprintf(user, "%s:%d %s\n", info->backend, info->index, problem ? "cannot start" : info->name);
}

TEST(devices_are_listed_with_the_backends_that_cannot_start)
{
    char text[4096];
    FILE *list = fmemopen(text, sizeof text, "w");
    ck_assert_ptr_nonnull(list);
    EXPECT_OK(
        epi_list_devices(&EPI_CONTEXT_OPTIONS(.driver_path = test_modules()), list_into, list));
    fclose(list);
    ck_assert(strstr(text, "wrong:0 test device\nwrong:1 test device\n"));
    ck_assert(strstr(text, "future:0 cannot start\n"));
    ck_assert(strstr(text, "reference:0 the reference"));
}

TEST(validation_mode_names_the_worst_index)
{
    setenv("EPICYCLE_VALIDATE", "1", 1);
    epi_context *context;
    epi_plan *plan;
    EXPECT_OK(epi_context_create(
        &EPI_CONTEXT_OPTIONS(.backend = "wrong", .driver_path = test_modules()), &context));
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {2}, .batch = 3), &plan));
    float in[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, out[12];
    EXPECT_OK(epi_run(plan, epi_context_queue(context), 1,
                      EPI_RUN(.slot = {EPI_VIEW(.host = in), EPI_VIEW(.host = out)})));
    EXPECT_ERROR(epi_exec_host(plan, EPI_FORWARD, in, out), EPI_ERROR_VALIDATION, "index [1, 1]");
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}
