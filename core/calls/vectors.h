/* A short way for the commonest call: packed vectors of one length, on a backend that works in host
 * memory. The general way would take as long as a few thousand elements do. */
#ifndef EPICYCLE_CORE_CALLS_VECTORS_H
#define EPICYCLE_CORE_CALLS_VECTORS_H

#include "device/context.h"

/* epi_apply(), by the general way. */
epi_status apply_generally(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                           int input_count, const epi_view *out, const epi_op_options *options);

/* epi_apply() with so many inputs. Each leaves to the general way what it cannot run, and so every
 * error. */
typedef epi_status call_runner(epi_queue *queue, epi_op op, const epi_view *const *inputs,
                               const epi_view *out, const epi_op_options *options);
call_runner apply_to_1, apply_to_2, apply_to_3;

#endif
