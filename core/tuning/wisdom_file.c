/* Reading and updating wisdom files. A writer locks the file, reads it, and renames a merged copy
 * over it, so readers need no lock. */
#include "tuning/wisdom_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PRIVATE_MODE (S_IRUSR | S_IWUSR)

static epi_status file_error(const char *verb, const char *path)
{
    return errno == ENOMEM ? OUT_OF_MEMORY() : FAIL(EPI_ERROR_FILE, "cannot %s %s: %m", verb, path);
}

static int open_flags(wisdom_file file)
{
    return O_CLOEXEC | O_NOCTTY | (file.is_in_cache ? O_NOFOLLOW | O_NONBLOCK : 0);
}

static epi_status check_trusted(wisdom_file file, const struct stat *status)
{
    bool is_private = S_ISREG(status->st_mode) && !(status->st_mode & (S_IWGRP | S_IWOTH)) &&
                      (status->st_uid == geteuid() || status->st_uid == 0);
    if (is_private || !file.is_in_cache) return EPI_OK;
    return FAIL(EPI_ERROR_FILE,
                "%s is not used, because it is not a plain file that only this user can write",
                file.path);
}

static epi_status read_descriptor(wisdom_file file, int descriptor, wisdom_list *list)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0) return file_error("read", file.path);
    TRY(check_trusted(file, &status));
    bool is_short = S_ISREG(status.st_mode) && status.st_size < WISDOM_MAX_BYTES;
    size_t capacity = (is_short ? (size_t)status.st_size : WISDOM_MAX_BYTES) + 1, bytes = 0;
    char *text = malloc(capacity);
    if (!text) return OUT_OF_MEMORY();
    ssize_t got;
    do {
        got = TEMP_FAILURE_RETRY(read(descriptor, text + bytes, capacity - bytes));
    } while (got > 0 && (bytes += (size_t)got) < capacity);
    epi_status result =
        got < 0 ? file_error("read", file.path) : wisdom_parse(file.path, text, bytes, list);
    free(text);
    return result;
}

epi_status wisdom_read(wisdom_file file, wisdom_list *list)
{
    *list = (wisdom_list){0};
    int descriptor = open(file.path, O_RDONLY | open_flags(file));
    if (descriptor < 0)
        return file.is_in_cache && errno == ENOENT ? EPI_OK : file_error("read", file.path);
    epi_status status = read_descriptor(file, descriptor, list);
    close(descriptor);
    return status;
}

static void make_folders(const char *path)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
}

typedef struct locked_file {
    int descriptor;
    struct stat status;
} locked_file;

/* Fails only if another writer has the lock. On a file system without locks it succeeds, and the
 * atomic rename still prevents a partly written file. */
static bool acquire_lock(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static bool path_refers_to(const char *path, const struct stat *file)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_ino == file->st_ino && named.st_dev == file->st_dev;
}

/* If another writer has locked or replaced the file, this succeeds but leaves `held` closed. */
static epi_status try_lock(wisdom_file file, locked_file *held)
{
    int descriptor = open(file.path, O_RDWR | O_CREAT | O_NONBLOCK | open_flags(file),
                          file.is_in_cache ? PRIVATE_MODE : DEFFILEMODE);
    if (descriptor < 0) return file_error("write", file.path);
    epi_status status = EPI_OK;
    if (fstat(descriptor, &held->status) != 0 || !S_ISREG(held->status.st_mode)) {
        status = FAIL(EPI_ERROR_FILE, "cannot write %s: it is not a plain file", file.path);
    } else if (acquire_lock(descriptor) && path_refers_to(file.path, &held->status)) {
        held->descriptor = descriptor;
        return EPI_OK;
    }
    close(descriptor);
    return status;
}

static epi_status lock_file(wisdom_file file, int timeout_ms, locked_file *held)
{
    held->descriptor = -1;
    for (int waited = 0; waited <= timeout_ms; waited++) {
        TRY(try_lock(file, held));
        if (held->descriptor >= 0) return EPI_OK;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return FAIL(EPI_ERROR_FILE, "cannot write %s: another process keeps it locked", file.path);
}

static bool write_all(int descriptor, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(descriptor, text, left));
        if (put < 0) return false;
        text += put;
        left -= (size_t)put;
    }
    return true;
}

/* Replaces a symbolic link's target rather than the link, and keeps the file's permissions. */
static epi_status replace(const char *path, mode_t mode, const char *text)
{
    char target[PATH_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    if (!realpath(path, target)) return file_error("write", path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", target);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) return file_error("write beside", path);
    fchmod(descriptor, mode & ACCESSPERMS); /* not every file system has modes */
    bool is_done =
        write_all(descriptor, text) && fsync(descriptor) == 0 && rename(temporary, target) == 0;
    epi_status status = is_done ? EPI_OK : file_error("write", path);
    if (!is_done) unlink(temporary);
    close(descriptor);
    return status;
}

epi_status wisdom_update(wisdom_file file, const wisdom_list *entries, int timeout_ms)
{
    if (file.is_in_cache) make_folders(file.path);
    struct stat before;
    bool is_new = lstat(file.path, &before) != 0;
    locked_file held;
    TRY(lock_file(file, timeout_ms, &held));
    wisdom_list earlier = {0};
    char *text = NULL;
    epi_status status = read_descriptor(file, held.descriptor, &earlier);
    if (status == EPI_OK) status = wisdom_format(&earlier, entries, &text);
    if (status == EPI_OK) status = replace(file.path, held.status.st_mode, text);
    if (status != EPI_OK && is_new && held.status.st_size == 0) unlink(file.path);
    free(text);
    wisdom_free(&earlier);
    /* A child that was forked meanwhile shares the lock, so closing would not release it. */
    flock(held.descriptor, LOCK_UN);
    close(held.descriptor);
    return status;
}
