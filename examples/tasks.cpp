// Tasks, cancellation and structured concurrency.

#include <atomic>
#include <stdexcept>
#include <string>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

// snippet: starting
heddle::task<std::string> fetch(std::string key, std::chrono::milliseconds latency) {
  co_await heddle::sleep_for(latency);
  if (key.empty()) throw std::invalid_argument{"no key"};
  co_return "value of " + key;
}

bool fetch_from_a_plain_thread(heddle::loop& io) {
  heddle::join_handle<std::string> background = heddle::spawn(io, fetch("a", 2ms), {.name = "prefetch"});
  const std::string other = heddle::block_on(io, fetch("b", 1ms));
  return background.get() != other;
}
// end snippet

// snippet: combining
heddle::task<bool> combine() {
  const auto [a, b] = co_await heddle::when_all(fetch("a", 2ms), fetch("b", 1ms));
  const auto [near, far] = co_await heddle::when_any(fetch("a", 1ms), fetch("a", 1h));
  const auto late = co_await heddle::as_result(heddle::with_timeout(1ms, fetch("c", 1h)));
  co_return near == a && !far && !late && b == "value of b";
}
// end snippet

// snippet: scope
heddle::task<int> fetch_many(int count) {
  std::atomic<int> fetched = 0;  // Outside the scope, so its children may borrow it.
  co_await heddle::with_scope([&](heddle::scope& children) -> heddle::task<> {
    for (int i = 0; i < count; ++i) {
      children.spawn([&fetched, key = std::to_string(i)]() -> heddle::task<> {
        co_await fetch(key, 1ms);
        ++fetched;
      });
    }
    co_return;
  });
  co_return fetched.load();
}
// end snippet

// snippet: cleanup
heddle::task<> serve_then_sign_off(std::string& last_words) {
  const auto sign_off = [&]() -> heddle::task<> {
    last_words = co_await heddle::with_timeout(1min, fetch("bye", 1ms));
  };
  co_await heddle::finally(heddle::sleep_for(24h), sign_off);
}
// end snippet

}  // namespace

int main() {
  std::string last_words;
  heddle::loop io{"io"};
  heddle::spawn(io, serve_then_sign_off(last_words));
  const bool is_right =
      fetch_from_a_plain_thread(io) && heddle::block_on(io, combine()) && heddle::block_on(io, fetch_many(10)) == 10;
  io.stop();
  return is_right && last_words == "value of bye" ? 0 : 1;
}
