#include <algorithm>
#include <deque>
#include <stdexcept>

#include <heddle/observe/stall.hpp>

#include "core/observers.hpp"
#include "observe/stall_reporter.hpp"
#include "observe/text.hpp"
#include "observe/watched_threads.hpp"

// A busy thread reads the clock every few milliseconds unless one run holds it, so the watchdog only has to see that
// `recorder::busy_since` stands still. It looks twice in each threshold, and not at all while every thread is idle:
//
// 1. At each look it sets `drowsiness` to `dozing`. A thread that becomes busy and sees that clears it.
// 2. If the next look finds it uncleared and no thread busy, the watchdog sets `asleep` and waits to be woken.
// 3. A thread that just missed `dozing` has had the whole time between the two looks for its `busy_since` to show, so
//    threads need no fence.
namespace heddle {
namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t alert = 0;
constexpr std::uint32_t dozing = 1;
constexpr std::uint32_t asleep = 2;

constexpr std::int64_t longest_pause = ticks_of(500ms);
constexpr std::int64_t sampling_pause = ticks_of(2ms);
constexpr std::int64_t sampling_patience = ticks_of(2s);

constinit std::atomic<std::int64_t> stall_limit{ticks_of(100ms)};
/// What the watchdog sleeps on between looks. It changes with the threshold.
constinit std::atomic<std::uint32_t> limit_changes{0};

class watcher {
 public:
  [[noreturn]] void run() noexcept {
    for (std::int64_t planned = 0;;) {
      const std::uint32_t changes = limit_changes.load();
      const std::int64_t limit = stall_limit.load();
      const std::int64_t now = now_ticks();
      const std::int64_t watched = watched_time(now - std::exchange(last_look_, now), planned);
      planned = std::min(limit / 2, longest_pause);
      bool is_any_busy = true;
      try {
        is_any_busy = look(now, watched, limit, planned);
        while (!suspects_.empty() && examine(suspects_.front(), now)) {
          sampler_.reset();
          raw_stall found = std::move(suspects_.front().found);
          suspects_.pop_front();
          submit_stall(std::move(found));
        }
      } catch (const std::bad_alloc&) {  // The next look tries again.
      }
      if (!suspects_.empty()) planned = std::min(planned, sampling_pause);

      if (std::uint32_t seen = dozing;
          !is_any_busy && suspects_.empty() && watchdog::drowsiness.compare_exchange_strong(seen, asleep)) {
        while (watchdog::drowsiness.load() == asleep) sleep_on(watchdog::drowsiness, asleep);
        last_look_ = now_ticks();
      }
      watchdog::drowsiness.store(dozing);
      sleep_on(limit_changes, changes, time_at(last_look_ + planned));
    }
  }

 private:
  struct suspect {
    std::shared_ptr<watched_thread> thread;
    std::int64_t busy_since;
    std::int64_t found_at;
    raw_stall found;
  };

  /// If the watchdog itself overslept, the whole process may have been suspended, and that time is held against no
  /// run. On a machine so loaded that it always oversleeps, stalls must still be found.
  std::int64_t watched_time(std::int64_t passed, std::int64_t planned) noexcept {
    const bool is_late = passed > planned + std::max(planned / 4, ticks_of(5ms));
    const bool was_late = std::exchange(was_late_, is_late);
    if (!is_late) return passed;
    return was_late ? planned : 0;
  }

  /// True if any thread is busy. Shortens `pause` to when the first run under way would become a stall.
  bool look(std::int64_t now, std::int64_t watched, std::int64_t limit, std::int64_t& pause) {
    bool is_any_busy = false;
    threads_.for_each([&](const std::shared_ptr<watched_thread>& thread) {
      recorder& stats = thread->attached->stats();
      const std::int64_t since = stats.busy_since();
      if (since == 0) return;
      is_any_busy = true;
      if (since == stats.watch.stalled_since.get()) return;
      if (std::exchange(thread->busy_since, since) != since) {
        thread->held_for = std::clamp<std::int64_t>(now - since, 0, std::min(watched, limit / 2));
        thread->first_seen = now;
        thread->cpu_when_first_seen = stats.cpu_time();
      } else {
        thread->held_for += watched;
      }
      if (thread->held_for >= limit) {
        accuse(thread, now);
      } else {
        pause = std::min(pause, limit - thread->held_for);
      }
    });
    return is_any_busy;
  }

