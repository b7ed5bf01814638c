/* Tables of functions that are found at run time, and called through their own headers' types. */
#ifndef EPICYCLE_BENCH_LOOKED_UP_H
#define EPICYCLE_BENCH_LOOKED_UP_H

#include "library.h"

#include <dlfcn.h>

#define DECLARE(name) __typeof__(name) *(name);

/* Looks in `library`, and clears `found` on failure. The name is expanded before it is quoted,
 * because cuda.h renames some calls to NAME_v2. */
#define QUOTE(name) #name
#define FIND_IN(table, name)                                                                       \
    found = found && (*(void **)&(table).name = dlsym(library, QUOTE(name)));

#endif
