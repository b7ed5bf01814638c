/* Images as a transform's input or output: their layouts, and the checks on a run's. */
#ifndef EPICYCLE_CORE_GRAPH_IMAGE_H
#define EPICYCLE_CORE_GRAPH_IMAGE_H

#include "base/region.h"
#include "device/place.h"

/* What a plan expects of the image in a slot; zero for an array. */
typedef struct image_use {
    epi_type type; /* of a channel */
    int channels;
    int pitch; /* as epi_access has it */
} image_use;

/* Checks the layout called `name`, and gives an area whose shape is set the strides of an image. */
epi_status image_lay_out(const char *name, const epi_device_info *device, const epi_layout *layout,
                         bool is_output, region *area, image_use *use);

/* Leaves out the columns before x and the rows before y. */
epi_status image_start_at(epi_adopted *image, int32_t x, int32_t y);

/* Checks that the place is an image that holds the area, and that kernels can use it so. */
epi_status image_check(const epi_context *context, const char *name, const place *at,
                       const region *area, image_use use, bool is_output);

#endif
