#pragma once

// The least that lets code written for Ray's Asio layer compile and run. These have its names and the shape of its
// calls, and none of its statistics.
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace ray {

struct instrumented_io_context : boost::asio::io_context {
  void post(std::function<void()> handler, const std::string& /*name*/) {
    boost::asio::post(get_executor(), std::move(handler));
  }
};

class InstrumentedIOContextWithThread {
 public:
  explicit InstrumentedIOContextWithThread(const std::string& /*name*/ = {}) {}
  ~InstrumentedIOContextWithThread() { Stop(); }

  instrumented_io_context& GetIoService() { return context_; }
  void Stop() {
    context_.stop();
    if (runner_.joinable()) runner_.join();
  }

 private:
  instrumented_io_context context_;
  std::thread runner_{[this] {
    const auto busy = boost::asio::make_work_guard(context_.get_executor());
    context_.run();
  }};
};

class IOServicePool {
 public:
  explicit IOServicePool(std::size_t size) : size_{size} {}

  void Run() { members_.resize(size_); }
  void Stop() { members_.clear(); }
  instrumented_io_context* Get(std::size_t hash) { return &members_[hash % size_].GetIoService(); }

 private:
  std::size_t size_;
  std::deque<InstrumentedIOContextWithThread> members_;
};

class PeriodicalRunner {
 public:
  static std::shared_ptr<PeriodicalRunner> Create(instrumented_io_context& context) {
    return std::make_shared<PeriodicalRunner>(context);
  }
  explicit PeriodicalRunner(instrumented_io_context& context) : context_{context} {}

  void RunFnPeriodically(std::function<void()> job, std::uint64_t period_ms, const std::string& name) {
    context_.post([=, this] { repeat(job, std::chrono::milliseconds{period_ms}); }, name);
  }

 private:
  void repeat(const std::function<void()>& job, std::chrono::milliseconds period) {
    job();
    const auto pause = std::make_shared<boost::asio::steady_timer>(context_.get_executor(), period);
    pause->async_wait([this, job, period, pause](boost::system::error_code) { repeat(job, period); });
  }

  instrumented_io_context& context_;
};

template <class Policy>
class IOContextProvider {
 public:
  explicit IOContextProvider(instrumented_io_context& shared) : shared_{shared} {}

  template <class Module>
  instrumented_io_context& GetIOContext() {
    constexpr int index = Policy::template GetDedicatedIOContextIndex<Module>();
    return index < 0 ? shared_ : dedicated_.at(static_cast<std::size_t>(index)).GetIoService();
  }

 private:
  instrumented_io_context& shared_;
  std::array<InstrumentedIOContextWithThread, Policy::kAllDedicatedIOContextNames.size()> dedicated_;
};

template <class Signature>
class Postable {
 public:
  Postable(std::function<Signature> callback, instrumented_io_context& home)
      : callback_{std::move(callback)}, home_{home} {}

  template <class Result>
  void Post(const std::string& name, Result result) const {
    home_.post(std::bind_front(callback_, std::move(result)), name);
  }

 private:
  std::function<Signature> callback_;
  instrumented_io_context& home_;
};

}  // namespace ray
