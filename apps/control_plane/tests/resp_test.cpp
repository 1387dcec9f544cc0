#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "client/redis_client.hpp"
#include "resp/reply_writer.hpp"
#include "resp/request_reader.hpp"

namespace control_plane::resp {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using requests = std::vector<std::vector<std::string>>;

constexpr std::size_t at_once = std::numeric_limits<std::size_t>::max();

requests feed(request_reader& reader, std::string_view input, std::size_t piece = at_once) {
  requests found;
  while (!input.empty()) {
    const std::span<char> space = reader.space();
    const std::size_t count = input.copy(space.data(), std::min(space.size(), piece));
    input.remove_prefix(count);
    reader.commit(count);
    while (const auto next = reader.next()) found.emplace_back(next->begin(), next->end());
  }
  return found;
}

void expect_requests(std::string_view input, const requests& expected) {
  for (const std::size_t piece : {std::size_t{1}, std::size_t{7}, at_once}) {
    request_reader reader;
    EXPECT_EQ(feed(reader, input, piece), expected) << "in pieces of " << piece;
    EXPECT_FALSE(reader.mid_request());
  }
}

void expect_protocol_error(const std::string& input, const std::string& cause) {
  for (const std::size_t piece : {std::size_t{1}, at_once}) {
    request_reader reader;
    EXPECT_THAT([&] { feed(reader, input, piece); }, testing::ThrowsMessage<protocol_error>(HasSubstr(cause)));
  }
}

TEST(request_reader, reads_arrays_of_any_bytes) {
  expect_requests("*3\r\n$3\r\nSET\r\n$0\r\n\r\n$5\r\na\r\n\0b\r\n*1\r\n$4\r\nPING\r\n"s,
                  {{"SET", "", "a\r\n\0b"s}, {"PING"}});
}

TEST(request_reader, reads_inline_requests_as_people_type_them) {
  expect_requests("\xEF\xBB\xBFPING\n\r\n  set \t k   v \r\n \n*1\r\n$1\r\nx\r\nget k\n  ",
                  {{"PING"}, {"set", "k", "v"}, {"x"}, {"get", "k"}});
}

TEST(request_reader, unquotes_inline_words) {
  expect_requests(R"(a "b c" '' "\x41\n\"\\\xZ1" 'it\'s \n' k="v w")"
                  "\r\n",
                  {{"a", "b c", "", "A\n\"\\xZ1", "it's \\n", "k=v w"}});
}

TEST(request_reader, skips_empty_arrays) { expect_requests("*0\r\n*-1\r\nPING\r\n", {{"PING"}}); }

TEST(request_reader, knows_when_a_request_is_unfinished) {
  for (const char* input : {"PING", "*", "*1\r\n", "*1\r\n$4\r\nPING\r"}) {
    request_reader reader;
    EXPECT_EQ(feed(reader, input), requests{});
    EXPECT_TRUE(reader.mid_request()) << input;
  }
}

TEST(request_reader, names_what_is_malformed) {
  expect_protocol_error("*x\r\n", "invalid multibulk length");
  expect_protocol_error("*1\n", "CRLF, got '1\\x0a'");
  expect_protocol_error("*1\r\n:1\r\n", "expected '$', got ':'");
  expect_protocol_error("*1\r\n*1\r\n", "expected '$', got '*'");
  expect_protocol_error("*1\r\n$-1\r\n", "negative");
  expect_protocol_error("*1\r\n$\r\n", "invalid bulk length");
  expect_protocol_error("*1\r\n$2\r\nabc\r\n", "expected CRLF after a bulk string of 2 bytes");
  for (const char* line : {"a \"b\n", "a 'b\n", "a \"b\"c\n", "a \"b\\\n"}) expect_protocol_error(line, "unbalanced");
}

TEST(request_reader, refuses_a_declared_size_before_the_data_comes) {
  expect_protocol_error("*65537\r\n", "limit of 65536 arguments");
  expect_protocol_error("*1\r\n$33554432\r\n", "limit of 33554432 bytes");
  expect_protocol_error("*1\r\n$9223372036854775807\r\n", "limit of 33554432 bytes");
  expect_protocol_error("*1\r\n$99999999999999999999\r\n", "64-bit integer");
  expect_protocol_error("*" + std::string(40, '0'), "invalid multibulk length");
}

TEST(request_reader, limits_the_sum_of_the_arguments) {
  request_reader reader;
  feed(reader, "*2\r\n$1000\r\n" + std::string(1000, 'x') + "\r\n");
  EXPECT_THROW(feed(reader, "$33554000\r\n"), protocol_error);
}

TEST(request_reader, limits_inline_requests) {
  const std::string longest(max_inline_bytes - 1, 'x');
  expect_requests(longest + "\n", {{longest}});
  expect_protocol_error(longest + "x\n", "limit is 65536 bytes");
}

TEST(request_reader, holds_memory_only_for_what_has_arrived) {
  request_reader reader;
  feed(reader, "*1\r\n$4000000\r\n");
  EXPECT_LE(reader.space().size(), 65536U);
  EXPECT_EQ(feed(reader, std::string(4'000'000, 'x') + "\r\n").size(), 1U);
  EXPECT_LE(reader.space().size(), 65536U);
}

// Starting over at each byte would take some 10^10 steps.
TEST(request_reader, takes_the_most_arguments_byte_by_byte) {
  request_reader reader;
  const requests found = feed(reader, redis_client::encode(redis_client::words(max_arguments, "k")), 1);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].size(), max_arguments);
}

TEST(request_reader, reads_what_hiredis_writes_however_it_is_split) {
  std::mt19937 random{1};
  requests sent(100);
  std::string wire;
  for (auto& command : sent) {
    command.resize(1 + (random() % 4));
    for (std::string& word : command) {
      word.resize(random() % (random() % 20 == 0 ? 50'000 : 20));
      std::ranges::generate(word, [&] { return "\r\n*$0 "[random() % 7]; });
    }
    wire += redis_client::encode({command.begin(), command.end()});
  }
  expect_requests(wire, sent);
}

std::string written(reply_writer& replies) {
  std::string bytes = "stale";
  replies.move_to(bytes);
  return bytes;
}

TEST(reply_writer, writes_each_type) {
  reply_writer replies;
  replies.array(4);
  replies.status("OK");
  replies.integer(std::numeric_limits<std::int64_t>::min());
  replies.bulk("a\r\n");
  replies.null();
  EXPECT_EQ(written(replies), "*4\r\n+OK\r\n:-9223372036854775808\r\n$3\r\na\r\n\r\n$-1\r\n");
  EXPECT_EQ(replies.size(), 0U);
}

TEST(reply_writer, keeps_an_error_on_one_line) {
  reply_writer replies;
  replies.error("no\r\n+OK");
  EXPECT_EQ(written(replies), "-ERR no  +OK\r\n");
}

TEST(reply_writer, quotes_a_clients_text_short_and_printable) {
  EXPECT_EQ(quote("a\r\x1b\xff"), R"('a\x0d\x1b\xff')");
  EXPECT_EQ(quote(std::string(1000, 'x')), "'" + std::string(128, 'x') + "...'");
}

}  // namespace
}  // namespace control_plane::resp
