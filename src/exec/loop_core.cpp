#include "exec/loop_core.hpp"

#include <array>
#include <chrono>

#include <heddle/exec/cpus.hpp>

namespace heddle::detail {
namespace {

constexpr unsigned jobs_per_turn = 512;
constexpr std::chrono::microseconds turn_length{200};
constexpr std::chrono::microseconds loop_time_slice{200};

}  // namespace

loop_core::loop_core(std::string name, const loop_options& options)
    : executor_core{std::move(name), options.max_queued},
      backend_{options.backend},
      spinning_{available_cpus() > 1},
      worker_{*this, {.tasks = &tasks_, .time_slice = loop_time_slice, .own_queues = &own_}} {}

void loop_core::start_threads() {
  const auto open = [this] {
    opened_driver opened = open_driver(backend_);
    backend_ = opened.instance->kind();
    backend_note_ = std::move(opened.fallback_reason);
    driver_ = std::move(opened.instance);
  };
  thread_ = start_prepared_thread(name(), open, [this, self = executor{*this}] {
    this_driver = driver_.get();
    run(*driver_);
    this_driver = nullptr;
    driver_.reset();
    mark_ended();
  });
}

std::vector<std::thread> loop_core::take_threads() {
  std::vector<std::thread> threads;
  if (thread_.joinable()) threads.push_back(std::move(thread_));
  return threads;
}

bool loop_core::enqueue(const job_request& request, std::int64_t flags) {
  if (this_runner != &worker_) return inbox_.push(request, flags);
  request.move_to(
      worker_.reserve(request.run, request.size, request.name, request.level, request.starts_task, request.due, flags),
      request.source);
  return true;
}

void loop_core::describe(executor_stats& stats, stats_builder& figures) const {
  stats.kind = "loop";
  stats.backend = backend_ == backend::epoll ? "epoll" : "io_uring";
  stats.backend_note = backend_note_;
  stats.threads = 1;
  figures.add_thread(worker_.stats());
  figures.add_posts(inbox_.posts());
}

void loop_core::run(driver& io) noexcept {
  const worker::attachment attached{worker_};
  recorder& stats = worker_.stats();
  stats.resume();
  for (bool is_wound_down = false;;) {
    if (!is_wound_down && is_stopping()) [[unlikely]] {
      wind_down();
      is_wound_down = true;
    }
    timers_.expire(time_at(stats.last_reading()));
    inbox_.look();
    if (!has_jobs()) {
      if (is_wound_down && tasks_.empty() && inbox_.try_close()) return;
      idle(io);
    } else if (io.has_requests()) {
      io.poll();
      stats.resume();
    }
    if (has_jobs()) run_turn();
  }
}

[[gnu::always_inline]] inline void loop_core::run_next(unsigned own_levels, unsigned inbox_levels) noexcept {
  const std::size_t level = picker_.pick(own_levels | inbox_levels);
  const unsigned bit = 1U << level;
  bool is_from_inbox = (inbox_levels & bit) != 0;
  if (is_from_inbox && (own_levels & bit) != 0) is_from_inbox = ((inbox_goes_first_ ^= bit) & bit) != 0;
  if (is_from_inbox) {
    inbox_.pop(level, worker_.run(inbox_.front(level)));
  } else {
    local_queues::queue& queue = own_.by_level[level];
    queue.reader.pop(worker_.run(queue.reader.front()));
    if (queue.empty()) own_.occupied &= ~bit;
  }
}

void loop_core::run_turn() noexcept {
  recorder& stats = worker_.stats();
  const std::int64_t until = stats.last_reading() + ticks_of(turn_length);
  for (unsigned left = jobs_per_turn; left != 0 && stats.last_reading() < until; --left) {
    inbox_.look(priority::high);
    if (!has_jobs()) break;
    run_next(own_.occupied, inbox_.occupied());
  }
  stats.read_clock();
}

/// Discards the timers, runs the jobs that are queued now, and only then cancels the tasks.
void loop_core::wind_down() noexcept {
  timers_.discard_for(*this);
  inbox_.look();
  std::array<const std::byte*, priority_count> ends{};
  for (std::size_t level = 0; level < priority_count; ++level) ends[level] = own_.by_level[level].writer.position();
  for (unsigned own_levels = own_.occupied; (own_levels | inbox_.occupied()) != 0;) {
    run_next(own_levels, inbox_.occupied());
    for (std::size_t level = 0; level < priority_count; ++level) {
      if (own_.by_level[level].reader.position() == ends[level]) own_levels &= ~(1U << level);
    }
  }
  tasks_.close();
}

void loop_core::idle(driver& io) noexcept {
  recorder& stats = worker_.stats();
  const std::int64_t began = stats.last_reading();
  const clock::time_point deadline = timers_.next_due();
  stats.go_idle();
  const bool has_spun_to_work = spinning_.spin(began, ticks_of(deadline), [&] {
    if (io.has_requests()) io.poll();
    if (inbox_.look()) return spin_policy::finding::job;
    return own_.occupied != 0 ? spin_policy::finding::other_work : spin_policy::finding::nothing;
  });
  if (!has_spun_to_work) inbox_.sleep(io, deadline);
  const std::int64_t ended = stats.resume();
  if (!has_spun_to_work && inbox_.look()) spinning_.note_woken_after(ended - began);
}

}  // namespace heddle::detail
