/* Checks, with no GPU, that NVRTC compiles cuFFTDx's kernel of each fused chain. */
#include "cufftdx_kernel.h"

int main(void)
{
    if (!dlopen("libnvrtc.so", RTLD_NOW) || !find_nvrtc()) {
        puts("SKIP NVRTC is not on the library path");
        return 77;
    }
    static const int architectures[] = {75, 90};
    int failures = 0;
    for (int i = 0; i < COUNT_OF(fused_chains) * COUNT_OF(architectures); i++) {
        const chain *work = &fused_chains[i % COUNT_OF(fused_chains)];
        const int sm = architectures[i / COUNT_OF(fused_chains)];
        char *cubin = NULL;
        const char *problem = compile_cufftdx(work, sm, &cubin);
        printf("%s for sm_%d: %s\n", work->name, sm, problem ? problem : "compiled");
        failures += problem != NULL;
        free(cubin);
    }
    return failures > 0;
}
