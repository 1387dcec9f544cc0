// snippet: program
#include <iostream>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

heddle::task<int> answer(heddle::pool& cpu) {
  co_await heddle::sleep_for(10ms);
  co_return co_await heddle::on(cpu, [] { return 6 * 7; }, {.name = "multiply"});  // Runs there, resumes here.
}

int main() {
  heddle::pool cpu{"cpu"};
  heddle::loop io{"io"};
  std::cout << heddle::block_on(io, heddle::with_timeout(1min, answer(cpu))) << '\n';
  std::cout << heddle::to_table(heddle::snapshot());
}
// end snippet
