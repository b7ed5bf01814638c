/* An FM broadcast receiver. It reads unsigned 8-bit I/Q at 2.4 MHz, with the station 250 kHz above
 * the centre, and writes 16-bit mono audio at 48 kHz. */
#include "tutorial.h"

enum { TAPS = 241, BLOCK = 16384 };

static epi_stream *make_receiver(epi_context *context)
{
    /* Frequencies are in cycles per sample. The de-emphasis of 75 us has its corner at 2122 Hz. */
    double taps[TAPS], edge = 100e3 / 2.4e6, deemphasis[6];
    check(epi_design_fir(EPI_FIR_DESIGN(.length = TAPS, .edges = &edge, .attenuation = 60), taps));
    check(epi_design_sos(EPI_IIR_DESIGN(.order = 1, .edges = {2122 / 240e3}), deemphasis));

    epi_pipeline *p;
    epi_stream *stream;
    check(epi_pipeline_create(context, 1, &p)); /* one channel */
    epi_value h = epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F64, .rank = 1, .n = {TAPS}), taps);
    epi_value x = epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = EPI_CU8, .zero = 127.5));
    x = epi_pipe_mix(p, x, -250e3 / 2.4e6);
    x = epi_pipe_fir(p, x, epi_pipe_convert(p, h, EPI_F32), 1, 10); /* down to 240 kHz */
    x = epi_pipe_binary(p, EPI_OP_MUL_CONJ, x, epi_pipe_delay(p, x, 1));
    x = epi_pipe_unary(p, EPI_OP_PHASE, x);
    x = epi_pipe_iir(p, x, EPI_IIR(.sections = deemphasis, .section_count = 1));
    x = epi_pipe_resample(p, x, 1, 5); /* down to 48 kHz */
    x = epi_pipe_binary(p, EPI_OP_MUL, x, epi_pipe_number(p, EPI_F32, 15000, 0));
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1, .type = EPI_I16));
    check(epi_pipeline_stream(p, &stream));
    epi_pipeline_destroy(p);
    return stream;
}

int main(void)
{
    epi_context *context;
    check(epi_context_create(NULL, &context));
    epi_stream *stream = make_receiver(context);
    epi_queue *queue = epi_context_queue(context);

    static uint8_t iq[BLOCK][2];
    static int16_t audio[BLOCK]; /* more than a block can give, so no input is left over */
    const epi_view *out = EPI_ARRAY(EPI_I16, audio, BLOCK);
    int64_t count, consumed, produced;
    while ((count = (int64_t)fread(iq, sizeof iq[0], BLOCK, stdin)) > 0) {
        const epi_view *in = EPI_ARRAY(EPI_CU8, iq, count);
        check(epi_stream_process(stream, queue, in, out, &consumed, &produced));
        fwrite(audio, sizeof audio[0], (size_t)produced, stdout);
    }
    check(epi_stream_flush(stream, queue, out, &produced));
    fwrite(audio, sizeof audio[0], (size_t)produced, stdout);

    epi_stream_destroy(stream);
    epi_context_destroy(context);
    return ferror(stdin) || fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
