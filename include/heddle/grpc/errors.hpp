#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <grpcpp/support/status.h>

namespace heddle {

/// As in gRPC's documentation, such as "UNAVAILABLE".
[[nodiscard]] std::string_view rpc_code_name(grpc::StatusCode code) noexcept;

/// A call that this process made did not end with OK. If it escapes a handler it is hidden like any other exception, so
/// one server's errors never pass for another's.
class rpc_error : public std::runtime_error {
 public:
  rpc_error(std::string_view method, grpc::Status status);

  [[nodiscard]] const grpc::Status& status() const noexcept { return status_; }
  [[nodiscard]] grpc::StatusCode code() const noexcept { return status_.error_code(); }

 private:
  grpc::Status status_;
};

/// A handler throws this to end its call with a status that the client is meant to see.
class rpc_rejection : public std::runtime_error {
 public:
  /// Throws `std::logic_error` for OK.
  explicit rpc_rejection(grpc::Status status);
  rpc_rejection(grpc::StatusCode code, const std::string& message) : rpc_rejection{grpc::Status{code, message}} {}

  [[nodiscard]] const grpc::Status& status() const noexcept { return status_; }

 private:
  grpc::Status status_;
};

}  // namespace heddle
