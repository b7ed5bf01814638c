/* Wisdom as text, and as a sorted list. docs/tuning.md defines the format:
 *
 *     epicycle-wisdom 1
 *     device "cpu" "AMD EPYC 9R14" "avx512" "avx2"
 *     c2c f32 n=4096 batch=1 axes=0 forward out-of-place : radix=8 first_factor=64
 */
#ifndef EPICYCLE_CORE_TUNING_WISDOM_TEXT_H
#define EPICYCLE_CORE_TUNING_WISDOM_TEXT_H

#include "base/error.h"

#define WISDOM_MAX_BYTES (8 << 20)
#define WISDOM_LINE_BYTES 4096
#define WISDOM_DEVICE_FIELDS 4
#define NO_PARAMETERS "default"

/* Each part is kept as text, with normalised spaces, so that a later release's entries survive. */
typedef struct wisdom_entry {
    const char *device, *transform, *parameters;
} wisdom_entry;

/* Entries are sorted by the key (device, transform), which is unique. A zeroed list is empty. */
typedef struct wisdom_list {
    wisdom_entry *entry;
    size_t count;
    char *text; /* the storage that the entries point into */
} wisdom_list;

/* `origin` names the text in messages. Free the list whether or not this succeeds. */
epi_status wisdom_parse(const char *origin, const char *text, size_t bytes, wisdom_list *list);
void wisdom_free(wisdom_list *list);

/* Merges both lists into one text, which the caller frees. For equal keys, `newer` wins. */
epi_status wisdom_format(const wisdom_list *older, const wisdom_list *newer, char **text);

/* The first entry whose key is at least that of `wanted`, or NULL. */
const wisdom_entry *wisdom_lower_bound(const wisdom_list *list, const wisdom_entry *wanted);

#endif
