#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <heddle/exec/module_state.hpp>

namespace heddle {

struct call_options {
  label name{};                                ///< Default: the module's type name.
  std::optional<heddle::priority> priority{};  ///< Default: the calling task's.
  heddle::when_full when_full = when_full::wait;
};

namespace detail {

template <class Method>
concept method = !std::convertible_to<Method, label> && !std::same_as<std::decay_t<Method>, call_options>;

template <class Module, class Method, class... Args>
consteval auto method_product() {
  static_assert(std::invocable<Method&, Module&, Args...>,
                "heddle: a module is called with a member function or a callable taking Module&, and arguments "
                "that it takes by value, const reference or rvalue reference");
  return std::type_identity<std::invoke_result_t<Method&, Module&, Args...>>{};
}

template <class Product>
struct method_answer {
  using type = Product;
};
template <native_awaitable Product>
struct method_answer<Product> : settled<Product> {};

template <class Module, class Method, class... Args>
struct method_traits {
  using product = typename decltype(method_product<Module, Method, Args...>())::type;
  using result = typename method_answer<product>::type;
  static_assert(!std::is_reference_v<result>,
                "heddle: a module call cannot return a reference, which would be used off the module's loop; "
                "return a copy");
};

template <class Module, class Method, class... Args>
using method_result = typename method_traits<Module, std::decay_t<Method>, std::decay_t<Args>...>::result;

/// Each call is written out here, not in a helper, so that temporaries made from the arguments last until it ends.
template <class Module, class Method, class... Args>
task<method_result<Module, Method, Args...>> run_method(module_state& state, Method method, Args... args) {
  module_state::call_in_flight call{state};
  Module& object = *static_cast<Module*>(co_await call);
  constexpr bool is_async = native_awaitable<typename method_traits<Module, Method, Args...>::product>;
  if constexpr (is_async && std::is_member_pointer_v<Method>) {
    co_return co_await (object.*method)(std::move(args)...);
  } else if constexpr (is_async) {
    co_return co_await method(object, std::move(args)...);
  } else if constexpr (std::is_member_pointer_v<Method>) {
    co_return (object.*method)(std::move(args)...);
  } else {
    co_return method(object, std::move(args)...);
  }
}

template <class T>
struct admitted_call {
  task<T> operator()() noexcept { return std::move(body); }

  module_state::pass pass;
  task<T> body;
};

template <class T>
task<T> call_module(std::shared_ptr<module_state> state, task<T> body, call_options options) {
  // Room comes before the pass: the module's destruction must not wait for the caller's executor.
  queue_ticket ticket{state->where().core(), options.when_full};
  if (ticket.is_needed()) co_await ticket;
  admitted_call<T> call{module_state::pass{*state, nullptr}, std::move(body)};
  if (!call.pass) state->throw_gone();
  const on_options terms{.priority = options.priority};
  const auto child = make_root<child_root>(std::move(call), options.name.value_or(state->name()), priority::normal);
  co_await child_run{*child, ticket, terms};
  co_return child->take();
}

template <class T>
bool post_to_module(const std::shared_ptr<module_state>& state, task<T> body, const call_options& options) {
  admitted_call<T> call{module_state::pass{*state, state}, std::move(body)};
  if (!call.pass) return false;
  const auto root =
      make_root(std::move(call), options.name.value_or(state->name()), options.priority.value_or(current_priority()));
  const bool is_accepted = root->submit_to(
      state->where().core(), options.when_full == when_full::fail ? admission::if_room : admission::unless_stopping);
  root->is_result_taken = !is_accepted;  // The caller hears of the refusal, so `on_error` need not.
  return is_accepted;
}

template <class Module, class... Args>
class module_holder final : public module_object {
 public:
  explicit module_holder(auto&&... args) : args_{std::forward<decltype(args)>(args)...} {}

  void* build() override {
    static_assert(std::constructible_from<Module, std::unwrap_reference_t<Args>...>,
                  "heddle: the module has no constructor for these arguments. They are copied or moved: pass a "
                  "reference as std::ref(x), and a loop as heddle::executor");
    return std::apply(
        [this](Args&... args) { return &object_.emplace(static_cast<std::unwrap_reference_t<Args>&&>(args)...); },
        args_);
  }

  task<> before_destroy() override {
    if constexpr (requires { object_->before_destroy(); }) {
      return object_->before_destroy();
    } else {
      return {};
    }
  }

