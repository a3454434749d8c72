# The estimate of R/models-blocks.R for so many evenly spaced draws, or for all.
draws_estimate <- function(fit, ndraws = NULL, draws = as.matrix(fit)) {
  UseMethod("draws_estimate")
}

spaced_draws <- function(draws, ndraws) {
  if (is.null(ndraws)) {
    return(draws)
  }
  check_count(ndraws, "ndraws", 1, nrow(draws))
  draws[ceiling(seq_len(ndraws) * (nrow(draws) / ndraws) - 1e-6), , drop = FALSE]
}

#' @export
draws_estimate.default <- function(fit, ndraws = NULL, draws = as.matrix(fit)) {
  draws <- spaced_draws(draws, ndraws)
  estimate <- origin_of(fit)$estimate
  size <- length(estimate$names)
  estimate$coefficients <- unname(t(draws[, seq_len(size), drop = FALSE]))
  estimate$auxiliary <- if (!is.null(fit$prior[["auxiliary"]])) unname(draws[, size + 1])
  if (length(groups_of(fit)) > 0) estimate$draws <- draws
  estimate
}

# As each_block_freed(), for a design of prediction_design(), which has its intercept.
each_predicted_block <- function(design, estimate, f) {
  each_block_freed(design, replace(estimate, "added_intercept", FALSE), f)
}

# Rows by draws, of which each column has its own one of `values`.
by_draw <- function(block, values) {
  values <- cpp_array(values, "double", block$device, NULL)
  spread_down(values, length(block$rows), values)
}

block_means <- function(block, estimate) {
  UseMethod("block_means", estimate)
}

#' @export
block_means.default <- function(block, estimate) {
  row_quantity(estimate$likelihood, "mean", block$eta)
}

# A row for each column of a device matrix.
device_intervals <- function(draws, level) {
  ends <- lapply(interval_ends(level), function(end) from_device(column_quantile(draws, end)))
  do.call(cbind, ends)
}

#' @rdname gpu_posterior
#' @export
predict.gpu_posterior <- function(object, newdata = NULL, type = c("link", "response"),
                                  interval = c("none", "credible"), level = 0.95, se.fit = FALSE,
                                  na.action = na.pass, offset = NULL, ..., ndraws = NULL,
                                  re.form = NULL) {
  if ("allow.new.levels" %in% ...names()) {
    stop_input("A posterior always takes new levels, so leave out `allow.new.levels`.")
  }
  check_no_dots(...)
  type <- check_choice(type, "type", c("link", "response"))
  has_interval <- wants_interval(interval, level)
  check_flag(se.fit, "se.fit")
  design <- prediction_design(object, newdata, offset, na.action, re.form)
  table <- summarise_predictions(
    design, draws_estimate(object, ndraws), type, if (has_interval) level, se.fit
  )
  column <- function(name) setNames(table[, name], rownames(table))
  predicted <- napredict(
    design$na.action, if (has_interval) table[, 1:3, drop = FALSE] else column("fit")
  )
  if (!se.fit) {
    return(predicted)
  }
  list(fit = predicted, se.fit = napredict(design$na.action, column("sd")))
}

wants_interval <- function(interval, level) {
  check_fraction(level, "level")
  if (is.logical(interval)) interval <- if (isTRUE(interval)) "credible" else "none"
  # lm()'s word is accepted too.
  identical(interval, "confidence") ||
    check_choice(interval, "interval", c("none", "credible")) != "none"
}

summarise_predictions <- function(design, estimate, type, level, with_sd) {
  table <- matrix(
    NA_real_, nrow(design$x), 4, dimnames = list(rownames(design$x), c("fit", "lwr", "upr", "sd"))
  )
  # The mean of a linear predictor is the predictor of the mean.
  if (type == "link" && is.null(level) && !with_sd && length(design$groups) == 0) {
    estimate$coefficients <- cbind(rowMeans(estimate$coefficients))
  }
  each_predicted_block(design, estimate, function(block) {
    values <- if (type == "link") block$eta else block_means(block, estimate)
    means <- rowMeans(values)
    table[block$rows, "fit"] <<- from_device(means)
    if (!is.null(level)) table[block$rows, 2:3] <<- device_intervals(t(values), level)
    if (with_sd) {
      table[block$rows, "sd"] <<- sqrt(
        from_device(rowSums((values - means)^2)) / (ncol(values) - 1)
      )
    }
    NULL
  })
  replace(table, is.nan(table), NA)
}

#' @export
fitted.gpu_posterior <- function(object, ...) {
  predict(object, type = "response", ...)
}

#' @export
residuals.gpu_posterior <- function(object, type = "response", ...) {
  check_choice(type, "type", "response")
  if (!is.null(list(...)[["newdata"]])) stop_input("Residuals are only for the fit's own rows.")
  naresid(object$na.action, fit_rows(object)$y) - fitted(object, ...)
}

#' @export
weights.gpu_posterior <- function(object, type = "prior", ...) {
  check_choice(type, "type", "prior")
  naresid(object$na.action, fit_rows(object)$weights)
}

#' @export
simulate.gpu_posterior <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  draws <- as.matrix(object)
  check_count(nsim, "nsim", 1)
  design <- predictive_design(object, NULL, NULL, NULL)
  responses <- with_seed(seed, {
    chosen <- draws[sample.int(nrow(draws), nsim, nsim > nrow(draws)), , drop = FALSE]
    predictive_draws(design, draws_estimate(object, draws = chosen))
  })
  origin <- origin_of(object)
  own <- if (is.null(origin$frame)) origin$inputs$y else origin$frame[[1]]
  as_simulations(object, seed, colnames(responses), lapply(seq_len(nsim), function(k) {
    in_form_of(own, responses[k, ], design$sizes)
  }))
}

as_simulations <- function(fit, seed, row_names, columns) {
  columns <- lapply(columns, function(column) unname(napredict(fit$na.action, column)))
  padded <- if (!is.null(row_names)) names(napredict(fit$na.action, setNames(nm = row_names)))
  structure(
    setNames(columns, paste0("sim_", seq_along(columns))), class = "data.frame", seed = seed,
    row.names = padded %||% seq_len(NROW(columns[[1]]))
  )
}

in_form_of <- function(response, y, sizes) {
  if (is.factor(response)) {
    factor(levels(response)[y + 1], levels(response))
  } else if (NCOL(response) == 2) {
    cbind(y, sizes - y)
  } else {
    y / (sizes %||% 1)
  }
}
