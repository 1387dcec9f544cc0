#include <fcntl.h>
#include <sys/stat.h>

#include <optional>

#include "io/io_fixture.hpp"

namespace heddle::io_tests {
namespace {

class BufferedReader : public io_fixture {
 protected:
  std::optional<std::string> until(std::string_view delimiter, std::size_t limit = 100) {
    return block_on(io, reader.read_until(delimiter, limit));
  }
  std::optional<std::string> line(std::size_t limit = 100) { return block_on(io, reader.read_line(limit)); }

  std::pair<unix_stream, unix_stream> ends = unix_stream::pair();
  unix_stream& sender = ends.first;
  buffered_reader reader{ends.second};
};

TEST_F(BufferedReader, SplitsRecordsOfEachKind) {
  run(write_and_finish(sender, "one\r\ntwo\n\nthree--12345678last"));
  EXPECT_EQ(line(), "one");
  EXPECT_EQ(line(), "two");
  EXPECT_EQ(line(), "");
  EXPECT_EQ(until("--"), "three");
  EXPECT_EQ(block_on(io, reader.read_exactly(2)), "12");
  std::string three(3, ' ');
  run(reader.read_exactly(three));
  EXPECT_EQ(three, "345");
  EXPECT_EQ(block_on(io, reader.read_some(three)), 3U);
  EXPECT_EQ(three, "678");
  EXPECT_EQ(line(), "last");
  EXPECT_EQ(line(), std::nullopt);
  EXPECT_EQ(until("--"), std::nullopt);
}

TEST_F(BufferedReader, TimeoutsLoseNothingEvenInsideADelimiter) {
  for (const char byte : std::string_view{"a<b<<e"}) {
    write(sender, {&byte, 1});
    EXPECT_THROW(block_on(io, with_timeout(1ms, reader.read_until("<end>"))), timed_out);
    EXPECT_THROW(block_on(io, with_timeout(1ms, reader.read_exactly(100))), timed_out);
  }
  auto record = start(reader.read_until("<end>", 4));
  for (const char* piece : {"n", "d", ">rest"}) write(sender, piece);
  EXPECT_EQ(record.get(), "a<b<");
  EXPECT_EQ(reader.buffered(), "rest");
}

TEST_F(BufferedReader, LimitIsExactAndARefusalConsumesNothing) {
  write(sender, "12345\r\n");
  EXPECT_THAT([&] { line(4); }, FailsWith(std::errc::message_size, "limit of 4 bytes"));
  EXPECT_EQ(line(5), "12345");
}

TEST_F(BufferedReader, RefusesAnEndlessRecordEarly) {
  const std::string endless(large, 'x');
  auto writer = spawn(io, sender.write_all(endless));
  EXPECT_THAT([&] { until("\n", 10000); }, FailsWith(std::errc::message_size, "limit"));
  EXPECT_LT(reader.buffered().size(), 30000U);
  io.stop();
}

TEST_F(BufferedReader, AnEndInsideARecordIsAnErrorThatKeepsTheBytes) {
  run(write_and_finish(sender, "part"));
  EXPECT_THAT([&] { until(";"); }, FailsWith(std::errc::no_message, "ended before the delimiter \";\""));
  EXPECT_THAT([&] { block_on(io, reader.read_exactly(SIZE_MAX)); }, FailsWith(std::errc::no_message, "after 4 of"));
  EXPECT_EQ(reader.buffered(), "part");
  EXPECT_FALSE(block_on(io, reader.fill()));
}

TEST_F(BufferedReader, CarriesRecordsOfEverySize) {
  const std::string data = pattern(large);
  auto writer = spawn(io, write_and_finish(sender, data));
  for (std::size_t at = 0, size = 1; at < large; at += size, size = size * 3 % 700001) {
    ASSERT_TRUE(block_on(io, reader.read_exactly(std::min(size, large - at))) == data.substr(at, size));
  }
  writer.get();
}

TEST_F(BufferedReader, NamesMisuse) {
  EXPECT_THROW(until(""), std::invalid_argument);
  EXPECT_THROW(reader.consume(1), std::out_of_range);
  auto first = start(reader.read_line());
  EXPECT_THAT([&] { line(); }, throws_with<std::logic_error>("two tasks"));
  write(sender, "unharmed\n");
  EXPECT_EQ(first.get(), "unharmed");
}

class File : public io_fixture {
 protected:
  file open(file_mode mode) { return block_on(io, file::open(path, mode)); }
  std::string contents() { return block_on(io, read_file(path)); }

