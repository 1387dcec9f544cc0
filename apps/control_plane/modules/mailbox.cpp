#include "modules/mailbox.hpp"

#include <utility>

namespace control_plane {

bool mailbox::put(notice next) {
  const std::scoped_lock lock{mutex_};
  overflowed_ = bytes_ > max_bytes;  // Checked first, so that an empty mailbox takes a message of any size.
  if (overflowed_) {
    notices_ = std::vector<notice>{};
    return false;
  }
  bytes_ += sizeof(notice) + sizeof(publication) + next.content->channel.size() + next.content->payload.size();
  notices_.push_back(std::move(next));
  ready_.set();
  return true;
}

std::vector<notice> mailbox::take() {
  const std::scoped_lock lock{mutex_};
  if (overflowed_) return {};
  ready_.reset();
  bytes_ = 0;
  return std::exchange(notices_, {});
}

bool mailbox::overflowed() const {
  const std::scoped_lock lock{mutex_};
  return overflowed_;
}

}  // namespace control_plane
