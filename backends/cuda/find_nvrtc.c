/* Finds NVRTC: on the loader's path, or where a toolkit, conda or pip puts it. */
#include "cuda/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only absolute folders count: a relative one would load code from the working directory. */
static void *open_below(const char *folders, const char *below, const char *soname)
{
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        char file[PATH_MAX];
        bool is_usable = *folders == '/' && snprintf(file, sizeof file, "%.*s/%s%s", length,
                                                     folders, below, soname) < PATH_MAX;
        void *library = is_usable ? dlopen(file, RTLD_NOW | RTLD_LOCAL) : NULL;
        if (library) return library;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

void *cuda_open_nvrtc(int major)
{
    static const char *const places[][2] = {{"EPICYCLE_NVRTC_PATH", ""},
                                            {"CUDA_HOME", "lib64/"},
                                            {"CUDA_HOME", "lib/"},
                                            {"CONDA_PREFIX", "lib/"}};
    char soname[32];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; i < COUNT_OF(places) && !library; i++)
        library = open_below(secure_getenv(places[i][0]), places[i][1], soname);
    return library;
}

void cuda_open_nvrtc_builtins(const cuda_compiler *compiler)
{
    Dl_info nvrtc;
    if (!dladdr((void *)compiler->nvrtcVersion, &nvrtc)) return;
    const char *slash = strrchr(nvrtc.dli_fname, '/');
    char file[PATH_MAX];
    if (slash && snprintf(file, sizeof file, "%.*s/libnvrtc-builtins.so.%d.%d",
                          (int)(slash - nvrtc.dli_fname), nvrtc.dli_fname, compiler->major,
                          compiler->minor) < PATH_MAX)
        dlopen(file, RTLD_NOW | RTLD_LOCAL);
}
