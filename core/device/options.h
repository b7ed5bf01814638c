/* A context's options, completed from the environment and checked. */
#ifndef EPICYCLE_CORE_DEVICE_OPTIONS_H
#define EPICYCLE_CORE_DEVICE_OPTIONS_H

#include "base/error.h"

#include <limits.h>

/* `given` may be NULL. In the result, cpu_isa is in lower case or NULL, and `validate` and `log`
 * are not the default. Its cache_dir is absolute or "off", and may lie in `cache_dir`. */
epi_status resolve_options(const epi_context_options *given, epi_context_options *options,
                           char cache_dir[PATH_MAX]);

/* tolower() without the locale, in which 'I' need not become 'i'. */
static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

#endif
