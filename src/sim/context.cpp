#include "sim/context.hpp"

#include <cxxabi.h>

#include <cerrno>
#include <utility>
#include <vector>

#include <boost/context/protected_fixedsize_stack.hpp>

#include "sim/sanitizers.hpp"

// A frame that is live across a jump may not lie on AddressSanitizer's fake stack, which the last jump frees.
#define HEDDLE_JUMPS [[gnu::no_sanitize_address]]

namespace heddle::detail {
namespace {

namespace jumps = boost::context::detail;

constexpr std::size_t stack_size = std::size_t{8} << 20U;  // As for a real thread; only what is touched takes memory.
constexpr std::size_t most_spare_contexts = 64;

std::vector<std::unique_ptr<context>>& spare_contexts() {
  thread_local std::vector<std::unique_ptr<context>> spare;
  return spare;
}

}  // namespace

std::unique_ptr<context> context::make(std::function<void()> body) {
  auto& spare = spare_contexts();
  if (spare.empty()) spare.push_back(std::make_unique<context>());
  std::unique_ptr<context> made = std::move(spare.back());
  spare.pop_back();
  made->body_ = std::move(body);
  return made;
}

void context::recycle(std::unique_ptr<context> finished) {
  if (spare_contexts().size() < most_spare_contexts) spare_contexts().push_back(std::move(finished));
}

HEDDLE_JUMPS void context::abandon() const noexcept {
  if (__lsan_register_root_region == nullptr) return;
  const auto keep = [](const void* begin, const void* end) {
    __lsan_register_root_region(begin, static_cast<const char*>(end) - static_cast<const char*>(begin));
  };
  keep(own_, stack_.sp);
  for (void** word = static_cast<void**>(own_); fake_stack_ != nullptr && word != stack_.sp; ++word) {
    void* begin = nullptr;
    void* end = nullptr;
    if (__asan_addr_is_in_fake_stack(fake_stack_, *word, &begin, &end) != nullptr) keep(begin, end);
  }
}

context::context()
    : stack_{boost::context::protected_fixedsize_stack{stack_size}.allocate()},
      own_{jumps::make_fcontext(stack_.sp, stack_.size, enter)},
      own_fiber_{__tsan_create_fiber != nullptr ? __tsan_create_fiber(0) : nullptr} {}

context::~context() {
  body_ = nullptr;
  resume();
  if (own_fiber_ != nullptr) __tsan_destroy_fiber(own_fiber_);
  boost::context::protected_fixedsize_stack{stack_size}.deallocate(stack_);
}

HEDDLE_JUMPS void context::enter(jumps::transfer_t from) noexcept {
  context& self = *static_cast<context*>(from.data);
  self.arrive(from.fctx);
  while (self.body_ != nullptr) {
    self.body_();
    self.body_ = nullptr;
    self.suspend();
  }
  self.leave(nullptr);
}

HEDDLE_JUMPS void context::resume() noexcept {
  swap_thread_state();
  void* host_fake_stack = nullptr;
  const void* const bottom = static_cast<char*>(stack_.sp) - stack_.size;
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(&host_fake_stack, bottom, stack_.size);
  if (own_fiber_ != nullptr) {
    host_fiber_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(own_fiber_, 0);
  }
  own_ = jumps::jump_fcontext(own_, this).fctx;
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(host_fake_stack, nullptr, nullptr);
  swap_thread_state();
}

HEDDLE_JUMPS void context::leave(void** fake_stack) noexcept {
  auto* const host = host_;
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(fake_stack, host_bottom_, host_size_);
  if (own_fiber_ != nullptr) __tsan_switch_to_fiber(host_fiber_, 0);
  arrive(jumps::jump_fcontext(host, nullptr).fctx);
}

HEDDLE_JUMPS void context::arrive(jumps::fcontext_t host) noexcept {
  host_ = host;
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack_, &host_bottom_, &host_size_);
}

void context::swap_thread_state() noexcept {
  std::swap(runner_, this_runner);
  std::swap(driver_, this_driver);
  std::swap(lock_user_, this_lock_user);
  std::swap(exceptions_, *reinterpret_cast<exception_state*>(abi::__cxa_get_globals()));
  std::swap(errno_, errno);
}

}  // namespace heddle::detail

#undef HEDDLE_JUMPS
