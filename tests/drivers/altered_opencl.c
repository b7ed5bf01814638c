/* The OpenCL module on devices that are not at hand, made by altering the answers of one that is.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include "fixture.h"
#include "gpu/runtime/vendor.h"
#include "imports.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdlib.h>

static struct alterations {
    cl_device_type type;
    const char *extensions;
    cl_device_fp_config single, half;
    size_t most_threads;      /* of any kernel */
    cl_int refuses_at_launch; /* with this code; otherwise the kernel states its limit */
} altered;

static int refusals, sources_with_fma;

static cl_int answer(const void *value, size_t bytes, void *to, size_t *written)
{
    if (to) memcpy(to, value, bytes);
    if (written) *written = bytes;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *to,
                          size_t *written)
{
    if (name == CL_DEVICE_TYPE && altered.type)
        return answer(&altered.type, sizeof altered.type, to, written);
    if (name == CL_DEVICE_EXTENSIONS && altered.extensions)
        return answer(altered.extensions, strlen(altered.extensions) + 1, to, written);
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && altered.single)
        return answer(&altered.single, sizeof altered.single, to, written);
    if (name == CL_DEVICE_HALF_FP_CONFIG && altered.half)
        return answer(&altered.half, sizeof altered.half, to, written);
    return clGetDeviceInfo(id, name, room, to, written);
}

static cl_int kernel_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
                          size_t room, void *to, size_t *written)
{
    if (name == CL_KERNEL_WORK_GROUP_SIZE && altered.most_threads && !altered.refuses_at_launch) {
        refusals++;
        return answer(&altered.most_threads, sizeof altered.most_threads, to, written);
    }
    return clGetKernelWorkGroupInfo(kernel, id, name, room, to, written);
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                      const size_t *global, const size_t *local, cl_uint wait_count,
                      const cl_event *waits, cl_event *event)
{
    if (altered.most_threads && local[0] > altered.most_threads) {
        refusals++;
        return altered.refuses_at_launch ? altered.refuses_at_launch : CL_INVALID_WORK_GROUP_SIZE;
    }
    return clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count, waits,
                                  event);
}

static cl_program create_program(cl_context context, cl_uint count, const char **texts,
                                 const size_t *lengths, cl_int *code)
{
    sources_with_fma += strstr(texts[0], "fma(") != NULL;
    return clCreateProgramWithSource(context, count, texts, lengths, code);
}

/* With /dev unreadable, the module must assume that there is a GPU. */
static void *open_no_folder(const char *name)
{
    (void)name;
    return NULL;
}

static void *choose(void *library, const char *name)
{
    (void)library;
    if (!strcmp(name, "clGetDeviceInfo")) return (void *)device_info;
    if (!strcmp(name, "clGetKernelWorkGroupInfo")) return (void *)kernel_info;
    if (!strcmp(name, "clEnqueueNDRangeKernel")) return (void *)enqueue;
    if (!strcmp(name, "clCreateProgramWithSource")) return (void *)create_program;
    return strcmp(name, "opendir") ? NULL : (void *)open_no_folder;
}

static void alter(struct alterations alterations)
{
    void *module = dlopen("libepicycle-opencl.so", RTLD_NOW | RTLD_LOCAL);
    EXPECT(module, "%s", dlerror());
    redirect_imports(module, choose);
    altered = alterations;
}

static epi_device_info default_device(uint64_t required_features)
{
    epi_context *context;
    epi_device_info info = EPI_DEVICE_INFO();
    unsetenv("EPICYCLE_BACKEND");
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.required_features = required_features), &context));
    EXPECT_OK(epi_context_device(context, &info));
    epi_context_destroy(context);
    return info;
}

