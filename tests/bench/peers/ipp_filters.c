/* IPP's FIR and IIR filters. The library is opened at run time, where the peer of transforms has
 * already chosen its instruction set. This file declares the little that it uses of ipps.h. */
#include "filters.h"
#include "looked_up.h"

enum { IPP_32F = 13, IPP_ALG_DIRECT = 1, IPP_ALG_FFT = 2 };

int ippsFIRSRGetSize(int taps, int type, int *spec_bytes, int *work_bytes);
int ippsFIRSRInit_32f(const float *taps, int count, int algorithm, void *spec);
int ippsFIRSR_32f(const float *in, float *out, int count, void *spec, const float *old_delays,
                  float *new_delays, void *work);
int ippsFIRMRGetSize(int taps, int up, int down, int type, int *spec_bytes, int *work_bytes);
int ippsFIRMRInit_32f(const float *taps, int count, int up, int up_phase, int down, int down_phase,
                      void *spec);
int ippsFIRMR_32f(const float *in, float *out, int periods, void *spec, const float *old_delays,
                  float *new_delays, void *work);
int ippsIIRGetStateSize_BiQuad_32f(int sections, int *bytes);
int ippsIIRGetStateSize_BiQuad_DF1_32f(int sections, int *bytes);
int ippsIIRInit_BiQuad_32f(void **state, const float *taps, int sections, const float *delays,
                           void *memory);
int ippsIIRInit_BiQuad_DF1_32f(void **state, const float *taps, int sections, const float *delays,
                               void *memory);
int ippsIIR_32f(const float *in, float *out, int count, void *state);

#define FUNCTIONS(X)                                                                               \
    X(ippsFIRSRGetSize)                                                                            \
    X(ippsFIRSRInit_32f)                                                                           \
    X(ippsFIRSR_32f)                                                                               \
    X(ippsFIRMRGetSize)                                                                            \
    X(ippsFIRMRInit_32f)                                                                           \
    X(ippsFIRMR_32f)                                                                               \
    X(ippsIIRGetStateSize_BiQuad_32f)                                                              \
    X(ippsIIRGetStateSize_BiQuad_DF1_32f)                                                          \
    X(ippsIIRInit_BiQuad_32f)                                                                      \
    X(ippsIIRInit_BiQuad_DF1_32f)                                                                  \
    X(ippsIIR_32f)

static struct {
    FUNCTIONS(DECLARE)
} ipp;

typedef struct state {
    const filter_work *work;
    void *spec, *memory;
    float *delays[2]; /* the old and the new, in turns */
} state;

static bool find_functions(void)
{
    void *library = dlopen("libipps.so.12", RTLD_NOW);
    bool found = library != NULL;
#define FIND(name) FIND_IN(ipp, name)
    FUNCTIONS(FIND)
    return found;
}

static bool changes_rate(const filter_work *work)
{
    return work->up > 1 || work->down > 1;
}

static const char *open_iir(state *self, bool is_first_form)
{
    const filter_work *work = self->work;
    int bytes = 0;
    REQUIRE((is_first_form ? ipp.ippsIIRGetStateSize_BiQuad_DF1_32f
                           : ipp.ippsIIRGetStateSize_BiQuad_32f)(work->section_count, &bytes));
    if (!(self->memory = bench_alloc(bytes))) return "out of memory";
    REQUIRE((is_first_form ? ipp.ippsIIRInit_BiQuad_DF1_32f : ipp.ippsIIRInit_BiQuad_32f)(
        &self->spec, work->coefficients, work->section_count, NULL, self->memory));
    return NULL;
}

static const char *open_fir(state *self, int algorithm)
{
    const filter_work *work = self->work;
    int spec_bytes = 0, work_bytes = 0;
    if (changes_rate(work))
        REQUIRE(ipp.ippsFIRMRGetSize(work->tap_count, work->up, work->down, IPP_32F, &spec_bytes,
                                     &work_bytes));
    else
        REQUIRE(ipp.ippsFIRSRGetSize(work->tap_count, IPP_32F, &spec_bytes, &work_bytes));
    const int64_t spec_at = work_bytes / 64 * 64 + 64,
                  delays_at = spec_at + spec_bytes / 64 * 64 + 64;
    const int64_t delay_count = work->tap_count / 16 * 16 + 16;
    const int64_t bytes = delays_at + 2 * delay_count * (int64_t)sizeof(float);
    char *memory = self->memory = bench_alloc(bytes);
    if (!memory) return "out of memory";
    memset(memory, 0, (size_t)bytes);
    self->spec = memory + spec_at;
    self->delays[0] = (float *)(memory + delays_at);
    self->delays[1] = self->delays[0] + delay_count;
    if (changes_rate(work))
        REQUIRE(ipp.ippsFIRMRInit_32f(work->coefficients, work->tap_count, work->up, 0, work->down,
                                      0, self->spec));
    else
        REQUIRE(ipp.ippsFIRSRInit_32f(work->coefficients, work->tap_count, algorithm, self->spec));
    return NULL;
}

static const char *open_filter(const filter_work *work, int method, const char **name, void **made)
{
    static const char *const names[][3] = {
        {"IPP, direct", "IPP, FFT"}, {"IPP, direct"}, {"IPP", "IPP, DF1"}};
    *name = find_functions() ? names[work->section_count ? 2 : changes_rate(work)][method] : NULL;
    if (!*name) return NULL;
    state *self = *made = calloc(1, sizeof *self);
    if (!self) return "out of memory";
    self->work = work;
    return work->section_count ? open_iir(self, method)
                               : open_fir(self, method ? IPP_ALG_FFT : IPP_ALG_DIRECT);
}

static const char *run(void *given, int64_t repeats)
{
    state *self = given;
    const filter_work work = *self->work;
    const int periods = work.block / work.down;
    __typeof__(ippsFIRSR_32f) *fir = changes_rate(&work) ? ipp.ippsFIRMR_32f : ipp.ippsFIRSR_32f;
    for (int64_t i = 0; i < repeats; i++) {
        float *out = work.out;
        for (const float *in = work.in; in < work.in + work.samples; in += work.block) {
            float *old = self->delays[0], *new = self->delays[1];
            const int code = work.section_count
                                 ? ipp.ippsIIR_32f(in, out, periods, self->spec)
                                 : fir(in, out, periods, self->spec, old, new, self->memory);
            if (code) return problem_of_code("the filter", code);
            self->delays[0] = new;
            self->delays[1] = old;
            out += (int64_t)periods * work.up;
        }
    }
    return NULL;
}

static void close_filter(void *given)
{
    state *self = given;
    free(self->memory);
    free(self);
}

const filter_peer bench_filter_peer = {open_filter, run, close_filter};
