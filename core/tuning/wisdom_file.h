/* Reading and updating wisdom files, which processes can share. */
#ifndef EPICYCLE_CORE_TUNING_WISDOM_FILE_H
#define EPICYCLE_CORE_TUNING_WISDOM_FILE_H

#include "tuning/wisdom_text.h"

typedef struct wisdom_file {
    const char *path;
    /* True for the default file in the cache folder. That file may be missing, is created along
     * with its folders, and is trusted only if no other user can write it. */
    bool is_in_cache;
} wisdom_file;

/* Free the list whether or not this succeeds. */
epi_status wisdom_read(wisdom_file file, wisdom_list *list);

/* Adds the entries to those of the file, which is replaced atomically. It waits about
 * `timeout_ms` for other writers. */
epi_status wisdom_update(wisdom_file file, const wisdom_list *entries, int timeout_ms);

#endif
