/* Reading and writing wisdom's text. Nothing here depends on the locale. */
#include "tuning/wisdom_text.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "epicycle-wisdom"
#define HEADER MAGIC " 1"
#define DEVICE "device "
#define SEPARATOR " : "
#define UTF8_BOM "\xef\xbb\xbf"
#define DIGITS "0123456789"
#define MAX_VALUE_DIGITS 9 /* so that it fits in 32 bits */

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static int compare_keys(const wisdom_entry *a, const wisdom_entry *b)
{
    int order = a->device == b->device ? 0 : strcmp(a->device, b->device);
    return order ? order : strcmp(a->transform, b->transform);
}

/* ---- Reading. Each check returns NULL, or what is wrong with the line ---- */

/* Terminates the line, trims it, and collapses each run of white space outside quotes. */
static const char *normalise_line(char *line, const char *end)
{
    if (end - line > WISDOM_LINE_BYTES) return "is longer than the limit of 4096 bytes";
    char *to = line;
    bool is_quoted = false;
    for (const char *from = line; from < end; from++) {
        bool is_blank = *from == ' ' || *from == '\t' || *from == '\r';
        if (!is_blank && (*from < ' ' || *from > '~'))
            return "has a byte that is not printable ASCII";
        is_quoted ^= *from == '"';
        if (!is_blank)
            *to++ = *from;
        else if (is_quoted || (to > line && to[-1] != ' '))
            *to++ = ' ';
    }
    to[to > line && to[-1] == ' ' ? -1 : 0] = '\0';
    return is_quoted ? "has a quotation mark that is not closed" : NULL;
}

static const char *check_device(const char *at)
{
    for (int field = 1; *at == '"'; field++, at++) {
        at = strchr(at + 1, '"') + 1;
        if (field == WISDOM_DEVICE_FIELDS && !*at) return NULL;
        if (*at != ' ') break;
    }
    return "does not name a device by four quoted texts";
}

static const char *check_parameters(const char *at)
{
    if (strcmp(at, NO_PARAMETERS) == 0) return NULL;
    for (;; at++) {
        size_t name = strspn(at, "abcdefghijklmnopqrstuvwxyz_" DIGITS);
        size_t digits = name && at[name] == '=' ? strspn(at + name + 1, DIGITS) : 0;
        if (digits == 0 || digits > MAX_VALUE_DIGITS) break;
        at += name + 1 + digits;
        if (!*at) return NULL;
        if (*at != ' ') break;
    }
    return "has a parameter that is not a name, = and a number of up to 9 digits";
}

typedef struct reader {
    wisdom_list *list;
    bool has_header;
    const char *device;
} reader;

static const char *read_line(reader *state, char *line)
{
    if (!*line) return NULL;
    /* Files that were concatenated have several headers. */
    if (starts_with(line, MAGIC " ")) {
        *state = (reader){state->list, .has_header = true};
        return strcmp(line, HEADER) ? "states a version other than 1; use a newer Epicycle" : NULL;
    }
    if (!state->has_header) return "is not \"" HEADER "\", so this is not Epicycle's wisdom";
    if (starts_with(line, DEVICE)) {
        state->device = line + strlen(DEVICE);
        return check_device(state->device);
    }
    char *separator = strstr(line, SEPARATOR);
    if (!separator || strchr(line, '"'))
        return "is neither a device nor a transform, \"" SEPARATOR "\" and its parameters";
    if (!state->device) return "has a transform before any device";
    *separator = '\0';
    if (strcmp(line, MAGIC) == 0 || strcmp(line, "device") == 0) return "names no transform";
    wisdom_entry *entry = &state->list->entry[state->list->count++];
    *entry = (wisdom_entry){state->device, line, separator + strlen(SEPARATOR)};
    return check_parameters(entry->parameters);
}

