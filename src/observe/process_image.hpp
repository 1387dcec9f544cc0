#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <heddle/core/compiler.hpp>

namespace heddle::detail {

/// The program and its libraries as they are mapped now, read from their files. Nothing is fetched from a network.
class process_image : pinned {
 public:
  process_image();

  [[nodiscard]] Dwfl* get() const noexcept { return session_.get(); }

  /// "binary+offset", which stays the same for as long as the code does.
  [[nodiscard]] std::string locate(std::uintptr_t address) const;
  /// A line for the function at `address` and for each that it was inlined into, innermost first.
  [[nodiscard]] std::vector<std::string> describe(std::uintptr_t address) const;

 private:
  std::string vdso_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
};

}  // namespace heddle::detail
