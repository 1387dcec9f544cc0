// expect: cannot return a reference
#include <heddle/heddle.hpp>

void misuse(heddle::loop& io) {
  static_cast<void>(heddle::owned<int>{io}.call([](int& value) -> int& { return value; }));
}
