#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct redisContext;

namespace control_plane {

/// A blocking connection to a loopback port, through hiredis.
///
/// Replies come as text: strings, errors and numbers as they are, a null as "(nil)", an array as "[a, b]", and the
/// end of the stream as "(closed)". Any other failure throws, and so does a minute without progress.
class redis_client {
 public:
  using words = std::vector<std::string_view>;
  static constexpr std::string_view closed = "(closed)";

  explicit redis_client(int port);

  /// A command as it goes on the wire.
  static std::string encode(const words& command);

  void send(std::string_view bytes);
  std::string receive();
  std::string call(const words& command);

  [[nodiscard]] int descriptor() const;

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace control_plane
