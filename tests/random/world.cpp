#include "random/world.hpp"

#include "support/support.hpp"

namespace heddle::random_programs {
namespace {

std::size_t queue_limit(dice& luck) { return luck.one_of({0, 0, 0, 1, 4}); }

}  // namespace

std::vector<std::string> ledger::imbalances() const {
  std::vector<std::string> found;
  for (const balance& account : accounts_) {
    if (account.owed > 0) found.push_back(std::string{account.subject.load()} + " was lost");
    if (account.owed < 0)
      found.push_back(std::string{account.subject.load()} + " came twice, or though it was refused");
  }
  return found;
}

world::world(std::uint64_t seed, dice luck)
    : channels{channel<std::unique_ptr<ledger::entry>>(luck.below(2)),
               channel<std::unique_ptr<ledger::entry>>(luck.between(1, 4), "random.shared")},
      seed_{seed},
      loops_{"l" + std::to_string(seed), loop_count, {.max_queued = queue_limit(luck)}},
      cpu_{"p" + std::to_string(seed), {.threads = luck.between(1, 3), .max_queued = queue_limit(luck)}},
      threads_{"b" + std::to_string(seed),
               {.max_threads = luck.between(1, 3), .max_queued = queue_limit(luck), .keep_alive = luck.moment()}} {}

void world::request_stop(std::size_t index) {
  has_stopped_any_.store(true, unordered);
  executor_at(index).request_stop();
}

void world::resize(dice& luck) {
  if (luck.one_in(3)) {
    threads_.resize(luck.between(1, 4));
  } else {
    cpu_.resize(luck.between(1, 4));
  }
}

void world::receive(const std::exception_ptr& error) {
  const auto require_a_stop = [&] {
    if (!has_stopped_any_.load(unordered)) fail("with no executor stopped: " + testing::message_of(error));
  };
  try {
    std::rethrow_exception(error);
  } catch (const planned_failure& planned) {
    book.deliver(planned.entry);
  } catch (const executor_stopped&) {
    require_a_stop();
  } catch (const task_cancelled&) {
    require_a_stop();
  } catch (const std::exception& other) {
    fail(std::string{"an unplanned exception: "} + other.what());
  }
}

void world::fail(std::string_view complaint, std::source_location site) const {
  ADD_FAILURE_AT(site.file_name(), static_cast<int>(site.line())) << "HEDDLE_PROGRAM=" << seed_ << ": " << complaint;
}

void world::stop(dice& luck) {
  const std::size_t first = luck.below(executor_count);
  for (std::size_t turn = 0; turn < executor_count; ++turn) {
    const std::size_t index = (first + turn) % executor_count;
    request_stop(index);
    if (luck.one_in(2)) executor_at(index).stop();
  }
  for (executor_owner* each : executors_) each->stop();
}

void world::audit() {
  for (const executor_owner* each : executors_) {
    if (each->post([this] { fail("a handler ran after the stop"); })) fail("a stopped executor took a handler");
    for (const handler_stats& row : each->stats().handlers) {
      if (row.waiting + row.running + row.tasks_live != 0) fail("the statistics still count " + row.name);
    }
  }
  if (strays != 0) fail("a task outlived its executor's stop");
  for (const auto& [tx, rx] : channels) {
    while (const auto message = rx.try_recv()) book.deliver(**message);
  }
  for (const std::string& imbalance : book.imbalances()) fail(imbalance);
  if (!mutexes[0].try_lock() || !mutexes[1].try_lock() || !table.try_lock()) fail("a lock was left held");
  if (stock.available() != semaphore_units) fail("the semaphore gained or lost units");
  if (waits_on("random.shared").waiting != 0) fail("the statistics still count a wait");
}

}  // namespace heddle::random_programs
