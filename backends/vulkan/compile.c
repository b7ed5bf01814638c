/* Compiles GLSL to SPIR-V with glslang. */
#include "vulkan/module.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>
#include <stdio.h>
#include <string.h>

/* From the SPIR-V specification. An instruction's first word is its length << 16 | its opcode. */
#define SPIRV_HEADER_WORDS 5
#define OP_ENTRY_POINT 15
#define OP_EXECUTION_MODE 16
#define OP_CAPABILITY 17
#define MODE_SIGNED_ZERO_INF_NAN_PRESERVE 4461
#define CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE 4466
#define MAX_ADDED_WORDS (2 + 3 * 4)

/* Reword this when the options below change, so that cached kernels are left behind. */
#define OPTIONS "SPIR-V 1.5, unoptimised, with float modes"

void vulkan_identify_compiler(vulkan_device *device)
{
    const VkPhysicalDeviceProperties *properties = &device->adapter->properties;
    snprintf(device->gpu.identity, sizeof device->gpu.identity,
             "%s; driver %d version %u; glslang %d.%d.%d; " OPTIONS, properties->deviceName,
             (int)device->adapter->properties12.driverID, properties->driverVersion,
             GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR, GLSLANG_VERSION_PATCH);
}

static pthread_once_t glslang_once = PTHREAD_ONCE_INIT;

static void start_glslang(void)
{
    glslang_initialize_process();
}

/* Vulkan may assume that no NaN, infinity or negative zero occurs, unless the module says that they
 * matter. GLSL cannot say so, so the execution mode is added here, for each width that has it. */
static epi_status copy_with_float_modes(const vulkan_adapter *adapter, const uint32_t *words,
                                        size_t count, gpu_binary *binary)
{
    const VkPhysicalDeviceVulkan12Properties *has = &adapter->properties12;
    const bool preserves[3] = {
        has->shaderSignedZeroInfNanPreserveFloat16 && adapter->features12.shaderFloat16,
        has->shaderSignedZeroInfNanPreserveFloat32,
        has->shaderSignedZeroInfNanPreserveFloat64 && adapter->features10.features.shaderFloat64,
    };
    uint32_t *start = malloc((count + MAX_ADDED_WORDS) * sizeof *words), *end = start;
    if (!start) return FAIL(EPI_ERROR_MEMORY, "out of host memory compiling a kernel");

    end = mempcpy(end, words, SPIRV_HEADER_WORDS * sizeof *words);
    if (preserves[0] || preserves[1] || preserves[2]) {
        *end++ = 2 << 16 | OP_CAPABILITY;
        *end++ = CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE;
    }
    for (const uint32_t *at = words + SPIRV_HEADER_WORDS; at < words + count; at += *at >> 16) {
        end = mempcpy(end, at, (*at >> 16) * sizeof *words);
        if ((*at & 0xffff) != OP_ENTRY_POINT) continue;
        for (int i = 0; i < COUNT_OF(preserves); i++) {
            uint32_t mode[] = {4 << 16 | OP_EXECUTION_MODE, at[2],
                               MODE_SIGNED_ZERO_INF_NAN_PRESERVE, 16u << i};
            if (preserves[i]) end = mempcpy(end, mode, sizeof mode);
        }
    }
    *binary = (gpu_binary){start, (end - start) * sizeof *words};
    return EPI_OK;
}

static epi_status refuse(const char *log)
{
    return FAIL(EPI_ERROR_DRIVER, "glslang refused a kernel: %s", log);
}

static epi_status translate(const glslang_input_t *input, glslang_shader_t *shader,
                            glslang_program_t *program)
{
    if (!shader || !program) return FAIL(EPI_ERROR_MEMORY, "out of host memory starting glslang");
    if (!glslang_shader_preprocess(shader, input) || !glslang_shader_parse(shader, input))
        return refuse(glslang_shader_get_info_log(shader));
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, input->messages))
        return refuse(glslang_program_get_info_log(program));
    glslang_spv_options_t options = {.disable_optimizer = true}; /* drivers have their own */
    glslang_program_SPIRV_generate_with_options(program, input->stage, &options);
    if (glslang_program_SPIRV_get_size(program) <= SPIRV_HEADER_WORDS)
        return refuse("it made no SPIR-V");
    return EPI_OK;
}

epi_status vulkan_compile(const gpu_device *gpu, const gpu_source *source, gpu_binary *binary)
{
    pthread_once(&glslang_once, start_glslang);
    glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_5,
        .code = source->text,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = glslang_default_resource(),
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    epi_status status = translate(&input, shader, program);
    if (status == EPI_OK)
        status = copy_with_float_modes(((const vulkan_device *)gpu)->adapter,
                                       glslang_program_SPIRV_get_ptr(program),
                                       glslang_program_SPIRV_get_size(program), binary);
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return status;
}
