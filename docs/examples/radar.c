/* A pulse-Doppler radar as one plan: pulse compression, a Doppler transform, and a list of the
 * cells that stand out. It checks that it finds the two targets of a simulated scene. */
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PULSES = 32, RANGES = 500, CHIRP = 64, MOST_PEAKS = 8 };
static float chirp[CHIRP][2], echoes[PULSES][RANGES][2];

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(1);
}

static epi_value add_chirp(epi_pipeline *p)
{
    return epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {CHIRP}), chirp);
}

static epi_plan *plan_radar(epi_context *context)
{
    epi_pipeline *p;
    epi_plan *plan;
    check(epi_pipeline_create(context, 1, &p));
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 2, .n = {PULSES, RANGES}));
    epi_value matched = epi_pipe_slice(p, add_chirp(p), 0, CHIRP - 1, CHIRP, -1);
    matched = epi_pipe_unary(p, EPI_OP_CONJ, matched);
    x = epi_pipe_upfirdn(p, x, EPI_PIPE_FIR(.taps = matched, .offset = CHIRP - 1));
    x = epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.axis_count = 1, .axes = {0}));
    x = epi_pipe_reshape(p, epi_pipe_unary(p, EPI_OP_POWER, x), 1, (int64_t[]){PULSES * RANGES});
    epi_value level = epi_pipe_reduce(p, EPI_OP_MEAN, x, 0);
    level = epi_pipe_binary(p, EPI_OP_MUL, level, epi_pipe_constant(p, EPI_F32, 4));
    epi_found peaks = epi_pipe_find_above(p, x, level, MOST_PEAKS);
    epi_pipe_store(p, peaks.indices, EPI_PIPE_ARRAY(.slot = 1));
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_DECIBELS, peaks.values), EPI_PIPE_ARRAY(.slot = 2));
    epi_pipe_store(p, peaks.count, EPI_PIPE_ARRAY(.slot = 3));
    check(epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    return plan;
}

/* Adds the echo of a target, whose phase turns by `doppler` bins from pulse to pulse. */
static void add_target(epi_context *context, int range, int doppler)
{
    epi_pipeline *p;
    epi_plan *plan;
    check(epi_pipeline_create(context, 1, &p));
    epi_value turns = epi_pipe_number(p, EPI_F32, (double)doppler / PULSES, 0);
    epi_value phase = epi_pipe_reshape(p, epi_pipe_oscillator(p, EPI_CF32, turns, 0, PULSES), 2,
                                       (int64_t[]){PULSES, 1});
    epi_value echo = epi_pipe_pad(p, add_chirp(p), 0, range, RANGES - CHIRP - range, EPI_PAD_ZERO);
    epi_pipe_accumulate(p, EPI_OP_ADD, epi_pipe_binary(p, EPI_OP_MUL, phase, echo),
                        EPI_PIPE_ARRAY(.slot = 0));
    check(epi_pipeline_plan(p, 0, &plan));
    check(
        epi_run(plan, epi_context_queue(context), 1, EPI_RUN(.slot = {EPI_VIEW(.host = echoes)})));
    epi_plan_destroy(plan);
    epi_pipeline_destroy(p);
}

int main(void)
{
    epi_context *context;
    check(epi_context_create(NULL, &context));
    epi_queue *queue = epi_context_queue(context);
    float phases[CHIRP], decibels[MOST_PEAKS];
    const epi_view *phase = EPI_ARRAY(EPI_F32, phases, CHIRP);
    const double sweep = sqrt(acos(-1) / CHIRP);
    check(epi_ramp(queue, EPI_CONSTANT(-sweep * CHIRP / 2), EPI_CONSTANT(sweep), phase, NULL));
    check(epi_sqr(queue, phase, phase, NULL));
    check(epi_expj(queue, phase, EPI_ARRAY(EPI_CF32, chirp, CHIRP), NULL));
    add_target(context, 120, 5);
    add_target(context, 333, 20);

    int64_t cells[MOST_PEAKS], count;
    epi_plan *radar = plan_radar(context);
    check(epi_run(radar, queue, 1,
                  EPI_RUN(.slot = {EPI_VIEW(.host = echoes), EPI_VIEW(.host = cells),
                                   EPI_VIEW(.host = decibels), EPI_VIEW(.host = &count),
                                   EPI_CONSTANT(1000)})));
    for (int i = 0; i < count && i < MOST_PEAKS; i++)
        printf("range %3d, Doppler bin %2d, %.1f dB\n", (int)(cells[i] % RANGES),
               (int)(cells[i] / RANGES), decibels[i]);
    epi_plan_destroy(radar);
    epi_context_destroy(context);
    return !(count == 2 && cells[0] == 5 * RANGES + 120 && cells[1] == 20 * RANGES + 333);
}
