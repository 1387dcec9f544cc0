#pragma once

#include <string_view>

#include <heddle/core/clock.hpp>

// Delays by handler name, to shake out timing bugs in a real process. HEDDLE_CHAOS_DELAY_US gives the first setting.
// Each delay is announced on standard error, and holds for the whole process. Any thread may call these.
// Inside a simulation they change only its own copy of the delays.
namespace heddle::chaos {

/// Each run under `name`, of a handler or of a task, begins no sooner than a random time in this range after it was
/// queued. Its thread waits meanwhile, so nothing overtakes it. `*` stands for every name with no delay of its own.
/// Throws `std::invalid_argument` unless 0 <= `least` <= `most` <= one minute.
void set_delay(std::string_view name, time_span least, time_span most);

/// Replaces all delays with a list in microseconds, such as "node.beat=100:5000,*=0:50". Throws
/// `std::invalid_argument`, quoting the entry and changing nothing, if one is malformed.
void set_delays(std::string_view list);

/// Ends all delays, those under way too.
void clear_delays();

}  // namespace heddle::chaos
