/* epi_plan_fft's description, checked and with every default filled in. */
#ifndef EPICYCLE_CORE_BUILDER_FFT_SPEC_H
#define EPICYCLE_CORE_BUILDER_FFT_SPEC_H

#include "builder/builder.h"

typedef struct fft_spec {
    epi_transform transform; /* the forward one, with the caller's factor as its scale */
    epi_scaling scaling;
    epi_type precision;     /* of the arithmetic, as the device has it */
    node load[2], store[2]; /* by placement */
} fft_spec;

epi_status read_fft_spec(const epi_context *context, const epi_fft_desc *desc, fft_spec *spec);

/* Adds the load, the transform and the store. With `may_be_split`, split layouts and images stay as
 * they are, which is right only if the nodes become one plain transform. */
epi_status add_fft_nodes(graph *g, const fft_spec *spec, epi_direction direction,
                         epi_placement placement, bool may_be_split);

/* Whether each line lies, in place, where its result will and nowhere else. */
bool lines_coincide(const fft_spec *spec);

static inline bool has_image(const fft_spec *spec)
{
    return spec->load->bytes.image.type || spec->store->bytes.image.type;
}

/* The shape of the side that is not halved. */
static inline const int64_t *full_shape(const fft_spec *spec)
{
    return spec->transform.kind == EPI_C2R ? spec->store->shape : spec->load->shape;
}

#endif
