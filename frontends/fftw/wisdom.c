/* FFTW's wisdom calls. Measured schedules are in Epicycle's cache, so this only records which
 * problems were planned and how patiently, which is what FFTW_WISDOM_ONLY asks. The text is
 *
 *     (epicycle-fftw-1 fftw_wisdom
 *       (#x0123456789abcdef 1)
 *     )
 *
 * with each problem's hash and patience. FFTW's own wisdom is accepted too. It cannot be read, so
 * it is taken to cover everything, and is exported again as it came, so that no file is lost. */
#include "problem.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TAG " " PREFIX "_wisdom"
#define HEADER "(epicycle-fftw-1" TAG
#define BLANKS " \t\r\n"
#define LONGEST_TEXT (64 << 20)

typedef struct entry {
    uint64_t hash;
    int patience;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries; /* in order of hash */
static size_t entry_count, entry_room;
static char *foreign;

static entry entry_of(const problem *task, bool in_place, unsigned flags)
{
    /* FNV-1a, a word at a time. */
    const uint64_t prime = 0x100000001b3;
    uint64_t hash = 0xcbf29ce484222325;
    int64_t head[] = {task->family, task->direction, task->is_split, in_place, task->loops};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        hash = (hash ^ (uint64_t)head[i]) * prime;
    for (const dimension *d = task->dimension; d < task->dimension + task->count; d++) {
        int64_t words[] = {d->n, d->in_stride, d->out_stride, d->kind};
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            hash = (hash ^ (uint64_t)words[i]) * prime;
    }
    return (entry){hash, flags & FFTW_ESTIMATE     ? 0
                         : flags & FFTW_EXHAUSTIVE ? 3
                         : flags & FFTW_PATIENT    ? 2
                                                   : 1};
}

/* The first entry whose hash is not less. This and `remember` are called with the lock held. */
static size_t position_of(uint64_t hash)
{
    size_t low = 0, high = entry_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entries[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool remember(entry fact)
{
    size_t at = position_of(fact.hash);
    if (at < entry_count && entries[at].hash == fact.hash) {
        if (entries[at].patience < fact.patience) entries[at] = fact;
        return true;
    }
    if (entry_count == entry_room) {
        entry *larger = realloc(entries, (2 * entry_room + 16) * sizeof *larger);
        if (!larger) return false;
        entries = larger;
        entry_room = 2 * entry_room + 16;
    }
    memmove(entries + at + 1, entries + at, (entry_count++ - at) * sizeof *entries);
    entries[at] = fact;
    return true;
}

bool wisdom_covers(const problem *task, bool in_place, unsigned flags)
{
    entry wanted = entry_of(task, in_place, flags);
    pthread_mutex_lock(&lock);
    size_t at = position_of(wanted.hash);
    bool covers = foreign || (at < entry_count && entries[at].hash == wanted.hash &&
                              entries[at].patience >= wanted.patience);
    pthread_mutex_unlock(&lock);
    return covers;
}

void wisdom_add(const problem *task, bool in_place, unsigned flags)
{
    pthread_mutex_lock(&lock);
    remember(entry_of(task, in_place, flags));
    pthread_mutex_unlock(&lock);
}

void X(forget_wisdom)(void)
{
    pthread_mutex_lock(&lock);
    free(entries);
    free(foreign);
    entries = NULL;
    foreign = NULL;
    entry_count = entry_room = 0;
    pthread_mutex_unlock(&lock);
}

/* ---- Export ---- */

void X(export_wisdom_to_file)(FILE *file)
{
    pthread_mutex_lock(&lock);
    fprintf(file, "%s\n", foreign ? foreign : HEADER);
    for (size_t i = 0; i < entry_count && !foreign; i++)
        fprintf(file, "  (#x%016" PRIx64 " %d)\n", entries[i].hash, entries[i].patience);
    if (!foreign) fputs(")\n", file);
    pthread_mutex_unlock(&lock);
}

int X(export_wisdom_to_filename)(const char *filename)
{
    FILE *file = fopen(filename, "we");
    if (!file) return 0;
    X(export_wisdom_to_file)(file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

char *X(export_wisdom_to_string)(void)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) return NULL;
    X(export_wisdom_to_file)(stream);
    fclose(stream);
    return text;
}

void X(export_wisdom)(X(write_char_func) write_char, void *data)
{
    char *text = X(export_wisdom_to_string)();
    for (const char *at = text; at && *at; at++) write_char(*at, data);
    free(text);
}

/* ---- Import ---- */

/* Reads up to the parenthesis that closes the first, and no further. NULL if there is none. */
static char *read_expression(X(read_char_func) read_char, void *data)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) return NULL;
    int depth = 0;
    bool is_closed = false;
    for (int taken = 0, c; !is_closed && taken < LONGEST_TEXT && (c = read_char(data)) > 0;
         taken++) {
        if (depth == 0 && strchr(BLANKS, c)) continue;
        depth += (c == '(') - (c == ')');
        is_closed = depth <= 0;
        fputc(c, stream);
    }
    if (fclose(stream) == 0 && is_closed) return text;
    free(text);
    return NULL;
}

/* Goes through the entries after the header, and remembers them unless `only_check` is set. */
static bool read_entries(char *at, bool only_check)
{
    for (at += strspn(at, BLANKS); !strncmp(at, "(#x", 3); at += 3 + strspn(at + 3, BLANKS)) {
        entry fact = {.hash = strtoull(at + 3, &at, 16)};
        if (at[0] != ' ' || at[1] < '0' || at[1] > '3' || at[2] != ')') return false;
        fact.patience = at[1] - '0';
        if (!only_check && !remember(fact)) return false;
    }
    return !strcmp(at, ")");
}

int X(import_wisdom)(X(read_char_func) read_char, void *data)
{
    char *text = read_expression(read_char, data);
    if (!text) return 0;
    bool is_ours = !strncmp(text, HEADER, strlen(HEADER));
    bool is_foreign = !strncmp(text, "(fftw-3", strlen("(fftw-3")) &&
                      !strncmp(text + strcspn(text, " "), TAG, strlen(TAG));
    pthread_mutex_lock(&lock);
    bool imported = is_foreign || (is_ours && read_entries(text + strlen(HEADER), true) &&
                                   read_entries(text + strlen(HEADER), false));
    if (is_foreign) {
        char *earlier = foreign;
        foreign = text;
        text = earlier;
    }
    pthread_mutex_unlock(&lock);
    free(text);
    return imported;
}

static int next_of_file(void *file)
{
    return getc((FILE *)file);
}

static int next_of_string(void *cursor)
{
    const char **at = cursor;
    return **at ? (unsigned char)*(*at)++ : EOF;
}

int X(import_wisdom_from_file)(FILE *file)
{
    return X(import_wisdom)(next_of_file, file);
}

int X(import_wisdom_from_string)(const char *text)
{
    return X(import_wisdom)(next_of_string, &text);
}

int X(import_wisdom_from_filename)(const char *filename)
{
    FILE *file = fopen(filename, "re");
    if (!file) return 0;
    int imported = X(import_wisdom_from_file)(file);
    fclose(file);
    return imported;
}

int X(import_system_wisdom)(void)
{
    return X(import_wisdom_from_filename)(SYSTEM_WISDOM);
}
