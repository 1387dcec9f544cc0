#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/stack_context.hpp>

#include <heddle/core/biased_lock.hpp>
#include <heddle/core/runner.hpp>

#include "driver/driver.hpp"

namespace heddle::detail {

/// A stack, and the thread-local state that goes with it. Its *host* is the code that calls `resume`.
///
/// It is built on Boost's bare jump because Boost's fiber makes jumps that the sanitizers are not told of, and unwinds
/// an unfinished stack, which `noexcept` frames forbid.
class context : pinned {
 public:
  /// One that will run `body` when it is first resumed.
  static std::unique_ptr<context> make(std::function<void()> body);
  /// Keeps one that has finished for the real thread's next `make`.
  static void recycle(std::unique_ptr<context> finished);

  context();
  ~context();

  /// Runs it until it suspends or finishes.
  void resume() noexcept;
  /// From inside: goes back to the host.
  void suspend() noexcept { leave(&fake_stack_); }
  /// For one that will never finish, and so may never be destroyed: tells LeakSanitizer that what it holds is no leak.
  void abandon() const noexcept;
  [[nodiscard]] bool has_finished() const noexcept { return body_ == nullptr; }

 private:
  /// `__cxa_eh_globals` of the Itanium C++ ABI.
  struct exception_state {
    void* caught;
    unsigned uncaught;
  };

  static void enter(boost::context::detail::transfer_t from) noexcept;
  void arrive(boost::context::detail::fcontext_t host) noexcept;
  void leave(void** fake_stack) noexcept;
  void swap_thread_state() noexcept;

  std::function<void()> body_;
  boost::context::stack_context stack_;
  boost::context::detail::fcontext_t own_ = nullptr;
  boost::context::detail::fcontext_t host_ = nullptr;

  // Its own while it is suspended, and the host's while it runs.
  runner* runner_ = nullptr;
  driver* driver_ = nullptr;
  lock_user* lock_user_ = nullptr;
  exception_state exceptions_{};
  int errno_ = 0;

  // For the sanitizers.
  void* fake_stack_ = nullptr;
  const void* host_bottom_ = nullptr;
  std::size_t host_size_ = 0;
  void* own_fiber_ = nullptr;
  void* host_fiber_ = nullptr;
};

}  // namespace heddle::detail
