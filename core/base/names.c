/* The names of statuses, types and the version, and exported copies of the inline functions. */
#define EPI_INLINE EPI_API extern inline

#include "base/error.h"

const char *epi_version(void)
{
    return EPICYCLE_VERSION;
}

const char *epi_status_name(epi_status status)
{
#define NAME(constant) [constant] = #constant
    static const char *const names[] = {
        NAME(EPI_OK),
        NAME(EPI_ERROR_NULL),
        NAME(EPI_ERROR_ALIGNMENT),
        NAME(EPI_ERROR_SIZE),
        NAME(EPI_ERROR_RANGE),
        NAME(EPI_ERROR_TYPE),
        NAME(EPI_ERROR_OVERLAP),
        NAME(EPI_ERROR_ARGUMENT),
        NAME(EPI_ERROR_CONTEXT),
        NAME(EPI_ERROR_BACKEND),
        NAME(EPI_ERROR_MODULE_MISSING),
        NAME(EPI_ERROR_MODULE_DAMAGED),
        NAME(EPI_ERROR_MODULE_VERSION),
        NAME(EPI_ERROR_NO_DEVICE),
        NAME(EPI_ERROR_UNSUPPORTED),
        NAME(EPI_ERROR_LIMIT),
        NAME(EPI_ERROR_MEMORY),
        NAME(EPI_ERROR_DRIVER),
        NAME(EPI_ERROR_DEVICE_LOST),
        NAME(EPI_ERROR_VALIDATION),
        NAME(EPI_ERROR_FILE),
        NAME(EPI_ERROR_WISDOM),
    };
#undef NAME
    return (unsigned)status < COUNT_OF(names) ? names[status] : "unknown";
}

const char *epi_type_name(epi_type type)
{
    static const char *const names[] = {
        [EPI_U8] = "u8",     [EPI_I8] = "i8",       [EPI_U16] = "u16",   [EPI_I16] = "i16",
        [EPI_U32] = "u32",   [EPI_I32] = "i32",     [EPI_I64] = "i64",   [EPI_F16] = "f16",
        [EPI_BF16] = "bf16", [EPI_F32] = "f32",     [EPI_F64] = "f64",   [EPI_CU8] = "cu8",
        [EPI_CI8] = "ci8",   [EPI_CI16] = "ci16",   [EPI_CI32] = "ci32", [EPI_CI64] = "ci64",
        [EPI_CF16] = "cf16", [EPI_CBF16] = "cbf16", [EPI_CF32] = "cf32", [EPI_CF64] = "cf64",
    };
    return epi_type_size(type) ? names[type] : "unknown";
}
