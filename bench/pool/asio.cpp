#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <thread>
#include <utility>

#include "asio_types.hpp"
#include "pool/scheduling.hpp"
#include "pool/sides.hpp"

namespace bench::asio_pool {
namespace {

namespace asio = boost::asio;

/// One first-in, first-out queue, with no priorities.
class fifo_pool {
 public:
  explicit fifo_pool(std::size_t threads) : pool_{threads} {}

  void post(auto function) { asio::post(pool_, std::move(function)); }
  void post_low(auto function) { post(std::move(function)); }
  void post_high(auto function) { post(std::move(function)); }
  void spawn_caller(auto function) { start(call(function)); }
  void spawn_yielder(std::size_t times, auto report) { start(keep_yielding(times, report)); }

 private:
  using pool_task = asio::awaitable<void, asio::thread_pool::executor_type>;

  void start(pool_task task) { asio::co_spawn(pool_.get_executor(), std::move(task), asio::detached); }

  static pool_task call(auto function) {
    function();
    co_return;
  }

  pool_task keep_yielding(std::size_t times, auto report) {
    std::size_t count = 0;
    for (; count < times; ++count) co_await asio::post(pool_, asio::deferred);
    report(count);
  }

  asio::thread_pool pool_;
};

class loop_and_pool {
 public:
  explicit loop_and_pool(std::size_t threads) : pool_{threads} {}
  ~loop_and_pool() {
    pool_.join();
    busy_.reset();
  }

  void spawn_client(std::size_t times, auto report) {
    asio::co_spawn(context_.get_executor(), keep_offloading(times, report), asio::detached);
  }

 private:
  /// A post each way, which costs less than `co_spawn` on the pool.
  auto add_one_on_pool(std::size_t count) {
    const auto begin = [this, count](auto resume) {
      asio::post(pool_, [this, count, resume = std::move(resume)]() mutable {
        asio::post(context_, [sum = count + 1, resume = std::move(resume)]() mutable { std::move(resume)(sum); });
      });
    };
    return asio::async_initiate<const asio::deferred_t&, void(std::size_t)>(begin, asio::deferred);
  }

  asio_side::coroutine keep_offloading(std::size_t times, auto report) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < times; ++i) count = co_await add_one_on_pool(count);
    report(count);
  }

  asio::thread_pool pool_;
  asio::io_context context_{asio_side::one_thread};
  asio::executor_work_guard<asio_side::executor> busy_{context_.get_executor()};
  std::jthread thread_{[this] { context_.run(); }};
};

}  // namespace

double spawn(effort amount, std::size_t threads) { return scheduling::spawn<fifo_pool>(amount, threads); }
double yield(effort amount, std::size_t threads) { return scheduling::yield<fifo_pool>(amount, threads); }
double offload(effort amount, std::size_t threads) { return scheduling::offload<loop_and_pool>(amount, threads); }
double priority(effort amount, std::size_t threads) { return scheduling::priority<fifo_pool>(amount, threads); }

}  // namespace bench::asio_pool
