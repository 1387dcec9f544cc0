#include <heddle/grpc/methods.hpp>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace heddle {

void rpc_methods::add(detail::rpc::binding made, const executor& where) {
  const auto is_same = [&](const detail::rpc::binding& each) { return each.method->path == made.method->path; };
  if (std::ranges::any_of(bindings_, is_same)) {
    throw std::invalid_argument{fmt::format("heddle: {} is bound twice", made.method->name())};
  }
  made.places.push_back(where);
  bindings_.push_back(std::move(made));
}

void rpc_methods::add(detail::rpc::binding made, const loop_pool& where) {
  for (std::size_t i = 1; i < where.size(); ++i) made.places.push_back(where[i]);
  add(std::move(made), where[0]);
}

void rpc_methods::add(grpc::StatusCode code, detail::rpc::exposure translate) {
  if (code == grpc::OK) throw std::invalid_argument{"heddle: an exception cannot be exposed with the status OK"};
  exposures_.push_back(std::move(translate));
}

}  // namespace heddle
