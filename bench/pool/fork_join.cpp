#include "pool/fork_join.hpp"

namespace bench::fork_join {

triangular_product::triangular_product(std::size_t size)
    : size_{size}, left_(size * size, 1), right_(size * size), product_(size * size) {
  for (std::size_t i = 0; i < right_.size(); ++i) right_[i] = static_cast<float>(i % size % 7);
}

[[gnu::noinline]] void triangular_product::compute_row(std::size_t row) {
  const std::size_t size = size_;
  float* const out = &product_[row * size];
  std::fill_n(out, size, 0.0F);
  for (std::size_t k = 0; k <= row; ++k) {
    const float factor = left_[(row * size) + k];
    const float* const in = &right_[k * size];
    for (std::size_t column = 0; column < size; ++column) out[column] += factor * in[column];
  }
}

void triangular_product::check() const {
  for (std::size_t i = 0; i < product_.size(); ++i) {
    const std::size_t terms = (i / size_) + 1;
    expect(product_[i] == right_[i] * static_cast<float>(terms), "the product is right");
  }
}

}  // namespace bench::fork_join
