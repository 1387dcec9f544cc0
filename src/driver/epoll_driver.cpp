#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <system_error>
#include <vector>

#include "driver/kernel_driver.hpp"

namespace heddle::detail {
namespace {

constexpr int wake_descriptor = -1;
constexpr std::uint32_t read_events = EPOLLIN | EPOLLRDHUP | EPOLLPRI;
constexpr std::uint32_t write_events = EPOLLOUT;
constexpr std::uint32_t failure_events = EPOLLERR | EPOLLHUP;
/// After these a read can stop short of something that will bring no further edge: the end, an error or urgent data.
constexpr std::uint32_t irregular_events = failure_events | EPOLLRDHUP | EPOLLPRI;
/// A socket that brings this many events in a row that nobody here waits for has probably moved to another loop.
constexpr std::uint8_t unwanted_event_limit = 8;

/// What one loop knows of one socket. Nothing tells it when the socket closes or moves: the kernel drops a closed
/// socket's registration, `socket_id` exposes a reused number, and a stray event costs only an attempt.
struct watch {
  std::uint64_t socket_id = 0;
  std::array<request*, 2> waiting{};  ///< The reader and the writer.
  std::uint32_t registered = 0;
  std::array<bool, 2> blocked{};  ///< An attempt would fail, or else an edge is on its way.
  bool irregular = false;
  std::uint8_t unwanted_events = 0;
};

/// Tries each request at once unless it is known to block. A socket is registered, edge-triggered, when it first does.
class epoll_driver final : public kernel_driver {
 public:
  epoll_driver() {
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.fd = wake_descriptor}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_signal_.get(), &interest) != 0) {
      throw std::system_error{errno, std::system_category(), "epoll_ctl"};
    }
  }

  [[nodiscard]] backend kind() const noexcept override { return backend::epoll; }

  void poll() noexcept override { handle_events(wait_milliseconds(0)); }

  bool submit(request& pending) noexcept override {
    watch* socket = find_watch(pending);
    if (socket == nullptr) [[unlikely]] {
      pending.result = -ENOMEM;
      return true;
    }
    const std::size_t side = pending.writes() ? 1 : 0;
    if (!socket->blocked[side] && attempt(*socket, pending)) return true;
    if (!ensure_registered(*socket, pending)) [[unlikely]] {
      pending.result = -errno;
      return true;
    }
    socket->waiting[side] = &pending;
    socket->unwanted_events = 0;
    ++requests_;
    return false;
  }

  bool cancel(request& pending) noexcept override {
    watches_[static_cast<std::size_t>(pending.descriptor)].waiting[pending.writes() ? 1 : 0] = nullptr;
    --requests_;
    return true;
  }

 private:
  void block(const clock::duration* limit) noexcept override {
    handle_events(limit == nullptr ? wait_milliseconds(-1) : wait_for(*limit));
  }

  int wait_milliseconds(int timeout) noexcept {
    return ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), timeout);
  }

  int wait_for(clock::duration limit) noexcept {
    if (has_precise_wait_) {
      const auto timeout = to_timespec<timespec>(limit);
      const int count =
          ::epoll_pwait2(epoll_.get(), events_.data(), static_cast<int>(events_.size()), &timeout, nullptr);
      if (count >= 0 || errno == EINTR) return count;
      has_precise_wait_ = false;  // Before Linux 5.11, or filtered out.
    }
    const auto rounded =
        std::chrono::ceil<std::chrono::milliseconds>(std::min<clock::duration>(limit, std::chrono::hours{24}));
    return wait_milliseconds(static_cast<int>(rounded.count()));
  }

  watch* find_watch(const request& pending) noexcept {
    const auto index = static_cast<std::size_t>(pending.descriptor);
    if (index >= watches_.size()) [[unlikely]] {
      try {
        watches_.resize(index + 1);
      } catch (const std::bad_alloc&) {
        return nullptr;
      }
    }
    watch& socket = watches_[index];
    if (socket.socket_id != pending.socket_id) [[unlikely]]
      socket = watch{.socket_id = pending.socket_id};
    return &socket;
  }

  /// Makes the system call; false if it would block.
  static bool attempt(watch& socket, request& pending) noexcept {
    const bool would_block = !try_at_once(pending);
    const bool is_short = pending.result > 0 && static_cast<std::uint32_t>(pending.result) < pending.size;
    const bool drained = pending.short_means_drained && !socket.irregular && is_short;
    socket.blocked[pending.writes() ? 1 : 0] = would_block || drained;
    return !would_block;
  }

  /// The kernel reports the socket's present state after each registration, so no edge is missed before it.
  bool ensure_registered(watch& socket, const request& pending) noexcept {
    const std::uint32_t wanted = socket.registered | (pending.writes() ? write_events : read_events);
    if (wanted == socket.registered) [[likely]]
      return true;
    epoll_event interest{.events = wanted | EPOLLET, .data = {.fd = pending.descriptor}};
    const auto control = [&](int action) {
      return ::epoll_ctl(epoll_.get(), action, pending.descriptor, &interest) == 0;
    };
    const bool added = socket.registered == 0 && control(EPOLL_CTL_ADD);
    if (!added && !((socket.registered != 0 || errno == EEXIST) && control(EPOLL_CTL_MOD))) return false;
    socket.registered = wanted;
    return true;
  }

  void handle_events(int count) noexcept {
    for (const epoll_event& event : std::span{events_}.first(static_cast<std::size_t>(std::max(count, 0)))) {
      if (event.data.fd == wake_descriptor) {
        woken_ = true;
      } else {
        handle_event(event.data.fd, event.events);
      }
    }
  }

  // `finished` may submit the same request again, which neither moves `watches_` nor resets this entry.
  void handle_event(int descriptor, std::uint32_t events) noexcept {
    watch& socket = watches_[static_cast<std::size_t>(descriptor)];
    if ((events & irregular_events) != 0) socket.irregular = true;
    if (socket.waiting[0] == nullptr && socket.waiting[1] == nullptr &&
        ++socket.unwanted_events == unwanted_event_limit) {
      return forget(socket, descriptor);
    }
    if ((events & (read_events | failure_events)) != 0) unblock(socket, 0);
    if ((events & (write_events | failure_events)) != 0) unblock(socket, 1);
  }

  void unblock(watch& socket, std::size_t side) noexcept {
    socket.blocked[side] = false;
    request* pending = socket.waiting[side];
    if (pending == nullptr || !attempt(socket, *pending)) return;
    socket.waiting[side] = nullptr;
    --requests_;
    pending->finished();
  }

  /// Another thread may be closing or reusing the number. That is harmless: at worst the call fails, since the only
  /// registration it can remove is the one this entry stands for. The raw call keeps ThreadSanitizer from objecting.
  void forget(watch& socket, int descriptor) noexcept {
    ::syscall(SYS_epoll_ctl, epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
    socket = watch{};
  }

  unique_descriptor epoll_ = unique_descriptor::checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
  std::vector<watch> watches_;  ///< Indexed by descriptor number.
  bool has_precise_wait_ = true;
  std::array<epoll_event, 256> events_{};
};

}  // namespace

std::unique_ptr<driver> open_epoll_driver() { return std::make_unique<epoll_driver>(); }

}  // namespace heddle::detail
