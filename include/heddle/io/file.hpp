#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <heddle/core/task.hpp>
#include <heddle/io/bytes.hpp>

namespace heddle {

enum class file_mode : std::uint8_t {
  read,        ///< The file must exist.
  write,       ///< Creates the file or empties it.
  append,      ///< Creates the file or keeps it; every write goes to its end, and `write_at` is refused.
  read_write,  ///< Creates the file or keeps it.
  create_new,  ///< For reading and writing; the file must not exist.
};

namespace detail {
class open_file;
}

/// A file whose calls run on the default blocking pool. A cancelled call that has not begun does nothing; one that has
/// is waited for and gives its result. Failures are `std::system_error` and name the path.
class file {
 public:
  file() noexcept = default;
  file(file&&) noexcept = default;
  file& operator=(file&&) noexcept = default;

  /// A new file gets `permissions`, less the umask.
  static task<file> open(std::string path, file_mode mode = file_mode::read, unsigned permissions = 0666);

  /// These two use and advance the file's position. `read_some` gives 0 at the end.
  task<std::size_t> read_some(mutable_bytes buffer);
  task<> write_all(const_bytes data);

  /// These two leave the position alone, and any number may run at once. `read_at` fills the buffer unless the file
  /// ends first.
  task<std::size_t> read_at(std::uint64_t offset, mutable_bytes buffer);
  task<> write_at(std::uint64_t offset, const_bytes data);

  task<std::uint64_t> size();
  task<> resize(std::uint64_t size);
  /// Waits until what was written is on the storage device.
  task<> sync();

  /// Closes the file off the loop and reports a failure, which the destructor does not. If other calls are running, the
  /// last to end closes it.
  task<> close();

  [[nodiscard]] bool is_open() const noexcept { return open_ != nullptr; }
  /// The descriptor, which is close-on-exec and stays this object's; -1 once closed.
  [[nodiscard]] int native_handle() const noexcept;

 private:
  std::shared_ptr<detail::open_file> open_;
};

/// A whole file. One of more than `limit` bytes is `std::errc::file_too_large`.
task<std::string> read_file(std::string path, std::size_t limit = std::size_t{1} << 30);

/// Creates or empties a file, and writes `data` to it.
task<> write_file(std::string path, const_bytes data);

}  // namespace heddle
