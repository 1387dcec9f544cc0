#pragma once

#include <functional>
#include <string_view>

#include <heddle/heddle.hpp>

#include "fuzz/fuzz.hpp"

namespace heddle::fuzz {

/// Runs `read` on a stream that gives `input`, `piece_size` bytes at a time, and then ends.
void feed(std::string_view input, std::size_t piece_size, const std::function<task<>(buffered_reader&)>& read);

}  // namespace heddle::fuzz
