#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "fuzz/fuzz.hpp"
#include "modules/kv_shard.hpp"
#include "modules/refusal.hpp"
#include "modules/task_manager.hpp"
#include "resp/request_reader.hpp"

namespace heddle::fuzz {
namespace {

struct conversation {
  std::vector<std::vector<std::string>> requests;
  bool is_refused = false;
  bool operator==(const conversation&) const = default;
};

conversation read_requests(std::string_view input, std::size_t piece_size) {
  conversation heard;
  control_plane::resp::request_reader reader;
  try {
    while (!input.empty()) {
      const std::span<char> space = reader.space();
      const std::size_t count = input.copy(space.data(), std::min(space.size(), piece_size));
      require(count != 0);
      input.remove_prefix(count);
      reader.commit(count);
      while (const auto request = reader.next()) {
        require(!request->empty());
        heard.requests.emplace_back(request->begin(), request->end());
      }
    }
  } catch (const control_plane::resp::protocol_error& refusal) {
    require(is_one_line(refusal.what()));
    heard.is_refused = true;
  }
  return heard;
}

const target resp_requests{"resp_requests",
                           {"\x01*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*0\r\n", "\x05set \"a\\x41\\n\" 'it\\'s'\r\n\nping\n"},
                           [](std::string_view input) {
                             const std::size_t piece_size = take_byte(input) + 1;
                             require(read_requests(input, piece_size) == read_requests(input, input.size()));
                           }};

std::string folded(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

const target task_patterns{"task_patterns",
                           {"node-?*[a-r]un|train on node-5 running", "TRAIN|a train", "[[:alpha:]][!x]|ab"},
                           [](std::string_view input) {
                             const std::string pattern{take_until(input, '|')};
                             try {
                               control_plane::task_manager tasks{0};
                               tasks.add(std::string{input});
                               const bool matches = tasks.query(pattern).count == 1;
                               const bool is_literal = pattern.find_first_of("*?[") == std::string::npos;
                               require(!is_literal || matches == (folded(input).contains(folded(pattern))));
                             } catch (const control_plane::refusal&) {
                             }
                           }};

const target stored_integers{
    "stored_integers", {"41", "-1", "9223372036854775807"}, [](std::string_view input) {
      using operation = control_plane::kv_operation;
      static control_plane::kv_shard shard;
      operation set{operation::verb::set, "key", input};
      operation increment{operation::verb::increment, "key"};
      shard.apply(set);
      shard.apply(increment);
      require(increment.failure != operation::fault::none || std::to_string(increment.number - 1) == input);
    }};

}  // namespace
}  // namespace heddle::fuzz
