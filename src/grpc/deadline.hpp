#pragma once

#include <chrono>

#include <grpc/support/time.h>

#include <heddle/core/clock.hpp>
#include <heddle/core/task_local.hpp>

// Deadlines cross between the two libraries as time left, so that no step of the wall clock can move them.
namespace heddle::detail::rpc {

inline constexpr clock::time_point no_deadline = clock::time_point::max();

/// Of the call that the running task serves, if that has one.
inline constinit task_local<clock::time_point> served_deadline;

inline clock::time_point from_grpc(gpr_timespec deadline) noexcept {
  if (gpr_time_cmp(deadline, gpr_inf_future(deadline.clock_type)) == 0) return no_deadline;
  const gpr_timespec left = gpr_time_sub(deadline, gpr_now(deadline.clock_type));
  return time_span{std::chrono::duration<double, std::micro>{gpr_timespec_to_micros(left)}}.after(clock::now());
}

inline gpr_timespec to_grpc(clock::time_point deadline) noexcept {
  const clock::duration left = deadline - clock::now();
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos(left.count(), GPR_TIMESPAN));
}

}  // namespace heddle::detail::rpc
