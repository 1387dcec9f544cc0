#include <array>
#include <cstddef>

#include "core/open_queue.hpp"
#include "model/checker.hpp"

namespace heddle::model {
namespace {

/// A writer that also takes, and a thief, around a queue of two slots, so that a few items make it wrap and grow.
class robbed_queue final : public scenario {
  /// Copying one is an access that the checker sees.
  struct ticket {
    ticket() = default;
    explicit ticket(int given) { number.set(given); }
    ticket(const ticket&) = delete;
    ticket& operator=(const ticket& other) {  // NOLINT(bugprone-unhandled-self-assignment): harmless.
      number.set(other.number.get());
      return *this;
    }

    plain number;
  };

  void run_thread(unsigned index) override {
    if (index == 1) {
      std::array<ticket, 2> space;
      int last = -1;
      for (const ticket& each : queue_.take(space, 1, &users_.at(index))) last = count(each, last);
    }
    if (index != 0) return;
    push(2);
    const int last = pop(-1);
    push(1);
    pop(last);
    push(2);
  }

  void push(std::size_t items) {
    queue_.reserve(items);
    while (items-- != 0) queue_.push(ticket{pushed_++});
  }

  int pop(int last) {
    ticket oldest;
    return queue_.pop(oldest, users_.data()) ? count(oldest, last) : last;
  }

  int count(const ticket& taken, int last) {
    const int number = taken.number.get();
    require(number > last, "items leave oldest first");
    takers_.at(static_cast<std::size_t>(number)).increment();
    return number;
  }

  void verify() override {
    while (!queue_.empty()) pop(-1);
    for (const plain& each : takers_) require(each.get() == 1, "each item is taken once");
  }

  detail::open_queue<ticket> queue_;
  std::array<detail::lock_user, most_threads> users_;
  std::array<plain, 5> takers_;
  int pushed_ = 0;
};

TEST(open_queue, each_item_is_taken_once_while_it_wraps_and_grows) { EXPECT_TRUE(holds<robbed_queue>()); }

TEST(open_queue, a_favourite_shares_no_item) {
  const with_light_fences allowed;
  EXPECT_TRUE(holds<robbed_queue>());
}

TEST(open_queue, weaker_orders_are_caught) {
  EXPECT_TRUE(breaks_with_weaker<robbed_queue>(access::store, "::push("));
  EXPECT_TRUE(breaks_with_weaker<robbed_queue>(access::load, "::make_room("));
}

}  // namespace
}  // namespace heddle::model
