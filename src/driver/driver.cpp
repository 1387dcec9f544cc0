#include "driver/driver.hpp"

#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "core/simulation.hpp"
#include "driver/kernel_driver.hpp"

namespace heddle::detail {
namespace {

backend backend_from_environment() {
  const char* setting = std::getenv("HEDDLE_BACKEND");  // NOLINT(concurrency-mt-unsafe): Heddle never sets variables.
  if (setting == nullptr) return backend::automatic;
  std::string name;
  for (const unsigned char letter : std::string_view{setting}) {
    if (std::isspace(letter) == 0 && letter != '_' && letter != '-') name += static_cast<char>(std::tolower(letter));
  }
  if (name.empty() || name == "auto" || name == "automatic") return backend::automatic;
  if (name == "iouring" || name == "uring") return backend::io_uring;
  if (name == "epoll") return backend::epoll;
  throw std::invalid_argument{"HEDDLE_BACKEND is \"" + std::string{setting} + "\"; use io_uring, epoll or automatic"};
}

}  // namespace

HEDDLE_FAST_THREAD_LOCAL driver* this_driver = nullptr;

opened_driver open_driver(backend requested) {
  if (is_simulated()) return {this_simulation->open_driver(requested), "simulated"};
  if (requested == backend::automatic) requested = backend_from_environment();
  if (requested == backend::epoll) return {open_epoll_driver(), {}};
  try {
    return {open_uring_driver(), {}};
  } catch (const std::system_error& refusal) {
    if (requested == backend::io_uring) throw;
    return {open_epoll_driver(), refusal.what()};
  }
}

}  // namespace heddle::detail
