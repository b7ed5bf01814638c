/* The stand-in's modules, each with one function, and the checks on a launch. */
#include "image.h"
#include "standin.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define LAUNCH_BOUNDS "__launch_bounds__("
#define ARGUMENT_ALIGNMENT 16

struct CUfunc_st {
    standin_kernel_state *kernel;
    int max_threads, max_shared_bytes;
    int queued_launches;
    CUcontext context;
    int serial; /* tells it from a later function at the same address */
    struct CUfunc_st *next;
};

struct CUmod_st {
    void *library;
    struct CUfunc_st function;
};

typedef struct launch {
    standin_work work;
    int serial; /* of its function */
    standin_grid grid;
    alignas(ARGUMENT_ALIGNMENT) char values[];
} launch;

void (*standin_source_observer)(const char *source);
static CUfunction loaded;
static int functions_made;

/* A cubin must be for this very architecture, and PTX for this one or an older one. */
static CUresult find_source(const char *image, const char **source)
{
    if (strncmp(image, STANDIN_IMAGE_PREFIX, strlen(STANDIN_IMAGE_PREFIX)) != 0)
        return standin_refuse(CUDA_ERROR_INVALID_IMAGE, "the image is not from its own NVRTC");
    const char *target = image + strlen(STANDIN_IMAGE_PREFIX), *number = strchr(target, '_');
    char *end = NULL;
    long architecture = number ? strtol(number + 1, &end, 10) : 0;
    if (!end || *end != '\n' || architecture > STANDIN_ARCHITECTURE ||
        (strncmp(target, "sm_", 3) == 0 && architecture != STANDIN_ARCHITECTURE))
        return standin_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "the image is for another GPU");
    *source = end + 1;
    return CUDA_SUCCESS;
}

static CUresult add_function(CUfunction function)
{
    function->context = standin_current();
    function->serial = ++functions_made;
    function->next = loaded;
    loaded = function;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const char *source = NULL;
    CUresult result = UNSAFE(find_source(image, &source));
    if (result != CUDA_SUCCESS || !source) return result;
    if (standin_source_observer) standin_source_observer(source);

    void *library = standin_build(source);
    if (!library) return CUDA_ERROR_INVALID_IMAGE;
    *module = calloc(1, sizeof **module);
    if (!*module) {
        dlclose(library);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    const char *bounds = strstr(source, LAUNCH_BOUNDS);
    (*module)->library = library;
    (*module)->function = (struct CUfunc_st){
        .kernel = dlsym(library, "standin_state"),
        .max_threads =
            bounds ? (int)strtol(bounds + strlen(LAUNCH_BOUNDS), NULL, 10) : MAX_BLOCK_THREADS,
        .max_shared_bytes = DEFAULT_SHARED_BYTES,
    };
    return IN_CONTEXT(add_function(&(*module)->function));
}

static CUresult unload(CUmodule module)
{
    if (module->function.queued_launches > 0) {
        standin_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
        return standin_refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a queued kernel's module was unloaded");
    }
    CUfunction *link = &loaded;
    while (*link != &module->function) link = &(*link)->next;
    *link = module->function.next;
    dlclose(module->library);
    free(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return UNSAFE(unload(hmod));
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = &hmod->function;
    /* The look-up fails unless the kernel has C linkage. */
    return IN_CONTEXT(dlsym(hmod->library, name) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    *pi = hfunc->max_threads;
    return IN_CONTEXT(attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS
                                                                        : CUDA_ERROR_INVALID_VALUE);
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute name, int value)
{
    if (name != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > MAX_SHARED_BYTES)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d cannot be %d", (int)name,
                              value);
    function->max_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    return IN_CONTEXT(set_attribute(hfunc, attrib, value));
}

static bool is_within(standin_index size, unsigned x, unsigned y, unsigned z)
{
    return size.x >= 1 && size.x <= x && size.y >= 1 && size.y <= y && size.z >= 1 && size.z <= z;
}

static CUresult check_grid(CUfunction function, const standin_grid *grid)
{
    standin_index blocks = grid->blocks, threads = grid->threads;
    if (!is_within(blocks, MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ))
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "a grid cannot be %u by %u by %u", blocks.x,
                              blocks.y, blocks.z);
    unsigned count = threads.x * threads.y * threads.z;
    if (!is_within(threads, MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z) ||
        count > MAX_BLOCK_THREADS || count > (unsigned)function->max_threads)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "this block cannot be %u by %u by %u",
                              threads.x, threads.y, threads.z);
    if (grid->shared_bytes > (unsigned)function->max_shared_bytes)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE,
                              "a launch has %u bytes of shared memory, and opted in to %d",
                              grid->shared_bytes, function->max_shared_bytes);
    return CUDA_SUCCESS;
}

static CUresult run_launch(standin_work *work)
{
    launch *job = (launch *)work;
    CUfunction function = loaded;
    while (function && function->serial != job->serial) function = function->next;
    if (!function)
        return standin_refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a graph's module was unloaded");
    if (!work->is_captured) function->queued_launches--;
    return standin_run_grid(&job->grid);
}

/* The arguments are copied now, as CUDA does. */
static CUresult enqueue_launch(CUfunction function, const standin_grid *grid, void **arguments,
                               CUstream stream)
{
    if (function->context != standin_current() || function->context != standin_context_of(stream))
        return standin_refuse(CUDA_ERROR_INVALID_HANDLE,
                              "a kernel is launched outside its context");
    CUresult result = check_grid(function, grid);
    if (result != CUDA_SUCCESS) return result;
    unsigned bytes[STANDIN_MAX_ARGUMENTS], total = 0;
    int count = function->kernel->measure_arguments(bytes);
    for (int i = 0; i < count; i++) total += bytes[i];
    if (total > MAX_ARGUMENT_BYTES)
        return standin_refuse(CUDA_ERROR_INVALID_VALUE, "a kernel has %u bytes of arguments",
                              total);

    launch *job = malloc(sizeof *job + total + count * ARGUMENT_ALIGNMENT);
    if (!job) return CUDA_ERROR_OUT_OF_MEMORY;
    *job = (launch){{.run = run_launch}, function->serial, *grid};
    char *value = job->values;
    for (int i = 0; i < count; i++) {
        job->grid.arguments[i] = memcpy(value, arguments[i], bytes[i]);
        value += (bytes[i] / ARGUMENT_ALIGNMENT + 1) * ARGUMENT_ALIGNMENT;
    }
    bool is_queued = !standin_is_capturing(stream);
    result = standin_enqueue(stream, &job->work);
    if (result == CUDA_SUCCESS && is_queued) function->queued_launches++;
    return result;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    standin_grid grid = {.kernel = f->kernel,
                         .blocks = {gridDimX, gridDimY, gridDimZ},
                         .threads = {blockDimX, blockDimY, blockDimZ},
                         .shared_bytes = sharedMemBytes};
    return ON_STREAM(hStream, extra ? CUDA_ERROR_INVALID_VALUE
                                    : enqueue_launch(f, &grid, kernelParams, hStream));
}
