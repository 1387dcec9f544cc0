#include <liburing.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <system_error>
#include <unordered_set>

#include "core/platform.hpp"
#include "driver/kernel_driver.hpp"

namespace heddle::detail {
namespace {

// Rings count against the memlock limit, so they are small. Neither bounds the number of requests: a full submission
// queue is flushed, and the kernel keeps the completions that overflow.
constexpr unsigned submission_entries = 256;
constexpr unsigned completion_entries = 2048;

// User data is a request's address, or that with this bit set for its cancellation, or the wake signal's tag.
constexpr std::uint64_t cancellation_bit = 1;
constexpr std::uint64_t wake_tag = 0;

const char* explain_refusal(int error) noexcept {
  switch (error) {
    case EINVAL:
      return "io_uring_setup (Heddle needs the io_uring of Linux 6.1 or later)";
    case ENOMEM:
      return "io_uring_setup (is the memlock limit, ulimit -l, used up?)";
    case EPERM:
    case EACCES:
    case ENOSYS:
      return "io_uring_setup (forbidden by seccomp, a security module or kernel.io_uring_disabled, or not built in)";
    default:
      return "io_uring_setup";
  }
}

/// liburing maps rings with raw system calls, so ThreadSanitizer cannot see that a ring at the address of a closed one
/// is new memory. This orders the two for it.
constinit std::atomic<unsigned> closed_rings{0};

/// Queues requests in user space and hands them over in one system call per `poll`. With DEFER_TASKRUN the kernel
/// finishes them only inside that call, and raises a flag in shared memory when it has some to finish.
class uring_driver final : public kernel_driver {
 public:
  uring_driver() {
    io_uring_params parameters{};
    parameters.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG |
                       IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
    parameters.cq_entries = completion_entries;
    if (const int status = io_uring_queue_init_params(submission_entries, &ring_, &parameters); status < 0) {
      throw std::system_error{-status, std::system_category(), explain_refusal(-status)};
    }
    static_cast<void>(closed_rings.load(std::memory_order_acquire));
    io_uring_register_ring_fd(&ring_);  // Saves a look-up per call; the ring works without it.
    watch_wake_signal();
    if (const int status = io_uring_submit(&ring_); status < 0) {  // A filter may allow a ring but not its use.
      close_ring();
      throw std::system_error{-status, std::system_category(), "io_uring_enter"};
    }
  }

  ~uring_driver() override { close_ring(); }

  [[nodiscard]] backend kind() const noexcept override { return backend::io_uring; }

