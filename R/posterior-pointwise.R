# The methods of rstantools, which work on each draw at each row.

# Draws by rows in R, from f(block), which gives those of one block.
draws_by_rows <- function(design, estimate, f) {
  values <- matrix(NA, ncol(estimate$coefficients), nrow(design$x))
  each_predicted_block(design, estimate, function(block) {
    values[, block$rows] <<- f(block)
    NULL
  })
  dimnames(values) <- list(NULL, rownames(design$x))
  values
}

#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.gpu_posterior <- function(object, transform = FALSE, newdata = NULL,
                                            offset = NULL, ..., ndraws = NULL, re.form = NULL) {
  check_no_dots(...)
  check_flag(transform, "transform")
  estimate <- draws_estimate(object, ndraws)
  design <- prediction_design(object, newdata, offset, re_form = re.form)
  draws_by_rows(design, estimate, function(block) {
    from_device(t(if (transform) block_means(block, estimate) else block$eta))
  })
}

#' @exportS3Method rstantools::posterior_epred
posterior_epred.gpu_posterior <- function(object, newdata = NULL, offset = NULL, ...) {
  posterior_linpred.gpu_posterior(object, TRUE, newdata, offset, ...)
}

# With the `sizes` of binomial counts, if the response has those.
predictive_design <- function(fit, newdata, offset, weights, re_form = NULL) {
  check_new_weights(newdata, weights)
  design <- prediction_design(fit, newdata, offset, re_form = re_form)
  if (!is.null(weights)) {
    if (!is_binomial(origin_of(fit)$estimate$likelihood)) {
      stop_input("`weights` would be ignored: they are only the trials of a binomial's new rows.")
    }
    return(c(design, list(sizes = round(new_weights(fit, newdata, weights, nrow(design$x))))))
  }
  may_count <- is_binomial(origin_of(fit)$estimate$likelihood) && !isTRUE(fit[["is_binary"]])
  rows <- if (may_count) fit_rows(fit)
  if (!has_trials(rows)) {
    return(design)
  }
  if (!is.null(newdata)) {
    rows <- if (is.null(rows$trials)) {
      list(weights = new_weights(fit, newdata, NULL, nrow(design$x)))
    } else if (is.null(fit$terms)) {
      stop_input("Give the number of trials in each new row as `weights`.")
    } else {
      tryCatch(new_response(fit, newdata, NULL), gpubase_input_error = function(error) {
        stop_input("Give the number of trials in each new row as `weights`. ", error$message)
      })
    }
  }
  c(design, list(sizes = unname(round(rows$trials %||% rows$weights))))
}

# R's generator adds the noise, so that set.seed() repeats it.
block_responses <- function(block, estimate, sizes) {
  UseMethod("block_responses", estimate)
}

#' @export
block_responses.default <- function(block, estimate, sizes) {
  means <- from_device(t(block_means(block, estimate)))
  responses <- suppressWarnings(
    random_responses(estimate$likelihood, means, estimate$auxiliary, sizes[block$rows] %||% 1)
  )
  if (anyNA(responses) && any(is.na(responses) & !is.na(means))) {
    warn_gpubase("input", "Some draws give a mean outside the family's range, and so no response.")
  }
  responses
}

predictive_draws <- function(design, estimate) {
  draws_by_rows(design, estimate, function(block) block_responses(block, estimate, design$sizes))
}

#' @exportS3Method rstantools::posterior_predict
posterior_predict.gpu_posterior <- function(object, newdata = NULL, offset = NULL, ...,
                                            weights = NULL, ndraws = NULL, re.form = NULL) {
  check_no_dots(...)
  design <- predictive_design(object, newdata, offset, weights, re.form)
  predictive_draws(design, draws_estimate(object, ndraws))
}

#' @exportS3Method rstantools::predictive_interval
predictive_interval.gpu_posterior <- function(object, prob = 0.9, newdata = NULL, offset = NULL,
                                              ..., weights = NULL, ndraws = NULL, re.form = NULL) {
  check_no_dots(...)
  check_fraction(prob, "prob")
  design <- predictive_design(object, newdata, offset, weights, re.form)
  estimate <- draws_estimate(object, ndraws)
  ends <- do.call(rbind, each_predicted_block(design, estimate, function(block) {
    responses <- block_responses(block, estimate, design$sizes)
    device_intervals(gpu_array(responses, "double", block$device), prob)
  }))
  matrix(as.double(ends), ncol = 2, dimnames = list(rownames(design$x), percent_names(prob)))
}

# As rstanarm names the ends of an interval.
percent_names <- function(level) {
  sub(" ", "", interval_names(level), fixed = TRUE)
}

