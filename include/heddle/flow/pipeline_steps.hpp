#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <heddle/core/generator.hpp>
#include <heddle/flow/channel.hpp>
#include <heddle/flow/pipeline_stage.hpp>

// The kinds of stage that a pipeline is made of.
namespace heddle::detail {

/// `In` is `std::monostate` for a source, and `Out` for a sink; that end then stays empty.
template <class In, class Out>
class linked_stage : public stage {
 public:
  using output_type = Out;
  using stage::stage;

  void read_from(receiver<In> input) {
    input_ = std::move(input);
    watch(input_);
  }
  void write_to(sender<Out> output) noexcept { output_ = std::move(output); }

 protected:
  void drop_input() noexcept final { input_.reset(); }
  void drop_output() noexcept final { output_.reset(); }

  receiver<In> input_;
  sender<Out> output_;
};

template <class T>
class source_stage final : public linked_stage<std::monostate, T> {
 public:
  source_stage(generator<T> items, const stage_options& options)
      : linked_stage<std::monostate, T>{"source", options}, items_{std::move(items)} {}

 private:
  task<> work(stage_meter& meter) override {
    generator<T> items = std::move(items_);
    meter.begin(activity::busy);
    while (std::optional<T> item = co_await items.next()) {
      if (this->output_.try_send(std::move(*item)) == send_status::full) {
        meter.begin(activity::blocked);
        co_await this->output_.send(std::move(*item));  // NOLINT(bugprone-use-after-move): moved only if sent.
        meter.begin(activity::busy);
      }
      meter.count(0, 1);
    }
  }

  generator<T> items_;
};

template <class T>
class batch_stage final : public linked_stage<T, std::vector<T>> {
 public:
  batch_stage(label name, const stage_options& options, std::size_t limit, time_span linger)
      : linked_stage<T, std::vector<T>>{name, options}, limit_{limit}, linger_{linger} {}

 private:
  task<> work(stage_meter& meter) override {
    while (true) {
      meter.begin(activity::starved);
      std::vector<T> batch = co_await this->input_.recv_batch(limit_, linger_);
      if (batch.empty()) break;
      meter.count(batch.size(), 0);
      meter.begin(activity::blocked);
      co_await this->output_.send(std::move(batch));
      meter.count(0, 1);
    }
  }

  std::size_t limit_;
  time_span linger_;
};

enum class step_kind : std::uint8_t { map, filter, sink };

template <step_kind Kind, class In, class Fn>
struct step_traits {
  using argument = std::conditional_t<Kind == step_kind::filter, const In&, In&&>;
  static_assert(std::is_invocable_v<Fn&, argument>,
                "heddle: this stage's function cannot take the items of the stage before");
  using product = std::invoke_result_t<Fn&, argument>;
  using answer = std::remove_cvref_t<typename settled<product>::type>;
  static_assert(Kind == step_kind::sink || !std::is_void_v<answer>,
                "heddle: the function of map or filter must give a value; end a pipeline with for_each");
  using output = std::conditional_t<Kind == step_kind::map, answer,
                                    std::conditional_t<Kind == step_kind::filter, In, std::monostate>>;
  static constexpr bool is_async = native_awaitable<product>;
};

template <step_kind Kind, class In, class Fn, class Traits = step_traits<Kind, In, Fn>>
class step_stage final : public linked_stage<In, typename Traits::output> {
  using output = typename Traits::output;

 public:
  step_stage(label name, const stage_options& options, Fn fn)
      : linked_stage<In, output>{name, options}, fn_{std::move(fn)} {}

 private:
  task<> work(stage_meter& meter) override {
    std::vector<In> items;
    std::vector<output> results;
    for (std::size_t share = 1;; items.clear(), results.clear()) {
      meter.begin(activity::starved);
      const std::uint64_t turn = co_await take(items, share);
      if (items.empty()) break;
      meter.count(items.size(), 0);

      meter.begin(activity::busy);
      for (std::size_t i = 0; i < items.size(); ++i) {
        In item = std::move(items[i]);
        if constexpr (!Traits::is_async) {
          co_await checkpoint();
          apply(item, results);
        } else if constexpr (Kind == step_kind::sink) {
          static_cast<void>(co_await call(item));
        } else {
          keep(item, co_await call(item), results);
        }
      }
      const clock::duration busy = meter.begin(activity::blocked);
      if constexpr (!Traits::is_async) share = this->next_share(items.size(), busy);

      if constexpr (Kind != step_kind::sink) co_await emit(results, turn);
      meter.count(0, results.size());
    }
  }

  [[nodiscard]] bool takes_turns() const noexcept { return Kind != step_kind::sink && this->keeps_order(); }

  task<std::uint64_t> take(std::vector<In>& items, std::size_t share) {
    mutex::guard intake;
    if (takes_turns()) intake = co_await this->intake_.lock();
    co_await checkpoint();
    this->input_.try_recv_into(items, share);
    if (items.empty()) {
      if (std::optional<In> first = co_await this->input_.recv()) items.push_back(std::move(*first));
      this->input_.try_recv_into(items, share);
    }
    co_return intake ? this->next_turn_++ : 0;
  }

  task<> emit(std::vector<output>& results, std::uint64_t turn) {
    if (takes_turns()) co_await turnstile::turn{this->outlet_, turn};
    for (auto next = results.begin(); next != results.end();) {
      next = this->output_.try_send_some(next, results.end());
      if (next == results.end()) break;
      output result = std::move(*next++);
      co_await this->output_.send(std::move(result));
    }
    if (takes_turns()) this->outlet_.advance();
  }

  decltype(auto) call(In& item) { return fn_(static_cast<typename Traits::argument>(item)); }

  void apply(In& item, std::vector<output>& results) {
    if constexpr (Kind == step_kind::sink) {
      static_cast<void>(call(item));
    } else {
      keep(item, call(item), results);
    }
  }

  static void keep(In& item, auto&& answer, std::vector<output>& results) {
    if constexpr (Kind == step_kind::map) {
      results.push_back(std::forward<decltype(answer)>(answer));
    } else if (answer) {
      results.push_back(std::move(item));
    }
  }

  Fn fn_;
};

template <class Range>
using range_item = std::remove_cvref_t<decltype(*std::begin(std::declval<Range&>()))>;

/// `Range` is a reference if it is borrowed. Items are moved only out of a container that is owned.
template <class Range>
generator<range_item<Range>> items_of(Range range) {
  for (auto&& item : range) {
    if constexpr (requires { typename Range::allocator_type; }) {
      co_yield std::move(item);
    } else {
      co_yield std::forward<decltype(item)>(item);
    }
  }
}

}  // namespace heddle::detail
