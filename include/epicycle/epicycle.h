/* Epicycle: FFTs and signal operations on CUDA, OpenCL, Vulkan or the CPU. Includes every topic.
 *
 * Rules that hold for every header, except where a comment says otherwise:
 * - Errors. A call that fails returns a status other than EPI_OK, and epi_last_error() says why. A
 *   call refused for its arguments writes no data. No pointer may be NULL.
 * - Ownership. A call that makes an object gives it to the caller to destroy, or on failure sets
 *   the handle to NULL. Every epi_..._destroy() accepts NULL, and objects may be destroyed in any
 *   order. The library keeps no pointer to a struct, array or string that it is given.
 * - Threads. Any threads may make any calls at once, on the same objects too, but a queue, stream
 *   or pipeline serves one at a time. No thread may be in a call on an object that is destroyed.
 * - Structs start with their own size in bytes, those that the library fills in as well. A field
 *   left at zero takes its default. A library older than the program refuses a field that it does
 *   not know with EPI_ERROR_UNSUPPORTED, unless it is zero, and fills in such a field with zero.
 * - Macros set the size in C; other languages, C++ included, zero the struct and set `size`.
 *   EPI_FFT(), EPI_MPI_FFT(), EPI_CONTEXT_OPTIONS() and each EPI_..._INFO() give a struct. The rest
 *   give a pointer to one, which lasts until the end of the enclosing block.
 * - A later release may add values to any enum, statuses included.
 */
#ifndef EPICYCLE_H
#define EPICYCLE_H

#include <epicycle/buffer.h>
#include <epicycle/context.h>
#include <epicycle/convolve.h>
#include <epicycle/design.h>
#include <epicycle/fft.h>
#include <epicycle/pipeline.h>
#include <epicycle/plan.h>
#include <epicycle/queue.h>
#include <epicycle/signal.h>
#include <epicycle/status.h>
#include <epicycle/stream.h>
#include <epicycle/tuning.h>
#include <epicycle/types.h>
#include <epicycle/window.h>

#endif
