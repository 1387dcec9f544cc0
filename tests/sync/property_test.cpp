#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>

#include "sync/fixture.hpp"

namespace heddle::testing {
namespace {

/// Each runs once for each seed. A failure names the seed.
class properties : public two_executors, public ::testing::WithParamInterface<unsigned> {
 protected:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random() % bound); }
  std::minstd_rand random{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(seed, properties, ::testing::Range(1U, 7U), ::testing::PrintToStringParamName());

/// What a channel should do, told with plain containers. Operations are known by number, and a send sends its own.
struct channel_model {
  static constexpr int refused = -1;
  static constexpr int withdrawn = -2;

  void settle() {
    while (true) {
      if (!senders.empty() && (items.size() < capacity || (items.empty() && !receivers.empty()))) {
        items.push_back(senders.front());
        end(senders, senders.front());
      } else if (!receivers.empty() && !items.empty()) {
        end(receivers, items.front());
        items.pop_front();
      } else {
        break;
      }
    }
    while (is_closed && !receivers.empty()) end(receivers, refused);
  }

  void close() {
    is_closed = true;
    while (!senders.empty()) end(senders, refused);
  }

  void cancel(int number) {
    if (senders.remove(number) + receivers.remove(number) != 0) outcomes[number] = withdrawn;
  }

  void end(std::list<int>& waiting, int outcome) {
    outcomes[waiting.front()] = outcome;
    waiting.pop_front();
  }

  std::size_t capacity = 0;
  bool is_closed = false;
  std::deque<int> items;
  std::list<int> senders;
  std::list<int> receivers;
  std::map<int, int> outcomes;
};

TEST_P(properties, a_channel_does_what_its_model_does) {
  for (int round = 0; round < 8; ++round) {
    channel_model model;
    model.capacity = below(4);
    const auto ends = channel<int>(model.capacity, watched);
    const auto send = [&](int number) -> task<int> {
      co_return co_await ends.tx.send(number) ? number : channel_model::refused;
    };
    const auto receive = [&]() -> task<int> { co_return (co_await ends.rx.recv()).value_or(channel_model::refused); };
    std::map<int, join_handle<int>> started;
    const auto has_caught_up = [&] {
      return waiting() == model.senders.size() + model.receivers.size() &&
             std::ranges::all_of(model.outcomes, [&](const auto& each) { return started[each.first].is_done(); });
    };

    constexpr int steps = 60;
    for (int number = 0; number <= steps; ++number) {
      const unsigned choice = below(100);
      if (number == steps || choice == 0) {
        ends.tx.close();
        model.close();
      } else if (choice < 40) {
        started[number] = spawn(cpu, with_timeout(forever, send(number)));
        model.senders.push_back(number);
        if (model.is_closed) model.close();
      } else if (choice < 75) {
        started[number] = spawn(io, receive);
        model.receivers.push_back(number);
      } else if (choice < 82) {
        model.capacity = below(6);
        ends.rx.set_capacity(model.capacity);
      } else if (const auto victim = started.lower_bound(number - static_cast<int>(below(8)));
                 victim != started.end()) {
        victim->second.cancel();
        model.cancel(victim->first);
      }
      model.settle();
      ASSERT_TRUE(eventually(has_caught_up)) << "round " << round << ", step " << number;
      ASSERT_EQ(ends.rx.size(), model.items.size());
    }
    for (auto& [number, handle] : started) {
      const auto outcome = run(as_result(std::move(handle)));
      EXPECT_EQ(outcome ? *outcome : channel_model::withdrawn, model.outcomes.at(number));
    }
  }
}

/// Runs `make()` in one of the ways in which a wait can be cut short. Nothing if it was.
template <class Make, class Result = detail::work_result<Make>>
task<std::optional<Result>> at_risk(std::minstd_rand& random, executor elsewhere, Make make) {
  const std::chrono::microseconds patience{random() % 200};
  const auto way = random() % 4;
  if (way == 0) co_return co_await make();
  if (way == 1) co_return std::get<0>(co_await when_any(make(), yield()));
  if (way == 2) {
    auto timed = co_await as_result(with_timeout(patience, make()));
    co_return timed ? std::optional<Result>{std::move(*timed)} : std::nullopt;
  }
  auto handle = spawn(elsewhere, make());
  co_await yield();
  handle.cancel();
  auto ended = co_await as_result(std::move(handle));
  co_return ended ? std::optional<Result>{std::move(*ended)} : std::nullopt;
}

TEST_P(properties, under_races_each_message_arrives_exactly_once_or_stays_with_its_sender) {
  using message = std::unique_ptr<int>;
  constexpr int senders = 4;
  constexpr int each_sends = 300;
  const std::array ends{channel<message>(below(3)), channel<message>(below(20))};
  std::vector<std::atomic<int>> arrivals(senders * each_sends);
  const auto note = [&](const std::optional<message>& item) {
    if (item) ++arrivals.at(static_cast<std::size_t>(**item));
  };

  const auto produce = [&](int first, std::minstd_rand own) -> task<> {
    for (int number = first; number < first + each_sends; ++number) {
      if (number == each_sends / 2 && GetParam() % 2 == 0) ends[0].tx.close();
      for (message item = std::make_unique<int>(number); item != nullptr;) {
        const auto& tx = ends.at(own() % 2).tx;
        const auto sent = co_await at_risk(own, io, [&] { return tx.send(std::move(item)); });
        EXPECT_EQ(sent.value_or(false), item == nullptr);
      }
    }
  };
  const auto consume = [&](std::minstd_rand own) -> task<> {
    while (!ends[0].rx.is_drained() || !ends[1].rx.is_drained()) {
      if (own() % 2 == 0) {
        const auto select = [&] { return when_any(ends[0].rx.recv(), ends[1].rx.recv()); };
        if (auto both = co_await at_risk(own, cpu, select)) {
          note(std::get<0>(std::move(*both)).value_or(std::nullopt));
          note(std::get<1>(std::move(*both)).value_or(std::nullopt));
        }
      } else if (auto batch = co_await at_risk(own, cpu, [&] { return ends[1].rx.recv_batch(3, 50us); })) {
        for (message& item : *batch) note(std::move(item));
      }
    }
  };

  std::vector<join_handle<>> producers;
  std::vector<join_handle<>> consumers;
  for (int i = 0; i < senders; ++i) {
    const executor where = i % 2 == 0 ? executor{io} : executor{cpu};
    producers.push_back(spawn(where, produce(i * each_sends, std::minstd_rand{below(1'000'000) + 1})));
    consumers.push_back(spawn(where, consume(std::minstd_rand{below(1'000'000) + 1})));
  }
  while (!std::ranges::all_of(producers, &join_handle<>::is_done)) {
    try {
      note(ends[0].rx.blocking_recv({.timeout = 50us}));
    } catch (const timed_out&) {
      ends[1].rx.set_capacity(below(20));
    }
    std::this_thread::yield();
  }
  for (const auto& each : ends) each.tx.close();
  for (auto& each : consumers) each.get();
  EXPECT_TRUE(std::ranges::all_of(arrivals, [](const auto& count) { return count == 1; }));
}

TEST_P(properties, under_races_no_lock_or_permit_is_lost_or_held_twice) {
  mutex lock;
  shared_mutex shared;
  semaphore stock{5};
  int under_lock = 0;
  int under_shared = 0;
  std::atomic<int> locked = 0;
  std::atomic<std::size_t> units_out = 0;

  const auto contend = [&](std::minstd_rand own) -> task<> {
    for (int i = 0; i < 100; ++i) {
      if (const auto guard = co_await at_risk(own, cpu, [&] { return lock.lock(); })) {
        const int seen = under_lock;
        co_await yield();
        under_lock = seen + 1;
        ++locked;
      }
      const bool writes = own() % 3 == 0;
      if (const auto guard = co_await at_risk(own, io, [&] { return writes ? shared.lock() : shared.lock_shared(); })) {
        const int seen = writes ? ++under_shared : under_shared;
        co_await yield();
        EXPECT_EQ(under_shared, seen);
      }
      const std::size_t units = 1 + (own() % 5);
      if (const auto permit = co_await at_risk(own, cpu, [&] { return stock.acquire(units); })) {
        EXPECT_LE(units_out += units, 5);
        co_await yield();
        units_out -= units;
      }
    }
  };
  std::vector<join_handle<>> contenders;
  for (int i = 0; i < 8; ++i) {
    contenders.push_back(spawn(i % 2 == 0 ? executor{io} : executor{cpu},
                               contend(std::minstd_rand{below(1'000'000) + 1}),
                               {.priority = static_cast<priority>(below(3))}));
  }
  for (auto& each : contenders) each.get();
  EXPECT_EQ(under_lock, locked);
  EXPECT_TRUE(lock.try_lock());
  EXPECT_TRUE(shared.try_lock());
  EXPECT_EQ(stock.available(), 5);
}

}  // namespace
}  // namespace heddle::testing
