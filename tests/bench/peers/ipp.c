/* Intel's IPP as a peer of cpu, on one thread. It is opened at run time, and this file declares the
 * little that it uses of ippcore.h, ipps.h and ippi.h. */
#include "library.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { IPP_FFT_NODIV_BY_ANY = 8, IPP_HINT_NONE = 0 };
#define FEATURES_TO_SSE42 0xff
#define FEATURES_TO_AVX2 0xfffff

typedef struct version {
    int major, minor, patch, build;
    char target[4];
    const char *name, *text;
} version;

typedef struct image_size {
    int width, height;
} image_size;

typedef int row_function(const void *in, void *out, const void *spec, void *work);
typedef int image_function(const void *in, int in_step, void *out, int out_step, const void *spec,
                           void *work);

typedef struct state {
    void *memory, *spec, *work, *init_work;
    row_function *row;
    image_function *image;
} state;

static void *signals, *images;

static const char *open_peer(const epi_device_info *device, const char *folder, char *about)
{
    (void)device, (void)folder;
    int (*get_features)(uint64_t * features, uint32_t * registers), (*set_features)(uint64_t);
    const version *(*get_version)(void);
    signals = dlopen("libipps.so.12", RTLD_NOW);
    if (!signals || !(*(void **)&get_features = dlsym(signals, "ippGetCpuFeatures")) ||
        !(*(void **)&set_features = dlsym(signals, "ippSetCpuFeatures")) ||
        !(*(void **)&get_version = dlsym(signals, "ippsGetLibVersion")))
        return dlerror();
    images = dlopen("libippi.so.12", RTLD_NOW);
    uint64_t features = 0;
    REQUIRE(get_features(&features, NULL));
    /* Its status is a warning whenever the features are fewer than the processor's. */
    if (is_capped_at("avx2")) set_features(features & FEATURES_TO_AVX2);
    if (is_capped_at("baseline")) set_features(features & FEATURES_TO_SSE42);
    const version *found = get_version();
    snprintf(about, ABOUT_BYTES, "IPP %d.%d (%s)", found->major, found->minor, found->name);
    return NULL;
}

static void close_peer(void)
{
}

static const char *allocate(fft_job *job)
{
    (void)job;
    return NULL;
}

/* Finds a function such as ippsFFTInit_C_32fc. */
static void *find(void *library, const char *algorithm, const char *verb, const fft_shape *shape)
{
    char name[64];
    snprintf(name, sizeof name, "ipp%c%s%s_%df%s%s", library == images ? 'i' : 's', algorithm, verb,
             shape->precision == EPI_F64 ? 64 : 32, shape->kind == EPI_C2C ? "c" : "",
             library == images && strstr(verb, "To") ? "_C1R" : "");
    return dlsym(library, name);
}

static bool allocate_spec(state *s, const int bytes[static 3])
{
    s->spec = s->memory = bench_alloc(bytes[0] + 64);
    s->init_work = bench_alloc(bytes[1] + 64);
    s->work = bench_alloc(bytes[2] + 64);
    return s->memory && s->init_work && s->work;
}

static const char *plan_image(state *s, const fft_shape *shape)
{
    int (*get_size)(image_size, int, int, int *, int *, int *), bytes[3];
    int (*init)(image_size, int, int, void *, void *);
    *(void **)&get_size = find(images, "DFT", "GetSize_C", shape);
    *(void **)&init = find(images, "DFT", "Init_C", shape);
    *(void **)&s->image = find(images, "DFT", "Fwd_CToC", shape);
    if (!get_size || !init || !s->image) return "has none";
    image_size size = {(int)shape->n[1], (int)shape->n[0]};
    REQUIRE(get_size(size, IPP_FFT_NODIV_BY_ANY, IPP_HINT_NONE, bytes, bytes + 1, bytes + 2));
    if (!allocate_spec(s, bytes)) return "out of memory";
    REQUIRE(init(size, IPP_FFT_NODIV_BY_ANY, IPP_HINT_NONE, s->spec, s->init_work));
    return NULL;
}

/* Powers of two take the FFT functions, whose argument is the exponent, and others the DFT's. */
static const char *plan(fft_job *job)
{
    static const char *const verbs[] = {
        [EPI_C2C] = "Fwd_CToC", [EPI_R2C] = "Fwd_RToCCS", [EPI_C2R] = "Inv_CCSToR"};
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    if (shape->rank == 2 && shape->kind == EPI_C2C && images) return plan_image(s, shape);
    if (shape->rank > 1 || shape->n[0] > INT_MAX) return "has none";
    int n = (int)shape->n[0], bytes[3];
    bool is_fft = !(n & (n - 1)), is_complex = shape->kind == EPI_C2C;
    const char *algorithm = is_fft ? "FFT" : "DFT";
    int (*get_size)(int, int, int, int *, int *, int *);
    int (*init_fft)(void **, int, int, int, void *, void *);
    int (*init_dft)(int, int, int, void *, void *);
    *(void **)&get_size = find(signals, algorithm, is_complex ? "GetSize_C" : "GetSize_R", shape);
    *(void **)&init_fft = find(signals, "FFT", is_complex ? "Init_C" : "Init_R", shape);
    *(void **)&init_dft = find(signals, "DFT", is_complex ? "Init_C" : "Init_R", shape);
    *(void **)&s->row = find(signals, algorithm, verbs[shape->kind], shape);
    if (!get_size || !init_fft || !init_dft || !s->row) return "has none";
    if (is_fft) n = __builtin_ctz((unsigned)n);
    REQUIRE(get_size(n, IPP_FFT_NODIV_BY_ANY, IPP_HINT_NONE, bytes, bytes + 1, bytes + 2));
    if (!allocate_spec(s, bytes)) return "out of memory";
    if (is_fft)
        REQUIRE(
            init_fft(&s->spec, n, IPP_FFT_NODIV_BY_ANY, IPP_HINT_NONE, s->memory, s->init_work));
    else
        REQUIRE(init_dft(n, IPP_FFT_NODIV_BY_ANY, IPP_HINT_NONE, s->spec, s->init_work));
    return NULL;
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    memcpy((char *)job->in + offset, input, (size_t)bytes);
    return NULL;
}

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    const state s = *(const state *)job->state;
    const int64_t in_pitch = side_row_bytes(&job->shape, EPI_R2C), batch = job->shape.batch;
    const int64_t out_pitch = side_row_bytes(&job->shape, EPI_C2R);
    const int step = (int)(in_pitch / job->shape.n[0]);
    for (int64_t i = 0; i < repeats; i++) {
        char *in = job->in, *out = job->out;
        for (int64_t row = 0; row < batch; row++, in += in_pitch, out += out_pitch) {
            int status = s.row ? s.row(in, out, s.spec, s.work)
                               : s.image(in, step, out, step, s.spec, s.work);
            if (status) return problem_of_code("The transform", status);
        }
    }
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    memcpy(output, (const char *)job->out + offset, (size_t)bytes);
    return NULL;
}

static void release(fft_job *job)
{
    const state *s = job->state;
    free(s->memory);
    free(s->init_work);
    free(s->work);
}

DEFINE_PEER("IPP");
