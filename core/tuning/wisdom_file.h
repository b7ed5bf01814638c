/* Wisdom's files, which processes may share. */
#ifndef EPICYCLE_CORE_TUNING_WISDOM_FILE_H
#define EPICYCLE_CORE_TUNING_WISDOM_FILE_H

#include "tuning/wisdom_text.h"

typedef struct wisdom_file {
    const char *path;
    /* The cache's file, which nobody named: it may be missing, is made with its folders, and is
     * trusted only if no other user can write it. */
    bool is_in_cache;
} wisdom_file;

/* Free the list whether or not this succeeds. */
epi_status wisdom_read(wisdom_file file, wisdom_list *list);

/* Adds the entries to those of the file, which is replaced whole or not at all. It waits about
 * `patience_ms` for other writers. */
epi_status wisdom_update(wisdom_file file, const wisdom_list *entries, int patience_ms);

#endif
