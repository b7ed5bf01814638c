/* Chooses the call that fails, and follows the library into the modules that it loads. */
#include "injector.h"
#include "harness.h"
#include "imports.h"

#include <dlfcn.h>
#include <epicycle/driver.h>
#include <execinfo.h>
#include <string.h>

#define MAX_FRAMES 64
#define SITE_CAPACITY (1 << 15)
#define QUICK_REPEATS 2 /* of one stack, as in a loop; the full suite fails them all */

typedef struct site {
    uint64_t stack;
    int failed;        /* of its repeats, from the first */
    int seen, attempt; /* repeats so far in that attempt */
} site;

static site sites[SITE_CAPACITY];
static int site_count, attempt;
static _Thread_local fault_kind armed;
static const char *struck;

static site *this_site(void)
{
    void *frames[MAX_FRAMES];
    random_source hash = {0};
    for (int i = backtrace(frames, MAX_FRAMES); i-- > 0;)
        hash.state = random_bits(&hash) ^ (uintptr_t)frames[i];
    uint64_t stack = random_bits(&hash) | 1, at = stack >> 1;
    while (sites[at %= SITE_CAPACITY].stack && sites[at].stack != stack) at++;
    if (!sites[at].stack) EXPECT(++site_count < SITE_CAPACITY, "too many distinct stacks");
    sites[at].stack = stack;
    return &sites[at];
}

fault_kind fault_for_call(const char *name, bool may_lose_device)
{
    if (!armed || struck || (armed == DEVICE_LOSS && !may_lose_device)) return NO_FAULT;
    site *here = this_site();
    if (here->attempt != attempt) here->seen = 0;
    here->attempt = attempt;
    if (here->seen++ < here->failed || (here->failed == QUICK_REPEATS && !is_full_run()))
        return NO_FAULT;
    here->failed++;
    struck = name;
    return armed;
}

void injector_arm(fault_kind kind)
{
    attempt++;
    struck = NULL;
    armed = kind;
}

const char *injector_disarm(void)
{
    armed = NO_FAULT;
    return struck;
}

static void *choose(void *library, const char *name);

static void *open_and_redirect(const char *file, int flags)
{
    void *library = dlopen(file, flags);
    if (library && strstr(file, "/libepicycle-")) redirect_imports(library, choose);
    return library;
}

/* A workspace that grows is destroyed in mid-call, through a slot that has no status to give. */
static epi_driver_entry *module_entry;
static epi_driver spared_driver;
static void (*destroy_memory)(void *device, void *memory);

static void destroy_memory_unharmed(void *device, void *memory)
{
    fault_kind kind = armed;
    armed = NO_FAULT;
    destroy_memory(device, memory);
    armed = kind;
}

static const epi_driver *spare_destruction(const epi_services *services)
{
    spared_driver = *module_entry(services);
    destroy_memory = spared_driver.memory_destroy;
    spared_driver.memory_destroy = destroy_memory_unharmed;
    return &spared_driver;
}

static void *look_up(void *library, const char *name)
{
    void *actual = dlsym(library, name), *replacement = vendor_function(name, actual);
    if (actual && !strcmp(name, "epicycle_driver")) {
        module_entry = (epi_driver_entry *)actual;
        return (void *)spare_destruction;
    }
    return replacement ? replacement : actual;
}

static void *choose(void *library, const char *name)
{
    if (!strcmp(name, "dlopen")) return (void *)open_and_redirect;
    if (!strcmp(name, "dlsym")) return (void *)look_up;
    void *function = heap_function(name);
    return function ? function : vendor_function(name, dlsym(library, name));
}

void injector_install(void)
{
    redirect_imports(epicycle_library(), choose);
}

void expect_no_leak(void)
{
    expect_no_heap_leak();
    expect_no_vendor_leak();
}

long acquisitions(void)
{
    return heap_acquisitions + vendor_acquisitions;
}
