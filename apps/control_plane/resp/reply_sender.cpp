#include "resp/reply_sender.hpp"

namespace control_plane::resp {

heddle::task<> reply_sender::make_room() {
  co_await send_down_to(max_unsent_bytes);
  if (in_flight_.empty()) co_await heddle::yield();  // Lets run() start on what there is.
}

heddle::task<> reply_sender::send_down_to(std::size_t unsent_bytes) {
  send();
  while (replies_.size() + in_flight_.size() > unsent_bytes) {
    written_.reset();
    co_await written_.wait();
  }
}

heddle::task<> reply_sender::run(heddle::tcp_stream& stream) {
  constexpr std::size_t most_kept_bytes = std::size_t{2} << 20;
  while (true) {
    co_await wanted_.wait();
    wanted_.reset();
    while (replies_.size() > 0) {
      replies_.move_to(in_flight_);
      co_await stream.write_all(in_flight_);
      in_flight_.clear();
      if (in_flight_.capacity() > most_kept_bytes) in_flight_.shrink_to_fit();
      written_.set();
    }
  }
}

}  // namespace control_plane::resp
