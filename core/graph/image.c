/* Images as a transform's input or output: their layouts, and the checks on a run's. */
#include "graph/image.h"

#define TEXEL_SCALARS 4
#define LONGEST_SIDE (1 << 24) /* texels; far past any device's own limit */

static int channels_of(const region *area)
{
    return (int)area->shape[0] * (epi_type_is_complex(area->type) ? 2 : 1);
}

static int64_t width_of(const region *area)
{
    return area->shape[area->rank - 1];
}

static int64_t height_of(const region *area)
{
    return area->rank == 3 ? area->shape[1] : 1;
}

static epi_status check_shape(const char *name, bool is_strided, bool is_output, const region *area)
{
    if (area->rank > 3)
        return FAIL(EPI_ERROR_SIZE, "rank is %d, and %s is an image; use 1 or 2", area->rank - 1,
                    name);
    if (is_strided)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "%s is an image, and sets split, offset, distance or stride; leave them zero, "
                    "and adopt the image from the rectangle's first texel",
                    name);
    if (width_of(area) > LONGEST_SIDE || height_of(area) > LONGEST_SIDE)
        return FAIL(EPI_ERROR_SIZE, "%s is an image with a side of more than %d texels", name,
                    LONGEST_SIDE);
    if (area->shape[0] > TEXEL_SCALARS || channels_of(area) > TEXEL_SCALARS ||
        (is_output && channels_of(area) == 3))
        return FAIL(EPI_ERROR_SIZE,
                    "batch is %" PRId64 ", and %s is an image whose texels hold a %s value for "
                    "each row of it; use %s",
                    area->shape[0], name, epi_type_is_complex(area->type) ? "complex" : "real",
                    epi_type_is_complex(area->type) ? "1 or 2"
                    : is_output                     ? "1, 2 or 4"
                                                    : "1 to 4");
    return EPI_OK;
}

epi_status image_lay_out(const char *name, const epi_device_info *device, epi_type type,
                         bool is_strided, bool is_output, region *area, image_use *use)
{
    if (!(device->features & EPI_FEATURE_IMAGES))
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "%s is an image, and %s on %s has none; use vulkan or opencl", name,
                    device->name, device->backend);
    TRY(check_shape(name, is_strided, is_output, area));
    if (type == EPI_F16 && !is_output) type = EPI_F32; /* it is sampled as any float is */
    if (type != EPI_F32 && type != EPI_F16 && (is_output || (type != EPI_U32 && type != EPI_I32)))
        return FAIL(EPI_ERROR_TYPE, "%s->storage is %s; for this image use %s", name,
                    epi_type_name(type),
                    is_output ? "EPI_F16 or EPI_F32" : "EPI_F32, EPI_U32 or EPI_I32");

    *use = (image_use){type, channels_of(area), 1};
    while (use->pitch < width_of(area)) use->pitch *= 2;
    int64_t texel = epi_type_is_complex(area->type) ? TEXEL_SCALARS / 2 : TEXEL_SCALARS;
    area->stride[0] = 1;
    area->stride[1] = texel * use->pitch;
    area->stride[area->rank - 1] = texel;
    return region_measure(name, area);
}

epi_status image_start_at(epi_adopted *image, int32_t x, int32_t y)
{
    if (x < 0 || x >= image->width || y < 0 || y >= image->height)
        return FAIL(EPI_ERROR_RANGE,
                    "texel (%" PRId32 ", %" PRId32 ") is outside the image, of %" PRId32
                    " by %" PRId32,
                    x, y, image->width, image->height);
    image->origin = x + ((int64_t)y << 32);
    image->width -= x;
    image->height -= y;
    return EPI_OK;
}

static epi_status check_input(const char *name, const epi_adopted *image, image_use use)
{
    if (!image->read_as)
        return FAIL(EPI_ERROR_ARGUMENT, "%s is an image that was not made to be sampled", name);
    if (image->read_as == use.type) return EPI_OK;
    return FAIL(EPI_ERROR_TYPE,
                "%s is an image that is sampled as %s, and the plan reads %s; set its layout's "
                "storage to match",
                name, epi_type_name(image->read_as), epi_type_name(use.type));
}

static epi_status check_output(const char *name, const epi_adopted *image, const region *area,
                               image_use use)
{
    if (!image->written_as)
        return FAIL(EPI_ERROR_TYPE,
                    "%s is an image that kernels cannot write; use a writable one of 1, 2 or 4 "
                    "channels of f16 or f32",
                    name);
    if (image->written_as != use.type || image->channels != use.channels)
        return FAIL(EPI_ERROR_TYPE,
                    "%s is an image of %d channels of %s, and the plan writes %d of %s", name,
                    (int)image->channels, epi_type_name(image->written_as), use.channels,
                    epi_type_name(use.type));
    if (area->count && channels_of(area) != use.channels)
        return FAIL(EPI_ERROR_SIZE,
                    "rows is %" PRId64 ", and %s is an image, whose texels are written whole; use "
                    "EPI_ALL_ROWS",
                    area->shape[0], name);
    return EPI_OK;
}

epi_status image_check(const epi_context *context, const char *name, const place *at,
                       const region *area, image_use use, bool is_output)
{
    if (!at->buffer || !is_image(at->buffer))
        return FAIL(EPI_ERROR_ARGUMENT, "%s is an array, and the plan has an image there", name);
    TRY(context_check_owner(context, at->buffer->context, name));
    if (at->offset)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "%s is an image, and its view has an offset; adopt the image from the "
                    "rectangle's first texel instead",
                    name);
    const epi_adopted *image = &at->buffer->adopted;
    if (width_of(area) > image->width || height_of(area) > image->height)
        return FAIL(EPI_ERROR_RANGE,
                    "%s takes %" PRId64 " by %" PRId64 " texels, and the image has %" PRId32
                    " by %" PRId32 " from its first",
                    name, width_of(area), height_of(area), image->width, image->height);
    return is_output ? check_output(name, image, area, use) : check_input(name, image, use);
}
