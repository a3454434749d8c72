#include <climits>
#include <optional>

#include "array/fusion.h"
#include "linalg/product.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

void require_length(const Expr& values, Size length) {
  if (values && values->length != length) {
    throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its length.");
  }
}

// One triangle is computed and mirrored: half the work, and an exactly symmetric result.
Expr gram(const r::Held& held, Size rows, Size columns, bool of_rows) {
  Device& device = *held.device;
  require_length(held.values, rows * columns);
  const Array matrix =
      store(device,
            is_real(held.values->type) ? held.values : coerce(device, held.values, DType::kDouble));
  const MatrixView stored = MatrixView::dense(*matrix.buffer, rows, columns);
  const MatrixView left = of_rows ? stored : stored.transpose();
  const Size order = left.rows;
  const Array half = allocate_array(device, matrix.type, order * order);
  device.linalg().multiply(matrix.type, left, left.transpose(),
                           MatrixView::dense(*half.buffer, order, order), {false, true});
  const Expr row = counter(half.length, {1, order});
  const Expr column = counter(half.length, {order, order});
  const Expr lower =
      operation("pmax", {row, column}) + operation("pmin", {row, column}) * index_scalar(order);
  return take(device, half.expression(), lower);
}

// A factor of a product, after any transposing. The result takes its labels along the outer axis.
struct Factor {
  Size outer;
  Size inner;
  SEXP labels;
};

// Empty unless it is a matrix whose axes have no titles, or a vector, which then lies along the
// inner axis.
std::optional<Factor> factor_of(SEXP x, int outer_axis) {
  SEXP dim = r::dim_of(x);
  if (dim == R_NilValue) return Factor{1, XLENGTH(x), R_NilValue};
  if (XLENGTH(dim) != 2 || r::names_of(r::dimnames_of(x)) != R_NilValue) return std::nullopt;
  return Factor{INTEGER_ELT(dim, outer_axis), INTEGER_ELT(dim, 1 - outer_axis),
                r::labels_of(x, outer_axis)};
}

}  // namespace

// crossprod(x), or tcrossprod(x), of at least one element.
// [[Rcpp::export(rng = false)]]
SEXP cpp_gram(SEXP x, double rows, double columns, bool of_rows) {
  return r::guarded([&] {
    const r::Held held = r::held_in(x);
    return r::make_object(*held.device, gram(held, r::to_size(rows), r::to_size(columns), of_rows));
  });
}

// `%*%`, or crossprod() or tcrossprod(), which may lack `b`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_product_if_plain(SEXP a, SEXP b, bool trans_a, bool trans_b) {
  return r::guarded([&] {
    const bool is_gram = b == R_NilValue && (trans_a || trans_b);
    if (is_gram) b = a;
    if (!r::are_plain({a, b})) return R_NilValue;
    const bool is_a_matrix = r::dim_of(a) != R_NilValue;
    const bool is_b_matrix = r::dim_of(b) != R_NilValue;
    const std::optional<Factor> left = factor_of(a, trans_a ? 1 : 0);
    const std::optional<Factor> right = factor_of(b, trans_b ? 0 : 1);
    if (!left || !right || left->inner != right->inner || left->inner > INT_MAX ||
        left->outer * right->outer > kLongestArray ||
        ((trans_b || is_gram) && !(is_a_matrix && is_b_matrix)))
      return R_NilValue;
    Device& device = r::choose_device(R_NilValue, {a, b});
    const auto shaped = [&](const Expr& values) {
      return r::make_matrix(device, values, left->outer, right->outer, left->labels, right->labels);
    };
    if (is_gram) {
      return shaped(gram(r::held_in(a), Rf_nrows(a), Rf_ncols(a), trans_b));
    }
    const Expr first = r::expression_of(a);
    const Product product{r::real_type({a, b}),
                          left->outer,
                          right->outer,
                          left->inner,
                          first,
                          b == a ? first : r::expression_of(b),
                          nullptr,
                          trans_a && is_a_matrix,
                          trans_b,
                          1,
                          1};
    const Array result = allocate_array(device, product.type, product.m * product.n);
    compute_product(product, result);
    return shaped(result.expression());
  });
}

// `extents` is m, n and k.
// [[Rcpp::export(rng = false)]]
SEXP cpp_gemm(SEXP a, SEXP b, SEXP c, double alpha, double beta, bool trans_a, bool trans_b,
              const Rcpp::NumericVector& extents, const std::string& type, SEXP device_id,
              SEXP attributes) {
  return r::guarded([&]() -> SEXP {
    const double elements = (extents[0] + extents[1]) * extents[2] + extents[0] * extents[1];
    const double bytes = elements * sizeof(double);
    const Team team =
        r::choose_team(device_id, {a, b, c}, {bytes, bytes, extents[0] * extents[1] * extents[2]});
    const Expr left = r::expression_of(a);
    const Product product{r::parse_type(type),
                          static_cast<Size>(extents[0]),
                          static_cast<Size>(extents[1]),
                          static_cast<Size>(extents[2]),
                          left,
                          b == a ? left : r::expression_of(b),
                          r::expression_of(c),
                          trans_a,
                          trans_b,
                          alpha,
                          beta};
    require_length(product.a, product.m * product.k);
    require_length(product.b, product.k * product.n);
    require_length(product.c, product.m * product.n);

    const Size length = product.m * product.n;
    if (r::is_array(a) || r::is_array(b) || r::is_array(c)) {
      const Array result = allocate_array(*team.front(), product.type, length);
      compute_product(product, result);
      return r::make_object(result, attributes);
    }
    const Rcpp::Shield<SEXP> matrix(r::allocate_vector(REALSXP, length));
    compute_product(team, product, REAL(matrix));
    // Set here, since setting them in R could copy the result.
    Rf_setAttrib(matrix, R_DimSymbol, VECTOR_ELT(attributes, 0));
    if (XLENGTH(attributes) > 1) Rf_setAttrib(matrix, R_DimNamesSymbol, VECTOR_ELT(attributes, 1));
    return matrix;
  });
}
