#' Average marginal effects
#'
#' For each variable, the average over the fit's rows of its effect on the mean response, with all
#' other variables as they were observed. The results are those of marginaleffects' `avg_slopes()`.
#'
#' The effect of a number is the derivative by it, through every term that uses it, so interactions,
#' polynomials and splines are right. A factor, text or logical variable gets the difference between
#' each level and the first. So does a number that is only ever 0 or 1, or that the formula makes a
#' factor of. Every row counts once, whatever its weight.
#'
#' For a maximum, standard errors come from the delta method. For a posterior, the effects are
#' computed for each draw, and the table has their mean, standard deviation and central interval.
#' With group terms, each row has the intercepts and slopes of its own levels.
#'
#' @param fit A fit from [gpu_glm()], [gpu_glm_fit()] or [gpu_logit_fit()].
#' @param variables The names of variables in the data, or of columns for a fit from a matrix. The
#'   default is all that the model's terms use.
#' @inheritParams gpu_glm-methods
#' @return A data frame of `term`, `contrast`, `estimate`, `std.error`, `conf.low` and `conf.high`.
#' @export
#' @examples
#' fit <- gpu_glm(case ~ poly(age, 2) + spontaneous * education, binomial, infert)
#' gpu_effects(fit)
#' gpu_effects(fit, "spontaneous", vcov = vcov(fit, cluster = ~stratum))
gpu_effects <- function(fit, variables = NULL, vcov = NULL, level = 0.95) {
  if (missing(fit) || !inherits(fit, c("gpu_glm", "gpu_posterior", "gpu_logit_fit"))) {
    stop_input("`fit` must be a fit from `gpu_glm()`, `gpu_glm_fit()` or `gpu_logit_fit()`.")
  }
  check_fraction(level, "level")
  if (is_posterior(fit) && !is.null(vcov)) {
    stop_input("`vcov` would be ignored: the effects of a posterior come from its draws.")
  }
  model <- local_model(origin_of(fit))
  changes <- variable_changes(fit, model, variables)
  averages <- function(estimate, sums) {
    Reduce(`+`, each_block(model, estimate, function(block) {
      do.call(cbind, lapply(unname(changes), sums, block, estimate))
    })) / model$rows
  }
  table <- if (is_posterior(fit)) {
    draws <- averages(draws_estimate(fit), effect_draws)
    cbind(colMeans(draws), apply(draws, 2, sd), column_intervals(draws, level))
  } else {
    delta_method(fit, vcov, level, averages(estimate_of(fit), effect_sums))
  }
  contrasts <- lapply(changes, `[[`, "contrasts")
  data.frame(
    term = rep(names(changes), lengths(contrasts)), contrast = unlist(contrasts, use.names = FALSE),
    estimate = table[, 1], std.error = table[, 2], conf.low = table[, 3], conf.high = table[, 4]
  )
}

delta_method <- function(fit, vcov, level, effects) {
  covariance <- given_covariance(fit, vcov %||% stats::vcov(fit, complete = FALSE))
  gradients <- effects[-1, , drop = FALSE][!is.na(fit$coefficients), , drop = FALSE]
  errors <- sqrt(colSums(gradients * (covariance %*% gradients)))
  unname(cbind(effects[1, ], errors, effects[1, ] + outer(errors, qnorm(interval_ends(level)))))
}

# A column for each contrast, of the block's sum of the effect under each draw.
effect_draws <- function(change, block, estimate) {
  coefficients <- estimate$coefficients
  times_draws <- function(pieces) {
    Reduce(`+`, init = 0, lapply(placed_pieces(pieces, block), function(piece) {
      own <- coefficients[piece$columns, , drop = FALSE]
      if (!is.null(piece$z)) {
        level_predictor(replace(block$groups[[piece$group]], "z", list(piece$z)), block$rows)
      } else if (is.null(piece$columns)) {
        bare(piece$x)
      } else if (is.null(piece$row)) {
        gpu_gemm(piece$x, own)
      } else {
        by_draw(block, drop(piece$row %*% own))
      }
    }))
  }
  if (!is.null(change$derivative)) {
    block$slopes <- block$slopes %||% row_quantity(estimate$likelihood, "slope", block$eta)
    return(cbind(from_device(colSums(block$slopes * times_draws(change$derivative)))))
  }
  rest <- predictors(block, coefficients * !seq_len(nrow(coefficients)) %in% change$columns)
  sums <- do.call(cbind, lapply(seq_len(change$levels), function(level) {
    eta <- rest + times_draws(change$at_level(level))
    from_device(colSums(row_quantity(estimate$likelihood, "mean", eta)))
  }))
  sums[, -1, drop = FALSE] - sums[, 1]
}

# A column for each contrast, of the block's sum of the effect and then its gradient.
effect_sums <- function(change, block, estimate) {
  coefficients <- estimate$coefficients
  quantity <- function(name, eta) row_quantity(estimate$likelihood, name, eta)
  along_design <- function(values) from_device(gpu_gemm(block$x, values, trans_a = TRUE))[, 1]
  if (!is.null(change$derivative)) {
    pieces <- placed_pieces(change$derivative, block)
    eta <- block$eta
    rate <- pieces_times(pieces, coefficients)
    slope <- quantity("slope", eta)
    block$bend <- block$bend %||% mean_bend(eta, quantity)
    gradient <- along_design(block$bend * rate) + pieces_along(pieces, slope, length(coefficients))
    return(cbind(c(sum(slope * rate), gradient)))
  }
  rest <- bare(gpu_gemm(block$x, cbind(replace(coefficients, change$columns, 0))))
  if (!is.null(block$offset)) rest <- rest + block$offset
  sums <- vapply(seq_len(change$levels), FUN.VALUE = c(0, coefficients), function(level) {
    pieces <- placed_pieces(change$at_level(level), block)
    eta <- gpu_eval(rest + pieces_times(pieces, coefficients))
    slope <- quantity("slope", eta)
    gradient <- replace(along_design(slope), change$columns, 0)
    c(sum(quantity("mean", eta)), gradient + pieces_along(pieces, slope, length(coefficients)))
  })
  sums[, -1, drop = FALSE] - sums[, 1]
}

# The second derivative of the mean, by a central difference.
mean_bend <- function(eta, quantity) {
  step <- 1e-5 * (abs(eta) + 1e-3 * mean(abs(eta)) + .Machine$double.xmin)
  gpu_eval((quantity("slope", eta + step) - quantity("slope", eta - step)) / (2 * step))
}

# A piece stands for some `columns` of the model matrix, or without those for the offset. Its values
# are one `row` for all, or a design `x`, which this expands. A piece with `z` is instead a change
# in the columns of a `group`.
placed_pieces <- function(pieces, block) {
  lapply(pieces, function(piece) {
    if (!is.null(piece$x)) piece$x <- block$expand(piece$x)
    piece
  })
}

pieces_times <- function(pieces, coefficients) {
  Reduce(`+`, lapply(pieces, function(piece) {
    own <- if (is.null(piece$columns)) 1 else coefficients[piece$columns]
    if (is.null(piece$row)) bare(gpu_gemm(piece$x, cbind(own))) else sum(piece$row * own)
  }), 0)
}

pieces_along <- function(pieces, values, size) {
  total <- numeric(size)
  for (piece in Filter(function(piece) !is.null(piece$columns), pieces)) {
    total[piece$columns] <- total[piece$columns] +
      if (is.null(piece$row)) {
        from_device(gpu_gemm(piece$x, values, trans_a = TRUE))
      } else {
        piece$row * sum(values)
      }
  }
  total
}
