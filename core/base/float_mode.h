/* Computing in the default floating-point mode, whatever mode the caller's thread is in. */
#ifndef EPICYCLE_CORE_BASE_FLOAT_MODE_H
#define EPICYCLE_CORE_BASE_FLOAT_MODE_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

/* Rounding to nearest, with subnormals kept and no traps. */
static inline bool float_mode_is_default(void)
{
#if defined(__x86_64__)
    const unsigned sticky_flags = 0x3f, all_traps_masked = 0x1f80;
    return (__builtin_ia32_stmxcsr() & ~sticky_flags) == all_traps_masked;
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
    fenv_t callers;
} saved_float_mode;

static inline void enter_default_float_mode(saved_float_mode *saved)
{
    saved->is_changed = !float_mode_is_default();
    if (!saved->is_changed) return;
    fegetenv(&saved->callers);
    fesetenv(FE_DFL_ENV);
}

static inline void restore_float_mode(const saved_float_mode *saved)
{
    if (saved->is_changed) fesetenv(&saved->callers);
}

/* Sets the default mode until the enclosing block ends. Threads that start meanwhile inherit it. */
#define IN_DEFAULT_FLOAT_MODE                                                                      \
    __attribute__((cleanup(restore_float_mode))) saved_float_mode callers_float_mode;              \
    enter_default_float_mode(&callers_float_mode)

#endif
