#include "observe/text.hpp"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace heddle::detail {

std::string readable(std::chrono::nanoseconds length) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  auto value = static_cast<double>(length.count());
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f}{}", value, unit != 0 && value < 99.95 ? 1 : 0, units[unit]);
}

std::string escaped(const std::string& name) {
  const std::string quoted = fmt::format("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> plain{abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free};
  return plain ? plain.get() : name;
}

}  // namespace heddle::detail
