#include "linalg/product.h"

#include <algorithm>
#include <cmath>

#include "exec/merge.h"
#include "linalg/product_piece.h"
#include "runtime/progress.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

constexpr Share kWhole{0, 0, 1};

// Each device has a stretch of the inner dimension, and so a whole result of its own.
void share_depth(const Team& team, const Work& work, const Product& product, double* result) {
  std::vector<std::vector<double>> partials(team.size());
  share(team, work, [&](const Share& mine) {
    Piece piece(product);
    piece.narrow(kWhole, kWhole, mine);
    if (piece.a.columns == 0) return;
    piece.adds_c = piece.adds_c && mine.first(product.k) == 0;
    partials[mine.member].resize(product.m * product.n);
    HostResult own(partials[mine.member].data(), 0);
    compute_piece(*team[mine.member], product, piece, own);
  });
  const std::vector<double> all = merged(std::move(partials));
  std::copy(all.begin(), all.end(), result);
}

// With an empty inner dimension there is nothing for a device to multiply.
void fill_without_product(Product product, double* result) {
  Device& host = open_device("cpu");
  product.type = DType::kDouble;
  const Size length = product.m * product.n;
  compute_product(product, {&host, host.view(result, length * size_of(product.type)).buffer,
                            product.type, length});
}

}  // namespace

void compute_product(const Product& product, const Array& result) {
  if (result.length == 0) return;
  const Piece whole(product);
  const Progress progress("Multiplying", Progress::Unit::kMultiplyAdds,
                          multiply_adds(whole.a, whole.b));
  compute_piece(product, whole, result);
}

void compute_product(const Team& team, const Product& product, double* result) {
  const Piece whole(product);
  const double size = multiply_adds(whole.a, whole.b);
  if (size == 0) return fill_without_product(product, result);
  const Progress progress("Multiplying", Progress::Unit::kMultiplyAdds, size);
  HostResult matrix(result, product.m * product.n);
  if (team.size() > 1) matrix.prepare();
  const auto probe = [&](Device& device, double fraction) {
    const auto part = [&](Size extent) {
      return Share{0, 0, std::max(std::cbrt(fraction), 1 / static_cast<double>(extent))};
    };
    Piece corner(product);
    corner.narrow(part(product.m), part(product.n), part(product.k));
    compute_piece(device, product, corner, matrix);
  };
  // The rates depend on the shape as well as the size.
  const Size shortest = std::min({product.m, product.n, product.k});
  const Work work{"product " + std::string(type_name(product.type)) +
                      std::to_string(floor_power_of_two(shortest)),
                  size, probe};
  if (team.size() > 1 && product.k > 4 * std::max(product.m, product.n)) {
    return share_depth(team, work, product, result);
  }
  share(team, work, [&](const Share& mine) {
    Piece piece(product);
    const bool by_rows = product.m > 2 * product.n;
    piece.narrow(by_rows ? mine : kWhole, by_rows ? kWhole : mine, kWhole);
    compute_piece(*team[mine.member], product, piece, matrix);
  });
}

}  // namespace gpubase
