/* Opening peers, and what a job needs whatever its library. */
#include "library.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

void program_folder(char folder[static PATH_MAX])
{
    char program[PATH_MAX];
    snprintf(folder, PATH_MAX, "%s", realpath("/proc/self/exe", program) ? dirname(program) : ".");
}

const void *peer_symbol(const char *name, const char *symbol, char folder[static PATH_MAX])
{
    char path[PATH_MAX + 64];
    program_folder(folder);
    snprintf(path, sizeof path, "%s/libpeer-%s.so", folder, name);

    /* It stays loaded: FFTW's threads and the vendors' runtimes outlive their last call. */
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return module ? dlsym(module, symbol) : NULL;
}

const fft_library *peer_open(const char *name, const epi_device_info *device,
                             char about[static ABOUT_BYTES])
{
    char folder[PATH_MAX];
    const fft_library *peer = peer_symbol(name, "bench_peer", folder);
    const char *problem = peer ? peer->open(device, folder, about) : dlerror();
    if (!problem) return peer;
    snprintf(about, ABOUT_BYTES, "none (%s)", problem);
    if (peer) peer->close();
    return NULL;
}

const char *job_allocate(fft_job *job)
{
    job->state = calloc(1, job->library->state_bytes);
    return job->state ? job->library->allocate(job) : "out of memory";
}

void job_release(fft_job *job)
{
    if (job->state) job->library->release(job);
    free(job->state);
    job->state = NULL;
}

const char *transform_once(fft_job job, const void *input, void *output)
{
    const fft_library *library = job.library;
    job.plan_quickly = true;
    job.in = bench_alloc(input_bytes(&job.shape));
    job.out = bench_alloc(output_bytes(&job.shape));
    const char *problem = job.in && job.out ? job_allocate(&job) : "out of memory";
    if (!problem) problem = library->plan(&job);
    if (!problem) problem = library->write(&job, 0, input, input_bytes(&job.shape));
    if (!problem) problem = library->run(&job, 1);
    if (!problem) problem = library->read(&job, 0, output, output_bytes(&job.shape));
    job_release(&job);
    free(job.in);
    free(job.out);
    return problem;
}
