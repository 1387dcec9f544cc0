#include "core/recorder.hpp"

#include <pthread.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/chaos_delay.hpp"
#include "core/observers.hpp"
#include "core/process_wide.hpp"

namespace heddle::detail {
namespace {

// In nanoseconds.
constexpr std::int64_t long_run = 1'000;
constexpr std::int64_t slow_run = 8'000;
constexpr std::int64_t sample_span = 16'000;
constexpr std::int64_t unexplained_gap = 50'000;

constexpr std::int64_t most_skipped_runs = 384;
constexpr std::int64_t least_distrust = 128;

/// What two readings of the clock differ by with nothing between them. It would swamp the time of a tiny handler.
std::int64_t clock_cost() noexcept {
  if (is_simulated()) return 0;
  return made_once<std::int64_t>([] {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (int i = 0; i < 16; ++i) {
      const std::int64_t before = now_ticks();
      least = std::min(least, now_ticks() - before);
    }
    return std::max<std::int64_t>(least, 1);
  });
}

/// Times every run until usual ones add up to ten times the slow one. So slow runs that matter to the total keep their
/// label timed, and the interrupts that hit one run in a thousand do not. Longer ones show as gaps anyway.
void distrust(row& counts, std::int64_t slow) noexcept {
  constexpr std::int64_t shortest_timed_run = 100;
  const std::int64_t runs = 10 * std::min(slow, unexplained_gap) / std::max(counts.usual_run, shortest_timed_run);
  counts.runs_to_time = std::max(counts.runs_to_time, static_cast<std::uint32_t>(std::max(runs, least_distrust)));
}

std::int64_t read_cpu_clock(clockid_t id) noexcept {
  if (is_simulated()) return 0;
  timespec used{};
  ::clock_gettime(id, &used);
  return ticks_of(std::chrono::seconds{used.tv_sec}) + used.tv_nsec;
}

}  // namespace

void recorder::set_reading(std::int64_t time) noexcept {
  last_reading_ = time;
  busy_since_.set(time);
  has_just_timed_ = false;
}

void recorder::begin_timed(row& counts, std::int64_t stamp) noexcept {
  const bool is_long = counts.usual_run >= long_run && !is_simulated();
  const bool has_reading = is_long && has_just_timed_ && current_.get() == nullptr;  // Rule 5.
  current_.set(&counts);
  offer_switch();
  if (chaos_delay::is_on_here()) [[unlikely]] {
    busy_since_.set(0);  // The wait is no stall, and no part of any run.
    chaos_delay::hold_back(counts.name, stamp);
    resume();
  }
  const std::int64_t time = has_reading ? last_reading_ : now_ticks();
  account_gap(time, &counts);
  if (const auto untimed = static_cast<std::int64_t>(counts.count.get() - 1 - counts.accounted); untimed > 0) {
    pace_ += (std::min((time - last_reading_) / untimed, long_run) - pace_) / 4;
  }
  account_untimed(counts, counts.count.get() - 1);
  counts.runs_to_skip = 0;
  stamp_ = stamp;
  ++counts.accounted;
  counts.sampled_wait = std::max<std::int64_t>(time - stamp, 0);
  counts.timings->queue.record(counts.sampled_wait);
  latest_wait_.set(counts.sampled_wait);
  if (!is_long) demand_.note(time, 1);
  // The work above is no part of the handler, and would count many times over in a sample.
  started_ = counts.is_sampled && !is_long ? now_ticks() : time;
  set_reading(started_);
}

void recorder::end_timed() noexcept {
  const std::int64_t time = now_ticks();
  row& counts = *current_.get();
  if (started_ == 0) time_after_all(counts, time, unexplained_gap);
  if (const std::uint32_t tick = ticker::now(); tick != tick_) {
    tick_ = tick;
    end_sampling();
  }
  if (started_ != 0) {
    if (flight::is_on()) [[unlikely]] {
      flight::note_run(counts.name, std::exchange(stamp_, 0), started_, time);
    }
    const std::int64_t duration = std::max<std::int64_t>(time - std::exchange(started_, 0) - clock_cost(), 1);
    counts.timings->run.record(duration);
    plan_sampling(counts, duration);
  }
  nested_time_ = 0;
  current_.set(nullptr);
  set_reading(time);
  has_just_timed_ = shares_readings_;
  offer_switch();
}

void recorder::time_after_all(row& counts, std::int64_t time, std::int64_t if_older_than) noexcept {
  if (time - last_reading_ < if_older_than) return;
  account_untimed(counts, counts.count.get() - 1);
  ++counts.accounted;
  counts.timings->queue.record(counts.sampled_wait);
  started_ = last_reading_;
  stamp_ = 0;
}

void recorder::plan_sampling(row& counts, std::int64_t duration) noexcept {
  counts.runs_to_skip = 0;
  if (duration >= slow_run) {
    distrust(counts, duration);
    return;
  }
  counts.usual_run += (duration - counts.usual_run) / 8;
  if (counts.runs_to_time != 0) {
    --counts.runs_to_time;
    return;
  }
  if (!ticker::promises_next(tick_) || flight::is_on() || chaos_delay::is_on()) return;

  // An uneven stride cannot fall in step with a pattern in the load.
  jitter_ = (jitter_ * 1'664'525U) + 1'013'904'223U;
  const std::int64_t stride =
      std::min(sample_span / std::max({counts.usual_run, pace_, std::int64_t{1}}), most_skipped_runs);
  counts.runs_to_skip = static_cast<std::int32_t>((stride / 2) + ((stride * (jitter_ >> 24U)) / 256));
  counts.sampled_run = duration;
  if (!std::exchange(counts.is_sampled, true)) counts.next_sampled = std::exchange(sampled_, &counts);
}

void recorder::account_untimed(row& counts, std::uint64_t runs_begun) noexcept {
  if (runs_begun <= counts.accounted) return;
  const std::uint64_t untimed = runs_begun - std::exchange(counts.accounted, runs_begun);
  counts.timings->run.record(counts.sampled_run, untimed);
  counts.timings->queue.record(counts.sampled_wait, untimed);
  if (counts.usual_run < long_run) demand_.note(last_reading_, untimed);
}

void recorder::account_gap(std::int64_t time, const row* just_begun) noexcept {
  std::int64_t unexplained = time - last_reading_;
  if (sampled_ == nullptr || unexplained < unexplained_gap) return;

  const auto untimed_runs = [just_begun](const row& counts) {
    return static_cast<std::int64_t>(counts.count.get() - counts.accounted) - (&counts == just_begun ? 1 : 0);
  };
  std::int64_t all_untimed = 0;
  for (const row* counts = sampled_; counts != nullptr; counts = counts->next_sampled) {
    all_untimed += untimed_runs(*counts);
    unexplained -= untimed_runs(*counts) * counts->sampled_run;
  }
  if (all_untimed == 0 || unexplained < unexplained_gap) return;

  for (row* counts = sampled_; counts != nullptr; counts = counts->next_sampled) {
    const std::int64_t share = untimed_runs(*counts);
    if (share == all_untimed) {
      ++counts->accounted;
      counts->timings->run.record(unexplained);
      counts->timings->queue.record(counts->sampled_wait);
    } else {
      counts->timings->run.add_to_total(unexplained / all_untimed * share);
    }
    if (share != 0) {
      counts->runs_to_skip = 0;
      distrust(*counts, unexplained);
    }
  }
}

void recorder::end_sampling() noexcept {
  while (row* counts = sampled_) {
    sampled_ = counts->next_sampled;
    account_untimed(*counts, counts->count.get());
    counts->runs_to_skip = 0;
    counts->is_sampled = false;
  }
}

void recorder::run_nested(label name, void (*call)(void*), void* argument) noexcept {
  row* const outer = current_.get();
  row& counts = posts_.rows().find(name);
  const std::int64_t start = now_ticks();
  if (outer != nullptr && started_ == 0) time_after_all(*outer, start, 0);
  // From here the nested run stands in the outer one's place, and a deeper one may move its start in turn.
  const std::int64_t outer_started = std::exchange(started_, start);
  const std::int64_t outer_reading = last_reading_;
  const std::int64_t outer_nested = nested_time_;
  counts.posted.add();
  counts.count.add();
  ++counts.accounted;
  counts.timings->queue.record(0);
  current_.set(&counts);

  call(argument);

  const std::int64_t finish = now_ticks();
  counts.timings->run.record(std::max<std::int64_t>(finish - started_ - clock_cost(), 1));
  if (flight::is_on()) [[unlikely]] {
    flight::note_run(name, 0, start, finish);
  }
  current_.set(outer);
  started_ = outer_started != 0 ? outer_started + (finish - start) : 0;
  last_reading_ = outer_reading + (finish - start);
  nested_time_ = outer_nested + (finish - start);
}

std::int64_t recorder::run_age(std::uint64_t awaits) noexcept {
  const std::int64_t time = now_ticks();
  demand_.note(time, awaits);
  if (started_ == 0) time_after_all(*current_.get(), time, unexplained_gap);
  return (started_ != 0 ? time - started_ : 0) + nested_time_;
}

std::int64_t recorder::read_clock() noexcept {
  const std::int64_t time = now_ticks();
  account_gap(time, nullptr);
  set_reading(time);
  return time;
}

std::int64_t recorder::resume() noexcept {
  set_reading(now_ticks());
  watchdog::note_busy();
  return last_reading_;
}

void recorder::go_idle() noexcept {
  end_sampling();
  posts_.forget_time();
  current_.set(nullptr);
  busy_since_.set(0);
  latest_wait_.set(0);
}

std::int64_t recorder::lag() const noexcept {
  const std::int64_t since = busy_since_.get();
  return since == 0 ? 0 : std::max(now_ticks() - since, latest_wait_.get());
}

void recorder::attach_thread() noexcept {
  const spin_lock::guard guard{cpu_lock_};
  has_thread_ = ::pthread_getcpuclockid(::pthread_self(), &cpu_clock_) == 0;
}

void recorder::detach_thread() noexcept {
  go_idle();
  const spin_lock::guard guard{cpu_lock_};
  cpu_of_past_threads_ += read_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
  has_thread_ = false;
}

std::int64_t recorder::cpu_time() const noexcept {
  const spin_lock::guard guard{cpu_lock_};
  return cpu_of_past_threads_ + (has_thread_ ? read_cpu_clock(cpu_clock_) : 0);
}

}  // namespace heddle::detail
