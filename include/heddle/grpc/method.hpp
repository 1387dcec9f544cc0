#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <grpcpp/support/status.h>

#include <heddle/core/compiler.hpp>

namespace grpc {
class ChannelInterface;
class ClientContext;
template <class>
class ClientReader;
template <class>
class ClientWriter;
template <class, class>
class ClientReaderWriter;
}  // namespace grpc

// Servers and clients both name a method by its member of the generated stub, as in `&Greeter::Stub::SayHello`. That
// gives its kind and its messages at compile time. The member itself is never called.
namespace heddle::detail::rpc {

enum class method_kind : std::uint8_t { unary, server_streaming, client_streaming, bidirectional };

template <class Stub, class Request, class Reply, method_kind Kind>
struct method_shape {
  using stub = Stub;
  using request = Request;
  using reply = Reply;
  static constexpr method_kind kind = Kind;
  static constexpr bool streams_requests = Kind == method_kind::client_streaming || Kind == method_kind::bidirectional;
  static constexpr bool streams_replies = Kind == method_kind::server_streaming || Kind == method_kind::bidirectional;
};

template <class Member>
struct shape_of_member {
  static_assert(never<Member>, "heddle: name a gRPC method by its plain stub member, as in &Greeter::Stub::SayHello");
};
template <class Stub, class Request, class Reply>
struct shape_of_member<grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Reply*)>
    : method_shape<Stub, Request, Reply, method_kind::unary> {};
template <class Stub, class Request, class Reply>
struct shape_of_member<std::unique_ptr<grpc::ClientReader<Reply>> (Stub::*)(grpc::ClientContext*, const Request&)>
    : method_shape<Stub, Request, Reply, method_kind::server_streaming> {};
template <class Stub, class Request, class Reply>
struct shape_of_member<std::unique_ptr<grpc::ClientWriter<Request>> (Stub::*)(grpc::ClientContext*, Reply*)>
    : method_shape<Stub, Request, Reply, method_kind::client_streaming> {};
template <class Stub, class Request, class Reply>
struct shape_of_member<std::unique_ptr<grpc::ClientReaderWriter<Request, Reply>> (Stub::*)(grpc::ClientContext*)>
    : method_shape<Stub, Request, Reply, method_kind::bidirectional> {};

template <auto Method>
using shape = shape_of_member<decltype(Method)>;

/// Lives as long as the process.
struct method_info {
  [[nodiscard]] std::string_view name() const noexcept { return std::string_view{path}.substr(1); }
  [[nodiscard]] std::string_view service() const noexcept { return name().substr(0, name().find('/')); }

  std::string path;  ///< "/package.Service/Method"
  method_kind kind;
};

using stub_maker = void (*)(const std::shared_ptr<grpc::ChannelInterface>&);

/// `signature` is the compiler's name for a function whose only template argument is the member.
const method_info& identify_method(std::string_view signature, stub_maker make_stub, method_kind kind);

template <auto Method>
const method_info& info_of() {
  constexpr stub_maker make_stub = [](const std::shared_ptr<grpc::ChannelInterface>& channel) {
    const typename shape<Method>::stub unused{channel};
  };
  static const method_info& info = identify_method(__PRETTY_FUNCTION__, make_stub, shape<Method>::kind);
  return info;
}

}  // namespace heddle::detail::rpc
