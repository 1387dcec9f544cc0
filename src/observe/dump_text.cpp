#include <algorithm>
#include <span>

#include <heddle/observe/tasks.hpp>

#include "observe/text.hpp"

namespace heddle {
namespace {

using detail::append;

constexpr std::size_t most_listed_ids = 5;
constexpr std::size_t deepest_indent = 16;

void append_chain(std::string& text, const std::vector<await_frame>& chain, const std::string& indent) {
  for (const await_frame& frame : chain)
    append(text, "{}{} at {}:{}\n", indent, frame.function, frame.file, frame.line);
}

std::string id_text(std::uint64_t id) {
  const bool is_address = id > UINT32_MAX && id % alignof(void*) == 0;
  return is_address ? fmt::format("{:#x}", id) : fmt::format("{}", id);
}

std::string state_text(const task_group& group) {
  return fmt::format("{}{}{}{}", group.is_cancelled ? "cancelled, " : "", to_string(group.state),
                     group.waits_on.empty() ? "" : " for ", detail::escaped(group.waits_on));
}

void append_members(std::string& text, std::span<const task_entry> tasks) {
  if (tasks.empty()) return;
  text += "; ";
  for (const task_entry& task : tasks.first(std::min(tasks.size(), most_listed_ids))) {
    append(text, "{}{} ({} old)", &task == tasks.data() ? "" : ", ", id_text(task.id), detail::readable(task.age));
  }
  if (tasks.size() > most_listed_ids) append(text, " and {} younger", tasks.size() - most_listed_ids);
}

void append_deadlock(std::string& text, const task_dump& dump, const std::vector<deadlock_step>& cycle) {
  const bool is_presumed = std::ranges::any_of(cycle, &deadlock_step::is_presumed);
  append(text, "\n{}: ", is_presumed ? "deadlock, unless a moved guard went to another task" : "deadlock");
  for (const deadlock_step& step : cycle) append(text, "{} -> ", id_text(step.id));
  append(text, "{}\n", id_text(cycle.front().id));
  for (const deadlock_step& step : cycle) {
    const task_group& group = dump.groups[step.group];
    append(text, "  task {} {:?} on {:?}, {}\n", id_text(step.id), group.name, group.executor, state_text(group));
    append_chain(text, group.chain, "    ");
  }
}

}  // namespace

std::string_view to_string(task_state state) noexcept {
  constexpr std::string_view names[] = {"waiting", "ready", "running", "unavailable"};
  return names[static_cast<std::size_t>(state)];
}

std::string to_string(const std::vector<await_frame>& chain) {
  std::string text;
  append_chain(text, chain, "");
  return text;
}

std::string to_string(const task_dump& dump) {
  std::string text = fmt::format("{} task{}\n", dump.task_count, dump.task_count == 1 ? "" : "s");
  for (const std::string& name : dump.unavailable)
    append(text, "{:?} is stuck, so its chains of awaits are unavailable\n", name);
  for (const auto& cycle : dump.deadlocks) append_deadlock(text, dump, cycle);

  std::vector<std::size_t> depths;
  for (const task_group& group : dump.groups) {
    depths.push_back(group.parent ? std::min(depths[*group.parent] + 1, deepest_indent) : 0);
    const std::string indent(2 * depths.back(), ' ');
    if (group.parent) {
      append(text, "{}{} x branch, {}", indent, group.count, state_text(group));
    } else {
      append(text, "\n{} x {:?} on {:?}, {}", group.count, group.name, group.executor, state_text(group));
      append_members(text, group.tasks);
    }
    text += '\n';
    append_chain(text, group.chain, indent + "  ");
    if (group.omitted_frames != 0) append(text, "{}  and {} more frames\n", indent, group.omitted_frames);
  }
  return text;
}

}  // namespace heddle
