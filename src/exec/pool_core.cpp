#include "exec/pool_core.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/exec/cpus.hpp>

#include "exec/pool_worker.hpp"

namespace heddle {
namespace detail {

pool_core::pool_core(std::string name, const pool_options& options)
    : executor_core{std::move(name), options.max_queued},
      places_{this->name(), options.pin},
      cpus_{std::min(available_cpus(), places_.cpu_count().value_or(SIZE_MAX))},
      first_size_{options.threads.value_or(std::min(cpus_, pool::max_threads))},
      domains_(places_.domain_count()),
      workers_(pool::max_threads) {}

pool_core::~pool_core() = default;

void pool_core::resize(std::size_t threads) {
  require_not_inherited();
  if (threads == 0 || threads > pool::max_threads) {
    throw std::invalid_argument{
        fmt::format("heddle: pool {:?} needs 1 to {} threads, but got {}", name(), pool::max_threads, threads)};
  }
  const std::scoped_lock lock{mutex_};
  if (is_stopping()) return;
  if (threads < size()) {
    size_.store(threads);
    ring_all();
  }
  while (size() < threads) {
    const std::size_t index = size_.fetch_add(1);
    try {
      start_worker(index);
    } catch (...) {
      size_.store(index);
      throw;
    }
  }
}

void pool_core::start_worker(std::size_t index) {
  if (index == threads_.size()) threads_.emplace_back();
  seat_thread& seat = threads_[index];
  if (seat.is_running) return;  // It was surplus, but has not noticed.
  if (seat.thread.joinable()) seat.thread.join();
  const auto prepare = [this, index] {
    places_.bind(index);
    if (index != seat_count_.load()) return;
    // Made by its own thread, so that its memory is on that thread's node.
    workers_[index] = std::make_unique<pool_worker>(*this, index);
    seat_count_.store(index + 1);
  };
  seat.thread = start_prepared_thread(fmt::format("{}-{}", name(), index), prepare,
                                      [this, index, self = executor{*this}] { workers_[index]->run(); });
  seat.is_running = true;
  ++running_threads_;
}

bool pool_core::retire(pool_worker& surplus) noexcept {
  const std::scoped_lock lock{mutex_};
  if (surplus.index() < size()) return false;
  surplus.pass_on_queues();
  threads_[surplus.index()].is_running = false;
  --running_threads_;
  end_if_done();
  return true;
}

std::size_t pool_core::service_loop_count() const noexcept {
  return is_simulated() ? 1 : service_loops_for(size());  // Addresses must not affect a simulation.
}

task_list& pool_core::tasks(std::uint16_t list_index) noexcept { return workers_[list_index]->tasks(); }

std::uint8_t pool_core::domain_for(const work_place& place) const {
  const auto domain = place.node ? places_.domain_of_node(*place.node) : places_.domain_of_address(place.near);
  // Busy workers look after a domain's queue by way of its seats, so one that has none must stay empty.
  const bool has_seat =
      domain && std::ranges::any_of(workers(), [&](const auto& each) { return each->domain() == domain; });
  return has_seat ? static_cast<std::uint8_t>(*domain) : any_domain;
}

bool pool_core::enqueue(const job_request& request, std::int64_t flags) {
  if (is_current()) {
    auto& here = static_cast<pool_worker&>(*this_runner->forks);
    if (request.domain == any_domain || request.domain == here.domain()) {
      here.push(request, flags);
      return true;
    }
  }
  thread_local std::size_t turn = 0;
  std::size_t domain = request.domain;
  if (domain == any_domain) {
    const auto seated = [this] { return std::max<std::size_t>(std::min(size(), seat_count_.load()), 1); };
    domain = domains_.size() == 1 ? 0 : places_.domain_of_thread(turn++ % seated());
  }
  const std::atomic<std::uint32_t>* bell = nullptr;
  const auto announce = [&](open_queue<pool_job>& queue) {
    if (resting_.load() == 0) return;
    queue.publish();
    bell = choose_sleeper(domain);
  };
  if (!domains_[domain].push(request, flags, announce)) return false;
  if (bell != nullptr) wake_sleepers(bell, 1);
  return true;
}

void pool_core::summon(std::size_t domain) noexcept {
  if (const auto* const bell = choose_sleeper(domain)) wake_sleepers(bell, 1);
}

const std::atomic<std::uint32_t>* pool_core::choose_sleeper(std::size_t domain) noexcept {
  for (std::size_t left = domains_.size(); left != 0; --left) {
    idle_workers& idle = domains_[domain].idle;
    const idle_workers::answer found = idle.summon();
    if (found != idle_workers::answer::all_busy)
      return found == idle_workers::answer::wake_one ? &idle.bell() : nullptr;
    if (++domain == domains_.size()) domain = 0;
  }
  return nullptr;
}

void pool_core::ring_all() noexcept {
  for (pool_domain& domain : domains_) {
    domain.idle.ring();
    wake_sleepers(&domain.idle.bell());
  }
}

void pool_core::begin_rest() noexcept {
  resting_.fetch_add(1);
  if (!is_wound_down_.load()) return;
  const std::scoped_lock lock{mutex_};
  end_if_done();
}

void pool_core::begin_stop() noexcept {
  timers_.discard_for(*this);
  // A resize that began before the stop has added its seats once it lets go of the mutex.
  const auto seats = [this] {
    const std::scoped_lock lock{mutex_};
    return workers();
  }();
  for (const auto& each : seats) each->tasks().close();
  const std::scoped_lock lock{mutex_};
  is_wound_down_.store(true);
  end_if_done();
}

/// With the domains locked no job can come from outside. If every worker rests then, none can come at all, except by
/// the waking of a live task.
void pool_core::end_if_done() noexcept {
  if (!is_wound_down_.load() || has_ended() || is_anyone_awake()) return;
  for (pool_domain& domain : domains_) domain.lock().lock();
  const bool is_done = std::ranges::none_of(domains_, &pool_domain::occupied) && !is_anyone_awake() &&
                       std::ranges::all_of(workers(), [](const auto& each) { return each->tasks().empty(); });
  for (pool_domain& domain : domains_) {
    if (is_done) domain.close();
    domain.lock().unlock();
  }
  if (!is_done) return;
  has_ended_.store(true);
  ring_all();
  mark_ended();
}

std::vector<thread_handle> pool_core::take_threads() {
  const std::scoped_lock lock{mutex_};
  std::vector<thread_handle> taken;
  taken.reserve(threads_.size());
  for (seat_thread& seat : threads_) {
    if (seat.thread.joinable()) taken.push_back(std::move(seat.thread));
  }
  return taken;
}

void pool_core::describe(executor_stats& stats, stats_builder& figures) const {
  stats.kind = "pool";
  stats.max_threads = size();
  for (const auto& each : workers()) each->describe(stats, figures);
  for (const pool_domain& domain : domains_) figures.add_posts(domain.posts());
  stats.threads = running_threads_.load();
}

}  // namespace detail

pool::pool(std::string name, const pool_options& options)
    : executor_owner{new detail::pool_core{std::move(name), options}} {}

void pool::resize(std::size_t threads) { static_cast<detail::pool_core&>(core()).resize(threads); }

std::size_t pool::size() const noexcept { return static_cast<detail::pool_core&>(core()).size(); }

}  // namespace heddle
