/* Opening SigMF recordings: JSON in NAME.sigmf-meta that describes samples in NAME.sigmf-data. */
#include "cli/io/source.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char meta_path[PATH_MAX], data_path[PATH_MAX];
    json_t *root, *global, *captures;
} recording;

/* The path with its last four letters replaced by `ending`, in the case that they had. */
static void name_sibling(const char *path, const char *ending, char sibling[PATH_MAX])
{
    snprintf(sibling, PATH_MAX, "%s", path);
    for (char *letter = sibling + strlen(sibling) - 4; *letter; letter++, ending++)
        *letter = isupper((unsigned char)*letter) ? (char)toupper(*ending) : *ending;
}

static bool load_metadata(recording *sigmf)
{
    source text = {0};
    if (!source_open_file(&text, sigmf->meta_path)) return false;
    char mark[3]; /* Windows editors start UTF-8 with a byte order mark, which jansson refuses */
    if (fread(mark, 3, 1, text.file) != 1 || memcmp(mark, "\xef\xbb\xbf", 3) != 0)
        rewind(text.file);
    json_error_t error;
    sigmf->root = json_loadf(text.file, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    source_close(&text);
    if (!sigmf->root)
        return FAIL("%s is not JSON in UTF-8: line %d, column %d: %s", sigmf->meta_path, error.line,
                    error.column, error.text);
    sigmf->global = json_object_get(sigmf->root, "global");
    sigmf->captures = json_object_get(sigmf->root, "captures");
    if (sigmf->captures && !json_is_array(sigmf->captures) && !json_is_null(sigmf->captures))
        return FAIL("%s: \"captures\" must be a list; put it in [ ]", sigmf->meta_path);
    return json_is_object(sigmf->global) || FAIL("%s has no \"global\" object", sigmf->meta_path);
}

/* Whether two keys differ in no more than "core:", letter case and what parts their words. */
static bool are_alike(const char *a, const char *b)
{
    static const char prefix[] = "core:", gaps[] = " _-";
    a += strncasecmp(a, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    b += strncasecmp(b, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    for (;; a++, b++) {
        a += strspn(a, gaps);
        b += strspn(b, gaps);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (!*a) return true;
    }
}

/* The key of `object` that is like `key`, or NULL. */
static const char *find_alike(json_t *object, const char *key)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (are_alike(json_object_iter_key(at), key)) return json_object_iter_key(at);
    return NULL;
}

/* A key that was mistyped, or put in the wrong object, would be passed over, and the samples
 * misread. */
static bool check_keys(const recording *sigmf)
{
    static const struct {
        const char *key;
        bool is_global;
    } keys[] = {{"core:datatype", true},       {"core:sample_rate", true},
                {"core:num_channels", true},   {"core:dataset", true},
                {"core:trailing_bytes", true}, {"core:header_bytes", false}};
    json_t *capture = json_array_get(sigmf->captures, 0);
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const char *key = keys[i].key;
        if (json_object_get(keys[i].is_global ? sigmf->global : capture, key)) continue;
        const char *found = find_alike(sigmf->global, key);
        if (!found) found = find_alike(capture, key);
        if (found)
            return FAIL("%s has \"%s\" where SigMF does not define it; write \"%s\" in %s",
                        sigmf->meta_path, found, key,
                        keys[i].is_global ? "\"global\"" : "the first capture");
    }
    return true;
}

/* Leaves *value alone where the key is absent. A number in quotes is taken as that number. */
static bool get_number(const recording *sigmf, const json_t *object, const char *key, double *value)
{
    const json_t *field = json_object_get(object, key);
    if (!field || json_is_null(field)) return true;
    const char *text = json_string_value(field);
    char *end = NULL;
    *value = text ? strtod(text, &end) : json_number_value(field);
    const bool is_number = text ? end != text && !*end && isfinite(*value) : json_is_number(field);
    return is_number || FAIL("%s: \"%s\" must be a plain number", sigmf->meta_path, key);
}

static bool get_count(const recording *sigmf, const json_t *object, const char *key, int64_t least,
                      int64_t *count)
{
    double value = (double)least;
    if (!get_number(sigmf, object, key, &value)) return false;
    if (value < (double)least || value > INT32_MAX || value != floor(value))
        return FAIL("%s: \"%s\" is %g; it must be a whole number from %d to %d", sigmf->meta_path,
                    key, value, (int)least, INT32_MAX);
    *count = (int64_t)value;
    return true;
}

/* 'r' or 'c', a scalar type, and for those of several bytes "_le" or "_be": "ci16_le". */
static bool get_datatype(const recording *sigmf, npy_number *number)
{
    static const epi_type scalars[] = {EPI_U8,  EPI_I8,  EPI_U16, EPI_I16,
                                       EPI_U32, EPI_I32, EPI_F32, EPI_F64};
    const char *datatype = json_string_value(json_object_get(sigmf->global, "core:datatype"));
    if (!datatype) return FAIL("%s has no \"core:datatype\" in \"global\"", sigmf->meta_path);

    const int domain = tolower((unsigned char)datatype[0]);
    for (int i = 0; i < COUNT_OF(scalars) && (domain == 'r' || domain == 'c'); i++) {
        const char *name = epi_type_name(scalars[i]);
        if (strncasecmp(datatype + 1, name, strlen(name)) != 0) continue;
        const char *order = datatype + 1 + strlen(name);
        *number = npy_number_of(scalars[i]);
        number->is_complex = domain == 'c';
        number->big_endian = strcasecmp(order, "_be") == 0;
        if (number->big_endian || strcasecmp(order, "_le") == 0) return true;
        if (*order) break;
        return number->scalar_bytes == 1 ||
               FAIL("%s: \"core:datatype\" is \"%s\", with no byte order; add _le or _be",
                    sigmf->meta_path, datatype);
    }
    return FAIL("%s: \"core:datatype\" is \"%s\", which SigMF does not define; examples are cu8, "
                "ri16_le and cf32_le",
                sigmf->meta_path, datatype);
}

/* A dataset that another program wrote has its own name, and may have a header. */
static bool locate_samples(recording *sigmf, int64_t *header_bytes)
{
    const char *dataset = json_string_value(json_object_get(sigmf->global, "core:dataset"));
    if (dataset) {
        if (strchr(dataset, '/'))
            return FAIL("%s: \"core:dataset\" must name a file in the same folder, not %s",
                        sigmf->meta_path, dataset);
        const int folder = (int)(basename(sigmf->meta_path) - sigmf->meta_path);
        snprintf(sigmf->data_path, PATH_MAX, "%.*s%s", folder, sigmf->meta_path, dataset);
    }
    for (size_t i = json_array_size(sigmf->captures); i-- > 0;) {
        if (!get_count(sigmf, json_array_get(sigmf->captures, i), "core:header_bytes", 0,
                       header_bytes))
            return false;
        if (i > 0 && *header_bytes > 0)
            return FAIL("%s: \"core:header_bytes\" is taken only on the first capture",
                        sigmf->meta_path);
    }
    return true;
}

static bool open_samples(recording *sigmf, source *input)
{
    int64_t channels, trailing_bytes;
    if (!get_datatype(sigmf, &input->number) ||
        !get_count(sigmf, sigmf->global, "core:num_channels", 1, &channels) ||
        !get_count(sigmf, sigmf->global, "core:trailing_bytes", 0, &trailing_bytes) ||
        !get_number(sigmf, sigmf->global, "core:sample_rate", &input->rate) ||
        !get_number(sigmf, json_array_get(sigmf->captures, 0), "core:frequency",
                    &input->centre_frequency) ||
        !locate_samples(sigmf, &input->data_offset) || !source_open_file(input, sigmf->data_path))
        return false;
    if (input->rate != 0 && !(isnormal(input->rate) && input->rate > 0))
        return FAIL("%s: \"core:sample_rate\" is %g; it must be a rate such as 48000 or 2.4e6",
                    sigmf->meta_path, input->rate);
    if (input->data_offset + trailing_bytes > input->file_bytes)
        return FAIL("%s is truncated: it is shorter than its header and trailer", sigmf->data_path);
    return source_take_samples(input, channels, input->file_bytes - trailing_bytes);
}

bool source_open_sigmf(source *input)
{
    recording sigmf = {0};
    name_sibling(input->path, "meta", sigmf.meta_path);
    name_sibling(input->path, "data", sigmf.data_path);
    const bool ok = load_metadata(&sigmf) && check_keys(&sigmf) && open_samples(&sigmf, input);
    json_decref(sigmf.root);
    return ok;
}
