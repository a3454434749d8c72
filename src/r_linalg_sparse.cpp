#include "r_linalg_sparse.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "linalg/conjugate.h"
#include "r_array.h"
#include "r_linalg_sparse_handle.h"
#include "runtime/host.h"

using namespace gpubase;
using Rcpp::Named;

const Sparse& r::sparse_in(SEXP object) {
  static SEXP slot = Rf_install("handle");
  return sparse_held_by(Rf_getAttrib(object, slot));
}

Device& r::device_of(const Sparse& matrix, SEXP device_id, const std::vector<SEXP>& others) {
  Device& own = *matrix.device;
  const std::string id = in_quotes(own.info().id);
  if (device_id != R_NilValue && &r::choose_device(device_id, {}) != &own) {
    throw Error(ErrorKind::kInput, "The sparse matrix is on " + id +
                                       ", but `device` is another. Move it with `gpu_sparse()`.");
  }
  const auto is_elsewhere = [&](SEXP other) {
    return r::is_array(other) && &r::home_of(other) != &own;
  };
  if (std::any_of(others.begin(), others.end(), is_elsewhere)) {
    throw Error(ErrorKind::kInput,
                "The sparse matrix is on " + id +
                    ", but an array is not. Move it with `gpu_array(x, device = " + id + ")`.");
  }
  return own;
}

namespace {

// identical() takes any two handles fresh from a file for the same, so each object has its own id.
std::string next_id() {
  const auto fresh_seed = [] {
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    return (std::uint64_t{std::random_device()()} << 32) ^ now;
  };
  static int generation = process_generation();
  static std::mt19937_64 random(fresh_seed());
  if (std::exchange(generation, process_generation()) != process_generation()) {
    random.seed(fresh_seed());
  }
  return std::to_string(random());
}

// A gpu_sparse without dimnames.
SEXP make_sparse(const Sparse& matrix) {
  Rcpp::S4 object("gpu_sparse");
  object.slot("id") = next_id();
  object.slot("type") = std::string(type_name(matrix.type()));
  object.slot("sides") = Rcpp::IntegerVector::create(matrix.rows(), matrix.columns());
  object.slot("entries") = static_cast<double>(matrix.by_rows.entries);
  object.slot("handle") = Rcpp::RObject(r::make_handle(matrix));
  return object;
}

Array dense_operand(Device& device, SEXP x, DType type, Size length) {
  const Expr values = r::expression_of(x);
  if (values->length != length) {
    throw Error(ErrorKind::kInput, "A matrix's dimensions do not match its length.");
  }
  return store(device, cast(values, type));
}

MatrixView dense_view(const Array& array, Size rows, Size columns, bool is_transposed) {
  return {array.buffer.get(), rows, columns, is_transposed ? columns : rows, 0, is_transposed};
}

Rcpp::List describe(const Flaw& flaw) {
  constexpr const char* kKinds[] = {"not_finite", "not_symmetric", "diagonal"};
  return Rcpp::List::create(Named("outcome") = kKinds[static_cast<int>(flaw.kind)],
                            Named("steps") = 0, Named("residual") = 1,
                            Named("row") = static_cast<double>(flaw.row + 1),
                            Named("column") = static_cast<double>(flaw.column + 1),
                            Named("value") = flaw.value, Named("mirrored") = flaw.mirrored);
}

}  // namespace

