// expect: pass it with std::move
#include <heddle/heddle.hpp>

heddle::task<> work();

void misuse(heddle::loop& io) {
  heddle::task<> once = work();
  heddle::spawn(io, once);
}
