#pragma once

#include "harness/row.hpp"

namespace bench {

/// Compares Heddle while another process scrapes its console every second with Heddle without a console.
row scraped(const row& plain);

}  // namespace bench
