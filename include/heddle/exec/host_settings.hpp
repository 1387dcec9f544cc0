#pragma once

#include <memory>
#include <utility>

namespace heddle {
namespace detail {

/// They last until the result is destroyed.
[[nodiscard]] std::shared_ptr<void> adopt_host_settings();

}  // namespace detail

/// Calls `fn` here and now, with the signal mask and CPU affinity of the host's thread that this one descends from, so
/// that what it starts with `posix_spawn`, `system`, `popen` or `std::thread` inherits those and not Heddle's.
/// Meanwhile the host's signal handlers may run on this thread. On a thread that is not Heddle's it only calls `fn`.
template <class Fn>
decltype(auto) with_host_settings(Fn&& fn) {
  const auto adopted = detail::adopt_host_settings();
  return std::forward<Fn>(fn)();
}

}  // namespace heddle
