#include "r_models_query.h"

#include <algorithm>
#include <array>

namespace gpubase::r {
namespace {

using Doubles = std::vector<double>;

// In the order of Query::Kind.
constexpr std::array kKinds = {"survey", "weighted_ranges", "moments", "newton",    "predictors",
                               "scores", "rough_newton",    "anchor",  "remainders"};

// Each of these calls visit(name, field), so that one list serves both directions.
template <class Self, class Visit>
void visit_summary(Self& summary, const Visit& visit) {
  visit("sum", summary.total.sum);
  visit("sum_error", summary.total.error);
  visit("count", summary.moments.count);
  visit("shift", summary.moments.shift);
  visit("mean", summary.moments.mean);
  visit("squares", summary.moments.squares.sum);
  visit("squares_error", summary.moments.squares.error);
  visit("least", summary.least);
  visit("greatest", summary.greatest);
  visit("missing", summary.missing);
}

template <class Self, class Visit>
void visit_family(Self& family, const Visit& visit) {
  visit("distribution", family.distribution);
  visit("link", family.link);
  visit("power", family.power);
  visit("theta", family.theta);
  visit("typical", family.typical);
}

template <class Self, class Visit>
void visit_query(Self& query, const Visit& visit) {
  visit_family(query.family, visit);
  visit("intercept", query.intercept);
  visit("skips_first_column", query.skips_first_column);
  visit("scale", query.point.scale);
  visit("shift", query.point.shift);
  visit("coefficients", query.point.coefficients);
  visit("from_response", query.point.from_response);
  visit("is_rotated", query.is_rotated);
  visit("rotation", query.rotation);
  visit("points", query.points);
  visit("varies_theta", query.varies_theta);
  visit("is_theta_term", query.is_theta_term);
}

template <class Self, class Visit>
void visit_sums(Self& answer, const Visit& visit) {
  visit("rows", answer.totals.rows);
  visit("weight", answer.totals.weight);
  visit("successes", answer.totals.successes);
  visit("saturated", answer.totals.saturated);
  visit("weighted_rows", answer.totals.weighted_rows);
  visit("fractional_successes", answer.totals.fractional_successes);
  visit("slow_rows", answer.totals.slow_rows);
  visit("rough_rows", answer.totals.rough_rows);
  visit("log_likelihood", answer.newton.log_likelihood);
  visit("pearson", answer.newton.pearson);
  visit("gradient", answer.newton.gradient);
  visit("information", answer.newton.information);
  visit("scores", answer.scores);
}

auto writer(Rcpp::List& list) {
  return [&list](const char* name, const auto& field) { list.push_back(field, name); };
}

auto reader(const Rcpp::List& list) {
  return [&list](const char* name, auto& field) {
    field = Rcpp::as<std::decay_t<decltype(field)>>(list[name]);
  };
}

}  // namespace

// A vector for each field.
Rcpp::List to_r(const Summaries& summaries) {
  Rcpp::List list;
  const Summary any;
  visit_summary(any, [&](const char* name, const auto& /*field*/) {
    list.push_back(Rcpp::NumericVector(summaries.size()), name);
  });
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    visit_summary(summaries[i], [&](const char* name, double field) {
      REAL(list[name])[i] = field;
    });
  }
  return list;
}

Summaries summaries_of(const Rcpp::List& list) {
  Summaries summaries(Rf_xlength(list["sum"]));
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    visit_summary(summaries[i], [&](const char* name, auto& field) {
      field = static_cast<std::decay_t<decltype(field)>>(REAL(list[name])[i]);
    });
  }
  return summaries;
}

Rcpp::List to_r(const Query& query) {
  Rcpp::List list = Rcpp::List::create(Rcpp::_["kind"] = kKinds[static_cast<int>(query.kind)]);
  visit_query(query, writer(list));
  return list;
}

Family family_of(const Rcpp::List& list) {
  Family family{};
  visit_family(family, reader(list));
  return family;
}

Query query_of(const Rcpp::List& list) {
  const auto* kind = std::find(kKinds.begin(), kKinds.end(), Rcpp::as<std::string>(list["kind"]));
  Query query(static_cast<Query::Kind>(kind - kKinds.begin()));
  visit_query(query, reader(list));
  return query;
}

Rcpp::List to_r(const Answer& answer) {
  Rcpp::List list =
      Rcpp::List::create(Rcpp::_["columns"] = to_r(answer.columns),
                         Rcpp::_["among_successes"] = to_r(Summaries{answer.among_successes}),
                         Rcpp::_["among_failures"] = to_r(Summaries{answer.among_failures}));
  visit_sums(answer, writer(list));
  return list;
}

Answer answer_of(const Rcpp::List& list) {
  Answer answer;
  answer.columns = summaries_of(list["columns"]);
  answer.among_successes = summaries_of(list["among_successes"]).at(0);
  answer.among_failures = summaries_of(list["among_failures"]).at(0);
  visit_sums(answer, reader(list));
  return answer;
}

}  // namespace gpubase::r
