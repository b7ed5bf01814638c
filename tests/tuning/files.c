/* Wisdom's files: the one in the cache, and those that are named. */
#include "folder.h"
#include "model.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEADER "epicycle-wisdom 1\n"
#define ELSEWHERE HEADER "device \"a\" \"b\" \"c\" \"d\"\nsome transform : some_parameter=1\n"
#define OTHER_USER 65534

static void write_file(const char *path, const char *text)
{
    int file = creat(path, 0600);
    ck_assert(write(file, text, strlen(text)) == (ssize_t)strlen(text) && close(file) == 0);
}

static const char *read_file(const char *path)
{
    static char text[1 << 16];
    int file = open(path, O_RDONLY);
    ssize_t bytes = read(file, text, sizeof text - 1);
    EXPECT(bytes >= 0 && close(file) == 0, "cannot read %s", path);
    text[bytes] = '\0';
    return text;
}

/* In a context of its own: 16 once it has been measured. */
static int32_t radix_of(const char *cache_dir, int64_t batch, double tune_seconds)
{
    epi_context *context = open_model(cache_dir);
    epi_fft_desc desc = model_transform();
    desc.batch = batch;
    desc.tune_seconds = tune_seconds;
    int32_t radix = forward_schedule(context, desc).radix;
    epi_context_destroy(context);
    return radix;
}

TEST(what_is_measured_serves_later_contexts_and_other_entries_stay)
{
    const char *root = enter_new_folder();
    ck_assert(radix_of(root, 1, 0) == DEFAULT_RADIX && count_files("*") == 0);
    write_file("wisdom", ELSEWHERE);
    ck_assert_int_eq(radix_of(root, 1, 100), 16);
    ck_assert(radix_of(root, 1, 0) == 16 && radix_of("off", 1, 0) == DEFAULT_RADIX);
    ck_assert(strstr(read_file("wisdom"), ELSEWHERE) && count_files("*") == 1);
}

TEST(the_file_is_read_when_the_context_opens_and_not_for_each_plan)
{
    const char *root = enter_new_folder();
    epi_context *before = open_model(root);
    radix_of(root, 8, 100);
    epi_context *after = open_model(root);
    ck_assert_int_eq(forward_schedule(before, model_transform()).radix, DEFAULT_RADIX);
    EXPECT_OK(epi_wisdom_import_file(before, NULL));
    ck_assert_int_eq(unlink("wisdom"), 0);
    ck_assert_int_eq(forward_schedule(before, model_transform()).radix, 16);
    ck_assert_int_eq(forward_schedule(after, model_transform()).radix, 16);
    epi_context_destroy(before);
    epi_context_destroy(after);
}

TEST(the_default_folder_follows_the_environment_and_off_writes_nothing)
{
    const char *root = enter_new_folder();
    ck_assert(unsetenv("EPICYCLE_CACHE_DIR") == 0 && setenv("XDG_CACHE_HOME", "relative", 1) == 0);
    ck_assert_int_eq(setenv("HOME", "relative", 1), 0);
    ck_assert(radix_of(NULL, 1, 100) == 16 && radix_of("Off", 1, 100) == 16);
    ck_assert(radix_of("/dev/null/cache", 1, 100) == 16 && count_files("*") == 0);
    umask(0);
    ck_assert(setenv("HOME", root, 1) == 0 && radix_of(NULL, 1, 100) == 16);
    ck_assert(count_files(".cache/epicycle/wisdom") == 1 && radix_of(NULL, 1, 0) == 16);
    ck_assert(setenv("XDG_CACHE_HOME", root, 1) == 0 && radix_of(NULL, 1, 100) == 16);
    ck_assert_int_eq(count_files("epicycle/wisdom"), 1);
    ck_assert(setenv("EPICYCLE_CACHE_DIR", root, 1) == 0 && radix_of(NULL, 1, 100) == 16);
    ck_assert_int_eq(count_files("wisdom"), 1);

    epi_context *context = open_model("off");
    EXPECT_ERROR(epi_wisdom_export_file(context, NULL), EPI_ERROR_FILE, "is off");
    epi_context_destroy(context);
    ck_assert_int_eq(setenv("EPICYCLE_CACHE_DIR", "relative", 1), 0);
    EXPECT_ERROR(epi_context_create(NULL, &context), EPI_ERROR_ARGUMENT, "absolute");
}

