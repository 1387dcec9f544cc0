#include "core/executor_core.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "core/chaos_delay.hpp"
#include "core/observers.hpp"
#include "core/process_wide.hpp"
#include "core/simulation.hpp"
#include "core/subscribers.hpp"
#include "core/ticker.hpp"
#include "core/worker.hpp"

namespace heddle::detail {
namespace {

struct executor_registry {
  spin_lock lock;
  intrusive_list<executor_core> cores;  // Each is kept alive by its owner or its threads until it has left.
};

}  // namespace

executor_core::executor_core(std::string name, std::size_t max_queued) : name_{std::move(name)} {
  if (name_.empty()) throw std::invalid_argument{"heddle: an executor needs a name"};
  set_max_queued(max_queued);
  chaos_delay::load_environment();
}

executor_core::~executor_core() {
  debugger::forget(*this);
  delete find_annex();
}

std::vector<executor> executor_core::all() {
  auto& registry = process_wide<executor_registry>();
  std::vector<executor> found;
  const spin_lock::guard guard{registry.lock};
  registry.cores.for_each([&](executor_core& core) {
    if (!core.is_inherited() && core.simulation_ == simulation_id()) found.emplace_back(core);
  });
  return found;
}

bool executor_core::refuses_new_work() const noexcept { return is_stopping() && !is_awaited_by_own_cleanup(); }

void executor_core::require_same_world() const {
  if (simulation_ == simulation_id() || ended_.is_open()) return;
  throw std::logic_error{fmt::format(
      "heddle: executor {:?} {}", name_,
      simulation_ == 0 ? "is real, and cannot be simulated; make it inside sim::run"
                       : "belongs to a simulation, and this thread does not; use sim::thread for std::thread")};
}

void executor_core::require_not_inherited() const {
  if (is_simulated() || simulation_ != 0) require_same_world();
  if (!is_inherited()) return;
  throw std::logic_error{fmt::format(
      "heddle: executor {:?} was made before fork, and its threads are not in this child process; make a new one",
      name_)};
}

bool executor_core::submit(const job_request& request) {
  if (is_wide_open() && !is_inherited() && request.terms != admission::with_ticket) [[likely]] {
    return enqueue(request, 0);
  }
  if (request.terms == admission::unless_ended) return !is_inherited() && enqueue(request, 0);
  require_not_inherited();

  bool holds_place = request.terms == admission::with_ticket;
  const bool is_refused = refuses_new_work();
  if (!is_refused && !holds_place && is_limited()) {
    if (request.terms != admission::if_room) {
      limit_.enter();
    } else if (!limit_.try_enter()) {
      return false;
    }
    holds_place = true;
  }
  try {
    if (!is_refused && enqueue(request, holds_place ? job::holds_place : 0)) {
      if (is_simulated() && this_simulation->switches_after_posts) offer_switch();
      return true;
    }
  } catch (...) {
    if (holds_place) limit_.leave();
    throw;
  }
  if (holds_place) limit_.leave();
  return false;
}

void executor_core::schedule(fiber& held, job_function run, label name, std::int64_t due) noexcept {
  if (real_generation_ != fork_generation.load(std::memory_order_relaxed)) [[unlikely]] {
    if (is_inherited()) return;
    edge_.note_wake();
  }
  fiber* target = &held;
  job_request request = fiber_request(target, run, admission::unless_ended);
  request.name = name;
  request.due = due;
  insist([&] { enqueue(request, 0); });
}

void executor_core::set_max_queued(std::size_t limit) noexcept {
  const spin_lock::guard guard{limit_change_lock_};
  limit_.set(limit);
  if (limit != 0) {
    obstacles_.fetch_or(limited);
  } else {
    obstacles_.fetch_and(static_cast<std::uint8_t>(~limited));
  }
}

void executor_core::resize(std::size_t /*threads*/) {
  throw std::invalid_argument{fmt::format("heddle: {:?} is a loop, which always has one thread", name_)};
}

std::exception_ptr executor_core::stopped_error() const noexcept {
  try {
    return std::make_exception_ptr(executor_stopped{fmt::format("executor {:?} has stopped taking work", name_)});
  } catch (...) {
    return std::current_exception();
  }
}

void executor_core::report(label handler, std::exception_ptr error) noexcept {
  errors_.fetch_add(1, std::memory_order_relaxed);
  publish_failure(name_, handler, std::move(error));
}

executor_stats executor_core::stats() const {
  require_not_inherited();
  executor_stats stats;
  stats.id = id_;
  stats.name = name_;
  stats.max_queued = limit_.get();
  stats.errors = errors_.load(std::memory_order_relaxed);
  stats_builder figures;
  describe(stats, figures);
  figures.finish(stats);
  return stats;
}

void executor_core::start() {
  auto& registry = process_wide<executor_registry>();
  try {
    start_threads();
  } catch (...) {
    request_stop();
    for (thread_handle& thread : release_threads()) thread.join();
    throw;
  }
  ticker::ensure_running();
  watchdog::ensure_running();
  const spin_lock::guard guard{registry.lock};
  registry.cores.push_back(*this);
}

std::vector<thread_handle> executor_core::release_threads() noexcept {
  return insist([this] { return take_threads(); });
}

void executor_core::request_stop() noexcept {
  if (is_inherited() || (obstacles_.fetch_or(stopping) & stopping) != 0) return;
  limit_.open_for_good();
  begin_stop();
}

void executor_core::mark_ended() noexcept {
  {
    const spin_lock::guard guard{process_wide<executor_registry>().lock};
    if (is_linked()) unlink();
  }
  ended_.open();
}

bool executor_core::join(clock::time_point deadline) {
  offer_switch();
  const bool has_ended = ended_.wait(deadline);
  is_given_up_.store(!has_ended);
  if (has_ended) {
    std::unique_lock lock{join_mutex_};
    std::vector<thread_handle> threads = release_threads();
    if (is_simulated()) lock.unlock();  // A second caller would block the one real thread.
    for (thread_handle& thread : threads) thread.join();
  }
  return has_ended;
}

void executor_core::close() noexcept {
  if (std::exchange(is_closed_, true)) return;
  if (is_inherited() || (simulation_ != 0 && simulation_ != simulation_id() && !ended_.is_open())) {
    retain();  // Its locks may be held by threads that are not here, so it is never destroyed.
    return;
  }
  request_stop();
  if (is_current()) {
    const auto misuse = [this] {
      return std::logic_error{
          fmt::format("heddle: executor {:?} was destroyed on its own thread, which cannot wait for itself; "
                      "it stops in the background. Destroy it from another thread",
                      name_)};
    };
    report("heddle.misuse", std::make_exception_ptr(insist(misuse)));
  } else if (join(is_given_up_.load() ? clock::time_point{} : clock::time_point::max())) {
    return;
  }
  for (thread_handle& thread : release_threads()) thread.detach();
}

}  // namespace heddle::detail
