#include <optional>
#include <string>
#include <system_error>

#include <heddle/sim.hpp>

#include "fuzz/feeding.hpp"
#include "io/host_and_port.hpp"

namespace heddle::fuzz {
namespace {

task<> trickle(unix_stream& stream, std::string_view input, std::size_t piece_size) {
  for (; !input.empty(); input.remove_prefix(std::min(piece_size, input.size()))) {
    co_await stream.write_all(input.substr(0, piece_size));
    co_await yield();
  }
  stream.shutdown_write();
  co_await sleep_for(std::chrono::hours::max());
}

/// What a call gave: a record, the end, or an error.
struct reading {
  std::optional<std::string> record{};
  std::errc error{};
  bool operator==(const reading&) const = default;
};

/// The plainest reading of the manual. An empty delimiter stands for `read_line`.
reading take_record(std::string_view& rest, std::string_view delimiter, std::size_t limit) {
  if (rest.empty()) return {};
  const std::string_view ending = delimiter.empty() ? "\n" : delimiter;
  const std::size_t found = rest.find(ending);
  std::string_view text = rest.substr(0, found);
  if (delimiter.empty() && text.ends_with('\r')) text.remove_suffix(1);
  if (found == std::string_view::npos && !delimiter.empty()) {
    const bool is_surely_too_long = text.size() >= limit + ending.size();
    return {.error = is_surely_too_long ? std::errc::message_size : std::errc::no_message};
  }
  if (text.size() > limit) return {.error = std::errc::message_size};
  rest.remove_prefix(found == std::string_view::npos ? rest.size() : found + ending.size());
  return {std::string{text}};
}

task<> compare_records(buffered_reader& reader, std::string_view rest, std::string_view delimiter, std::size_t limit,
                       std::size_t gap) {
  while (true) {
    reading got;
    try {
      auto next = delimiter.empty() ? reader.read_line(limit) : reader.read_until(delimiter, limit);
      got.record = co_await next;
    } catch (const std::system_error& error) {
      got.error = static_cast<std::errc>(error.code().value());
    }
    require(got == take_record(rest, delimiter, limit) && rest.starts_with(reader.buffered()));
    if (!got.record || rest.size() < gap) co_return;
    const std::string skipped = co_await reader.read_exactly(gap);
    require(rest.starts_with(skipped) && skipped.size() == gap);
    rest.remove_prefix(gap);
  }
}

const target records{"buffered_reader",
                     {"\x03\x20\x04|one\r\ntwo\nthree",
                      "\x01\x08\x01"
                      "aab|aaab.aaaabaa"},
                     [](std::string_view input) {
                       const std::size_t piece_size = take_byte(input) + 1;
                       const std::size_t limit = take_byte(input);
                       const std::size_t gap = take_byte(input) % 4;
                       const std::string_view delimiter = take_until(input, '|');
                       feed(input, piece_size, [&](buffered_reader& reader) {
                         return compare_records(reader, input, delimiter, limit, gap);
                       });
                     }};

// Neither of these looks up a name.
const target addresses{
    "host_and_port", {"127.0.0.1:80", " [::1]:65535\n", "*:http", "[::ffff:1.2.3.4]:1"}, [](std::string_view input) {
      try {
        for (const socket_address& found : detail::host_and_port{input}.numeric_addresses()) {
          require(socket_address::parse(found.to_string()) == found);
        }
      } catch (const std::system_error& refusal) {
        require(is_one_line(refusal.what()));
      }
      try {
        require(socket_address::unix_path(input).host() == input);
      } catch (const std::system_error& refusal) {
        require(is_one_line(refusal.what()));
      }
    }};

const target simulated_hosts{
    "simulated_hosts", {"10.0.0.1|10.0.0.2:80", "*|::1", "localhost|[::1]:80"}, [](std::string_view input) {
      const std::string_view one = take_until(input, '|');
      try {
        require(sim::run(1, [&] { return sim::reset_connections(one, input); }) == 0);
      } catch (const std::invalid_argument& refusal) {
        require(is_one_line(refusal.what()));
      }
    }};

}  // namespace

void feed(std::string_view input, std::size_t piece_size, const std::function<task<>(buffered_reader&)>& read) {
  static const loop io{"io"};
  auto [near, far] = unix_stream::pair();
  buffered_reader reader{near};
  block_on(io, when_any(trickle(far, input, piece_size), read(reader)));
}

}  // namespace heddle::fuzz
