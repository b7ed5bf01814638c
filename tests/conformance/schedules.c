/* Measured schedules on every backend, pinned ones on cpu and cached filters give right results. */
#include "folder.h"
#include "transform_case.h"

TEST(a_measured_plan_is_right_in_each_direction_and_placement)
{
    bool is_brief = compiles_kernels() && !is_full_run();
    transform_case spec = line_case(is_brief ? EPI_C2C : EPI_DCT2, EPI_F32, is_brief ? 16 : 1000);
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &spec.context));
    spec.desc.tune_seconds = is_full_run() ? 20 : 0.3;
    for (int i = 0; i < (is_brief ? 1 : 4); i++) {
        spec.direction = (epi_direction)(i / 2);
        spec.placement = (epi_placement)(i % 2);
        check_transform(spec);
    }
    epi_context_destroy(spec.context);
}

/* Returns whether the pins could be had. */
static bool check_pinned(transform_case spec, const epi_schedule *pins)
{
    epi_plan *plan;
    epi_schedule *chosen = EPI_SCHEDULE();
    spec.desc.size = sizeof spec.desc;
    spec.desc.schedule = pins;
    epi_status status = epi_plan_fft(test_context(), &spec.desc, &plan);
    EXPECT(status == EPI_OK || status == EPI_ERROR_UNSUPPORTED, "%s", epi_last_error());
    if (status != EPI_OK) return false;
    epi_direction direction = spec.desc.kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD;
    EXPECT_OK(epi_plan_schedule(plan, direction, EPI_OUT_OF_PLACE, chosen));
    epi_plan_destroy(plan);
    EXPECT(!pins->radix || chosen->radix == pins->radix, "the radix is %d", chosen->radix);
    check_transform(spec);
    return true;
}

TEST_EACH_IF(on_cpu_each_value_of_each_parameter_is_accurate, 6, on_backend("cpu"))
{
    static const struct {
        epi_kind kind;
        epi_type precision;
        int64_t n, batch;
    } shapes[] = {{EPI_C2C, EPI_F32, 4096, 1}, {EPI_C2C, EPI_F64, 240, 18},
                  {EPI_R2C, EPI_F32, 7560, 1}, {EPI_C2R, EPI_F64, 1024, 5},
                  {EPI_C2C, EPI_F32, 1009, 5}, {EPI_C2C, EPI_F32, 81, 51}};
    transform_case spec = line_case(shapes[_i].kind, shapes[_i].precision, shapes[_i].n);
    spec.desc.batch = shapes[_i].batch;
    int radices = 0, widths = 0, lines = 0;
    for (int32_t value = 1; value <= 17; value++) {
        radices += check_pinned(spec, EPI_SCHEDULE(.radix = value));
        widths += check_pinned(spec, EPI_SCHEDULE(.vector_width = value));
        lines += check_pinned(spec, EPI_SCHEDULE(.lines = value));
    }
    int factors = 0;
    for (int32_t factor = 1; factor <= 256; factor++)
        factors += check_pinned(spec, EPI_SCHEDULE(.first_factor = factor));
    EXPECT(radices >= 2 && widths >= 1 && lines >= 1 && factors >= 1,
           "only %d radices, %d widths, %d numbers of lines and %d factors", radices, widths, lines,
           factors);
}

TEST_IF(a_backend_refuses_parameters_that_it_lacks, !compiles_kernels())
{
    epi_plan *plan;
    epi_fft_desc desc =
        EPI_FFT(.rank = 1, .n = {64}, .batch = 1, .schedule = EPI_SCHEDULE(.banked = EPI_ON));
    EXPECT_ERROR(epi_plan_fft(test_context(), &desc, &plan), EPI_ERROR_UNSUPPORTED,
                 "plays no part");
}

/* In contexts that share a cache: the first keeps the filter, and the second reads it. */
TEST_IF(a_long_filter_from_the_disk_cache_is_right, compiles_kernels())
{
    epi_context_options options = EPI_CONTEXT_OPTIONS(.cache_dir = enter_new_folder());
    int files = 0;
    for (int i = 0; i < (is_full_run() ? 3 : 2); i++) {
        transform_case spec = line_case(EPI_C2C, EPI_F32, i < 2 ? 2039 : 2038);
        EXPECT_OK(epi_context_create(&options, &spec.context));
        check_transform(spec);
        epi_context_destroy(spec.context);
        int added = count_files("kernels/*") - files;
        ck_assert(i == 1 ? added == 0 : added > 0);
        files += added;
    }
}
