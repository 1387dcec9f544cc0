#include <heddle/grpc.hpp>

int main() {
  const heddle::rpc_server server{heddle::rpc_methods{}};
  const heddle::rpc_rejection refusal{grpc::StatusCode::NOT_FOUND, "no such key"};
  return server.port() != 0 && refusal.status().error_message() == "no such key" ? 0 : 1;
}