  temporary_folder folder;
  std::string path = folder / "file";
};

TEST_F(File, IsWrittenAndReadWhole) {
  const std::string data = pattern(large);
  run(write_file(path, data));
  EXPECT_TRUE(block_on(io, read_file(path, large)) == data);
  run(write_file(path, ""));
  EXPECT_EQ(contents(), "");
  EXPECT_THAT(block_on(io, read_file("/proc/self/status")), HasSubstr("Threads:"));
}

TEST_F(File, OverTheLimitIsRefused) {
  run(write_file(path, "12345"));
  EXPECT_THAT([&] { block_on(io, read_file(path, 4)); }, FailsWith(std::errc::file_too_large, path));
  EXPECT_THAT([&] { block_on(io, read_file("/dev/zero", 100000)); }, FailsWith(std::errc::file_too_large, "100000"));
}

TEST_F(File, HasAPositionThatOffsetsLeaveAlone) {
  file data = open(file_mode::create_new);
  EXPECT_EQ(::fcntl(data.native_handle(), F_GETFD), FD_CLOEXEC);
  run(data.write_all("abc"));
  run(data.write_at(3, "defgh"));
  run(data.resize(6));
  run(data.sync());
  EXPECT_EQ(block_on(io, data.size()), 6U);

  std::string buffer(8, '.');
  EXPECT_EQ(block_on(io, data.read_at(1, buffer)), 5U);
  EXPECT_EQ(buffer, "bcdef...");
  EXPECT_EQ(block_on(io, data.read_some(buffer)), 3U);
  EXPECT_EQ(buffer, "defef...");
  EXPECT_EQ(block_on(io, data.read_some(buffer)), 0U);
  run(data.close());
  EXPECT_THROW(run(data.sync()), std::logic_error);
}

TEST_F(File, ModesKeepOrEmptyIt) {
  run(open(file_mode::write).write_all("one"));
  run(open(file_mode::append).write_all("two"));
  run(open(file_mode::read_write).write_all("O"));
  EXPECT_THAT([&] { run(open(file_mode::append).write_at(0, "x")); },
              FailsWith(std::errc::invalid_argument, "open to append"));
  EXPECT_EQ(contents(), "Onetwo");
  open(file_mode::write);
  EXPECT_EQ(contents(), "");
}

TEST_F(File, ErrorsNameTheActionAndThePath) {
  const std::string quoted = '"' + path + '"';
  EXPECT_THAT([&] { contents(); }, FailsWith(std::errc::no_such_file_or_directory, "open " + quoted));
  open(file_mode::create_new);
  EXPECT_THAT([&] { open(file_mode::create_new); }, FailsWith(std::errc::file_exists, "open " + quoted));
  EXPECT_THAT([&] { run(open(file_mode::read).write_all("x")); },
              FailsWith(std::errc::bad_file_descriptor, "write " + quoted));
  EXPECT_THAT([&] { run(write_file(path + '\0' + "x", "")); }, FailsWith(std::errc::invalid_argument, "open"));
}

TEST_F(File, WritingToABrokenPipeFailsWithoutSigpipe) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  const int reading_end = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  file pipe = open(file_mode::write);
  ::close(reading_end);
  EXPECT_THAT([&] { run(pipe.write_all("x")); }, FailsWith(std::errc::broken_pipe, path));
}

}  // namespace
}  // namespace heddle::io_tests
