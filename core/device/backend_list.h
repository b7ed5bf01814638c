/* The backend string, such as "cuda,vulkan:1,cpu", as a list. */
#ifndef EPICYCLE_CORE_DEVICE_BACKEND_LIST_H
#define EPICYCLE_CORE_DEVICE_BACKEND_LIST_H

#include "base/error.h"

#define MAX_BACKENDS 16
#define BACKEND_NAME_BYTES 32
#define ANY_DEVICE (-1)

typedef struct backend_choice {
    char name[BACKEND_NAME_BYTES]; /* lower-case letters, digits and '_' */
    int32_t device;
} backend_choice;

typedef struct backend_list {
    int count;
    backend_choice choice[MAX_BACKENDS];
} backend_list;

epi_status parse_backend_list(const char *text, backend_list *list);

/* How many bytes at the start of `text` can be part of a backend's name, in any letter case. */
size_t backend_name_length(const char *text);

#endif
