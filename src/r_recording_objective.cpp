// Recordings, the objectives that are made of them or of plain values, and their maxima.

#include "inference/differences.h"
#include "inference/maximum.h"
#include "r_linalg_dense.h"
#include "r_recording_values.h"
#include "recording/formulas.h"
#include "recording/recorded_function.h"
#include "runtime/registry.h"

using namespace gpubase;
using namespace gpubase::recording;
using Doubles = std::vector<double>;
using Rcpp::Named;
using SharedWorkbench = std::shared_ptr<Workbench>;

namespace {

// The shapes whose positions a session keeps.
constexpr int kKeptShapes = 16;

r::Session& session_of(SEXP session) { return *Rcpp::XPtr<r::Session>(session).checked_get(); }

Objective& objective_of(SEXP objective) { return *Rcpp::XPtr<Objective>(objective).checked_get(); }

Box box_of(const Doubles& lower, const Doubles& upper) {
  return {to_eigen(lower), to_eigen(upper)};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_new_session(const std::vector<double>& point) {
  return r::guarded([&]() -> SEXP {
    return Rcpp::XPtr<r::Session>(
        new r::Session{std::make_shared<Recording>(point, open_device("cpu"))}, true, R_NilValue,
        Rcpp::List(kKeptShapes));
  });
}

// Gives the session before, or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_switch_session(SEXP session) { return std::exchange(r::current_session(), session); }

// [[Rcpp::export(rng = false)]]
void cpp_close_session(SEXP session) {
  session_of(session).is_open = false;
  R_SetExternalPtrProtected(session, R_NilValue);
}

// The session no longer keeps its recording, and that one's arrays, until R collects it.
// [[Rcpp::export(rng = false)]]
void cpp_drop_recording(SEXP session) { session_of(session).recording.reset(); }

// They have the shape of `like`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_recorded_parameters(SEXP like) {
  return r::guarded(
      [&] { return r::make_recorded(r::current_recording().parameters(), false, like); });
}

// [[Rcpp::export(rng = false)]]
double cpp_device_work() {
  return r::guarded([] { return static_cast<double>(r::current_recording().device_work()); });
}

// The device that holds the recording's data, or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_recording_home() {
  return r::guarded([] {
    const Device* home = r::current_recording().home();
    return home != nullptr ? Rcpp::wrap(home->info().id) : R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_workbench(const std::string& device) {
  return r::guarded([&]() -> SEXP {
    return Rcpp::XPtr<SharedWorkbench>(
        new SharedWorkbench(std::make_shared<Workbench>(open_device(device))));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_workbench_release(SEXP workbench) { Rcpp::XPtr<SharedWorkbench>(workbench).release(); }

// `result` is one number. It gives the recording's value at its own point.
// [[Rcpp::export(rng = false)]]
double cpp_finish_recording(SEXP result, SEXP workbench) {
  return r::guarded([&] {
    const Term value = r::term_of(result);
    return r::current_recording().finish(value, *Rcpp::XPtr<SharedWorkbench>(workbench));
  });
}

// record(point) gives a session whose recording is finished.
// [[Rcpp::export(rng = false)]]
SEXP cpp_recorded_objective(int size, const Rcpp::Function& record) {
  return Rcpp::XPtr<Objective>(new RecordedFunction(size, [size, record](const double* point) {
    return session_of(record(Rcpp::NumericVector(point, point + size))).recording;
  }));
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_differenced_objective(const Rcpp::Function& value_at, const std::vector<double>& lower,
                               const std::vector<double>& upper) {
  return Rcpp::XPtr<Objective>(new Differenced(
      [value_at](const Vector& point) { return Rf_asReal(value_at(from_eigen(point))); },
      box_of(lower, upper)));
}

// [[Rcpp::export(rng = false)]]
void cpp_objective_release(SEXP objective) { Rcpp::XPtr<Objective>(objective).release(); }

// At each column of `points`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_objective_values(SEXP objective, const Rcpp::NumericMatrix& points) {
  return r::guarded([&] {
    Rcpp::NumericVector values(points.ncol());
    objective_of(objective).values(points.ncol(), points.begin(), values.begin());
    return values;
  });
}

// The gradient and then the value, for each column.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_objective_gradients(SEXP objective, const Rcpp::NumericMatrix& points) {
  return r::guarded([&] {
    Rcpp::NumericMatrix results(points.nrow() + 1, points.ncol());
    objective_of(objective).gradients(points.ncol(), points.begin(), results.begin());
    return results;
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_objective_hessian(SEXP objective, const std::vector<double>& point) {
  return r::guarded(
      [&] { return r::matrix_in_r(objective_of(objective).hessian(to_eigen(point))); });
}

// [[Rcpp::export(rng = false)]]
bool cpp_has_right_gradient(SEXP objective, const std::vector<double>& point,
                            const std::vector<double>& scales, const std::vector<double>& lower,
                            const std::vector<double>& upper) {
  return r::guarded([&] {
    return has_right_gradient(objective_of(objective), to_eigen(point), to_eigen(scales),
                              box_of(lower, upper));
  });
}

// `hessian` and `report` may be NULL.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_climb(SEXP objective, const std::vector<double>& start,
                     const std::vector<double>& lower, const std::vector<double>& upper,
                     int most_iterations, double tolerance, SEXP hessian, SEXP report) {
  return r::guarded([&] {
    const auto size = static_cast<Size>(start.size());
    ClimbSettings settings{most_iterations, tolerance};
    if (hessian != R_NilValue)
      settings.known_hessian = Eigen::Map<Matrix>(REAL(hessian), size, size);
    if (report != R_NilValue)
      settings.report = [&](double value) { Rcpp::Function{report}(value); };
    const Summit summit =
        climb(objective_of(objective), to_eigen(start), box_of(lower, upper), settings);
    constexpr const char* kOutcomes[] = {"converged", "out of iterations", "stalled", "unbounded"};
    return Rcpp::List::create(
        Named("point") = from_eigen(summit.point), Named("value") = summit.value,
        Named("gradient") = from_eigen(summit.gradient),
        Named("hessian") = r::matrix_in_r(summit.hessian),
        Named("outcome") = kOutcomes[static_cast<int>(summit.outcome)],
        Named("iterations") = summit.iterations, Named("evaluations") = summit.evaluations);
  });
}
