/* One distributed transform, compared with reference's transform of the whole array. */
#include "distributed_case.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 64, UNWRITTEN = 0xff }; /* as a float or a double, a NaN */

typedef struct side {
    int64_t shape[3], bytes;
    int parts;
    bool is_double;
    epi_mpi_box box;
    double *whole;
} side;

void side_shape(const epi_mpi_fft_desc *desc, bool is_output, int64_t shape[3])
{
    const int last = desc->axis_count ? desc->axes[desc->axis_count - 1] : -1;
    for (int d = 0; d < 3; d++) {
        shape[d] = d < desc->rank ? desc->n[d] : 1;
        if (desc->kind == (is_output ? EPI_R2C : EPI_C2R) && d == (last + desc->rank) % desc->rank)
            shape[d] = shape[d] / 2 + 1;
    }
}

void set_boxes(epi_mpi_fft_desc *desc, box_helper *helper, int in_axis, int out_axis)
{
    int64_t shape[3];
    side_shape(desc, false, shape);
    EXPECT_OK(helper(MPI_COMM_WORLD, desc->rank, shape, in_axis, &desc->in));
    side_shape(desc, true, shape);
    if (!desc->transposed)
        EXPECT_OK(helper(MPI_COMM_WORLD, desc->rank, shape, out_axis, &desc->out));
}

static int64_t product(const int64_t lengths[3])
{
    return lengths[0] * lengths[1] * lengths[2];
}

static side make_side(const epi_mpi_fft_desc *desc, bool is_output, const epi_mpi_box *box)
{
    side made = {.parts = desc->kind == (is_output ? EPI_C2R : EPI_R2C) ? 1 : 2,
                 .is_double = desc->precision == EPI_F64,
                 .box = *box};
    side_shape(desc, is_output, made.shape);
    made.bytes = product(box->extent) * made.parts * (made.is_double ? 8 : 4);
    made.whole = test_alloc(product(made.shape) * made.parts * 8);
    return made;
}

/* Where the box's scalar number `i` is in the whole array. */
static double *in_whole(const side *self, int64_t i)
{
    int64_t index = i % self->parts, stride = self->parts;
    i /= self->parts;
    for (int d = 2; d >= 0; d--) {
        index += (self->box.first[d] + i % self->box.extent[d]) * stride;
        i /= self->box.extent[d];
        stride *= self->shape[d];
    }
    return self->whole + index;
}

static void compute_expected(const epi_mpi_fft_desc *desc, epi_direction direction, side *in,
                             side *out)
{
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; i < product(in->shape) * in->parts; i++) {
        const double value = 2 * erand48(state) - 1;
        in->whole[i] = in->is_double ? value : (float)value;
    }
    epi_fft_desc whole =
        EPI_FFT(.kind = desc->kind, .precision = EPI_F64, .rank = desc->rank, .batch = 1,
                .scaling = desc->scaling, .factor = desc->factor, .axis_count = desc->axis_count);
    memcpy(whole.n, desc->n, sizeof desc->n);
    memcpy(whole.axes, desc->axes, sizeof desc->axes);
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(reference, &whole, &plan));
    EXPECT_OK(epi_exec_host(plan, direction, in->whole, out->whole));
    epi_plan_destroy(plan);
}

/* The library's bound, which is for 4096 values or more. Fewer scatter more widely. */
static double error_bound(const epi_mpi_fft_desc *desc, int64_t values)
{
    double points = 1, constant = 1.25;
    for (int i = 0; i < (desc->axis_count ? desc->axis_count : desc->rank); i++) {
        int64_t n = desc->n[desc->axis_count ? (desc->axes[i] + desc->rank) % desc->rank : i];
        points *= (double)n;
        for (int factor = 2; factor <= 13; factor++)
            while (n % factor == 0) n /= factor;
        if (n > 1) constant = 2.5;
    }
    return (values < 4096 ? 3 : 1) * constant * ldexp(1, desc->precision == EPI_F64 ? -53 : -24) *
           sqrt(fmax(1, log2(points)));
}

