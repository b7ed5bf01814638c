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
    if (job->shape.in_place)
        s->out = s->in;
    else
        REQUIRE(api.cuMemAlloc(&s->out, (size_t)output_bytes(&job->shape)));
    return NULL;
}

static cudaDataType type_of(epi_type precision, bool is_real)
{
    if (precision == EPI_F16) return is_real ? CUDA_R_16F : CUDA_C_16F;
    if (precision == EPI_F32) return is_real ? CUDA_R_32F : CUDA_C_32F;
    return is_real ? CUDA_R_64F : CUDA_C_64F;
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
    REQUIRE(api.cufftXtMakePlanMany(s->plan, shape->rank, n, NULL, 1, 0,
                                    type_of(shape->precision, shape->kind == EPI_R2C), NULL, 1, 0,
                                    type_of(shape->precision, shape->kind == EPI_C2R), shape->batch,
                                    &scratch_bytes, type_of(shape->precision, false)));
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

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    const state *s = job->state;
    const int direction = job->shape.kind == EPI_C2R ? CUFFT_INVERSE : CUFFT_FORWARD;
    for (int64_t i = 0; i < repeats; i++)
        REQUIRE(api.cufftXtExec(s->plan, pointer_to(s->in), pointer_to(s->out), direction));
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
    if (s->out != s->in && s->out) api.cuMemFree(s->out);
}

DEFINE_PEER("cuFFT");
