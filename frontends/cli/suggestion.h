/* Finding the name that a mistyped word was meant to be. */
#ifndef EPICYCLE_CLI_SUGGESTION_H
#define EPICYCLE_CLI_SUGGESTION_H

#include "cli/report.h"

typedef struct {
    const char *word;
    const char *name; /* the nearest so far, or NULL if none is near */
    int edits;        /* from `word` to `name` */
} suggestion;

/* Set `word`, and then offer every valid name. */
void suggestion_offer(suggestion *nearest, const char *name);

/* " (did you mean --rate?)" with the prefix "--", or nothing. */
phrase suggestion_phrase(const suggestion *nearest, const char *prefix);

#endif
