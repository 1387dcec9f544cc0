#include "driver/inbox.hpp"

#include <mutex>

#include <heddle/core/on.hpp>

#include "core/worker.hpp"

namespace heddle::detail {

bool inbox::push(const job_request& request, std::int64_t flags) {
  std::unique_lock lock{lock_};
  if (is_closed_) return false;
  job_writer& writer = writers_[index_of(request.level)];
  job* const slot = writer.reserve(request.size);
  ::new (slot) job{request.run, request.name, posts_.note(request.name, request.starts_task, request.due) + flags};
  request.move_to(slot->payload(), request.source);
  published_[index_of(request.level)].position.store(writer.position(), std::memory_order_release);
  // The loop read this memory last, and the next writer's atomic operation would wait for it.
  prefetch_to_write(writer.position() + (4 * cache_line));
  if (sleep_ != sleep_state::awake) [[unlikely]] {
    lock.release();
    unlock_and_wake();
  }
  return true;
}

void inbox::fetch_roots() const noexcept {
  constexpr int most_roots = 64;
  const reading_end& queue = readers_[index_of(priority::normal)];
  std::byte* at = queue.reader.position();
  for (int left = most_roots; left != 0 && at != queue.seen; --left, at += sizeof(job) + sizeof(fiber*)) {
    job& next = *std::bit_cast<job*>(at);
    if (next.run != child_root::return_job && next.run != worker::start_job) return;
    root::fetch(*static_cast<fiber**>(next.payload()));
  }
}

void inbox::interrupt() noexcept {
  lock_.lock();
  is_interrupted_ = true;
  unlock_and_wake();
}

void inbox::unlock_and_wake() noexcept {
  const sleep_state found = std::exchange(sleep_, sleep_state::awake);
  if (found == sleep_state::awake) {
    lock_.unlock();
    return;
  }
  driver* const io = sleeps_in_;
  guest* const bed = sleeps_with_;
  wakers_.fetch_add(1, std::memory_order_relaxed);
  lock_.unlock();
  if (found == sleep_state::in_driver) {
    io->wake();
  } else if (found == sleep_state::in_guest) {
    bed->wake();
  } else {
    wake_word_.fetch_add(1, std::memory_order_relaxed);
    wake_sleepers(&wake_word_);
  }
  wakers_.fetch_sub(1, std::memory_order_release);
}

bool inbox::is_drained() const noexcept {
  for (std::size_t level = 0; level < priority_count; ++level) {
    if (readers_[level].reader.position() != writers_[level].position()) return false;
  }
  return true;
}

void inbox::sleep(driver& io, clock::time_point deadline, guest* bed) noexcept {
  // A futex is the cheaper sleep, but only the driver hears of I/O.
  sleep_state kind = io.has_requests() ? sleep_state::in_driver : sleep_state::on_word;
  if (bed != nullptr) kind = sleep_state::in_guest;
  const std::uint32_t word = wake_word_.load(std::memory_order_relaxed);
  {
    const spin_lock::guard guard{lock_};
    if (std::exchange(is_interrupted_, false) || !is_drained()) return;
    sleep_ = kind;
    sleeps_in_ = &io;
    sleeps_with_ = bed;
    posts_.forget_time();
  }
  if (kind == sleep_state::in_driver) {
    io.wait(deadline);
  } else if (kind == sleep_state::in_guest) {
    bed->wait(deadline);
  } else {
    sleep_on(wake_word_, word, deadline);
  }
  const spin_lock::guard guard{lock_};
  sleep_ = sleep_state::awake;
  is_interrupted_ = false;
}

bool inbox::try_close() noexcept {
  {
    const spin_lock::guard guard{lock_};
    if (!is_drained()) return false;
    is_closed_ = true;
  }
  for (backoff pause; wakers_.load(std::memory_order_acquire) != 0;) pause.wait();
  return true;
}

}  // namespace heddle::detail
