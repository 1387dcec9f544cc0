#include <heddle/observe/trace.hpp>

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/observers.hpp"
#include "core/process_wide.hpp"
#include "observe/trace_json.hpp"
#include "observe/watched_threads.hpp"

namespace heddle {
namespace detail {
namespace {

/// Nobody waits for a slot: a reader that finds its number changed after copying it leaves the event out.
struct alignas(cache_line) trace_slot {
  using words = std::array<std::uint64_t, sizeof(trace_event) / sizeof(std::uint64_t)>;

  std::atomic<std::uint64_t> number{0};  ///< One more than the event's; zero while it is being written.
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<words>> content{};
};

struct trace_ring {
  std::array<trace_slot, trace_capacity> slots;
  std::atomic<std::uint64_t> next{0};
  alignas(cache_line) std::atomic<std::uint64_t> first{0};  ///< Of the latest recording.
};

/// Made at the first start, and never freed, since a writer may be late.
constinit std::atomic<trace_ring*> shared_ring{nullptr};

/// Apart from labels, so that a flood of handler names does not leave threads nameless.
const char* lasting_name(std::string_view name) {
  struct name_set {
    spin_lock lock;
    std::set<std::string> names;
  };
  auto& kept = process_wide<name_set>();
  const spin_lock::guard guard{kept.lock};
  return kept.names.size() < label::max_interned ? kept.names.emplace(name).first->c_str() : "(overflow)";
}

const char* name_of_this_thread() noexcept {
  std::array<char, 16> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  const worker* const here = worker::here();
  return insist([&] { return lasting_name(here != nullptr ? std::string_view{here->core().name()} : name.data()); });
}

void record(label name, std::int64_t stamp, std::int64_t started, std::int64_t ended) noexcept {
  thread_local const char* const thread_name = name_of_this_thread();
  thread_local const int thread_id = ::gettid();
  trace_ring* const ring = shared_ring.load(std::memory_order_acquire);
  if (ring == nullptr) return;
  const auto words = std::bit_cast<trace_slot::words>(trace_event{name, thread_name, thread_id, stamp, started, ended});
  const std::uint64_t number = ring->next.fetch_add(1, std::memory_order_relaxed);
  trace_slot& slot = ring->slots[number % trace_capacity];
  slot.number.store(0, std::memory_order_relaxed);
  for (std::size_t i = 0; i < words.size(); ++i) slot.content[i].store(words[i], std::memory_order_release);
  slot.number.store(number + 1, std::memory_order_release);
}

/// Newest first, so that writers who overtake the reader cost it only the oldest.
std::vector<trace_event> recorded_events() {
  std::vector<trace_event> events;
  const trace_ring* const ring = shared_ring.load(std::memory_order_acquire);
  if (ring == nullptr) return events;
  const std::uint64_t first = ring->first.load();
  const std::uint64_t end = ring->next.load();
  events.reserve(std::min<std::uint64_t>(end - first, trace_capacity));
  for (std::uint64_t number = end; number > first && end - number < trace_capacity; --number) {
    const trace_slot& slot = ring->slots[(number - 1) % trace_capacity];
    if (slot.number.load(std::memory_order_acquire) != number) continue;
    trace_slot::words words{};
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = slot.content[i].load(std::memory_order_acquire);
    if (slot.number.load(std::memory_order_relaxed) == number) events.push_back(std::bit_cast<trace_event>(words));
  }
  return events;
}

/// A run is recorded as it ends, but one that is stuck is the one to see.
void add_stalled_runs(std::vector<trace_event>& events) {
  std::vector<std::pair<std::string, trace_event>> stalled;
  watched_threads::instance().for_each([&](const std::shared_ptr<watched_thread>& thread) {
    const recorder& stats = thread->attached->stats();
    const row* const running = stats.current();
    const std::int64_t since = stats.busy_since();
    if (running == nullptr || since == 0 || !stats.is_stalled()) return;
    stalled.emplace_back(thread->executor, trace_event{running->name, {}, thread->identity.id, 0, since, now_ticks()});
  });
  for (const auto& [executor, run] : stalled) events.emplace_back(run).thread_name = lasting_name(executor);
}

}  // namespace

constinit std::atomic<bool> flight::is_recording{false};

void flight::note_post(std::int64_t stamp) noexcept { record({}, stamp, 0, 0); }

void flight::note_run(label name, std::int64_t stamp, std::int64_t started, std::int64_t ended) noexcept {
  record(name, stamp - (stamp & job::holds_place), started, ended);
}

}  // namespace detail

void start_trace() {
  if (is_tracing()) return;
  detail::trace_ring* ring = detail::shared_ring.load();
  if (ring == nullptr) {
    auto made = std::make_unique<detail::trace_ring>();
    if (detail::shared_ring.compare_exchange_strong(ring, made.get())) ring = made.release();
  }
  ring->first.store(ring->next.load());
  detail::flight::is_recording.store(true);
}

void stop_trace() noexcept { detail::flight::is_recording.store(false); }

bool is_tracing() noexcept { return detail::flight::is_on(); }

std::string export_trace() {
  std::vector<detail::trace_event> events = detail::recorded_events();
  std::ranges::reverse(events);
  if (is_tracing()) detail::add_stalled_runs(events);
  return detail::to_trace_json(events);
}

}  // namespace heddle
