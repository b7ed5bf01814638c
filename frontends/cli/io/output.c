/* The output file, which takes the place of an earlier one only when it is whole. */
#include "cli/io/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft_paths[2][PATH_MAX]; /* static, for the signal handler; empty if not in use */

static void remove_drafts_and_end(int number)
{
    for (int i = 0; i < COUNT_OF(draft_paths); i++) unlink(draft_paths[i]);
    signal(number, SIG_DFL);
    raise(number);
}

/* On every signal that is sent to end a process, unless it is ignored. */
static void remove_drafts_on_signals(void)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,   SIGUSR1, SIGUSR2, SIGPIPE,
                                  SIGALRM, SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], remove_drafts_and_end) == SIG_IGN) signal(endings[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is a failed write */
}

static bool cannot_write(const output *out)
{
    return FAIL("cannot write %s: %s", out->path, strerror(errno));
}

void output_name(output *out, const char *path)
{
    const bool is_standard = strcmp(path, "-") == 0;
    *out = (output){.path = is_standard ? "standard output" : path, .is_standard = is_standard};
    out->format = is_standard || has_extension(path, ".csv") ? FORMAT_CSV
                  : has_extension(path, ".npy")              ? FORMAT_NPY
                  : has_extension(path, ".png")              ? FORMAT_PNG
                                                             : FORMAT_OTHER;
}

bool output_choose(output *out, const char *path, bool can_plot)
{
    output_name(out, path);
    return out->format < FORMAT_PNG || (out->format == FORMAT_PNG && can_plot) ||
           WRONG_CALL("OUT is %s, but for this command it must end in %s", path,
                      can_plot ? ".npy, .csv or .png" : ".npy or .csv");
}

/* Unlike realpath(), this follows a link whose target does not exist yet. */
static bool follow_links(output *out)
{
    enum { MOST_LINKS = 40 };
    char next[PATH_MAX];
    ssize_t length = snprintf(out->target, PATH_MAX, "%s", out->path);
    for (int i = 0; i < MOST_LINKS && length < PATH_MAX; i++) {
        length = readlink(out->target, next, sizeof next);
        if (length < 0) return true;
        const int folder = *next == '/' ? 0 : (int)(basename(out->target) - out->target);
        length =
            folder + snprintf(out->target + folder, PATH_MAX - folder, "%.*s", (int)length, next);
    }
    errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return cannot_write(out);
}

bool output_open(output *out)
{
    if (out->is_standard) out->file = stdout;
    if (out->file) return true;
    const mode_t mask = umask(0);
    umask(mask);
    struct stat earlier = {.st_mode = 0666 & ~mask};
    const bool replaces = stat(out->path, &earlier) == 0;
    if (!replaces && errno != ENOENT) return cannot_write(out);
    if (replaces && !S_ISREG(earlier.st_mode))
        return FAIL("cannot write %s: it is %s", out->path,
                    S_ISDIR(earlier.st_mode) ? "a folder" : "not a regular file");
    if (replaces && access(out->path, W_OK) != 0) return cannot_write(out);
    if (!follow_links(out)) return false;

    char *draft = draft_paths[*draft_paths[0] != 0];
    const int folder = (int)(basename(out->target) - out->target);
    snprintf(draft, PATH_MAX, "%.*s.epicycle-XXXXXX", folder, out->target);
    remove_drafts_on_signals();
    const int descriptor = mkstemp(draft);
    if (descriptor < 0) return cannot_write(out);
    fchmod(descriptor, earlier.st_mode & 0777); /* which a file system without modes may refuse */
    out->draft_path = draft;
    out->file = fdopen(descriptor, "wb");
    if (out->file) return true;
    cannot_write(out);
    close(descriptor);
    unlink(draft);
    return false;
}

bool output_check(const output *out)
{
    return !ferror(out->file) || cannot_write(out);
}

bool output_seek(output *out, int64_t offset)
{
    if (ftello(out->file) == offset) return true; /* without flushing the buffer */
    return fseeko(out->file, offset, SEEK_SET) == 0 || cannot_write(out);
}

bool output_flush(output *out)
{
    return output_check(out) &&
           ((fflush(out->file) == 0 && (out->is_standard || fsync(fileno(out->file)) == 0)) ||
            cannot_write(out));
}

bool output_close(output *out, bool ok)
{
    if (!out->file) return ok;
    ok = ok && output_flush(out);
    if (out->is_standard) return ok;
    if (fclose(out->file) != 0 && ok) ok = cannot_write(out);
    if (ok && rename(out->draft_path, out->target) != 0) ok = cannot_write(out);
    if (!ok) unlink(out->draft_path);
    *out->draft_path = 0;
    return ok;
}
