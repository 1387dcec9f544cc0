#include <heddle/io/file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include <heddle/exec/blocking_pool.hpp>

#include "driver/unique_descriptor.hpp"
#include "io/failure.hpp"

namespace heddle {
namespace detail {
namespace {

int open_flags(file_mode mode) noexcept {
  switch (mode) {
    case file_mode::write:
      return O_WRONLY | O_CREAT | O_TRUNC;
    case file_mode::append:
      return O_WRONLY | O_CREAT | O_APPEND;
    case file_mode::read_write:
      return O_RDWR | O_CREAT;
    case file_mode::create_new:
      return O_RDWR | O_CREAT | O_EXCL;
    case file_mode::read:
      break;
  }
  return O_RDONLY;
}

}  // namespace

/// The blocking calls behind `file`. Pool threads have SIGPIPE blocked, so writing to a broken pipe only fails.
class open_file {
 public:
  open_file(std::string path, file_mode mode, unsigned permissions) : path_{std::move(path)}, mode_{mode} {
    if (path_.contains('\0')) throw io_failure(EINVAL, "open", quoted_input(path_));
    const int flags = open_flags(mode) | O_CLOEXEC | O_NOCTTY;
    descriptor_ =
        unique_descriptor{static_cast<int>(call("open", [&] { return ::open(path_.c_str(), flags, permissions); }))};
  }

  [[nodiscard]] int number() const noexcept { return descriptor_.get(); }

  [[nodiscard]] std::size_t read_some(mutable_bytes buffer) const {
    return call("read", [&] { return ::read(number(), buffer.data(), buffer.size()); });
  }

  [[nodiscard]] std::size_t read_at(std::uint64_t offset, mutable_bytes buffer) const {
    return transfer("read", buffer.size(), [&](std::size_t done) {
      return ::pread(number(), buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    });
  }

  void write_all(const_bytes data) const {
    write(data, [&](std::size_t done) { return ::write(number(), data.data() + done, data.size() - done); });
  }

  void write_at(std::uint64_t offset, const_bytes data) const {
    if (mode_ == file_mode::append) {  // Linux would ignore the offset.
      throw io_failure(EINVAL, "write at an offset in",
                       quoted_input(path_) + " (it is open to append; use read_write)");
    }
    write(data, [&](std::size_t done) {
      return ::pwrite(number(), data.data() + done, data.size() - done, static_cast<off_t>(offset + done));
    });
  }

  /// The size on record is only a hint: a file can grow, and those in /proc claim to be empty.
  [[nodiscard]] std::string read_all(std::size_t limit) const {
    const auto check = [&](std::uint64_t length) {
      if (length <= limit) return;
      throw io_failure(EFBIG, "read", quoted_input(path_) + " (the limit is " + std::to_string(limit) + " bytes)");
    };
    const std::uint64_t expected = size();
    check(expected);
    std::string contents(std::max<std::size_t>(expected + 1, 4096), '\0');
    std::size_t length = 0;
    while (const std::size_t count = read_some({contents.data() + length, contents.size() - length})) {
      length += count;
      check(length);
      if (length == contents.size()) contents.resize(length + 1 + std::min(length, limit - length));
    }
    contents.resize(length);
    return contents;
  }

  [[nodiscard]] std::uint64_t size() const {
    struct stat status{};
    call("get the size of", [&] { return ::fstat(number(), &status); });
    return static_cast<std::uint64_t>(status.st_size);
  }

  void resize(std::uint64_t size) const {
    call("resize", [&] { return ::ftruncate(number(), static_cast<off_t>(size)); });
  }

  void sync() const {
    call("sync", [&] { return ::fsync(number()); });
  }

  /// Linux frees the descriptor whatever close says, so it is never tried again.
  void close() {
    call("close", [&] { return ::close(descriptor_.release()) == 0 || errno == EINTR ? 0 : -1; });
  }

 private:
  template <class Call>
  std::size_t call(const char* action, Call system_call) const {
    for (;;) {
      if (const ssize_t outcome = system_call(); outcome >= 0) return static_cast<std::size_t>(outcome);
      if (const int error = errno; error != EINTR) throw io_failure(error, action, quoted_input(path_));
    }
  }

  /// Repeats `step(bytes done)` until all are done or it moves none.
  template <class Step>
  std::size_t transfer(const char* action, std::size_t size, Step step) const {
    std::size_t done = 0;
    while (done < size) {
      const std::size_t count = call(action, [&] { return step(done); });
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  template <class Step>
  void write(const_bytes data, Step step) const {
    if (transfer("write", data.size(), step) != data.size()) throw io_failure(EIO, "write", quoted_input(path_));
  }

  std::string path_;
  file_mode mode_;
  unique_descriptor descriptor_;
};

namespace {

/// The call shares the open file, so that closing cannot pull the descriptor from under it.
template <class Call>
auto call_on_pool(const std::shared_ptr<open_file>& open, label name, Call call) {
  if (open == nullptr) throw std::logic_error{"this file object is empty: it was closed, moved from or never opened"};
  return blocking([open, call] { return call(*open); }, {.name = name});
}

}  // namespace
}  // namespace detail

using detail::open_file;

task<file> file::open(std::string path, file_mode mode, unsigned permissions) {
  return blocking(
      [path = std::move(path), mode, permissions] {
        file opened;
        opened.open_ = std::make_shared<open_file>(path, mode, permissions);
        return opened;
      },
      {.name = "file.open"});
}

task<std::size_t> file::read_some(mutable_bytes buffer) {
  detail::require_room(buffer);
  return detail::call_on_pool(open_, "file.read", [=](open_file& open) { return open.read_some(buffer); });
}

task<> file::write_all(const_bytes data) {
  return detail::call_on_pool(open_, "file.write", [=](open_file& open) { open.write_all(data); });
}

task<std::size_t> file::read_at(std::uint64_t offset, mutable_bytes buffer) {
  return detail::call_on_pool(open_, "file.read", [=](open_file& open) { return open.read_at(offset, buffer); });
}

task<> file::write_at(std::uint64_t offset, const_bytes data) {
  return detail::call_on_pool(open_, "file.write", [=](open_file& open) { open.write_at(offset, data); });
}

task<std::uint64_t> file::size() {
  return detail::call_on_pool(open_, "file.size", [](open_file& open) { return open.size(); });
}

task<> file::resize(std::uint64_t size) {
  return detail::call_on_pool(open_, "file.resize", [=](open_file& open) { open.resize(size); });
}

task<> file::sync() {
  return detail::call_on_pool(open_, "file.sync", [](open_file& open) { open.sync(); });
}

task<> file::close() {
  return blocking(
      [open = std::move(open_)] {
        if (open.use_count() == 1) open->close();
      },
      {.name = "file.close"});
}

int file::native_handle() const noexcept { return is_open() ? open_->number() : -1; }

task<std::string> read_file(std::string path, std::size_t limit) {
  return blocking([path = std::move(path), limit] { return open_file{path, file_mode::read, 0}.read_all(limit); },
                  {.name = "file.read"});
}

task<> write_file(std::string path, const_bytes data) {
  return blocking(
      [path = std::move(path), data] {
        open_file open{path, file_mode::write, 0666};
        open.write_all(data);
        open.close();
      },
      {.name = "file.write"});
}

}  // namespace heddle
