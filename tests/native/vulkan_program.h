/* The tests' Vulkan program, whose device the library adopts. */
#ifndef EPICYCLE_TESTS_NATIVE_VULKAN_PROGRAM_H
#define EPICYCLE_TESTS_NATIVE_VULKAN_PROGRAM_H

#include "vulkan_app.h"

#include <epicycle/vulkan.h>

#define COPIES (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

static inline epi_vulkan_device device_of(app *program)
{
    return *EPI_VULKAN_DEVICE(.api_version = APP_VERSION,
                              .get_instance_proc_addr = vkGetInstanceProcAddr,
                              .instance = program->instance,
                              .physical_device = program->physical_device,
                              .device = program->device, .features = &program->features,
                              .queue = program->queue, .queue_family = program->queue_family,
                              .lock_queue = app_lock_queue, .unlock_queue = app_unlock_queue,
                              .user = program);
}

#endif
