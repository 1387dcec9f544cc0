#include <heddle/console.hpp>

int main() {
  const heddle::console console{{.port = 0}};
  return console.port() != 0 && heddle::make_prometheus_collectable() != nullptr ? 0 : 1;
}
