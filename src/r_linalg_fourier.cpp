#include "linalg/fourier.h"
#include "r_array.h"

using namespace gpubase;

// A list of the two parts, or NULL; see linalg/fourier.h. `imaginary` may be NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_fourier(SEXP real, SEXP imaginary, double inner, double length, double outer) {
  return r::guarded([&]() -> SEXP {
    const Axis axis{r::to_size(inner), r::to_size(length), r::to_size(outer)};
    const ComplexArray values{r::array_of(real),
                              imaginary == R_NilValue ? Array{} : r::array_of(imaginary)};
    for (const Array& part : values) {
      if (part.device != nullptr &&
          (!is_real(part.type) || part.type != values[0].type || part.length == 0 ||
           part.length != axis.inner * axis.length * axis.outer))
        throw Error(ErrorKind::kInput, "An array's dimensions do not match its length.");
    }
    const std::optional<ComplexArray> result = fourier_transform(values, axis);
    if (!result) return R_NilValue;
    const Rcpp::Shield<SEXP> parts(Rf_allocVector(VECSXP, 2));
    for (const int k : {0, 1}) SET_VECTOR_ELT(parts, k, r::make_object((*result)[k]));
    return parts;
  });
}
