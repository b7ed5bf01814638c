/* Validation mode for signal operations: the same calls on the reference backend. Integers must
 * agree exactly, and floats within what the operation promises. */
#include "graph/signal_request.h"
#include "validate/snapshot.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* 4 ulp and the reference's own rounding, where an ulp is at most two unit roundoffs. */
#define ROUNDOFFS_ALLOWED 9

typedef struct trial {
    const signal_request *request;
    bool may_flush;                 /* the device may take subnormals for zero */
    region input[EPI_MAX_OPERANDS]; /* broadcast to the request's shape */
    const epi_ref *before;          /* the inputs, then the reference's output */
    /* For each result: the sum of its terms' magnitudes, to which errors are in proportion where
     * terms can cancel. NaN where nothing is promised of the result. */
    long double *mass;
    int64_t terms; /* in a result */
} trial;

static long double largest_finite(epi_type type)
{
    return epi_type_scalar(type) == EPI_F64 ? DBL_MAX : FLT_MAX;
}

/* Whether infinite or NaN parts leave the result open: IEEE 754 says nothing of complex values. */
static bool mixes_parts(const signal_request *request)
{
    switch (request->op) {
    case EPI_OP_SQR:
    case EPI_OP_MUL:
    case EPI_OP_DIV:
    case EPI_OP_ADD_PRODUCT:
    case EPI_OP_SQRT:
    case EPI_OP_MUL_CONJ:
    case EPI_OP_FROM_POLAR:
    case EPI_OP_DOT:
    case EPI_OP_DOT_CONJ:
    case EPI_OP_MEAN: return epi_type_is_complex(request->out.area.type);
    case EPI_OP_MAGNITUDE:
    case EPI_OP_NORM_L1:
    case EPI_OP_NORM_MAX:
    case EPI_OP_NORM_DIFF_L1:
    case EPI_OP_NORM_DIFF_MAX: return epi_type_is_complex(request->input[0].area.type);
    default: return false;
    }
}

static long double input_magnitude(const trial *run, int index, int64_t position)
{
    const signal_operand *input = &run->request->input[index];
    const epi_type type = input->area.type;
    long double part[2];
    for (int p = 0; p < 2; p++) {
        part[p] = input->is_constant
                      ? input->constant[p]
                      : read_part(&run->input[index], run->before[index], position, p);
        if (!isfinite(part[p]) && mixes_parts(run->request)) return NAN;
        if (run->may_flush && epi_type_is_float(type) && part[p] != 0 &&
            fabsl(part[p]) < least_normal(type))
            return NAN;
    }
    /* Other infinities and NaNs must come out as the reference's do, with no allowance. */
    return isfinite(part[0]) && isfinite(part[1]) ? hypotl(part[0], part[1]) : 0;
}

static long double term_mass(const trial *run, int64_t position)
{
    const signal_request *request = run->request;
    long double size[EPI_MAX_OPERANDS] = {0};
    for (int i = 0; i < request->input_count; i++) size[i] = input_magnitude(run, i, position);
    if (isnan(size[0] + size[1] + size[2])) return NAN;
    switch (request->op) {
    case EPI_OP_SUM:
    case EPI_OP_MEAN:
    case EPI_OP_STDDEV:
    case EPI_OP_CUMSUM: return size[0];
    case EPI_OP_ADD_PRODUCT:
    case EPI_OP_DOT:
    case EPI_OP_DOT_CONJ: return size[0] * size[1] + size[2];
    case EPI_OP_RAMP:
        return size[0] + size[1] * (long double)(position % request->shape[request->rank - 1]);
    case EPI_OP_DIV:
        return size[1] == 0 && mixes_parts(request) && epi_type_is_float(request->out.area.type)
                   ? NAN
                   : 0;
    default: return 0;
    }
}

static void weigh_terms(trial *run)
{
    const signal_request *request = run->request;
    /* Where each term's result is, in bytes of a packed array of single bytes. */
    region results = {.type = EPI_U8, .rank = request->rank, .count = 1};
    signal_strides(request, &request->out, results.stride);
    int64_t kept = 1;
    for (int d = request->rank - 1; d >= 0; d--) {
        results.shape[d] = request->shape[d];
        results.count *= request->shape[d];
        if (!results.stride[d]) continue;
        results.stride[d] = kept;
        kept *= request->shape[d];
    }
    for (int i = 0; i < request->input_count; i++) {
        run->input[i] = results;
        run->input[i].type = request->input[i].area.type;
        signal_strides(request, &request->input[i], run->input[i].stride);
    }
    const int64_t n = request->shape[request->rank - 1];
    const bool is_scan = request->row->kind == EPI_OP_KIND_SCAN;
    run->terms = is_scan ? n : results.count / kept;
    for (int64_t position = 0; position < results.count; position++) {
        long double *mass = &run->mass[region_offset(&results, position)];
        *mass += term_mass(run, position) + (is_scan && position % n ? mass[-1] : 0);
    }
}

