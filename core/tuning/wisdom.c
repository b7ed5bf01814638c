/* A context's wisdom, and the calls that import and export it. */
#include "tuning/wisdom.h"
#include "tuning/wisdom_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILE_NAME "/wisdom"
#define EXPORT_TIMEOUT_MS 20000
#define LEARN_TIMEOUT_MS 200

struct wisdom {
    pthread_mutex_t lock;
    wisdom_list list;
    atomic_bool has_own_entries; /* whether any entry is for this device; read without the lock */
    char device[KEY_BYTES];
    char cached_path[]; /* "" with no cache */
};

static const wisdom_list no_entries;

/* Takes ownership of `list`. Call with the lock held. */
static void replace_list(struct wisdom *store, wisdom_list list)
{
    wisdom_free(&store->list);
    store->list = list;
    const wisdom_entry *first = wisdom_lower_bound(&list, &(wisdom_entry){store->device, "", NULL});
    store->has_own_entries = first && strcmp(first->device, store->device) == 0;
}

static epi_status add_entries(struct wisdom *store, const wisdom_list *newer)
{
    char *text;
    wisdom_list merged = {0};
    pthread_mutex_lock(&store->lock);
    epi_status status = wisdom_format(&store->list, newer, &text);
    if (status == EPI_OK) status = wisdom_parse("the wisdom", text, strlen(text), &merged);
    if (status == EPI_OK)
        replace_list(store, merged);
    else
        wisdom_free(&merged);
    pthread_mutex_unlock(&store->lock);
    free(text);
    return status;
}

static epi_status copy_as_text(struct wisdom *store, char **text)
{
    pthread_mutex_lock(&store->lock);
    epi_status status = wisdom_format(&store->list, &no_entries, text);
    pthread_mutex_unlock(&store->lock);
    return status;
}

static epi_status choose_file(const struct wisdom *store, const char *path, wisdom_file *file)
{
    *file = (wisdom_file){path ? path : store->cached_path, .is_in_cache = !path};
    if (path || *store->cached_path) return EPI_OK;
    return FAIL(EPI_ERROR_FILE,
                "wisdom has no file, because cache_dir or EPICYCLE_CACHE_DIR is off "
                "or there is no home folder; name one");
}

epi_status wisdom_open(epi_context *context, const char *cache_dir)
{
    struct wisdom *store = calloc(1, sizeof *store + strlen(cache_dir) + sizeof FILE_NAME);
    if (!store) return OUT_OF_MEMORY();
    context->wisdom = store;
    pthread_mutex_init(&store->lock, NULL);
    write_device_key(context, store->device);
    if (*cache_dir != '/') return EPI_OK;
    stpcpy(stpcpy(store->cached_path, cache_dir), FILE_NAME);

    wisdom_list list;
    epi_status status = wisdom_read((wisdom_file){store->cached_path, true}, &list);
    if (status == EPI_OK) {
        replace_list(store, list);
        return EPI_OK;
    }
    wisdom_free(&list);
    log_line(context->log, EPI_LOG_ERROR, "planning without wisdom: %s", epi_last_error());
    return status == EPI_ERROR_MEMORY ? status : EPI_OK;
}

void wisdom_close(epi_context *context)
{
    struct wisdom *store = context->wisdom;
    if (!store) return;
    wisdom_free(&store->list);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

bool wisdom_recall(const epi_plan *plan, epi_direction direction, epi_placement placement,
                   finding *found)
{
    struct wisdom *store = plan->context->wisdom;
    if (!store->has_own_entries) return false;
    char key[KEY_BYTES];
    write_plan_key(plan, direction, placement, key);
    pthread_mutex_lock(&store->lock);
    const wisdom_entry *entry =
        wisdom_lower_bound(&store->list, &(wisdom_entry){store->device, key, NULL});
    bool is_known = entry && strcmp(entry->transform, key) == 0 &&
                    strcmp(entry->device, store->device) == 0 &&
                    read_finding(entry->parameters, found);
    pthread_mutex_unlock(&store->lock);
    return is_known;
}

/* Only the new entries go to the file, because other processes may have improved the others. */
void wisdom_learn(const epi_plan *plan, const finding *found[2][2])
{
    const epi_context *context = plan->context;
    struct wisdom *store = context->wisdom;
    char keys[4][KEY_BYTES], parameters[4][PARAMETERS_BYTES];
    wisdom_entry entries[4];
    wisdom_list list = {.entry = entries};
    for (int i = 0; i < 4; i++) {
        if (!found[i / 2][i % 2]) continue;
        write_plan_key(plan, (epi_direction)(i / 2), (epi_placement)(i % 2), keys[i]);
        write_finding(found[i / 2][i % 2], parameters[i]);
        size_t at = list.count++;
        for (; at > 0 && strcmp(entries[at - 1].transform, keys[i]) > 0; at--)
            entries[at] = entries[at - 1];
        entries[at] = (wisdom_entry){store->device, keys[i], parameters[i]};
    }
    if (list.count == 0) return;
    epi_status status = add_entries(store, &list);
    if (status == EPI_OK && *store->cached_path)
        status = wisdom_update((wisdom_file){store->cached_path, true}, &list, LEARN_TIMEOUT_MS);
    if (status != EPI_OK)
        log_line(context->log, EPI_LOG_ERROR, "wisdom was not saved: %s", epi_last_error());
}

epi_status epi_wisdom_import_file(epi_context *context, const char *path)
{
    REQUIRE(context);
    wisdom_file file;
    wisdom_list list;
    TRY(choose_file(context->wisdom, path, &file));
    epi_status status = wisdom_read(file, &list);
    if (status == EPI_OK) status = add_entries(context->wisdom, &list);
    wisdom_free(&list);
    return status;
}

epi_status epi_wisdom_import_text(epi_context *context, const char *text)
{
    REQUIRE(context);
    REQUIRE(text);
    wisdom_list list;
    epi_status status = wisdom_parse("the text", text, strnlen(text, WISDOM_MAX_BYTES + 1), &list);
    if (status == EPI_OK) status = add_entries(context->wisdom, &list);
    wisdom_free(&list);
    return status;
}

epi_status epi_wisdom_export_file(epi_context *context, const char *path)
{
    REQUIRE(context);
    wisdom_file file;
    char *text;
    TRY(choose_file(context->wisdom, path, &file));
    /* Write from a copy, so that planners do not wait for the lock during file I/O. */
    TRY(copy_as_text(context->wisdom, &text));
    wisdom_list list;
    epi_status status = wisdom_parse("the wisdom", text, strlen(text), &list);
    if (status == EPI_OK) status = wisdom_update(file, &list, EXPORT_TIMEOUT_MS);
    wisdom_free(&list);
    free(text);
    return status;
}

epi_status epi_wisdom_export_text(epi_context *context, epi_text_writer *write, void *user)
{
    REQUIRE(context);
    REQUIRE(write);
    char *text;
    TRY(copy_as_text(context->wisdom, &text));
    write(user, text);
    free(text);
    return EPI_OK;
}

epi_status epi_wisdom_forget(epi_context *context)
{
    REQUIRE(context);
    pthread_mutex_lock(&context->wisdom->lock);
    replace_list(context->wisdom, no_entries);
    pthread_mutex_unlock(&context->wisdom->lock);
    return EPI_OK;
}
