/* What the stand-in's NVRTC gives its libcuda in place of a cubin or PTX: a line that names the
 * architecture as "sm_90" or "compute_90", and then the source. */
#ifndef EPICYCLE_STANDIN_IMAGE_H
#define EPICYCLE_STANDIN_IMAGE_H

#define STANDIN_LANGUAGE "--std=c++17"
#define STANDIN_IMAGE_PREFIX "// emulated image for "
#define STANDIN_ARCHITECTURE 90

#endif
