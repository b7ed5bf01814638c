/* Reading and writing tar through libarchive. It is loaded on first use, because it links tens of
 * megabytes of XML and Unicode libraries that would otherwise travel with the tool. */
#include "cli/io/formats/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <string.h>
#include <time.h>

/* clang-format off */
#define EACH_CALL(X) \
    X(read_new) X(read_support_format_tar) X(read_open_FILE) X(read_next_header) X(read_free) \
    X(filter_bytes) X(error_string) X(entry_pathname) X(entry_size) X(entry_filetype) \
    X(entry_sparse_count) X(entry_new) X(entry_free) X(entry_set_pathname) X(entry_set_size) \
    X(entry_set_mode) X(entry_set_mtime) X(write_new) X(write_set_format_pax_restricted) \
    X(write_open_FILE) X(write_header) X(write_data) X(write_close) X(write_free)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(archive_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    EACH_CALL(DECLARE)
} call;

static bool load_libarchive(const char *path)
{
    void *library = dlopen("libarchive.so.13", RTLD_NOW);
    bool ok = library;
#define LOAD(name) ok = ok && (*(void **)&call.name = dlsym(library, "archive_" #name)) != NULL;
    EACH_CALL(LOAD)
    return ok || FAIL("%s is a SigMF archive, which needs libarchive: %s", path, dlerror());
}

static bool is_wanted(struct archive_entry *entry, const char *ending)
{
    const char *name = call.entry_pathname(entry);
    const size_t length = name ? strlen(name) : 0;
    return name && call.entry_filetype(entry) == AE_IFREG && length >= strlen(ending) &&
           strcasecmp(name + length - strlen(ending), ending) == 0 &&
           strncmp(basename(name), "._", 2) != 0; /* where macOS keeps a file's attributes */
}

bool tar_find(FILE *tar, const char *path, const char *ending, tar_member *found)
{
    if (!load_libarchive(path)) return false;
    struct archive *reader = call.read_new();
    if (!reader) return FAIL("out of memory");
    rewind(tar);
    call.read_support_format_tar(reader);
    int status = call.read_open_FILE(reader, tar);
    bool ok = true;
    *found = (tar_member){0};
    for (struct archive_entry *entry; ok && (status == ARCHIVE_OK || status == ARCHIVE_WARN);) {
        status = call.read_next_header(reader, &entry);
        if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !is_wanted(entry, ending)) continue;
        if (*found->name || call.entry_sparse_count(entry) > 0)
            ok = FAIL("%s holds %s; unpack it with tar, and name a .sigmf-meta file", path,
                      *found->name ? "several recordings" : "a sparse file");
        snprintf(found->name, sizeof found->name, "%s", call.entry_pathname(entry));
        found->offset = call.filter_bytes(reader, 0);
        found->size = call.entry_size(entry);
    }
    if (ok && status != ARCHIVE_EOF)
        ok = FAIL("%s is truncated, or is not a tar file as a SigMF archive must be: %s", path,
                  call.error_string(reader));
    call.read_free(reader);
    return ok && (*found->name || FAIL("%s holds no file whose name ends in %s", path, ending));
}

static bool add_member(struct archive *writer, const char *name, FILE *contents)
{
    struct archive_entry *entry = call.entry_new();
    if (!entry || fseeko(contents, 0, SEEK_END) != 0) {
        call.entry_free(entry);
        return false;
    }
    call.entry_set_pathname(entry, name);
    call.entry_set_size(entry, ftello(contents));
    call.entry_set_mode(entry, AE_IFREG | 0644);
    call.entry_set_mtime(entry, time(NULL), 0);
    bool ok = call.write_header(writer, entry) >= ARCHIVE_WARN && !ferror(contents);
    call.entry_free(entry);
    rewind(contents);
    char bytes[1 << 16];
    for (size_t count; ok && (count = fread(bytes, 1, sizeof bytes, contents)) > 0;)
        ok = call.write_data(writer, bytes, count) == (la_ssize_t)count;
    return ok && !ferror(contents);
}

bool tar_write_sigmf(FILE *tar, const char *path, FILE *meta, FILE *data)
{
    if (!load_libarchive(path)) return false;
    struct archive *writer = call.write_new();
    if (!writer) return FAIL("out of memory");
    const char *name = basename(path);
    const int stem = (int)(strrchr(name, '.') - name);
    char meta_name[PATH_MAX], data_name[PATH_MAX];
    snprintf(meta_name, sizeof meta_name, "%.*s/%.*s.sigmf-meta", stem, name, stem, name);
    sigmf_sibling(meta_name, "data", data_name);
    const bool ok = call.write_set_format_pax_restricted(writer) == ARCHIVE_OK &&
                    call.write_open_FILE(writer, tar) == ARCHIVE_OK &&
                    add_member(writer, meta_name, meta) && add_member(writer, data_name, data) &&
                    call.write_close(writer) == ARCHIVE_OK;
    if (!ok) report(EXIT_FAILED, "cannot write %s: %m", path);
    call.write_free(writer);
    return ok;
}
