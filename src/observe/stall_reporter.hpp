#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>

#include <heddle/observe/stall.hpp>

#include "observe/stack_sample.hpp"

namespace heddle::detail {

struct raw_stall {
  stall report;
  long system_call = -1;
  std::optional<stack_sample> sample;
};

/// Sets up what `submit_stall` needs, so that `fork` cannot catch the watchdog halfway through that.
void prepare_stall_reports();

/// Makes the backtrace and delivers the report, on a thread that lives while there are any to deliver. So neither
/// large debug information nor a callback that hangs can keep the watchdog from watching.
void submit_stall(raw_stall found);

/// Decides which reports standard error gets: five in any minute, and one for each handler.
class stall_ration {
 public:
  /// What to print, if anything.
  std::string text_for(const stall& report, clock::time_point now);

 private:
  struct printed {
    std::string executor;
    std::string handler;
    clock::time_point time;
  };

  std::deque<printed> printed_;
  std::size_t left_out_ = 0;
};

}  // namespace heddle::detail
