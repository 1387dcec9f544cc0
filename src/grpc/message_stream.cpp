#include "grpc/message_stream.hpp"

#include <limits>
#include <stdexcept>

#include <google/protobuf/message_lite.h>
#include <grpcpp/impl/codegen/proto_utils.h>

namespace heddle::detail::rpc {
namespace {

task<bool> write_payload(stream_pointer stream, payload next) { co_return co_await stream->write(next.bytes); }

}  // namespace

payload::payload(const message& content) {
  bool is_owned = false;
  // gRPC would abort on a size that overflows.
  if (content.ByteSizeLong() > std::numeric_limits<int>::max() ||
      !grpc::SerializationTraits<message>::Serialize(content, &bytes, &is_owned).ok()) {
    throw std::length_error{"heddle: a " + content.GetTypeName() + " is too large to encode; the limit is 2 GiB"};
  }
}

bool decode(grpc::ByteBuffer& bytes, message& content) {
  return grpc::SerializationTraits<message>::Deserialize(&bytes, &content).ok();
}

task<bool> message_stream::read(grpc::ByteBuffer& next) {
  const auto turn = co_await reading_.lock();
  if (!std::exchange(has_asked_, true)) {
    has_arrived_.reset();
    start_read(inbox_, read_done_.arm(shared_from_this()));
  }
  co_await has_arrived_.wait();
  if (!has_message_) {
    require_orderly_end();
    co_return false;
  }
  has_asked_ = false;
  next.Swap(&inbox_);
  co_return true;
}

void message_stream::on_read(bool succeeded) noexcept {
  has_message_ = succeeded && inbox_.Valid();
  if (has_message_) {
    has_arrived_.set();
  } else {
    read_failed(!succeeded);
  }
}

task<bool> message_stream::write(const grpc::ByteBuffer& next) {
  semaphore::permit slot = co_await write_slot_.acquire();
  if (has_write_failed_ || !admit_write()) co_return false;
  slot.forget();
  start_write(next, write_tag());
  co_return true;
}

void message_stream::on_written(bool succeeded) noexcept {
  has_write_failed_ |= !succeeded;
  write_ended();
  write_slot_.release();
}

task<bool> read_into(message_stream& stream, message& next) {
  grpc::ByteBuffer bytes;
  if (!co_await stream.read(bytes)) co_return false;
  if (!decode(bytes, next)) stream.throw_malformed();
  co_return true;
}

task<bool> write_message(stream_pointer stream, const message& next) {
  return write_payload(std::move(stream), payload{next});
}

}  // namespace heddle::detail::rpc
