#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <heddle/core/allocator.hpp>
#include <heddle/core/job.hpp>

namespace heddle::detail {

/// A queued job. Its payload follows it in memory.
struct job {
  /// Set in `stamp` when the job holds a place under its executor's queue limit.
  static constexpr std::int64_t holds_place = 1;

  void* payload() noexcept { return this + 1; }

  job_function run;
  label name;
  std::int64_t stamp;  ///< When it was queued.
};

// A queue of jobs is a chain of chunks, with a writing end and a reading end that may be on different threads. A job
// with no function closes a chunk, and its stamp is the address of the next.
inline constexpr std::size_t job_chunk_size = 8192;

class job_writer : pinned {
 public:
  /// Space for a job with `payload_size` bytes. Throws `std::bad_alloc`, and then nothing has changed.
  job* reserve(std::size_t payload_size) {
    if (!has_room(payload_size)) [[unlikely]] {
      grow();
    }
    return claim(payload_size);
  }

  [[nodiscard]] bool has_room(std::size_t payload_size) const noexcept {
    return sizeof(job) + payload_size <= static_cast<std::size_t>(end_ - at_);
  }
  job* claim(std::size_t payload_size) noexcept {
    return std::bit_cast<job*>(std::exchange(at_, at_ + sizeof(job) + payload_size));
  }

  [[nodiscard]] std::byte* position() const noexcept { return at_; }

 private:
  [[gnu::noinline]] void grow() {
    auto* const chunk = static_cast<std::byte*>(allocate(job_chunk_size));
    ::new (at_) job{nullptr, label{}, std::bit_cast<std::int64_t>(chunk)};
    at_ = chunk;
    end_ = chunk + job_chunk_size - sizeof(job);
  }

  std::byte* at_ = std::bit_cast<std::byte*>(&first_link_);
  std::byte* end_ = at_;  ///< There is always room for a closing job beyond this.
  job first_link_{};      ///< So that an unused queue has no chunk.
};

class job_reader : pinned {
 public:
  explicit job_reader(const job_writer& unused) noexcept : at_{unused.position()} {}
  ~job_reader() { free_chunk(); }

  [[nodiscard]] std::byte* position() const noexcept { return at_; }

  /// Only while `position` is short of the writer's.
  job& front() noexcept {
    if (std::bit_cast<job*>(at_)->run == nullptr) [[unlikely]] {
      next_chunk();
    }
    return *std::bit_cast<job*>(at_);
  }

  void pop(std::size_t payload_size) noexcept { at_ += sizeof(job) + payload_size; }

 private:
  [[gnu::noinline]] void next_chunk() noexcept {
    at_ = std::bit_cast<std::byte*>(std::bit_cast<job*>(at_)->stamp);
    free_chunk();
    chunk_ = at_;
  }

  void free_chunk() noexcept {
    if (chunk_ != nullptr) deallocate(chunk_, job_chunk_size);
  }

  std::byte* at_;
  std::byte* chunk_ = nullptr;
};

}  // namespace heddle::detail
