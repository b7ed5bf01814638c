/* Computing in the default floating-point mode, whatever mode the caller's thread is in. */
#ifndef EPICYCLE_CORE_BASE_FLOAT_MODE_H
#define EPICYCLE_CORE_BASE_FLOAT_MODE_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

#define MXCSR_FLAGS 0x3fu
#define MXCSR_DEFAULT 0x1f80u /* every trap masked */
#define MXCSR_FLUSHING 0x8040u

/* Rounding to nearest, with subnormals kept and no traps. */
static inline bool float_mode_is_default(void)
{
#if defined(__x86_64__)
    return (__builtin_ia32_stmxcsr() & ~MXCSR_FLAGS) == MXCSR_DEFAULT;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false;
#endif
}

typedef struct saved_float_mode {
    bool is_changed;
    unsigned flushing; /* if not 0, these bits of MXCSR are all that was changed */
    fenv_t callers;
} saved_float_mode;

static inline void enter_default_float_mode(saved_float_mode *saved)
{
    saved->is_changed = !float_mode_is_default();
    if (!saved->is_changed) return;
    saved->flushing = 0;
#if defined(__x86_64__)
    /* Audio programs flush subnormals, and saving the whole environment takes hundreds of cycles.
     */
    const unsigned mode = __builtin_ia32_stmxcsr();
    if ((mode & ~(MXCSR_FLAGS | MXCSR_FLUSHING)) == MXCSR_DEFAULT) {
        saved->flushing = mode & MXCSR_FLUSHING;
        __builtin_ia32_ldmxcsr(mode & ~MXCSR_FLUSHING);
        return;
    }
#endif
    fegetenv(&saved->callers);
    fesetenv(FE_DFL_ENV);
}

static inline void restore_float_mode(const saved_float_mode *saved)
{
    if (!saved->is_changed) return;
#if defined(__x86_64__)
    if (saved->flushing) {
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | saved->flushing);
        return;
    }
#endif
    fesetenv(&saved->callers);
}

/* Sets the default mode until the enclosing block ends. Threads that start meanwhile inherit it. */
#define IN_DEFAULT_FLOAT_MODE                                                                      \
    __attribute__((cleanup(restore_float_mode))) saved_float_mode callers_float_mode;              \
    enter_default_float_mode(&callers_float_mode)

#endif