static void check_result(MPI_Comm comm, const epi_mpi_fft_desc *desc, const side *out,
                         const void *result)
{
    enum { DIFFERENCE, EXPECTED, COUNT };
    double sum[3] = {[COUNT] = (double)product(out->box.extent)};
    for (int64_t i = 0; i < product(out->box.extent) * out->parts; i++) {
        const double got = out->is_double ? ((double *)result)[i] : ((float *)result)[i];
        sum[DIFFERENCE] += pow(got - *in_whole(out, i), 2);
        sum[EXPECTED] += pow(*in_whole(out, i), 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, sum, 3, MPI_DOUBLE, MPI_SUM, comm);
    EXPECT(sum[COUNT] == (double)product(out->shape), "the output's boxes hold %g", sum[COUNT]);
    const double error = sqrt(sum[DIFFERENCE] / sum[EXPECTED]);
    const double bound = error_bound(desc, product(out->shape));
    EXPECT(error <= bound,
           "kind %d of %" PRId64 " x %" PRId64 " x %" PRId64 ": the error is %g, and the bound %g",
           desc->kind, desc->n[0], desc->n[1], desc->n[2], error, bound);
}

/* Runs on copies of `host` in buffers, and copies those back. */
static void run_in_buffers(epi_context *context, epi_mpi_plan *plan, const distributed_case *test,
                           epi_direction direction, char *host[2], const int64_t bytes[2])
{
    const epi_memory kind =
        test->memory == IN_PINNED_BUFFERS ? EPI_MEMORY_PINNED : EPI_MEMORY_DEVICE;
    const int count = test->in_place ? 1 : 2;
    epi_queue *queue;
    epi_buffer *buffer[2] = {NULL};
    EXPECT_OK(epi_queue_create(context, &queue));
    for (int i = 0; i < count; i++) {
        if (bytes[i] == 0) continue;
        EXPECT_OK(epi_buffer_create(context, kind, bytes[i] + GUARD_BYTES, &buffer[i]));
        EXPECT_OK(epi_upload(queue, buffer[i], 0, host[i], bytes[i] + GUARD_BYTES));
    }
    EXPECT_OK(epi_mpi_exec(plan, queue, direction, buffer[0], buffer[count - 1]));
    for (int i = 0; i < count; i++) {
        if (bytes[i] == 0) continue;
        EXPECT_OK(epi_download(epi_context_queue(context), host[i], buffer[i], 0,
                               bytes[i] + GUARD_BYTES));
        epi_buffer_destroy(buffer[i]);
    }
    epi_queue_destroy(queue);
}

static char *unwritten_memory(int64_t bytes)
{
    return memset(test_alloc(bytes + GUARD_BYTES), UNWRITTEN, (size_t)bytes + GUARD_BYTES);
}

static void run_once(epi_context *context, MPI_Comm comm, epi_mpi_plan *plan,
                     const distributed_case *test, epi_direction direction, const side *in,
                     const side *out)
{
    const int64_t both = in->bytes > out->bytes ? in->bytes : out->bytes;
    const int64_t bytes[2] = {test->in_place ? both : in->bytes,
                              test->in_place ? both : out->bytes};
    char *input = unwritten_memory(bytes[0]), *before = unwritten_memory(bytes[0]);
    char *host[2] = {input, test->in_place ? input : unwritten_memory(bytes[1])};
    for (int64_t i = 0; i < product(in->box.extent) * in->parts; i++)
        if (in->is_double)
            ((double *)input)[i] = *in_whole(in, i);
        else
            ((float *)input)[i] = (float)*in_whole(in, i);
    memcpy(before, input, (size_t)bytes[0]);

    if (test->memory == IN_POINTERS)
        EXPECT_OK(epi_mpi_exec_host(plan, direction, bytes[0] ? host[0] : NULL,
                                    bytes[1] ? host[1] : NULL));
    else
        run_in_buffers(context, plan, test, direction, host, bytes);

    check_result(comm, &test->desc, out, host[1]);
    EXPECT(!memcmp(host[1] + bytes[1], before + bytes[0], GUARD_BYTES), "it wrote past the output");
    if (!test->in_place) {
        EXPECT(!memcmp(input, before, (size_t)bytes[0] + GUARD_BYTES), "it changed the input");
        free(host[1]);
    }
    free(input);
    free(before);
}

epi_mpi_plan_info check_case(epi_context *context, MPI_Comm comm, const distributed_case *test)
{
    const epi_mpi_fft_desc *desc = &test->desc;
    const bool inverse = desc->kind == EPI_C2R || (desc->kind == EPI_C2C && test->inverse);
    const epi_direction direction = inverse ? EPI_INVERSE : EPI_FORWARD;
    epi_mpi_plan *plan;
    epi_mpi_plan_info info = EPI_MPI_PLAN_INFO();
    EXPECT_OK(epi_mpi_plan_fft(context, comm, desc, &plan));
    EXPECT_OK(epi_mpi_plan_describe(plan, &info));

    side in = make_side(desc, false, &desc->in);
    side out = make_side(desc, true, desc->transposed ? &info.out : &desc->out);
    EXPECT(product(info.out.extent) == product(out.box.extent), "it describes another output");
    compute_expected(desc, direction, &in, &out);
    usage.exchanges = usage.sent_bytes = 0;
    enum { RUNS = 2 }; /* the second finds its memory allocated, and used */
    for (int run = 0; run < RUNS; run++) run_once(context, comm, plan, test, direction, &in, &out);
    EXPECT(usage.exchanges == RUNS * info.exchanges && usage.sent_bytes == RUNS * info.sent_bytes,
           "MPI saw %d exchanges of %" PRId64 " bytes, and the plan describes %d of %" PRId64,
           usage.exchanges / RUNS, usage.sent_bytes / RUNS, info.exchanges, info.sent_bytes);

    free(in.whole);
    free(out.whole);
    epi_mpi_plan_destroy(plan);
    return info;
}
