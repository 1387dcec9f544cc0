// HEDDLE_FUZZ_TARGET picks the parser, whose examples are written into the folder HEDDLE_FUZZ_CORPUS. With no target
// the program lists them.
#include "fuzz/fuzz.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <heddle/observe/stall.hpp>

namespace heddle::fuzz {
namespace {

struct listed_target {
  std::vector<std::string_view> examples;
  void (*run)(std::string_view);
};

std::map<std::string, listed_target>& targets() {
  static std::map<std::string, listed_target> all;
  return all;
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace

target::target(const char* name, std::initializer_list<std::string_view> examples, void (*run)(std::string_view)) {
  targets()[name] = {examples, run};
}

void require(bool holds, std::source_location site) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold\n", site.file_name(), site.line());
  std::abort();
}

std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view taken = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(taken.size() + 1, input.size()));
  return taken;
}

std::size_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

bool is_one_line(std::string_view message) {
  return std::ranges::none_of(message, [](unsigned char letter) { return letter < ' '; });
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const name = std::getenv("HEDDLE_FUZZ_TARGET");
  if (name == nullptr || !targets().contains(name)) {
    for (const auto& each : targets()) fmt::print("{}\n", each.first);
    std::exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  chosen = targets().at(name).run;
  if (const char* const corpus = std::getenv("HEDDLE_FUZZ_CORPUS")) {
    for (int number = 0; const std::string_view example : targets().at(name).examples) {
      std::ofstream{std::filesystem::path{corpus} / fmt::format("example-{}", ++number)} << example;
    }
  }
  set_stall_threshold(std::chrono::hours::max());
  return 0;
}
// NOLINTEND(concurrency-mt-unsafe)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace heddle::fuzz
