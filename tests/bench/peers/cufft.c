/* cuFFT as the peer of cuda. */
#include "cufft_api.h"

typedef struct state {
    CUdeviceptr in, out;
    cufftHandle plan;
    bool created;
} state;

static const char *open_peer(const epi_device_info *ours, const char *folder, char *about)
{
    (void)folder;
    const char *problem = open_cufft(ours->index);
    if (problem) return problem;
    int version = 0;
    REQUIRE(api.cufftGetVersion(&version));
    snprintf(about, ABOUT_BYTES, "cuFFT %d.%d.%d on the same device", version / 1000,
             version / 100 % 10, version % 100);
    return NULL;
}

static void close_peer(void)
{
    close_cufft();
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    REQUIRE(api.cuMemAlloc(&s->in, (size_t)input_bytes(&job->shape)));
    REQUIRE(api.cuMemAlloc(&s->out, (size_t)output_bytes(&job->shape)));
    return NULL;
}

static cufftType type_of(const fft_shape *shape)
{
    static const cufftType types[][2] = {[EPI_C2C] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [EPI_R2C] = {CUFFT_R2C, CUFFT_D2Z},
                                         [EPI_C2R] = {CUFFT_C2R, CUFFT_Z2D}};
    return types[shape->kind][shape->precision == EPI_F64];
}

static const char *plan(fft_job *job)
{
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    long long n[] = {shape->n[0], shape->n[1], shape->n[2]};
    size_t scratch_bytes = 0;
    REQUIRE(api.cufftCreate(&s->plan));
    s->created = true;
    /* With no embedding the data is packed, and the strides and distances are ignored. */
    REQUIRE(api.cufftMakePlanMany64(s->plan, shape->rank, n, NULL, 1, 0, NULL, 1, 0, type_of(shape),
                                    shape->batch, &scratch_bytes));
    REQUIRE(api.cufftSetStream(s->plan, stream));
    return NULL;
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(api.cuMemcpyHtoDAsync(s->in + (CUdeviceptr)offset, input, (size_t)bytes, stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static cufftResult cufft_exec(const fft_job *job)
{
    const state *s = job->state;
    void *in = pointer_to(s->in), *out = pointer_to(s->out);
    switch (type_of(&job->shape)) {
    case CUFFT_C2C: return api.cufftExecC2C(s->plan, in, out, CUFFT_FORWARD);
    case CUFFT_R2C: return api.cufftExecR2C(s->plan, in, out);
    case CUFFT_C2R: return api.cufftExecC2R(s->plan, in, out);
    case CUFFT_Z2Z: return api.cufftExecZ2Z(s->plan, in, out, CUFFT_FORWARD);
    case CUFFT_D2Z: return api.cufftExecD2Z(s->plan, in, out);
    default: return api.cufftExecZ2D(s->plan, in, out);
    }
}

static const char *run(void *job, int64_t repeats)
{
    for (int64_t i = 0; i < repeats; i++) REQUIRE(cufft_exec(job));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(api.cuMemcpyDtoHAsync(output, s->out + (CUdeviceptr)offset, (size_t)bytes, stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static void release(fft_job *job)
{
    const state *s = job->state;
    if (s->created) api.cufftDestroy(s->plan);
    if (s->in) api.cuMemFree(s->in);
    if (s->out) api.cuMemFree(s->out);
}

DEFINE_PEER("cuFFT");
