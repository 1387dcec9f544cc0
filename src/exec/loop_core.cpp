#include "exec/loop_core.hpp"

#include <array>
#include <chrono>

#include <heddle/exec/cpus.hpp>

namespace heddle::detail {
namespace {

constexpr int jobs_per_turn = 512;
constexpr std::chrono::microseconds turn_length{200};
constexpr std::chrono::microseconds loop_time_slice{200};

}  // namespace

loop_core::loop_core(std::string name, const loop_options& options)
    : executor_core{std::move(name), options.max_queued},
      place_{this->name(), options.pin},
      backend_{options.backend},
      spinning_{available_cpus() > 1},
      worker_{*this, {.tasks = &tasks_, .time_slice = loop_time_slice, .loop_timers = &timers_}} {}

void loop_core::start_threads() {
  const auto open = [this] {
    place_.bind(0);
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

std::vector<thread_handle> loop_core::take_threads() {
  std::vector<thread_handle> threads;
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
    if (guest_ != nullptr) serve_guest(is_wound_down && tasks_.empty());
    if (!has_jobs() && !io.expects_completions()) {
      if (is_wound_down && tasks_.empty() && inbox_.try_close()) return;
      idle(io);
    } else if (io.has_requests()) {
      const post_log::burst wakes{stats.posts()};
      io.poll();
      stats.resume();
    }
    if (has_jobs()) run_turn();
  }
}

void loop_core::serve_guest(bool is_ending) noexcept {
  if (!is_ending) {
    guest_->attend(worker_.stats().last_reading());
    return;
  }
  guest_->close();
  if (!has_jobs()) std::exchange(guest_, nullptr)->leave();
}

void loop_core::run_next(unsigned own_levels, unsigned inbox_levels) noexcept {
  const std::size_t level = picker_.pick(own_levels | inbox_levels);
  const unsigned bit = bit_of(level);
  bool is_from_inbox = (inbox_levels & bit) != 0;
  if (is_from_inbox && (own_levels & bit) != 0) is_from_inbox = ((inbox_goes_first_ ^= bit) & bit) != 0;
  if (is_from_inbox) {
    inbox_.pop(level, worker_.run(inbox_.front(level)));
  } else {
    local_queues::queue& queue = own().by_level[level];
    queue.reader.pop(worker_.run(queue.reader.front()));
    if (queue.empty()) own().occupied &= ~bit;
  }
}

void loop_core::run_turn() noexcept {
  constexpr std::size_t normal = index_of(priority::normal);
  constexpr unsigned only_normal = bit_of(priority::normal);
  recorder& stats = worker_.stats();
  const std::int64_t until = stats.last_reading() + ticks_of(turn_length);
  int left = jobs_per_turn;
  inbox_.fetch_roots();
  const auto has_time = [&] { return --left > 0 && stats.last_reading() < until; };
  // While just one queue has jobs, and it is a normal one, there is nothing to choose.
  do {
    inbox_.look(priority::high);
    const unsigned own_levels = own().occupied;
    const unsigned inbox_levels = inbox_.occupied();
    if (own_levels == only_normal && inbox_levels == 0) {
      local_queues::queue& queue = own().normal();
      do {
        queue.reader.pop(worker_.run(queue.reader.front()));
      } while (!queue.empty() && own().occupied == only_normal && !inbox_.has_news(priority::high) && has_time());
      if (queue.empty()) own().occupied &= ~only_normal;
    } else if (own_levels == 0 && inbox_levels == only_normal) {
      do {
        inbox_.pop(normal, worker_.run(inbox_.front(normal)));
      } while (inbox_.occupied() != 0 && own().occupied == 0 && !inbox_.has_news(priority::high) && has_time());
    } else if ((own_levels | inbox_levels) != 0) {
      run_next(own_levels, inbox_levels);
    } else {
      break;
    }
  } while (has_time());
  stats.read_clock();
}

/// Discards the timers, runs the jobs that are queued now, and only then cancels the tasks.
void loop_core::wind_down() noexcept {
  timers_.discard_for(*this);
  inbox_.look();
  std::array<const std::byte*, priority_count> ends{};
  for (std::size_t level = 0; level < priority_count; ++level) ends[level] = own().by_level[level].writer.position();
  for (unsigned own_levels = own().occupied; (own_levels | inbox_.occupied()) != 0;) {
    run_next(own_levels, inbox_.occupied());
    for (std::size_t level = 0; level < priority_count; ++level) {
      if (own().by_level[level].reader.position() == ends[level]) own_levels &= ~bit_of(level);
    }
  }
  tasks_.close();
  worker_.stats().note_other_work();
}

void loop_core::idle(driver& io) noexcept {
  recorder& stats = worker_.stats();
  const std::int64_t began = stats.last_reading();
  const clock::time_point deadline = timers_.next_due();
  stats.go_idle();
  const bool has_spun_to_work = spinning_.spin(began, ticks_of(deadline), [&] {
    if (io.has_requests()) io.poll();
    if (guest_ != nullptr) guest_->poll();
    if (inbox_.look()) return spin_policy::finding::job;
    return own().occupied != 0 ? spin_policy::finding::other_work : spin_policy::finding::nothing;
  });
  if (!has_spun_to_work) {
    const post_log::burst wakes{stats.posts()};
    sleep(io, deadline);
  }
  const std::int64_t ended = stats.resume();
  if (!has_spun_to_work && inbox_.look()) spinning_.note_woken_after(ended - began);
}

void loop_core::sleep(driver& io, clock::time_point deadline) noexcept {
  if (guest_ != nullptr && !io.has_requests() && guest_->can_wait_until(deadline)) {
    inbox_.sleep(io, deadline, guest_);
  } else if (guest_ == nullptr || guest_->be_watched_by(io)) {
    inbox_.sleep(io, deadline);
  }
}

}  // namespace heddle::detail
