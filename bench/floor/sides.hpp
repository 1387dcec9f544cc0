#pragma once

#include "pool/sides.hpp"

/// What some rows' work costs with next to no runtime.
namespace bench::bare {

double fib(effort amount);
double skynet(effort amount);
double timers(effort amount);
double offload(effort amount);
/// Each thread has a whole problem of its own, and they share nothing.
pool_sampler queens, matmul;

}  // namespace bench::bare
