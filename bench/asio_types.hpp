#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

namespace bench::asio_side {

namespace asio = boost::asio;

// Naming the executor's type spares Asio the type erasure of its default, any_io_executor.
using executor = asio::io_context::executor_type;
using coroutine = asio::awaitable<void, executor>;
using steady_timer = asio::steady_timer::rebind_executor<executor>::other;

/// Tells an io_context that one thread runs it. Others may still post to it.
constexpr int one_thread = 1;

}  // namespace bench::asio_side
