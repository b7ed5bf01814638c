/* Finding a backend's driver: built in, or a module to load. */
#include "device/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODULE_PREFIX "libepicycle-"
#define MODULE_SUFFIX ".so"

epi_driver_entry epi_cpu_driver, epi_reference_driver;

static const struct known_backend {
    const char *name;
    epi_driver_entry *built_in; /* NULL for a module */
} known[] = {
    {"cuda", NULL},
    {"vulkan", NULL},
    {"opencl", NULL},
    {"cpu", epi_cpu_driver},
    {"reference", epi_reference_driver},
};

static char library_folder[PATH_MAX];

/* At load time, because the loader's path may be relative to a directory that the program leaves.
 */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info self;
    if (dladdr(library_folder, &self) && realpath(self.dli_fname, library_folder))
        *strrchr(library_folder, '/') = '\0';
    else
        library_folder[0] = '\0';
}

static const struct known_backend *find_known(const char *name)
{
    for (int i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(known[i].name, name)) return &known[i];
    return NULL;
}

/* Takes the next folder off the path. Relative ones would lead to the working directory. */
static bool next_folder(const char **path, char folder[PATH_MAX])
{
    while (*path && **path) {
        const char *start = *path;
        size_t length = strcspn(start, ":");
        *path += length + (start[length] == ':');
        if (*start != '/' || length >= PATH_MAX) continue;
        snprintf(folder, PATH_MAX, "%.*s", (int)length, start);
        return true;
    }
    return false;
}

static bool module_in(const char *folder, const char *name, char file[PATH_MAX])
{
    return *folder &&
           snprintf(file, PATH_MAX, "%s/" MODULE_PREFIX "%s" MODULE_SUFFIX, folder, name) <
               PATH_MAX &&
           access(file, F_OK) == 0;
}

static epi_status find_module(const char *name, const char *path, char file[PATH_MAX])
{
    char folder[PATH_MAX];
    while (next_folder(&path, folder))
        if (module_in(folder, name, file)) return EPI_OK;
    if (module_in(library_folder, name, file)) return EPI_OK;
    if (find_known(name))
        return FAIL(EPI_ERROR_MODULE_MISSING,
                    "the module " MODULE_PREFIX "%s" MODULE_SUFFIX
                    " is not in %s or in an absolute "
                    "folder of EPICYCLE_DRIVER_PATH; build Epicycle with -D%s=enabled",
                    name, library_folder, name);
    return FAIL(EPI_ERROR_BACKEND,
                "unknown backend \"%s\"; use cuda, opencl, vulkan, cpu or reference, or name the "
                "absolute folder of " MODULE_PREFIX "%s" MODULE_SUFFIX " in EPICYCLE_DRIVER_PATH",
                name, name);
}

/* The loader maps segments without comparing them to the file's size, and the process then dies of
 * SIGBUS in a module that was cut short. */
static bool is_truncated(const char *file)
{
    FILE *stream = fopen(file, "rbe");
    if (!stream) return false;
    struct stat status;
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool truncated = false;
    if (!fstat(fileno(stream), &status) && fread(&header, sizeof header, 1, stream) == 1 &&
        !memcmp(header.e_ident, ELFMAG, SELFMAG) && !fseek(stream, (long)header.e_phoff, SEEK_SET))
        for (int i = 0; i < header.e_phnum && fread(&segment, sizeof segment, 1, stream) == 1; i++)
            truncated |= segment.p_offset + segment.p_filesz > (uint64_t)status.st_size;
    fclose(stream);
    return truncated;
}

static epi_status open_module(const char *file, epi_driver_entry **entry)
{
    if (is_truncated(file))
        return FAIL(EPI_ERROR_MODULE_DAMAGED, "the module %s is cut short; install it again", file);
    void *module = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        return FAIL(EPI_ERROR_MODULE_DAMAGED, "cannot load the module %s: %s", file, dlerror());
    *entry = (epi_driver_entry *)dlsym(module, "epicycle_driver");
    if (*entry) return EPI_OK;
    dlclose(module);
    return FAIL(EPI_ERROR_MODULE_DAMAGED, "%s is not a driver: it lacks epicycle_driver()", file);
}