#' @exportS3Method rstantools::log_lik
log_lik.gpu_posterior <- function(object, newdata = NULL, ..., offset = NULL, weights = NULL,
                                  ndraws = NULL) {
  check_no_dots(...)
  check_new_weights(newdata, weights)
  design <- prediction_design(object, newdata, offset)
  rows <- if (is.null(newdata)) {
    local_model(origin_of(object))
  } else {
    new_response(object, newdata, new_weights(object, newdata, weights, nrow(design$x)))
  }
  estimate <- draws_estimate(object, ndraws)
  taken <- c("y", "responses", "weights", "trials", "likelihood")
  design[taken] <- rows[taken]
  draws_by_rows(design, estimate, function(block) from_device(t(log_likelihoods(block, estimate))))
}

# Rows by draws, with all constants, and times the rows' weights.
log_likelihoods <- function(block, estimate) {
  UseMethod("log_likelihoods", estimate)
}

#' @export
log_likelihoods.default <- function(block, estimate) {
  likelihood <- estimate$likelihood
  distribution <- distribution_of(likelihood)
  if (!is.null(distribution$log_density)) {
    return(weighted(block, distribution$log_density(block, likelihood)))
  }
  auxiliary <- estimate$auxiliary
  is_shared <- isTRUE(distribution$auxiliary$is_shared)
  deviances <- row_quantity(
    likelihood, "half_deviance", block$eta, block$y, if (is_shared) auxiliary
  )
  if (is.null(auxiliary)) {
    precision <- likelihood$codes$theta
  } else if (is_shared) {
    precision <- by_draw(block, auxiliary)
  } else {
    precision <- by_draw(block, auxiliary^-distribution$auxiliary$power)
    deviances <- precision * deviances
  }
  weighted(block, distribution$saturated(block$y, precision) - deviances)
}

# The variance of the means, over that plus the mean variance that the model gives a response
# (Gelman, Goodrich, Gabry and Vehtari 2019).
#' @exportS3Method rstantools::bayes_R2
bayes_R2.gpu_posterior <- function(object, ..., ndraws = NULL, re.form = NULL) {
  check_no_dots(...)
  design <- predictive_design(object, NULL, NULL, NULL, re.form)
  rows <- fit_rows(object)
  sizes <- design$sizes %||% rep(1, length(rows$y))
  design$weights <- ifelse(sizes > 0, rows$weights / sizes, 0)
  estimate <- draws_estimate(object, ndraws)
  count <- sum(design$weights)
  centre <- sum(design$weights * sizes * rows$y) / count
  sums <- Reduce(`+`, each_predicted_block(design, estimate, function(block) {
    means <- block_means(block, estimate)
    own <- block$part_of(sizes)
    total <- function(values) from_device(colSums(weighted(block, values)))
    gaps <- means * own - centre
    cbind(total(gaps), total(gaps^2), total(response_variances(block, estimate, means) * own))
  }))
  explained <- (sums[, 2] - sums[, 1]^2 / count) / count / (1 - 1 / sum(design$weights > 0))
  explained / (explained + sums[, 3] / count)
}

response_variances <- function(block, estimate, means) {
  UseMethod("response_variances", estimate)
}

#' @export
response_variances.default <- function(block, estimate, means) {
  likelihood <- estimate$likelihood
  if (is.null(estimate$auxiliary)) {
    return(likelihood$family$variance(means))
  }
  distribution_of(likelihood)$variance(means, by_draw(block, estimate$auxiliary))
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
  expr <- if (!is.null(fit$terms) || !is.null(origin_of(fit)$inputs$weights)) fit$call$weights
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

# The response of `newdata`, as response_rows() gives it.
new_response <- function(fit, newdata, weights) {
  require_formula(fit, "Finding the response in `newdata`")
  expr <- (attr(fit$terms, "predvars") %||% fit$terms)[[2]]
  if (!follows_newdata(expr, fit, newdata) && !has_same_rows(fit, newdata)) {
    stop_input("`newdata` needs the response too, `", deparse1(expr), "`.")
  }
  y <- as_input_error(eval(expr, newdata, environment(fit$terms)), "`newdata` needs the response")
  old <- origin_of(fit)$frame[[1]]
  if (is.factor(old)) y <- with_known_levels(as.character(y), levels(old), deparse1(expr))
  if (is.factor(y) && !is.factor(old)) {
    stop_input("`", deparse1(expr), "` is a factor in `newdata`, but was not in the fit's data.")
  }
  response_rows(y, weights, NULL, NROW(y), origin_of(fit)$estimate$likelihood)
}
