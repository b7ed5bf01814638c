/* Runs a fuzz target without libFuzzer, on each of its seeds and past findings. */
#include "fuzz.h"
#include "harness.h"

#include <glob.h>
#include <sys/stat.h>

static void replay(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rbe");
    EXPECT(file && fstat(fileno(file), &status) == 0, "cannot open %s", path);
    size_t size = (size_t)status.st_size;
    uint8_t *data = test_alloc(status.st_size);
    EXPECT(fread(data, 1, size, file) == size, "cannot read %s", path);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

TEST(the_corpus_passes)
{
    const char *pattern = getenv("FUZZ_INPUTS");
    glob_t files;
    EXPECT(pattern && glob(pattern, 0, NULL, &files) == 0, "FUZZ_INPUTS matches no file");
    for (size_t i = 0; i < files.gl_pathc; i++) replay(files.gl_pathv[i]);
    globfree(&files);
}
