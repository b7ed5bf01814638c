/* The output file, which takes the place of an earlier one only when it is whole. */
#include "cli/io/output.h"
#include "cli/io/source.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft_path[PATH_MAX]; /* static, for the signal handler */

static void remove_draft_and_end(int number)
{
    unlink(draft_path);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_draft_on_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], remove_draft_and_end) == SIG_IGN) signal(endings[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is a failed write */
}

static bool cannot_write(const output *out)
{
    return FAIL("cannot write %s: %s", out->path, strerror(errno));
}

bool output_choose(output *out, const char *path, bool can_plot)
{
    *out = (output){.path = path};
    if (has_extension(path, ".npy"))
        out->format = FORMAT_NPY;
    else if (has_extension(path, ".csv"))
        out->format = FORMAT_CSV;
    else if (has_extension(path, ".png") && can_plot)
        out->format = FORMAT_PNG;
    else
        return WRONG_CALL("OUT is %s, but for this command it must end in %s", path,
                          can_plot ? ".npy, .csv or .png" : ".npy or .csv");
    return true;
}

bool output_open(output *out)
{
    const mode_t mask = umask(0);
    umask(mask);
    struct stat earlier = {.st_mode = 0666 & ~mask};
    const bool replaces = stat(out->path, &earlier) == 0;
    if (!replaces && errno != ENOENT) return cannot_write(out);
    if (replaces && !S_ISREG(earlier.st_mode))
        return FAIL("cannot write %s: it is %s", out->path,
                    S_ISDIR(earlier.st_mode) ? "a folder" : "not a regular file");
    if (replaces && access(out->path, W_OK) != 0) return cannot_write(out);
    out->target = replaces ? realpath(out->path, NULL) : strdup(out->path);
    if (!out->target) return cannot_write(out);

    const int folder = (int)(basename(out->target) - out->target);
    snprintf(draft_path, sizeof draft_path, "%.*s.epicycle-XXXXXX", folder, out->target);
    remove_draft_on_signals();
    const int descriptor = mkstemp(draft_path);
    if (descriptor < 0) return cannot_write(out);
    fchmod(descriptor, earlier.st_mode & 0777); /* which a file system without modes may refuse */
    out->draft_path = draft_path;
    out->file = fdopen(descriptor, "wb");
    if (out->file) return true;
    cannot_write(out);
    close(descriptor);
    unlink(draft_path);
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

bool output_close(output *out, bool ok)
{
    if (out->file) {
        ok = ok && output_check(out);
        if (ok && (fflush(out->file) != 0 || fsync(fileno(out->file)) != 0)) ok = cannot_write(out);
        if (fclose(out->file) != 0 && ok) ok = cannot_write(out);
        if (ok && rename(draft_path, out->target) != 0) ok = cannot_write(out);
        if (!ok) unlink(draft_path);
    }
    free(out->target);
    return ok;
}
