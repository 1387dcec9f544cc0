// Each arrangement uses its own idea alone, so that the figures show what that one cures. Real services combine them.
#include "patterns/arrangements.hpp"

#include <heddle/heddle.hpp>

#include <deque>
#include <utility>

namespace bench::patterns {
namespace {

using heddle::task;

constexpr std::size_t storing_threads = 8;

/// Runs the client, with `start` giving each request's `join_handle`, and waits for them all.
void spawn_each(const client& send_all, const std::function<heddle::join_handle<>(request&)>& start) {
  std::deque<heddle::join_handle<>> handles;
  send_all([&](request& each) { handles.push_back(start(each)); });
  for (heddle::join_handle<>& handle : handles) handle.get();
}

void compute_and_store(request& each) {
  each.compute();
  if (each.needs_store()) each.store();
}

void on_loops(std::size_t threads, const client& send_all, const heddle::loop_options& options) {
  heddle::loop_pool shards{"net", threads, options};
  spawn_each(send_all, [&](request& each) {
    return heddle::spawn(shards.next(), [&each] {
      each.decode();
      compute_and_store(each);
      each.reply();
    });
  });
}

void loop_pool(std::size_t threads, const client& send_all) { on_loops(threads, send_all, {}); }

void pinned(std::size_t threads, const client& send_all) {
  on_loops(threads, send_all, {.pin = heddle::pin::to_cores()});
}

void io_and_compute(std::size_t threads, const client& send_all) {
  heddle::pool cpu{"cpu", {.threads = threads}};
  heddle::loop io{"io"};
  const auto handle = [&](request& each) -> task<> {
    each.decode();
    // A light request costs less than the trip would.
    if (each.kind == request_kind::light) {
      each.compute();
    } else {
      co_await heddle::on(cpu, [&each] { compute_and_store(each); });
    }
    each.reply();
  };
  spawn_each(send_all, [&](request& each) { return heddle::spawn(io, handle(each)); });
}

void pipeline(std::size_t threads, const client& send_all) {
  heddle::pool cpu{"cpu", {.threads = threads}};
  heddle::loop io{"io"};
  using item = std::reference_wrapper<request>;
  const auto passing_on = [](void (request::*step)()) {
    return [step](item each) {
      std::invoke(step, each);
      return each;
    };
  };
  const auto finish = [](request& each) {
    if (each.needs_store()) each.store();
    each.reply();
  };
  auto ends = heddle::channel<item>(1024);
  const heddle::pipeline stages =
      heddle::pipeline::from(std::move(ends.rx))
          .map("decode", passing_on(&request::decode))
          .map("compute", passing_on(&request::compute), {.on = cpu, .concurrency = threads, .ordered = false})
          .for_each("finish", finish, {.dedicated_thread = true, .concurrency = storing_threads, .ordered = false});
  auto running = heddle::spawn(io, stages.run());
  send_all([&](request& each) { expect(ends.tx.blocking_send(item{each}), "the pipeline takes every request"); });
  ends.tx.close();
  running.get();
}

void work_stealing(std::size_t threads, const client& send_all) {
  heddle::pool cpu{"cpu", {.threads = threads}};
  spawn_each(send_all, [&](request& each) {
    return heddle::spawn(cpu, [&each] {
      each.decode();
      heddle::parallel_for(0, each.pieces(), [&](std::size_t piece) { each.compute_piece(piece); });
      if (each.needs_store()) each.store();
      each.reply();
    });
  });
}

void priorities(std::size_t threads, const client& send_all) {
  heddle::pool cpu{"cpu", {.threads = threads}};
  const auto handle = [](request& each) -> task<> {
    each.decode();
    for (std::size_t piece = 0; piece < each.pieces(); ++piece) {
      if (piece > 0) co_await heddle::yield();
      each.compute_piece(piece);
    }
    if (each.needs_store()) each.store();
    each.reply();
  };
  spawn_each(send_all, [&](request& each) {
    const auto level = each.kind == request_kind::light ? heddle::priority::high : heddle::priority::low;
    return heddle::spawn(cpu, handle(each), {.priority = level});
  });
}

void blocking_pool(std::size_t threads, const client& send_all) {
  heddle::blocking_pool disk{"disk", {.max_threads = storing_threads}};
  heddle::loop_pool shards{"net", threads};
  const auto handle = [&](request& each) -> task<> {
    each.decode();
    each.compute();
    if (each.needs_store()) co_await heddle::on(disk, [&each] { each.store(); });
    each.reply();
  };
  spawn_each(send_all, [&](request& each) { return heddle::spawn(shards.next(), handle(each)); });
}

}  // namespace

const std::array<arrangement, 7> arrangements{{{"loop pool", loop_pool},
                                               {"I/O plus compute", io_and_compute},
                                               {"pipeline", pipeline},
                                               {"work stealing", work_stealing},
                                               {"priorities", priorities},
                                               {"blocking pool", blocking_pool},
                                               {"pinned", pinned}}};

}  // namespace bench::patterns
