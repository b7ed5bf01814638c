// zita-convolver with no latency. Each block waits for the threads that have its longer partitions.
#include "filters.h"

#include <zita-convolver.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace
{

struct state {
    const filter_work *work;
    Convproc convolver;
};

const char *open_filter(const filter_work *work, int method, const char **name, void **made)
{
    *name = method ? nullptr : "zita-convolver";
    if (method) return nullptr;
    auto *self = new state{work, {}};
    *made = self;
    Convproc &convolver = self->convolver;
    convolver.set_options(Convproc::OPT_FFTW_MEASURE | Convproc::OPT_VECTOR_MODE);
    if (convolver.configure(1, 1, work->tap_count, work->block, work->block, Convproc::MAXPART,
                            1) ||
        convolver.impdata_create(0, 0, 1, work->coefficients, 0, work->tap_count) ||
        convolver.start_process(0, SCHED_OTHER))
        return "it refused the filter";
    // Until a partition's thread has started, its results are not waited for.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return nullptr;
}

const char *run(void *given, int64_t repeats)
{
    auto *self = static_cast<state *>(given);
    const filter_work *work = self->work;
    for (int64_t i = 0; i < repeats; i++)
        for (int at = 0; at < work->samples; at += work->block) {
            std::copy_n(work->in + at, work->block, self->convolver.inpdata(0));
            self->convolver.process(true);
            std::copy_n(self->convolver.outdata(0), work->block, work->out + at);
        }
    return nullptr;
}

void close_filter(void *given)
{
    delete static_cast<state *>(given);
}

} // namespace

const filter_peer bench_filter_peer = {open_filter, run, close_filter};
