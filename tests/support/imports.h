/* Redirects the calls that one loaded library makes to others. The library is the one that ships,
 * and nothing else in the process, such as a vendor's driver, is touched. */
#ifndef EPICYCLE_TESTS_IMPORTS_H
#define EPICYCLE_TESTS_IMPORTS_H

/* The function that is to stand for the import `name`, or NULL to leave it. */
typedef void *import_chooser(void *library, const char *name);

/* `library` is a handle of dlopen. */
void redirect_imports(void *library, import_chooser *choose);

void *epicycle_library(void);

#endif
