#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <cstdint>

#include "harness/measure.hpp"
#include "sync/sides.hpp"

namespace bench::tbb_sync {

double pipeline(effort amount, std::size_t threads) {
  constexpr std::size_t live_items = 256;
  constexpr auto in_order = tbb::filter_mode::serial_in_order;
  tbb::task_arena arena{static_cast<int>(threads)};
  const std::size_t items = sync_work::pipeline_items(amount);
  const std::uint64_t expected = sync_work::pipeline_digest(items);
  return warm_nanoseconds_each(items, [&] {
    std::uint64_t next = 0;
    std::uint64_t digest = 0;
    const auto source = [&](tbb::flow_control& control) {
      if (next == items) control.stop();
      return next++;
    };
    const auto scramble = [](std::uint64_t item) { return sync_work::scramble(item); };
    const auto fold = [&](std::uint64_t item) { digest = sync_work::fold(digest, item); };
    arena.execute([&] {
      tbb::parallel_pipeline(live_items,
                             tbb::make_filter<void, std::uint64_t>(in_order, source) &
                                 tbb::make_filter<std::uint64_t, std::uint64_t>(tbb::filter_mode::parallel, scramble) &
                                 tbb::make_filter<std::uint64_t, void>(in_order, fold));
    });
    expect(digest == expected, "every item arrives once, in order");
  });
}

}  // namespace bench::tbb_sync
