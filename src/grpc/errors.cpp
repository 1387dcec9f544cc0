#include <heddle/grpc/errors.hpp>

#include <utility>

#include <fmt/format.h>

#include <heddle/core/errors.hpp>

#include "observe/rpc_log.hpp"

namespace heddle {

std::string_view rpc_code_name(grpc::StatusCode code) noexcept {
  const auto index = static_cast<std::size_t>(code);
  return index < detail::rpc_code_names.size() ? detail::rpc_code_names[index] : "UNKNOWN";
}

// The message is the peer's, so it is quoted.
rpc_error::rpc_error(std::string_view method, grpc::Status status)
    : runtime_error{
          fmt::format("{} ended with {}: {:?}", method, rpc_code_name(status.error_code()), status.error_message())},
      status_{std::move(status)} {}

rpc_rejection::rpc_rejection(grpc::Status status) : runtime_error{status.error_message()}, status_{std::move(status)} {
  if (status_.ok()) detail::throw_misuse("an rpc_rejection cannot have the status OK; return a reply instead");
}

}  // namespace heddle
