#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <heddle/heddle.hpp>

namespace heddle::testing {

inline task<std::string> read_to_end(stream_socket& stream) {
  std::string all;
  std::vector<char> buffer(65536);
  while (const std::size_t count = co_await stream.read_some(buffer)) all.append(buffer.data(), count);
  co_return all;
}

inline task<> echo(stream_socket stream) {
  std::array<char, 4096> buffer{};
  while (const std::size_t count = co_await stream.read_some(buffer)) co_await stream.write_all({buffer.data(), count});
}

}  // namespace heddle::testing
