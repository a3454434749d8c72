#include "linalg/product.h"
#include "r_array.h"

using namespace gpubase;

namespace {

void require_length(const Expr& values, Size length) {
  if (values && values->length != length) {
    throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its length.");
  }
}

}  // namespace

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
