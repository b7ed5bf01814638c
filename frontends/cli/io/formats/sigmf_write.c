/* The metadata of a SigMF recording that the tool writes. */
#include "cli/io/writer.h"

#include <jansson.h>

bool sigmf_write_metadata(const writer *to, FILE *file)
{
    const npy_number number = to->encoding;
    const signal_info *signal = &to->signal;
    const phrase datatype =
        phrase_of("%c%c%d%s", number.is_complex ? 'c' : 'r', number.kind, 8 * number.scalar_bytes,
                  number.scalar_bytes > 1 ? "_le" : "");
    json_t *root = json_pack(
        "{s{ss ss sI so* ss} s[{si so*}] s[]}", "global", "core:datatype", datatype.text,
        "core:version", "1.0.0", "core:num_channels", (json_int_t)shape_rows(&signal->shape),
        "core:sample_rate", signal->rate > 0 ? json_real(signal->rate) : NULL, "core:recorder",
        "Epicycle", "captures", "core:sample_start", 0, "core:frequency",
        signal->centre_frequency != 0 ? json_real(signal->centre_frequency) : NULL, "annotations");
    const bool ok = root && json_dumpf(root, file, JSON_INDENT(4)) == 0 && fputc('\n', file) != EOF;
    json_decref(root);
    return ok || FAIL("cannot write the metadata of %s: %m", to->out.path);
}