  void poll() noexcept override {
    const bool kernel_has_work =
        (IO_URING_READ_ONCE(*ring_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
    if (kernel_has_work || io_uring_sq_ready(&ring_) != 0) io_uring_submit_and_get_events(&ring_);
    reap();
  }

  bool submit(request& pending) noexcept override {
    auto* message = static_cast<msghdr*>(pending.data);
    // One socket carries the datagrams of all peers, one at a time, so the ring would have nothing to batch.
    if (pending.is_datagram() && try_at_once(pending)) return true;
    io_uring_sqe* entry = next_entry();
    switch (pending.kind) {
      case request_kind::receive:
        io_uring_prep_recv(entry, pending.descriptor, pending.data, pending.size, 0);
        if (pending.drained) entry->ioprio = IORING_RECVSEND_POLL_FIRST;
        break;
      case request_kind::send:
        io_uring_prep_send(entry, pending.descriptor, pending.data, pending.size, MSG_NOSIGNAL);
        break;
      case request_kind::receive_message:
        io_uring_prep_recvmsg(entry, pending.descriptor, message, MSG_TRUNC);
        break;
      case request_kind::send_message:
        io_uring_prep_sendmsg(entry, pending.descriptor, message, MSG_NOSIGNAL);
        break;
      case request_kind::accept:
        io_uring_prep_accept(entry, pending.descriptor, static_cast<sockaddr*>(message->msg_name),
                             &message->msg_namelen, SOCK_CLOEXEC | SOCK_NONBLOCK);
        break;
      case request_kind::await_readable:
      case request_kind::await_writable:
        io_uring_prep_poll_add(entry, pending.descriptor, pending.writes() ? POLLOUT : POLLIN);
        break;
    }
    io_uring_sqe_set_data(entry, &pending);
    expects_completions_ |= pending.writes();  // A send usually ends inside the call that submits it.
    ++requests_;
    return false;
  }

  // Entries are issued in order, so a cancellation that comes too late cannot hit a later use of the same request.
  bool cancel(request& pending) noexcept override {
    insist([&] { being_cancelled_.insert(&pending); });
    send_cancellation(pending);
    return false;
  }

 private:
  void send_cancellation(request& pending) noexcept {
    io_uring_sqe* entry = next_entry();
    io_uring_prep_cancel(entry, &pending, 0);
    io_uring_sqe_set_data64(entry, std::bit_cast<std::uintptr_t>(&pending) | cancellation_bit);
  }

  /// The kernel does not find a request that is between two attempts, and then goes on with it. A blocked send on a
  /// half-closed socket is often there, since the hang-up keeps waking it.
  void repeat_missed_cancellation(const io_uring_cqe& answer) noexcept {
    auto* const missed = std::bit_cast<request*>(static_cast<std::uintptr_t>(answer.user_data & ~cancellation_bit));
    if (answer.res < 0 && being_cancelled_.contains(missed)) send_cancellation(*missed);
  }

  void close_ring() noexcept {
    closed_rings.fetch_add(1, std::memory_order_release);
    io_uring_queue_exit(&ring_);
  }

  void block(const clock::duration* limit) noexcept override {
    if (limit == nullptr) {
      io_uring_submit_and_wait(&ring_, 1);
    } else {
      auto timeout = to_timespec<__kernel_timespec>(*limit);
      io_uring_cqe* first = nullptr;
      io_uring_submit_and_wait_timeout(&ring_, &first, 1, &timeout, nullptr);
    }
    reap();
  }

  io_uring_sqe* next_entry() noexcept {
    for (;;) {
      if (io_uring_sqe* entry = io_uring_get_sqe(&ring_)) [[likely]]
        return entry;
      if (io_uring_submit(&ring_) < 0) ::sched_yield();  // The kernel is short of memory for the moment.
    }
  }

  void watch_wake_signal() noexcept {
    io_uring_sqe* entry = next_entry();
    io_uring_prep_poll_multishot(entry, wake_signal_.get(), POLLIN);
    io_uring_sqe_set_data64(entry, wake_tag);
  }

  /// Takes only the completions that are there now, although finishing them may add more.
  void reap() noexcept {
    expects_completions_ = false;
    const unsigned count = io_uring_cq_ready(&ring_);
    if (count == 0) return;
    const unsigned head = *ring_.cq.khead;
    const auto at = [&](unsigned offset) -> const io_uring_cqe& {
      return ring_.cq.cqes[(head + offset) & ring_.cq.ring_mask];
    };
    // The kernel's work has pushed the requests out of the cache. Fetching them all at once overlaps the misses.
    for (unsigned offset = 0; offset != count; ++offset) {
      prefetch_to_write(io_uring_cqe_get_data(&at(offset)));
      prefetch_to_write(reinterpret_cast<const void*>(at(offset).user_data + cache_line));
    }
    for (unsigned offset = 0; offset != count; ++offset) {
      const io_uring_cqe& completion = at(offset);
      if ((completion.user_data & cancellation_bit) != 0) [[unlikely]] {
        repeat_missed_cancellation(completion);
      } else if (completion.user_data != wake_tag) [[likely]] {
        finish(*static_cast<request*>(io_uring_cqe_get_data(&completion)), completion.res);
      } else {
        woken_ = true;
        if ((completion.flags & IORING_CQE_F_MORE) == 0) watch_wake_signal();
      }
    }
    io_uring_cq_advance(&ring_, count);
  }

  void finish(request& done, int result) noexcept {
    --requests_;
    if (!being_cancelled_.empty()) being_cancelled_.erase(&done);
    done.result = result;
    done.drained = result > 0 && static_cast<std::uint32_t>(result) < done.size;
    done.finished();
  }

  io_uring ring_{};
  std::unordered_set<const request*> being_cancelled_;
};

}  // namespace

std::unique_ptr<driver> open_uring_driver() { return std::make_unique<uring_driver>(); }

}  // namespace heddle::detail
