// Linked into every program that uses heddle::grpc under ThreadSanitizer, for a gRPC that was built without it.
//
// The sanitizer cannot see that library's locks, but it does see the library's inline code, and its calls to the C and
// C++ libraries. So this tells it gRPC's one promise, that starting an operation happens before its tag comes back, and
// has it pass over gRPC's core and gRPC's own threads. No code of Heddle's or of a handler's runs there, so all their
// accesses are still checked.
#include <dlfcn.h>

#include <memory>
#include <utility>

#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

extern "C" {
void __tsan_ignore_thread_begin();
void __tsan_ignore_thread_end();
}

namespace {

struct unchecked {
  unchecked() { __tsan_ignore_thread_begin(); }
  ~unchecked() { __tsan_ignore_thread_end(); }
};

/// Calls gRPC's own definition of a function that this file replaces.
template <class Result = void, class... Arguments>
Result call_core(const char* name, Arguments... arguments) {
  const unchecked inside;
  return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {

const char* __tsan_default_suppressions() {
  return "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libupb.so\n"
         "called_from_lib:libabsl_cord.so\n"
         "called_from_lib:libabsl_graphcycles_internal.so\n"
         "called_from_lib:libabsl_status.so\n"
         "called_from_lib:libabsl_strings.so\n"
         "called_from_lib:libabsl_synchronization.so\n"
         "called_from_lib:libabsl_time.so\n"
         "called_from_lib:libabsl_time_zone.so\n";
}

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* operations, size_t count, void* tag,
                                      void* reserved) {
  __tsan_release(tag);
  return call_core<grpc_call_error>(__func__, call, operations, count, tag, reserved);
}

grpc_call_error grpc_server_request_registered_call(grpc_server* server, void* method, grpc_call** call,
                                                    gpr_timespec* deadline, grpc_metadata_array* metadata,
                                                    grpc_byte_buffer** request, grpc_completion_queue* call_queue,
                                                    grpc_completion_queue* arrival_queue, void* tag) {
  __tsan_release(tag);
  return call_core<grpc_call_error>(__func__, server, method, call, deadline, metadata, request, call_queue,
                                    arrival_queue, tag);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline, void* reserved) {
  const grpc_event event = call_core<grpc_event>(__func__, queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

grpc_event grpc_completion_queue_pluck(grpc_completion_queue* queue, void* tag, gpr_timespec deadline, void* reserved) {
  return call_core<grpc_event>(__func__, queue, tag, deadline, reserved);
}

grpc_call_error grpc_call_cancel(grpc_call* call, void* reserved) {
  return call_core<grpc_call_error>(__func__, call, reserved);
}

void grpc_call_unref(grpc_call* call) { call_core(__func__, call); }

void grpc_channel_destroy(grpc_channel* channel) { call_core(__func__, channel); }

void grpc_server_shutdown_and_notify(grpc_server* server, grpc_completion_queue* queue, void* tag) {
  __tsan_release(tag);
  call_core(__func__, server, queue, tag);
}

void grpc_server_cancel_all_calls(grpc_server* server) { call_core(__func__, server); }

// The constructor of grpc_core::Thread, which no public header declares.
void _ZN9grpc_core6ThreadC1EPKcPFvPvES3_PbRKNS0_7OptionsE(void* self, const char* name, void (*body)(void*),
                                                          void* argument, bool* started, const void* options) {
  using job = std::pair<void (*)(void*), void*>;
  void (*const run_unchecked)(void*) = [](void* boxed) {
    const unchecked inside;
    const job work = *std::unique_ptr<job>{static_cast<job*>(boxed)};
    work.first(work.second);
  };
  call_core(__func__, self, name, run_unchecked, static_cast<void*>(new job{body, argument}), started, options);
}
}
