#include <atomic>
#include <stdexcept>

#include <heddle/grpc/errors.hpp>

#include "core/platform.hpp"
#include "grpc/chaos.hpp"
#include "grpc/client_core.hpp"
#include "grpc/message_stream.hpp"

namespace heddle::detail::rpc {
namespace {

/// A streaming call on a client. The status is asked for only when the replies have run out, so it overtakes none.
class client_stream final : public message_stream {
 public:
  client_stream(client_pointer client, const method_info& method)
      : client_{std::move(client)}, method_{method}, counters_{client_->counters_of(method)} {}

  void start(const message* only_request, const rpc_options& options) {
    const payload request = only_request != nullptr ? payload{*only_request} : payload{};
    set_up(context, options, deadline_for(options));
    if (fault_ == fault::before) context.TryCancel();
    // Corked, the start is no operation of its own, and goes out with the request.
    context.set_initial_metadata_corked(only_request != nullptr);
    transport_ = client_->stub.PrepareCall(&context, method_.path, &client_->queue);
    counters_.begin();
    write_slot_.try_acquire().forget();
    if (only_request != nullptr) {
      transport_->StartCall(nullptr);
      transport_->WriteLast(request.bytes, {}, write_tag());
    } else {
      transport_->StartCall(write_tag());
    }
  }

  void abandon() noexcept {
    if (count_end(grpc::CANCELLED)) context.TryCancel();
  }

  task<> close_writes() {
    semaphore::permit slot = co_await write_slot_.acquire();
    if (std::exchange(are_writes_closed_, true) || has_ended_.load()) co_return;
    slot.forget();
    transport_->WritesDone(write_tag());
  }

  task<> finish(message& reply) {
    const auto turn = co_await finishing_.lock();
    co_await close_writes();
    for (grpc::ByteBuffer next; co_await read(next); ++reply_count_) next.Swap(&only_reply_);
    grpc::ByteBuffer copy = only_reply_;
    if (reply_count_ != 1 || !decode(copy, reply)) throw_malformed();
  }

  [[noreturn]] void throw_malformed() override {
    is_malformed_.store(true);
    if (count_end(grpc::INTERNAL)) context.TryCancel();
    throw rpc_error{method_.name(), malformed_reply()};
  }

  grpc::ClientContext context;

 private:
  void start_read(grpc::ByteBuffer& next, void* tag) noexcept override { transport_->Read(&next, tag); }
  void read_failed(bool /*has_broken*/) noexcept override {
    transport_->Finish(&status_, has_status_.arm(shared_from_this()));
  }

  void on_status() noexcept {
    if (fault_ != fault::none) status_ = injected_status(fault_);
    // Cancelling may have dropped replies, even if the server had finished.
    if (!count_end(status_.error_code()) && status_.ok()) status_ = grpc::Status::CANCELLED;
    end_reads();
  }

  void require_orderly_end() override {
    if (is_malformed_.load()) throw_malformed();
    if (!status_.ok()) throw rpc_error{method_.name(), status_};
  }

  bool admit_write() override {
    if (are_writes_closed_) throw_misuse("this rpc_stream was written to after close_writes or finish");
    return !has_ended_.load();
  }
  void start_write(const grpc::ByteBuffer& next, void* tag) noexcept override { transport_->Write(next, tag); }

  /// True the first time.
  bool count_end(grpc::StatusCode code) noexcept {
    if (has_ended_.exchange(true)) return false;
    counters_.end(code, began_);
    return true;
  }

  client_pointer client_;
  const method_info& method_;
  method_counters& counters_;
  const clock::time_point began_ = clock::now();
  const fault fault_ = draw_fault(rpc_side::client, method_);
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> transport_;  // It lies in the context's memory.
  std::atomic<bool> has_ended_{false};
  std::atomic<bool> is_malformed_{false};
  bool are_writes_closed_ = false;  // Goes with the slot.
  grpc::Status status_;
  completion has_status_{[this](bool) { on_status(); }};

  mutex finishing_;
  grpc::ByteBuffer only_reply_;  // Kept here, so that a `finish` that is cancelled does not lose it.
  std::size_t reply_count_ = 0;
};

client_stream& as_client_stream(message_stream& stream) noexcept { return static_cast<client_stream&>(stream); }

}  // namespace

stream_pointer open_stream(client_pointer client, const method_info& method, const message* only_request,
                           const rpc_options& options) {
  refuse_if_simulated("gRPC");
  if (options.retry.attempts != 1 || options.retry.attempt_timeout || options.inspect) {
    throw std::invalid_argument{
        "heddle: retry and inspect are for unary calls; open a stream again yourself, and read its context()"};
  }
  const auto stream = std::make_shared<client_stream>(std::move(client), method);
  stream->start(only_request, options);
  return stream;
}

void abandon_stream(message_stream& stream) noexcept { as_client_stream(stream).abandon(); }

task<> close_writes(stream_pointer stream) { co_await as_client_stream(*stream).close_writes(); }

task<> finish_into(message_stream& stream, message& reply) { return as_client_stream(stream).finish(reply); }

const grpc::ClientContext& context_of(message_stream& stream) noexcept { return as_client_stream(stream).context; }

}  // namespace heddle::detail::rpc
