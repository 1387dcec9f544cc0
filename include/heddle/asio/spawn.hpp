#pragma once

#include <exception>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include <heddle/asio/executor.hpp>
#include <heddle/core/spawn.hpp>

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {

template <class T>
struct spawn_signature {
  static_assert(std::is_default_constructible_v<T>,
                "heddle: Asio passes a default-constructed result beside an error; return a std::optional");
  using type = void(std::exception_ptr, T);
};
template <>
struct spawn_signature<void> {
  using type = void(std::exception_ptr);
};

/// Work that reports to a completion handler. It owns itself until the work ends, and then the completion owns it.
template <class T, class Handler>
class spawned_for final : root_observer {
 public:
  spawned_for(root_pointer<T> work, Handler handler, const asio_executor_type& fallback)
      : work_{std::move(work)},
        reply_to_{
            net::prefer(net::get_associated_executor(handler, fallback), net::execution::outstanding_work.tracked)},
        handler_{std::move(handler)} {}

  static void start(const std::shared_ptr<spawned_for>& self, executor_core& where) {
    if (auto slot = net::get_associated_cancellation_slot(self->handler_); slot.is_connected()) {
      slot.assign(
          [weak = std::weak_ptr<root>{std::shared_ptr<root>{self, self->work_.get()}}](net::cancellation_type type) {
            // A cancelled task keeps its side effects, which only terminal cancellation allows.
            const auto work = weak.lock();
            if (work && !!(type & net::cancellation_type::terminal)) work->request_cancel();
          });
    }
    self->work_->submit_to(where, admission::unless_stopping);
    self->self_ = self;
    if (!self->work_->join.observe(*self)) self->root_ended(*self->work_);
  }

 private:
  using reply_executor =
      std::decay_t<typename net::prefer_result<net::associated_executor_t<Handler, asio_executor_type>,
                                               net::execution::outstanding_work_t::tracked_t>::type>;

  void root_ended(root& /*ended*/) noexcept override {
    const reply_executor target = std::move(reply_to_);
    net::post(target, [self = std::move(self_)] { self->reply(); });
  }

  void reply() {
    Handler handler = std::move(handler_);
    outcome<T> answer;
    try {
      if (work_->result().state == ending::cancelled) throw asio_system_error{net::error::operation_aborted};
      answer.set_from([this] { return work_->take(); });
    } catch (...) {
      answer.fail();
    }
    if constexpr (std::is_void_v<T>) {
      std::move(handler)(answer.error);
    } else {
      std::move(handler)(answer.error, answer.has_value() ? answer.take() : T{});
    }
  }

  root_pointer<T> work_;
  reply_executor reply_to_;
  Handler handler_;
  std::shared_ptr<spawned_for> self_;
};

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR

namespace heddle::inline HEDDLE_ASIO_FLAVOUR {

/// `spawn` as an Asio operation: runs `work` on `where`, and completes with `(std::exception_ptr, result)` as
/// `co_spawn` does, on the handler's associated executor or else on `where`. Terminal cancellation cancels the work;
/// if that leaves no result, the error is `operation_aborted`. Any thread.
template <class Work, class Token>
auto async_spawn(const executor& where, Work&& work, Token&& token, const spawn_options& options = {},
                 std::source_location site = std::source_location::current()) {
  using result_type = detail::work_result<Work>;
  auto root = detail::make_root(std::forward<Work>(work), options.name.value_or(site),
                                options.priority.value_or(current_priority()));
  root->place(where.core(), options.near, options.node);
  const auto initiate = []<class Handler>(Handler&& handler, const executor& target,
                                          detail::root_pointer<result_type> made) {
    using spawned = detail::spawned_for<result_type, std::decay_t<Handler>>;
    spawned::start(std::make_shared<spawned>(std::move(made), std::forward<Handler>(handler), asio_executor(target)),
                   target.core());
  };
  return detail::net::async_initiate<Token, typename detail::spawn_signature<result_type>::type>(initiate, token, where,
                                                                                                 std::move(root));
}

}  // namespace heddle::inline HEDDLE_ASIO_FLAVOUR
