/* The backend string, such as "cuda,vulkan:1,cpu", as a list. */
#include "device/backend_list.h"
#include "device/options.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define MAX_DEVICE_DIGITS 6

size_t backend_name_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS);
}

/* Returns where the choice ends, or NULL if it is malformed. */
static const char *parse_choice(const char *at, backend_choice *choice)
{
    at += strspn(at, BLANKS);
    size_t length = backend_name_length(at);
    if (length == 0 || length >= sizeof choice->name) return NULL;
    *choice = (backend_choice){.device = ANY_DEVICE};
    for (size_t i = 0; i < length; i++) choice->name[i] = ascii_lower(*at++);
    if (*at == ':') {
        size_t digits = strspn(++at, DIGITS);
        if (digits == 0 || digits > MAX_DEVICE_DIGITS) return NULL;
        choice->device = (int32_t)strtol(at, NULL, 10);
        at += digits;
    }
    return at + strspn(at, BLANKS);
}

epi_status parse_backend_list(const char *text, backend_list *list)
{
    list->count = 0;
    for (const char *at = text; list->count < MAX_BACKENDS; at++) {
        at = parse_choice(at, &list->choice[list->count++]);
        if (at && !*at) return EPI_OK;
        if (!at || *at != ',')
            return FAIL(
                EPI_ERROR_BACKEND,
                "the backend \"%.200s\" is malformed; write a name such as \"cpu\", a device "
                "such as \"vulkan:1\" or a list such as \"cuda,cpu\"",
                text);
    }
    return FAIL(EPI_ERROR_BACKEND, "the backend list has more than %d entries", MAX_BACKENDS);
}
