/* Statuses, error messages and the library's version. */
#ifndef EPICYCLE_STATUS_H
#define EPICYCLE_STATUS_H

#define EPI_API __attribute__((visibility("default")))

/* The version of these headers. Test it as `#if EPI_VERSION >= EPI_MAKE_VERSION(0, 1, 0)`. */
#define EPI_VERSION_MAJOR 0
#define EPI_VERSION_MINOR 1
#define EPI_VERSION_PATCH 0
#define EPI_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define EPI_VERSION EPI_MAKE_VERSION(EPI_VERSION_MAJOR, EPI_VERSION_MINOR, EPI_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_status {
    EPI_OK = 0,
    EPI_ERROR_NULL = 1,      /* a required pointer is NULL */
    EPI_ERROR_ALIGNMENT = 2, /* a pointer or offset is not a multiple of its scalar's size */
    EPI_ERROR_SIZE = 3,      /* a size is not positive, overflows, or does not match another */
    EPI_ERROR_RANGE = 4,     /* data would lie outside its buffer */
    EPI_ERROR_TYPE = 5,      /* the call does not accept this element type */
    EPI_ERROR_OVERLAP = 6,   /* an output overlaps itself, or other data and is not in place */
    EPI_ERROR_ARGUMENT = 7,  /* any other invalid value */
    EPI_ERROR_CONTEXT = 8,   /* objects of different contexts, or of the wrong backend */
    EPI_ERROR_BACKEND = 9,   /* the backend string is malformed or names no known backend */
    EPI_ERROR_MODULE_MISSING = 10, /* a backend's module is not installed */
    EPI_ERROR_MODULE_DAMAGED = 11, /* a module exists, but cannot be loaded */
    EPI_ERROR_MODULE_VERSION = 12, /* a module was built for another driver ABI */
    EPI_ERROR_NO_DEVICE = 13,      /* a backend has no usable device, or none of that number */
    EPI_ERROR_UNSUPPORTED = 14,    /* the device or this release lacks what the call needs */
    EPI_ERROR_LIMIT = 15,          /* the work exceeds a device limit, named in the message */
    EPI_ERROR_MEMORY = 16,         /* out of host or device memory */
    EPI_ERROR_DRIVER = 17,         /* CUDA, OpenCL or Vulkan reported a failure */
    EPI_ERROR_DEVICE_LOST = 18,    /* the device is lost; create a new context to continue */
    EPI_ERROR_VALIDATION = 19,     /* in validation mode, a result differs from the reference's */
    EPI_ERROR_FILE = 20,           /* a file cannot be read or written */
    EPI_ERROR_WISDOM = 21          /* wisdom is damaged, too large, or of an unknown version */
} epi_status;

/* The message of the calling thread's latest failure, or "". A success does not clear it. The
 * library owns the string, which is valid until this thread's next call. */
EPI_API const char *epi_last_error(void);

/* Replaces the calling thread's message with a copy of up to 1023 bytes of `message`, or with ""
 * for NULL, so that a library built on this one can report its failures in the same place. */
EPI_API void epi_set_last_error(const char *message);

/* The status's name as spelled above. The string is static. */
EPI_API const char *epi_status_name(epi_status status);

/* The version of the library that is loaded, as "major.minor.patch". The string is static. */
EPI_API const char *epi_version(void);

#ifdef __cplusplus
}
#endif
#endif
