/* Stands between a module and CUDA, NVRTC, OpenCL or Vulkan. Every argument of those interfaces
 * is an integer or a pointer, so one shim forwards them all, and a table of names says the rest.
 * A call that a module takes up later can thus fail with no change here. */
#include "harness.h"
#include "injector.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

typedef void *word;
#define PARAMETERS                                                                                 \
    word a0, word a1, word a2, word a3, word a4, word a5, word a6, word a7, word a8, word a9,      \
        word a10, word a11
#define ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11
typedef intptr_t any_function(PARAMETERS);

/* Each interface's codes for running out of memory, and for a device that is lost. */
static const struct interface {
    const char *names;
    int no_memory, lost;
} interfaces[] = {
    {"cu[A-Z]*", 2, 719},  /* CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_LAUNCH_FAILED */
    {"nvrtc[A-Z]*", 1, 0}, /* NVRTC_ERROR_OUT_OF_MEMORY */
    {"cl[A-Z]*", -6, -36}, /* CL_OUT_OF_HOST_MEMORY, CL_INVALID_COMMAND_QUEUE */
    {"vk[A-Z]*", -1, -4},  /* VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_DEVICE_LOST */
};

typedef enum behaviour {
    MAY_FAIL,
    MAY_LOSE, /* the device, as well as fail */
    NEVER_FAILS,
    RELEASES, /* and never fails */
    LOOKS_UP  /* the function that its second argument names */
} behaviour;

/* The first rule whose pattern fits a name applies. */
static const struct rule {
    const char *names;
    behaviour behaviour;
    bool acquires;
    /* Counted from 1: the object released, which may be null, or where OpenCL puts its status when
     * it returns an object. */
    int argument;
} rules[] = {
    {"@(cuGetError|cuCtxPopCurrent|cuThreadExchange|nvrtcGetErrorString)*", NEVER_FAILS},
    {"cu@(*Destroy|MemFree|MemHostUnregister|ModuleUnload|DevicePrimaryCtxRelease)*", RELEASES},
    {"cuDevicePrimaryCtxRetain", MAY_FAIL, true},
    {"cu@(*Create|MemAlloc|MemHostAlloc|MemHostRegister|ModuleLoad)*", MAY_LOSE, true},
    {"cu@(Init|Driver|Device|Ctx)*", MAY_FAIL},
    {"cu*", MAY_LOSE},
    {"nvrtcCreateProgram", MAY_FAIL, true},
    {"nvrtcDestroyProgram", RELEASES},

    {"clRelease*", RELEASES},
    {"clRetain*", MAY_FAIL, true},
    {"clCreateKernel", MAY_FAIL, true, 3},
    {"clCreateCommandQueue", MAY_FAIL, true, 4},
    {"clCreate@(Buffer|ProgramWithSource)", MAY_FAIL, true, 5},
    {"clCreate@(Context|Image)", MAY_FAIL, true, 6},
    {"clEnqueueMapBuffer", MAY_LOSE, true, 10},
    {"clEnqueueUnmapMemObject", RELEASES},
    {"clEnqueueMarkerWithWaitList", MAY_LOSE, true},
    {"cl@(Enqueue*|Finish|Flush|WaitForEvents)", MAY_LOSE},

    {"vkGet*ProcAddr", LOOKS_UP},
    {"vkCreateInstance", MAY_FAIL}, /* kept for the life of the process */
    {"vkDestroyInstance", NEVER_FAILS},
    {"vk@(Create*|AllocateMemory)", MAY_FAIL, true},
    {"vkDestroyDevice", RELEASES, false, 1},
    {"vk@(Destroy*|FreeMemory)", RELEASES, false, 2},
    {"vk@(QueueSubmit|Wait*|*WaitIdle|GetSemaphoreCounterValue|GetFenceStatus)", MAY_LOSE},
    {"vk@(Cmd|Get|Free|Unmap|Update|ResetDescriptorPool)*", NEVER_FAILS},

    {"*", MAY_FAIL},
};

#define MAX_SHIMS 192
static struct shim {
    char name[64];
    any_function *actual;
    const struct interface *interface;
    const struct rule *rule;
    long calls; /* that acquired or released */
} shims[MAX_SHIMS];
static int shim_count;
long vendor_acquisitions;

static intptr_t refuse(const struct shim *shim, fault_kind fault, const word *arguments)
{
    int code = fault == DEVICE_LOSS ? shim->interface->lost : shim->interface->no_memory;
    if (!shim->rule->argument) return code;
    *(int32_t *)arguments[shim->rule->argument - 1] = code;
    return 0;
}

static intptr_t forward(struct shim *shim, PARAMETERS)
{
    const struct rule *rule = shim->rule;
    const word arguments[] = {ARGUMENTS};
    if (rule->behaviour <= MAY_LOSE) {
        fault_kind fault = fault_for_call(shim->name, rule->behaviour == MAY_LOSE);
        if (fault) return refuse(shim, fault, arguments);
    }
    intptr_t result = shim->actual(ARGUMENTS);
    if (rule->behaviour == LOOKS_UP)
        return (intptr_t)vendor_function(a1, (void *)result); /* NOLINT(performance-*) */
    if (rule->behaviour == RELEASES)
        shim->calls += !rule->argument || arguments[rule->argument - 1];
    if (rule->acquires && (rule->argument ? result != 0 : (int32_t)result == 0)) {
        shim->calls++;
        vendor_acquisitions++;
    }
    return result;
}

/* clang-format off */
#define SIXTEEN(X, h) X(h##0) X(h##1) X(h##2) X(h##3) X(h##4) X(h##5) X(h##6) X(h##7) \
                      X(h##8) X(h##9) X(h##a) X(h##b) X(h##c) X(h##d) X(h##e) X(h##f)
#define EACH_SHIM(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
                     SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
                     SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb)
#define DEFINE_ENTRY(i) static intptr_t entry_##i(PARAMETERS) { return forward(shims + (i), ARGUMENTS); }
#define LIST_ENTRY(i) entry_##i,
EACH_SHIM(DEFINE_ENTRY)
static any_function *const entries[] = {EACH_SHIM(LIST_ENTRY)};
/* clang-format on */

static bool fits(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

void *vendor_function(const char *name, void *actual)
{
    const struct interface *interface = interfaces;
    while (!fits(interface->names, name))
        if (++interface == interfaces + COUNT_OF(interfaces)) return NULL;
    if (!actual) return NULL;
    int at = 0;
    while (at < shim_count && strcmp(shims[at].name, name) != 0) at++;
    EXPECT(at < COUNT_OF(entries), "too many functions of drivers");
    shim_count += at == shim_count;
    struct shim *shim = &shims[at];
    snprintf(shim->name, sizeof shim->name, "%s", name);
    shim->actual = (any_function *)actual;
    shim->interface = interface;
    for (shim->rule = rules; !fits(shim->rule->names, name);) shim->rule++;
    return (void *)entries[at];
}

void expect_no_vendor_leak(void)
{
    long held = 0;
    for (int i = 0; i < shim_count; i++)
        held += shims[i].rule->acquires ? shims[i].calls : -shims[i].calls;
    for (int i = 0; i < shim_count && held; i++)
        if (shims[i].calls) fprintf(stderr, "%s: %ld\n", shims[i].name, shims[i].calls);
    EXPECT(held == 0, "%ld more objects of the driver were acquired than released", held);
}
