#include "resp/words.hpp"

#include <charconv>

namespace control_plane::resp {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";  // Starts a file of commands saved on Windows.

char take(std::string_view& rest) {
  const char first = rest.front();
  rest.remove_prefix(1);
  return first;
}

// Takes what follows a backslash between double quotes.
char take_escape(std::string_view& rest) {
  const char kind = take(rest);
  if (kind == 'x' && rest.size() >= 2) {
    unsigned char byte = 0;
    const std::string_view digits = rest.substr(0, 2);
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr == digits.data() + digits.size()) {
      rest.remove_prefix(digits.size());
      return static_cast<char>(byte);
    }
  }
  const std::size_t control = std::string_view{"nrtba"}.find(kind);
  return control == std::string_view::npos ? kind : "\n\r\t\b\a"[control];
}

// Copies up to the closing quote, which must end the word.
bool take_quoted(char quote, std::string_view& rest, char*& out) {
  while (!rest.empty()) {
    char c = take(rest);
    if (c == quote) return rest.empty() || is_blank(rest.front());
    if (c == '\\' && quote == '"' && !rest.empty()) {
      c = take_escape(rest);
    } else if (c == '\\' && rest.starts_with(quote)) {
      c = take(rest);
    }
    *out++ = c;
  }
  return false;
}

}  // namespace

bool split_words(std::span<char> line, std::vector<std::string_view>& words) {
  std::string_view rest{line.data(), line.size()};
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());

  char* out = line.data();  // Never passes `rest`: no word is longer than its spelling.
  while (true) {
    while (!rest.empty() && is_blank(rest.front())) rest.remove_prefix(1);
    if (rest.empty()) return true;

    char* const word = out;
    while (!rest.empty() && !is_blank(rest.front())) {
      const char c = take(rest);
      if (c != '"' && c != '\'') {
        *out++ = c;
      } else if (!take_quoted(c, rest, out)) {
        return false;
      }
    }
    words.emplace_back(word, out);
  }
}

}  // namespace control_plane::resp
