/* Building a chain of steps into one plan, which a backend runs in as few passes as it can.
 *
 *     epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = 0, .type = EPI_CI16,
 *                                                   .rank = 1, .n = {1024}));
 *     x = epi_pipe_fft(p, EPI_FORWARD, epi_pipe_convert(p, x, EPI_CF32), NULL);
 *     epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_POWER, x), EPI_PIPE_ARRAY(.slot = 1));
 *     epi_status status = epi_pipeline_plan(p, 0, &plan);
 *
 * A value has a type, and either a row for each row of the batch or one row that all share. Rows
 * of different shapes broadcast as in NumPy. A run has the effect of taking the steps in order. */
#ifndef EPICYCLE_PIPELINE_H
#define EPICYCLE_PIPELINE_H

#include <epicycle/fft.h>
#include <epicycle/signal.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EPI_MAX_PIPE_RANK 6     /* dimensions of a value's row */
#define EPI_MAX_PIPE_STEPS 1024 /* steps of one pipeline */

typedef struct epi_pipeline epi_pipeline;

/* A step's result, which is also the step's number in messages: they count from 1. A step that is
 * refused gives 0. So does every later one, and epi_pipeline_plan() reports the first refusal, so
 * a chain needs one check, at its end. */
typedef int32_t epi_value;

/* Starts an empty chain over `batch` rows. The caller destroys it, which leaves its plans
 * unharmed. One thread at a time may use it. */
EPI_API epi_status epi_pipeline_create(epi_context *context, int64_t batch,
                                       epi_pipeline **pipeline);
EPI_API void epi_pipeline_destroy(epi_pipeline *pipeline);

/* Runs each step by itself over whole arrays, to test or to time against the fused plan. */
#define EPI_STEPS_IN_TURN 1u

/* Plans the steps so far. The caller destroys the plan, and runs it with plan.h's calls, whose
 * direction and placement it ignores. Memory that a run stores to may not overlap another slot's:
 * to work in place, load and store one slot. A run of no rows does nothing. */
EPI_API epi_status epi_pipeline_plan(const epi_pipeline *pipeline, uint32_t flags, epi_plan **plan);

/* Sets the schedule of the transforms in the plans and streams that are made from now on. Both
 * arguments mean what the fields of epi_fft_desc do, so by default wisdom is used. */
EPI_API epi_status epi_pipeline_tune(epi_pipeline *pipeline, const epi_schedule *schedule,
                                     double tune_seconds);

typedef struct epi_value_info {
    uint32_t size;
    epi_type type;
    int32_t rank;   /* of a row */
    int32_t shared; /* non-zero: one row serves the whole batch */
    int64_t n[EPI_MAX_PIPE_RANK];
    /* Zero for an array. A signal (stream.h) has `up` rows for every `down` of the input's. */
    int64_t up, down;
} epi_value_info;
#define EPI_VALUE_INFO() ((epi_value_info){.size = sizeof(epi_value_info)})

/* Set info->size first. If a step has been refused, this reports that refusal. */
EPI_API epi_status epi_pipe_describe(const epi_pipeline *pipeline, epi_value value,
                                     epi_value_info *info);

/* ---- Arrays and constants ---- */

typedef enum epi_padding {
    EPI_PAD_ZERO = 0,
    EPI_PAD_CLAMP = 1,  /* the nearest stored element */
    EPI_PAD_MIRROR = 2, /* reflected about the end elements, which are not repeated */
    EPI_PAD_WRAP = 3    /* the stored elements again, as if they were periodic */
} epi_padding;

/* Where a value lies in memory. Offsets and strides count elements. */
typedef struct epi_pipe_array {
    uint32_t size;
    int32_t slot;  /* of epi_run_desc */
    epi_type type; /* as stored. A store's default is the value's */
    int32_t rank;  /* of a row. A store takes this, n and shared from the value */
    int64_t n[EPI_MAX_PIPE_RANK];
    int32_t shared;      /* non-zero: one row serves the whole batch */
    epi_padding padding; /* what a load reads outside `extent` */
    int64_t offset;      /* from the run's pointer to the first stored element */
    int64_t distance;    /* from a row of the batch to the next. Default: just past the row */
    int64_t stride[EPI_MAX_PIPE_RANK]; /* of either sign. All zero: packed */
    /* Only `extent` elements from index `first` are stored. A load pads the rest, and a store
     * drops it. Default: all from `first` on. */
    int64_t first[EPI_MAX_PIPE_RANK];
    int64_t extent[EPI_MAX_PIPE_RANK];
    /* Non-zero, for a load: the last dimension is a frame of one long signal, and the dimension
     * before it (the batch, at rank 1) counts frames, which start `hop` elements apart. The last
     * dimension's first, extent and stride are then the whole signal's. */
    int64_t hop;
    /* Non-zero: `slot` holds the real parts of a complex type, and `imag_slot` the imaginary ones,
     * laid out alike. Offsets and strides then count scalars. */
    int32_t split, imag_slot;
    /* Non-zero: the slot holds an image, as epi_layout describes, and this is its storage type.
     * `type` is EPI_F32 or EPI_CF32, and only rank and n may be set besides. */
    epi_type image;
    int32_t repeats; /* non-zero, for a load: a stride or distance of zero is not a default */
} epi_pipe_array;
#define EPI_PIPE_ARRAY(...) (&(epi_pipe_array){.size = sizeof(epi_pipe_array), __VA_ARGS__})

