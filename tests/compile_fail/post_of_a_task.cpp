// expect: start a task with spawn
#include <heddle/heddle.hpp>

heddle::task<> work();

void misuse(heddle::loop& io) { io.post(work()); }
