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

/* Checks the image called `name`, and sets the strides of an area that has its shape. `is_strided`
 * says that the caller gave a layout of their own, which is an error. */
epi_status image_lay_out(const char *name, const epi_device_info *device, epi_type storage,
                         bool is_strided, bool is_output, region *area, image_use *use);

/* Leaves out the columns before x and the rows before y. */
epi_status image_start_at(epi_adopted *image, int32_t x, int32_t y);

/* Checks that the place is an image that holds the area, and that kernels can use it so. */
epi_status image_check(const epi_context *context, const char *name, const place *at,
                       const region *area, image_use use, bool is_output);

#endif
