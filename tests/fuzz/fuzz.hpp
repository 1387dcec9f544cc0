#pragma once

#include <initializer_list>
#include <source_location>
#include <string_view>

namespace heddle::fuzz {

/// One parser under test. Defining it at namespace scope lists it. An exception that leaves `run` is a finding.
struct target {
  target(const char* name, std::initializer_list<std::string_view> examples, void (*run)(std::string_view input));
};

/// Aborts, which libFuzzer takes as a finding.
void require(bool holds, std::source_location site = std::source_location::current());

/// Takes the text before the first `separator` off the front of `input`, or else all of it.
std::string_view take_until(std::string_view& input, char separator);

/// Takes one byte off the front; zero if there is none.
std::size_t take_byte(std::string_view& input);

/// An error's message may hold the input, but only as printable text on one line.
bool is_one_line(std::string_view message);

}  // namespace heddle::fuzz
