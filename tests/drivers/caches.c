/* The kernel caches in memory and on disk, on a device that only counts what it is asked for. */
#include "fixture.h"
#include "folder.h"
#include "gpu/runtime/disk_cache.h"
#include "gpu/runtime/kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OTHER_USER 65534

static int compiled, alive;
static bool refuses_next_binary;
static const char *root;

/* A binary is a copy of its source. */
static epi_status compile(const gpu_device *device, const gpu_source *source, gpu_binary *binary)
{
    (void)device;
    compiled++;
    *binary = (gpu_binary){strdup(source->text), strlen(source->text) + 1};
    return EPI_OK;
}

static epi_status create(gpu_device *device, const gpu_source *source, const gpu_binary *binary,
                         void **kernel)
{
    EXPECT(binary->bytes == strlen(source->text) + 1 && strcmp(binary->data, source->text) == 0,
           "the binary of \"%s\" is not what was compiled", source->text);
    bool refuses = refuses_next_binary;
    refuses_next_binary = false;
    if (refuses) return EPI_ERROR_DRIVER;
    alive++;
    *kernel = device;
    return EPI_OK;
}

static void destroy(gpu_device *device, void *kernel)
{
    EXPECT(kernel == device, "this is not a kernel");
    alive--;
}

static void open_device(gpu_device *device, const char *identity, const char *cache_dir)
{
    static const gpu_target target = {
        .compile = compile, .kernel_create = create, .kernel_destroy = destroy};
    catch_driver_messages();
    *device = (gpu_device){.target = &target};
    snprintf(device->identity, sizeof device->identity, "%s", identity);
    DRIVER_OK(gpu_device_init(device, &EPI_CONTEXT_OPTIONS(.cache_dir = cache_dir)));
}

static gpu_kernel *get_kernel(gpu_device *device, int number)
{
    char text[32];
    snprintf(text, sizeof text, "kernel %d", number);
    gpu_kernel *kernel = NULL;
    DRIVER_OK(gpu_kernel_get(device, &(gpu_source){.text = text}, &kernel));
    return kernel;
}

/* How often a newly opened device runs its compiler for this kernel. */
static int compiles(const char *identity, const char *cache_dir, int number)
{
    int before = compiled;
    gpu_device device;
    open_device(&device, identity, cache_dir);
    gpu_kernel_put(&device, get_kernel(&device, number));
    gpu_device_release(&device);
    return compiled - before;
}

/* The entry of a cache in `root` that holds kernel 0 alone. */
static const char *first_entry(void)
{
    static char path[64];
    root = enter_new_folder();
    ck_assert_int_eq(compiles("a", root, 0), 1);
    ck_assert_int_eq(compiles("a", root, 0), 0);
    glob_t files = list_files("kernels/*");
    ck_assert_int_eq(files.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", files.gl_pathv[0]);
    globfree(&files);
    return path;
}

TEST(memory_keeps_held_and_recent_kernels_and_a_bounded_number_of_others)
{
    gpu_device device;
    open_device(&device, "a", "off");
    gpu_kernel *held = get_kernel(&device, -1);
    for (int i = 1; i <= 3 * GPU_MAX_IDLE_KERNELS; i++) {
        gpu_kernel_put(&device, get_kernel(&device, i));
        gpu_kernel_put(&device, get_kernel(&device, 0));
    }
    ck_assert_int_eq(alive, GPU_MAX_IDLE_KERNELS + 1);
    ck_assert_ptr_eq(get_kernel(&device, -1), held);
    ck_assert_int_eq(compiled, 3 * GPU_MAX_IDLE_KERNELS + 2);
    gpu_device_release(&device);
    ck_assert_int_eq(alive, 0);
}

TEST(an_entry_serves_only_its_own_source_and_device)
{
    const char *entry = first_entry();
    ck_assert_int_eq(compiles("b", root, 0), 1);
    ck_assert_int_eq(compiles("a", root, 1), 1);
    ck_assert_int_eq(compiles("a", root, 0), 0);

    /* As if their names' hashes had collided. */
    glob_t files = list_files("kernels/*");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        if (strcmp(files.gl_pathv[i], entry) == 0) continue;
        ck_assert_int_eq(rename(files.gl_pathv[i], entry), 0);
        ck_assert_int_eq(compiles("a", root, 0), 1);
    }
    ck_assert_int_eq(files.gl_pathc, 3);
    globfree(&files);
}

