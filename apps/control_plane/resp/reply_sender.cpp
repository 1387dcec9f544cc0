#include "resp/reply_sender.hpp"

#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

namespace control_plane::resp {

heddle::task<> reply_sender::run() {
  constexpr std::size_t most_kept_bytes = std::size_t{2} << 20;
  while (true) {
    co_await wanted_.wait();
    wanted_.reset();
    while (unsent() > 0) {
      if (backlog_.empty()) {
        replies_.move_to(in_flight_);
      } else {
        in_flight_ = std::move(backlog_.front());
        backlog_.pop_front();
        backlog_bytes_ -= in_flight_.size();
      }
      co_await stream_.write_all(in_flight_);
      in_flight_.clear();
      if (in_flight_.capacity() > most_kept_bytes) in_flight_.shrink_to_fit();
      written_.set();
    }
  }
}

heddle::task<> reply_sender::make_room() {
  if (!in_flight_.empty() && crowded()) {
    replies_.move_to(backlog_.emplace_back());
    backlog_bytes_ += backlog_.back().size();
  }
  send();
  if (unsent() > max_unsent_bytes) {
    co_await heddle::when_any(send_down_to(max_unsent_bytes), unblock_client(dropped_input_));
  }
  if (in_flight_.empty()) co_await heddle::yield();  // Lets run() start on what there is.
}

heddle::task<> reply_sender::finish() {
  co_await heddle::when_any(flush(), unblock_client(true));
  stream_.shutdown_write();
  // Closing while the client still sends would reset the connection, and destroy replies that are on their way.
  co_await heddle::when_any(drop_input(), heddle::sleep_for(std::chrono::seconds{5}));
}

heddle::task<> reply_sender::send_down_to(std::size_t unsent_bytes) {
  send();
  while (unsent() > unsent_bytes) {
    written_.reset();
    co_await written_.wait();
  }
}

// Runs beside a wait for the client to read, which cancels it.
heddle::task<> reply_sender::unblock_client(bool at_once) {
  for (bool stalled = at_once; !stalled;) {
    const std::uint64_t before = stream_.bytes_written();
    co_await heddle::sleep_for(stall_timeout_);
    stalled = stream_.bytes_written() == before;
  }
  co_await drop_input();
  co_await flush();
}

heddle::task<> reply_sender::drop_input() {
  std::vector<char> bin(batch_bytes);
  while (co_await stream_.read_some(bin, heddle::read_position::between_records) > 0) dropped_input_ = true;
}

}  // namespace control_plane::resp
