#pragma once

#include <heddle/core/biased_lock.hpp>
#include <heddle/core/root.hpp>

namespace heddle::detail {

/// Roots that have started and not ended, so that a stop can cancel them.
class task_list {
 public:
  enum class sharing : bool { one_thread, many_threads };

  explicit task_list(sharing users) noexcept : is_shared_{users == sharing::many_threads} {}

  [[gnu::always_inline]] void add(root& started) noexcept {
    const bool is_closed = locked([&] {
      roots_.push_back(started);
      return is_closed_;
    });
    if (is_closed && !started.follows_parent) [[unlikely]] {
      started.request_cancel();
    }
  }

  [[gnu::always_inline]] void remove(root& ended) noexcept {
    locked([&] { ended.unlink(); });
  }

  /// Cancels every root, and from now on each that is added.
  void close() noexcept {
    listed_cancellation cancellation;
    locked([&] {
      is_closed_ = true;
      roots_.for_each([&](root& task) {
        if (!task.follows_parent) cancellation.cancel(task);
      });
    });
  }

  [[nodiscard]] bool empty() noexcept {
    return locked([&] { return roots_.empty(); });
  }

  /// If not, only its executor's thread may use it.
  [[nodiscard]] bool is_shared() const noexcept { return is_shared_; }

  [[nodiscard]] const void* address_of_roots() const noexcept { return &roots_; }

  /// One step of a walk from the newest root to the oldest, which `bookmark` lets go on later: visits the next `most`.
  /// False at the end. A bookmark has no home, and keeps the executor from ending until then or `end_walk`.
  template <class Visit>
  bool walk(root& bookmark, std::size_t most, Visit visit) noexcept {
    return locked([&] {
      if (!bookmark.is_linked()) roots_.push_back(bookmark);
      root* next = roots_.before(bookmark);
      bookmark.unlink();
      for (; next != nullptr; next = roots_.before(*next)) {
        if (next->home != nullptr) visit(*next);
        if (--most != 0) continue;
        roots_.insert_before(*next, bookmark);
        return true;
      }
      return false;
    });
  }

  void end_walk(root& bookmark) noexcept {
    locked([&] {
      if (bookmark.is_linked()) bookmark.unlink();
    });
  }

 private:
  template <class Fn>
  [[gnu::always_inline]] std::invoke_result_t<Fn&> locked(Fn fn) noexcept {
    if (!is_shared_) return fn();
    const biased_lock::brief held{lock_};
    return fn();
  }

  bool is_shared_;
  bool is_closed_ = false;
  biased_lock lock_;
  intrusive_list<root> roots_;
};

}  // namespace heddle::detail
