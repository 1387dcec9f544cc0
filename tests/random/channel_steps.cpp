#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "random/impatience.hpp"

namespace heddle::random_programs {
namespace {

struct item {
  std::size_t producer;
  std::size_t number;
};

/// What went into one channel and what came out. It audits that however the step ends.
class pipe_accounts {
 public:
  static constexpr std::size_t most_producers = 3;
  static constexpr std::size_t most_items = 200;
  using progress = std::array<std::size_t, most_producers>;

  pipe_accounts(const place& here, receiver<item> rx) : here_{here}, rx_{std::move(rx)} {}
  pipe_accounts(const pipe_accounts&) = delete;
  ~pipe_accounts() {
    for (progress seen{}; const auto left = rx_.try_recv();) note(*left, seen);
    for (std::size_t producer = 0; producer < most_producers; ++producer) {
      for (std::size_t number = 0; number < most_items; ++number) {
        if (arrivals_.at(producer).at(number) == (number < sent.at(producer) ? 1 : 0)) continue;
        here_.expect(false, "an item was lost or repeated, or came though its send did not succeed");
        return;
      }
    }
  }

  /// `seen` is one consumer's.
  void note(item arrived, progress& seen) {
    ++arrivals_.at(arrived.producer).at(arrived.number);
    here_.expect(std::exchange(seen.at(arrived.producer), arrived.number + 1) <= arrived.number, "an item overtook");
  }

  progress sent{};

 private:
  const place& here_;
  receiver<item> rx_;
  std::array<std::array<char, most_items>, most_producers> arrivals_{};
};

std::size_t any_capacity(dice& luck) { return luck.one_of({0, 1, 2, 8, 1024}); }

task<> produce(place here, sender<item> tx, std::size_t producer, pipe_accounts& accounts) {
  const std::size_t count = here.luck.between(1, here.luck.one_of({5, 30, pipe_accounts::most_items}));
  const std::size_t calm = here.luck.one_of({2, 10, 100});
  for (std::size_t& number = accounts.sent.at(producer); number < count; ++number) {
    const item next{producer, number};
    bool is_sent = false;
    if (here.luck.one_in(calm)) {
      is_sent = co_await impatiently<bool>(here.luck.split(), [&] { return tx.send(next); });
    } else if (here.luck.one_in(calm) && tx.try_send(next) == send_status::sent) {
      is_sent = true;
    } else {
      is_sent = co_await tx.send(next);
    }
    here.expect_home();
    if (!is_sent) co_return here.expect(tx.is_closed(), "an open channel refused an item");
    if (here.luck.one_in(10 * calm)) tx.set_capacity(any_capacity(here.luck));
    if (here.luck.one_in(50 * calm)) tx.close();
  }
}

task<> consume(place here, receiver<item> rx, pipe_accounts& accounts) {
  const std::size_t calm = here.luck.one_of({2, 10, 100});
  for (pipe_accounts::progress seen{};;) {
    std::optional<item> arrived;
    if (here.luck.one_in(2 * calm)) {
      const std::vector<item> batch = co_await rx.recv_batch(here.luck.between(1, 8), here.luck.moment());
      for (const item each : batch) accounts.note(each, seen);
      continue;
    }
    if (here.luck.one_in(calm)) {
      arrived = co_await impatiently<std::optional<item>>(here.luck.split(), [&] { return rx.recv(); });
    } else {
      if (here.luck.one_in(calm)) arrived = rx.try_recv();
      if (!arrived) arrived = co_await rx.recv();
    }
    here.expect_home();
    if (!arrived) co_return here.expect(rx.is_drained(), "a receive gave nothing before the channel was drained");
    accounts.note(*arrived, seen);
  }
}

}  // namespace

task<> pipe_items(place& here) {
  auto ends = channel<item>(any_capacity(here.luck));
  pipe_accounts accounts{here, ends.rx};
  crew parties{here};
  for (std::size_t left = here.luck.between(1, pipe_accounts::most_producers); left-- != 0;) {
    parties.add([&](const place& there) { return produce(there, ends.tx, left, accounts); });
  }
  for (std::size_t left = here.luck.between(1, 3); left != 0; --left) {
    parties.add([&](const place& there) { return consume(there, ends.rx, accounts); });
  }
  ends.tx = {};
  co_await parties.run();
}

task<> send_shared(place& here) {
  ledger& book = here.shared->book;
  const auto& tx = here.shared->channels.at(here.luck.below(2)).tx;
  for (std::size_t left = here.luck.between(1, 4); left != 0; --left) {
    const ledger::entry entry = book.open("a message");
    auto message = std::make_unique<ledger::entry>(entry);
    const auto [is_sent, has_waited] = co_await when_any(tx.send(std::move(message)), sleep_for(here.luck.moment()));
    if (is_sent == true) book.promise(entry);
    // NOLINTNEXTLINE(bugprone-use-after-move): that is the point.
    here.expect((message == nullptr) == (is_sent == true), "a message must be moved from exactly if it was sent");
  }
}

task<> select_shared(place& here) {
  const auto& [one, other] = here.shared->channels;
  for (std::size_t left = here.luck.between(1, 4); left != 0; --left) {
    const auto [first, second, has_waited] =
        co_await when_any(one.rx.recv(), other.rx.recv(), sleep_for(here.luck.moment()));
    if (first) here.shared->book.deliver(*first->value());
    if (second) here.shared->book.deliver(*second->value());
  }
}

}  // namespace heddle::random_programs
