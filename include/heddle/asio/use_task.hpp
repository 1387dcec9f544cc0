#pragma once

#include <type_traits>
#include <utility>

#include <heddle/asio/wait.hpp>
#include <heddle/core/task.hpp>

namespace heddle::inline HEDDLE_ASIO_FLAVOUR {

struct use_task_t {};

/// A completion token that makes an Asio operation a `task`, which starts it when awaited. The task gives what
/// `use_awaitable` would, and throws a leading error code or exception as that does.
///
/// Cancellation goes to the operation's cancellation slot, and the operation is then waited for. If it aborts, the task
/// gets `cancelled`, with the count of any bytes moved; any other outcome is returned. If Asio destroys the handler
/// without calling it, the task gets `executor_stopped`.
inline constexpr use_task_t use_task{};

}  // namespace heddle::inline HEDDLE_ASIO_FLAVOUR

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

template <class Wait, class Initiate>
class asio_call final : public Wait {
 public:
  explicit asio_call(Initiate initiate) : initiate_{std::move(initiate)} {}

  bool start() {
    return this->start_with([](asio_wait& wait) {
      auto& self = static_cast<asio_call&>(wait);
      self.initiate_(typename Wait::handler{self});
    });
  }

 private:
  Initiate initiate_;
};

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR

template <class Ignored, class... Values>
class HEDDLE_ASIO_NAMESPACE::async_result<heddle::use_task_t, Ignored(Values...)> {
  using wait = heddle::detail::asio_wait_for<std::decay_t<Values>...>;

 public:
  using return_type = heddle::task<decltype(std::declval<wait&>().result())>;

  template <class Initiation, class... Arguments>
  static return_type initiate(Initiation initiation, heddle::use_task_t /*token*/, Arguments... arguments) {
    auto begin = [&](typename wait::handler&& handler) {
      std::move(initiation)(std::move(handler), std::move(arguments)...);
    };
    heddle::detail::asio_call<wait, decltype(begin)> call{begin};
    co_return co_await call;
  }
};
