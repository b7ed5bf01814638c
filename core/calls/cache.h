/* The executables of a lane's latest signal calls, so that a call that repeats is planned once. */
#ifndef EPICYCLE_CORE_CALLS_CACHE_H
#define EPICYCLE_CORE_CALLS_CACHE_H

#include "calls/request.h"

/* Gives a prepared executable, which is good until the next call for this lane. */
epi_status find_executable(epi_context *context, lane *used, const signal_work *work,
                           const executable **found);

#endif
