/* Random chains, fused, against the same chains run step by step on reference.
 *
 * EPICYCLE_TEST_SEEDS=FIRST,COUNT runs other seeds, and prints each before it runs. */
#include "random_chain.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_text(void *stream, const char *text)
{
    fputs(text, stream);
}

static void explain(const chain *tested)
{
    EXPECT_OK(epi_plan_explain(tested->plan, EPI_FORWARD, EPI_OUT_OF_PLACE, 0, print_text, stderr));
}

static double roundoff(epi_type type)
{
    switch (epi_type_scalar(type)) {
    case EPI_BF16: return 0x1p-8;
    case EPI_F16: return 0x1p-11;
    case EPI_F32: return 0x1p-24;
    default: return 0x1p-53;
    }
}

static void compare_slot(uint64_t seed, const chain *tested, const chain *expected, int slot)
{
    const epi_type type = tested->slot[slot].type;
    const guarded *found = &tested->slot[slot].memory, *right = &expected->slot[slot].memory;
    const int64_t count = right->bytes / epi_type_size(type);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, cabs(element_at(type, right->data, i)));
    for (int64_t i = 0; i < count; i++) {
        const double complex a = element_at(type, found->data, i),
                             b = element_at(type, right->data, i);
        const double in_storing = epi_type_is_float(type) ? 4 * roundoff(type) * cabs(b) : 1.5;
        if (cabs(a - b) <= 256 * roundoff(tested->precision) * largest + in_storing) continue;
        explain(tested);
        ck_abort_msg("seed %llu, %lld rows, slot %d, element %lld: %.9g%+.9gi and not %.9g%+.9gi",
                     (unsigned long long)seed, (long long)tested->rows, slot, (long long)i,
                     creal(a), cimag(a), creal(b), cimag(b));
    }
}

static void run_or_explain(uint64_t seed, chain *tested)
{
    if (chain_run(tested) == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    explain(tested);
    ck_abort_msg("seed %llu did not run", (unsigned long long)seed);
}

static void check_against_reference(epi_context *context, uint64_t seed)
{
    chain tested = chain_create(context, seed, false, 0);
    chain expected = chain_create(reference_context(), seed, false, EPI_STEPS_IN_TURN);
    run_or_explain(seed, &tested);
    run_or_explain(seed, &expected);
    for (int slot = 0; slot < tested.slot_count; slot++)
        if (tested.slot[slot].is_output) compare_slot(seed, &tested, &expected, slot);
    chain_destroy(&tested);
    chain_destroy(&expected);
}

static void check_wild_chain(epi_context *context, uint64_t seed)
{
    chain tested = chain_create(context, seed, true, 0);
    run_or_explain(seed, &tested);
    chain_destroy(&tested);
}

/* `share` is this test's part of the time. */
static void check_seeds(const epi_context_options *options, uint64_t first, int share,
                        void (*check)(epi_context *, uint64_t))
{
    uint64_t count = (uint64_t)share * (compiles_kernels() ? 1 : 20) * (is_full_run() ? 4 : 1);
    char *chosen = getenv("EPICYCLE_TEST_SEEDS");
    if (chosen) {
        first = strtoull(chosen, &chosen, 10);
        count = *chosen == ',' ? strtoull(chosen + 1, NULL, 10) : 1;
    }
    epi_context *context;
    EXPECT_OK(epi_context_create(options, &context));
    for (uint64_t seed = first; seed < first + count; seed++) {
        if (chosen) fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
        check(context, seed);
    }
    epi_context_destroy(context);
}

TEST(agree_with_reference)
{
    check_seeds(NULL, 1, 6, check_against_reference);
}

/* Small limits bring short rows to the schedules of several passes. */
TEST(agree_with_reference_on_a_small_gpu)
{
    check_seeds(&EPI_CONTEXT_OPTIONS(.shared_bytes = 4096, .subgroup_size = 32, .threads = 1), 1001,
                2, check_against_reference);
}

TEST(pass_validation_however_ill_conditioned)
{
    check_seeds(&EPI_CONTEXT_OPTIONS(.validate = EPI_ON), 2001, 2, check_wild_chain);
}
