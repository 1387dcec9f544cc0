#pragma once

#include <cstddef>
#include <vector>

#include "harness/row.hpp"

namespace bench {

using pool_sampler = double(effort, std::size_t threads);

inline sampler on_threads(std::size_t threads, pool_sampler* take) {
  return [=](effort amount) { return take(amount, threads); };
}

/// Each name ends in the number of threads.
std::vector<row> pool_rows();

namespace heddle_pool {
pool_sampler fib, skynet, join, queens, matmul, tree, spawn, yield, offload, priority;
}  // namespace heddle_pool

namespace tbb_pool {
pool_sampler fib, skynet, queens, matmul, tree;
}  // namespace tbb_pool

namespace asio_pool {
pool_sampler spawn, yield, offload, priority;
}  // namespace asio_pool

}  // namespace bench
