/* Epicycle: FFTs and signal operations on CUDA, OpenCL, Vulkan or the CPU. Includes every topic.
 *
 * Rules that hold for the whole API:
 * - A call that fails returns a status other than EPI_OK, and epi_last_error() says why. A call
 *   refused for its arguments writes nothing.
 * - An option struct starts with its own size in bytes. The EPI_...() macros set it in C; C++ and
 *   other languages zero the struct and set `size`. A field left at zero takes its default.
 * - The library keeps no pointer to a struct or string that it is given.
 * - Every epi_..._destroy() accepts NULL, and objects may be destroyed in any order.
 */
#ifndef EPICYCLE_H
#define EPICYCLE_H

#include <epicycle/buffer.h>
#include <epicycle/context.h>
#include <epicycle/convolve.h>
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
