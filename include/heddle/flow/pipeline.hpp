#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <heddle/flow/pipeline_steps.hpp>

namespace heddle {

template <class T>
class pipeline_builder;

namespace detail {
class pipeline_state;
}

struct pipeline_stats {
  /// The stage whose workers have each been busy longest: the one to speed up or widen.
  [[nodiscard]] const stage_stats& bottleneck() const;

  std::uint64_t id = 0;             ///< No other pipeline in the process has had it.
  std::string name;                 ///< That of its last stage.
  std::vector<stage_stats> stages;  ///< From the source to the end.
};

/// The statistics of every pipeline that is running, oldest first. Any thread; never waits for a stage.
[[nodiscard]] std::vector<pipeline_stats> pipeline_snapshot();

/// A table for people: a line for each stage, with the bottleneck marked.
[[nodiscard]] std::string to_table(const pipeline_stats& stats);

/// Stages joined by bounded queues, so that the slowest sets the pace of the source. Copies refer to the same pipeline.
class [[nodiscard("a pipeline does nothing until run() is awaited")]] pipeline {
 public:
  /// Begins with what is sent to a channel, until that is closed.
  template <class T>
  static pipeline_builder<T> from(receiver<T> input) {
    return {pipeline{}, std::move(input)};
  }

  /// Begins with what a generator yields. It runs as a stage named "source".
  template <class T>
  static pipeline_builder<T> from(generator<T> items, const stage_options& options = {}) {
    require_one_worker("source", options);
    return pipeline{}.then(std::make_unique<detail::source_stage<T>>(std::move(items), options));
  }

  /// Begins with the items of a range. An lvalue is borrowed.
  template <class Range, class Item = detail::range_item<Range>>
  static pipeline_builder<Item> from(Range&& items, const stage_options& options = {}) {
    return from(detail::items_of<Range>(std::forward<Range>(items)), options);
  }

  /// Runs every stage, once, and ends when the input has ended and each item has gone through. An error in one stage
  /// cancels the others and is rethrown. That, or cancellation, discards the items in flight: to stop without loss,
  /// end the input.
  task<> run() const;

  /// Any thread, at any time.
  [[nodiscard]] pipeline_stats stats() const;

 private:
  template <class>
  friend class pipeline_builder;

  pipeline();
  void add(std::unique_ptr<detail::stage> stage);
  static void require_one_worker(label name, const stage_options& options);

  /// Adds a stage with an output. The stage after it sets the size of the queue between them.
  template <class Stage>
  pipeline_builder<typename Stage::output_type> then(std::unique_ptr<Stage> stage, bool gives_batches = false) {
    auto [tx, rx] = channel<typename Stage::output_type>(0);
    stage->write_to(std::move(tx));
    add(std::move(stage));
    return {std::move(*this), std::move(rx), gives_batches ? feed::batches : feed::items};
  }

  enum class feed : std::uint8_t { outside, items, batches };
  static void size_queue(const detail::channel_end& queue, feed kind, const stage_options& options);

  std::shared_ptr<detail::pipeline_state> state_;
};

/// A pipeline whose last stage so far gives `T`s. Each function may be plain, or return a task. A stage's name also
/// names its tasks in the executors' statistics.
template <class T>
class [[nodiscard("a pipeline must end with for_each")]] pipeline_builder {
 public:
  /// Passes on `fn(T&&)`.
  template <class Fn>
  auto map(label name, Fn fn, const stage_options& options = {}) && {
    return built_.then(attach<step<detail::step_kind::map, Fn>>(name, options, std::move(fn)));
  }

  /// Passes on the items for which `keeps(const T&)` is true.
  template <class Fn>
  pipeline_builder filter(label name, Fn keeps, const stage_options& options = {}) && {
    return built_.then(attach<step<detail::step_kind::filter, Fn>>(name, options, std::move(keeps)),
                       feed_ == pipeline::feed::batches);
  }

  /// Passes on vectors of `limit` items; or of fewer, once `linger` has passed since the first or the input has ended.
  pipeline_builder<std::vector<T>> batch(label name, std::size_t limit, time_span linger = clock::duration::max(),
                                         const stage_options& options = {}) && {
    detail::require_batch_size(limit);
    pipeline::require_one_worker(name, options);
    return built_.then(attach<detail::batch_stage<T>>(name, options, limit, linger), true);
  }

  /// Ends the pipeline with `fn(T&&)`.
  template <class Fn>
  pipeline for_each(label name, Fn fn, const stage_options& options = {}) && {
    built_.add(attach<step<detail::step_kind::sink, Fn>>(name, options, std::move(fn)));
    return std::move(built_);
  }

 private:
  friend class pipeline;

  template <detail::step_kind Kind, class Fn>
  using step = detail::step_stage<Kind, T, Fn>;

  pipeline_builder(pipeline built, receiver<T> output, pipeline::feed kind = pipeline::feed::outside) noexcept
      : built_{std::move(built)}, output_{std::move(output)}, feed_{kind} {}

  template <class Stage, class... Args>
  std::unique_ptr<Stage> attach(label name, const stage_options& options, Args&&... args) {
    auto stage = std::make_unique<Stage>(name, options, std::forward<Args>(args)...);
    pipeline::size_queue(output_, feed_, options);
    stage->read_from(std::move(output_));
    return stage;
  }

  pipeline built_;
  receiver<T> output_;
  pipeline::feed feed_;
};

}  // namespace heddle
