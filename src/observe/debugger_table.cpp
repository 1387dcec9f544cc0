#include "core/observers.hpp"
#include "core/process_wide.hpp"
#include "core/task_record.hpp"
#include "core/worker.hpp"
#include "observe/task_walk.hpp"
#include "observe/text.hpp"

// What tools/heddle_gdb.py reads. It goes by these two symbols alone, so it needs no debug information.
namespace heddle::detail {

struct debugger_entry {
  debugger_entry* next;
  const void* roots;
  const char* executor_name;
  const executor_core* owner;
};

extern "C" {
constinit debugger_entry* heddle_debugger_lists = nullptr;
/// "name=number" for each offset and size that the script needs, with spaces between.
constinit const char* heddle_debugger_layout = nullptr;
}

namespace {

std::string describe_layout() {
  const walk_bookmark task;
  const fiber& base = task;
  const promise_base frame;
  const outcome_base result;
  const arm branch;
  const task_record record;
  std::string text;
  const auto offset = [&text](const char* name, const auto& whole, const auto& part) {
    append(text, "{}={} ", name, reinterpret_cast<const char*>(&part) - reinterpret_cast<const char*>(&whole));
  };
  offset("link", base, static_cast<const list_link&>(task));
  offset("home", base, base.home);
  offset("name", base, base.name);
  offset("top", base, base.top);
  offset("waiting", base, base.waiting);
  offset("context", base, base.context);
  offset("state", base, base.state);
  offset("join", task, task.join);
  offset("result", frame, frame.result);
  offset("site", frame, frame.site);
  offset("caller", result, result.caller);
  offset("ending", result, result.state);
  offset("arm_result", branch, branch.result);
  offset("record", record, record.task);
  // These are private, and come first after their bases: a group's first arm and its count of arms, a `child_run`'s
  // child, and a record's id.
  append(text, "arm_size={0} arms={1} child={1} id={2}", sizeof(arm), sizeof(operation), sizeof(task_context));
  return text;
}

struct debugger_table {
  std::string layout = describe_layout();
  spin_lock lock;
};

}  // namespace

void debugger::add(const executor_core& owner, const task_list& list) {
  auto& table = process_wide<debugger_table>();
  const spin_lock::guard guard{table.lock};
  heddle_debugger_layout = table.layout.c_str();
  for (const debugger_entry* entry = heddle_debugger_lists; entry != nullptr; entry = entry->next) {
    if (entry->roots == list.address_of_roots()) return;
  }
  heddle_debugger_lists =
      new debugger_entry{heddle_debugger_lists, list.address_of_roots(), owner.name().c_str(), &owner};
}

void debugger::forget(const executor_core& owner) noexcept {
  const spin_lock::guard guard{insist([]() -> spin_lock& { return process_wide<debugger_table>().lock; })};
  for (debugger_entry** link = &heddle_debugger_lists; *link != nullptr;) {
    if ((*link)->owner == &owner) {
      delete std::exchange(*link, (*link)->next);
    } else {
      link = &(*link)->next;
    }
  }
}

}  // namespace heddle::detail
