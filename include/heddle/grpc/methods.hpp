#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <heddle/exec/loop_pool.hpp>
#include <heddle/exec/owned.hpp>
#include <heddle/grpc/handler.hpp>

namespace heddle {

struct rpc_method_options {
  /// Calls whose handlers have not ended, queued or running. One more gets RESOURCE_EXHAUSTED. Zero means no limit.
  std::size_t max_in_flight = 10'000;
  label name{};  ///< Of its tasks. Default: "package.Service/Method".
  heddle::priority priority = priority::normal;
  /// For streams that never end by themselves: cancel them as soon as the server begins to stop, with UNAVAILABLE.
  bool is_endless = false;
};

namespace detail::rpc {

class server_core;

struct binding {
  const method_info* method;
  std::unique_ptr<handler> body;
  rpc_method_options options;
  std::vector<executor> places{};
  std::shared_ptr<module_state> module{};
};

using exposure = std::function<std::optional<grpc::Status>(const std::exception_ptr&)>;

template <class Module>
struct module_access : module_ref<Module> {
  std::shared_ptr<module_state> shared_state() const { return this->state().shared_from_this(); }
};

}  // namespace detail::rpc

/// The methods that an `rpc_server` will serve, each with its handler and the place where that runs.
///
/// Each call is one task. It is cancelled when the client cancels or vanishes, and when its deadline passes.
/// A handler takes the request, or an `rpc_reader<Request>&`; then an `rpc_writer<Reply>&` if replies stream; then, if
/// it likes, the `grpc::ServerContext&`. With a writer it returns `task<>`, and otherwise the reply or a task for it.
/// One handler object serves all calls. Binding a method twice throws `std::invalid_argument`.
class rpc_methods {
 public:
  /// `Method` is a member of the generated stub, as in `&Greeter::Stub::SayHello`.
  template <auto Method, class Handler>
  void bind(const executor& where, Handler handler, const rpc_method_options& options = {}) {
    add(make_binding<Method, void>(std::move(handler), options), where);
  }

  /// Calls go to each of the loops in turn.
  template <auto Method, class Handler>
  void bind(const loop_pool& where, Handler handler, const rpc_method_options& options = {}) {
    add(make_binding<Method, void>(std::move(handler), options), where);
  }

  /// `handler` is a member function, or takes `Module&` first. The module is not kept alive: once its destruction has
  /// begun, calls get UNAVAILABLE.
  template <auto Method, class Module, class Handler>
  void bind(const module_ref<Module>& module, Handler handler, const rpc_method_options& options = {}) {
    detail::rpc::binding made = make_binding<Method, Module>(std::move(handler), options);
    made.module = detail::rpc::module_access<Module>{module}.shared_state();
    add(std::move(made), module.where());
  }

  /// Shows clients the exceptions of one type: they get `code`, with `what()` for the message. The first match counts.
  /// Throws `std::invalid_argument` for OK.
  template <std::derived_from<std::exception> Error>
  void expose(grpc::StatusCode code) {
    add(code, [code](const std::exception_ptr& error) -> std::optional<grpc::Status> {
      try {
        std::rethrow_exception(error);
      } catch (const Error& match) {
        return grpc::Status{code, match.what()};
      } catch (...) {
        return std::nullopt;
      }
    });
  }

 private:
  friend class detail::rpc::server_core;

  template <auto Method, class Module, class Handler>
  static detail::rpc::binding make_binding(Handler handler, const rpc_method_options& options) {
    using body = detail::rpc::handler_calling<detail::rpc::shape<Method>, Module, Handler>;
    return {&detail::rpc::info_of<Method>(), std::unique_ptr<detail::rpc::handler>{new body{std::move(handler)}},
            options};
  }

  void add(detail::rpc::binding made, const executor& where);
  void add(detail::rpc::binding made, const loop_pool& where);
  void add(grpc::StatusCode code, detail::rpc::exposure translate);

  std::vector<detail::rpc::binding> bindings_;
  std::vector<detail::rpc::exposure> exposures_;
};

}  // namespace heddle
