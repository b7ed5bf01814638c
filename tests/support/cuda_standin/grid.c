/* Runs a grid, block by block, with each block's threads as fibers that take turns from one barrier
 * to the next. A thread that lacks a barrier therefore runs far ahead of the others. */
#include "standin.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define STACK_BYTES ((size_t)2 << 20) /* an unoptimised kernel keeps every value on its stack */
#define STACK_STAGGER 320             /* spreads the stacks' tops over the cache's sets */
#define SHARED_AREA_BYTES (256 * 1024)
#define SAVED_REGISTERS 6
#define FINISHED (-1)

/* Saves the registers that x86-64 calls preserve, and resumes the stack `to`. Unlike swapcontext,
 * it makes no system call. */
__attribute__((visibility("hidden"))) void standin_switch(void **from, void *to);
__asm__(".pushsection .text\n"
        "standin_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    pop %rax; jmp *%rax\n"
        ".popsection\n");

typedef struct fiber {
    void *stack_pointer;
    standin_index index;
    int stopped_at; /* the line of a barrier, or FINISHED */
} fiber;

static struct {
    char *stacks[MAX_BLOCK_THREADS], *shared_end;
    fiber fibers[MAX_BLOCK_THREADS], *running;
    void *scheduler;
    standin_grid *grid;
    CUresult fault;
} machine;

static void stop_at(int line)
{
    machine.running->stopped_at = line;
    standin_switch(&machine.running->stack_pointer, machine.scheduler);
}

static void run_thread(void)
{
    machine.grid->kernel->run_thread(machine.grid->arguments);
    stop_at(FINISHED);
}

static void misaligned(void)
{
    machine.fault = standin_refuse(CUDA_ERROR_MISALIGNED_ADDRESS,
                                   "thread %u of block %u made a misaligned access",
                                   machine.running->index.x, machine.grid->kernel->block.x);
    stop_at(FINISHED);
}

static void undefined(const char *what, unsigned line)
{
    machine.fault = standin_refuse(
        CUDA_ERROR_LAUNCH_FAILED, "thread %u of block %u has undefined behaviour in line %u: %s",
        machine.running->index.x, machine.grid->kernel->block.x, line, what);
    stop_at(FINISHED);
}

/* Memory with a guard page on each side, which lasts as long as the process. Returns its end. */
static char *map_guarded(size_t bytes)
{
    char *mapping = mmap(NULL, bytes + 2 * PAGE_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    madvise(mapping, bytes + 2 * PAGE_BYTES, MADV_NOHUGEPAGE);
    if (mprotect(mapping + PAGE_BYTES, bytes, PROT_READ | PROT_WRITE) != 0) return NULL;
    return mapping + PAGE_BYTES + bytes;
}

/* Lays out a stack as if run_thread had just been called, and had switched away. */
static bool start_fiber(fiber *started, unsigned stack)
{
    if (!machine.stacks[stack]) machine.stacks[stack] = map_guarded(STACK_BYTES);
    if (!machine.stacks[stack]) return false;
    uintptr_t *top = (uintptr_t *)(machine.stacks[stack] - stack * STACK_STAGGER % PAGE_BYTES);
    top[-1] = 0;
    top[-2] = (uintptr_t)run_thread;
    started->stack_pointer = top - 2 - SAVED_REGISTERS;
    return true;
}

static CUresult resume(fiber *resumed)
{
    machine.running = resumed;
    machine.grid->kernel->thread = resumed->index;
    standin_switch(&machine.scheduler, resumed->stack_pointer);
    const fiber *first = &machine.fibers[0];
    if (machine.fault != CUDA_SUCCESS || resumed->stopped_at == first->stopped_at)
        return machine.fault;
    return standin_refuse(CUDA_ERROR_LAUNCH_FAILED,
                          "divergent barrier: thread %u is at line %d, and thread %u at line %d "
                          "(%d is the end)",
                          first->index.x, first->stopped_at, resumed->index.x, resumed->stopped_at,
                          FINISHED);
}

static CUresult run_block(bool backward)
{
    standin_index size = machine.grid->threads;
    unsigned count = size.x * size.y * size.z;
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++) {
        fiber *each = &machine.fibers[i];
        unsigned t = backward ? count - 1 - i : i;
        each->index = (standin_index){t % size.x, t / size.x % size.y, t / size.x / size.y};
        /* Threads that meet no barrier can all use one stack. */
        bool is_free = i == 0 || machine.fibers[0].stopped_at == FINISHED;
        result = start_fiber(each, is_free ? 0 : i) ? resume(each) : CUDA_ERROR_OUT_OF_MEMORY;
    }
    while (result == CUDA_SUCCESS && machine.fibers[0].stopped_at != FINISHED)
        for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
            result = resume(&machine.fibers[i]);
    return result;
}

/* CUDA promises no order, so blocks run from last to first, and every other one runs its threads
 * from last to first too. */
CUresult standin_run_grid(standin_grid *grid)
{
    if (!machine.shared_end) machine.shared_end = map_guarded(SHARED_AREA_BYTES);
    if (!machine.shared_end) return CUDA_ERROR_OUT_OF_MEMORY;
    standin_kernel_state *kernel = grid->kernel;
    size_t shared_bytes = (grid->shared_bytes + 15) & ~15u;
    *kernel->shared = machine.shared_end - shared_bytes;
    kernel->block_size = grid->threads;
    kernel->grid_size = grid->blocks;
    kernel->barrier = stop_at;
    kernel->misaligned = misaligned;
    kernel->undefined = undefined;
    machine.grid = grid;
    machine.fault = CUDA_SUCCESS;

    standin_index size = grid->blocks;
    CUresult result = CUDA_SUCCESS;
    for (uint64_t b = (uint64_t)size.x * size.y * size.z; b-- > 0 && result == CUDA_SUCCESS;) {
        kernel->block = (standin_index){b % size.x, b / size.x % size.y, b / size.x / size.y};
        memset(*kernel->shared, 0xff, shared_bytes); /* NaN in every precision */
        result = run_block(b % 2);
    }
    return result;
}
