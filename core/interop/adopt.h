/* What the three native headers share: passing a caller's objects to a driver, and a driver's back.
 * Each call fails unless the context's driver serves `api`. */
#ifndef EPICYCLE_CORE_INTEROP_ADOPT_H
#define EPICYCLE_CORE_INTEROP_ADOPT_H

#include "device/lane.h"

epi_status check_native_api(const epi_context *context, epi_native_api api);

epi_status adopt_context(epi_native_api api, const void *native, const epi_context_options *options,
                         epi_context **context);
epi_status adopt_queue(epi_context *context, epi_native_api api, const void *native,
                       epi_queue **queue);
epi_status adopt_event(epi_context *context, epi_native_api api, const void *native,
                       epi_event **event);
epi_status adopt_buffer(epi_context *context, epi_native_api api, const void *native,
                        epi_buffer **buffer);
epi_status adopt_image(epi_context *context, epi_native_api api, const void *native, int32_t x,
                       int32_t y, epi_buffer **image);

epi_status expose_context(const epi_context *context, epi_native_api api, void *native);
epi_status expose_queue(const epi_queue *queue, epi_native_api api, void *native);
epi_status expose_buffer(const epi_buffer *buffer, epi_native_api api, void *native);

#endif
