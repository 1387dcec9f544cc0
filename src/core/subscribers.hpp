#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <heddle/core/failure.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/spin_lock.hpp>

#include "core/process_wide.hpp"

namespace heddle::detail {

/// The callbacks for one kind of event.
class subscriber_list : pinned {
 public:
  subscription add(std::unique_ptr<subscriber> callback);
  void remove(const subscriber_slot& slot) noexcept;

  /// False if no callback took the event.
  bool notify(const void* event);

  spin_lock lock;

 private:
  std::vector<std::shared_ptr<subscriber_slot>> slots_;
};

template <class Event>
subscriber_list& subscribers_to() {
  struct list final : subscriber_list {};
  return process_wide<list>();
}

/// An exception's message, for people.
std::string describe(const std::exception_ptr& error);

/// Tells the `on_error` subscribers, or else standard error.
void publish_failure(const std::string& executor, label handler, std::exception_ptr error) noexcept;

}  // namespace heddle::detail
