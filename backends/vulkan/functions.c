/* Looks up the Vulkan functions that the module calls. */
#include "vulkan/functions.h"

#define LOOK_UP(name)                                                                              \
    vk->name = (PFN_##name)find(owner, #name);                                                     \
    if (!vk->name) missing = #name;

static epi_status check_found(const char *missing)
{
    if (!missing) return EPI_OK;
    return FAIL(EPI_ERROR_NO_DEVICE, "Vulkan lacks %s: its loader, instance and driver need 1.2",
                missing);
}

epi_status vulkan_find_instance_functions(PFN_vkGetInstanceProcAddr find, VkInstance owner,
                                          vulkan_instance_functions *vk)
{
    const char *missing = NULL;
    VULKAN_INSTANCE_FUNCTIONS(LOOK_UP)
    return check_found(missing);
}

epi_status vulkan_find_device_functions(PFN_vkGetDeviceProcAddr find, VkDevice owner,
                                        vulkan_device_functions *vk)
{
    const char *missing = NULL;
    VULKAN_DEVICE_FUNCTIONS(LOOK_UP)
    return check_found(missing);
}
