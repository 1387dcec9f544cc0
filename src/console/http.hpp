#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <httplib.h>

#include <heddle/io/buffered_reader.hpp>

namespace heddle::detail::web {

/// Ends a request with this status, and the message as its text.
class http_error : public std::runtime_error {
 public:
  http_error(int code, const std::string& message) : runtime_error{message}, status{code} {}
  int status;
};

struct reply {
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  int status = 200;
  httplib::Headers headers{};
};

inline constexpr std::size_t max_head_size = std::size_t{16} * 1024;
inline constexpr std::size_t max_body_size = 1024;

[[nodiscard]] std::string lower_case(std::string_view text);

/// Turns bytes into requests and replies into bytes, for one thread.
///
/// cpp-httplib does the parsing and formatting, in memory. Its own socket code is no fit guest: it shares the port
/// through SO_REUSEPORT, leaks connections into child processes, polls idle ones, fails on descriptors above 1023, and
/// limits neither the size nor the duration of a request's head.
class http_codec {
 public:
  http_codec();
  ~http_codec();

  /// Empty if the client leaves without asking. A form in the body joins the query's parameters. Throws `http_error`.
  task<std::optional<httplib::Request>> read(buffered_reader& client);
  /// The reply says that the connection closes.
  [[nodiscard]] std::string format(reply answer, bool is_head_only);

 private:
  class engine;
  std::unique_ptr<engine> engine_;
};

}  // namespace heddle::detail::web
