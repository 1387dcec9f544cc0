#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "modules/publisher.hpp"
#include "modules/refusal.hpp"

namespace control_plane {
namespace {

TEST(publisher, keeps_nothing_of_a_subscriber_that_it_refused) {
  std::vector<std::string> too_many(publisher::max_subscriptions + 1);
  for (int number = 0; std::string& name : too_many) name = std::to_string(number++);
  const std::vector<std::string> too_long{"news", std::string(publisher::max_channel_bytes + 1, 'x')};

  publisher channels;
  const auto inbox = std::make_shared<mailbox>();
  EXPECT_THROW(channels.subscribe(inbox, too_many), refusal);
  EXPECT_THROW(channels.subscribe(inbox, too_long), refusal);
  EXPECT_EQ(inbox.use_count(), 1);
}

}  // namespace
}  // namespace control_plane
