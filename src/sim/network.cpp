#include "sim/network.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace heddle::detail {
namespace {

// When Linux gives up by default: see tcp_syn_retries and tcp_retries2 in its ip-sysctl documentation.
constexpr std::chrono::seconds connect_patience{127};
constexpr std::chrono::seconds data_patience{925};

bool shares_port(tcp_end& listener) { return listener.options[{SOL_SOCKET, SO_REUSEPORT}] != 0; }

std::size_t buffer_size(tcp_end& end, int which) {
  return static_cast<std::size_t>(std::max(end.options[{SOL_SOCKET, which}], 1));
}

}  // namespace

void tcp_end::notify() {
  for (auto& waiter : waiters) {
    if (waiter != nullptr) std::exchange(waiter, nullptr)();
  }
}

std::uint16_t network::free_port() {
  constexpr unsigned first = 32768;
  constexpr unsigned count = 28232;
  for (unsigned tried = 0; tried < count; ++tried) {
    const auto port = static_cast<std::uint16_t>(first + (ports_given_++ % count));
    if (std::ranges::none_of(listeners_, [&](const end_pointer& each) { return each->local.port() == port; }))
      return port;
  }
  return 0;
}

int network::listen(const end_pointer& listener, const socket_address& address) {
  listener->local = address.port() != 0 ? address : with_port(address, free_port());
  const auto is_in_the_way = [&](const end_pointer& each) {
    return (listens_on(each->local, listener->local) || listens_on(listener->local, each->local)) &&
           !(shares_port(*each) && shares_port(*listener));
  };
  if (listener->local.port() == 0 || std::ranges::any_of(listeners_, is_in_the_way)) return -EADDRINUSE;
  listeners_.push_back(listener);
  return 0;
}

end_pointer network::connect(const tcp_end& unconnected, const socket_address& from_host, const socket_address& to) {
  const auto both = std::make_shared<std::array<tcp_end, 2>>();
  auto& [client, server] = *both;
  client.options = unconnected.options;
  client.local = with_port(from_host, free_port());
  client.other = &server;
  server.local = to;
  server.other = &client;
  end_pointer connecting{both, &client};
  send(connecting, tcp_packet::kind::syn);
  return connecting;
}

std::size_t network::perhaps_shortened(std::size_t size) {
  return scheduler_.chance(options_.short_transfer_chance) && size > 1 ? 1 + scheduler_.below(size - 1) : size;
}

int network::read(tcp_end& reader, std::span<char> buffer) {
  if (reader.received.empty()) {
    if (reader.has_fin) return 0;
    if (reader.is_broken) return -std::exchange(reader.error, 0);
    return -EAGAIN;
  }
  const std::size_t count = perhaps_shortened(std::min(buffer.size(), reader.received.size()));
  const auto end = reader.received.begin() + static_cast<std::ptrdiff_t>(count);
  std::copy(reader.received.begin(), end, buffer.data());
  reader.received.erase(reader.received.begin(), end);
  reader.other->unread -= count;
  reader.other->notify();
  return static_cast<int>(count);
}

int network::write(const end_pointer& writer, std::span<const iovec> pieces) {
  if (scheduler_.chance(options_.reset_chance)) reset(*writer);
  if (writer->error != 0) return -std::exchange(writer->error, 0);
  if (writer->is_broken || writer->is_write_shut) return -EPIPE;
  std::size_t wanted = 0;
  for (const iovec& piece : pieces) wanted += piece.iov_len;
  if (wanted == 0) return 0;
  const std::size_t capacity = buffer_size(*writer, SO_SNDBUF) + buffer_size(*writer->other, SO_RCVBUF);
  if (writer->unread >= capacity) return -EAGAIN;

  const std::size_t count = perhaps_shortened(std::min(wanted, capacity - writer->unread));
  std::string bytes;
  for (const iovec& piece : pieces) {
    bytes.append(static_cast<const char*>(piece.iov_base), std::min(piece.iov_len, count - bytes.size()));
  }
  writer->unread += count;
  send(writer, tcp_packet::kind::data, std::move(bytes));
  return static_cast<int>(count);
}

void network::shut_writes(const end_pointer& writer) {
  if (!std::exchange(writer->is_write_shut, true) && !writer->is_broken) send(writer, tcp_packet::kind::fin);
  writer->notify();
}

