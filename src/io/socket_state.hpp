#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <heddle/core/biased_lock.hpp>
#include <heddle/core/clock.hpp>
#include <heddle/core/executor.hpp>
#include <heddle/core/timer_entry.hpp>
#include <heddle/io/socket_handle.hpp>

#include "driver/driver.hpp"
#include "driver/unique_descriptor.hpp"

// Who may touch what:
// 1. A side is *busy* from `begin` until its operation ends. Its *home* is the loop whose driver has the request.
// 2. The socket's lock guards `closed_`, `lingers_`, `descriptor_`, and each side's `operation_`, `home_` and
//    `closing_pin_`.
// 3. The rest of a busy side belongs to its home's thread. Others only set `stop_`, under the lock, and ask the home to
//    `review` the side. A review may come late or twice, so it acts only on what it finds.
// 4. The descriptor stays open while a side is busy, so no request can reach a reused number. After `close`, whoever
//    leaves both sides idle closes it, or leaves it for `take_lingering`.
// 5. Pins keep the state alive. The handle has one, and closes before it drops it; `close` gives one to each busy side.
//    So an ordinary operation counts no reference.

namespace heddle::detail {

/// The reading or the writing side of a socket.
class socket_side final : private request {
 public:
  socket_side(socket_state& socket, bool is_reader, bool is_tcp) noexcept;

  /// `socket_operation::start` and `withdraw`.
  bool begin(socket_operation& operation);
  void withdraw(socket_operation& operation) noexcept;

  [[nodiscard]] std::uint64_t transferred() const noexcept { return transferred_.load(std::memory_order_relaxed); }

 private:
  friend socket_state;

  enum class stop_reason : std::uint8_t { none, cancelled, closed, idle, drained };

  struct idle_timer final : timer_entry {
    explicit idle_timer(socket_side& owner) noexcept : side{owner} {}
    void expire() noexcept override {
      expired = true;
      side.review_on(executor::current());
    }

    socket_side& side;
    bool expired = false;
  };

  bool claim_at_home(socket_operation& operation) noexcept;
  bool begin_slowly(socket_operation& operation);
  void claim(socket_operation& operation) noexcept;
  bool run() noexcept;
  bool absorb_result() noexcept;
  void finished() noexcept override;
  bool end() noexcept;
  void explain_failure(socket_operation& operation) const noexcept;
  void record_progress(std::size_t bytes) noexcept;

  void request_stop(stop_reason reason) noexcept;
  void review_on(const executor& home) noexcept;
  void review() noexcept;
  void check_idleness() noexcept;
  [[nodiscard]] bool yields_to_drain() const noexcept;
  void read_for_the_last_time() noexcept;

  socket_state& socket_;
  socket_operation* operation_ = nullptr;
  std::optional<executor> home_;
  std::atomic<std::uint64_t> transferred_{0};
  /// The reader's note of the writer's total when input last came. While the two are equal, that input is unanswered.
  std::uint64_t written_before_input_ = UINT64_MAX;
  std::atomic<stop_reason> stop_{stop_reason::none};
  bool in_driver_ = false;
  bool cancel_sent_ = false;
  bool times_out_ = false;
  bool has_read_end_ = false;  ///< The peer's own end of the stream, not a drain's.
  const bool is_reader_;
  socket_pin closing_pin_;
  idle_timer idle_{*this};
};

/// The file of a bound Unix socket, which is removed when the socket closes.
class socket_file {
 public:
  explicit socket_file(const std::string& path);
  socket_file(const socket_file&) = delete;
  socket_file& operator=(const socket_file&) = delete;
  ~socket_file();

 private:
  std::string path_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  pid_t creator_;
};

/// What the handle, the operations and the drivers of one socket share.
class socket_state {
 public:
  /// `subject` is the address that errors name: a connection's peer, else the socket's own. If it throws, the caller
  /// keeps the descriptor.
  static socket_pin create(unique_descriptor&& descriptor, const socket_address& subject,
                           std::unique_ptr<socket_file> file = nullptr);
  static socket_state& of(const socket_handle& handle) { return handle.state(); }

  [[nodiscard]] socket_pin pin() noexcept;
  void close() noexcept;

  /// -1 once closed.
  [[nodiscard]] int number() noexcept;

  /// Makes a system call that does not block, safe from a concurrent `close`. Throws if it returns -1.
  template <class Call>
  void control(std::string_view action, Call call) {
    std::unique_lock lock{lock_};
    if (!closed_ && call(descriptor_.get()) != -1) return;
    const int error = closed_ ? EBADF : errno;
    lock.unlock();
    throw failure(error, action);
  }

  /// From now on a read that finds nothing does as its `read_position` says. The kernel is not told: SHUT_RD would end
  /// every read alike, and would make a lingering connection answer input with a reset.
  void end_reads() noexcept;

  /// Makes `close` shut down writing and keep the descriptor, if closing it could lose output. Before the socket is
  /// shared.
  void linger_on_close() noexcept { lingers_ = subject_.family() != address_family::unix_domain; }
  /// The descriptor that `close` has kept, if any. A later `close` keeps none.
  [[nodiscard]] unique_descriptor take_lingering() noexcept;

  /// recv that does not wait; -1 if nothing has arrived.
  ssize_t try_receive(mutable_bytes buffer);

  [[nodiscard]] std::system_error failure(int error, std::string_view action) const;
  [[nodiscard]] const socket_address& subject() const noexcept { return subject_; }
  [[nodiscard]] socket_side& reader() noexcept { return reader_; }
  [[nodiscard]] socket_side& writer() noexcept { return writer_; }
  void set_idle_limit(clock::duration limit) noexcept { idle_limit_.store(limit, std::memory_order_relaxed); }

 private:
  friend socket_pin;
  friend socket_side;

  socket_state(unique_descriptor descriptor, const socket_address& subject, std::unique_ptr<socket_file> file);

  [[nodiscard]] unique_descriptor take_descriptor_if_unused() noexcept;
  [[nodiscard]] bool begin_lingering() noexcept;
  [[nodiscard]] std::logic_error second_user(bool is_reader) const;

  static constexpr std::uint16_t first_streak = 32;  // Few sockets change threads once they are in use.
  biased_lock lock_{first_streak};
  bool closed_ = false;
  bool lingers_ = false;
  std::atomic<bool> ends_reads_{false};  ///< Set under the lock, so a read sees it or is found waiting.
  unique_descriptor descriptor_;
  std::atomic<clock::duration> idle_limit_{};  ///< Zero for none; then no clock is read.
  socket_side reader_;
  socket_side writer_;
  std::atomic<clock::time_point> last_progress_{};
  std::atomic<std::uint32_t> pins_{1};
  std::unique_ptr<socket_file> file_;
  const socket_address subject_;
};

}  // namespace heddle::detail
