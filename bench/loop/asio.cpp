#include "loop/asio_loop.hpp"
#include "loop/sides.hpp"

namespace bench::asio_side {

double post_local(effort amount) { return workload::post_local<event_loop>(amount); }
double post_remote(effort amount) { return workload::post_remote<event_loop>(amount); }
double round_trip(effort amount) { return workload::round_trip<event_loop>(amount); }
double light_load(effort amount) { return workload::light_load<event_loop>(amount); }
double timers(effort amount) { return workload::timers<event_loop>(amount); }
double spawn(effort amount) { return workload::spawn<event_loop>(amount); }
double yield(effort amount) { return workload::yield<event_loop>(amount); }
double parked(effort amount) { return workload::parked<event_loop>(amount); }

}  // namespace bench::asio_side
