#include "r_models_query.h"

#include <array>

namespace gpubase::r {
namespace {

using Doubles = std::vector<double>;

// In the order of Query's alternatives.
constexpr std::array kKinds = {"survey", "weighted_ranges", "moments",
                               "newton", "rough_newton",    "predictors",
                               "values", "anchor",          "remainders"};
static_assert(kKinds.size() == std::variant_size_v<Query>);

template <std::size_t kIndex = 0>
Query empty_query(const std::string& kind) {
  if constexpr (kIndex == kKinds.size()) {
    throw Error(ErrorKind::kInput, "The workers have another version of gpubase.");
  } else {
    return kind == kKinds[kIndex] ? Query(std::in_place_index<kIndex>)
                                  : empty_query<kIndex + 1>(kind);
  }
}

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
  visit("variance_power", family.variance_power);
  visit("typical", family.typical);
  visit("shared_count", family.shared_count);
}

template <class Visit>
void visit_fields(Regression& regression, const Visit& visit) {
  visit_family(regression.family, visit);
  visit("intercept", regression.intercept);
  visit("skips_first_column", regression.skips_first_column);
}

template <class Visit>
void visit_fields(NewtonPoint& point, const Visit& visit) {
  visit("scale", point.scale);
  visit("shift", point.shift);
  visit("coefficients", point.coefficients);
  visit("from_response", point.from_response);
}

template <class Visit>
void visit_fields(SurveyQuery& query, const Visit& visit) {
  visit_family(query.family, visit);
}

template <class Visit>
void visit_fields(WeightedRangesQuery& /*query*/, const Visit& /*visit*/) {}

template <class Visit>
void visit_fields(MomentsQuery& /*query*/, const Visit& /*visit*/) {}

template <class Visit>
void visit_fields(NewtonQuery& query, const Visit& visit) {
  visit_fields(query.regression, visit);
  visit_fields(query.point, visit);
  visit("rotation", query.rotation);
}

template <class Visit>
void visit_fields(RoughNewtonQuery& query, const Visit& visit) {
  visit_fields(query.regression, visit);
  visit_fields(query.point, visit);
}

template <class Visit>
void visit_fields(PredictorsQuery& query, const Visit& visit) {
  visit_fields(query.regression, visit);
  visit("coefficients", query.coefficients);
}

template <class Visit>
void visit_fields(ValuesQuery& query, const Visit& visit) {
  visit_fields(query.regression, visit);
  visit("points", query.points);
}

template <class Visit>
void visit_fields(AnchorQuery& query, const Visit& visit) {
  visit_fields(query.regression, visit);
  visit_fields(query.point, visit);
  visit("is_theta_term", query.is_theta_term);
}

template <class Visit>
void visit_fields(RemaindersQuery& query, const Visit& visit) {
  visit_fields(query.anchor, visit);
  visit("moves", query.moves);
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
  visit("values", answer.values);
}

auto writer(Rcpp::List& list) {
  return [&list](const char* name, const auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if constexpr (std::is_enum_v<Field>) {
      list.push_back(static_cast<int>(field), name);
    } else if constexpr (std::is_same_v<Field, std::optional<Doubles>>) {
      if (field) list.push_back(*field, name);
    } else {
      list.push_back(field, name);
    }
  };
}

// A field that the list lacks keeps its value.
auto reader(const Rcpp::List& list) {
  return [&list](const char* name, auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if (!list.containsElementNamed(name)) return;
    if constexpr (std::is_enum_v<Field>) {
      field = static_cast<Field>(Rcpp::as<int>(list[name]));
    } else if constexpr (std::is_same_v<Field, std::optional<Doubles>>) {
      field = Rcpp::as<Doubles>(list[name]);
    } else {
      field = Rcpp::as<Field>(list[name]);
    }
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

Rcpp::List to_r(Query query) {
  Rcpp::List list = Rcpp::List::create(Rcpp::_["kind"] = kKinds.at(query.index()));
  std::visit([&](auto& own) { visit_fields(own, writer(list)); }, query);
  return list;
}

Family family_of(const Rcpp::List& list) {
  Family family = kLogistic;
  visit_family(family, reader(list));
  return family;
}

Query query_of(const Rcpp::List& list) {
  Query query = empty_query(Rcpp::as<std::string>(list["kind"]));
  std::visit([&](auto& own) { visit_fields(own, reader(list)); }, query);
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
