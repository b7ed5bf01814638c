/* Compiles GLSL to SPIR-V with glslang. */
#include "vulkan/spirv.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>
#include <stdio.h>

/* Reword this when the options below change, so that cached kernels are left behind. */
#define OPTIONS                                                                                    \
    "SPIR-V 1.5, unoptimised, with float modes, rounding, subnormals, aliasing and fixed fma"

void vulkan_identify_compiler(vulkan_device *device)
{
    const VkPhysicalDeviceProperties *properties = &device->adapter->properties;
    snprintf(device->gpu.identity, sizeof device->gpu.identity,
             "%s; driver %d version %u; glslang %d.%d.%d; f16 %u, f64 %u; " OPTIONS,
             properties->deviceName, (int)device->adapter->properties12.driverID,
             properties->driverVersion, GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
             GLSLANG_VERSION_PATCH, device->adapter->features12.shaderFloat16,
             device->adapter->features10.features.shaderFloat64);
}

static pthread_once_t glslang_once = PTHREAD_ONCE_INIT;

static void start_glslang(void)
{
    glslang_initialize_process();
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
        status = vulkan_complete_spirv(((const vulkan_device *)gpu)->adapter,
                                       glslang_program_SPIRV_get_ptr(program),
                                       glslang_program_SPIRV_get_size(program), binary);
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return status;
}
