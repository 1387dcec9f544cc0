#pragma once

#include <string>

#include "harness/row.hpp"

namespace bench {

/// The milliseconds that this program's own compiler takes to make an object, at -O2, of a file in bench/compile.
sampler compile_time_of(const std::string& file);

}  // namespace bench
