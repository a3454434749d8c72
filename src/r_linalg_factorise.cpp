// The arguments are device arrays of one real type. R has checked their shapes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "array/fusion.h"
#include "array/primitives.h"
#include "backend/cpu/linalg/householder.h"
#include "backend/cpu/linalg/multiply.h"
#include "linalg/factorise.h"
#include "r_array.h"

using namespace gpubase;

namespace {

void require_matrix(const Node& values, DType type, Size rows, Size columns) {
  if (is_real(type) && values.type == type && rows > 0 && columns > 0 &&
      values.length == rows * columns)
    return;
  throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its length.");
}

Array copy_square(SEXP x, Size order) {
  const r::Held& held = r::held_in(x);
  require_matrix(*held.values, held.values->type, order, order);
  return copy(*held.device, held.values);
}

MatrixView on_cpu(const Array& matrix, Size rows, Size least_columns) {
  const Size columns = rows > 0 ? matrix.length / rows : 0;
  require_matrix(*matrix.expression(), DType::kDouble, rows, columns);
  if (matrix.device->info().backend != "cpu" || columns < least_columns)
    throw Error(ErrorKind::kInput, "The QR decomposition is damaged.");
  return MatrixView::dense(*matrix.buffer, rows, columns);
}

// The right side is in `parts` side by side.
Array solve_factors(const Array& factors, const std::vector<Expr>& parts, Size order,
                    bool transposed) {
  Device& device = *factors.device;
  const Expr right = concatenate(device, parts);
  require_matrix(*factors.expression(), factors.type, order, order);
  require_matrix(*right, factors.type, order, right->length / order);
  // Nothing shares a concatenation's memory, so it is solved in place.
  Array result = store(device, right);
  const MatrixView stored = MatrixView::dense(*factors.buffer, order, order);
  for (const bool is_lower : {true, false}) {
    solve_triangular(device, factors.type,
                     {transposed ? stored.transpose() : stored, is_lower, is_lower != transposed},
                     MatrixView::dense(*result.buffer, order, right->length / order));
  }
  return result;
}

}  // namespace

// The factor of the upper triangle as a lower one, with anything above its diagonal.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_cholesky(SEXP x, int order) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    require_matrix(*held.values, held.values->type, order, order);
    const Array matrix = allocate_array(*held.device, held.values->type, held.values->length);
    held.device->arrays().transpose(held.values, order, *matrix.buffer);
    const auto failed_at = static_cast<int>(factorise_cholesky(matrix, order));
    const Rcpp::Shield<SEXP> lower(r::make_object(matrix));
    return Rcpp::List::create(Rcpp::_["lower"] = static_cast<SEXP>(lower),
                              Rcpp::_["failed_at"] = failed_at);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_lu(SEXP x, int order) {
  return r::guarded([&] {
    const Array matrix = copy_square(x, order);
    const RowOrder swaps = factorise_lu(matrix, order);
    const Rcpp::Shield<SEXP> factors(r::make_object(matrix));
    return Rcpp::List::create(Rcpp::_["factors"] = static_cast<SEXP>(factors),
                              Rcpp::_["rows"] = swaps.rows, Rcpp::_["sign"] = swaps.sign);
  });
}

// Solves L U x = b, or its transpose.
// [[Rcpp::export(rng = false)]]
SEXP cpp_solve_factors(SEXP factors, SEXP b, int order, bool transposed) {
  return r::guarded([&] {
    const Array matrix = r::array_of(factors);
    return r::make_object(solve_factors(matrix, {r::held_in(b).values}, order, transposed));
  });
}

