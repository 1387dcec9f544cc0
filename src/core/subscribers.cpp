#include "core/subscribers.hpp"

#include <cstdio>
#include <mutex>

#include <fmt/format.h>

namespace heddle {
namespace detail {

class subscriber_slot {
 public:
  subscriber_slot(subscriber_list& list, std::unique_ptr<subscriber> callback)
      : list_{list}, callback_{std::move(callback)} {}

  bool notify(const void* event) {
    if (simulation_ != 0 && simulation_ != simulation_id()) return false;
    const std::scoped_lock lock{mutex_};
    // A callback may end its own subscription, and must outlive that.
    const std::shared_ptr<subscriber> callback = callback_;
    if (!callback) return false;
    try {
      callback->notify(event);
      return true;
    } catch (...) {
      fmt::print(stderr, "heddle: a subscribed callback threw {:?}\n", describe(std::current_exception()));
      return false;
    }
  }

  void end() noexcept {
    list_.remove(*this);
    const std::scoped_lock lock{mutex_};
    callback_.reset();
  }

 private:
  subscriber_list& list_;
  const std::uint64_t simulation_ = simulation_id();  ///< One made in a simulation hears only of that.
  std::recursive_mutex mutex_;
  std::shared_ptr<subscriber> callback_;
};

subscription subscriber_list::add(std::unique_ptr<subscriber> callback) {
  auto slot = std::make_shared<subscriber_slot>(*this, std::move(callback));
  const spin_lock::guard guard{lock};
  slots_.push_back(slot);
  return subscription{std::move(slot)};
}

void subscriber_list::remove(const subscriber_slot& slot) noexcept {
  const spin_lock::guard guard{lock};
  std::erase_if(slots_, [&](const auto& listed) { return listed.get() == &slot; });
}

bool subscriber_list::notify(const void* event) {
  const auto slots = [this] {
    const spin_lock::guard guard{lock};
    return slots_;
  }();
  bool was_taken = false;
  for (const auto& slot : slots) was_taken = slot->notify(event) || was_taken;
  return was_taken;
}

std::string describe(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return "no exception";
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

subscription subscribe_to_errors(std::unique_ptr<subscriber> callback) {
  return subscribers_to<failure>().add(std::move(callback));
}

void publish_failure(const std::string& executor, label handler, std::exception_ptr error) noexcept {
  try {
    const failure event{executor, handler.text(), std::move(error)};
    if (subscribers_to<failure>().notify(&event)) return;
    fmt::print(stderr, "heddle: {:?} on {:?} failed: {:?}\n", event.handler, event.executor, describe(event.error));
  } catch (...) {
    static_cast<void>(std::fputs("heddle: a failure could not be reported\n", stderr));
  }
}

}  // namespace detail

void subscription::reset() noexcept {
  if (const auto slot = std::exchange(slot_, nullptr)) slot->end();
}

}  // namespace heddle
