#include <heddle/heddle.hpp>
#include <heddle/sim.hpp>

#include <chrono>

int main() {
  constexpr std::chrono::hours day{24};
  return heddle::sim::run(1, [&] {
    heddle::loop io{"io"};
    const auto start = heddle::clock::now();
    heddle::block_on(io, heddle::sleep_for(day));
    return heddle::clock::now() - start >= day ? 0 : 1;
  });
}
