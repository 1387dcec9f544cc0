#pragma once

#include "console/census.hpp"
#include "console/http.hpp"

namespace heddle::detail::web {

/// Sets `stall_threshold_ms`, or the `threads` and `max_queued` of an `executor`. Throws `http_error`, and has then
/// changed nothing.
void apply_controls(const httplib::Params& parameters, census& source);

}  // namespace heddle::detail::web
