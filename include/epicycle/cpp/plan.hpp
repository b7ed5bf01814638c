// Contexts, queues, events and plans.
#ifndef EPICYCLE_CPP_PLAN_HPP
#define EPICYCLE_CPP_PLAN_HPP

#include <epicycle/cpp/view.hpp>
#include <exception>

namespace epi
{

class context : public handle<epi_context, epi_context_destroy>
{
  public:
    explicit context(epi_context *owned) noexcept : handle(owned)
    {
    }
    // With no backend: EPICYCLE_BACKEND, else a real GPU, else cpu.
    context() : context(epi_context_options{})
    {
    }
    explicit context(const char *backend) : context(options_for(backend))
    {
    }
    explicit context(epi_context_options options) : handle(create(sized(options)))
    {
    }

    epi_device_info device() const
    {
        return detail::info_of<epi_device_info>(epi_context_device, get());
    }
    // The blocking queue, which the context owns.
    epi_queue *queue() const noexcept
    {
        return epi_context_queue(get());
    }

  private:
    static epi_context_options options_for(const char *backend)
    {
        epi_context_options options{};
        options.backend = backend;
        return options;
    }
    static epi_context *create(const epi_context_options &options)
    {
        return detail::result_of<epi_context *>(epi_context_create, &options);
    }
};

class queue : public handle<epi_queue, epi_queue_destroy>
{
  public:
    using handle::handle;
    explicit queue(epi_context *owner)
        : handle(detail::result_of<epi_queue *>(epi_queue_create, owner))
    {
    }
    void finish()
    {
        check(epi_queue_finish(get()));
    }
    void wait(epi_event *until)
    {
        check(epi_queue_wait(get(), until));
    }
};

class event : public handle<epi_event, epi_event_destroy>
{
  public:
    using handle::handle;
    explicit event(epi_context *owner)
        : handle(detail::result_of<epi_event *>(epi_event_create, owner))
    {
    }
    void record(epi_queue *on)
    {
        check(epi_event_record(get(), on));
    }
    void wait() const
    {
        check(epi_event_wait(get()));
    }
    bool poll() const
    {
        return detail::result_of<int>(epi_event_poll, get()) != 0;
    }
};

// A transform over all axes of `batch` packed arrays of lengths `n`. Set other fields afterwards.
inline epi_fft_desc fft_desc(epi_kind kind, epi_type precision, shape n, int64_t batch = 1,
                             epi_scaling scaling = EPI_SCALE_NONE)
{
    auto desc = sized<epi_fft_desc>();
    desc.kind = kind;
    desc.precision = precision;
    desc.rank = detail::assign(desc.n, n);
    desc.batch = batch;
    desc.scaling = scaling;
    return desc;
}

// Calls that take no queue use the context's blocking queue, and return when the work is done.
class plan : public handle<epi_plan, epi_plan_destroy>
{
  public:
    plan() = default;
    // Takes ownership of a plan that was made on `owner`.
    plan(epi_context *owner, epi_plan *owned) noexcept
        : handle(owned), blocking_(epi_context_queue(owner))
    {
    }
    plan(epi_context *owner, epi_fft_desc desc) : plan(create(epi_plan_fft, owner, desc))
    {
    }
    static plan convolve(epi_context *owner, epi_convolve_desc desc)
    {
        return create(epi_plan_convolve, owner, desc);
    }
    static plan correlate(epi_context *owner, epi_convolve_desc desc)
    {
        return create(epi_plan_correlate, owner, desc);
    }
    static plan analytic(epi_context *owner, epi_type precision, int64_t n, int64_t batch = 1)
    {
        return {owner,
                detail::result_of<epi_plan *>(epi_plan_analytic, owner, precision, n, batch)};
    }

    // Runs from slot 0 to slot 1. Unlike epi_exec_host(), this checks the arrays' types and sizes.
    void exec(epi_queue *on, epi_direction direction, const const_view &in, const view &out) const
    {
        run(on, {in, out}, EPI_ALL_ROWS, direction);
    }
    void exec(epi_direction direction, const const_view &in, const view &out) const
    {
        exec(blocking_, direction, in, out);
    }

    // Binds the slots from 0 upward. Slots that the plan stores to are written, although the list
    // holds const_views.
    void run(epi_queue *on, std::initializer_list<const_view> slots, int64_t rows = EPI_ALL_ROWS,
             epi_direction direction = EPI_FORWARD) const
    {
        if (slots.size() > EPI_MAX_SLOTS)
            throw error(EPI_ERROR_ARGUMENT, "a run has more than EPI_MAX_SLOTS slots");
        auto desc = sized<epi_run_desc>();
        desc.direction = direction;
        for (size_t i = 0; i < slots.size(); i++) desc.slot[i] = slots.begin()[i];
        check(epi_run(get(), on, rows, &desc));
    }
    void run(std::initializer_list<const_view> slots, int64_t rows = EPI_ALL_ROWS,
             epi_direction direction = EPI_FORWARD) const
    {
        run(blocking_, slots, rows, direction);
    }

    void prepare(epi_queue *on, epi_direction direction = EPI_FORWARD,
                 epi_placement placement = EPI_OUT_OF_PLACE) const
    {
        check(epi_prepare(get(), on, direction, placement));
    }
    epi_slot_info layout(int slot, epi_placement placement = EPI_OUT_OF_PLACE) const
    {
        return detail::info_of<epi_slot_info>(epi_plan_layout, get(), slot, placement);
    }
    std::string explain(epi_direction direction = EPI_FORWARD,
                        epi_placement placement = EPI_OUT_OF_PLACE, uint32_t flags = 0) const
    {
        collected_text all;
        check(epi_plan_explain(get(), direction, placement, flags, collected_text::append, &all));
        if (all.failure) std::rethrow_exception(all.failure);
        return all.text;
    }

  private:
    // An exception must not pass through the C library, so it is kept for later.
    struct collected_text {
        std::string text;
        std::exception_ptr failure;
        static void append(void *self, const char *piece) noexcept
        {
            auto &all = *static_cast<collected_text *>(self);
            try {
                all.text += piece;
            } catch (...) {
                all.failure = std::current_exception();
            }
        }
    };

    template <class Planner, class Desc>
    static plan create(Planner planner, epi_context *owner, Desc desc)
    {
        desc.size = sizeof desc;
        return {owner, detail::result_of<epi_plan *>(planner, owner, &desc)};
    }

    epi_queue *blocking_ = nullptr; // valid because a plan keeps its context open
};

} // namespace epi

#endif
