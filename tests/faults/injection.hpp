#pragma once

#include <cstdint>

// Makes the library's allocations, thread starts and system calls fail on demand, on whichever thread they happen.
namespace heddle::fault_tests {

enum class resource : std::uint8_t { memory, threads, system_calls };

/// While it lives, `spared` requests for the resource succeed, then `length` fail, and then all succeed again.
class shortage {
 public:
  shortage(resource scarce, long spared, long length) noexcept;
  shortage(const shortage&) = delete;
  ~shortage();

  /// What the latest shortage refused first, such as "operator new" or "eventfd". Null if it has refused nothing.
  static const char* first_refused() noexcept;
};

}  // namespace heddle::fault_tests
