/* How well a kernel's addresses suit a GPU's memory, found by evaluating them for its first warp.
 */
#ifndef EPICYCLE_IR_TRAFFIC_H
#define EPICYCLE_IR_TRAFFIC_H

#include "ir/ir.h"

#define IR_WARP_SIZE 32
#define IR_SECTOR_BYTES 32 /* the least that a GPU fetches from a buffer */
#define IR_BANK_BYTES 128  /* one word from each bank of shared memory */

typedef struct ir_traffic {
    int64_t used_bytes, fetched_bytes; /* summed over the accesses to buffers, one by one */
    int bank_ways; /* the most turns that one access to shared memory needs; 0 if there is none */
    int widest_load, widest_store; /* of one thread, in bytes */
    int loads_in_flight;           /* the most of the widest that a thread can start at once */
} ir_traffic;

/* Follows the first round of each loop. It leaves out IR_TABLE buffers, and addresses that depend
 * on memory. */
ir_traffic ir_measure_traffic(ir_builder *builder, int group_size, const uint32_t *parameters);

#endif
