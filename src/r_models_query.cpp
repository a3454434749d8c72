#include "r_models_query.h"

namespace gpubase::r {
namespace {

using Doubles = std::vector<double>;

constexpr std::size_t kSummaryFields = 10;

Partial partial_of(const Rcpp::List& answer) {
  Partial partial{{}, Rcpp::as<Doubles>(answer[1])};
  const auto fields = Rcpp::as<Doubles>(answer[0]);
  for (std::size_t at = 0; at + kSummaryFields <= fields.size(); at += kSummaryFields) {
    const double* x = &fields[at];
    partial.summaries.push_back(
        {{x[0], x[1]}, {x[2], x[3], x[4], {x[5], x[6]}}, x[7], x[8], static_cast<unsigned>(x[9])});
  }
  return partial;
}

}  // namespace

SEXP to_r(const Partial& partial) {
  Doubles fields;
  for (const Summary& summary : partial.summaries) {
    const Moments& moments = summary.moments;
    fields.insert(fields.end(),
                  {summary.total.sum, summary.total.error, moments.count, moments.shift,
                   moments.mean, moments.squares.sum, moments.squares.error, summary.least,
                   summary.greatest, static_cast<double>(summary.missing)});
  }
  return Rcpp::List::create(fields, partial.sums);
}

SEXP to_r(const Query& query) {
  const NewtonPoint& point = query.point;
  const std::vector<int> switches = {static_cast<int>(query.kind), query.intercept ? 1 : 0,
                                     query.skips_first_column ? 1 : 0, point.from_response ? 1 : 0,
                                     query.is_rotated ? 1 : 0};
  return Rcpp::List::create(switches, point.scale, point.shift, point.coefficients, query.rotation);
}

Query query_of(const Rcpp::List& query) {
  const auto switches = Rcpp::as<std::vector<int>>(query[0]);
  return {static_cast<Query::Kind>(switches.at(0)),
          switches.at(1) != 0,
          switches.at(2) != 0,
          {Rcpp::as<Doubles>(query[1]), Rcpp::as<Doubles>(query[2]), Rcpp::as<Doubles>(query[3]),
           switches.at(3) != 0},
          switches.at(4) != 0,
          Rcpp::as<Doubles>(query[4])};
}

Partial ask_workers(const Rcpp::Function& ask, SEXP question) {
  const Rcpp::Shield<SEXP> protect(question);
  const Rcpp::List answers = ask(question);
  Partial all;
  for (const Rcpp::List answer : answers) all.merge(partial_of(answer));
  return all;
}

}  // namespace gpubase::r
