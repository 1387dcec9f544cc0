#pragma once

#include <ostream>
#include <vector>

#include "harness/comparison.hpp"

namespace bench {

void print_table_heading();
void print_table_line(const comparison& result);
void write_json(std::ostream& out, const std::vector<comparison>& results, effort amount);

}  // namespace bench