/* Of entries with equal keys, the last in the text sorts first, so it is the one that is kept. */
static int compare_entries(const void *first, const void *second)
{
    const wisdom_entry *a = first, *b = second;
    int order = compare_keys(a, b);
    return order ? order : (a->transform < b->transform) - (a->transform > b->transform);
}

static void sort_entries(wisdom_list *list)
{
    qsort(list->entry, list->count, sizeof *list->entry, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || compare_keys(&list->entry[kept - 1], &list->entry[i]) != 0)
            list->entry[kept++] = list->entry[i];
    list->count = kept;
}

epi_status wisdom_parse(const char *origin, const char *text, size_t bytes, wisdom_list *list)
{
    *list = (wisdom_list){0};
    if (bytes > WISDOM_MAX_BYTES)
        return FAIL(EPI_ERROR_WISDOM, "%s is larger than wisdom's limit of 8 MiB", origin);
    if (bytes >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        return FAIL(EPI_ERROR_WISDOM, "line 1 of %s is in UTF-16; save it as UTF-8", origin);
    size_t separators = 0;
    for (size_t i = 0; i < bytes; i++) separators += text[i] == ':';
    list->entry = malloc((separators + 1) * sizeof *list->entry);
    list->text = malloc(bytes + 1);
    if (!list->entry || !list->text) return OUT_OF_MEMORY();
    char *end = mempcpy(list->text, text, bytes);
    *end = '\0';

    reader state = {.list = list};
    size_t number = 1;
    for (char *line = list->text, *stop; line < end; line = stop + 1, number++) {
        stop = memchr(line, '\n', (size_t)(end - line));
        if (!stop) stop = end;
        if (starts_with(line, UTF8_BOM)) line += strlen(UTF8_BOM);
        const char *problem = normalise_line(line, stop);
        if (!problem) problem = read_line(&state, line);
        if (problem) return FAIL(EPI_ERROR_WISDOM, "line %zu of %s %s", number, origin, problem);
    }
    sort_entries(list);
    return EPI_OK;
}

void wisdom_free(wisdom_list *list)
{
    free(list->entry);
    free(list->text);
    *list = (wisdom_list){0};
}

const wisdom_entry *wisdom_lower_bound(const wisdom_list *list, const wisdom_entry *wanted)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_keys(&list->entry[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count ? &list->entry[low] : NULL;
}

/* ---- Writing ---- */

/* Returns the offset after the line. If `text` is NULL, it only measures. */
static size_t put_line(char *text, size_t at, const char *first, const char *second,
                       const char *third)
{
    if (text) stpcpy(stpcpy(stpcpy(stpcpy(text + at, first), second), third), "\n");
    return at + strlen(first) + strlen(second) + strlen(third) + 1;
}

static size_t put_lists(char *text, const wisdom_list *older, const wisdom_list *newer)
{
    size_t at = put_line(text, 0, HEADER, "", "");
    const char *device = "";
    for (size_t i = 0, j = 0; i < older->count || j < newer->count;) {
        int order = i == older->count   ? 1
                    : j == newer->count ? -1
                                        : compare_keys(&older->entry[i], &newer->entry[j]);
        const wisdom_entry *entry = order < 0 ? &older->entry[i] : &newer->entry[j];
        i += order <= 0;
        j += order >= 0;
        if (device != entry->device && strcmp(device, entry->device) != 0)
            at = put_line(text, at, DEVICE, entry->device, "");
        device = entry->device;
        at = put_line(text, at, entry->transform, SEPARATOR, entry->parameters);
    }
    return at;
}

epi_status wisdom_format(const wisdom_list *older, const wisdom_list *newer, char **text)
{
    *text = NULL;
    size_t bytes = put_lists(NULL, older, newer);
    if (bytes > WISDOM_MAX_BYTES)
        return FAIL(EPI_ERROR_WISDOM, "together, the entries exceed wisdom's limit of 8 MiB");
    *text = malloc(bytes + 1);
    if (!*text) return OUT_OF_MEMORY();
    put_lists(*text, older, newer);
    return EPI_OK;
}
