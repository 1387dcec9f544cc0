#include <sys/socket.h>

#include <cerrno>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/executor_core.hpp"
#include "core/platform.hpp"
#include "exec/services.hpp"
#include "io/failure.hpp"
#include "io/socket_state.hpp"

// "Rule n" refers to the list in socket_state.hpp.

namespace heddle::detail {
namespace {

const char* action_of(request_kind kind) noexcept {
  switch (kind) {
    case request_kind::receive:
      return "read from";
    case request_kind::receive_message:
      return "receive on";
    case request_kind::accept:
      return "accept on";
    case request_kind::send:
    case request_kind::send_message:
      return "write to";
    case request_kind::await_readable:
    case request_kind::await_writable:
      break;
  }
  return "connect to";
}

}  // namespace

bool socket_operation::start() { return side_->begin(*this); }

bool socket_operation::withdraw() noexcept {
  // With no pin the task is on the request's loop, and the socket may be gone if the request has ended.
  if (pin_.get() != nullptr || !ended_) side_->withdraw(*this);
  return false;
}

socket_side::socket_side(socket_state& socket, bool is_reader, bool is_tcp) noexcept
    : socket_{socket}, is_reader_{is_reader} {
  short_means_drained = is_tcp;
}

bool socket_side::begin(socket_operation& operation) {
  return claim_at_home(operation) ? run() && end() : begin_slowly(operation);
}

bool socket_side::claim_at_home(socket_operation& operation) noexcept {
  const biased_lock::brief held{socket_.lock_};
  const bool is_at_home = home_ && &home_->core() == operation.waiting_fiber().home;
  if (socket_.closed_ || operation_ != nullptr || !is_at_home) [[unlikely]] {
    return false;
  }
  claim(operation);
  return true;
}

bool socket_side::begin_slowly(socket_operation& operation) {
  std::unique_lock lock{socket_.lock_};
  if (socket_.closed_ || operation_ != nullptr) {
    operation.error_ = socket_.closed_
                           ? std::make_exception_ptr(socket_.failure(EBADF, is_reader_ ? "read from" : "write to"))
                           : std::make_exception_ptr(socket_.second_user(is_reader_));
    return true;
  }
  if (is_simulated() != (descriptor >= socket_calls::first_simulated)) {
    refuse_if_simulated("a socket that the kernel opened");
    throw_misuse("this socket is simulated, and works only inside its sim::run");
  }
  drained = false;
  if (this_driver != nullptr) {
    home_ = executor::current();
    claim(operation);
    lock.unlock();
    return run() && end();
  }
  home_ = service_loop(static_cast<std::size_t>(descriptor) % executor::current().core().service_loop_count());
  operation.pin_ = socket_.pin();
  claim(operation);
  review_on(*home_);
  return false;
}

void socket_side::claim(socket_operation& operation) noexcept {
  operation_ = &operation;
  stop_.store(stop_reason::none, std::memory_order_relaxed);
  cancel_sent_ = false;
}

/// Submits requests until one has to wait (false) or the operation is over (true).
bool socket_side::run() noexcept {
  do {
    operation_->prepare(*this);
    if (!this_driver->submit(*this)) {
      in_driver_ = true;
      const clock::duration limit = socket_.idle_limit_.load(std::memory_order_relaxed);
      if (limit > clock::duration::zero() && !std::exchange(times_out_, true)) [[unlikely]] {
        current_timers().arm(idle_, time_span{limit}.after(clock::now()));
      }
      if (yields_to_drain()) [[unlikely]] {
        review_on(*home_);
      }
      return false;
    }
  } while (!absorb_result());
  return true;
}

/// True if the operation is over; `result` is then negative if it did not succeed.
bool socket_side::absorb_result() noexcept {
  if (result >= 0) [[likely]] {
    const bool is_byte_count = kind != request_kind::accept && kind != request_kind::await_writable;
    if (is_byte_count && result > 0) record_progress(static_cast<std::size_t>(result));
    if (result == 0 && kind == request_kind::receive) has_read_end_ = true;
    if (operation_->advance(static_cast<std::size_t>(result))) [[likely]]
      return true;
  } else if (result != -EAGAIN && result != -EINTR) {
    return true;
  }
  result = -ECANCELED;
  return stop_.load(std::memory_order_relaxed) != stop_reason::none;
}

void socket_side::finished() noexcept {
  in_driver_ = false;
  if (!absorb_result() && !run()) return;
  if (result == -ECANCELED && stop_.load(std::memory_order_relaxed) == stop_reason::drained) [[unlikely]] {
    read_for_the_last_time();
  }
  socket_operation& operation = *operation_;
  if (end()) {
    operation.complete();
  } else {
    operation.complete_cancelled();
  }
}

/// Leaves the side idle, and perhaps destroyed. False if the operation has neither a result nor an error.
bool socket_side::end() noexcept {
  socket_operation& operation = *operation_;
  if (times_out_) [[unlikely]] {
    times_out_ = idle_.expired = false;
    current_timers().disarm(idle_);
  }
  bool has_outcome = true;
  if (result < 0) [[unlikely]] {
    explain_failure(operation);
    has_outcome = static_cast<bool>(operation.error_);
  }
  socket_pin pin;  // These two end after the lock.
  unique_descriptor unused;
  const biased_lock::brief held{socket_.lock_};
  operation_ = nullptr;
  operation.ended_ = true;
  if (socket_.closed_) [[unlikely]] {
    pin = std::move(closing_pin_);                 // Rule 5.
    unused = socket_.take_descriptor_if_unused();  // Rule 4.
  }
  return has_outcome;
}

void socket_side::explain_failure(socket_operation& operation) const noexcept {
  int error = -result;
  bool is_drained = false;
  if (error == ECANCELED) {
    const stop_reason reason = stop_.load(std::memory_order_relaxed);
    if (reason == stop_reason::cancelled) {
      operation.error_ = operation.cancellation();
      return;
    }
    is_drained = reason == stop_reason::drained;
    error = reason == stop_reason::idle ? ETIMEDOUT : EBADF;
  }
  try {
    const auto* message = kind == request_kind::send_message ? static_cast<const msghdr*>(data) : nullptr;
    if (is_drained) {
      const std::string subject = socket_.subject().to_string() + " (the server is draining)";
      operation.error_ = std::make_exception_ptr(server_draining{io_failure(ENOMSG, "read from", subject)});
    } else if (message != nullptr && message->msg_name != nullptr) {
      const socket_address receiver{static_cast<const sockaddr*>(message->msg_name), message->msg_namelen};
      operation.error_ = std::make_exception_ptr(io_failure(error, "send to", receiver.to_string()));
    } else {
      operation.error_ = std::make_exception_ptr(socket_.failure(error, action_of(kind)));
    }
  } catch (...) {
    operation.error_ = std::current_exception();
  }
}

void socket_side::record_progress(std::size_t bytes) noexcept {
  transferred_.store(transferred() + bytes, std::memory_order_relaxed);  // One writer at a time.
  if (is_reader_) written_before_input_ = socket_.writer_.transferred();
  if (socket_.idle_limit_.load(std::memory_order_relaxed) > clock::duration::zero()) [[unlikely]] {
    socket_.last_progress_.store(clock::now(), std::memory_order_relaxed);
  }
}

void socket_side::withdraw(socket_operation& operation) noexcept {
  {
    const std::lock_guard lock{socket_.lock_};
    if (operation.ended_) return;
    request_stop(stop_reason::cancelled);
    if (!home_->is_current()) return review_on(*home_);
  }
  review();
}

/// Under the lock. The first reason stands.
void socket_side::request_stop(stop_reason reason) noexcept {
  if (stop_.load(std::memory_order_relaxed) == stop_reason::none) stop_.store(reason, std::memory_order_relaxed);
}

/// A loop does not end while one of its tasks awaits, so the home of a busy side takes the post.
void socket_side::review_on(const executor& home) noexcept {
  home.post_internal([this, pin = socket_.pin()] { review(); });
}

/// Does whatever a busy side needs from its home (rule 3): submitting, timing out or cancelling.
void socket_side::review() noexcept {
  {
    const std::lock_guard lock{socket_.lock_};
    if (operation_ == nullptr || !home_->is_current()) return;
  }
  if (!in_driver_) {  // Begun off the loop. Treated as a call that must be tried again, it is submitted unless stopped.
    result = -EAGAIN;
    return finished();
  }
  if (std::exchange(idle_.expired, false)) check_idleness();
  if (yields_to_drain()) {
    const std::lock_guard lock{socket_.lock_};
    request_stop(stop_reason::drained);
  }
  if (stop_.load(std::memory_order_relaxed) == stop_reason::none || std::exchange(cancel_sent_, true)) return;
  if (this_driver->cancel(*this)) {
    result = -ECANCELED;
    finished();
  }
}

/// The timer is not moved by progress; when it expires, it is set again for whatever time remains.
void socket_side::check_idleness() noexcept {
  const clock::duration limit = socket_.idle_limit_.load(std::memory_order_relaxed);
  if (limit <= clock::duration::zero()) return;
  const clock::time_point deadline = time_span{limit}.after(socket_.last_progress_.load(std::memory_order_relaxed));
  if (deadline > clock::now()) {
    current_timers().arm(idle_, deadline);
  } else {
    const std::lock_guard lock{socket_.lock_};
    request_stop(stop_reason::idle);
  }
}

/// Whether the request in the driver is a read that a drain does not let wait.
bool socket_side::yields_to_drain() const noexcept {
  if (!socket_.ends_reads_.load(std::memory_order_relaxed) || kind != request_kind::receive) return false;
  const read_position position = static_cast<const read_operation*>(operation_)->position();
  if (position == read_position::unknown) return written_before_input_ != socket_.writer_.transferred();
  return position == read_position::between_records;
}

/// A driver can give up a read before it has noticed input, which must be served all the same.
void socket_side::read_for_the_last_time() noexcept {
  const ssize_t received = socket_calls::current().receive(descriptor, data, size);
  result = received >= 0 ? static_cast<int>(received) : -errno;
  if (result == -EAGAIN &&
      static_cast<const read_operation*>(operation_)->position() == read_position::between_records) {
    result = 0;
    operation_->advance(0);
  } else {
    absorb_result();
  }
}

}  // namespace heddle::detail
