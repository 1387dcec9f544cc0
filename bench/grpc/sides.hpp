#pragma once

#include <functional>

namespace bench {

/// Serves demo.Calculator/Square on 127.0.0.1 for as long as `drive`, which is given the port, runs. One thread polls
/// gRPC, and another owns the state that each call changes.
using drive_port = std::function<void(int)>;
using square_server = void (*)(const drive_port& drive);

namespace heddle_side {
void serve_squares(const drive_port& drive);
}
namespace asio_side {
void serve_squares(const drive_port& drive);
}

}  // namespace bench
