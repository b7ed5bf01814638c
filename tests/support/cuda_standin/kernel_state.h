/* What passes between the stand-in and a kernel built for the host. Valid as C and as C++. */
#ifndef EPICYCLE_STANDIN_KERNEL_STATE_H
#define EPICYCLE_STANDIN_KERNEL_STATE_H

#define STANDIN_MAX_ARGUMENTS 64

typedef struct standin_index {
    unsigned x, y, z;
} standin_index;

typedef struct standin_kernel_state {
    /* Set by the kernel's library. */
    void (*run_thread)(void **arguments);
    int (*measure_arguments)(unsigned bytes[STANDIN_MAX_ARGUMENTS]); /* returns their count */
    char **shared;

    /* Set by the stand-in, for the thread that is running. */
    standin_index thread, block, block_size, grid_size;
    void (*barrier)(int line);
    /* These do not return. */
    void (*misaligned)(void);
    void (*undefined)(const char *what, unsigned line);
} standin_kernel_state;

#endif
