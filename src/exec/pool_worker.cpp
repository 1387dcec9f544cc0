#include "exec/pool_worker.hpp"

#include <chrono>

namespace heddle::detail {
namespace {

constexpr std::chrono::milliseconds pool_time_slice{1};
/// How often a busy worker looks for work that is being starved. In nanoseconds, like the next two.
constexpr std::int64_t round_period = 500'000;
constexpr std::int64_t stuck_after = 2'000'000;
constexpr std::int64_t buried_after = 2'000'000;
/// While a worker has work of its own, it still turns to its domain's queue this often.
constexpr unsigned turns_between_entries = 8;

}  // namespace

pool_worker::pool_worker(pool_core& pool, std::size_t index)
    : fork_site{pool.resting()},
      pool_{pool},
      index_{index},
      domain_index_{pool.places().domain_of_thread(index)},
      domain_{pool.domains()[domain_index_]},
      spinning_{pool.cpus() > 1},
      worker_{pool,
              {.tasks = &tasks_,
               .list_index = static_cast<std::uint16_t>(index),
               .time_slice = pool_time_slice,
               .pool_jobs = &jobs_}} {
  worker_.forks = this;
}

void pool_worker::run() noexcept {
  const worker::attachment attached{worker_};
  has_thread_.set(true);
  worker_.stats().resume();
  while (true) {
    if (must_leave() && stolen_call_ == nullptr) [[unlikely]] {
      end_search();
      if (pool_.has_ended() || pool_.retire(*this)) break;
    }
    if (!run_next()) {
      search();
    } else if (!is_searching_ && !worker_.has_other_work) {
      run_usual_jobs();
    }
    if (const std::int64_t now = worker_.stats().last_reading(); now >= next_round_ && !is_searching_) [[unlikely]] {
      look_after_others(now);
    }
  }
  has_thread_.set(false);
}

void pool_worker::push(const job_request& request, std::int64_t flags) {
  if (request.level != priority::normal) worker_.has_other_work = true;
  worker_.announce(jobs_.push(request, flags, worker_.stats().posts()));
}

void pool_worker::queue_jobs(std::size_t level, std::span<const pool_job> jobs) noexcept {
  open_queue<pool_job>& queue = jobs_[level];
  insist([&] { queue.reserve(jobs.size()); });
  for (const pool_job& each : jobs) queue.push(each);
  queue.publish();
  worker_.has_other_work = true;
}

unsigned pool_worker::own_levels() const noexcept {
  unsigned levels = jobs_.occupied();
  for (std::size_t level = 0; level < priority_count; ++level) {
    if (!arms[level].empty()) levels |= bit_of(level);
  }
  return levels;
}

[[gnu::always_inline]] inline void pool_worker::share_the_rest() noexcept {
  if (is_anyone_resting()) [[unlikely]] {
    if (own_levels() != 0) summon_help();
  }
}

[[gnu::always_inline]] inline void pool_worker::run_job(const pool_job& next) noexcept {
  running_name_.store(next.header.name, std::memory_order_relaxed);
  void* word = next.word;  // With only this in memory, the rest stays in registers.
  worker_.run(next.header, static_cast<void*>(&word));
}

/// While all its work is jobs of normal priority, there is nothing to choose, but for the turns of the domain's queues.
void pool_worker::run_usual_jobs() noexcept {
  constexpr std::size_t normal = index_of(priority::normal);
  const open_queue<pool_job>& urgent = domain_.jobs[index_of(priority::high)];
  const recorder& stats = worker_.stats();
  const std::uint64_t slices_before = worker_.slices_used_up();
  while (!worker_.has_other_work && urgent.empty() && stats.last_reading() < next_round_) {
    if (++turns_ % turns_between_entries == 0 && (domain_.occupied() != 0 || must_leave())) [[unlikely]] {
      --turns_;  // `run_next` takes this turn.
      break;
    }
    pool_job next;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled next.
    if (!jobs_[normal].pop(next)) break;
    share_the_rest();
    run_job(next);
  }
  arm_goes_next_ = worker_.slices_used_up() == slices_before;
}

/// False if there was nothing to try.
bool pool_worker::run_next() noexcept {
  if (offered_call* call = std::exchange(stolen_call_, nullptr)) {
    run_stolen_call(*call);
    return true;
  }
  const unsigned own = own_levels();
  const unsigned entering = domain_.occupied();
  if ((own | entering) == 0) return false;

  const std::size_t level = picker_.pick(own | entering);
  const unsigned bit = bit_of(level);
  if ((entering & bit) != 0 && ((own & bit) == 0 || ++turns_ % turns_between_entries == 0)) take_from(domain_, level);
  worker_.has_other_work =
      ((own | entering) & ~bit_of(priority::normal)) != 0 || !arms[index_of(priority::normal)].empty();

  // The two queues take turns, except that a task whose slice ran out is not followed by its own unstarted arms:
  // that would unfold a recursion breadth first.
  if (!arms[level].empty() && (arm_goes_next_ || jobs_[level].empty())) {
    if (arm* next = arms[level].pop()) run_arm(*next);
    arm_goes_next_ = false;
  } else if (pool_job next; jobs_[level].pop(next)) {
    const std::uint64_t slices_before = worker_.slices_used_up();
    begin_running();
    run_job(next);
    arm_goes_next_ = worker_.slices_used_up() == slices_before;
  }
  return true;
}

void pool_worker::begin_running() noexcept { is_searching_ ? end_search() : share_the_rest(); }

void pool_worker::run_arm(arm& next) noexcept {
  begin_running();
  running_name_.store(next.name, std::memory_order_relaxed);
  worker_.run_unqueued(next.name, worker::resume_job, &next.set_loose());
}

namespace {

void run_offered(offered_call& call, fork_site& thief) noexcept {
  call.thief.store(&thief, std::memory_order_release);
  call.run(call);
}

void end_offered(offered_call& call) noexcept {
  const auto* const word = &call.state;  // The call is gone as soon as it is marked.
  if (call.state.exchange(offered_call::ended, std::memory_order_acq_rel) == offered_call::awaited) wake_sleepers(word);
}

}  // namespace

void pool_worker::run_stolen_call(offered_call& call) noexcept {
  begin_running();
  running_name_.store(stolen_call_name_, std::memory_order_relaxed);
  const job_function run_call = [](void* payload) noexcept {
    run_offered(**static_cast<offered_call**>(payload), *this_runner->forks);
    return sizeof(offered_call*);
  };
  worker_.run_unqueued(stolen_call_name_, run_call, &call);
  worker_.joining = nullptr;
  end_offered(call);
}

/// Only the thief's calls are taken. They descend from the awaited one, so the stack grows no deeper than it would
/// have without the theft, and no unrelated work delays the return.
void pool_worker::await_stolen(offered_call& call) noexcept {
  constexpr std::chrono::microseconds spin_time{50};
  constexpr std::chrono::milliseconds nap{1};
  auto idle_since = clock::now();
  const auto is_running = [&call] { return call.state.load(std::memory_order_acquire) != offered_call::ended; };
  while (is_running()) {
    fork_site* const thief = call.thief.load(std::memory_order_acquire);
    if (offered_call* const part = thief != nullptr ? thief->calls.steal(is_running) : nullptr) {
      count_steal(static_cast<pool_worker*>(thief)->domain_index_);
      run_offered(*part, *this);
      end_offered(*part);
      idle_since = clock::now();
    } else if (const auto now = clock::now(); now - idle_since < spin_time) {
      for (int i = 0; i < 8; ++i) relax();
    } else {
      std::uint32_t seen = offered_call::running;
      call.state.compare_exchange_strong(seen, offered_call::awaited, std::memory_order_relaxed);
      sleep_on(call.state, offered_call::awaited, now + nap);
    }
  }
}

pool_job pool_worker::job_for(arm& waiting) noexcept {
  return {{worker::resume_job, waiting.name, worker_.stats().posts().note(waiting.name)}, &waiting.set_loose()};
}

void pool_worker::pass_on_queues() noexcept {
  for (std::size_t level = 0; level < priority_count; ++level) {
    for (pool_job queued; jobs_[level].pop(queued);) domain_.take_over(queued, level);
    while (arm* waiting = arms[level].pop()) domain_.take_over(job_for(*waiting), level);
  }
  summon_help();
}

/// A worker that always has work of its own never searches, so without this some work could wait for ever.
void pool_worker::look_after_others(std::int64_t now) noexcept {
  next_round_ = now + round_period;
  for (std::size_t level = 0; level < priority_count; ++level) promote_buried_arms(level, now);

  const auto workers = pool_.workers();
  pool_worker& visited = *workers[++next_visited_ % workers.size()];
  if (&visited == this || !may_steal_in(visited.domain_index_)) return;
  const bool is_stuck = visited.worker_.stats().lag() > stuck_after || !visited.has_thread_.get();
  const unsigned own = own_levels();
  const unsigned wanted = is_stuck ? ~0U : (own & (0U - own)) - 1;  // Otherwise only what outranks all work here.
  if (const unsigned entering = visited.domain_.occupied(); is_stuck && entering != 0) {
    take_from(visited.domain_, static_cast<std::size_t>(std::countr_zero(entering)));
  }
  steal_from(visited, wanted);
}

/// Moves the oldest fork's arms to the fair queue if newer forks have kept them waiting. Each move adds live branches
/// to a recursion, so each must wait longer than the last.
void pool_worker::promote_buried_arms(std::size_t level, std::int64_t now) noexcept {
  work_deque<arm>& waiting = arms[level];
  arm_age& age = arm_ages_[level];
  if (waiting.empty() || waiting.taken_count() != age.taken_count) {
    age = {waiting.taken_count(), now, waiting.empty() ? 0 : age.promotions};
    return;
  }
  if (now - age.since < buried_after * (age.promotions + 1)) return;
  ++age.promotions;
  // An arm may run elsewhere, and its group end, as soon as it is queued.
  for (bool has_sibling = true; has_sibling;) {
    arm* const oldest = waiting.steal();
    if (oldest == nullptr) return;
    has_sibling = oldest != &oldest->group->arms()[1];
    const pool_job promoted = job_for(*oldest);
    queue_jobs(level, {&promoted, 1});
  }
}

void pool_worker::describe(executor_stats& stats, stats_builder& figures) const {
  figures.add_thread(worker_.stats(), has_thread_.get());
  stats.steals += steals_.get();
  stats.steals_across_nodes += steals_across_nodes_.get();
}

}  // namespace heddle::detail
