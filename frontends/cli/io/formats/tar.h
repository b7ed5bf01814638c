/* The tar files that SigMF archives are. */
#ifndef EPICYCLE_CLI_IO_FORMATS_TAR_H
#define EPICYCLE_CLI_IO_FORMATS_TAR_H

#include "cli/io/files.h"

typedef struct {
    char name[PATH_MAX];
    int64_t offset, size; /* of its contents, in the tar file */
} tar_member;

/* Finds the one regular member whose name ends in `ending`. `path` names the tar in messages. */
bool tar_find(FILE *tar, const char *path, const char *ending, tar_member *found);

/* Writes NAME/NAME.sigmf-meta and NAME/NAME.sigmf-data from the two files. */
bool tar_write_sigmf(FILE *tar, const char *path, FILE *meta, FILE *data);

#endif
