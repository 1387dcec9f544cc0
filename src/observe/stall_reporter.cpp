#include "observe/stall_reporter.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "core/process_wide.hpp"
#include "core/subscribers.hpp"
#include "observe/backtrace.hpp"
#include "observe/stall_advice.hpp"
#include "observe/text.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr std::size_t most_recent_stalls = 64;
constexpr std::size_t most_queued_samples = 64;
constexpr std::size_t most_queued_reports = 1024;

class stall_reporter {
 public:
  void submit(raw_stall found) {
    {
      const spin_lock::guard guard{lock};
      if (const std::uint32_t now = fork_generation.load(); std::exchange(generation_, now) != now) {
        // A child has no reporting thread, and what that thread was using may be half changed.
        queue_.clear();
        is_delivering_ = false;
        tools_ = new delivery_tools{.inherited = tools_};
      }
      if (queue_.size() == most_queued_reports) return;
      if (queue_.size() >= most_queued_samples) found.sample.reset();
      queue_.push_back(std::move(found));
      if (std::exchange(is_delivering_, true)) return;
    }
    try {
      // A thread that has ended before it is detached is a leak to ThreadSanitizer, should the process exit just then.
      const auto detached = std::make_shared<thread_gate>();
      start_thread("heddle-report", [this, detached] {
        deliver_all();
        detached->wait();
      }).detach();
      detached->open();
    } catch (...) {
      deliver_all();
    }
  }

  std::vector<stall> recent() {
    const spin_lock::guard guard{lock};
    return {recent_.begin(), recent_.end()};
  }

  spin_lock lock;

 private:
  struct delivery_tools {
    backtracer backtraces{};
    stall_ration ration{};
    const delivery_tools* inherited = nullptr;
  };

  std::optional<raw_stall> take() noexcept {
    const spin_lock::guard guard{lock};
    is_delivering_ = !queue_.empty();
    if (!is_delivering_) return std::nullopt;
    raw_stall next = std::move(queue_.front());
    queue_.pop_front();
    return next;
  }

  void deliver_all() noexcept {
    while (std::optional<raw_stall> next = take()) {
      try {
        deliver(*next);
      } catch (...) {
        static_cast<void>(std::fputs("heddle: a stall could not be reported\n", stderr));
      }
    }
  }

  void deliver(raw_stall& found) {
    stall& report = found.report;
    if (found.sample) report.frames = tools_->backtraces.lines_of(*found.sample);
    for (const std::string& frame : report.frames) report.backtrace += frame + '\n';
    explain(report, found.system_call);
    {
      const spin_lock::guard guard{lock};
      recent_.push_back(report);
      if (recent_.size() > most_recent_stalls) recent_.pop_front();
    }
    if (subscribers_to<stall>().notify(&report)) return;
    static_cast<void>(std::fputs(tools_->ration.text_for(report, clock::now()).c_str(), stderr));
  }

  std::uint32_t generation_ = fork_generation.load();
  bool is_delivering_ = false;
  std::deque<raw_stall> queue_;
  std::deque<stall> recent_;
  delivery_tools* tools_ = new delivery_tools;  // For whoever set `is_delivering_`. Last, so that it cannot leak.
};

}  // namespace

void prepare_stall_reports() {
  process_wide<stall_reporter>();
  subscribers_to<stall>();
}

void submit_stall(raw_stall found) { process_wide<stall_reporter>().submit(std::move(found)); }

std::string stall_ration::text_for(const stall& report, clock::time_point now) {
  constexpr std::size_t most_printed = 5;
  while (!printed_.empty() && now - printed_.front().time >= std::chrono::minutes{1}) printed_.pop_front();
  const auto is_same = [&](const printed& old) {
    return old.executor == report.executor && old.handler == report.handler;
  };
  if (printed_.size() == most_printed || std::ranges::any_of(printed_, is_same)) {
    ++left_out_;
    return {};
  }
  printed_.push_back({report.executor, report.handler, now});
  std::string text = to_string(report);
  if (left_out_ != 0) append(text, "  stalls left out since the last report: {}\n", std::exchange(left_out_, 0));
  return text;
}

subscription subscribe_to_stalls(std::unique_ptr<subscriber> callback) {
  return subscribers_to<stall>().add(std::move(callback));
}

}  // namespace detail

std::vector<stall> recent_stalls() { return detail::process_wide<detail::stall_reporter>().recent(); }

}  // namespace heddle
