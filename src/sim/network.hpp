#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <heddle/io/socket_address.hpp>
#include <heddle/sim.hpp>

#include "sim/address_pattern.hpp"
#include "sim/scheduler.hpp"

namespace heddle::detail {

struct tcp_packet {
  enum class kind : std::uint8_t { syn, syn_ack, data, fin, rst };
  kind what;
  std::string bytes;
  clock::time_point due;
};

struct tcp_end;
/// Either end of a connection keeps both alive.
using end_pointer = std::shared_ptr<tcp_end>;

/// A listener, or one end of a connection.
struct tcp_end {
  /// Tells the reader and the writer, if they wait, to try again.
  void notify();

  socket_address local;
  std::map<std::pair<int, int>, int> options{{{SOL_SOCKET, SO_SNDBUF}, 128 << 10},
                                             {{SOL_SOCKET, SO_RCVBUF}, 128 << 10}};
  std::array<std::function<void()>, 2> waiters;

  std::list<end_pointer> backlog;

  tcp_end* other = nullptr;
  std::list<tcp_packet> outgoing;
  std::size_t unread = 0;  ///< Bytes written here that the other end has yet to read.
  std::deque<char> received;
  std::optional<clock::time_point> held_since;  ///< A partition has kept back `outgoing` since then.
  int error = 0;                                ///< Given once.
  bool is_established = false;
  bool has_fin = false;
  bool is_write_shut = false;
  bool is_closed = false;
  bool is_broken = false;  ///< Reset or timed out. It answers any packet with a reset.
};

/// TCP between ends in memory, as Linux has it, but with no retransmission to wait for and no limit to a backlog.
/// A result below zero is minus an error number.
class network : pinned {
 public:
  network(scheduler& threads, const sim::network_options& chosen) : scheduler_{threads}, options_{chosen} {}

  int listen(const end_pointer& listener, const socket_address& address);
  /// Gives the end that stands for `unconnected` from now on.
  end_pointer connect(const tcp_end& unconnected, const socket_address& from_host, const socket_address& to);
  int read(tcp_end& reader, std::span<char> buffer);
  int write(const end_pointer& writer, std::span<const iovec> pieces);
  void shut_writes(const end_pointer& writer);
  void close(const end_pointer& closed);
  /// False if both ends were broken already.
  bool reset(tcp_end& either);

  std::uint64_t cut(const route_pattern& route);
  void heal(std::uint64_t cut_id);

 private:
  [[nodiscard]] std::uint16_t free_port();
  [[nodiscard]] bool is_cut(const tcp_end& sender) const;
  std::size_t perhaps_shortened(std::size_t size);
  clock::time_point arrival_time();

  void send(const end_pointer& sender, tcp_packet::kind what, std::string bytes = {});
  void deliver(const end_pointer& sender);
  void hold(const end_pointer& sender);
  void receive(const end_pointer& receiver, const tcp_packet& packet);
  void admit(const end_pointer& arriving);
  void refuse(const end_pointer& refusing);
  void fail(tcp_end& failing, int error);

  scheduler& scheduler_;
  sim::network_options options_;
  std::vector<end_pointer> listeners_;
  std::vector<end_pointer> held_;
  std::map<std::uint64_t, route_pattern> cuts_;
  std::uint64_t last_cut_ = 0;
  unsigned ports_given_ = 0;
};

}  // namespace heddle::detail
