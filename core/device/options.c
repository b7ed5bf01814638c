/* A context's options, completed from the environment and checked. */
#include "device/options.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 1024

static const char *text_or_variable(const char *text, const char *variable)
{
    if (!text || !*text) text = secure_getenv(variable);
    return text && *text ? text : NULL;
}

/* The index of `text` among the lower-case words, in any letter case; -1 if it is none. */
static int find_word(const char *text, const char *const *words, int count)
{
    for (int i = 0; i < count; i++) {
        size_t at = 0;
        while (text[at] && ascii_lower(text[at]) == words[i][at]) at++;
        if (!text[at] && !words[i][at]) return i;
    }
    return -1;
}

static epi_status resolve_threads(int32_t *threads)
{
    if (*threads < 0 || *threads > MAX_THREADS)
        return FAIL(EPI_ERROR_ARGUMENT, "options->threads is %d; use 1 to %d, or 0 for the default",
                    *threads, MAX_THREADS);
    const char *text = *threads ? NULL : text_or_variable(NULL, "EPICYCLE_THREADS");
    if (!text) return EPI_OK;
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 0 || count > MAX_THREADS)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "EPICYCLE_THREADS is \"%s\"; use 1 to %d, or 0 for all cores", text,
                    MAX_THREADS);
    *threads = (int32_t)count;
    return EPI_OK;
}

static epi_status resolve_cpu_isa(const char **isa)
{
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    const char *text = text_or_variable(*isa, "EPICYCLE_CPU_ISA");
    int found = text ? find_word(text, names, COUNT_OF(names)) : 0;
    if (found < 0)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "cpu_isa or EPICYCLE_CPU_ISA is \"%s\"; use baseline, avx2 or avx512", text);
    *isa = text ? names[found] : NULL;
    return EPI_OK;
}

static epi_status resolve_validate(epi_switch *validate)
{
    static const char *const values[] = {"0", "1"};
    if ((unsigned)*validate > EPI_OFF)
        return FAIL(EPI_ERROR_ARGUMENT, "options->validate is %d; use EPI_ON or EPI_OFF",
                    *validate);
    if (*validate) return EPI_OK;
    const char *text = text_or_variable(NULL, "EPICYCLE_VALIDATE");
    int found = text ? find_word(text, values, COUNT_OF(values)) : 0;
    if (found < 0) return FAIL(EPI_ERROR_ARGUMENT, "EPICYCLE_VALIDATE is \"%s\"; use 1 or 0", text);
    *validate = found ? EPI_ON : EPI_OFF;
    return EPI_OK;
}

static epi_status resolve_log(epi_log_level *log)
{
    static const char *const names[] = {"off", "error", "info", "debug"};
    if ((unsigned)*log > EPI_LOG_DEBUG)
        return FAIL(EPI_ERROR_ARGUMENT, "options->log is %d, which is not an epi_log_level", *log);
    if (*log) return EPI_OK;
    const char *text = text_or_variable(NULL, "EPICYCLE_LOG");
    int found = text ? find_word(text, names, COUNT_OF(names)) : 0;
    if (found < 0)
        return FAIL(EPI_ERROR_ARGUMENT, "EPICYCLE_LOG is \"%s\"; use off, error, info or debug",
                    text);
    *log = (epi_log_level)(EPI_LOG_OFF + found);
    return EPI_OK;
}

static epi_status resolve_cache_dir(const char **folder)
{
    static const char *const off[] = {"off"};
    *folder = text_or_variable(*folder, "EPICYCLE_CACHE_DIR");
    if (!*folder || **folder == '/' || find_word(*folder, off, COUNT_OF(off)) == 0) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT,
                "cache_dir or EPICYCLE_CACHE_DIR is \"%s\"; use an absolute folder, or off",
                *folder);
}

static const char *default_cache_dir(char folder[PATH_MAX])
{
    const char *root = secure_getenv("XDG_CACHE_HOME"), *below = "epicycle";
    if (!root || *root != '/') {
        root = secure_getenv("HOME");
        below = ".cache/epicycle";
    }
    bool is_usable =
        root && *root == '/' && snprintf(folder, PATH_MAX, "%s/%s", root, below) < PATH_MAX;
    return is_usable ? folder : "off";
}

epi_status resolve_options(const epi_context_options *given, epi_context_options *options,
                           char cache_dir[PATH_MAX])
{
    *options = (epi_context_options){0};
    if (given) TRY(read_struct("options", given, options, sizeof *options));
    options->size = sizeof *options;
    options->backend = text_or_variable(options->backend, "EPICYCLE_BACKEND");
    options->driver_path = text_or_variable(options->driver_path, "EPICYCLE_DRIVER_PATH");
    if (options->shared_bytes < 0 || options->binding_bytes < 0 || options->grid_limit < 0 ||
        options->subgroup_size < 0)
        return FAIL(EPI_ERROR_ARGUMENT, "a planning limit in options is negative; use 0 for the "
                                        "device's own");
    TRY(resolve_threads(&options->threads));
    TRY(resolve_cpu_isa(&options->cpu_isa));
    TRY(resolve_cache_dir(&options->cache_dir));
    if (!options->cache_dir) options->cache_dir = default_cache_dir(cache_dir);
    TRY(resolve_validate(&options->validate));
    return resolve_log(&options->log);
}