// The slots of a dgCMatrix, whose types R has checked. Returns NULL if they are not valid.
// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse(SEXP extents, SEXP starts, SEXP indices, SEXP values, const std::string& type,
                SEXP device_id) {
  return r::guarded([&] {
    const auto data = [](SEXP x) { return r::expression_of(x)->source.host; };
    const Size rows = INTEGER(extents)[0];
    const Size columns = INTEGER(extents)[1];
    if (rows < 0 || columns < 0 || XLENGTH(starts) != columns + 1) return R_NilValue;
    const HostSparse by_columns{columns,
                                rows,
                                INTEGER(starts)[columns],
                                static_cast<const SparseIndex*>(data(starts)),
                                static_cast<const SparseIndex*>(data(indices)),
                                static_cast<const double*>(data(values))};
    if (XLENGTH(indices) < by_columns.entries || XLENGTH(values) != XLENGTH(indices) ||
        !is_valid(by_columns)) {
      return R_NilValue;
    }
    return make_sparse(
        upload_sparse(r::choose_device(device_id, {}), by_columns, r::parse_type(type)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse_transfer(SEXP x, const std::string& type, SEXP device_id) {
  return r::guarded([&] {
    const Sparse& matrix = r::sparse_in(x);
    Device& to = device_id == R_NilValue ? *matrix.device : r::choose_device(device_id, {});
    return make_sparse(transfer(matrix, to, r::parse_type(type)));
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_sparse_device(SEXP x) {
  return r::guarded([&] { return r::sparse_in(x).device->info().id; });
}

// Frees the device's memory at once, for a matrix that no user has seen.
// [[Rcpp::export(rng = false)]]
void cpp_sparse_release(SEXP x) {
  r::guarded([&] { const_cast<Sparse&>(r::sparse_in(x)) = {}; });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse_transpose(SEXP x) {
  return r::guarded([&] { return make_sparse(r::sparse_in(x).transpose()); });
}

// The slots p, i and x of a dgCMatrix as device arrays.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sparse_parts(SEXP x) {
  return r::guarded([&] {
    const Sparse& matrix = r::sparse_in(x);
    const Compressed& form = matrix.by_columns;
    const auto part = [&](const SharedBuffer& buffer, DType type, Size length) {
      return Rcpp::RObject(r::make_object({matrix.device, buffer, type, length}));
    };
    return Rcpp::List::create(Named("p") = part(form.starts, DType::kInteger, form.rows + 1),
                              Named("i") = part(form.indices, DType::kInteger, form.entries),
                              Named("x") = part(form.values, form.type, form.entries));
  });
}

// `operands` is one number, or one for each row.
// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse_combine(SEXP x, const std::string& name, SEXP operands) {
  return r::guarded([&] {
    const Sparse& matrix = r::sparse_in(x);
    Device& device = r::device_of(matrix, R_NilValue, {operands});
    return make_sparse(combine_by_rows(
        matrix, name,
        !r::is_array(operands) && XLENGTH(operands) == 1
            ? cast(scalar(Rf_asReal(operands)), matrix.type())
            : dense_operand(device, operands, matrix.type(), matrix.rows()).expression()));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse_replace_missing(SEXP x, bool counts) {
  return r::guarded([&] { return make_sparse(replace_missing(r::sparse_in(x), counts)); });
}

// The sparse matrix times the dense one, which then has so many `columns`. `transposes` says of
// those two and of the result whether each is transposed.
// [[Rcpp::export(rng = false)]]
SEXP cpp_sparse_multiply(SEXP sparse, SEXP dense, double columns,
                         const std::vector<bool>& transposes, SEXP device_id, SEXP shape) {
  return r::guarded([&] {
    const Sparse& matrix = r::sparse_in(sparse);
    Device& device = r::device_of(matrix, device_id, {dense});
    const Compressed& a = transposes.at(0) ? matrix.by_columns : matrix.by_rows;
    const Size count = r::to_size(columns);
    const Array b = dense_operand(device, dense, a.type, a.columns * count);
    const Array c = allocate_array(device, a.type, a.rows * count);
    multiply_sparse(device, a, dense_view(b, a.columns, count, transposes.at(1)),
                    dense_view(c, a.rows, count, transposes.at(2)));
    return r::make_object(c, shape);
  });
}

// Returns how it ended: for the first column that neither converged nor stalled, or else for the
// one with the largest residual, and then with the solution.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sparse_solve(SEXP sparse, SEXP dense, double columns, double tolerance,
                            double most_steps) {
  return r::guarded([&] {
    using Outcome = ConjugateRun::Outcome;
    constexpr const char* kOutcomes[] = {"converged", "indefinite", "out_of_steps", "stalled"};
    const Sparse& given = r::sparse_in(sparse);
    Device& device = r::device_of(given, R_NilValue, {dense});
    const Sparse a = transfer(given, device, r::array_of(dense).type);
    const Size order = a.rows();
    const Array b = dense_operand(device, dense, a.type(), a.columns() * r::to_size(columns));
    if (order != a.columns()) throw Error(ErrorKind::kInput, "`a` must be square.");
    if (const std::optional<Flaw> flaw = find_flaw(given)) return describe(*flaw);

    const Array solution = allocate_array(device, a.type(), b.length);
    ConjugateRun worst;
    bool has_failed = false;
    for (Size first = 0; first < b.length && !has_failed; first += order) {
      const Expr places = counter(order) + scalar(static_cast<double>(first), DType::kIndex);
      const Expr column = b.length == order ? b.expression() : gather(b.expression(), places);
      const ConjugateRun run =
          solve_conjugate(a, column, tolerance, r::to_size(most_steps), *solution.buffer, first);
      has_failed = run.outcome == Outcome::kIndefinite || run.outcome == Outcome::kOutOfSteps ||
                   std::isnan(run.residual);
      if (has_failed || run.residual >= worst.residual) worst = run;
    }
    if (!has_failed && hides_indefiniteness(a, worst)) {
      worst.outcome = Outcome::kIndefinite;
      has_failed = true;
    }
    return Rcpp::List::create(
        Named("outcome") = kOutcomes[static_cast<int>(worst.outcome)],
        Named("steps") = static_cast<double>(worst.steps), Named("residual") = worst.residual,
        Named("solution") = Rcpp::RObject(has_failed ? R_NilValue : r::make_object(solution)));
  });
}
