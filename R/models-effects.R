#' Average marginal effects
#'
#' For each variable, the average over the fit's rows of its effect on the mean response, with all
#' other variables as they were observed. The results are those of marginaleffects' `avg_slopes()`.
#'
#' The effect of a number is the derivative by it, through every term that uses it, so interactions,
#' polynomials and splines are right. A factor, text or logical variable gets the difference between
#' each level and the first. So does a number that is only ever 0 or 1, or that the formula makes a
#' factor of. Standard errors come from the delta method. Every row counts once, whatever its
#' weight.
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
  if (missing(fit) || !inherits(fit, c("gpu_glm", "gpu_logit_mle"))) {
    stop_input("`fit` must be a fit from `gpu_glm()`, `gpu_glm_fit()` or `gpu_logit_fit()`.")
  }
  cutoff <- qnorm(interval_ends(level)[[2]])
  origin <- origin_of(fit)
  model <- local_model(origin)
  estimate <- estimate_of(fit, origin)
  covariance <- if (is.null(vcov)) {
    stats::vcov(fit, complete = FALSE)
  } else {
    given_covariance(fit, vcov)
  }
  changes <- variable_changes(fit, model, variables)
  effects <- Reduce(`+`, each_block(model, estimate, function(block) {
    do.call(cbind, lapply(unname(changes), effect_sums, block, estimate))
  })) / model$rows
  gradients <- effects[-1, , drop = FALSE][estimate$is_estimated, , drop = FALSE]
  errors <- sqrt(colSums(gradients * (covariance %*% gradients)))
  contrasts <- lapply(changes, `[[`, "contrasts")
  data.frame(
    term = rep(names(changes), lengths(contrasts)), contrast = unlist(contrasts, use.names = FALSE),
    estimate = effects[1, ], std.error = errors, conf.low = effects[1, ] - cutoff * errors,
    conf.high = effects[1, ] + cutoff * errors
  )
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
# are one `row` for all, or a design `x`, which this expands.
placed_pieces <- function(pieces, block) {
  lapply(pieces, function(piece) {
    if (is.null(piece$row)) piece$x <- block$expand(piece$x)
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
