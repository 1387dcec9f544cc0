#include <heddle/exec/lanes.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>
#include <typeindex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/executor_core.hpp"

namespace heddle::detail {

struct lane_set::module_table {
  std::mutex mutex;
  std::map<std::type_index, std::shared_ptr<module_state>> states;
};

lane_set::lane_set(loop& fallback, std::span<const std::string_view> names, const lanes_options& options)
    : fallback_{fallback}, modules_{std::make_unique<module_table>()} {
  for (const lane_options& given : options.per_lane) {
    if (std::ranges::find(names, given.lane) != names.end()) continue;
    throw std::invalid_argument{
        fmt::format("heddle: options name lane {:?}, but the lanes are: {}", given.lane, fmt::join(names, ", "))};
  }
  if (options.shared) return;
  for (const std::string_view name : names) {
    const auto given = std::ranges::find(options.per_lane, name, &lane_options::lane);
    loops_.push_back(
        std::make_unique<loop>(std::string{name}, given != options.per_lane.end() ? given->options : loop_options{}));
  }
}

lane_set::~lane_set() {
  for (const auto& [type, state] : modules_->states) state->close_if_unbuilt();
  for (std::size_t left = loops_.size(); left != 0; --left) loops_[left - 1]->core().close();
}

std::shared_ptr<module_state> lane_set::state_of(const std::type_info& type, std::size_t index) {
  const std::scoped_lock lock{modules_->mutex};
  const auto known = modules_->states.find(type);
  if (known != modules_->states.end()) return known->second;
  return modules_->states.emplace(type, std::make_shared<module_state>(at(index), type)).first->second;
}

// Here and in the destructor: one at a time, last first, so that a module's clean-up can still call earlier lanes.
void lane_set::stop() {
  for (std::size_t left = loops_.size(); left != 0; --left) loops_[left - 1]->stop();
}

}  // namespace heddle::detail
