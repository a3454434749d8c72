# The families of gpu_family(); docs/families.md says how to add one.
#
# A kind has its `links`, a function that checks each of its `options`, the default `formulas` of
# its further parts, and the `specials` of survival that it knows. If it `is_centred`, its first
# predictor has no intercept. `response(y, is_used, shape)` checks the response, and gives its
# numeric `columns` and their `shape`, such as the categories. `shape` is NULL when the model is
# fitted, and the fit's own after that. `define(family, shape)` gives a definition:
#
# * `parts`: the model's parameters, each from new_part().
# * `density(y, ...)`: a row's log-likelihood, from one linear predictor for each part.
# * `outcomes`: what can be predicted, each from new_outcome(). The first is the default.
# * `guess(y)`, if any: something near each row's first predictor, from which a fit starts.
# * `starts(model, spread)`: the other parts' first intercepts. `spread` is the deviation of
#   the guesses about their fit.
# * `random(...)`: responses for plain vectors of the predictors.
#
# It may also have these:
#
# * `expected`: the outcome that is the mean response, if the first is not.
# * `marginal`, `main_link`, `link_labels`: the default mode of emmeans, the first predictor's link
#   if that is not the family's, and the names of several main predictors.
# * `intervals`: "profile", if confint() should give those by default.
# * `counts_weights`: whether nobs() is the sum of the weights.
# * `has_local_maxima`: whether a doubtful fit tries further starts.
# * `objective`, `prepare`, `uninformed`, `finish`, `scores`, `residuals`: for a likelihood that is
#   not a sum over the rows, as in `family-cox.R`.

family_kinds <- function() {
  list(
    ordinal = ordinal_kind, multinomial = multinomial_kind,
    zero_inflated_poisson = count_kind(define_zero_inflated, has_theta = FALSE),
    zero_inflated_negbin = count_kind(define_zero_inflated, has_theta = TRUE),
    hurdle_poisson = count_kind(define_hurdle, has_theta = FALSE),
    hurdle_negbin = count_kind(define_hurdle, has_theta = TRUE),
    beta = beta_kind, student = student_kind, weibull = lifetime_kind("cloglog"),
    lognormal = lifetime_kind("probit"), loglogistic = lifetime_kind("logit"), cox = cox_kind
  )
}

kind_of <- function(family) {
  if (is.null(family$fn)) family_kinds()[[family$family]] else users_kind
}

definition_of <- function(likelihood) {
  kind_of(likelihood$family)$define(likelihood$family, likelihood$shape)
}

# A part has the terms of the "main" formula, or of its "own" one. Its coefficients are named by the
# `prefix` and their columns, or else a `lone` intercept by that. `most` bounds such an intercept,
# and `beyond` says what it means to get there. The predictor of a part that `has_units` is in those
# of the guesses. One that `follows_start` has the default prior of its intercept where it starts.
new_part <- function(terms = "main", prefix = "", lone = NULL, most = Inf, beyond = NULL,
                     has_units = FALSE, follows_start = FALSE) {
  mget(names(formals()))
}

# It has a threshold between each two categories, and gives the predictors `lower` and `upper`.
cuts_part <- function(categories) {
  list(terms = "cuts", names = paste(categories[-length(categories)], categories[-1], sep = "|"))
}

# `f(y, ...)` is of the predictors. If it needs a `y`, that is each value `at` in turn. Users give
# those as the `argument` of predict(), which must pass `is_valid()`.
new_outcome <- function(f, at = NULL, labels = NULL, argument = NULL, is_valid = NULL,
                        wanted = NULL) {
  mget(names(formals()))
}

stop_response <- function(wanted, y) {
  stop_input("This family's response must be ", wanted, ", not ", describe_value(y), ".")
}

# The response as plain numbers, if those that count pass the test.
checked_numbers <- function(y, is_used, wanted, is_valid) {
  if (!holds_numbers(y) || NCOL(y) != 1) stop_response(wanted, y)
  y <- plain_numbers(y)
  is_right <- is_valid(y)
  bad <- if (!is.finite(sum(y)) || !all(is_right)) which(!(is.finite(y) & is_right) & is_used)
  if (length(bad) > 0) {
    stop_input(
      "This family's response must be ", wanted, ", but is ", format(y[[bad[[1]]]]),
      " in the model's row ", whole_number(bad[[1]]), "."
    )
  }
  y
}

average <- function(x, model) {
  weights <- model$weights
  if (is.null(weights)) mean(x) else sum(x[weights > 0] * weights[weights > 0]) / sum(weights)
}
