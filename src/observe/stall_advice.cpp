#include "observe/stall_advice.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <string_view>

#include "observe/text.hpp"

namespace heddle {
namespace detail {
namespace {

constexpr std::string_view for_sleep = "use co_await heddle::sleep_for, or post_after";
constexpr std::string_view for_lock =
    "it waits for a lock, a future or a thread: use heddle::mutex, event or a channel, or co_await the future";
constexpr std::string_view for_descriptor =
    "use Heddle's sockets and files, or move the call to co_await heddle::blocking(fn)";
constexpr std::string_view for_any_call = "move the call to co_await heddle::blocking(fn)";

struct known_call {
  long number;
  std::string_view name;
  std::string_view advice;
};

#define HEDDLE_CALL(name, advice) \
  known_call { SYS_##name, #name, advice }
constexpr known_call known_calls[] = {
    HEDDLE_CALL(nanosleep, for_sleep),
    HEDDLE_CALL(clock_nanosleep, for_sleep),
    HEDDLE_CALL(futex, for_lock),
    HEDDLE_CALL(read, for_descriptor),
    HEDDLE_CALL(readv, for_descriptor),
    HEDDLE_CALL(pread64, for_descriptor),
    HEDDLE_CALL(write, for_descriptor),
    HEDDLE_CALL(writev, for_descriptor),
    HEDDLE_CALL(pwrite64, for_descriptor),
    HEDDLE_CALL(recvfrom, for_descriptor),
    HEDDLE_CALL(recvmsg, for_descriptor),
    HEDDLE_CALL(sendto, for_descriptor),
    HEDDLE_CALL(sendmsg, for_descriptor),
    HEDDLE_CALL(accept, for_descriptor),
    HEDDLE_CALL(accept4, for_descriptor),
    HEDDLE_CALL(connect, for_descriptor),
    HEDDLE_CALL(openat, for_descriptor),
    HEDDLE_CALL(close, for_descriptor),
    HEDDLE_CALL(fsync, for_descriptor),
    HEDDLE_CALL(fdatasync, for_descriptor),
    HEDDLE_CALL(ppoll, for_descriptor),
    HEDDLE_CALL(pselect6, for_descriptor),
    HEDDLE_CALL(epoll_pwait, for_descriptor),
    HEDDLE_CALL(flock, for_any_call),
    HEDDLE_CALL(fcntl, for_any_call),
    HEDDLE_CALL(ioctl, for_any_call),
    HEDDLE_CALL(newfstatat, for_any_call),
    HEDDLE_CALL(getdents64, for_any_call),
    HEDDLE_CALL(msync, for_any_call),
    HEDDLE_CALL(wait4, for_any_call),
    HEDDLE_CALL(waitid, for_any_call),
    HEDDLE_CALL(io_uring_enter, for_any_call),
#if defined(__x86_64__)
    HEDDLE_CALL(poll, for_descriptor),
    HEDDLE_CALL(select, for_descriptor),
    HEDDLE_CALL(epoll_wait, for_descriptor),
#endif
};
#undef HEDDLE_CALL

}  // namespace

void explain(stall& report, long system_call) {
  if (report.cause == stall_cause::computing) {
    report.advice =
        "on a loop, move the work to a pool with co_await heddle::on(pool, fn); on a pool, let other work in "
        "with co_await heddle::checkpoint()";
  } else if (report.cause == stall_cause::starved) {
    report.advice = "look for other load on the machine, a CPU quota, or more threads than processors";
  } else if (system_call < 0) {
    report.advice = "look for page faults, as from swapping or a mapped file";
  } else {
    const auto* const known = std::ranges::find(known_calls, system_call, &known_call::number);
    const bool is_known = known != std::end(known_calls);
    report.system_call = is_known ? std::string{known->name} : fmt::format("system call {}", system_call);
    report.advice = is_known ? known->advice : for_any_call;
  }
}

}  // namespace detail

std::string_view to_string(stall_cause cause) noexcept {
  if (cause == stall_cause::computing) return "computing";
  return cause == stall_cause::blocked ? "blocked" : "starved";
}

std::string to_string(const stall& report) {
  std::string text = fmt::format("heddle: {:?} has held {:?} (thread {}) for {}, {}{}{}\n", report.handler,
                                 report.executor, report.thread_id, detail::readable(report.elapsed),
                                 to_string(report.cause), report.system_call.empty() ? "" : " in ", report.system_call);
  for (std::size_t i = 0; i < report.frames.size(); ++i) detail::append(text, "  #{} {}\n", i, report.frames[i]);
  detail::append(text, "  advice: {}\n", report.advice);
  return text;
}

}  // namespace heddle
