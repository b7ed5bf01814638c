/* A small driver that works in host memory: complex transforms of single precision along one axis
 * whose length is a power of two, and sums and products of single-precision reals.
 *
 *     cc -shared -fPIC radix2.c $(pkg-config --cflags epicycle) -lm -o libepicycle-radix2.so */
#include <complex.h>
#include <epicycle/driver.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static const epi_services *library;

static epi_status fail(epi_status status, const char *message)
{
    library->set_error(message);
    return status;
}

static void *address(epi_ref ref)
{
    return (char *)ref.memory + ref.offset;
}

/* Where element `position` of an array of this shape lies, counting row-major. */
static int64_t offset_of(int64_t position, int rank, const int64_t *shape, const int64_t *stride)
{
    int64_t offset = 0;
    for (int d = rank - 1; d >= 0; position /= shape[d--])
        offset += position % shape[d] * stride[d];
    return offset;
}

/* ---- The device ---- */

static epi_status device_count(int32_t *count)
{
    *count = 1;
    return EPI_OK;
}

/* Without EPI_FEATURE_F64, the library itself refuses work in double precision. */
static epi_status device_info(int32_t index, epi_device_info *info)
{
    (void)index;
    info->kind = EPI_DEVICE_HOST;
    snprintf(info->name, sizeof info->name, "the radix-2 example");
    return EPI_OK;
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **device)
{
    (void)index;
    (void)options;
    *device = NULL;
    return EPI_OK;
}

/* ---- Transforms ---- */

/* Threads may run a plan at once, so `exec` writes only to the output and the scratch. */
typedef struct plan {
    const epi_access *in, *out;
    const epi_step *step;
    int axis;
    int64_t n;
    double complex roots[]; /* the first n/2 */
} plan;

static bool is_whole_and_interleaved(const epi_step *step)
{
    const epi_access *access = step->access;
    bool is_whole = true;
    for (int d = 0; d < step->rank; d++) is_whole &= access->extent[d] == step->shape[d];
    return is_whole && access->stored == EPI_CF32 && access->imag_slot < 0;
}

static epi_status plan_create(void *device, const epi_problem *problem, void **result,
                              int64_t *scratch_bytes)
{
    (void)device;
    if (!problem->is_plain) return fail(EPI_ERROR_UNSUPPORTED, "radix2 fuses no steps");
    const epi_step *load = problem->steps[0], *step = problem->steps[1], *store = problem->steps[2];
    const epi_transform *transform = step->transform;
    const int64_t n = step->shape[transform->axes[0]];
    if (transform->kind != EPI_C2C || transform->axis_count != 1 || (n & (n - 1)))
        return fail(EPI_ERROR_UNSUPPORTED, "radix2 has C2C along one axis of a power of two");
    if (!is_whole_and_interleaved(load) || !is_whole_and_interleaved(store))
        return fail(EPI_ERROR_UNSUPPORTED, "radix2 needs interleaved f32, not padded or cropped");

    plan *made = malloc(sizeof *made + (size_t)(n / 2) * sizeof *made->roots);
    if (!made) return fail(EPI_ERROR_MEMORY, "radix2 is out of memory for its roots of unity");
    *made = (plan){load->access, store->access, step, transform->axes[0], n};
    const double turn = (transform->direction == EPI_FORWARD ? -2 : 2) * acos(-1);
    for (int64_t k = 0; k < n / 2; k++) made->roots[k] = cexp(I * turn * (double)k / (double)n);
    *result = made;
    *scratch_bytes = n * (int64_t)sizeof(double complex);
    return EPI_OK;
}

/* Decimation in time: the spectrum of n values, which are `stride` apart. */
static void transform_line(const plan *self, int64_t n, const float complex *in, int64_t stride,
                           double complex *out)
{
    if (n == 1) {
        *out = *in;
        return;
    }
    transform_line(self, n / 2, in, 2 * stride, out);
    transform_line(self, n / 2, in + stride, 2 * stride, out + n / 2);
    for (int64_t k = 0; k < n / 2; k++) {
        const double complex odd = out[n / 2 + k] * self->roots[k * (self->n / n)];
        out[n / 2 + k] = out[k] - odd;
        out[k] += odd;
    }
}

/* Each line is read whole before it is written, so this also serves a run in place. */
static epi_status exec(const void *handle, void *queue, const epi_launch *launch)
{
    (void)queue;
    const plan *self = handle;
    const int rank = self->step->rank;
    int64_t shape[EPI_MAX_DIMS], lines = 1;
    for (int d = 0; d < rank; d++) {
        shape[d] = d == 0 ? launch->rows : d == self->axis ? 1 : self->step->shape[d];
        lines *= shape[d];
    }
    double complex *spectrum = address(launch->scratch);
    for (int64_t line = 0; line < lines; line++) {
        const float complex *in = address(launch->slot[self->in->slot]);
        float complex *out = address(launch->slot[self->out->slot]);
        in += offset_of(line, rank, shape, self->in->stride);
        out += offset_of(line, rank, shape, self->out->stride);
        transform_line(self, self->n, in, self->in->stride[self->axis], spectrum);
        for (int64_t k = 0; k < self->n; k++)
            out[k * self->out->stride[self->axis]] =
                (float complex)(spectrum[k] * self->step->transform->scale);
    }
    return EPI_OK;
}

/* ---- Signal operations ---- */

static float *element(const epi_signal_call *call, const epi_operand *operand, int64_t position)
{
    return (float *)address(operand->ref) +
           offset_of(position, call->rank, call->shape, operand->stride);
}

static float value(const epi_signal_call *call, int input, int64_t position)
{
    const epi_operand *operand = &call->input[input];
    return operand->is_constant ? (float)operand->constant[0] : *element(call, operand, position);
}

static epi_status apply(void *device, void *queue, const epi_signal_call *call, epi_ref scratch)
{
    (void)device;
    (void)queue;
    (void)scratch;
    if ((call->op != EPI_OP_ADD && call->op != EPI_OP_MUL) || call->out.type != EPI_F32)
        return fail(EPI_ERROR_UNSUPPORTED, "radix2 has only add and mul, of f32");
    int64_t count = 1;
    for (int d = 0; d < call->rank; d++) count *= call->shape[d];
    for (int64_t i = 0; i < count; i++) {
        const float a = value(call, 0, i), b = value(call, 1, i);
        *element(call, &call->out, i) = call->op == EPI_OP_ADD ? a + b : a * b;
    }
    return EPI_OK;
}

const epi_driver *epicycle_driver(const epi_services *services)
{
    static const epi_driver table = {
        .abi = EPI_DRIVER_ABI,
        .size = sizeof table,
        .device_count = device_count,
        .device_info = device_info,
        .device_open = device_open,
        .device_close = free,
        .plan = plan_create,
        .exec = exec,
        .plan_destroy = free,
        .signal = apply,
    };
    library = services;
    return &table;
}
