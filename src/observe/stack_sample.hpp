#pragma once

#include <array>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include <heddle/core/compiler.hpp>

// Copies another thread's registers and stack without stopping or interrupting it. Unwinding comes later, from the
// copy, where a torn or corrupt stack can do no harm.
namespace heddle::detail {

// DWARF's numbers.
#if defined(__x86_64__)
inline constexpr unsigned frame_register = 6;
inline constexpr unsigned stack_register = 7;
inline constexpr unsigned register_count = 16;
#else
inline constexpr unsigned frame_register = 29;
inline constexpr unsigned stack_register = 31;
inline constexpr unsigned register_count = 32;
#endif

struct thread_identity {
  /// The calling thread's. Also lets the sampling signal reach it.
  static thread_identity prepare_caller() noexcept;

  int id = 0;
  clockid_t cpu_clock{};
  std::uintptr_t stack_low = 0;
  std::uintptr_t stack_high = 0;
  std::uintptr_t job_base = 0;  ///< Jobs run below this address.
};

struct stack_sample {
  std::uintptr_t program_counter = 0;
  std::array<std::uint64_t, register_count> registers{};
  bool has_all_registers = false;    ///< Otherwise only the stack pointer.
  std::vector<std::uint64_t> stack;  ///< From the stack pointer upwards.
  std::uintptr_t job_base = 0;
  /// The words just below the stack pointer of a running thread. At a function's `ret`, GCC's unwind tables still look
  /// there for the registers that it has popped.
  std::array<std::uint64_t, 16> red_zone{};
};

/// What /proc tells of a thread that is not running.
struct blocked_thread_state {
  /// Nothing if it is running, or /proc will not say.
  static std::optional<blocked_thread_state> of(int thread_id);
  /// The same from the text of its `syscall` file.
  static std::optional<blocked_thread_state> parse(const std::string& text);
  bool operator==(const blocked_thread_state&) const = default;

  long system_call = -1;  ///< Negative outside one, as in a page fault.
  std::uintptr_t stack_pointer = 0;
  std::uintptr_t program_counter = 0;
};

/// The caller keeps the thread from ending meanwhile.
stack_sample sample_blocked(const thread_identity& thread, const blocked_thread_state& state);

/// Asks a thread to sample itself in a signal handler. The signal comes from a timer on the thread's CPU clock, so it
/// finds the thread running, and the kernel raises it on the way back to user code: no system call fails with EINTR.
/// One at a time in the process.
class running_sampler : pinned {
 public:
  explicit running_sampler(const thread_identity& thread);
  ~running_sampler();

  /// False if no signal is free, or the system refused the timer.
  [[nodiscard]] bool is_armed() const noexcept { return timer_.has_value(); }
  /// Nothing until the thread has answered.
  [[nodiscard]] std::optional<stack_sample> take();

 private:
  thread_identity thread_;
  stack_sample sample_;
  std::optional<timer_t> timer_;
};

}  // namespace heddle::detail
