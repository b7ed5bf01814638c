/* What `explain` says of any kernel. */
#include "gpu/runtime/report.h"

#include <inttypes.h>
#include <stdlib.h>

epi_status gpu_explain_kernel(const gpu_device *device, gpu_source *source,
                              const ir_traffic *traffic, uint32_t flags, epi_text_writer *write,
                              void *user)
{
    if (!device->caps.runs_on_cpu && traffic->fetched_bytes)
        write_text(write, user, "  sectors used by the first warp: %" PRId64 "%%\n",
                   100 * traffic->used_bytes / traffic->fetched_bytes);
    if (!device->caps.runs_on_cpu && traffic->widest_load)
        write_text(write, user, "  widest loads: %d bytes, %d in flight\n", traffic->widest_load,
                   traffic->loads_in_flight);
    if (!device->caps.runs_on_cpu && traffic->bank_ways)
        write_text(write, user, "  bank conflicts: %d-way at worst\n", traffic->bank_ways);
    const gpu_target *target = device->target;
    epi_status status = target->explain ? target->explain(source, write, user) : EPI_OK;
    if (flags & EPI_EXPLAIN_SOURCE) write(user, source->text);
    free(source->text);
    return status;
}
