#include <array>
#include <cstddef>

#include <heddle/core/work_deque.hpp>

#include "model/checker.hpp"

namespace heddle::model {
namespace {

/// An owner and two thieves around a deque of two slots, so that a few items make it wrap and grow.
class shared_deque : public scenario {
 protected:
  virtual void own() = 0;
  virtual void rob() = 0;

  void push(std::size_t count) {
    if (!deque_.has_room(count)) deque_.reserve(count);
    deque_.push(count, [this](std::size_t i) {
      item& next = items_.at(pushed_ + i);
      next.payload.set(1);
      return &next;
    });
    pushed_ += count;
  }

  bool pop() { return take(deque_.pop()); }
  bool steal() { return take(deque_.steal()); }

  [[nodiscard]] bool is_empty() const { return deque_.empty(); }

 private:
  struct item {
    plain payload;
    plain takers;
  };

  static bool take(item* taken) {
    if (taken == nullptr) return false;
    require(taken->payload.get() == 1, "whoever takes an item sees what was put in it");
    taken->takers.increment();
    return true;
  }

  void run_thread(unsigned index) final { index == 0 ? own() : rob(); }

  void verify() final {
    while (steal()) {
    }
    for (std::size_t i = 0; i < pushed_; ++i) require(items_.at(i).takers.get() == 1, "each item is taken once");
  }

  detail::work_deque<item> deque_{2};
  std::array<item, 5> items_;
  std::size_t pushed_ = 0;
};

struct forks_taken_back final : shared_deque {
  void own() override {
    push(2);
    if (!pop() || !pop()) require(is_empty(), "a pop fails only when thieves have taken all");
    push(1);
    pop();
  }
  void rob() override { steal(); }
};

/// The owner's first pop lets it leave out its fences.
struct thieves_disturb_the_owner final : shared_deque {
  thieves_disturb_the_owner() { push(3); }
  void own() override {
    pop();
    pop();
    push(2);
    pop();
  }
  void rob() override { steal(); }
};

struct growing_under_theft final : shared_deque {
  void own() override {
    push(2);
    push(1);
    pop();
    push(2);
  }
  void rob() override { steal(); }
};

struct enough_for_both_thieves final : shared_deque {
  enough_for_both_thieves() { push(3); }
  void own() override { require(pop(), "the owner gets the item that the thieves leave"); }
  void rob() override { require(steal(), "a thief that loses a race tries again"); }
};

TEST(work_deque, each_item_goes_to_the_owner_or_to_one_thief) { EXPECT_TRUE(holds<forks_taken_back>()); }

TEST(work_deque, an_owner_that_leaves_out_its_fences_shares_no_item) {
  const with_light_fences allowed;
  EXPECT_TRUE(holds<thieves_disturb_the_owner>());
  EXPECT_TRUE(breaks_with_weaker<thieves_disturb_the_owner>(access::fence, "heavy_fence("));
}

TEST(work_deque, nothing_is_lost_while_it_wraps_and_grows) { EXPECT_TRUE(holds<growing_under_theft>()); }

TEST(work_deque, nobody_finds_it_empty_while_it_is_not) { EXPECT_TRUE(holds<enough_for_both_thieves>()); }

TEST(work_deque, weaker_orders_between_pop_and_steal_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<forks_taken_back>(access::store, "::race_for("));
  EXPECT_TRUE(breaks_with_weaker<forks_taken_back>(access::load, "::race_for("));
  EXPECT_TRUE(breaks_with_weaker<forks_taken_back>(access::load, "::steal("));
  EXPECT_TRUE(breaks_with_weaker<forks_taken_back>(access::update, "::steal("));
}

TEST(work_deque, weaker_orders_in_publishing_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<growing_under_theft>(access::store, "::push("));
  EXPECT_TRUE(breaks_with_weaker<growing_under_theft>(access::store, "::install("));
}

}  // namespace
}  // namespace heddle::model
