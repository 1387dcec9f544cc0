// expect: name must not be empty
#include <heddle/heddle.hpp>

void misuse(heddle::loop& io) { heddle::lanes<heddle::lane<"", int>> threads{io}; }
