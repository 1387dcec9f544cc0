#include "resp/connection.hpp"

#include <fmt/core.h>

#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "modules/refusal.hpp"
#include "resp/commands.hpp"
#include "resp/kv_batch.hpp"
#include "resp/request_reader.hpp"

namespace control_plane::resp {
namespace {

heddle::task<> unless_client_vanishes(heddle::task<> work) {
  try {
    co_await std::move(work);
  } catch (const std::system_error& error) {
    const bool client_vanished = error.code() == std::errc::connection_reset ||
                                 error.code() == std::errc::broken_pipe || error.code() == std::errc::not_connected;
    if (!client_vanished) throw;
  }
}

class connection {
 public:
  connection(cluster& modules, heddle::tcp_stream stream, heddle::time_span stall_timeout)
      : stream_{std::move(stream)}, client_{modules, stream_, stall_timeout} {}

  // A reset can fail both sides at once, and a second failure would be reported.
  heddle::task<> run() {
    co_await heddle::when_any(unless_client_vanishes(client_.sender.run()), unless_client_vanishes(converse()));
  }

 private:
  heddle::task<> converse() {
    co_await heddle::when_any(answer_requests(), client_.subscribed.forward());
    client_.subscribed.finish();
    co_await client_.sender.finish();
  }

  heddle::task<> answer_requests() {
    while (!client_.leaving) {
      using enum heddle::read_position;
      const heddle::read_position position = reader_.mid_request() ? inside_record : between_records;
      const std::size_t count = co_await stream_.read_some(reader_.space(), position);
      if (count == 0) {
        if (reader_.mid_request()) violation_ = "the input ended before the last request's line end, so it was not run";
        client_.leaving = true;
      } else {
        reader_.commit(count);
        co_await answer_what_has_arrived();
      }
      if (client_.sender.dropped_input()) {
        violation_ = fmt::format("over {} bytes of replies stayed unread, so later requests were not run",
                                 reply_sender::max_unsent_bytes);
      }
      if (violation_) {
        client_.sender.replies().error("Protocol error: " + *violation_);
        client_.leaving = true;
      }
      client_.sender.send();
    }
  }

  heddle::task<> answer_what_has_arrived() {
    while (const std::optional<request> words = next_request()) {
      const command* wanted = find_command(*words, client_);
      if (wanted != nullptr && wanted->batched) {
        batch_.add(*wanted->batched, *words);
        if (batch_.full()) co_await run_batch();
        continue;
      }

      if (!batch_.empty()) co_await run_batch();
      try {
        if (wanted == nullptr) {
          client_.sender.replies().error(explain_rejection(*words));
        } else {
          co_await wanted->run(client_, *words);
        }
      } catch (const refusal& reason) {
        client_.sender.replies().error(reason.what());
      }
      if (client_.sender.crowded()) co_await client_.sender.make_room();
    }
    if (!batch_.empty()) co_await run_batch();
  }

  std::optional<request> next_request() {
    if (client_.leaving) return std::nullopt;
    try {
      return reader_.next();
    } catch (const protocol_error& error) {
      violation_ = error.what();
      return std::nullopt;
    }
  }

  heddle::task<> run_batch() { return batch_.run(client_.modules.values, client_.sender); }

  heddle::tcp_stream stream_;
  client client_;
  request_reader reader_;
  kv_batch batch_;
  std::optional<std::string> violation_;  // Reported after the replies to the requests before it.
};

}  // namespace

heddle::task<> serve_connection(cluster& modules, heddle::tcp_stream stream, heddle::time_span stall_timeout) {
  connection served{modules, std::move(stream), stall_timeout};
  co_await served.run();
}

}  // namespace control_plane::resp
