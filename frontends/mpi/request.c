/* Checking a transform's description, and comparing it between ranks. */
#include "request.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* An empty box may lie anywhere. */
static epi_mpi_box read_box(epi_mpi_box box, int dimensions)
{
    if (dimensions < AXES) {
        box.first[AXES - 1] = 0;
        box.extent[AXES - 1] = 1;
    }
    for (int d = 0; d < AXES; d++)
        if (box.extent[d] == 0) return (epi_mpi_box){0};
    return box;
}

static epi_status read_axes(const epi_mpi_fft_desc *desc, request *job)
{
    if (desc->axis_count < 0 || desc->axis_count > desc->rank)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "axis_count is %d; use 1 to the rank, %d, or 0 for all axes", desc->axis_count,
                    desc->rank);
    int axis = 0;
    for (int i = 0; i < (desc->axis_count ? desc->axis_count : desc->rank); i++) {
        axis = desc->axis_count ? desc->axes[i] : i;
        if (axis < -desc->rank || axis >= desc->rank)
            return FAIL(EPI_ERROR_ARGUMENT, "axes[%d] is %d; with rank %d use %d to %d", i, axis,
                        desc->rank, -desc->rank, desc->rank - 1);
        if (axis < 0) axis += desc->rank;
        if (job->axes >> axis & 1)
            return FAIL(EPI_ERROR_ARGUMENT, "axes[%d] repeats axis %d; list each axis once", i,
                        axis);
        job->axes |= 1u << axis;
    }
    memcpy(job->spectrum, job->n, sizeof job->n);
    if (job->kind == EPI_C2C) return EPI_OK;
    job->real_axis = 1u << axis;
    job->spectrum[axis] = job->n[axis] / 2 + 1;
    return EPI_OK;
}

epi_status request_read(const epi_mpi_fft_desc *theirs, request *job)
{
    epi_mpi_fft_desc desc;
    TRY(read_struct("desc", theirs, &desc, sizeof desc, sizeof desc));
    *job = (request){.kind = desc.kind,
                     .precision = desc.precision ? desc.precision : EPI_F32,
                     .scaling = desc.scaling,
                     .factor = desc.factor != 0 ? desc.factor : 1,
                     .dimensions = desc.rank,
                     .transposed = desc.transposed != 0,
                     .in = read_box(desc.in, desc.rank),
                     .out = read_box(desc.out, desc.rank)};
    if ((unsigned)job->kind > EPI_C2R)
        return FAIL(EPI_ERROR_ARGUMENT, "kind is %d; use EPI_C2C, EPI_R2C or EPI_C2R", job->kind);
    if (job->precision != EPI_F32 && job->precision != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "precision is %s; use EPI_F32 or EPI_F64",
                    epi_type_name(job->precision));
    if ((unsigned)job->scaling > EPI_SCALE_ORTHO)
        return FAIL(EPI_ERROR_ARGUMENT, "scaling is %d, which is not an epi_scaling", job->scaling);
    if (!isfinite(job->factor))
        return FAIL(EPI_ERROR_ARGUMENT, "factor is %g; it must be finite", job->factor);
    if (job->transposed && job->out.extent[0] != 0)
        return FAIL(EPI_ERROR_ARGUMENT, "transposed and out are both set; leave out zero, and ask "
                                        "epi_mpi_plan_describe for the box that the plan chose");
    TRY(read_shape(desc.rank, desc.n, job->n));
    return read_axes(&desc, job);
}

/* Every field that must agree, as a message names it. */
enum { FIELDS = 10, FIELD_BYTES = 64 };
typedef struct summary {
    char field[FIELDS][FIELD_BYTES];
} summary;

static summary summarise(const request *job)
{
    static const char *const kinds[] = {"C2C", "R2C", "C2R"};
    static const char *const scalings[] = {"NONE", "INVERSE", "FORWARD", "ORTHO"};
    static const char *const axes[] = {"", "0", "1", "0, 1", "2", "0, 2", "1, 2", "0, 1, 2"};
    summary made = {0};
    int next = 0;
#define ADD(...) snprintf(made.field[next++], FIELD_BYTES, __VA_ARGS__)
    ADD("kind = EPI_%s", kinds[job->kind]);
    ADD("precision = %s", epi_type_name(job->precision));
    ADD("rank = %d", job->dimensions);
    for (int d = 0; d < AXES; d++) ADD("n[%d] = %" PRId64, d, job->n[d]);
    ADD("axes = {%s}%s%s", axes[job->axes], job->real_axis ? " halving axis " : "",
        axes[job->real_axis]);
    ADD("scaling = EPI_SCALE_%s", scalings[job->scaling]);
    ADD("transposed = %d", job->transposed);
    /* Without a decimal mark, which each rank's locale may spell differently. */
    int exponent;
    const double fraction = frexp(job->factor, &exponent);
    int64_t digits = (int64_t)ldexp(fraction, 53);
    for (exponent -= 53; digits % 2 == 0; exponent++) digits /= 2;
    ADD("factor = %" PRId64 " * 2^%d", digits, exponent);
#undef ADD
    return made;
}

epi_status request_compare(const team *ranks, const request *job)
{
    const summary mine = summarise(job);
    summary first = mine;
    TRY(CALL_MPI(MPI_Bcast, &first, sizeof first, MPI_CHAR, 0, ranks->comm));
    epi_status status = EPI_OK;
    for (int i = 0; i < FIELDS && status == EPI_OK; i++)
        if (strcmp(mine.field[i], first.field[i]) != 0)
            status = FAIL(EPI_ERROR_ARGUMENT,
                          "the ranks disagree on the plan: this one has %s, and rank 0 has %s",
                          mine.field[i], first.field[i]);
    return agree(ranks, status);
}
