#pragma once

#include <chrono>
#include <iterator>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace heddle::detail {

/// Three figures and a unit.
std::string readable(std::chrono::nanoseconds length);
/// With control characters escaped, so that a name cannot break a line.
std::string escaped(const std::string& name);
/// A symbol or a type's name as it is written in C++.
std::string demangled(const char* name);

template <class... Args>
void append(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  fmt::format_to(std::back_inserter(text), format, std::forward<Args>(args)...);
}

}  // namespace heddle::detail
