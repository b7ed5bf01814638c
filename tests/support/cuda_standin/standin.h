/* A libcuda for tests, which runs kernels on the host and enforces CUDA's documented rules. One
 * lock covers all of its state, and is held while kernels run. */
#ifndef EPICYCLE_STANDIN_H
#define EPICYCLE_STANDIN_H

#include "kernel_state.h"

#include <cuda.h>
#include <stdbool.h>

/* An H100's limits, but for its memory, which must fit in the host's. */
#define MAX_BLOCK_THREADS 1024
#define MAX_BLOCK_Z 64
#define MAX_GRID_X 2147483647
#define MAX_GRID_YZ 65535
#define DEFAULT_SHARED_BYTES (48 * 1024)
#define MAX_SHARED_BYTES (227 * 1024)
#define MAX_ARGUMENT_BYTES 4096
#define MEMORY_BYTES ((size_t)4 << 30)
#define PAGE_BYTES 4096

/* For tests: if set, it is shown the source of each module that is loaded. */
extern void (*standin_source_observer)(const char *source);

#pragma GCC visibility push(hidden)

/* ---- context.c ---- */

/* Takes the lock. Fails unless the calling thread has a live context, with no fault, current. */
CUresult standin_enter(void);
CUresult standin_leave(CUresult result);
/* An entry point's body, which is evaluated under the lock if the thread may make the call. */
#define IN_CONTEXT(body)                                                                           \
    __extension__({                                                                                \
        CUresult entered = standin_enter();                                                        \
        standin_leave(entered == CUDA_SUCCESS ? (body) : entered);                                 \
    })

/* Says on standard error which rule was broken, and has the value `result`. */
__attribute__((format(printf, 2, 3))) CUresult standin_refuse(CUresult result, const char *format,
                                                              ...);

/* Keeps the first failure of queued work, which every later call in the context then returns. */
void standin_fault(CUresult result);
CUresult standin_fault_so_far(void);

/* ---- stream.c ---- */

/* Work waits in its stream until the host waits for it, so that a missing wait shows. It is the
 * first member of a block from malloc, which the stream frees. */
typedef struct standin_work {
    struct standin_work *next;
    CUresult (*run)(struct standin_work *work);
} standin_work;

CUresult standin_enqueue(CUstream stream, standin_work *work);
void standin_drop_streams(void);

/* ---- memory.c ---- */

void standin_drop_memory(void);

/* ---- build.c ---- */

/* A handle of dlopen, or NULL if the source does not compile. It needs no lock. */
void *standin_build(const char *source);

/* ---- grid.c ---- */

typedef struct standin_grid {
    standin_kernel_state *kernel;
    standin_index blocks, threads;
    unsigned shared_bytes;
    void *arguments[STANDIN_MAX_ARGUMENTS];
} standin_grid;

CUresult standin_run_grid(standin_grid *grid);

#pragma GCC visibility pop

#endif
