/* A seeded random pipeline, with memory for its slots. A seed gives the same chain and data on
 * every context. */
#ifndef EPICYCLE_TESTS_RANDOM_CHAIN_H
#define EPICYCLE_TESTS_RANDOM_CHAIN_H

#include "pipeline_case.h"

typedef struct chain {
    epi_context *context;
    epi_plan *plan;
    epi_type precision;
    int64_t rows; /* to run */
    int slot_count;
    struct chain_slot {
        epi_type type; /* EPI_TYPE_DEFAULT for a constant */
        bool is_output;
        guarded memory;
        epi_view view;
    } slot[EPI_MAX_SLOTS];
} chain;

/* A chain that is not wild keeps to steps that do not magnify rounding errors. */
chain chain_create(epi_context *context, uint64_t seed, bool is_wild, uint32_t flags);

/* Runs it once, and fetches what every slot then holds. */
epi_status chain_run(chain *made);

void chain_destroy(chain *doomed);

#endif
