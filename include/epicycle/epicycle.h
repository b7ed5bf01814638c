/* Epicycle: FFTs and signal operations on CUDA, OpenCL, Vulkan or the CPU. This header includes the
 * whole portable interface. C++ programs can include epicycle.hpp instead.
 *
 * These rules hold for every header, except where a comment says otherwise.
 * - Errors. A call that fails returns a status other than EPI_OK, and epi_last_error() says why. A
 *   call that rejects its arguments writes no data. Pointers must not be NULL.
 * - Ownership. The caller owns each object that a call creates, and must destroy it. On failure the
 *   handle is set to NULL. Every epi_..._destroy() accepts NULL, and objects can be destroyed in
 *   any order. The library keeps no pointer to a struct, array or string that is passed to it.
 * - Threads. Threads can call the library at the same time, and can share its objects. However, a
 *   queue, stream or pipeline must be used by one thread at a time, and an object must not be
 *   destroyed while another thread is in a call that uses it.
 * - Structs. Set `size` to the struct's size in bytes, also where the library fills in the rest. A
 *   field that is zero takes its default. If the library is older than the program, it writes zero
 *   to the fields that it does not know, and fails with EPI_ERROR_UNSUPPORTED if an input sets one.
 * - Macros set `size` in C. EPI_FFT(), EPI_MPI_FFT(), EPI_CONTEXT_OPTIONS() and each EPI_..._INFO()
 *   give a struct. The others give a pointer to one, valid until the end of the enclosing block.
 * - Enums. A later release can add values to any enum, including the statuses.
 */
#ifndef EPICYCLE_H
#define EPICYCLE_H

#include <epicycle/buffer.h>
#include <epicycle/context.h>
#include <epicycle/convolve.h>
#include <epicycle/design.h>
#include <epicycle/fft.h>
#include <epicycle/filter.h>
#include <epicycle/pipeline.h>
#include <epicycle/plan.h>
#include <epicycle/queue.h>
#include <epicycle/shape.h>
#include <epicycle/signal.h>
#include <epicycle/status.h>
#include <epicycle/stream.h>
#include <epicycle/tuning.h>
#include <epicycle/types.h>
#include <epicycle/window.h>

#endif
