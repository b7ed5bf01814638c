/* The changes to a schedule that a search may try, one parameter at a time, and their order. */
#ifndef EPICYCLE_CORE_TUNING_MOVES_H
#define EPICYCLE_CORE_TUNING_MOVES_H

#include "plan/plan.h"
#include "tuning/parameters.h"

#define MAX_MOVES 512

typedef struct move {
    epi_parameter parameter;
    int32_t value;
    bool is_tried;
} move;

typedef struct move_list {
    int count;
    move each[MAX_MOVES];
    int timed[PARAMETER_COUNT]; /* the search counts here the moves that gave a new plan */
} move_list;

/* The driver's choices for each parameter that the caller has not pinned. */
void list_moves(const epi_plan *plan, move_list *moves);

/* Parameters take turns, and each goes outward from its value in `from`, so that a search that is
 * cut short has tried the likeliest of each. NULL when none is left. */
const move *next_move(move_list *moves, const epi_schedule *from);

#endif
