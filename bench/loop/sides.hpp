#pragma once

#include "harness/row.hpp"

namespace bench::heddle_side {

double post_local(effort amount);
double post_remote(effort amount);
double round_trip(effort amount);
double light_load(effort amount);
double timers(effort amount);
double spawn(effort amount);
double yield(effort amount);
double parked(effort amount);
double isolation_on_lanes(effort amount);
double isolation_on_one_loop(effort amount);

}  // namespace bench::heddle_side

namespace bench::asio_side {

double post_local(effort amount);
double post_remote(effort amount);
double round_trip(effort amount);
double light_load(effort amount);
double timers(effort amount);
double spawn(effort amount);
double yield(effort amount);
double parked(effort amount);

}  // namespace bench::asio_side
