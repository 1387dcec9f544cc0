#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <heddle/core/clock.hpp>
#include <heddle/grpc/method.hpp>
#include <heddle/grpc/stats.hpp>
#include <heddle/grpc/streams.hpp>

namespace heddle {

/// For unary calls that are safe to repeat: a failed attempt may have been handled all the same.
struct rpc_retry {
  int attempts = 1;  ///< In all; 1 means no retry.
  /// The pause doubles after each attempt, up to `max_pause`, and is then cut by up to a fifth at random.
  time_span first_pause = std::chrono::milliseconds{50};
  time_span max_pause = std::chrono::seconds{5};
  std::optional<time_span> attempt_timeout{};  ///< An attempt that outlasts it is retried too.
  std::vector<grpc::StatusCode> codes{};       ///< What to retry. Default: UNAVAILABLE.
};

struct rpc_options {
  /// For the whole call, retries included. The server is told. Inside a handler, and outside any `shield`, the deadline
  /// of the call being served applies too.
  std::optional<time_span> timeout{};
  bool wait_for_ready = false;  ///< Wait for a connection instead of failing with UNAVAILABLE.
  rpc_retry retry{};
  /// Called before each attempt, to add metadata, credentials or compression.
  std::function<void(grpc::ClientContext&)> prepare{};
  /// Called after each attempt of a unary call, in the calling task, to read the server's metadata.
  std::function<void(const grpc::ClientContext&)> inspect{};
};

namespace detail::rpc {

class client_core;
using client_pointer = std::shared_ptr<client_core>;

/// A unary call, with a copy of all that it needs.
struct unary_call;
std::shared_ptr<unary_call> prepare_call(client_pointer client, const method_info& method, const message& request,
                                         rpc_options options);
task<> call_into(unary_call& call, message& reply);

template <class Reply>
task<Reply> reply_of(std::shared_ptr<unary_call> call) {
  Reply reply;
  co_await call_into(*call, reply);
  co_return reply;
}

// These streams are all a client's.
stream_pointer open_stream(client_pointer client, const method_info& method, const message* only_request,
                           const rpc_options& options);
void abandon_stream(message_stream& stream) noexcept;
task<> close_writes(stream_pointer stream);
task<> finish_into(message_stream& stream, message& reply);
const grpc::ClientContext& context_of(message_stream& stream) noexcept;

template <class Reply>
task<Reply> only_reply(stream_pointer stream) {
  Reply reply;
  co_await finish_into(*stream, reply);
  co_return reply;
}

}  // namespace detail::rpc

/// A client's end of a streaming call. Destroying it before the call has ended cancels the call.
/// Any task may call any member; readers take turns, and so do writers. A wait that is cancelled has taken or sent
/// nothing, and the call goes on.
template <auto Method>
class [[nodiscard("the call is cancelled when this is destroyed")]] rpc_stream {
  using shape = detail::rpc::shape<Method>;

 public:
  explicit rpc_stream(detail::rpc::stream_pointer stream) noexcept : stream_{std::move(stream)} {}
  rpc_stream(rpc_stream&&) noexcept = default;
  rpc_stream& operator=(rpc_stream other) noexcept {
    stream_.swap(other.stream_);
    return *this;
  }
  ~rpc_stream() { cancel(); }

  /// The next reply, or none once the call has ended with OK. After the last reply of any other call, `rpc_error`.
  task<std::optional<typename shape::reply>> read() const
    requires shape::streams_replies
  {
    return detail::rpc::read_message<typename shape::reply>(stream());
  }

  /// Waits until gRPC has taken the previous request, and hands it a copy of this one. False if the call is known to be
  /// over; `read` or `finish` then tells why.
  task<bool> write(const typename shape::request& next) const
    requires shape::streams_requests
  {
    return detail::rpc::write_message(stream(), next);
  }

  /// Tells the server that there are no more requests. A later `write` throws `std::logic_error`.
  task<> close_writes() const
    requires shape::streams_requests
  {
    return detail::rpc::close_writes(stream());
  }

  /// Does `close_writes`, and gives the one reply or throws `rpc_error`. If it is cancelled it can be called again.
  task<typename shape::reply> finish() const
    requires(!shape::streams_replies)
  {
    return detail::rpc::only_reply<typename shape::reply>(stream());
  }

  /// Ends the call with CANCELLED, unless it has ended.
  void cancel() const noexcept {
    if (stream_) detail::rpc::abandon_stream(*stream_);
  }

  /// It has the server's initial metadata after the first read, and its trailing metadata after the last.
  [[nodiscard]] const grpc::ClientContext& context() const { return detail::rpc::context_of(*stream()); }

 private:
  [[nodiscard]] const detail::rpc::stream_pointer& stream() const {
    if (!stream_) detail::throw_misuse("this rpc_stream was moved from");
    return stream_;
  }

  detail::rpc::stream_pointer stream_;
};

/// Makes calls over a gRPC channel, to any of its services. Copies share their statistics. Calls and streams may
/// outlive it. Any thread may call any member. `Method` is as in `&Greeter::Stub::SayHello`, and a bad option is
/// `std::invalid_argument`.
class rpc_client {
 public:
  explicit rpc_client(std::shared_ptr<grpc::ChannelInterface> channel);
  // Moving copies, so that no client is ever empty.
  rpc_client(const rpc_client&) = default;
  rpc_client& operator=(const rpc_client&) = default;

  /// Gives the reply or throws `rpc_error`. The request is copied at once, and sent when the task starts. Cancellation
  /// reaches the server; a reply that came first is still returned.
  template <auto Method>
  task<typename detail::rpc::shape<Method>::reply> call(const typename detail::rpc::shape<Method>::request& request,
                                                        rpc_options options = {}) const {
    using shape = detail::rpc::shape<Method>;
    static_assert(shape::kind == detail::rpc::method_kind::unary, "heddle: this method streams; use open()");
    return detail::rpc::reply_of<typename shape::reply>(
        detail::rpc::prepare_call(core_, detail::rpc::info_of<Method>(), request, std::move(options)));
  }

  /// Begins a call whose replies stream.
  template <auto Method>
  rpc_stream<Method> open(const typename detail::rpc::shape<Method>::request& request,
                          const rpc_options& options = {}) const
    requires(!detail::rpc::shape<Method>::streams_requests)
  {
    static_assert(detail::rpc::shape<Method>::streams_replies, "heddle: this method is unary; use call()");
    return rpc_stream<Method>{detail::rpc::open_stream(core_, detail::rpc::info_of<Method>(), &request, options)};
  }

  /// Begins a call whose requests stream.
  template <auto Method>
  rpc_stream<Method> open(const rpc_options& options = {}) const
    requires detail::rpc::shape<Method>::streams_requests
  {
    return rpc_stream<Method>{detail::rpc::open_stream(core_, detail::rpc::info_of<Method>(), nullptr, options)};
  }

  /// Has a row for each method that has been called.
  [[nodiscard]] rpc_stats stats() const;

 private:
  detail::rpc::client_pointer core_;
};

}  // namespace heddle
