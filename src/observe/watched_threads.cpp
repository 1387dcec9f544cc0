#include "observe/watched_threads.hpp"

#include <unistd.h>

#include "core/observers.hpp"

namespace heddle::detail {

void watched_threads::forget_inherited() noexcept {
  if (const std::uint32_t now = fork_generation.load(); std::exchange(generation_, now) != now) threads_.clear();
}

bool watched_threads::is_any_stalled(const executor_core& owner) {
  bool is_found = false;
  for_each([&](const std::shared_ptr<watched_thread>& thread) {
    is_found = is_found || (&thread->attached->core() == &owner && thread->attached->stats().is_stalled());
  });
  return is_found;
}

void watched_threads::add(worker& attached) {
  auto thread = std::make_shared<watched_thread>(
      watched_thread{&attached, attached.core().name(), thread_identity::prepare_caller()});
  const spin_lock::guard guard{lock};
  forget_inherited();
  threads_.push_back(std::move(thread));
}

void watched_threads::remove(const worker& attached) noexcept {
  const spin_lock::guard guard{lock};
  std::erase_if(threads_, [&](const auto& thread) {
    if (thread->attached == &attached) thread->attached = nullptr;
    return thread->attached == nullptr;
  });
}

void watchdog::watch(worker& attached) noexcept {
  attached.stats().watch.thread_id.set(::gettid());
  if (!attached.core().may_block() && !is_simulated()) insist([&] { watched_threads::instance().add(attached); });
}

void watchdog::unwatch(worker& attached) noexcept {
  attached.stats().watch.thread_id.set(0);
  if (!attached.core().may_block()) watched_threads::instance().remove(attached);
}

}  // namespace heddle::detail
