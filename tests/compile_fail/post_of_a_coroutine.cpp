// expect: post would drop the task
#include <heddle/heddle.hpp>

void misuse(heddle::loop& io) {
  io.post([]() -> heddle::task<> { co_return; });
}
