#include "core/host_memory.h"
#include "r_array.h"
#include "stats/product.h"

using namespace gpubase;

namespace {

// Null if the device cannot write R's memory.
SEXP compute_in_place(Backend& backend, const Product& product) {
  const Size length = product.m * product.n;
  const Size bytes = length * size_of(DType::kDouble);
  if (product.type != DType::kDouble || !backend.view(nullptr, 0)) return nullptr;
  const Rcpp::Shield<SEXP> values(r::allocate_vector(REALSXP, length));
  prepare_pages(REAL(values), bytes);
  compute_product(product, {&backend, backend.view(REAL(values), bytes), product.type, length});
  return values;
}

void require_length(const Expr& values, Size length) {
  if (values && values->length != length) {
    throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its length.");
  }
}

}  // namespace

// `sides` is m, n and k.
// [[Rcpp::export(rng = false)]]
SEXP cpp_gemm(SEXP a, SEXP b, SEXP c, double alpha, double beta, bool trans_a, bool trans_b,
              const Rcpp::NumericVector& sides, const std::string& type, SEXP device,
              SEXP attributes) {
  return r::guarded([&]() -> SEXP {
    Backend& backend = r::choose_backend(device, {a, b, c});
    const Expr left = r::expression_of(a);
    const Product product{r::parse_type(type),
                          static_cast<Size>(sides[0]),
                          static_cast<Size>(sides[1]),
                          static_cast<Size>(sides[2]),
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

    const bool stays = r::is_array(a) || r::is_array(b) || r::is_array(c);
    SEXP values = stays ? nullptr : compute_in_place(backend, product);
    if (values == nullptr) {
      const Array result = allocate_array(backend, product.type, product.m * product.n);
      compute_product(product, result);
      if (stays) return r::make_object(result, attributes);
      values = r::download(result, 0, result.length);
    }
    // Set here, since setting them in R could copy the result.
    const Rcpp::Shield<SEXP> matrix(values);
    Rf_setAttrib(matrix, R_DimSymbol, VECTOR_ELT(attributes, 0));
    if (XLENGTH(attributes) > 1) Rf_setAttrib(matrix, R_DimNamesSymbol, VECTOR_ELT(attributes, 1));
    return matrix;
  });
}
