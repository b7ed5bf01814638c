/* Makes the library's allocations, and its calls to CUDA, OpenCL and Vulkan, fail one at a time,
 * and keeps account of what they acquire. */
#ifndef EPICYCLE_TESTS_INJECTOR_H
#define EPICYCLE_TESTS_INJECTOR_H

#include <stdbool.h>

typedef enum fault_kind { NO_FAULT, NO_MEMORY, DEVICE_LOSS } fault_kind;

/* Takes over the imports of the library, and of each module that it loads from now on. */
void injector_install(void);

/* Until injector_disarm(), the first call of this thread that has not failed before does so. Calls
 * are told apart by their whole stack, and by how often that has been seen since arming. A count
 * alone would skip some, because what an earlier attempt cached is not asked for again. */
void injector_arm(fault_kind kind);

/* The name of the function that was made to fail, or NULL. */
const char *injector_disarm(void);

/* Fails the test unless all that was acquired has been given back. */
void expect_no_leak(void);

/* How many blocks of memory, and objects of a driver, have been acquired so far. */
long acquisitions(void);

/* ---- Between injector.c, heap.c and vendor_calls.c ---- */

/* The fault, if any, that this call is to suffer. */
fault_kind fault_for_call(const char *name, bool may_lose_device);

/* Each gives the function that stands for the one called `name`, or NULL. */
void *heap_function(const char *name);
void *vendor_function(const char *name, void *actual);

void expect_no_heap_leak(void);
void expect_no_vendor_leak(void);
extern long heap_acquisitions, vendor_acquisitions;

#endif
