#include <array>

#include <heddle/flow/item_ring.hpp>

#include "model/checker.hpp"

namespace heddle::model {
namespace {

/// A sender and a receiver around a ring of two slots. An item stands for its slot, so that races on one are seen.
class streaming_items final : public scenario {
 public:
  streaming_items() {
    ring_.reserve(slots_.size());
    ring_.allow(slots_.size());
  }

 private:
  struct item {
    item(plain& slot, int number) : slot{&slot}, number{number} {}
    item(item&& other) noexcept : slot{other.slot}, number{other.number} { slot->set(number); }

    plain* slot;
    int number;
  };

  void run_thread(unsigned index) override {
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (index == 0) send();
      if (index == 1) receive();
    }
  }

  void send() {
    item next{slots_.at(sent_ % slots_.size()), sent_};
    if (ring_.try_push<item>(next)) ++sent_;
  }

  bool receive() {
    return ring_.try_pop<item>([this](item& first) { require(first.slot->get() == received_++, "items keep order"); });
  }

  void verify() override {
    while (receive()) {
    }
    require(received_ == sent_, "no item is lost");
  }

  std::array<plain, 2> slots_;
  detail::item_ring ring_{detail::item_type::of<item>()};
  int sent_ = 0;
  int received_ = 0;
};

TEST(item_ring, a_slot_belongs_to_one_end_at_a_time) { EXPECT_TRUE(holds<streaming_items>()); }

TEST(item_ring, weaker_orders_are_caught) {
  for (const char* end : {"::try_push(", "::try_pop("}) {
    EXPECT_TRUE(breaks_with_weaker<streaming_items>(access::load, end));
    EXPECT_TRUE(breaks_with_weaker<streaming_items>(access::store, end));
  }
}

}  // namespace
}  // namespace heddle::model
