#pragma once

#include <heddle/observe/stall.hpp>

namespace heddle::detail {

/// Sets `system_call` and `advice` from the cause. A negative number means no call.
void explain(stall& report, long system_call);

}  // namespace heddle::detail
