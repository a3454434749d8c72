// Functions of a row, which are recorded or else left to R.

#include "r_recording_rows.h"

#include "r_array.h"
#include "r_recording_values.h"
#include "recording/recorded_rows.h"
#include "runtime/registry.h"

using namespace gpubase;
using namespace gpubase::recording;
using SharedFunction = std::shared_ptr<RowFunction>;

namespace {

// compute(operands, order) takes and gives lists of plain vectors.
class RowsInR final : public RowFunction {
 public:
  explicit RowsInR(const Rcpp::Function& compute) : compute_(compute) {}

  std::vector<Expr> compute(Device& device, const std::vector<RowOperand>& operands, Size rows,
                            Size points, int order) override {
    const Size length = rows * points;
    Rcpp::List plain(operands.size());
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const Expr values = spread_operand(device, operands[k], rows, points);
      const Expr whole =
          values->is_scalar() ? scalar(values->scalar, values->type, length) : values;
      plain[static_cast<R_xlen_t>(k)] = r::download(copy(device, whole), 0, length);
    }
    const Rcpp::List found = compute_(plain, order);
    std::vector<Expr> results;
    for (SEXP result : found)
      results.push_back(copy(device, r::expression_of(result)).expression());
    return results;
  }

 private:
  Rcpp::Function compute_;
};

SEXP pointer_to(SharedFunction function) {
  return Rcpp::XPtr<SharedFunction>(new SharedFunction(std::move(function)));
}

}  // namespace

SharedFunction r::row_function_in(SEXP pointer) { return *Rcpp::XPtr<SharedFunction>(pointer); }

// As RecordedRows::of_rows(), for the current recording. NULL if that has guards or is too long,
// and FALSE if a row's result is no function of that row alone.
// [[Rcpp::export(rng = false)]]
SEXP cpp_recorded_rows(SEXP result, int data, int predictors) {
  return r::guarded([&]() -> SEXP {
    const Term value = r::term_of(result);
    if (r::current_recording().has_guards() || value.graph->size() > RecordedRows::kMostSteps)
      return R_NilValue;
    SharedFunction formula = RecordedRows::of_rows(value, data, predictors);
    return formula ? pointer_to(std::move(formula)) : Rf_ScalarLogical(FALSE);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_rows_in_r(const Rcpp::Function& compute) {
  return pointer_to(std::make_shared<RowsInR>(compute));
}

// A list of arrays, with `attributes`. An operand is an array of doubles for the rows, or plain
// numbers for the points.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_row_terms(SEXP pointer, SEXP operands, double rows, double points, int order,
                         const std::string& device_id, SEXP attributes) {
  return r::guarded([&] {
    Device& device = open_device(device_id);
    std::vector<RowOperand> given;
    for (SEXP operand : r::elements_of(operands)) {
      given.push_back(r::is_array(operand)
                          ? RowOperand{r::held_in(operand).values}
                          : RowOperand{nullptr, Rcpp::as<std::vector<double>>(operand)});
    }
    const std::vector<Expr> terms = r::row_function_in(pointer)->compute(
        device, given, r::to_size(rows), r::to_size(points), order);
    Rcpp::List arrays(terms.size());
    for (std::size_t k = 0; k < terms.size(); ++k)
      arrays[static_cast<R_xlen_t>(k)] = r::make_object(device, terms[k], attributes);
    return arrays;
  });
}
