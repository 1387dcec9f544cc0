#include "io/socket_setup.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <exception>
#include <memory>
#include <utility>

#include <heddle/core/failure.hpp>
#include <heddle/core/sleep.hpp>

#include "core/platform.hpp"
#include "io/failure.hpp"
#include "io/growing_pause.hpp"

namespace heddle::detail {
namespace {

class [[nodiscard]] accept_operation final : public socket_operation {
 public:
  explicit accept_operation(socket_state& listener) noexcept : socket_operation{listener.reader()} {}

  socket_pin result() {
    throw_if_failed();
    peer_.size = message_.msg_namelen;
    return insist([this] { return socket_state::create(std::move(connection_), peer_.address()); });
  }

 private:
  void prepare(request& next) noexcept override {
    message_.msg_name = peer_.data();
    message_.msg_namelen = peer_.size;
    next.kind = request_kind::accept;
    next.data = &message_;
  }

  bool advance(std::size_t outcome) noexcept override {
    connection_ = unique_descriptor{static_cast<int>(outcome)};
    return true;
  }

  address_buffer peer_;
  msghdr message_{};
  unique_descriptor connection_;
};

class [[nodiscard]] connect_operation final : public socket_operation {
 public:
  explicit connect_operation(socket_state& socket) noexcept : socket_operation{socket.writer()} {}

  void result() const { throw_if_failed(); }

 private:
  void prepare(request& next) noexcept override { next.kind = request_kind::await_writable; }
  bool advance(std::size_t) noexcept override { return true; }
};

/// Throws the error of a system call that returned -1.
int checked_call(int status, const char* action, const socket_address& address) {
  if (status != -1) return status;
  const int error = errno;
  throw io_failure(error, action, address.to_string());
}

unique_descriptor open_socket(int type, const socket_address& address, const char* action) {
  const int domain = address.native()->sa_family;
  unique_descriptor socket{
      checked_call(socket_calls::current().socket(domain, type | SOCK_NONBLOCK | SOCK_CLOEXEC), action, address)};
  const auto set = [&](int level, int name, int value) {
    checked_call(socket_calls::current().set_option(socket.get(), level, name, value), action, address);
  };
  if (domain == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);                       // Whatever net.ipv6.bindv6only says.
  if (domain != AF_UNIX && type == SOCK_STREAM) set(IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  return socket;
}

bool is_shortage(int error) noexcept {
  return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

/// accept(2) passes on these errors of a connection that died while it waited. The listener is unharmed.
bool is_stillborn_connection(int error) noexcept {
  return error == ECONNABORTED || error == EPROTO || error == ENETDOWN || error == ENETUNREACH || error == ENONET ||
         error == EHOSTDOWN || error == EHOSTUNREACH || error == ENOPROTOOPT;
}

}  // namespace

socket_pin open_bound_socket(int type, const socket_address& address, std::initializer_list<socket_option> options,
                             int backlog) {
  unique_descriptor socket = open_socket(type, address, "bind to");
  for (const auto& [level, name, value] : options) {
    checked_call(socket_calls::current().set_option(socket.get(), level, name, value), "bind to", address);
  }
  checked_call(socket_calls::current().bind(socket.get(), address.native(), address.native_size()), "bind to", address);
  std::unique_ptr<socket_file> file;
  if (address.family() == address_family::unix_domain) {
    insist([&] {  // A file that was left behind would make the next bind fail.
      if (!address.host().starts_with('@')) file = std::make_unique<socket_file>(address.host());
    });
  }
  if (type == SOCK_STREAM) checked_call(socket_calls::current().listen(socket.get(), backlog), "listen on", address);
  address_buffer bound;
  checked_call(bound.read_local(socket.get()), "bind to", address);
  return socket_state::create(std::move(socket), bound.address(), std::move(file));
}

task<socket_pin> open_connection(socket_address address) {
  if (is_cancelled()) throw cancelled{};
  unique_descriptor socket = open_socket(SOCK_STREAM, address, "connect to");
  const int number = socket.get();
  const auto try_connect = [&] {
    return socket_calls::current().connect(number, address.native(), address.native_size()) == 0 ? 0 : errno;
  };

  int error = try_connect();
  for (growing_pause pause; error == EAGAIN && address.family() == address_family::unix_domain; error = try_connect()) {
    co_await sleep_for(pause.next());  // The listener's backlog is full.
  }
  socket_pin connection = socket_state::create(std::move(socket), address);
  if (error == EINPROGRESS) {
    co_await connect_operation{*connection.get()};
    checked_call(socket_calls::current().get_option(number, SOL_SOCKET, SO_ERROR, error), "connect to", address);
  }
  if (error != 0) throw io_failure(error, "connect to", address.to_string());
  co_return connection;
}

task<socket_pin> accept_connection(socket_state& listener) {
  const socket_pin pin = listener.pin();  // The listener may be destroyed during a pause.
  for (growing_pause pause;;) {
    try {
      co_return co_await accept_operation{listener};
    } catch (const std::system_error& failure) {
      if (is_stillborn_connection(failure.code().value())) continue;
      if (!is_shortage(failure.code().value())) throw;
      if (pause.is_first()) report_error(std::current_exception());
    }
    co_await sleep_for(pause.next());
  }
}

}  // namespace heddle::detail
