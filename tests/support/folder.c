/* A folder for one test's files. */
#include "folder.h"
#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char root[] = "/tmp/epicycle-test-XXXXXX";

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

const char *enter_new_folder(void)
{
    ck_assert(mkdtemp(root) && chdir(root) == 0 && atexit(remove_root) == 0);
    return root;
}

glob_t list_files(const char *pattern)
{
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    return files;
}

int count_files(const char *pattern)
{
    glob_t files = list_files(pattern);
    int count = (int)files.gl_pathc;
    globfree(&files);
    return count;
}
