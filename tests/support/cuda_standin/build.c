/* Builds a kernel's CUDA source with the host's C++ compiler, and keeps the result on disk. */
#include "image.h"
#include "standin.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELUDE STANDIN_SOURCE_DIR "/prelude.hpp"

/* Most kernels run once, on little data, so they are not optimised unless CUDA_STANDIN_UBSAN is
 * set. */
static bool is_strict(void)
{
    return getenv("CUDA_STANDIN_UBSAN") != NULL;
}

#define COMPILE_COMMAND                                                                            \
    STANDIN_COMPILER, "-xc++", STANDIN_LANGUAGE, is_strict() ? "-O2" : "-O0", "-w", "-pipe",       \
        "-fPIC", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-ffp-contract=off",        \
        is_strict() ? "-fsanitize=undefined,float-cast-overflow" : "-fsanitize=alignment",         \
        "-fno-sanitize=vptr,return,unreachable", "-shared", "-nostdlib", "-Wl,-Bsymbolic"
#define LIBRARIES "-lm"

#define FNV_OFFSET 0xcbf29ce484222325u
#define FNV_PRIME 0x100000001b3u

static uint64_t hash_text(uint64_t hash, const char *text)
{
    while (*text) hash = (hash ^ (unsigned char)*text++) * FNV_PRIME;
    return hash;
}

static uint64_t hash_file(uint64_t hash, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) return hash;
    for (char line[256]; fgets(line, sizeof line, file);) hash = hash_text(hash, line);
    fclose(file);
    return hash;
}

static uint64_t hash_inputs(const char *source)
{
    const char *const command[] = {COMPILE_COMMAND, LIBRARIES};
    uint64_t hash = hash_text(FNV_OFFSET, source);
    for (size_t i = 0; i < sizeof command / sizeof command[0]; i++)
        hash = hash_text(hash, command[i]);
    return hash_file(hash_file(hash, PRELUDE), STANDIN_SOURCE_DIR "/kernel_state.h");
}

/* Turns asm("add.f16 ...":"=h"(c):"h"(a),"h"(b)) into ptx_add_f16((c),(a),(b)), which the prelude
 * has. The real NVRTC checks the rest of such a statement. Returns where it ends. */
static const char *write_asm_as_call(const char *at, FILE *file)
{
    fputs("ptx_", file);
    for (; *at != ' '; at++) fputc(*at == '.' ? '_' : *at, file);
    fputc('(', file);
    for (at = strchr(at, ':') + 1; *at != ';'; at++) {
        if (*at == '"')
            at = strchr(at + 1, '"');
        else
            fputc(*at == ':' ? ',' : *at, file);
    }
    return at;
}

static bool write_source(const char *path, const char *source)
{
    static const char opening[] = "asm(\"";
    FILE *file = fopen(path, "we");
    if (!file) return false;
    fprintf(file, "#include \"%s\"\n#line 1\n", PRELUDE);
    for (const char *statement; (statement = strstr(source, opening));) {
        fwrite(source, 1, statement - source, file);
        source = write_asm_as_call(statement + strlen(opening), file);
    }
    fprintf(file, "%s\nSTANDIN_EXPORT\n", source);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static bool run_compiler(char *input, char *output)
{
    char *command[] = {COMPILE_COMMAND, input, "-o", output, LIBRARIES, NULL};
    pid_t child = 0;
    int status = 0;
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

/* Other threads and processes may be building the same source, so the result is renamed into
 * place. A source that fails is left for inspection. */
static void compile(const char *source, const char *path)
{
    char input[PATH_MAX + 32], output[PATH_MAX + 32];
    snprintf(input, sizeof input, "%s.%d.cu", path, (int)gettid());
    snprintf(output, sizeof output, "%s.%d", path, (int)gettid());
    if (write_source(input, source) && run_compiler(input, output) && rename(output, path) == 0)
        unlink(input);
    else
        standin_refuse(CUDA_ERROR_INVALID_IMAGE, "cannot build %s", input);
}

void *standin_build(const char *source)
{
    const char *folder = getenv("CUDA_STANDIN_CACHE");
    if (!folder || !*folder) folder = STANDIN_DEFAULT_CACHE;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".so", folder, hash_inputs(source));
    if (access(path, R_OK) != 0) {
        mkdir(folder, 0700);
        compile(source, path);
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) standin_refuse(CUDA_ERROR_INVALID_IMAGE, "%s", dlerror());
    return library;
}
