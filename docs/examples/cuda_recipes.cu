// What replaces cuFFT and NPP in a CUDA program, on its own stream and device pointers.
//
//     nvcc -std=c++17 -c cuda_recipes.cu $(pkg-config --cflags epicycle)
#include <epicycle/cuda.hpp>

class transformer
{
    epi::context context{"cuda:0"}; // works in the CUDA runtime's context for device 0
    epi::plan plan;
    epi::queue queue;
    int64_t samples, bins;

  public:
    transformer(cudaStream_t stream, int64_t n, int64_t batch)
        : plan(context, epi::fft_desc(EPI_R2C, EPI_F32, {n}, batch)), // cufftPlan1d
          queue(epi::cuda_adopt_stream(context, stream)),             // cufftSetStream
          samples(batch * n), bins(batch * (n / 2 + 1))
    {
    }

    void forward(const float *in, float2 *out) // cufftExecR2C
    {
        plan.exec(queue, EPI_FORWARD, epi::cuda_array(context, in, samples),
                  epi::cuda_array(context, out, bins));
    }
};

// nppsSqr_16s_Sfs_Ctx(in, out, length, scale, stream_context). Make the queue once, with
// epi::cuda_adopt_stream(context, stream_context.hStream).
void square(epi_context *context, epi_queue *queue, const short *in, short *out, size_t length,
            int scale)
{
    epi::sqr(queue, epi::cuda_array(context, in, length), epi::cuda_array(context, out, length),
             epi::scaled(scale));
}
