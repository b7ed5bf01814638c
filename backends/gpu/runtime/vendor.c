/* Shields the program from what vendors' drivers and compilers do to a process. */
#include "gpu/runtime/vendor.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#define LEAST_STACK_BYTES ((size_t)4 << 20)
#define OWN_STACK_BYTES ((size_t)16 << 20)

/* ---- Signal handlers ---- */

/* Calls may overlap, so the first to start saves the handlers and the last to end restores them. */
static struct {
    pthread_mutex_t lock;
    int calls;
    struct sigaction action[NSIG];
} saved = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct link_map *library_of(const void *address)
{
    Dl_info info;
    struct link_map *map = NULL;
    return dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

static bool is_llvm(const struct link_map *library)
{
    void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) return false;
    bool defines_it = library_of(dlsym(handle, "LLVMContextCreate")) == library;
    dlclose(handle);
    return defines_it;
}

/* Another thread of the program may have installed a handler too, and that one must stay. A
 * vendor's is in a library that was loaded after this module, or in an LLVM that was there already.
 */
static bool is_vendors(void (*handler)(int))
{
    const struct link_map *library = library_of((void *)handler), *own = library_of(&saved);
    if (!library) return false;
    for (const struct link_map *earlier = library->l_prev; earlier; earlier = earlier->l_prev)
        if (earlier == own) return true;
    return is_llvm(library);
}

static void save_handlers(void)
{
    pthread_mutex_lock(&saved.lock);
    if (saved.calls++ == 0)
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &saved.action[number]);
    pthread_mutex_unlock(&saved.lock);
}

static void restore_handlers(void)
{
    pthread_mutex_lock(&saved.lock);
    saved.calls--;
    for (int number = 1; number < NSIG && saved.calls == 0; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != saved.action[number].sa_handler && is_vendors(now.sa_handler))
            sigaction(number, &saved.action[number], NULL);
    }
    pthread_mutex_unlock(&saved.lock);
}

/* ---- The stack ---- */

/* Zero on a stack that the thread library does not know, such as a fiber's. */
static size_t free_stack_bytes(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    size_t below = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return below < bytes ? below : 0;
}

typedef struct vendor_call {
    gpu_vendor_task *task;
    void *argument;
    epi_status status;
    char error[SUPPORT_TEXT_BYTES];
} vendor_call;

static void *run_on_own_thread(void *argument)
{
    vendor_call *call = argument;
    support_redirect_errors(call->error);
    call->status = call->task(call->argument);
    return NULL;
}

static epi_status call_on_large_stack(gpu_vendor_task *task, void *argument)
{
    vendor_call call = {task, argument, .status = EPI_OK};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, OWN_STACK_BYTES);
    int failure = pthread_create(&thread, &attributes, run_on_own_thread, &call);
    pthread_attr_destroy(&attributes);
    if (failure) return FAIL(EPI_ERROR_MEMORY, "out of host memory for the compiler's thread");
    pthread_join(thread, NULL);
    return call.status == EPI_OK ? EPI_OK : FAIL(call.status, "%s", call.error);
}

/* LLVM also gives the calling thread a stack for its signal handlers. */
static epi_status call_here(gpu_vendor_task *task, void *argument)
{
    stack_t for_signals;
    bool is_known = sigaltstack(NULL, &for_signals) == 0;
    epi_status status = task(argument);
    if (is_known) sigaltstack(&for_signals, NULL);
    return status;
}

epi_status gpu_call_vendor(gpu_vendor_task *task, void *argument)
{
    save_handlers();
    epi_status status = free_stack_bytes() >= LEAST_STACK_BYTES
                            ? call_here(task, argument)
                            : call_on_large_stack(task, argument);
    restore_handlers();
    return status;
}

/* ---- Device files ---- */

int gpu_has_device_file(void)
{
    /* Mainline Linux has all GPUs in /dev/dri. The others are the vendors' own kernel drivers:
     * NVIDIA's and Tegra's, AMD's, WSL's, and those of Mali, Adreno, PowerVR and Vivante. */
    static const char *const prefixes[] = {"dri", "nvidia", "nvgpu", "nvhost", "kfd",
                                           "dxg", "mali",   "kgsl",  "pvr",    "galcore"};
    DIR *folder = opendir("/dev");
    bool found = !folder;
    for (const struct dirent *file; !found && (file = readdir(folder));)
        for (int i = 0; i < COUNT_OF(prefixes); i++)
            found |= strncmp(file->d_name, prefixes[i], strlen(prefixes[i])) == 0;
    if (folder) closedir(folder);
    return found;
}
