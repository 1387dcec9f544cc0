#include "io/socket_state.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "io/failure.hpp"

namespace heddle::detail {

socket_file::socket_file(const std::string& path) : creator_{::getpid()} {
  std::array<char, PATH_MAX> absolute{};  // The working directory may change.
  struct stat status{};
  if (::realpath(path.c_str(), absolute.data()) == nullptr || ::stat(absolute.data(), &status) != 0) return;
  path_ = absolute.data();
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

// A successor may have replaced the file, and a forked child leaves it to its parent.
socket_file::~socket_file() {
  struct stat status{};
  if (creator_ != ::getpid() || ::lstat(path_.c_str(), &status) != 0) return;
  if (status.st_dev == device_ && status.st_ino == inode_) ::unlink(path_.c_str());
}

void socket_pin::release() noexcept {
  if (state_->pins_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete state_;
}

socket_state::socket_state(unique_descriptor descriptor, const socket_address& subject,
                           std::unique_ptr<socket_file> file)
    : descriptor_{std::move(descriptor)},
      reader_{*this, true, subject.family() != address_family::unix_domain},
      writer_{*this, false, subject.family() != address_family::unix_domain},
      file_{std::move(file)},
      subject_{subject} {
  static constinit std::atomic<std::uint64_t> next_id{1};
  reader_.socket_id = writer_.socket_id = next_id.fetch_add(1, std::memory_order_relaxed);
  reader_.descriptor = writer_.descriptor = descriptor_.get();
}

socket_pin socket_state::create(unique_descriptor&& descriptor, const socket_address& subject,
                                std::unique_ptr<socket_file> file) {
  return socket_pin{new socket_state{std::move(descriptor), subject, std::move(file)}};
}

socket_pin socket_state::pin() noexcept {
  pins_.fetch_add(1, std::memory_order_relaxed);
  return socket_pin{this};
}

void socket_state::close() noexcept {
  unique_descriptor unused;  // These two end after the lock: closing can take long.
  std::unique_ptr<socket_file> file;
  bool review_here = false;
  {
    const std::lock_guard lock{lock_};
    if (std::exchange(closed_, true)) return;
    for (socket_side* side : {&reader_, &writer_}) {
      if (side->operation_ == nullptr) continue;
      side->closing_pin_ = pin();
      side->request_stop(socket_side::stop_reason::closed);
      if (side->home_->is_current()) {
        review_here = true;
      } else {
        side->review_on(*side->home_);
      }
    }
    unused = take_descriptor_if_unused();
    file = std::move(file_);
  }
  if (review_here) {
    reader_.review();
    writer_.review();
  }
}

unique_descriptor socket_state::take_descriptor_if_unused() noexcept {
  if (reader_.operation_ != nullptr || writer_.operation_ != nullptr || (lingers_ && begin_lingering())) return {};
  return std::move(descriptor_);
}

/// Only input can make a close lose output, and none follows the peer's end. SO_LINGER is the program's own choice.
bool socket_state::begin_lingering() noexcept {
  if (reader_.has_read_end_ || writer_.transferred() == 0) return false;
  socket_calls& calls = socket_calls::current();
  int has_linger_option = 0;  // The first field of `struct linger`.
  calls.get_option(descriptor_.get(), SOL_SOCKET, SO_LINGER, has_linger_option);
  return has_linger_option == 0 && calls.shutdown(descriptor_.get(), SHUT_WR) == 0;
}

unique_descriptor socket_state::take_lingering() noexcept {
  const std::lock_guard lock{lock_};
  lingers_ = false;
  return closed_ ? take_descriptor_if_unused() : unique_descriptor{};
}

int socket_state::number() noexcept {
  const std::lock_guard lock{lock_};
  return closed_ ? -1 : descriptor_.get();
}

void socket_state::end_reads() noexcept {
  const std::lock_guard lock{lock_};
  ends_reads_.store(true, std::memory_order_relaxed);
  if (reader_.operation_ != nullptr) reader_.review_on(*reader_.home_);
}

ssize_t socket_state::try_receive(mutable_bytes buffer) {
  ssize_t received = -1;
  control("read from", [&](int descriptor) {
    if (reader_.operation_ != nullptr) throw second_user(true);
    received = socket_calls::current().receive(descriptor, buffer.data(), buffer.size());
    if (received > 0) reader_.record_progress(static_cast<std::size_t>(received));
    if (received == 0) reader_.has_read_end_ = true;
    return received < 0 && errno != EAGAIN ? -1 : 0;
  });
  return received;
}

std::system_error socket_state::failure(int error, std::string_view action) const {
  return io_failure(error, action, subject_.to_string() + (error == EBADF ? " (this socket was closed)" : ""));
}

std::logic_error socket_state::second_user(bool is_reader) const {
  return std::logic_error{"two tasks " + std::string{is_reader ? "read or accept on" : "write to"} + " the socket of " +
                          subject_.to_string() + " at once; it takes one reader and one writer at a time"};
}

}  // namespace heddle::detail
