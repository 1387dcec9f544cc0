#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include <heddle/core/chaos.hpp>

#include "core/chaos_settings.hpp"
#include "exec/cpus.hpp"
#include "fuzz/fuzz.hpp"
#include "observe/stack_sample.hpp"
#include "observe/stall_advice.hpp"

namespace heddle::fuzz {
namespace {

/// Stands for `/`.
class scratch_root {
 public:
  scratch_root() {
    std::filesystem::create_directories(path / "proc/self");
    std::filesystem::create_directories(path / "cg/a");
  }
  scratch_root(const scratch_root&) = delete;
  ~scratch_root() { std::filesystem::remove_all(path); }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("heddle-fuzz-" + std::to_string(::getpid()));
};

const target cgroup_files{
    "cgroup_files",
    {"30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n|0::/a\n|max 100000\n|150000 100000\n",
     "30 20 0:26 /a /cg rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n|4:cpu,cpuacct:/a\n|||200000\n|100000\n",
     "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n|0::/\n|9223372036854775807 100000\n"},
    [](std::string_view input) {
      static const scratch_root root;
      if (input.substr(0, input.find('|')).contains("..")) return;  // It would leave the root.
      for (const char* const name : {"proc/self/mountinfo", "proc/self/cgroup", "cg/cpu.max", "cg/a/cpu.max",
                                     "cg/cpu.cfs_quota_us", "cg/cpu.cfs_period_us"}) {
        std::ofstream{root.path / name} << take_until(input, '|');
      }
      require(detail::cgroup_cpu_quota(root.path) != 0);
    }};

const target proc_syscall{"proc_syscall",
                          {"running\n", "-1 0x7ffd0 0x4010\n", "0 0x3 0x7f00 0x1 0x0 0x0 0x0 0x7ffd0 0x4010\n"},
                          [](std::string_view input) {
                            const auto state = detail::blocked_thread_state::parse(std::string{input});
                            if (!state) return;
                            stall report;
                            report.cause = stall_cause::blocked;
                            detail::explain(report, state->system_call);
                            require(!report.advice.empty());
                          }};

const target chaos_lists{
    "chaos_lists", {"node.beat=100:5000, *=0:50,", "Service/Method=-1:25:25"}, [](std::string_view input) {
      try {
        for (const detail::chaos_entry& entry : detail::parse_chaos_list("the list", input, "advice")) {
          require(!entry.name.empty() && !entry.fields.empty());
        }
        chaos::set_delays(input);
      } catch (const std::invalid_argument& refusal) {
        require(is_one_line(refusal.what()));
      }
      chaos::clear_delays();
    }};

}  // namespace
}  // namespace heddle::fuzz
