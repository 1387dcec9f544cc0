#include "client/redis_client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include <cerrno>
#include <span>
#include <stdexcept>
#include <system_error>

namespace control_plane {
namespace {

std::string as_text(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_NIL) return "(nil)";
  if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
  if (reply.type != REDIS_REPLY_ARRAY) return {reply.str, reply.len};
  std::vector<std::string> elements;
  for (const redisReply* element : std::span{reply.element, reply.elements}) elements.push_back(as_text(*element));
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

}  // namespace

redis_client::redis_client(int port) : context_{redisConnect("127.0.0.1", port), redisFree} {
  if (!context_) throw std::bad_alloc{};
  if (context_->err != 0 || redisSetTimeout(context_.get(), {.tv_sec = 60, .tv_usec = 0}) != REDIS_OK) {
    throw std::runtime_error{fmt::format("connect to port {}: {}", port, context_->errstr)};
  }
}

std::string redis_client::encode(const words& command) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size = redisFormatCommandArgv(&bytes, static_cast<int>(command.size()), starts.data(), sizes.data());
  if (size < 0) throw std::bad_alloc{};
  const std::unique_ptr<char, void (*)(char*)> owner{bytes, redisFreeCommand};
  return {bytes, static_cast<std::size_t>(size)};
}

// Not through hiredis, whose writes raise SIGPIPE.
void redis_client::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(context_->fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      throw std::system_error{errno, std::generic_category(), "send"};
    }
  }
}

std::string redis_client::receive() {
  void* reply = nullptr;
  if (redisGetReply(context_.get(), &reply) != REDIS_OK) {
    if (context_->err == REDIS_ERR_EOF) return std::string{closed};
    throw std::runtime_error{fmt::format("receive: {}", context_->errstr)};
  }
  const std::unique_ptr<void, void (*)(void*)> owner{reply, freeReplyObject};
  return as_text(*static_cast<const redisReply*>(reply));
}

std::string redis_client::call(const words& command) {
  send(encode(command));
  return receive();
}

int redis_client::descriptor() const { return context_->fd; }

}  // namespace control_plane
