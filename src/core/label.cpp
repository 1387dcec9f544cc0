#include <heddle/core/label.hpp>

#include <set>

#include <fmt/format.h>

#include "core/process_wide.hpp"

namespace heddle {
namespace {

class name_table {
 public:
  const char* intern(std::string_view text) {
    const spin_lock::guard guard{lock};
    if (const auto found = names_.find(text); found != names_.end()) return found->c_str();
    if (names_.size() == label::max_interned) return label::overflow_name.data();
    return names_.emplace(text).first->c_str();
  }

  spin_lock lock;

 private:
  std::set<std::string, std::less<>> names_;
};

/// Cuts between UTF-8 characters.
std::string_view shortened(std::string_view text) {
  if (text.size() <= label::max_length) return text;
  std::size_t length = label::max_length;
  while (length != 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
  return text.substr(0, length);
}

}  // namespace

label::label(std::string_view text) : key_{detail::process_wide<name_table>().intern(shortened(text))} {}

std::string label::text() const {
  if (key_ == nullptr) return "(unnamed)";
  if ((key() & site_tag) == 0) return key_;
  const auto site = std::bit_cast<std::source_location>(key() & ~site_tag);
  const std::string_view path = site.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), site.line());
}

}  // namespace heddle
