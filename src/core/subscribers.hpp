#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <heddle/core/failure.hpp>
#include <heddle/core/label.hpp>
#include <heddle/core/spin_lock.hpp>

namespace heddle::detail {

/// The callbacks for one kind of event. It lives as long as the process.
class subscriber_list : pinned {
 public:
  subscriber_list();

  subscription add(std::unique_ptr<subscriber> callback);
  void remove(const subscriber_slot& slot) noexcept;

  /// False if no callback took the event.
  bool notify(const void* event);

 private:
  spin_lock lock_;
  std::vector<std::shared_ptr<subscriber_slot>> slots_;
};

/// An exception's message, for people.
std::string describe(const std::exception_ptr& error);

/// Tells the `on_error` subscribers, or else standard error.
void publish_failure(const std::string& executor, label handler, std::exception_ptr error) noexcept;

}  // namespace heddle::detail
