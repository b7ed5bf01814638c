/* What the tutorial's programs share: an error check, and a test signal. */
#ifndef TUTORIAL_H
#define TUTORIAL_H

#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

/* Sample i of a 3 kHz tone at 48 kHz. */
static inline float tone(int i)
{
    return (float)cos(2 * acos(-1) * 3000 * i / 48000);
}

#endif
