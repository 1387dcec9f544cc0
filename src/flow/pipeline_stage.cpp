#include <heddle/flow/pipeline_stage.hpp>

#include <algorithm>

#include "flow/counts.hpp"

namespace heddle::detail {
namespace {

constexpr std::size_t most_items_at_once = 64;
constexpr std::chrono::microseconds share_length{10};

constexpr std::size_t slot_of(activity kind) noexcept { return static_cast<std::size_t>(kind); }

}  // namespace

clock::duration stage_meter::begin(activity next) noexcept {
  const clock::time_point now = clock::now();
  const spin_lock::guard guard{lock_};
  const clock::duration lasted = now - std::exchange(since_, now);
  totals_[slot_of(std::exchange(current_, next))] += lasted;
  return lasted;
}

void stage_meter::add_to(stage_stats& stats) noexcept {
  const spin_lock::guard guard{lock_};
  const auto total = [&](activity kind) {
    return totals_[slot_of(kind)] + (kind == current_ ? clock::now() - since_ : clock::duration{});
  };
  stats.busy += total(activity::busy);
  stats.starved += total(activity::starved);
  stats.blocked += total(activity::blocked);
  stats.received += received_.load(std::memory_order_relaxed);
  stats.emitted += emitted_.load(std::memory_order_relaxed);
}

bool turnstile::turn::start() noexcept {
  wait_queue::access waiters{gate_.waiters_};
  if (gate_.now_serving_ == number_) return true;
  waiters.enqueue(*this);
  return false;
}

void turnstile::advance() noexcept {
  wait_queue::access waiters{waiters_};
  ++now_serving_;
  waiters.wake_first<turn>([this](const turn& each) { return each.number_ == now_serving_; });
}

stage::stage(label name, const stage_options& options)
    : name_{name},
      options_{options},
      meters_{std::make_unique<stage_meter[]>(checked_count(options.concurrency, "a stage's concurrency", 1))},
      unfinished_{options.concurrency} {
  if (options.on && options.dedicated_thread) {
    throw std::invalid_argument{
        fmt::format("heddle: stage {:?} cannot have both an executor and a dedicated thread", name.text())};
  }
}

void stage::watch(const channel_end& input) {
  largest_share_ = std::clamp<std::size_t>(input.capacity() / (2 * options_.concurrency), 1, most_items_at_once);
  input_ = &input;
}

std::size_t stage::next_share(std::size_t taken, clock::duration busy) const noexcept {
  if (busy < share_length) return std::min(4 * taken, largest_share_);
  return std::max<std::size_t>(1, taken / static_cast<std::size_t>(busy / share_length));
}

task<> stage::run_worker(std::size_t index) {
  co_await work(meters_[index]);
  meters_[index].begin(activity::none);
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) == 1) drop_output();
}

void stage::shut() noexcept {
  for (std::size_t i = 0; i < options_.concurrency; ++i) meters_[i].begin(activity::none);
  {
    const spin_lock::guard guard{input_lock_};
    input_ = nullptr;
  }
  drop_input();
  drop_output();
}

stage_stats stage::stats() {
  stage_stats stats;
  stats.name = name_.text();
  stats.concurrency = options_.concurrency;
  for (std::size_t i = 0; i < options_.concurrency; ++i) meters_[i].add_to(stats);
  const spin_lock::guard guard{input_lock_};
  if (input_ != nullptr) {
    stats.queued = input_->size();
    stats.capacity = input_->capacity();
  }
  return stats;
}

}  // namespace heddle::detail
