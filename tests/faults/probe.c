/* A program to be made set-group-ID. It opens its libraries by their paths, since the loader then
 * ignores all search paths but the system's.
 *
 * usage: probe LIBRARY BACKEND   squares a number there, and prints the backend's name
 *        probe LIBRARY DROP_IN   plans with FFTW's interface */
#include <dlfcn.h>
#include <epicycle/epicycle.h>
#include <stdio.h>
#include <sys/auxv.h>

#define NOT_PRIVILEGED 77
#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

void *fftwf_plan_dft_1d(int n, void *in, void *out, int sign, unsigned flags);

static int square_on(void *library, const char *backend)
{
    epi_context *context;
    epi_device_info device = EPI_DEVICE_INFO();
    const epi_view *x = EPI_ARRAY(EPI_F32, &(float){3}, 1);
    epi_status status =
        CALL(epi_context_create, &EPI_CONTEXT_OPTIONS(.backend = backend), &context);
    if (status == EPI_OK) status = CALL(epi_context_device, context, &device);
    if (status == EPI_OK) status = CALL(epi_sqr, CALL(epi_context_queue, context), x, x, NULL);
    puts(status == EPI_OK ? device.backend : CALL(epi_last_error, ));
    CALL(epi_context_destroy, context);
    return status != EPI_OK;
}

static int plan_with(void *library)
{
    float data[16];
    return !library || !CALL(fftwf_plan_dft_1d, 8, data, data, -1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 3) return getauxval(AT_SECURE) ? 0 : NOT_PRIVILEGED;
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return 1;
    return argv[2][0] == '/' ? plan_with(dlopen(argv[2], RTLD_NOW)) : square_on(library, argv[2]);
}
