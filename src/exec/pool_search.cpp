#include <algorithm>
#include <chrono>

#include "exec/pool_worker.hpp"

// How a worker with no work of its own finds some, or sleeps. `idle_workers` has the rules.
namespace heddle::detail {
namespace {

constexpr std::size_t batch_limit = 64;

/// Left raw, since clearing it would cost more than most batches do.
union batch_space {
  batch_space() noexcept {}  // NOLINT(modernize-use-equals-default): the union forbids it.
  std::array<pool_job, batch_limit> jobs;
};

}  // namespace

void pool_worker::search() noexcept {
  // In nanoseconds.
  constexpr std::int64_t pause_for_each_job = 700;
  constexpr std::int64_t longest_pause = 4000;
  if (!std::exchange(is_searching_, true)) domain_.idle.begin_search();
  recorder& stats = worker_.stats();
  const std::int64_t began = stats.read_clock();
  stats.go_idle();
  rank_victims();

  // A worker that keeps pace with a stream of jobs from outside would take them one by one, and fight their source for
  // the queue each time. A short wait lets a batch form, and grows for as long as batches do.
  if (const std::int64_t fed = std::exchange(jobs_from_outside_, 0); fed != 0 && spinning_.is_paying_off()) {
    const std::int64_t until = began + std::min(fed * pause_for_each_job, longest_pause);
    while (now_ticks() < until) relax();
  }

  const auto look = [this] { return steal() ? spin_policy::finding::job : spin_policy::finding::nothing; };
  const bool may_spin = domain_.idle.searchers() <= pool_.cpus() / 2;
  const bool has_found = steal() || (may_spin && spinning_.spin(began, ticks_of(clock::time_point::max()), look));
  if (!has_found) sleep();
  const std::int64_t ended = stats.resume();
  if (!has_found) spinning_.note_woken_after(ended - began);
}

void pool_worker::end_search() noexcept {
  if (!std::exchange(is_searching_, false) || !domain_.idle.end_search()) return;
  if (is_anyone_resting() && sees_work()) summon_help();
}

void pool_worker::rank_victims() noexcept {
  const auto workers = pool_.workers();
  if (victims_.size() + 1 == workers.size()) return;
  insist([&] { victims_.reserve(workers.size()); });
  victims_.clear();
  for (const auto& other : workers) {
    if (other.get() != this) victims_.push_back(other.get());
  }
  // Among equally near workers each starts after itself, so that thieves spread out.
  std::ranges::sort(victims_, {}, [&](const pool_worker* other) {
    return std::pair{pool_.places().distance(index_, other->index_), other->index_ - index_};
  });
}

/// Work leaves its NUMA node only when every worker there is busy.
bool pool_worker::may_steal_in(std::size_t domain) const noexcept {
  return domain == domain_index_ || !pool_.domains()[domain].idle.is_anyone_idle();
}

bool pool_worker::sees_work() const noexcept {
  const auto domains = pool_.domains();
  for (std::size_t domain = 0; domain < domains.size(); ++domain) {
    if (domains[domain].occupied() != 0 && may_steal_in(domain)) return true;
  }
  return std::ranges::any_of(pool_.workers(), [this](const auto& other) {
    return (other->own_levels() != 0 || !other->calls.empty()) && may_steal_in(other->domain_index_);
  });
}

bool pool_worker::steal() noexcept {
  if (domain_.occupied() != 0) return true;
  for (pool_worker* victim : victims_) {
    if (!may_steal_in(victim->domain_index_)) continue;
    if (steal_from(*victim, ~0U)) return true;
    stolen_call_ = victim->calls.steal();
    if (stolen_call_ != nullptr) {
      worker_.joining = victim->worker_.acting();  // Steady, since the victim now waits for this call.
      stolen_call_name_ = victim->running_name_.load(std::memory_order_relaxed);
      count_steal(victim->domain_index_);
      return true;
    }
  }
  const auto domains = pool_.domains();
  for (std::size_t domain = 0; domain < domains.size(); ++domain) {
    const unsigned entering = domains[domain].occupied();
    if (entering != 0 && may_steal_in(domain) && take_from(domains[domain], std::countr_zero(entering))) return true;
  }
  return false;
}

bool pool_worker::take_from(pool_domain& source, std::size_t level) noexcept {
  batch_space space;
  const bool is_own = &source == &domain_;
  // From another node, no more than this worker will run at once.
  const auto taken = source.jobs[level].take(std::span{space.jobs}.first(is_own ? batch_limit : 1), pool_.size());
  if (taken.empty()) return false;
  for (const pool_job& each : taken) {
    if (each.header.run == worker::start_job) root::fetch(static_cast<const fiber*>(each.word));
  }
  queue_jobs(level, taken);
  jobs_from_outside_ += std::ssize(taken);
  if (!is_own) count_steal(static_cast<std::size_t>(&source - pool_.domains().data()));
  return true;
}

/// Moves some of the victim's work at the highest of `levels` into this worker's queues.
bool pool_worker::steal_from(pool_worker& victim, unsigned levels) noexcept {
  for (std::size_t level = 0; level < priority_count && (levels & bit_of(level)) != 0; ++level) {
    batch_space space;
    std::span<pool_job> taken = victim.jobs_[level].take(space.jobs, 2);
    if (taken.empty()) {
      arm* const oldest = victim.arms[level].steal();
      if (oldest == nullptr) continue;
      space.jobs[0] = job_for(*oldest);
      taken = std::span{space.jobs}.first(1);
    }
    queue_jobs(level, taken);
    count_steal(victim.domain_index_);
    return true;
  }
  return false;
}

void pool_worker::count_steal(std::size_t from_domain) noexcept {
  steals_.add();
  if (from_domain != domain_index_) steals_across_nodes_.add();
}

/// Returns as a searcher.
void pool_worker::sleep() noexcept {
  constexpr std::chrono::milliseconds second_look{2};  // See `fork_site`.
  idle_workers& idle = domain_.idle;
  jobs_.shrink();
  pool_.begin_rest();
  for (pool_domain& domain : pool_.domains()) domain.catch_up();
  for (const auto& each : pool_.workers()) {
    for (open_queue<pool_job>& queue : each->jobs_.by_level) queue.catch_up();
  }
  // Only a worker that is awake can be making an offer.
  auto deadline = pool_.is_anyone_awake() ? clock::now() + second_look : clock::time_point::max();
  backoff token_wait;
  const auto block = [&](std::uint32_t seen) {
    sleep_on(idle.bell(), seen, deadline);
    if (deadline != clock::time_point::max() && clock::now() >= deadline) deadline = clock::time_point::max();
  };
  idle.sleep([&] { return must_leave() || sees_work(); }, block, [&] { token_wait.wait(); });
  pool_.end_rest();
}

}  // namespace heddle::detail