  void accuse(const std::shared_ptr<watched_thread>& thread, std::int64_t now) {
    recorder& stats = thread->attached->stats();
    const row* const running = stats.current();
    if (stats.busy_since() != thread->busy_since) return;
    stall report;
    report.executor = thread->executor;
    report.handler = running != nullptr ? running->name.text() : "(between handlers)";
    report.thread_id = thread->identity.id;
    report.noticed_at = std::chrono::system_clock::now();
    report.elapsed = std::chrono::nanoseconds{thread->held_for};
    const bool had_processor = stats.cpu_time() - thread->cpu_when_first_seen >= (now - thread->first_seen) / 8;
    report.cause = had_processor ? stall_cause::computing : stall_cause::starved;
    suspects_.push_back({thread, thread->busy_since, now, {std::move(report), -1, std::nullopt}});
    stats.watch.stalls.add();
    stats.watch.stalled_since.set(thread->busy_since);
  }

  /// Tries for a sample of the stack. False if it is worth trying again.
  bool examine(suspect& accused, std::int64_t now) {
    const thread_identity& identity = accused.thread->identity;
    raw_stall& found = accused.found;
    std::optional<stack_sample> sample = sampler_ ? sampler_->take() : std::nullopt;
    const auto blocked = sample ? std::nullopt : blocked_thread_state::of(identity.id);
    {
      const spin_lock::guard guard{threads_.lock};
      const worker* const attached = accused.thread->attached;
      if (attached == nullptr || attached->stats().busy_since() != accused.busy_since) return true;
      if (blocked) sample = sample_blocked(identity, *blocked);
    }
    if (blocked) {
      found.report.cause = stall_cause::blocked;
      found.system_call = blocked->system_call;
      if (blocked_thread_state::of(identity.id) != blocked) sample.reset();  // It moved while its stack was copied.
    }
    found.sample = std::move(sample);
    if (found.sample || now - accused.found_at > sampling_patience) return true;
    if (!sampler_ && !blocked) sampler_.emplace(identity);
    return sampler_ && !sampler_->is_armed();
  }

  watched_threads& threads_ = watched_threads::instance();
  std::int64_t last_look_ = now_ticks();
  bool was_late_ = false;
  std::deque<suspect> suspects_;
  std::optional<running_sampler> sampler_;  ///< For the first suspect.
};

}  // namespace

alignas(cache_line) constinit std::atomic<std::uint32_t> watchdog::drowsiness{alert};

void watchdog::rouse() noexcept {
  if (drowsiness.exchange(alert, std::memory_order_relaxed) == asleep) wake_sleepers(&drowsiness);
}

void watchdog::ensure_running() noexcept {
  static constinit std::atomic<std::uint32_t> started_in{~0U};
  start_once_per_process(
      started_in, "heddle-watchdog",
      [] {
        prepare_stall_reports();
        watched_threads::instance();
        drowsiness.store(alert);
      },
      [] { insist([] { return watcher{}; }).run(); });
}

}  // namespace detail

std::chrono::nanoseconds stall_threshold() noexcept { return std::chrono::nanoseconds{detail::stall_limit.load()}; }

void set_stall_threshold(time_span threshold) {
  if (threshold.get() < std::chrono::milliseconds{1}) {
    throw std::invalid_argument{
        fmt::format("heddle: the stall threshold must be at least 1ms, but got {}", detail::readable(threshold.get()))};
  }
  detail::stall_limit.store(detail::ticks_of(threshold.get()));
  detail::limit_changes.fetch_add(1);
  detail::wake_sleepers(&detail::limit_changes);
}

}  // namespace heddle
