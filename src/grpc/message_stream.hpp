#pragma once

#include <memory>

#include <grpcpp/support/byte_buffer.h>

#include <heddle/core/event.hpp>
#include <heddle/flow/mutex.hpp>
#include <heddle/flow/semaphore.hpp>
#include <heddle/grpc/streams.hpp>

#include "grpc/completion.hpp"

namespace heddle::detail::rpc {

/// An encoded message that moves. gRPC's own buffer can only be copied.
struct payload {
  payload() = default;
  /// Throws `std::length_error` if the message is too large to encode.
  explicit payload(const message& content);
  payload(payload&& other) noexcept { bytes.Swap(&other.bytes); }

  grpc::ByteBuffer bytes;
};

/// Empties `bytes`. False if they are malformed.
bool decode(grpc::ByteBuffer& bytes, message& content);

/// Both directions of one call, on either side. gRPC can cancel only a whole call, so no task ever waits for an
/// operation of its own:
///
/// 1. A read asks gRPC for a message, which lands here. If the reader leaves, the next one finds it.
/// 2. A write waits for the single slot, starts, and is done. The slot comes back when gRPC has taken the message.
/// 3. Every operation under way keeps this object alive.
class message_stream : public std::enable_shared_from_this<message_stream>, pinned {
 public:
  virtual ~message_stream() = default;

  /// False at the orderly end of the stream.
  task<bool> read(grpc::ByteBuffer& next);
  task<bool> write(const grpc::ByteBuffer& next);
  [[noreturn]] virtual void throw_malformed() = 0;

 protected:
  /// Must lead to `end_reads`, at once or later. `has_broken` is true unless gRPC reported an orderly end.
  virtual void read_failed(bool has_broken) noexcept = 0;
  void end_reads() noexcept { has_arrived_.set(); }

  /// For an operation that holds the slot, and has made its permit forget that.
  void* write_tag() noexcept { return write_done_.arm(shared_from_this()); }
  semaphore write_slot_{1};

 private:
  virtual void start_read(grpc::ByteBuffer& next, void* tag) noexcept = 0;
  /// After `end_reads`: throws unless the end was orderly.
  virtual void require_orderly_end() = 0;
  /// With the slot held. If true, `start_write` and `write_ended` follow.
  virtual bool admit_write() = 0;
  virtual void start_write(const grpc::ByteBuffer& next, void* tag) noexcept = 0;
  virtual void write_ended() noexcept {}

  void on_read(bool succeeded) noexcept;
  void on_written(bool succeeded) noexcept;

  mutex reading_;
  bool has_asked_ = false;  // Under `reading_`.
  event has_arrived_;
  bool has_message_ = false;  // This and the inbox are the poller's from the asking until `has_arrived_`.
  grpc::ByteBuffer inbox_;
  bool has_write_failed_ = false;  // Goes with the slot.
  completion read_done_{[this](bool succeeded) { on_read(succeeded); }};
  completion write_done_{[this](bool succeeded) { on_written(succeeded); }};
};

}  // namespace heddle::detail::rpc
