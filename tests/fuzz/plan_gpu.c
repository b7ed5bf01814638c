/* Fuzzes descriptions through the GPU planner, on paper_gpu.c's devices. A plan that was accepted
 * must get its kernels, and launch them within the device's limits and its own buffers. */
#include "request.h"

#define MODELS 4
#define MOST_AWKWARD_LENGTH 70000 /* past it, the tables of a convolution take too long to make */
#define MOST_POINTS ((int64_t)1 << 26)
#define MOST_BYTES ((int64_t)1 << 30)

static epi_context *contexts[2 * MODELS];

/* `device` selects the model, and whether its limits are lowered. Before the first input, so that
 * libFuzzer knows the module. */
__attribute__((constructor)) static void open_contexts(void)
{
    for (int i = 0; i < 2 * MODELS; i++) {
        char backend[16];
        snprintf(backend, sizeof backend, "paper:%d", i % MODELS);
        epi_context_options options =
            EPI_CONTEXT_OPTIONS(.backend = backend, .driver_path = PAPER_FOLDER,
                                .validate = EPI_OFF, .cache_dir = "off");
        if (i >= MODELS) {
            options.shared_bytes = 16 << 10;
            options.binding_bytes = 1 << 20;
            options.grid_limit = 255;
        }
        SUCCEEDS(epi_context_create(&options, &contexts[i]));
    }
}

static bool has_small_tables(const epi_fft_desc *desc)
{
    for (int d = 0; d < desc->rank; d++) {
        int64_t rest = desc->n[d];
        for (int prime = 2; prime <= 13; prime++)
            while (rest % prime == 0) rest /= prime;
        bool is_awkward = rest > 1 || desc->kind >= EPI_DCT1;
        if (is_awkward && desc->n[d] > MOST_AWKWARD_LENGTH) return false;
    }
    return true;
}

static void run(epi_context *context, const epi_plan *plan, const request *want,
                const slot_span span[SLOTS])
{
    epi_buffer *buffers[SLOTS] = {0};
    epi_view views[SLOTS];
    epi_run_desc desc = {.size = sizeof desc, .direction = want->direction};
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!span[slot].is_used) continue;
        desc.slot[slot] = &views[slot];
        if (want->placement == EPI_IN_PLACE && slot % 2 && buffers[slot - 1]) {
            views[slot] = views[slot - 1];
            continue;
        }
        int64_t before = span[slot].low < 0 ? -span[slot].low : 0;
        int64_t origin = ((before + 7) / 8 + want->margin % 64) * 8;
        int64_t bytes = origin + (span[slot].high > 0 ? span[slot].high : 1);
        SUCCEEDS(epi_buffer_create(context, EPI_MEMORY_DEVICE, bytes, &buffers[slot]));
        views[slot] =
            (epi_view){.size = sizeof(epi_view), .buffer = buffers[slot], .offset = origin};
    }
    SUCCEEDS(epi_run(plan, epi_context_queue(context), request_rows(want), &desc));
    for (int slot = 0; slot < SLOTS; slot++) epi_buffer_destroy(buffers[slot]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    request want;
    read_request(data, size, &want);
    epi_context *context = contexts[want.device % (2 * MODELS)];
    epi_plan *plan = plan_request(context, &want);
    if (!plan) return 0;
    slot_span span[SLOTS];
    measure_slots(plan, &want, span);
    bool is_small = request_points(&want) <= MOST_POINTS && has_small_tables(&want.desc);
    for (int slot = 0; slot < SLOTS; slot++)
        is_small &= span[slot].low > -MOST_BYTES / 4 && span[slot].high < MOST_BYTES / 2;
    if (is_small) run(context, plan, &want, span);
    epi_plan_destroy(plan);
    return 0;
}
