/* Fuzzes the backend string: its names cannot leave a module's folder, and a list survives being
 * written. */
#include "core/device/backend_list.h"
#include "fuzz.h"

static void check_list(const backend_list *list)
{
    HOLDS(list->count >= 1 && list->count <= MAX_BACKENDS, "%d entries", list->count);
    char text[MAX_BACKENDS * (BACKEND_NAME_BYTES + 16)], *at = text;
    for (const backend_choice *choice = list->choice; choice < list->choice + list->count;
         choice++) {
        size_t length = strspn(choice->name, "abcdefghijklmnopqrstuvwxyz0123456789_");
        HOLDS(length > 0 && !choice->name[length], "the name is \"%s\"", choice->name);
        HOLDS(choice->device >= ANY_DEVICE, "the device is %d", choice->device);
        at += sprintf(at, "%s%s", at == text ? "" : ",", choice->name);
        if (choice->device != ANY_DEVICE) at += sprintf(at, ":%d", choice->device);
    }
    backend_list again;
    SUCCEEDS(parse_backend_list(text, &again));
    HOLDS(again.count == list->count &&
              !memcmp(again.choice, list->choice, (size_t)list->count * sizeof list->choice[0]),
          "\"%s\" reads as another list", text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    backend_list list;
    epi_status status = parse_backend_list(text, &list);
    if (status == EPI_OK)
        check_list(&list);
    else
        HOLDS(status == EPI_ERROR_BACKEND && strstr(epi_last_error(), "backend"), "%s: %s",
              epi_status_name(status), epi_last_error());
    free(text);
    return 0;
}
