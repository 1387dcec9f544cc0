#include "observe/dump_builder.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <string_view>

#include "core/platform.hpp"
#include "observe/text.hpp"

namespace heddle::detail {
namespace {

/// By the first part of the operation's class name that is found. Any other goes by that name.
constexpr std::pair<std::string_view, std::string_view> awaited_words[] = {
    {"sleep_operation", "a timer"},
    {"delay_operation", "a timer"},
    {"interval::", "a timer"},
    {"wait_for_run", "a periodic job's next run"},
    {"arm_group", "its branches"},
    {"scope::", "the children of a scope"},
    {"result_wait", "a task's result"},
    {"child_run", "work handed to an executor"},
    {"queue_ticket", "room in an executor's queue"},
    {"shared_mutex::", "a shared mutex"},
    {"mutex::", "a mutex"},
    {"event::", "an event"},
    {"semaphore::", "a semaphore"},
    {"latch::", "a latch"},
    {"condition_variable::", "a condition variable"},
    {"detail::send_operation", "room in a channel"},
    {"detail::receive_operation", "an item from a channel"},
    {"broadcast", "a broadcast"},
    {"stage", "its turn in a pipeline's stage"},
    {"read_operation", "a socket, to read"},
    {"write_operation", "a socket, to write"},
    {"gather_operation", "a socket, to write"},
    {"accept_operation", "a socket, to accept"},
    {"connect_operation", "a socket, to connect"},
    {"datagram_operation", "a UDP socket"},
    {"signal_operation", "a signal"},
};

std::string awaited_thing(const sighting& seen) {
  if (seen.state != task_state::waiting) return {};
  if (seen.awaited_type == nullptr) return "a foreign awaitable";
  return describe_wait(*seen.awaited_type, seen.primitive_name);
}

template <class... Values>
void append_bytes(std::string& key, const Values&... values) {
  (key.append(reinterpret_cast<const char*>(&values), sizeof(Values)), ...);  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace

std::string describe_wait(const std::type_info& awaited, label primitive_name) {
  std::string thing = demangled(awaited.name());
  const std::string_view head = std::string_view{thing}.substr(0, thing.find('<'));
  const auto* const known =
      std::ranges::find_if(awaited_words, [&](const auto& word) { return head.contains(word.first); });
  if (head.starts_with("heddle::") && known != std::end(awaited_words)) thing = known->second;
  if (primitive_name.key() != 0) append(thing, " ({})", primitive_name.text());
  return thing;
}

void dump_builder::begin_executor(const std::string& name) {
  executor_ = name;
  first_group_ = dump_.groups.size();
  group_by_addresses_.clear();
  group_by_text_.clear();
}

std::size_t dump_builder::group_of(const sighting& seen, std::size_t parent, const sighting_batch& batch) {
  const auto frames = std::span{batch.frames}.subspan(seen.first_frame, seen.frame_count);
  key_.clear();
  append_bytes(key_, parent, seen.state, seen.is_cancelled, seen.omitted_frames, seen.name, seen.primitive_name,
               seen.awaited_type);
  for (const std::source_location& site : frames) append_bytes(key_, site);
  if (const auto found = group_by_addresses_.find(key_); found != group_by_addresses_.end()) return found->second;

  task_group group;
  group.executor = executor_;
  group.name = seen.name.text();
  group.state = seen.state;
  group.is_cancelled = seen.is_cancelled;
  group.waits_on = awaited_thing(seen);
  for (const std::source_location& site : frames) append_frame(group.chain, site);
  group.omitted_frames = seen.omitted_frames;
  if (parent != sighting::no_parent) group.parent = parent;

  std::string text = fmt::format("{:?}{:?}{}", group.name, group.waits_on, to_string(group.chain));
  append_bytes(text, parent, seen.state, seen.is_cancelled, seen.omitted_frames);
  const auto [entry, is_new] = group_by_text_.emplace(std::move(text), dump_.groups.size());
  if (is_new) dump_.groups.push_back(std::move(group));
  return group_by_addresses_[key_] = entry->second;
}

/// From one moment for all, which keeps them in order. A task that began since then is of no age.
std::chrono::nanoseconds dump_builder::age_of(const sighting& seen) const noexcept {
  constexpr std::uint32_t longest_dump = root::coarse(ticks_of(std::chrono::hours{1}));
  const std::int64_t age = seen.began - began_ < longest_dump ? 0 : began_ - seen.began;
  return std::chrono::nanoseconds{age << root::coarse_bits};
}

void dump_builder::add(const sighting_batch& batch) {
  std::vector<std::size_t> groups;
  groups.reserve(batch.sightings.size());
  for (const sighting& seen : batch.sightings) {
    const bool is_root = seen.parent == sighting::no_parent;
    groups.push_back(group_of(seen, is_root ? seen.parent : groups[seen.parent], batch));
    task_group& group = dump_.groups[groups.back()];
    ++group.count;
    group.tasks.push_back({seen.id, age_of(seen)});
    dump_.task_count += is_root ? 1 : 0;
  }
  for (const dependency& wait : batch.dependencies) {
    const sighting& waiter = batch.sightings[wait.waiter];
    has_lock_waiters_ = has_lock_waiters_ || wait.locked_by != 0;
    if (waiter.is_unmoved) waits_.add(waiter, groups[wait.waiter], wait);
  }
}

void dump_builder::add_unavailable(const executor_stats& stats) {
  dump_.unavailable.push_back(executor_);
  std::map<std::string, std::size_t> seen;
  for (const task_group& group : std::span{dump_.groups}.subspan(first_group_)) {
    if (!group.parent) seen[group.name] += group.count;
  }
  for (const handler_stats& handler : stats.handlers) {
    if (handler.tasks_live <= seen[handler.name]) continue;
    task_group& group = dump_.groups.emplace_back();
    group.executor = executor_;
    group.name = handler.name;
    group.state = task_state::unavailable;
    group.count = handler.tasks_live - seen[handler.name];
    dump_.task_count += group.count;
  }
}

std::vector<std::size_t> dump_builder::sort_groups() {
  std::vector<task_group> unsorted = std::exchange(dump_.groups, {});
  // Smallest first, as they are taken from the back.
  std::vector<std::size_t> by_size(unsorted.size());
  std::ranges::iota(by_size, 0);
  std::ranges::sort(by_size, {}, [&](std::size_t index) { return std::pair{unsorted[index].count, index}; });
  std::vector<std::size_t> pending;
  std::vector<std::vector<std::size_t>> branches(unsorted.size());
  for (const std::size_t index : by_size) {
    (unsorted[index].parent ? branches[*unsorted[index].parent] : pending).push_back(index);
  }

  std::vector<std::size_t> new_index(unsorted.size());
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    pending.insert(pending.end(), branches[index].begin(), branches[index].end());
    new_index[index] = dump_.groups.size();
    task_group& group = dump_.groups.emplace_back(std::move(unsorted[index]));
    if (group.parent) group.parent = new_index[*group.parent];
    std::ranges::reverse(group.tasks);  // The walk began with the newest.
    if (!std::ranges::is_sorted(group.tasks, std::greater{}, &task_entry::age)) {
      std::ranges::sort(group.tasks, std::greater{}, &task_entry::age);
    }
  }
  return new_index;
}

task_dump dump_builder::finish() && {
  const std::vector<std::size_t> new_index = sort_groups();
  dump_.deadlocks = waits_.cycles();
  for (auto& cycle : dump_.deadlocks) {
    for (deadlock_step& step : cycle) step.group = new_index[step.group];
  }
  return std::move(dump_);
}

}  // namespace heddle::detail
