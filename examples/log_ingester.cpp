// A log ingester: lines come in over TCP, are parsed on a pool, and are written to SQLite in batches. When a client
// ends its stream it is told how many lines were accepted, and none of those is lost on SIGTERM.
//
// It runs its own clients against a writer that is made slow, and sends itself that signal while the queues are full.
// The one optional argument is the number of lines for each client.

#include <sqlite3.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cctype>
#include <charconv>
#include <chrono>
#include <csignal>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;

namespace {

struct entry {
  std::string level;
  std::string text;
};

/// "warn: disk is full" has a level. A line of any other form is kept whole, with none.
entry parse(std::string line) {
  const std::size_t colon = line.find(": ");
  if (colon == std::string::npos || line.find(' ') < colon) return {{}, std::move(line)};
  entry parsed{line.substr(0, colon), line.substr(colon + 2)};
  for (char& letter : parsed.level) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return parsed;
}

/// Every call blocks.
class log_store {
 public:
  /// An empty path makes a temporary file.
  explicit log_store(const char* path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(path, &opened);
    database_.reset(opened);
    check(status);
    execute("PRAGMA cache_size = 64; CREATE TABLE IF NOT EXISTS log (level TEXT, text TEXT)");
  }

  void append(const std::vector<entry>& batch) {
    const statement insert = prepare("INSERT INTO log VALUES (?, ?)");
    execute("BEGIN");
    for (const entry& each : batch) {
      check(sqlite3_bind_text(insert.get(), 1, each.level.data(), static_cast<int>(each.level.size()), nullptr));
      check(sqlite3_bind_text(insert.get(), 2, each.text.data(), static_cast<int>(each.text.size()), nullptr));
      check(sqlite3_step(insert.get()), SQLITE_DONE);
      check(sqlite3_reset(insert.get()));
    }
    execute("COMMIT");
  }

  std::size_t size() {
    const statement count = prepare("SELECT count(*) FROM log");
    check(sqlite3_step(count.get()), SQLITE_ROW);
    return static_cast<std::size_t>(sqlite3_column_int64(count.get(), 0));
  }

 private:
  using statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  void check(int status, int expected = SQLITE_OK) const {
    if (status != expected) throw std::runtime_error{sqlite3_errmsg(database_.get())};
  }
  void execute(const char* sql) { check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr)); }
  statement prepare(const char* sql) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr));
    return {prepared, sqlite3_finalize};
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

// snippet: intake
heddle::task<> accept_lines(heddle::tcp_stream client, heddle::sender<std::string> lines) {
  heddle::buffered_reader reader{client};
  std::size_t accepted = 0;
  while (auto line = co_await reader.read_line()) {
    if (!co_await lines.send(std::move(*line))) break;  // While this waits, TCP holds the client back.
    ++accepted;
  }
  const std::string receipt = std::to_string(accepted) + "\n";
  co_await client.write_all(receipt);
}

/// Its end drops the last sender, and that is the end of the pipeline's input.
heddle::task<> listen(heddle::tcp_listener listener, heddle::sender<std::string> lines, heddle::signal_set& stop) {
  const heddle::executor here = heddle::executor::current();
  const auto handler = [&](heddle::tcp_stream client) { return accept_lines(std::move(client), lines); };
  const heddle::serve_options options{.max_connections = 1000, .drain_timeout = 30s, .drain_ends_reads = true};
  co_await heddle::when_any(heddle::serve(here, std::move(listener), handler, options), stop.next());
}
// end snippet

heddle::task<std::size_t> send_lines(heddle::socket_address ingester, std::size_t count) {
  heddle::tcp_stream stream = co_await heddle::tcp_stream::connect(ingester);
  for (std::size_t sent = 0; sent < count;) {
    std::string chunk;
    for (; sent < count && chunk.size() < 4096; ++sent) chunk += "INFO: request " + std::to_string(sent) + " done\r\n";
    co_await stream.write_all(chunk);
  }
  stream.shutdown_write();
  heddle::buffered_reader replies{stream};
  co_return std::stoul((co_await replies.read_line()).value());
}

heddle::task<std::size_t> send_then_terminate(heddle::socket_address ingester, std::size_t count) {
  const auto [first, second] = co_await heddle::when_all(send_lines(ingester, count), send_lines(ingester, count));
  kill(getpid(), SIGTERM);  // Not `raise`, which aims at this thread, where signals are blocked.
  co_return first + second;
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t count = 10'000;
  if (const std::string_view text = argc > 1 ? argv[1] : ""; !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc{} || end != text.end()) {
      std::cerr << "'" << text << "' is not a number of lines\n";
      return 2;
    }
  }

  heddle::signal_set stop{SIGTERM, SIGINT};
  const heddle::loop io{"io"};
  const heddle::pool cpu{"cpu", {.threads = 2}};
  log_store store{""};
  const auto write = [&](const std::vector<entry>& batch) {
    std::this_thread::sleep_for(5ms);  // A slow disk.
    store.append(batch);
  };

  // snippet: stages
  auto [lines, received] = heddle::channel<std::string>(1024, "ingest.lines");
  const heddle::pipeline stages = heddle::pipeline::from(std::move(received))
                                      .filter("skip-blank", [](const std::string& line) { return !line.empty(); })
                                      .map("parse", parse, {.on = cpu, .concurrency = 2})
                                      .batch("batch", 500, 50ms)
                                      .for_each("write", write, {.dedicated_thread = true});
  // end snippet

  auto listener = heddle::tcp_listener::bind("127.0.0.1:0");
  auto clients = heddle::spawn(io, send_then_terminate(listener.local_address(), count));
  heddle::block_on(io, heddle::when_all(stages.run(), listen(std::move(listener), std::move(lines), stop)));

  const std::size_t accepted = clients.get();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << to_table(stages.stats()) << accepted << " lines accepted, " << store.size() << " stored, peak memory "
            << usage.ru_maxrss << " KiB\n";
  return accepted == 2 * count && store.size() == accepted ? 0 : 1;
}
