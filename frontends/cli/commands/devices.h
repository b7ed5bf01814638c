/* Every device that can be found, opened, for the commands that compare them. */
#ifndef EPICYCLE_CLI_COMMANDS_DEVICES_H
#define EPICYCLE_CLI_COMMANDS_DEVICES_H

#include "cli/options.h"

enum { MAX_DEVICES = 64 };

typedef struct {
    epi_device_info info;
    char id[48]; /* as --backend takes it: "vulkan:0" */
    epi_context *context;
} device;

typedef struct {
    int count;
    device each[MAX_DEVICES];
} device_list;

/* Opens and lists the devices that --backend names, else all. Only a named backend must start.
 * Close the list whether or not this succeeds. */
bool open_devices(const command_line *call, bool with_reference, epi_switch validate,
                  device_list *devices);
void close_devices(device_list *devices);

#endif