static bool is_exact(const signal_request *request)
{
    const epi_type type = request->out.area.type;
    if (!epi_type_is_float(type) || request->row->kind == EPI_OP_KIND_MOVEMENT) return true;
    switch (request->op) {
    case EPI_OP_ADD:
    case EPI_OP_SUB:
    case EPI_OP_CONVERT:
    case EPI_OP_COPY:
    case EPI_OP_FILL: return true;
    case EPI_OP_SQR:
    case EPI_OP_MUL: return !epi_type_is_complex(type);
    default: return false;
    }
}

/* The error allowed in a result of this magnitude; NaN where any is. */
static long double tolerance(const trial *run, int64_t position, long double magnitude)
{
    const signal_request *request = run->request;
    const epi_type type = request->out.area.type;
    long double mass = run->mass[position];
    if (isnan(mass)) return NAN;
    if (!epi_type_is_float(type)) return 0;
    long double underflow = least_normal(type);
    if (is_exact(request)) return run->may_flush && magnitude < underflow ? underflow : 0;

    const long double terms = (long double)run->terms;
    const bool squares = request->op == EPI_OP_STDDEV || request->op == EPI_OP_NORM_L2 ||
                         request->op == EPI_OP_NORM_DIFF_L2;
    /* Whether a step on the way overflows depends on the order of the steps. */
    long double peak = mass;
    if (mixes_parts(request)) peak += magnitude;
    if (squares && isfinite(magnitude))
        peak += magnitude * magnitude * terms + powl(mass * unit_roundoff(type), 2);
    if (peak > largest_finite(type) / 2) return NAN;

    if (request->op == EPI_OP_MEAN || request->op == EPI_OP_STDDEV) mass /= terms;
    underflow = squares ? sqrtl(4 * terms * underflow) : 4 * terms * underflow;
    const long double roundoffs = ROUNDOFFS_ALLOWED + 4 * log2l(terms);
    return roundoffs * unit_roundoff(type) * (mass + (isfinite(magnitude) ? magnitude : 0)) +
           underflow;
}

static long double difference(long double actual, long double expected, epi_type type)
{
    if (actual == expected || (isnan(actual) && isnan(expected))) return 0;
    if (isnan(actual) || isnan(expected)) return INFINITY;
    /* A result within a few ulp of the largest number may round to either side of overflow. */
    const long double limit = largest_finite(type) * (1 + 2 * (long double)unit_roundoff(type));
    return fabsl(fmaxl(-limit, fminl(actual, limit)) - fmaxl(-limit, fminl(expected, limit)));
}

static epi_status compare(const trial *run, const epi_context *context, epi_ref after)
{
    const signal_request *request = run->request;
    const region *area = &request->out.area;
    const epi_ref judged = run->before[request->input_count];
    int64_t worst = -1, unchecked = 0;
    long double worst_excess = 0, allowed_there = 0;
    for (int64_t i = 0; i < area->count; i++) {
        const long double re = read_part(area, judged, i, 0), im = read_part(area, judged, i, 1);
        const long double allowed = tolerance(run, i, hypotl(re, im));
        const long double error = hypotl(difference(read_part(area, after, i, 0), re, area->type),
                                         difference(read_part(area, after, i, 1), im, area->type));
        unchecked += isnan(allowed) != 0;
        if (!(error - allowed > worst_excess)) continue;
        worst = i;
        worst_excess = error - allowed;
        allowed_there = allowed;
    }
    if (unchecked)
        log_line(context->log, EPI_LOG_INFO,
                 "%s: %" PRId64 " results are unchecked: they rest on "
                 "infinities, NaN, subnormals or overflow",
                 request->row->name, unchecked);
    if (worst < 0) return EPI_OK;
    char index[INDEX_TEXT_BYTES];
    format_index(area, worst, index);
    return FAIL(EPI_ERROR_VALIDATION,
                "%s on %s differs from reference, worst at index %s of out: %.19Lg%+.19Lgi and not "
                "%.19Lg%+.19Lgi, where an error of %.3Lg is allowed",
                request->row->name, context->info.backend, index, read_part(area, after, worst, 0),
                read_part(area, after, worst, 1), read_part(area, judged, worst, 0),
                read_part(area, judged, worst, 1), allowed_there);
}

epi_status judge_signal(const job *self, epi_context *reference, const epi_ref *before,
                        const epi_ref *after)
{
    const signal_work *work = self->work;
    const signal_request *request = work->request;
    TRY(signal_launch(work, reference, NULL, before, (epi_ref){0}));

    trial run = {.request = request,
                 .may_flush = work->context->info.kind != EPI_DEVICE_HOST,
                 .before = before,
                 .mass = calloc((size_t)request->out.area.count, sizeof *run.mass)};
    if (!run.mass) return OUT_OF_MEMORY();
    if (request->row->kind != EPI_OP_KIND_MOVEMENT) weigh_terms(&run);
    const epi_status status = compare(&run, work->context, after[request->input_count]);
    free(run.mass);
    return status;
}
