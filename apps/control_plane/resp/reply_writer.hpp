#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace control_plane::resp {

/// A client's text, made fit for an error message: in single quotes, cut short, and with unprintable bytes as \xHH.
std::string quote(std::string_view text);

/// Collects RESP2 replies.
class reply_writer {
 public:
  /// `text` is the server's own and holds no line end.
  void status(std::string_view text);
  /// Line ends in `message` become spaces, so it cannot be taken for a second reply.
  void error(std::string_view message);
  void integer(std::int64_t value) { header(':', value); }
  void bulk(std::string_view bytes);
  void null() { header('$', -1); }
  /// The next `count` replies are its elements.
  void array(std::size_t count) { header('*', static_cast<std::int64_t>(count)); }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  /// Moves what has been collected into `target`, and takes over its memory for what follows.
  void move_to(std::string& target);

 private:
  void header(char type, std::int64_t value);

  std::string bytes_;
};

}  // namespace control_plane::resp
