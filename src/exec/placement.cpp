#include "exec/placement.hpp"

#include <stdexcept>

namespace heddle::detail {

placement::placement(const std::string& executor, const pin& wanted) {
  if (wanted.to != pin::unit::none) throw std::invalid_argument{"heddle: " + executor + " cannot be pinned"};
}
placement::~placement() = default;
std::size_t placement::domain_count() const noexcept { return 1; }
std::size_t placement::domain_of_thread(std::size_t) const noexcept { return 0; }
unsigned placement::distance(std::size_t, std::size_t) const noexcept { return 0; }
void placement::bind(std::size_t) const {}
std::optional<std::size_t> placement::domain_of_node(unsigned) const { return {}; }
std::optional<std::size_t> placement::domain_of_address(const void*) const noexcept { return {}; }

}  // namespace heddle::detail