TEST_IF(a_gpu_that_lacks_a_required_feature_is_passed_over, !gpu_has_device_file())
{
    alter((struct alterations){CL_DEVICE_TYPE_GPU, .extensions = "cl_khr_icd"});
    epi_device_info any = default_device(0), with_f64 = default_device(EPI_FEATURE_F64);
    ck_assert_str_eq(any.backend, "opencl");
    ck_assert_str_eq(with_f64.backend, "cpu");

    epi_context *context;
    epi_context_options options =
        EPI_CONTEXT_OPTIONS(.backend = "opencl", .required_features = EPI_FEATURE_F64);
    EXPECT_ERROR(epi_context_create(&options, &context), EPI_ERROR_UNSUPPORTED, "has no f64");
}

TEST_IF(an_accelerator_is_opened_only_by_name, !gpu_has_device_file())
{
    alter((struct alterations){.type = CL_DEVICE_TYPE_ACCELERATOR});
    ck_assert_int_eq(test_device()->kind, EPI_DEVICE_SOFTWARE);
    epi_device_info chosen = default_device(0);
    ck_assert_str_eq(chosen.backend, "cpu");
}

TEST_EACH(features_follow_what_the_device_does_with_subnormals, 2)
{
    const cl_device_fp_config config =
        CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | (_i ? CL_FP_DENORM : 0);
    const uint32_t both = EPI_FEATURE_F16 | EPI_FEATURE_F32_SUBNORMALS;
    alter((struct alterations){.extensions = "cl_khr_fp16", .single = config, .half = config});
    ck_assert_uint_eq(test_device()->features & both, _i ? both : 0);
}

/* No software device promises f16 subnormals, so only this test runs OpenCL's f16 arithmetic. It is
 * for an implementation that is named, since PoCL has none. */
TEST_IF(a_device_that_keeps_f16_subnormals_computes_in_f16, getenv("OCL_ICD_VENDORS"))
{
    alter((struct alterations){.half = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_DENORM});
    if (!(test_device()->features & EPI_FEATURE_F16)) SKIP("the device has no cl_khr_fp16");
    transform_in_f16(test_context());
}

TEST_EACH(fma_is_called_only_where_the_device_has_it, 2)
{
    alter((struct alterations){.single = CL_FP_ROUND_TO_NEAREST | (_i ? CL_FP_FMA : 0)});
    transform_an_impulse(test_context(), 15);
    ck_assert_int_eq(sources_with_fma > 0, _i);
}

/* The power spectral density of a constant 1, with no window, is the segment's length at bin 0. */
static void estimate_a_spectrum(epi_context *context)
{
    enum { SEGMENT = 256, SAMPLES = 40 * SEGMENT };
    static float ones[SAMPLES], density[SEGMENT / 2 + 1];
    for (int i = 0; i < SAMPLES; i++) ones[i] = 1;
    epi_pipeline *chain;
    epi_plan *plan;
    EXPECT_OK(epi_pipeline_create(context, SAMPLES / SEGMENT, &chain));
    epi_value x = epi_pipe_load(chain, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {SEGMENT}));
    x = epi_pipe_unary(chain, EPI_OP_POWER,
                       epi_pipe_fft(chain, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = EPI_R2C)));
    epi_pipe_store(chain, epi_pipe_reduce(chain, EPI_OP_MEAN, x, EPI_AXIS_BATCH),
                   EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    EXPECT_OK(epi_pipeline_plan(chain, 0, &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, ones, density));
    ck_assert_float_eq_tol(density[0], SEGMENT * SEGMENT, 0.1f);
    ck_assert_float_eq_tol(density[1], 0, 1e-3f);
    epi_plan_destroy(plan);
    epi_pipeline_destroy(chain);
}

TEST_EACH(kernels_that_are_allowed_few_threads_take_smaller_groups, 3)
{
    const cl_int codes[] = {0, CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
    alter((struct alterations){CL_DEVICE_TYPE_GPU, .most_threads = _i == 2 ? 64 : 128,
                               .refuses_at_launch = codes[_i]});
    add_and_sum(test_context());
    if (_i < 2) transform_an_impulse(test_context(), 4096);
    if (_i == 0) estimate_a_spectrum(test_context());
    ck_assert_int_gt(refusals, 0);
}
