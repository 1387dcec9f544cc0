#include <heddle/flow/pipeline.hpp>

#include <algorithm>
#include <atomic>
#include <iterator>
#include <list>
#include <stdexcept>

#include <fmt/format.h>

#include <heddle/exec/blocking_pool.hpp>
#include <heddle/flow/result.hpp>
#include <heddle/flow/scope.hpp>

#include "core/process_wide.hpp"

namespace heddle {

class detail::pipeline_state : public list_link, public std::enable_shared_from_this<pipeline_state> {
 public:
  static std::vector<std::shared_ptr<pipeline_state>> all_running() {
    std::vector<std::shared_ptr<pipeline_state>> found;
    const spin_lock::guard guard{registry().lock};
    registry().running.for_each([&](pipeline_state& each) { found.push_back(each.shared_from_this()); });
    return found;
  }

  static task<> run(std::shared_ptr<pipeline_state> self) {
    if (self->has_begun_.exchange(true)) throw_misuse("a pipeline runs once; build another");
    co_await finally(with_scope([&](scope& workers) { self->start(workers); }), [&] { return self->shut(); });
  }

  [[nodiscard]] pipeline_stats stats() const {
    pipeline_stats made{id_, stages.back()->name().text(), {}};
    for (const auto& each : stages) made.stages.push_back(each->stats());
    return made;
  }

  std::vector<std::unique_ptr<stage>> stages;

 private:
  struct shared_lists {
    std::atomic<std::uint64_t> last_id{0};
    spin_lock lock;
    intrusive_list<pipeline_state> running;
  };

  static shared_lists& registry() { return process_wide<shared_lists>(); }

  void set_listed(bool is_wanted) {
    const spin_lock::guard guard{registry().lock};
    if (is_wanted) {
      registry().running.push_back(*this);
    } else if (is_linked()) {
      unlink();
    }
  }

  void start(scope& workers) {
    set_listed(true);
    for (const auto& each : stages) {
      const executor where = executor_for(*each);
      for (std::size_t i = 0; i < each->options().concurrency; ++i) {
        workers.spawn(where, each->run_worker(i), {.name = each->name()});
      }
    }
  }

  executor executor_for(const stage& placed) {
    const stage_options& options = placed.options();
    if (!options.dedicated_thread) return options.on.value_or(executor::current());
    return threads_.emplace_back(placed.name().text(), blocking_pool_options{.max_threads = options.concurrency});
  }

  task<> shut() {
    set_listed(false);
    for (const auto& each : stages) each->shut();
    if (!threads_.empty()) co_await blocking([this] { threads_.clear(); }, {.name = "heddle.pipeline"});
  }

  std::uint64_t id_ = registry().last_id.fetch_add(1, std::memory_order_relaxed) + 1;
  std::atomic<bool> has_begun_{false};
  std::list<blocking_pool> threads_;
};

pipeline::pipeline() : state_{std::make_shared<detail::pipeline_state>()} {}

void pipeline::add(std::unique_ptr<detail::stage> stage) { state_->stages.push_back(std::move(stage)); }

void pipeline::require_one_worker(label name, const stage_options& options) {
  if (options.concurrency == 1) return;
  throw std::invalid_argument{
      fmt::format("heddle: stage {:?} has one worker; for concurrency, follow it with map", name.text())};
}

void pipeline::size_queue(const detail::channel_end& queue, feed kind, const stage_options& options) {
  constexpr std::size_t usual_queue = 256;
  if (kind == feed::outside && !options.queue) return;
  queue.set_capacity(options.queue.value_or(kind == feed::batches ? 2 * options.concurrency : usual_queue));
}

task<> pipeline::run() const {
  if (!state_) detail::throw_misuse("this pipeline is empty: it was moved from");
  return detail::pipeline_state::run(state_);
}

pipeline_stats pipeline::stats() const { return state_ ? state_->stats() : pipeline_stats{}; }

std::vector<pipeline_stats> pipeline_snapshot() {
  std::vector<pipeline_stats> all;
  for (const auto& each : detail::pipeline_state::all_running()) all.push_back(each->stats());
  return all;
}

const stage_stats& pipeline_stats::bottleneck() const {
  if (stages.empty()) detail::throw_misuse("these statistics have no stages");
  return *std::ranges::max_element(stages, {}, [](const stage_stats& each) {
    return each.busy.count() / static_cast<std::int64_t>(each.concurrency);
  });
}

std::string to_table(const pipeline_stats& stats) {
  const auto name_of = [](const stage_stats& stage) {
    const std::string quoted = fmt::format("{:?}", stage.name);
    return quoted.substr(1, quoted.size() - 2);
  };
  std::size_t width = std::string_view{"stage"}.size();
  for (const stage_stats& each : stats.stages) width = std::max(width, name_of(each).size());

  std::string table;
  const auto line = [&](const std::string& name, const auto&... cells) {
    fmt::format_to(std::back_inserter(table), "{:<{}}", name, width);
    (fmt::format_to(std::back_inserter(table), " {:>9}", cells), ...);
  };
  line("stage", "workers", "queued", "in", "out", "busy", "starved", "blocked");
  for (const stage_stats& each : stats.stages) {
    const auto whole = std::max(each.busy + each.starved + each.blocked, clock::duration{1});
    const auto share = [&](clock::duration part) { return fmt::format("{:.0f}%", 100.0 * part / whole); };
    table += '\n';
    line(name_of(each), each.concurrency, each.queued, each.received, each.emitted, share(each.busy),
         share(each.starved), share(each.blocked));
    if (&each == &stats.bottleneck()) table += "  <- bottleneck";
  }
  return table + '\n';
}

}  // namespace heddle
