#pragma once

#include <cstddef>
#include <cstdint>
#include <heddle/heddle.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace control_plane {

struct publication {
  std::string channel;
  std::string payload;
};

/// What the publisher tells a subscriber. Confirmations travel with the messages, which fixes their order.
struct notice {
  enum class kind : std::uint8_t { subscribed, unsubscribed, message };

  kind what;
  std::shared_ptr<const publication> content;  // One copy for all subscribers. A confirmation has no payload.
  std::size_t subscriptions = 0;               // In a confirmation: how many the subscriber now has.
};

/// One subscriber's notices, on their way from the publisher's lane to the subscriber's loop. Putting never waits, so
/// a subscriber that falls behind delays nobody else: past `max_bytes` it is cut off.
class mailbox {
 public:
  static constexpr std::size_t max_bytes = std::size_t{32} << 20;

  /// False once the mailbox has overflowed. It then stays empty for good.
  bool put(notice next);

  /// Ends when there is something to take or the mailbox has overflowed.
  [[nodiscard]] auto ready() { return ready_.wait(); }

  std::vector<notice> take();
  [[nodiscard]] bool overflowed() const;

 private:
  mutable std::mutex mutex_;
  std::vector<notice> notices_;
  std::size_t bytes_ = 0;
  bool overflowed_ = false;
  heddle::event ready_;
};

}  // namespace control_plane
