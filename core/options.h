/* A context's options, completed from the environment and checked. */
#ifndef EPICYCLE_CORE_OPTIONS_H
#define EPICYCLE_CORE_OPTIONS_H

#include "error.h"

/* `given` may be NULL. In the result, cpu_isa is in lower case or NULL, and `validate` and `log`
 * are not the default. */
epi_status resolve_options(const epi_context_options *given, epi_context_options *options);

/* tolower() without the locale, in which 'I' need not become 'i'. */
static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

#endif
