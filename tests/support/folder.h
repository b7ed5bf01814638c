/* A folder for one test's files. */
#ifndef EPICYCLE_TESTS_FOLDER_H
#define EPICYCLE_TESTS_FOLDER_H

#include <glob.h>

/* Makes it the working directory, and gives its absolute path. It goes when the test ends. */
const char *enter_new_folder(void);

/* The caller frees the list with globfree(). */
glob_t list_files(const char *pattern);
int count_files(const char *pattern);

#endif
