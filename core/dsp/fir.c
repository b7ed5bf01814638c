/* A streamed FIR filter, by overlap-save.
 *
 * Decimation by D splits filter and signal into D phases, each at the output's rate, so nothing is
 * computed only to be dropped. A filter longer than a block is cut into partitions, each of which
 * meets the spectrum of an earlier block. Either way the products are summed before the one
 * inverse transform. */
#include "dsp/filter.h"
#include "dsp/stream.h"

#include <stdlib.h>

/* Unless the caller sets a block, a phase with more taps is cut into partitions. */
#define LONGEST_WHOLE_FILTER 16384
#define DEFAULT_PARTITIONS 4

typedef struct fir {
    epi_fir_desc desc;
    int64_t partitions, partition_taps; /* of each phase */
    int64_t length, bins;               /* of the transform */
    padded_filter filter;               /* a row for each partition and phase */
} fir;

static epi_status check_desc(epi_fir_desc *desc)
{
    TRY(check_arithmetic_type("tap_type", &desc->tap_type));
    if (desc->type == EPI_TYPE_DEFAULT) desc->type = desc->tap_type;
    TRY(check_samples(desc->type, desc->zero, &desc->gain));
    TRY(check_host_array("taps", desc->taps, desc->tap_type));
    TRY(check_length("tap_count", desc->tap_count));
    if (desc->decimation == 0) desc->decimation = 1;
    TRY(check_length("decimation", desc->decimation));
    return desc->block ? check_length("block", desc->block) : EPI_OK;
}

static void choose_lengths(fir *f)
{
    epi_fir_desc *desc = &f->desc;
    const int64_t phase_taps = steps_to_cover(desc->tap_count, desc->decimation);
    if (desc->block == 0 && phase_taps <= LONGEST_WHOLE_FILTER)
        desc->block = overlap_save_length(phase_taps) - phase_taps + 1;
    else if (desc->block == 0)
        desc->block = fast_length(steps_to_cover(phase_taps, DEFAULT_PARTITIONS));
    f->partition_taps = lesser(phase_taps, desc->block);
    f->partitions = steps_to_cover(phase_taps, f->partition_taps);
    f->length = fast_length(desc->block + f->partition_taps - 1);

    const epi_type type =
        epi_type_is_complex(desc->type) ? epi_type_complex(desc->tap_type) : desc->tap_type;
    f->bins = epi_type_is_complex(type) ? f->length : f->length / 2 + 1;
    f->filter = (padded_filter){.type = type,
                                .rank = 2,
                                .n = {f->partitions * desc->decimation, f->length},
                                .axis_count = 1,
                                .axes = {1}};
}

/* Later taps meet earlier samples, so partitions and phases both run backwards. */
static void place_taps(fir *f)
{
    const int64_t phases = f->desc.decimation;
    for (int64_t tap = 0; tap < f->desc.tap_count; tap++) {
        const int64_t in_phase = tap / phases;
        const int64_t term = in_phase / f->partition_taps * phases + tap % phases;
        f->filter.taps[(f->filter.n[0] - 1 - term) * f->length + in_phase % f->partition_taps] =
            f->desc.gain * tap_at(f->desc.tap_type, f->desc.taps, tap);
    }
}

static int64_t output_length(const epi_stream *stream, int64_t in_count)
{
    return in_count ? steps_to_cover(in_count + stream->taps - 1, stream->decimation) : 0;
}

static void describe_stream(const fir *f, epi_stream *stream)
{
    const int64_t phases = f->desc.decimation, block = f->desc.block;
    *stream = (epi_stream){.info = {.in_type = f->desc.type,
                                    .out_type = f->filter.type,
                                    .in_step = block * phases,
                                    .out_step = block,
                                    .latency = block * phases - 1},
                           .lead = (f->length - block + 1) * phases - 1,
                           .span = f->length * phases,
                           .zero = f->desc.zero,
                           .pads = true,
                           .length = output_length,
                           .taps = f->desc.tap_count,
                           .decimation = phases};
    if (f->partitions == 1) return;
    stream->history.type = epi_type_complex(f->filter.type);
    stream->history_step = phases * f->bins;
    stream->history_kept = (f->partitions - 1) * stream->history_step;
}

static void add_steps(const fir *f, const epi_stream *stream, epi_pipeline *pipeline,
                      epi_value spectrum)
{
    const int64_t phases = f->desc.decimation, terms = f->filter.n[0];
    epi_value x =
        stream_load(stream, pipeline,
                    EPI_PIPE_ARRAY(.rank = 2, .n = {phases, f->length}, .stride = {1, phases},
                                   .distance = stream->info.in_step),
                    f->filter.type);
    x = transform_as(&f->filter, pipeline, EPI_FORWARD, x);
    if (f->partitions > 1) {
        epi_pipe_store(pipeline, x,
                       EPI_PIPE_ARRAY(.slot = SLOT_HISTORY, .offset = stream->history_kept));
        x = epi_pipe_load(
            pipeline, EPI_PIPE_ARRAY(.slot = SLOT_HISTORY, .type = stream->history.type, .rank = 2,
                                     .n = {terms, f->bins}, .distance = stream->history_step));
    }
    x = epi_pipe_binary(pipeline, EPI_OP_MUL, x, spectrum);
    if (terms > 1) x = epi_pipe_reduce(pipeline, EPI_OP_SUM, x, 0);
    x = transform_as(&f->filter, pipeline, EPI_INVERSE, x);
    epi_pipe_store(pipeline, x,
                   EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT, .first = {0, f->length - f->desc.block}));
}

epi_status epi_stream_create_fir(epi_context *context, const epi_fir_desc *desc,
                                 epi_stream **stream)
{
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    fir f = {0};
    TRY(read_struct("desc", desc, &f.desc, sizeof f.desc));
    TRY(check_desc(&f.desc));
    choose_lengths(&f);
    TRY(allocate_taps(&f.filter));
    place_taps(&f);

    epi_stream *made = malloc(sizeof *made);
    epi_pipeline *pipeline = NULL;
    epi_value spectrum = 0;
    epi_status status = made ? EPI_OK : OUT_OF_MEMORY();
    if (status == EPI_OK) {
        describe_stream(&f, made);
        status = stream_open(made, context, f.filter.n[0] * f.length, &pipeline);
    }
    if (status == EPI_OK) status = add_spectrum(&f.filter, pipeline, &spectrum);
    if (status == EPI_OK) {
        add_steps(&f, made, pipeline, spectrum);
        status = epi_pipeline_plan(pipeline, 0, &made->plan);
    }
    free(f.filter.taps);
    epi_pipeline_destroy(pipeline);
    if (status == EPI_OK)
        *stream = made;
    else
        epi_stream_destroy(made);
    return status;
}
