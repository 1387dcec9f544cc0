// expect: two lanes have the same name
#include <heddle/heddle.hpp>

void misuse(heddle::loop& io) { heddle::lanes<heddle::lane<"a", int>, heddle::lane<"a", long>> threads{io}; }