// Solves a x = b in `type`, where `b` is the identity if it is NULL. An irregular vector is solved
// for too, and its solution gives a `bound` below the 1-norm of the inverse. `size` is the 1-norm
// of `a`, and `zero` the place of the first pivot that is 0, if there is one.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_solve(SEXP a, SEXP b, int order, const std::string& type_name) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {a, b});
    const DType type = r::parse_type(type_name);
    const auto operand = [&](SEXP x) {
      return store(device, cast(r::expression_of(x), type)).expression();
    };
    const Expr square = operand(a);
    require_matrix(*square, type, order, order);
    const Array factors = copy(device, square);
    const RowOrder swaps = factorise_lu(factors, order);

    const Size length = b == R_NilValue ? square->length : r::length_of(b);
    const Expr rows =
        store(device, host_vector(swaps.rows.data(), DType::kInteger, order)).expression();
    const Expr row = take(device, coerce(device, rows, DType::kIndex), counter(length, {1, order}));
    const Expr column = counter(length, {order, 0});
    const Expr right = b == R_NilValue ? cast(operation("==", {row, column}), type)
                                       : gather(operand(b), row + column * index_scalar(order));
    std::vector<double> values(order);
    for (int i = 0; i < order; ++i) values[i] = std::sin((i + 1.0) * (i + 1.0));
    const auto size_of_values = [&] {
      return std::accumulate(values.begin(), values.end(), 0.0,
                             [](double total, double x) { return total + std::abs(x); });
    };
    const double probe_size = size_of_values();
    const Expr probe =
        store(device, cast(host_vector(values.data(), DType::kDouble, order), type)).expression();
    const Array both = solve_factors(factors, {right, probe}, order, false);

    const auto fetch = [&](const Expr& part) {
      Values(device, part).read(0, order, values.data(), DType::kDouble);
    };
    fetch(extract(device, both.expression(), {order, length, nullptr}));
    const double bound = size_of_values() / probe_size;
    fetch(gather(factors.expression(), counter(order) * index_scalar(order + Size{1})));
    const auto zero = std::find(values.begin(), values.end(), 0.0) - values.begin();
    fetch(fold_along(device, operation("abs", {square}), Fold::kSum, {1, order, order}, 0));
    const double size =
        std::accumulate(values.begin(), values.end(), 0.0,
                        [](double most, double x) { return x > most || std::isnan(x) ? x : most; });

    const Rcpp::Shield<SEXP> lu(r::make_object(factors));
    const Rcpp::Shield<SEXP> x(
        r::make_object(device, take(device, both.expression(), counter(length))));
    return Rcpp::List::create(
        Rcpp::_["x"] = static_cast<SEXP>(x), Rcpp::_["factors"] = static_cast<SEXP>(lu),
        Rcpp::_["zero"] = zero < order ? static_cast<int>(zero) + 1 : NA_INTEGER,
        Rcpp::_["size"] = size, Rcpp::_["bound"] = bound);
  });
}

// `x` is a square matrix in R's memory.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_signed_lu(const Rcpp::NumericMatrix& x) {
  Rcpp::NumericMatrix factors = Rcpp::clone(x);
  const std::vector<double> signs = factorise_signed_lu(factors.begin(), factors.nrow());
  return Rcpp::List::create(Rcpp::_["factors"] = factors, Rcpp::_["signs"] = signs);
}

// This and the next take doubles on `cpu`. NULL if householder_qr() gives up.
// [[Rcpp::export(rng = false)]]
SEXP cpp_householder_qr(SEXP x, int rows, double tolerance) {
  return r::guarded([&]() -> SEXP {
    const Array matrix = copy(*r::held_in(x).device, r::expression_of(x));
    const auto aux = cpu::householder_qr(on_cpu(matrix, rows, 1), tolerance);
    if (!aux) return R_NilValue;
    const Rcpp::Shield<SEXP> packed(r::make_object(matrix));
    return Rcpp::List::create(Rcpp::_["qr"] = static_cast<SEXP>(packed), Rcpp::_["qraux"] = *aux);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_apply_reflections(SEXP packed, const std::vector<double>& aux, SEXP y, int rows,
                           bool transposed) {
  return r::guarded([&] {
    const Array vectors = r::array_of(packed);
    const Array result = copy(*r::held_in(y).device, r::expression_of(y));
    cpu::apply_reflections(on_cpu(vectors, rows, static_cast<Size>(aux.size())), aux,
                           on_cpu(result, rows, 1), transposed);
    return r::make_object(result);
  });
}

// NULL if the device has no library for it. The values ascend.
// [[Rcpp::export(rng = false)]]
SEXP cpp_symmetric_eigen(SEXP x, int order) {
  return r::guarded([&]() -> SEXP {
    const Array matrix = copy_square(x, order);
    const Array values = allocate_array(*matrix.device, matrix.type, order);
    if (!matrix.device->linalg().symmetric_eigen(
            matrix.type, MatrixView::dense(*matrix.buffer, order, order), *values.buffer))
      return R_NilValue;
    const Rcpp::Shield<SEXP> vectors(r::make_object(matrix));
    const Rcpp::Shield<SEXP> on_host(r::download(values, 0, order));
    return Rcpp::List::create(Rcpp::_["values"] = static_cast<SEXP>(on_host),
                              Rcpp::_["vectors"] = static_cast<SEXP>(vectors));
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_has_tuned_blas() { return cpu::uses_blas(); }

// `is_lower` is about the triangle as it is stored. With `by_rows`, each row of `b` is a right-hand
// side.
// [[Rcpp::export(rng = false)]]
SEXP cpp_solve_triangular(SEXP triangle, SEXP b, int order, bool is_lower, bool transposed,
                          bool is_unit, bool by_rows) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {triangle, b});
    const Array matrix = r::array_of(triangle);
    const Expr right = r::expression_of(b);
    require_matrix(*matrix.expression(), matrix.type, order, order);
    const Size sides = right->length / order;
    require_matrix(*right, matrix.type, order, sides);
    const Array result = copy(device, right);
    const MatrixView stored = MatrixView::dense(*matrix.buffer, order, order);
    solve_triangular(device, matrix.type,
                     {transposed ? stored.transpose() : stored, is_lower != transposed, is_unit},
                     by_rows ? MatrixView::dense(*result.buffer, sides, order).transpose()
                             : MatrixView::dense(*result.buffer, order, sides));
    return r::make_object(result);
  });
}
