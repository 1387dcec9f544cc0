#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <heddle/exec/loop.hpp>
#include <heddle/exec/owned.hpp>

namespace heddle {

struct lane_options {
  std::string lane;
  loop_options options;
};

struct lanes_options {
  /// Start no loops, and put every module on the fallback loop. For comparing, and for small deployments.
  bool shared = false;
  std::vector<lane_options> per_lane{};
};

namespace detail {

template <std::size_t Size>
struct lane_name {
  consteval lane_name(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
  std::array<char, Size> text{};
};

template <class Module, class... Modules>
inline constexpr std::size_t occurrences = (std::size_t{std::is_same_v<Module, Modules>} + ... + 0);

/// The part of `lanes` that does not depend on the layout's types.
class lane_set {
 public:
  lane_set(loop& fallback, std::span<const std::string_view> names, const lanes_options& options);
  ~lane_set();

  /// An index past the last lane gives the fallback.
  [[nodiscard]] loop& at(std::size_t index) const noexcept {
    return index < loops_.size() ? *loops_[index] : fallback_;
  }
  std::shared_ptr<module_state> state_of(const std::type_info& type, std::size_t index);

  void stop();

 private:
  struct module_table;

  loop& fallback_;
  std::vector<std::unique_ptr<loop>> loops_;
  std::unique_ptr<module_table> modules_;
};

}  // namespace detail

/// A dedicated loop, and the modules that live on it.
template <detail::lane_name Name, class... Modules>
struct lane {
  static constexpr std::string_view name{Name.text.data(), Name.text.size() - 1};

  template <class Module>
  static constexpr std::size_t count_of = detail::occurrences<Module, Modules...>;

  template <class Layout>
  static constexpr bool has_modules_to_itself = ((Layout::template count_of<Modules> == 1) && ...);
};

namespace detail {

template <class... Lanes>
struct lane_layout {
  static constexpr std::array<std::string_view, sizeof...(Lanes)> names{Lanes::name...};

  template <class Module>
  static constexpr std::size_t count_of = (Lanes::template count_of<Module> + ... + 0);

  static constexpr std::size_t count_named(std::string_view name) {
    return (std::size_t{Lanes::name == name} + ... + 0);
  }

  /// The number of lanes if the module is in none.
  template <class Module>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((Lanes::template count_of<Module> == 0 && ++index != 0) && ...));
    return index;
  }
};

}  // namespace detail

/// A service's threads: one loop for each lane, started here, and a fallback loop for every other module.
/// The destructor stops the lanes' loops, and so destroys their modules. Any thread may call any member.
template <class... Lanes>
class lanes {
  using layout = detail::lane_layout<Lanes...>;
  static_assert(layout::count_named("") == 0, "heddle: a lane's name must not be empty");
  static_assert(((layout::count_named(Lanes::name) == 1) && ...), "heddle: two lanes have the same name");
  static_assert((Lanes::template has_modules_to_itself<layout> && ...),
                "heddle: a module is listed more than once; each lives in exactly one lane");

 public:
  /// `fallback` must outlive this. Throws `std::invalid_argument` if the options name a lane that does not exist.
  explicit lanes(loop& fallback, const lanes_options& options = {}) : set_{fallback, layout::names, options} {}

  template <class Module>
  [[nodiscard]] loop& get() const noexcept {
    return set_.at(index<Module>);
  }

  /// Builds the layout's one `Module` on its loop. Throws `std::logic_error` the second time.
  template <class Module, class... Args>
  [[nodiscard("the module is destroyed with its owner")]] owned<Module> make(Args&&... args) {
    return {std::in_place, ref<Module>(), std::forward<Args>(args)...};
  }

  /// Refers to the module that `make` has built or will build.
  template <class Module>
  [[nodiscard]] module_ref<Module> ref() {
    return module_ref<Module>{set_.state_of(typeid(Module*), index<Module>)};
  }

  /// Stops every lane's loop, but not the fallback.
  void stop() { set_.stop(); }

 private:
  template <class Module>
  static constexpr std::size_t index = layout::template index_of<std::remove_cv_t<Module>>();

  detail::lane_set set_;
};

}  // namespace heddle
