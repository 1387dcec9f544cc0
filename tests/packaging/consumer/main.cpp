#include <heddle/heddle.hpp>

#include <chrono>

int main() {
  heddle::loop io{"io"};
  const int answer = heddle::block_on(io, []() -> heddle::task<int> {
    co_await heddle::sleep_for(std::chrono::milliseconds{1});
    co_return 42;
  });
  return answer == 42 ? 0 : 1;
}