 private:
  std::tuple<Args...> args_;  // Kept, in case the object refers to them.
  std::optional<Module> object_;
};

/// A loop or pool given as an argument is passed on as a handle to it.
template <class Arg>
using stored_argument =
    std::conditional_t<std::derived_from<std::decay_t<Arg>, executor_owner>, executor, std::decay_t<Arg>>;

}  // namespace detail

template <class Module>
class owned;

/// A weak reference to a module. It does not keep the object alive, and may be made before the object is. Calls wait
/// for the object, and throw `module_gone` once its destruction has begun. Any thread may call any member.
template <class Module>
class module_ref {
 public:
  explicit module_ref(std::shared_ptr<detail::module_state> state) noexcept : state_{std::move(state)} {}

  /// Only names a mistake.
  template <std::same_as<owned<Module>> Owner>
  module_ref(Owner&& /*expiring*/) noexcept {
    static_assert(detail::never<Owner>,
                  "heddle: a module dies with its owned, which a module_ref cannot replace; return or keep the owned, "
                  "and hand out its ref()");
  }

  /// Runs `method` on the module's executor, with copies of `args`, and gives its result. `method` is a member
  /// function or a callable taking `Module&`, and may return a task. Cancellation is as for `on`.
  template <detail::method Method, class... Args>
  task<detail::method_result<Module, Method, Args...>> call(const call_options& options, Method&& method,
                                                            Args&&... args) const {
    return detail::call_module(state_, bind(std::forward<Method>(method), std::forward<Args>(args)...), options);
  }
  template <detail::method Method, class... Args>
  auto call(label name, Method&& method, Args&&... args) const {
    return call(call_options{.name = name}, std::forward<Method>(method), std::forward<Args>(args)...);
  }
  template <detail::method Method, class... Args>
  auto call(Method&& method, Args&&... args) const {
    return call(call_options{}, std::forward<Method>(method), std::forward<Args>(args)...);
  }

  /// Like `call`, but one way. Posts from one thread at one priority begin in order. False, and `method` never runs,
  /// if the module is gone, or if the queue is full and `when_full` is `fail`.
  template <detail::method Method, class... Args>
  bool post(const call_options& options, Method&& method, Args&&... args) const {
    return detail::post_to_module(state_, bind(std::forward<Method>(method), std::forward<Args>(args)...), options);
  }
  template <detail::method Method, class... Args>
  bool post(label name, Method&& method, Args&&... args) const {
    return post(call_options{.name = name}, std::forward<Method>(method), std::forward<Args>(args)...);
  }
  template <detail::method Method, class... Args>
  bool post(Method&& method, Args&&... args) const {
    return post(call_options{}, std::forward<Method>(method), std::forward<Args>(args)...);
  }

  /// The executor that the module lives on.
  [[nodiscard]] const executor& where() const { return state().where(); }

 protected:
  [[nodiscard]] detail::module_state& state() const {
    if (!state_) detail::throw_misuse("this owned or module_ref was moved from");
    return *state_;
  }

  std::shared_ptr<detail::module_state> state_;

 private:
  template <class Method, class... Args>
  auto bind(Method&& method, Args&&... args) const {
    return detail::run_method<Module, std::decay_t<Method>, std::decay_t<Args>...>(
        state(), std::forward<Method>(method), std::forward<Args>(args)...);
  }
};

/// An object that is built, called and destroyed only on one executor: a loop, or a blocking pool of one thread.
///
/// Neither the constructor nor the destructor waits for the executor. Destruction, or the executor's stop, refuses new
/// calls, lets accepted ones begin, cancels and awaits them, awaits the object's `task<> before_destroy()` if it has
/// one, and destroys it. An exception from its constructor goes to `on_error`, and calls then throw `module_gone`.
template <class Module>
class owned : public module_ref<Module> {
 public:
  template <class... Args>
  explicit owned(const executor& where, Args&&... args)
      : owned{std::in_place, module_ref<Module>{std::make_shared<detail::module_state>(where, typeid(Module*))},
              std::forward<Args>(args)...} {}

  /// Builds the object that `unbuilt` refers to.
  template <class... Args>
  owned(std::in_place_t /*tag*/, module_ref<Module> unbuilt, Args&&... args)
      : module_ref<Module>{std::move(unbuilt)}, owned_state_{this->state_} {
    this->state().build(
        std::make_unique<detail::module_holder<Module, detail::stored_argument<Args>...>>(std::forward<Args>(args)...));
  }

  owned(owned&&) noexcept = default;
  owned& operator=(owned&& other) noexcept {
    owned replaced{std::move(other)};
    this->state_.swap(replaced.state_);
    owned_state_.swap(replaced.owned_state_);
    return *this;
  }
  ~owned() {
    if (owned_state_) owned_state_->close();
  }

  [[nodiscard]] module_ref<Module> ref() const noexcept { return *this; }

 private:
  /// Apart from the base's pointer, which whoever takes a `module_ref&&` can move away.
  std::shared_ptr<detail::module_state> owned_state_;
};

}  // namespace heddle
