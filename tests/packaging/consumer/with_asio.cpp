#include <heddle/asio.hpp>

#include <boost/asio/steady_timer.hpp>

#include <chrono>

int main() {
  heddle::loop io{"io"};
  return heddle::block_on(io, [&]() -> heddle::task<int> {
    boost::asio::steady_timer timer{heddle::asio_executor(io), std::chrono::milliseconds{1}};
    co_await timer.async_wait(heddle::use_task);
    co_return io.is_current() ? 0 : 1;
  });
}
