#include "faults/sweep.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "io/io_fixture.hpp"
#include "support/forked_child.hpp"

namespace heddle::fault_tests {
namespace {

struct fault {
  resource scarce;
  long spared;
  long length;
};

/// For the last words of a run that calls `std::terminate`.
constinit fault present_fault{};

std::string to_string(const fault& tried) {
  const char* const refused = shortage::first_refused();
  return fmt::format("{} refused after {} requests, {} in a row", refused != nullptr ? refused : "nothing",
                     tried.spared, tried.length);
}

bool has_victim_threads() {
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{thread.path() / "comm"} >> name;
    if (name.starts_with("victim")) return true;
  }
  return false;
}

/// Gives the complaint, if any.
const char* play_under(const fault& tried, const scenario& play) {
  present_fault = tried;
  witness seen;
  {
    const shortage scarcity{tried.scarce, tried.spared, tried.length};
    try {
      const subscription errors = on_error([&](const failure& event) { seen.receive(event.error); });
      try {
        play(seen);
      } catch (...) {
        seen.receive(std::current_exception());
      }
    } catch (const std::bad_alloc&) {  // From subscribing.
    }
  }
  seen.require(shortage::first_refused() != nullptr || !seen.has_seen_an_error(), "it failed with nothing refused");
  return seen.complaint();
}

constexpr fault no_fault{resource::memory, 0, 0};

/// `attempt` gives false once the shortage comes too late to refuse anything.
void for_each_fault(std::initializer_list<long> lengths, const std::function<bool(const fault&)>& attempt) {
  std::set_terminate([] {
    static_cast<void>(std::fprintf(stderr, "std::terminate, with %s refused after %ld requests\n",
                                   shortage::first_refused(), present_fault.spared));
    std::abort();
  });
  long points = 0;
  for (const resource scarce : {resource::memory, resource::threads, resource::system_calls}) {
    for (const long length : lengths) {
      for (fault next{scarce, 0, length}; !::testing::Test::HasFailure() && attempt(next); ++next.spared) ++points;
    }
  }
  EXPECT_GT(points, 0);
  fmt::print("{} points\n", points);
}

}  // namespace

void witness::receive(const std::exception_ptr& error) noexcept {
  has_seen_an_error_ = true;
  try {
    std::rethrow_exception(error);
  } catch (const std::system_error& failure) {
    require(std::string_view{failure.what()}.contains(": "), "an error does not name the action");
    require(failure.code() != std::errc::invalid_argument, "an error blames the caller's input");
  } catch (const std::bad_alloc&) {
  } catch (const executor_stopped&) {
  } catch (const task_cancelled&) {
  } catch (const module_gone&) {
  } catch (...) {
    require(false, "an exception has nothing to do with the shortage");
  }
}

void sweep(const scenario& play) {
  ASSERT_STREQ(play_under(no_fault, play), nullptr);
  const std::ptrdiff_t descriptors = io_tests::open_descriptor_count();
  for_each_fault({1, 4}, [&](const fault& tried) {
    EXPECT_STREQ(play_under(tried, play), nullptr) << to_string(tried);
    EXPECT_TRUE(testing::eventually([&] { return io_tests::open_descriptor_count() <= descriptors; }))
        << "a descriptor is left; " << to_string(tried);
    return shortage::first_refused() != nullptr;
  });
  EXPECT_TRUE(testing::eventually([] { return !has_victim_threads(); }));
}

void sweep_new_processes(const scenario& play) {
  constexpr int survived = 40;
  constexpr int was_spared = 41;
  for_each_fault({1}, [&](const fault& tried) {
    const int status = testing::status_of_child([&] {
      const char* complaint = play_under(tried, play);
      const bool has_refused = shortage::first_refused() != nullptr;
      const std::string description = to_string(tried);
      if (complaint == nullptr) complaint = play_under(no_fault, play);
      if (complaint == nullptr && testing::status_of_child([] { return 0; }) != 0) complaint = "it cannot fork";
      if (complaint == nullptr) return has_refused ? survived : was_spared;
      fmt::print(stderr, "{}: {}\n", description, complaint);
      return 1;
    });
    EXPECT_THAT(status, ::testing::AnyOf(survived, was_spared)) << "after " << tried.spared << " requests";
    return status == survived;
  });
}

}  // namespace heddle::fault_tests
