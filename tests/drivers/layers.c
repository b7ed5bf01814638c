/* Vulkan's validation layer is loaded in the tests' environment, with synchronization validation,
 * and a message from it fails a test. Modules also say what the layer cannot ask for. */
#include "fixture.h"
#include "vulkan/spirv.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_twice(bool has_barrier)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    const vulkan_device *device = (vulkan_device *)on.device;
    const vulkan_memory *memory = zeroed_words(&on, 4);
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = device->adapter->family};
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    ck_assert(vkCreateCommandPool(device->handle, &pool, NULL, &one.commandPool) == VK_SUCCESS &&
              vkAllocateCommandBuffers(device->handle, &one, &commands) == VK_SUCCESS &&
              vkBeginCommandBuffer(commands, &begin) == VK_SUCCESS);
    vkCmdFillBuffer(commands, memory->buffer, 0, VK_WHOLE_SIZE, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                         0, has_barrier, &barrier, 0, NULL, 0, NULL);
    vkCmdFillBuffer(commands, memory->buffer, 0, VK_WHOLE_SIZE, 2);
}

/* The layer runs the validator of spirv-val on each module. This one lacks a memory model. */
static void load_empty_module(bool unused)
{
    (void)unused;
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    const uint32_t header[] = {0x07230203, 0x00010000, 0, 1, 0};
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sizeof header,
                                     .pCode = header};
    VkShaderModule module = VK_NULL_HANDLE;
    vkCreateShaderModule(((vulkan_device *)on.device)->handle, &code, NULL, &module);
}

/* Runs the action in a child, which the layer must stop with these words; NULL: must not stop. */
static void expect_verdict(void (*action)(bool), bool argument, const char *words)
{
    FILE *log = tmpfile();
    ck_assert_ptr_nonnull(log);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(fileno(log), STDOUT_FILENO);
        action(argument);
        _exit(0);
    }
    int status = 0;
    char text[4096] = "";
    ck_assert(waitpid(child, &status, 0) == child && pread(fileno(log), text, 4095, 0) >= 0);
    fclose(log);
    bool was_stopped = WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP;
    EXPECT(words ? was_stopped && strstr(text, words) : status == 0,
           "status %d, and \"%.900s\". Are Vulkan's validation layers installed?", status, text);
}

TEST(a_missing_barrier_ends_the_test)
{
    expect_verdict(write_twice, true, NULL);
    expect_verdict(write_twice, false, "SYNC-HAZARD-WRITE-AFTER-WRITE");
}

TEST(invalid_spirv_ends_the_test)
{
    expect_verdict(load_empty_module, false, "SPIR-V module not valid");
}

TEST(a_module_rounds_as_written_and_lets_all_but_its_tables_alias_and_change)
{
    fixture on = open_fixture(EPI_CONTEXT_OPTIONS());
    ir_builder *ir = ir_create();
    ir_buffer in = ir_new_buffer(ir, 0), out = ir_new_buffer(ir, 0);
    ir_buffer table = ir_new_buffer(ir, IR_UNCHANGING);
    ir_value a, b;
    ir_load(in, EPI_F32, ir_thread_id(ir), NULL, 1, &a);
    ir_load(table, EPI_F32, ir_thread_id(ir), NULL, 1, &b);
    ir_store(out, EPI_F32, ir_thread_id(ir), NULL, 1, &(ir_value){ir_fma(a, b, ir_fma(a, a, b))});
    gpu_source source;
    gpu_binary binary;
    DRIVER_OK(gpu_print(ir, &on.device->caps, 1, &source));
    DRIVER_OK(on.device->target->compile(on.device, &source, &binary));

    int aliased = 0, read_only = 0, rounded = 0, uncontracted = 0;
    const uint32_t *words = binary.data, *end = words + binary.bytes / sizeof *words;
    for (const uint32_t *at = words + SPIRV_HEADER_WORDS; at < end; at += *at >> 16) {
        aliased += (*at & 0xffff) == OP_DECORATE && at[2] == DECORATION_ALIASED;
        read_only += (*at & 0xffff) == OP_MEMBER_DECORATE && at[3] == DECORATION_NON_WRITABLE;
        uncontracted += (*at & 0xffff) == OP_DECORATE && at[2] == DECORATION_NO_CONTRACTION;
        rounded +=
            (*at & 0xffff) == OP_EXECUTION_MODE && at[2] == MODE_ROUNDING_MODE_RTE && at[3] == 32;
    }
    ck_assert_int_eq(aliased, 2);
    ck_assert_int_eq(read_only, 1);
    ck_assert_int_eq(uncontracted, 2);
    ck_assert_int_eq(
        rounded, ((vulkan_device *)on.device)->adapter->properties12.shaderRoundingModeRTEFloat32);
    free(binary.data);
    free(source.text);
    gpu_kernel_put(on.device, finish_kernel(&on, ir, 1)); /* which the layer validates */
    close_fixture(&on);
}
