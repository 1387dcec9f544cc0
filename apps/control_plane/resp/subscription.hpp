#pragma once

#include <cstddef>
#include <heddle/heddle.hpp>
#include <memory>
#include <span>
#include <string_view>

#include "modules/publisher.hpp"
#include "resp/reply_sender.hpp"

namespace control_plane::resp {

/// A connection's standing with the publisher.
class subscription {
 public:
  subscription(heddle::owned<publisher>& channels, reply_sender& sender) : channels_{channels}, sender_{sender} {}
  subscription(const subscription&) = delete;
  subscription& operator=(const subscription&) = delete;
  ~subscription() { leave(); }

  [[nodiscard]] bool active() const { return count_ > 0; }

  heddle::task<> subscribe(std::span<const std::string_view> names);
  heddle::task<> unsubscribe(std::span<const std::string_view> names);

  /// Passes messages on as fast as the client reads them. Ends if the client fell too far behind.
  heddle::task<> forward();

  /// Leaves every channel, and writes what is in the mailbox, or the error that says it overflowed.
  void finish();

 private:
  void leave();
  void write_notices();

  heddle::owned<publisher>& channels_;
  reply_sender& sender_;
  std::shared_ptr<mailbox> mailbox_ = std::make_shared<mailbox>();
  std::size_t count_ = 0;
  bool known_to_publisher_ = false;
};

}  // namespace control_plane::resp
