#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace heddle::detail {

/// The tightest CPU quota of this process's cgroups and their ancestors, version 1 or 2, rounded up to whole CPUs.
/// `root` stands for `/`.
std::optional<std::size_t> cgroup_cpu_quota(const std::filesystem::path& root);

/// `allowed`, or that quota if it is less.
std::size_t cpus_within_quota(std::size_t allowed, const std::filesystem::path& root);

}  // namespace heddle::detail
