/* The command convolve: whole arrays in one plan, or a long recording through a streamed filter. */
#include "cli/commands/commands.h"
#include "cli/commands/feed.h"
#include "cli/io/output.h"

#include <string.h>

enum { LONG_ROW = 1 << 20 }; /* samples past which a row is streamed */

typedef struct {
    int mode;
    source a, b;
    epi_type type; /* of the result */
    array in, filter, result;
    int64_t skipped; /* values of a full row that lie before the part to keep */
    output out;
    epi_context *context;
    epi_plan *plan;
    epi_stream *stream;
} convolution;

static bool check_input(const source *input)
{
    if (input->shape.rank == 0)
        return FAIL("%s holds a single value, with no axis to convolve", input->path);
    return shape_count(&input->shape) > 0 ||
           FAIL("%s is empty: its shape is %s", input->path, shape_phrase(&input->shape).text);
}

static bool check_inputs(convolution *job)
{
    const source *a = &job->a, *b = &job->b;
    if (!check_input(a) || !check_input(b)) return false;
    if (b->shape.rank != 1 && b->shape.rank != a->shape.rank)
        return FAIL("%s has shape %s, and %s has %s; B must have one axis, or as many as A",
                    a->path, shape_phrase(&a->shape).text, b->path, shape_phrase(&b->shape).text);
    if (b->shape.rank > EPI_MAX_PIPE_RANK)
        return FAIL("%s has %d axes, and a convolution takes at most %d", b->path, b->shape.rank,
                    EPI_MAX_PIPE_RANK);

    const bool is_double = epi_type_scalar(source_float_type(a)) == EPI_F64 ||
                           epi_type_scalar(source_float_type(b)) == EPI_F64;
    job->type = is_double ? EPI_F64 : EPI_F32;
    if (a->number.is_complex || b->number.is_complex) job->type = epi_type_complex(job->type);
    return true;
}

static bool convolve_whole(convolution *job)
{
    const int rank = job->filter.shape.rank, batch_axes = job->a.shape.rank - rank;
    epi_convolve_desc *desc =
        EPI_CONVOLVE(.type = job->type, .mode = (epi_convolve_mode)job->mode, .rank = rank,
                     .batch = shape_span(&job->a.shape, 0, batch_axes), .filter = job->filter.data);
    memcpy(desc->n, job->a.shape.length + batch_axes, rank * sizeof *desc->n);
    memcpy(desc->filter_n, job->filter.shape.length, rank * sizeof *desc->n);
    epi_slot_info layout = EPI_SLOT_INFO();
    if (!source_load(&job->a, job->type, &job->in) ||
        !succeeded(epi_plan_convolve(job->context, desc, &job->plan)) ||
        !succeeded(epi_plan_layout(job->plan, EPI_SLOT_OUT, EPI_OUT_OF_PLACE, &layout)))
        return false;

    job->result = (array){job->type, job->a.shape, NULL};
    memcpy(job->result.shape.length + batch_axes, layout.shape + 1, rank * sizeof *layout.shape);
    const coordinate along = {.axis = job->a.shape.rank - 1, .quantity = AXIS_INDEX};
    return array_allocate(&job->result, "the result") &&
           succeeded(epi_exec_host(job->plan, EPI_FORWARD, job->in.data, job->result.data)) &&
           write_array(&job->out, &job->result, &along, "value");
}

static bool write_kept_part(void *user, int64_t row, int64_t first, const array *values)
{
    (void)row;
    convolution *job = user;
    const int64_t size = epi_type_size(job->type), begin = larger(job->skipped - first, 0);
    const int64_t end = smaller(job->skipped + shape_row_length(&job->result.shape) - first,
                                shape_count(&values->shape));
    if (begin < end) fwrite((char *)values->data + begin * size, size, end - begin, job->out.file);
    return output_check(&job->out);
}

static bool convolve_streamed(convolution *job)
{
    const int64_t n = shape_row_length(&job->a.shape), taps = job->filter.shape.length[0];
    const int64_t kept[] = {[EPI_CONVOLVE_FULL] = n + taps - 1,
                            [EPI_CONVOLVE_SAME] = n,
                            [EPI_CONVOLVE_VALID] = n - taps + 1};
    job->skipped = (kept[EPI_CONVOLVE_FULL] - kept[job->mode]) / 2;
    job->result.shape = job->a.shape;
    job->result.shape.length[job->a.shape.rank - 1] = kept[job->mode];
    write_npy_header(&job->out, job->type, &job->result.shape);

    const sample_form form = feed_form(&job->a);
    const epi_fir_desc *desc =
        EPI_FIR(.type = form.type, .zero = form.zero, .gain = form.gain, .tap_type = job->type,
                .taps = job->filter.data, .tap_count = taps);
    return succeeded(epi_stream_create_fir(job->context, desc, &job->stream)) &&
           feed(&job->a, job->context, job->stream, write_kept_part, job);
}

static bool can_stream(const convolution *job)
{
    const int64_t n = shape_row_length(&job->a.shape);
    return job->out.format == FORMAT_NPY && job->mode != EPI_CONVOLVE_CIRCULAR &&
           job->b.shape.rank == 1 && n > LONG_ROW && job->b.shape.length[0] <= n / 8;
}

bool run_convolve(const command_line *call)
{
    convolution job = {.mode = EPI_CONVOLVE_FULL};
    bool ok = option_choice(call, OPTION_MODE, &job.mode) &&
              output_choose(&job.out, call->operand[2], false) &&
              source_open(&job.a, call->operand[0]) && source_open(&job.b, call->operand[1]) &&
              check_inputs(&job) && open_context(call, call->value[OPTION_BACKEND], &job.context) &&
              output_open(&job.out) && source_load(&job.b, job.type, &job.filter) &&
              (can_stream(&job) ? convolve_streamed(&job) : convolve_whole(&job));
    ok = output_close(&job.out, ok);
    epi_stream_destroy(job.stream);
    epi_plan_destroy(job.plan);
    epi_context_destroy(job.context);
    array_free(&job.result);
    array_free(&job.filter);
    array_free(&job.in);
    source_close(&job.b);
    source_close(&job.a);
    return ok;
}
