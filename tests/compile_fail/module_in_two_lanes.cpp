// expect: each lives in exactly one lane
#include <heddle/heddle.hpp>

void misuse(heddle::loop& io) { heddle::lanes<heddle::lane<"a", int>, heddle::lane<"b", int>> threads{io}; }