/* The array in a slot. The value has the stored type, except that f16 and bf16 load as f32. */
EPI_API epi_value epi_pipe_load(epi_pipeline *pipeline, const epi_pipe_array *array);

/* An array that is the same in every run and row, such as a window. It is copied from `values`
 * now, and takes no slot. */
EPI_API epi_value epi_pipe_table(epi_pipeline *pipeline, const epi_pipe_array *array,
                                 const void *values);

/* The same with a row for each row of the batch, such as each channel's own taps. */
EPI_API epi_value epi_pipe_table_rows(epi_pipeline *pipeline, const epi_pipe_array *array,
                                      const void *values);

/* The constant that each run binds to `slot` with EPI_CONSTANT(). It is rounded to a float `type`,
 * and refused if an integer one cannot hold it. */
EPI_API epi_value epi_pipe_constant(epi_pipeline *pipeline, epi_type type, int slot);

/* A constant that is the same in every run. */
EPI_API epi_value epi_pipe_number(epi_pipeline *pipeline, epi_type type, double re, double im);

/* Converts as epi_pipe_convert() does, and writes the result. Gives `value` back. */
EPI_API epi_value epi_pipe_store(epi_pipeline *pipeline, epi_value value,
                                 const epi_pipe_array *array);

/* Replaces the array with op(array, value), and gives the result. With EPI_OP_ADD or EPI_OP_MAX
 * this keeps a count or a peak from run to run. The caller sets the array's first contents. A total
 * of floats is rounded in every run, and drifts: use epi_pipe_total() for that. */
EPI_API epi_value epi_pipe_accumulate(epi_pipeline *pipeline, epi_op op, epi_value value,
                                      const epi_pipe_array *array);

/* Adds the value to a compensated total of f32, f64, cf32 or cf64, and gives the result. `total` is
 * the sum of all runs, rounded once. `remainder`, of the same type, carries what that rounding
 * left out to the next run. The caller sets both to zero at first. */
EPI_API epi_value epi_pipe_total(epi_pipeline *pipeline, epi_value value,
                                 const epi_pipe_array *total, const epi_pipe_array *remainder);

/* ---- Operations, with the meanings and types of signal.h ---- */

/* Element-wise operations. A complex float may also be multiplied or divided by a real one. */
EPI_API epi_value epi_pipe_unary(epi_pipeline *pipeline, epi_op op, epi_value a);
EPI_API epi_value epi_pipe_binary(epi_pipeline *pipeline, epi_op op, epi_value a, epi_value b);
EPI_API epi_value epi_pipe_convert(epi_pipeline *pipeline, epi_value a, epi_type type);

/* `a` where `condition` is not zero, and elsewhere `b`. The condition may have any real type. */
EPI_API epi_value epi_pipe_select(epi_pipeline *pipeline, epi_value condition, epi_value a,
                                  epi_value b);

/* The reduced axis keeps a length of 1; negative ones count from the end. Over EPI_AXIS_BATCH the
 * result is a shared row, and covers the rows that are run. To reduce groups of rows, make the
 * group a dimension of the row.
 *
 * EPI_AXIS_TIME is the last axis of an array. Over the time of a signal, the sum, mean, minimum or
 * maximum of floats is one row, which a stream gives at its flush. */
#define EPI_AXIS_BATCH INT32_MIN
#define EPI_AXIS_TIME (INT32_MIN + 1)
EPI_API epi_value epi_pipe_reduce(epi_pipeline *pipeline, epi_op op, epi_value a, int32_t axis);

/* The general form of the calls above. */
typedef struct epi_pipe_op_desc {
    uint32_t size;
    epi_op op;
    epi_value operand[3];
    epi_type type; /* of a conversion's result */
    int32_t scale; /* multiplies an integer result, or a conversion's, by 2^-scale */
    epi_rounding rounding;
    int64_t axis; /* of a reduction */
} epi_pipe_op_desc;
#define EPI_PIPE_OP(...) (&(epi_pipe_op_desc){.size = sizeof(epi_pipe_op_desc), __VA_ARGS__})
EPI_API epi_value epi_pipe_op(epi_pipeline *pipeline, const epi_pipe_op_desc *desc);

/* ---- Transforms, with the meanings of fft.h ---- */

typedef struct epi_pipe_fft_desc {
    uint32_t size;
    epi_kind kind;
    epi_scaling scaling;
    int32_t axis_count; /* default: the last axis alone, unlike epi_plan_fft()'s */
    int32_t axes[EPI_MAX_PIPE_RANK];
    int64_t n;     /* of a C2R result's halved axis. Default: 2(m-1) for m values */
    double factor; /* multiplies the result as well. Default: 1 */
    /* Non-zero: a transform of f32 or cf32 computes in f16 on a device with EPI_FEATURE_F16. */
    int64_t half_precision;
} epi_pipe_fft_desc;
#define EPI_PIPE_FFT(...) (&(epi_pipe_fft_desc){.size = sizeof(epi_pipe_fft_desc), __VA_ARGS__})

/* Transforms a value of f32, f64, cf32 or cf64 in its own precision. `desc` may be NULL. */
EPI_API epi_value epi_pipe_fft(epi_pipeline *pipeline, epi_direction direction, epi_value a,
                               const epi_pipe_fft_desc *desc);

#ifdef __cplusplus
}
#endif
#endif
