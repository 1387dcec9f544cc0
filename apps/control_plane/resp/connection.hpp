#pragma once

#include <heddle/heddle.hpp>

#include "modules/cluster.hpp"

namespace control_plane::resp {

/// Answers one client's requests, in order, until it leaves, breaks the protocol or its input ends. For
/// `stall_timeout`, see `reply_sender::make_room`.
heddle::task<> serve_connection(cluster& modules, heddle::tcp_stream stream, heddle::time_span stall_timeout);

}  // namespace control_plane::resp
