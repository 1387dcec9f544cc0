#pragma once

#include <heddle/core/clock.hpp>
#include <heddle/core/task.hpp>
#include <heddle/io/stream_socket.hpp>

namespace heddle::detail {

/// Closes a TCP connection whose writing side is shut down, without losing its output.
///
/// Linux resets a connection that is closed with input unread, or that gets more afterwards, and drops the output that
/// the peer has not acknowledged (`__tcp_close`, `tcp_rcv_state_process`). So this discards input until the peer
/// closes, or has acknowledged everything and paused, or `limit` has passed. Cancelled, or dropped before it starts, it
/// discards what has arrived, which leaves the kernel to deliver the rest unless the peer sends more.
task<> close_lingering(stream_socket connection, time_span limit);

}  // namespace heddle::detail
