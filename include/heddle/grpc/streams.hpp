#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <heddle/core/task.hpp>

namespace google::protobuf {
class MessageLite;
}

namespace heddle {
namespace detail::rpc {

using message = google::protobuf::MessageLite;

class message_stream;
using stream_pointer = std::shared_ptr<message_stream>;

/// False at the end of the stream.
task<bool> read_into(message_stream& stream, message& next);
/// Encodes `next` before it returns.
task<bool> write_message(stream_pointer stream, const message& next);

template <class Message>
task<std::optional<Message>> read_message(stream_pointer stream) {
  std::optional<Message> next{std::in_place};
  if (!co_await read_into(*stream, *next)) next.reset();
  co_return next;
}

}  // namespace detail::rpc

/// A handler's end of a stream of requests. It lives until the handler ends. Any task; readers take turns.
template <class Message>
class rpc_reader : detail::pinned {
 public:
  explicit rpc_reader(detail::rpc::stream_pointer stream) noexcept : stream_{std::move(stream)} {}

  /// The next message, or none once the client has said that there are no more. A call that breaks off never looks like
  /// that: the read throws. A cancelled read has taken nothing, and the stream goes on.
  task<std::optional<Message>> read() const { return detail::rpc::read_message<Message>(stream_); }

 private:
  detail::rpc::stream_pointer stream_;
};

/// A handler's end of a stream of replies. It lives until the handler ends. Any task; writers take turns.
template <class Message>
class rpc_writer : detail::pinned {
 public:
  explicit rpc_writer(detail::rpc::stream_pointer stream) noexcept : stream_{std::move(stream)} {}

  /// Waits until gRPC has taken the previous message, and hands it a copy of this one. False if the call is known to be
  /// over. A cancelled write has sent nothing, and the stream goes on.
  task<bool> write(const Message& next) const { return detail::rpc::write_message(stream_, next); }

 private:
  detail::rpc::stream_pointer stream_;
};

}  // namespace heddle