TEST(damage_to_any_byte_or_the_length_costs_one_compile)
{
    const char *entry = first_entry();
    struct stat whole;
    ck_assert_int_eq(stat(entry, &whole), 0);
    for (off_t at = 0; at < whole.st_size; at++) {
        char byte = 0;
        int file = open(entry, O_RDWR);
        EXPECT(pread(file, &byte, 1, at) == 1, "cannot read %s", entry);
        byte ^= 1;
        EXPECT(pwrite(file, &byte, 1, at) == 1 && close(file) == 0, "cannot write %s", entry);
        EXPECT(compiles("a", root, 0) == 1, "a flip in byte %d went unseen", (int)at);
        EXPECT(truncate(entry, at) == 0 && compiles("a", root, 0) == 1, "a cut went unseen");
    }
    ck_assert(truncate(entry, 2 * DISK_CACHE_BYTES) == 0 && compiles("a", root, 0) == 1);
    ck_assert_int_eq(compiles("a", root, 0), 0);
}

TEST(a_binary_that_the_driver_refuses_is_compiled_again)
{
    first_entry();
    refuses_next_binary = true;
    ck_assert_int_eq(compiles("a", root, 0), 1);
}

TEST_EACH(nothing_is_read_that_others_can_write, 4)
{
    const char *entry = first_entry();
    ck_assert_int_eq(chmod(_i % 2 ? entry : "kernels", _i < 2 ? 0720 : 0702), 0);
    ck_assert_int_eq(compiles("a", root, 0), 1);
}

TEST_EACH(nothing_is_read_that_another_user_owns, 2)
{
    if (geteuid() != 0) SKIP("only root can give a file away");
    const char *entry = first_entry();
    ck_assert_int_eq(chown(_i ? entry : "kernels", OTHER_USER, -1), 0);
    ck_assert_int_eq(compiles("a", root, 0), 1);
}

TEST(a_read_only_folder_is_read_and_left_alone)
{
    ck_assert(chmod(first_entry(), 0444) == 0 && chmod(root, 0755) == 0);
    ck_assert_int_eq(chmod("kernels", 0555), 0);
    uid_t user = geteuid();
    ck_assert_int_eq(seteuid(user == 0 ? OTHER_USER : user), 0); /* no mode holds root back */
    int old = compiles("a", root, 0), new = compiles("a", root, 1) + compiles("a", root, 1);
    ck_assert(seteuid(user) == 0 && chmod("kernels", 0700) == 0);
    ck_assert(old == 0 && new == 2 && count_files("kernels/*") == 1);
}

TEST(a_folder_that_is_off_relative_or_impossible_is_not_used)
{
    root = enter_new_folder();
    static const char *const folders[] = {"off", "relative", "/dev/null/cache"};
    for (int i = 0; i < COUNT_OF(folders); i++)
        ck_assert_int_eq(compiles("a", folders[i], 0) + compiles("a", folders[i], 0), 2);
    ck_assert_int_eq(count_files("*"), 0);
}

TEST(the_folder_stays_bounded_and_loses_its_oldest_entries_alone)
{
    enum { BINARY_BYTES = 1000, MOST = 40 * BINARY_BYTES, STORED = 100 };
    static char bytes[BINARY_BYTES];
    const char *oldest = first_entry();
    const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    ck_assert_int_eq(close(creat("kernels/notes", 0600)), 0);
    ck_assert_int_eq(utimensat(AT_FDCWD, "kernels/notes", long_ago, 0), 0);
    ck_assert_int_eq(utimensat(AT_FDCWD, oldest, long_ago, 0), 0);

    disk_cache *cache = disk_cache_open(root, "a", MOST);
    for (int i = 0; i < STORED; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        disk_cache_store(cache, text, &(gpu_binary){bytes, sizeof bytes});
        ck_assert_int_le(count_files("kernels/*"), MOST / BINARY_BYTES);
    }
    disk_cache_close(cache);
    ck_assert_int_ge(count_files("kernels/*"), MOST / BINARY_BYTES * 3 / 4);
    ck_assert(access(oldest, F_OK) != 0 && access("kernels/notes", F_OK) == 0);
}

TEST(processes_share_a_folder)
{
    enum { PROCESSES = 4, KERNELS = 100 };
    root = enter_new_folder();
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0) continue;
        for (int number = 0; number < KERNELS; number++) compiles("a", root, number);
        _exit(0);
    }
    for (int i = 0, status = 0; i < PROCESSES; i++) ck_assert(wait(&status) > 0 && status == 0);
    for (int number = 0; number < KERNELS; number++) compiles("a", root, number);
    ck_assert_int_eq(compiled, 0);
    ck_assert_int_eq(count_files("kernels/*"), KERNELS);
}