TEST_EACH(a_cached_file_that_others_could_have_written_is_left_alone, 5)
{
    if (_i == 2 && geteuid() != 0) SKIP("only root can give a file away");
    const char *root = enter_new_folder();
    radix_of(root, 1, 100);
    switch (_i) {
    case 0: ck_assert_int_eq(chmod("wisdom", 0620), 0); break;
    case 1: ck_assert_int_eq(chmod("wisdom", 0602), 0); break;
    case 2: ck_assert_int_eq(chown("wisdom", OTHER_USER, -1), 0); break;
    case 3: ck_assert(rename("wisdom", "target") == 0 && symlink("target", "wisdom") == 0); break;
    default: ck_assert(unlink("wisdom") == 0 && mkfifo("wisdom", 0600) == 0);
    }
    ck_assert(radix_of(root, 1, 0) == DEFAULT_RADIX && radix_of(root, 2, 100) == 16);
    ck_assert(_i == 4 || !strstr(read_file("wisdom"), "batch=2"));
}

TEST(a_damaged_file_stops_no_plan_and_is_never_written_over)
{
    static const char damaged[] = ELSEWHERE "half a li";
    const char *root = enter_new_folder();
    write_file("wisdom", damaged);
    ck_assert_int_eq(radix_of(root, 1, 100), 16);
    epi_context *context = open_model(root);
    EXPECT_ERROR(epi_wisdom_import_file(context, NULL), EPI_ERROR_WISDOM, "line 4 of /");
    EXPECT_ERROR(epi_wisdom_export_file(context, "wisdom"), EPI_ERROR_WISDOM, "line 4 of wisdom");
    ck_assert_str_eq(read_file("wisdom"), damaged);
    ck_assert_int_eq(truncate("wisdom", sizeof ELSEWHERE - 1), 0);
    ck_assert_int_eq(truncate("wisdom", 4096), 0); /* zeros, as a crash may leave */
    EXPECT_ERROR(epi_wisdom_import_file(context, NULL), EPI_ERROR_WISDOM, "not printable");
    epi_context_destroy(context);
}

TEST(an_export_keeps_links_and_modes_and_names_what_it_cannot_write)
{
    enter_new_folder();
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_text(context, ELSEWHERE));
    write_file("target", "");
    ck_assert(chmod("target", 0664) == 0 && symlink("target", "link") == 0);
    EXPECT_OK(epi_wisdom_export_file(context, "link"));
    struct stat status;
    ck_assert(stat("target", &status) == 0 && (status.st_mode & 0777) == 0664);
    ck_assert_str_eq(read_file("target"), ELSEWHERE);

    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    EXPECT_ERROR(epi_wisdom_export_file(context, "pipe"), EPI_ERROR_FILE, "not a plain file");
    EXPECT_ERROR(epi_wisdom_export_file(context, "no/such"), EPI_ERROR_FILE, "write no/such");
    EXPECT_ERROR(epi_wisdom_import_file(context, "none"), EPI_ERROR_FILE, "read none");
    EXPECT_ERROR(epi_wisdom_import_file(context, "."), EPI_ERROR_FILE, "read .");
    epi_context_destroy(context);
}

TEST(a_full_disk_leaves_the_earlier_file_whole_and_no_other)
{
    enter_new_folder();
    write_file("earlier", HEADER);
    epi_context *context = open_model("off");
    EXPECT_OK(epi_wisdom_import_text(context, ELSEWHERE));
    struct rlimit usual;
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &usual) == 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof HEADER, usual.rlim_max});
    epi_status old = epi_wisdom_export_file(context, "earlier");
    epi_status new = epi_wisdom_export_file(context, "new");
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(old == EPI_ERROR_FILE && new == EPI_ERROR_FILE &&count_files("*") == 1);
    ck_assert_str_eq(read_file("earlier"), HEADER);
    epi_context_destroy(context);
}

TEST(a_writer_that_never_lets_go_stops_no_plan)
{
    const char *root = enter_new_folder();
    write_file("wisdom", ELSEWHERE);
    int holder = open("wisdom", O_RDONLY);
    ck_assert(flock(holder, LOCK_EX) == 0 && radix_of(root, 1, 100) == 16 && close(holder) == 0);
    ck_assert_str_eq(read_file("wisdom"), ELSEWHERE);
}

TEST(processes_that_share_a_file_lose_nothing)
{
    enum { PROCESSES = 4, EACH = 10 };
    enter_new_folder();
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0) continue;
        for (int i = 0; i < EACH; i++) {
            epi_context *context = open_model("off");
            char text[128];
            snprintf(text, sizeof text, ELSEWHERE "process %d entry %d : default", process, i);
            if (epi_wisdom_import_text(context, text) ||
                epi_wisdom_export_file(context, "wisdom") ||
                epi_wisdom_import_file(context, "wisdom"))
                _exit(1);
            epi_context_destroy(context);
        }
        _exit(0);
    }
    for (int i = 0, status = 0; i < PROCESSES; i++) ck_assert(wait(&status) > 0 && status == 0);
    int entries = 0;
    for (const char *at = read_file("wisdom"); (at = strstr(at, "\nprocess ")); at++) entries++;
    ck_assert(entries == PROCESSES * EACH && count_files("*") == 1);
}
