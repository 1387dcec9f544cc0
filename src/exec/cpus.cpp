#include "exec/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#include <heddle/exec/cpus.hpp>

#include "core/affinity.hpp"
#include "core/simulation.hpp"

namespace heddle {
namespace detail {
namespace {

namespace fs = std::filesystem;

bool lists_cpu(const std::string& comma_separated) { return ("," + comma_separated + ",").contains(",cpu,"); }

/// This process's group in the version 2 hierarchy, or in the version 1 hierarchy with the cpu controller.
std::optional<fs::path> own_cgroup(const fs::path& root, bool is_version_2) {
  std::ifstream groups{root / "proc/self/cgroup"};
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

std::optional<std::size_t> quota_in(const fs::path& group, bool is_version_2) {
  std::int64_t quota = 0;  // No limit is "max" or -1.
  std::int64_t period = 0;
  if (is_version_2) {
    std::ifstream{group / "cpu.max"} >> quota >> period;
  } else {
    std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
    std::ifstream{group / "cpu.cfs_period_us"} >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return ((quota - 1) / period) + 1;
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const fs::path& root) {
  std::optional<std::size_t> tightest;
  std::ifstream mounts{root / "proc/self/mountinfo"};
  // proc_pid_mountinfo(5): ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAGS...] - TYPE SOURCE SUPER-OPTIONS
  for (std::string line; std::getline(mounts, line);) {
    std::string skipped;
    std::string mounted_group;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream{line} >> skipped >> skipped >> skipped >> mounted_group >> mount_point;
    std::istringstream{line.substr(line.find(" - ") + 1)} >> skipped >> type >> skipped >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && (type != "cgroup" || !lists_cpu(options))) continue;
    const auto own = own_cgroup(root, is_version_2);
    if (!own) continue;

    fs::path group = root / fs::path{mount_point}.relative_path();
    for (const fs::path& part : "." / own->lexically_relative(mounted_group)) {
      if (part == "..") break;
      group /= part;
      if (const auto quota = quota_in(group, is_version_2)) tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

std::size_t cpus_within_quota(std::size_t allowed, const fs::path& root) {
  return std::min(allowed, cgroup_cpu_quota(root).value_or(allowed));
}

}  // namespace detail

std::size_t available_cpus() {
  if (detail::is_simulated()) return detail::this_simulation->cpus;
  const detail::cpu_mask mask = detail::host_affinity();
  const auto allowed = static_cast<std::size_t>(std::max(CPU_COUNT_S(sizeof mask, mask.data()), 1));
  return detail::cpus_within_quota(allowed, "/");
}

}  // namespace heddle
