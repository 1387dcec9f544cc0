#pragma once

#include <atomic>
#include <exception>
#include <functional>

#include "faults/injection.hpp"
#include "support/support.hpp"

namespace heddle::fault_tests {

/// What one run of a scenario must keep true, however far it gets. It allocates nothing. Any thread.
class witness {
 public:
  /// Work was accepted, or began.
  void promise() noexcept { ++owed_; }
  /// That work ran, or ended.
  void deliver() noexcept { --owed_; }
  void require(bool holds, const char* complaint) noexcept {
    if (!holds) complaint_ = complaint;
  }

  /// An exception must say what ran out, or be the echo of one that did.
  void receive(const std::exception_ptr& error) noexcept;

  /// Null if all is well.
  [[nodiscard]] const char* complaint() const noexcept { return owed_ != 0 ? "work was lost" : complaint_.load(); }
  [[nodiscard]] bool has_seen_an_error() const noexcept { return has_seen_an_error_; }

 private:
  std::atomic<int> owed_{0};
  std::atomic<const char*> complaint_{nullptr};
  std::atomic<bool> has_seen_an_error_{false};
};

/// Makes executors whose names begin with "victim", uses them and stops them. Exceptions may leave it.
using scenario = std::function<void(witness&)>;

/// Runs `play` again and again with a shortage of each resource, brief and long, that begins at its first request, then
/// at its second, and so on to its last. No run may crash, hang, lose work or leave a descriptor or thread behind.
/// LeakSanitizer does the same for memory.
void sweep(const scenario& play);

/// The same, but each run is a new process, in which Heddle's tables and service threads have yet to be made. It must
/// then be able to play the scenario through, and to fork. Only for a process that has not used Heddle.
void sweep_new_processes(const scenario& play);

}  // namespace heddle::fault_tests
