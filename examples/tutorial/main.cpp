// The tutorial's server. It runs until it is signalled, so the packaging tests build it from the page and drive it.
// snippet: includes
#include <csignal>
#include <iostream>
#include <map>
#include <string>

#include <heddle/heddle.hpp>

using namespace std::chrono_literals;
// end snippet

// snippet: module
class line_counter {
 public:
  int add(const std::string& line) { return ++counts_[line]; }

 private:
  std::map<std::string, int> counts_;
};
// end snippet

// snippet: connection
heddle::task<> converse(heddle::tcp_stream client, heddle::module_ref<line_counter> counter) {
  client.set_idle_timeout(5min);
  heddle::buffered_reader lines{client};
  while (const auto line = co_await lines.read_line()) {
    const int count = co_await counter.call("count.add", &line_counter::add, *line);
    co_await client.write_all(*line, ": ", std::to_string(count), "\n");
  }
}
// end snippet

// snippet: main
int main(int argc, char** argv) try {
  heddle::signal_set stop{SIGINT, SIGTERM};
  heddle::loop state{"state"};
  const heddle::owned<line_counter> counter{state};
  heddle::loop_pool net{"net", 2};

  auto listener = heddle::tcp_listener::bind(argc > 1 ? argv[1] : "127.0.0.1:7000");
  std::cout << "listening on " << listener.local_address().to_string() << '\n' << std::flush;

  const auto handler = [&](heddle::tcp_stream client) { return converse(std::move(client), counter.ref()); };
  auto serving = heddle::serve(net, std::move(listener), handler, {.drain_timeout = 5s, .drain_ends_reads = true});
  heddle::block_on(net[0], heddle::when_any(std::move(serving), stop.next()));

  std::cout << heddle::to_table(state.stats());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
// end snippet
