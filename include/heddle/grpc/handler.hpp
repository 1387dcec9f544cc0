#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include <heddle/core/work.hpp>
#include <heddle/grpc/method.hpp>
#include <heddle/grpc/streams.hpp>

namespace grpc {
class ServerContext;
}

// All of a server that depends on the types of a method's messages.
namespace heddle::detail::rpc {

class server_call;

/// Throws `rpc_rejection` if the request is malformed.
void take_request(server_call& call, message& request);
void set_reply(server_call& call, const message& reply);
stream_pointer stream_of(server_call& call);
grpc::ServerContext& context_of(server_call& call) noexcept;

class handler {
 public:
  virtual ~handler() = default;
  /// `module` is null for a method that is bound to an executor.
  virtual task<> run(server_call& call, void* module) = 0;
};

template <class Shape, class Module, class Fn>
class handler_calling final : public handler {
 public:
  explicit handler_calling(Fn fn) : fn_{std::move(fn)} {}

  task<> run(server_call& call, void* module) override {
    auto input = make_input(call);
    // A single request is the handler's to keep. A reader is only lent.
    using passed = std::conditional_t<Shape::streams_requests, decltype(input)&, decltype(input)&&>;
    if constexpr (Shape::streams_replies) {
      rpc_writer<typename Shape::reply> output{stream_of(call)};
      static_assert(std::same_as<decltype(invoke(call, module, static_cast<passed>(input), output)), task<>>,
                    "heddle: a handler that streams its replies returns task<>");
      co_await invoke(call, module, static_cast<passed>(input), output);
    } else {
      using product = decltype(invoke(call, module, static_cast<passed>(input)));
      static_assert(std::same_as<std::remove_cvref_t<typename settled<product>::type>, typename Shape::reply>,
                    "heddle: this handler must return the method's reply message, or a task that gives it");
      if constexpr (native_awaitable<product>) {
        set_reply(call, co_await invoke(call, module, static_cast<passed>(input)));
      } else {
        set_reply(call, invoke(call, module, static_cast<passed>(input)));
      }
    }
  }

 private:
  static auto make_input(server_call& call) {
    if constexpr (Shape::streams_requests) {
      return rpc_reader<typename Shape::request>{stream_of(call)};
    } else {
      typename Shape::request request;
      take_request(call, request);
      return request;
    }
  }

  template <class... Args>
  decltype(auto) invoke(server_call& call, [[maybe_unused]] void* module, Args&&... args) {
    if constexpr (std::is_void_v<Module>) {
      return offer_context(call, std::forward<Args>(args)...);
    } else {
      return offer_context(call, *static_cast<Module*>(module), std::forward<Args>(args)...);
    }
  }

  template <class... Args>
  decltype(auto) offer_context([[maybe_unused]] server_call& call, Args&&... args) {
    if constexpr (std::invocable<Fn&, Args...>) {
      return std::invoke(fn_, std::forward<Args>(args)...);
    } else {
      static_assert(std::invocable<Fn&, Args..., grpc::ServerContext&>,
                    "heddle: a handler takes, in this order: Module& if it is bound to one; the request, or an "
                    "rpc_reader<Request>&; an rpc_writer<Reply>& if replies stream; and if it likes, "
                    "grpc::ServerContext&");
      return std::invoke(fn_, std::forward<Args>(args)..., context_of(call));
    }
  }

  Fn fn_;
};

}  // namespace heddle::detail::rpc
