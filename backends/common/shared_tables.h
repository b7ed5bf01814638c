/* Tables that plans share. Each plan fills its own, and gives it up if an equal one exists, so no
 * key has to describe what a table holds. */
#ifndef EPICYCLE_COMMON_SHARED_TABLES_H
#define EPICYCLE_COMMON_SHARED_TABLES_H

#include "common/support.h"

/* As arena_alloc(), for a table that will not change once it is filled. */
void *table_alloc(arena *owner, size_t bytes);

/* Call this once for a table that is filled, and use the result in its place. It lasts as long as
 * the owner. */
const void *table_share(void *table);

#endif
