// Pipelines and their values. steps.hpp and operations.hpp have the functions of values.
#ifndef EPICYCLE_CPP_PIPELINE_HPP
#define EPICYCLE_CPP_PIPELINE_HPP

#include <epicycle/cpp/plan.hpp>
#include <epicycle/cpp/stream.hpp>

namespace epi
{

// The result of a step. It is cheap to copy, and valid while its pipeline exists.
class value
{
  public:
    // Wraps the result of a C call. If the step was refused, this throws the reason.
    value(epi_pipeline *owner, epi_value id) : owner_(owner), id_(id)
    {
        if (id == 0) describe();
    }

    epi_pipeline *owner() const noexcept
    {
        return owner_;
    }
    epi_value id() const noexcept
    {
        return id_;
    }
    epi_value_info describe() const
    {
        return detail::info_of<epi_value_info>(epi_pipe_describe, owner_, id_);
    }

    // The same as id(), after a check that the value belongs to that pipeline.
    epi_value id_in(const epi_pipeline *chain) const
    {
        if (chain != owner_) throw error(EPI_ERROR_ARGUMENT, "a value is from another pipeline");
        return id_;
    }

  private:
    epi_pipeline *owner_;
    epi_value id_;
};

// A packed array in a slot, with rows of shape `n`. Set other fields afterwards.
inline epi_pipe_array pipe_array(int32_t slot, epi_type type = EPI_TYPE_DEFAULT, shape n = {})
{
    auto array = sized<epi_pipe_array>();
    array.slot = slot;
    array.type = type;
    array.rank = detail::assign(array.n, n);
    return array;
}

class pipeline : public handle<epi_pipeline, epi_pipeline_destroy>
{
  public:
    // For a stream, `batch` is the number of channels.
    explicit pipeline(epi_context *owner, int64_t batch = 1)
        : handle(detail::result_of<epi_pipeline *>(epi_pipeline_create, owner, batch)),
          owner_(owner), batch_(batch)
    {
    }

    value load(epi_pipe_array array)
    {
        array.size = sizeof array;
        return {get(), epi_pipe_load(get(), &array)};
    }
    value load(int32_t slot, epi_type type, shape n)
    {
        return load(pipe_array(slot, type, n));
    }

    value signal(epi_pipe_signal_desc desc)
    {
        desc.size = sizeof desc;
        return {get(), epi_pipe_signal(get(), &desc)};
    }
    // Each part of a sample is (stored - zero) * gain.
    value signal(epi_type type, double zero = 0, double gain = 1)
    {
        epi_pipe_signal_desc desc{};
        desc.type = type;
        desc.zero = zero;
        desc.gain = gain;
        return signal(desc);
    }

    // Copies a container's elements as one row. Use epi::reshape() for more dimensions.
    template <class Container> value table(const Container &elements)
    {
        constexpr epi_type type = detail::known_type<detail::element_of<const Container>>();
        auto array = pipe_array(0, type, {std::size(elements)});
        return {get(), epi_pipe_table(get(), &array, std::data(elements))};
    }
    // The same, with an equal part of the elements for each row of the batch.
    template <class Container> value table_rows(const Container &elements)
    {
        constexpr epi_type type = detail::known_type<detail::element_of<const Container>>();
        auto count = static_cast<int64_t>(std::size(elements));
        if (count % batch_ != 0)
            throw error(EPI_ERROR_SIZE, std::to_string(count) + " elements do not divide into " +
                                            std::to_string(batch_) + " rows");
        auto array = pipe_array(0, type, {count / batch_});
        return {get(), epi_pipe_table_rows(get(), &array, std::data(elements))};
    }
    value constant(epi_type type, int slot)
    {
        return {get(), epi_pipe_constant(get(), type, slot)};
    }
    value number(epi_type type, std::complex<double> z)
    {
        return {get(), epi_pipe_number(get(), type, z.real(), z.imag())};
    }

    value store(value a, epi_pipe_array array)
    {
        array.size = sizeof array;
        return {get(), epi_pipe_store(get(), a.id_in(get()), &array)};
    }
    value store(value a, int32_t slot, epi_type type = EPI_TYPE_DEFAULT)
    {
        return store(a, pipe_array(slot, type));
    }
    value accumulate(epi_op op, value a, epi_pipe_array array)
    {
        array.size = sizeof array;
        return {get(), epi_pipe_accumulate(get(), op, a.id_in(get()), &array)};
    }
    value total(value a, epi_pipe_array sum, epi_pipe_array remainder)
    {
        sum.size = remainder.size = sizeof sum;
        return {get(), epi_pipe_total(get(), a.id_in(get()), &sum, &remainder)};
    }

    void tune(double seconds, const epi_schedule *schedule = nullptr)
    {
        check(epi_pipeline_tune(get(), schedule, seconds));
    }
    epi::plan plan(uint32_t flags = 0) const
    {
        return {owner_, detail::result_of<epi_plan *>(epi_pipeline_plan, get(), flags)};
    }
    epi::stream stream() const
    {
        return epi::stream(detail::result_of<epi_stream *>(epi_pipeline_stream, get()));
    }

  private:
    epi_context *owner_; // valid because a pipeline keeps its context open
    int64_t batch_;
};

} // namespace epi

#endif