void network::close(const end_pointer& closed) {
  closed->is_closed = true;
  if (closed->other == nullptr) {
    std::erase(listeners_, closed);
    for (const end_pointer& unaccepted : std::exchange(closed->backlog, {})) refuse(unaccepted);
  } else if (closed->received.empty()) {
    shut_writes(closed);
  } else if (!closed->is_broken) {
    refuse(closed);
  }
}

bool network::reset(tcp_end& either) {
  const bool was_live = !either.is_broken || !either.other->is_broken;
  fail(either, ECONNRESET);
  fail(*either.other, ECONNRESET);
  return was_live;
}

void network::fail(tcp_end& failing, int error) {
  failing.outgoing.clear();
  if (std::exchange(failing.is_broken, true)) return;
  failing.error = error;
  failing.notify();
}

void network::refuse(const end_pointer& refusing) {
  refusing->is_broken = true;
  send(refusing, tcp_packet::kind::rst);
}

clock::time_point network::arrival_time() {
  return time_span{scheduler_.between(options_.least_latency.get(), options_.most_latency.get())}.after(
      scheduler_.now());
}

void network::send(const end_pointer& sender, tcp_packet::kind what, std::string bytes) {
  const clock::time_point due = arrival_time();
  sender->outgoing.push_back({what, std::move(bytes), due});
  scheduler_.call_at(due, [this, sender] { deliver(sender); });
}

/// A packet that is due waits for those before it.
void network::deliver(const end_pointer& sender) {
  while (!sender->outgoing.empty() && sender->outgoing.front().due <= scheduler_.now()) {
    if (is_cut(*sender)) return hold(sender);
    const tcp_packet packet = std::move(sender->outgoing.front());
    sender->outgoing.pop_front();
    receive(end_pointer{sender, sender->other}, packet);
  }
}

void network::receive(const end_pointer& receiver, const tcp_packet& packet) {
  using enum tcp_packet::kind;
  if (packet.what == rst) {
    const int once_established = receiver->has_fin ? EPIPE : ECONNRESET;
    fail(*receiver, receiver->is_established ? once_established : ECONNREFUSED);
  } else if (receiver->is_broken || (receiver->is_closed && packet.what == data)) {
    refuse(receiver);
  } else if (packet.what == syn) {
    admit(receiver);
  } else {
    receiver->is_established = true;
    receiver->has_fin = packet.what == fin;
    receiver->received.insert(receiver->received.end(), packet.bytes.data(), packet.bytes.data() + packet.bytes.size());
    receiver->notify();
  }
}

void network::admit(const end_pointer& arriving) {
  std::vector<tcp_end*> willing;
  for (const end_pointer& each : listeners_) {
    if (listens_on(each->local, arriving->local)) willing.push_back(each.get());
  }
  if (willing.empty()) return refuse(arriving);
  tcp_end& listener = *willing[scheduler_.below(willing.size())];
  arriving->options = listener.options;
  arriving->is_established = true;
  send(arriving, tcp_packet::kind::syn_ack);
  listener.backlog.push_back(arriving);
  listener.notify();
}

bool network::is_cut(const tcp_end& sender) const {
  return std::ranges::any_of(cuts_,
                             [&](const auto& cut) { return cut.second.matches(sender.local, sender.other->local); });
}

void network::hold(const end_pointer& sender) {
  if (sender->held_since) return;
  const clock::time_point since = scheduler_.now();
  sender->held_since = since;
  held_.push_back(sender);
  scheduler_.call_at(since + (sender->is_established ? data_patience : connect_patience), [this, sender, since] {
    if (sender->held_since == since) fail(*sender, ETIMEDOUT);
  });
}

std::uint64_t network::cut(const route_pattern& route) { return cuts_.emplace(++last_cut_, route).first->first; }

void network::heal(std::uint64_t cut_id) {
  cuts_.erase(cut_id);
  for (const end_pointer& sender : std::exchange(held_, {})) {
    if (is_cut(*sender)) {
      held_.push_back(sender);
    } else {
      sender->held_since.reset();
      scheduler_.call_at(arrival_time(), [this, sender] { deliver(sender); });
    }
  }
}

}  // namespace heddle::detail