static bool has_needed_slots(const epi_driver *d)
{
    bool work = d->device_count && d->device_info && d->device_open && d->device_close && d->plan &&
                d->exec && d->plan_destroy;
    bool memory = d->memory_destroy && d->upload && d->download && d->copy && d->queue_create &&
                  d->queue_destroy && d->queue_finish && d->queue_wait && d->event_create &&
                  d->event_destroy && d->event_record && d->event_wait && d->event_poll;
    bool native = d->device_adopt && d->adopt && d->expose && d->memory_create &&
                  (d->native_api != EPI_NATIVE_CUDA || (d->address_space && d->queue_borrow)) &&
                  (d->native_api != EPI_NATIVE_VULKAN || d->queue_restart);
    return work && (memory || !d->memory_create) && (native || !d->native_api);
}

static epi_status adopt_table(const char *origin, const epi_driver *table, epi_driver *driver)
{
    if (!table) return FAIL(EPI_ERROR_MODULE_DAMAGED, "the module %s gave no driver table", origin);
    if (table->abi != EPI_DRIVER_ABI)
        return FAIL(EPI_ERROR_MODULE_VERSION,
                    "the module %s has driver ABI %" PRIu32 ", and this library has %d; rebuild it "
                    "against this library's headers",
                    origin, table->abi, EPI_DRIVER_ABI);
    *driver = (epi_driver){0};
    memcpy(driver, table, table->size < sizeof *driver ? table->size : sizeof *driver);
    if (has_needed_slots(driver)) return EPI_OK;
    return FAIL(EPI_ERROR_MODULE_DAMAGED, "the driver table of %s lacks slots that it needs",
                origin);
}

epi_status load_driver(const char *name, const char *path, epi_driver *driver)
{
    const struct known_backend *ours = find_known(name);
    if (ours && ours->built_in) return adopt_table(name, ours->built_in(&driver_services), driver);
    char file[PATH_MAX];
    epi_driver_entry *entry;
    TRY(find_module(name, path, file));
    TRY(open_module(file, &entry));
    return adopt_table(file, entry(&driver_services), driver);
}

epi_status check_backend_exists(const char *name, const char *path)
{
    char file[PATH_MAX];
    return find_known(name) ? EPI_OK : find_module(name, path, file);
}

static void add_backend(backend_list *list, const char *name, size_t length)
{
    if (list->count == MAX_BACKENDS || length == 0 || length >= BACKEND_NAME_BYTES) return;
    backend_choice choice = {.device = ANY_DEVICE};
    memcpy(choice.name, name, length);
    for (int i = 0; i < list->count; i++)
        if (!strcmp(list->choice[i].name, choice.name)) return;
    list->choice[list->count++] = choice;
}

void list_gpu_backends(backend_list *list)
{
    list->count = 0;
    for (int i = 0; i < COUNT_OF(known); i++)
        if (!known[i].built_in) add_backend(list, known[i].name, strlen(known[i].name));
}

void list_backends(const char *path, backend_list *list)
{
    list->count = 0;
    for (int i = 0; i < COUNT_OF(known); i++)
        add_backend(list, known[i].name, strlen(known[i].name));
    char folder[PATH_MAX];
    while (next_folder(&path, folder)) {
        DIR *files = opendir(folder);
        if (!files) continue;
        for (const struct dirent *file; (file = readdir(files));) {
            if (strncmp(file->d_name, MODULE_PREFIX, strlen(MODULE_PREFIX)) != 0) continue;
            const char *name = file->d_name + strlen(MODULE_PREFIX);
            size_t length = backend_name_length(name);
            if (!strcmp(name + length, MODULE_SUFFIX)) add_backend(list, name, length);
        }
        closedir(files);
    }
}
