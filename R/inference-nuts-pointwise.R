# The methods of rstantools and loo, which work on each draw at each row.

#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.gpu_logit_nuts <- function(object, transform = FALSE, newdata = NULL,
                                             offset = NULL, ...) {
  check_no_dots(...)
  check_flag(transform, "transform")
  eta <- predictor_draws(as.matrix(object), host_design(object, newdata, offset))
  if (transform) plogis(eta) else eta
}

#' @exportS3Method rstantools::posterior_epred
posterior_epred.gpu_logit_nuts <- function(object, newdata = NULL, offset = NULL, ...) {
  posterior_linpred.gpu_logit_nuts(object, TRUE, newdata, offset, ...)
}

#' @exportS3Method rstantools::posterior_predict
posterior_predict.gpu_logit_nuts <- function(object, newdata = NULL, offset = NULL, ...,
                                             weights = NULL) {
  check_new_weights(newdata, weights)
  chances <- posterior_epred.gpu_logit_nuts(object, newdata, offset, ...)
  rows <- fit_rows(object)
  trials <- 1
  if (has_trials(rows)) {
    if (!is.null(newdata)) {
      rows <- if (is.null(rows$trials)) {
        list(weights = new_weights(object, newdata, weights, ncol(chances)))
      } else {
        new_response(object, newdata, NULL)
      }
    }
    trials <- rep(round(rows$trials %||% rows$weights), each = nrow(chances))
  }
  array(rbinom(length(chances), trials, chances), dim(chances), dimnames(chances))
}

#' @exportS3Method rstantools::log_lik
log_lik.gpu_logit_nuts <- function(object, newdata = NULL, ..., offset = NULL, weights = NULL) {
  check_no_dots(...)
  check_new_weights(newdata, weights)
  eta <- predictor_draws(as.matrix(object), host_design(object, newdata, offset))
  rows <- if (is.null(newdata)) {
    fit_rows(object)
  } else {
    new_response(object, newdata, new_weights(object, newdata, weights, ncol(eta)))
  }
  log_likelihoods(eta, rows, seq_len(ncol(eta)))
}

#' @exportS3Method loo::loo
loo.gpu_logit_nuts <- function(x, ..., cores = getOption("mc.cores", 1)) {
  rows <- fit_rows(x)
  design <- host_design(x, NULL)
  used <- cbind(row = which(rows$weights > 0))
  draws <- as.matrix(x)
  of_row <- function(data_i, draws) {
    row <- data_i[[1]]
    as.vector(log_likelihoods(predictor_draws(draws, design, row), rows, row))
  }
  efficiency <- vapply(used, function(row) {
    likelihood <- of_row(row, draws)
    cpp_mean_ess(exp(likelihood - max(likelihood)), x$sampling$chains) / nrow(draws)
  }, 0)
  efficiency[is.na(efficiency)] <- 1
  loo::loo(of_row, ..., data = used, draws = draws, r_eff = efficiency, cores = cores)
}

# The weights of a response of 0 and 1 repeat its rows; those of proportions are their trials.
has_trials <- function(rows) {
  !is.null(rows$trials) || any(rows$y > 0 & rows$y < 1)
}

check_new_weights <- function(newdata, weights) {
  if (!is.null(weights) && is.null(newdata)) stop_input("`weights` is only for `newdata`.")
}

# The weights of the `count` rows of `newdata`, unless they are `given`.
new_weights <- function(fit, newdata, given, count) {
  expr <- if (!is.null(fit$terms) || !is.null(fit$inputs$weights)) fit$call$weights
  if (is.null(given) && !is.null(expr)) {
    is_found <- !is.null(fit$terms) &&
      (follows_newdata(expr, fit, newdata) || has_same_rows(fit, newdata))
    if (!is_found) stop_not_in_newdata("weights", expr)
    given <- as_input_error(eval(expr, newdata, environment(fit$terms)), "`weights`")
  }
  given <- given %||% rep(1, count)
  check_row_count(given, "weights", count)
  if (any(given < 0, na.rm = TRUE)) stop_input("`weights` must not be negative.")
  as.vector(to_host(given))
}

# The response of `newdata`, as binomial_rows() gives it.
new_response <- function(fit, newdata, weights) {
  require_formula(fit, "Finding the response in `newdata`")
  expr <- fit$terms[[2]]
  if (!follows_newdata(expr, fit, newdata) && !has_same_rows(fit, newdata)) {
    stop_input("`newdata` needs the response too, `", deparse1(expr), "`.")
  }
  y <- as_input_error(eval(expr, newdata, environment(fit$terms)), "`newdata` needs the response")
  old <- origin_of(fit)$frame[[1]]
  if (is.factor(old)) y <- factor(y, levels(old))
  response_rows(y, weights, NULL, NROW(y), logistic)
}

# Draws by rows, with the binomial coefficient.
log_likelihoods <- function(eta, rows, chosen) {
  y <- as.double(rows$y[chosen])
  weights <- rows$weights[chosen]
  trials <- rows$trials[chosen] %||% weights
  ways <- lgamma(trials + 1) - lgamma(trials * y + 1) - lgamma(trials * (1 - y) + 1)
  by_row <- function(values) rep(unname(values), each = nrow(eta))
  (plogis(eta, log.p = TRUE) - by_row(1 - y) * eta) * by_row(weights) +
    by_row(ifelse(trials > 0, ways * weights / trials, 0))
}
