/* Runs spectra() on raw floats from standard input, and writes the result to standard output.
 *
 *     cc spectra.c spectra_main.c $(pkg-config --cflags --libs epicycle) */
#include <epicycle/epicycle.h>
#include <stdio.h>

epi_status spectra(const float *in, float *out);

static float in[256][4096][2], out[256][4096][2];

int main(void)
{
    if (fread(in, sizeof in, 1, stdin) != 1) {
        fprintf(stderr, "expected %zu bytes on standard input\n", sizeof in);
        return 1;
    }
    if (spectra(&in[0][0][0], &out[0][0][0]) != EPI_OK) return 1;
    return fwrite(out, sizeof out, 1, stdout) == 1 && fflush(stdout) == 0 ? 0 : 1;
}
