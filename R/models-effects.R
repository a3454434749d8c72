#' Average marginal effects
#'
#' For each variable, the average over the rows of its effect on the mean response, with all other
#' variables as they were observed. A row counts by its weight in the fit, and so by its number of
#' binomial trials. The results are those of marginaleffects' `avg_slopes()` with `wts`.
#'
#' @section Variables:
#' A variable is changed in every term that uses it, and in the offset. The response and the weights
#' stay as they are, and so do the levels of group terms: each row keeps the intercepts and slopes
#' of its own levels.
#'
#' * A number gets the derivative by it, so interactions, polynomials and splines are all counted. A
#'   date gets the effect of a day, and a time that of a second. A row on a corner, as of
#'   `pmax(x, 0)`, has the mean of the slopes on its two sides.
#' * A factor, text or logical variable gets the difference between each level and the first. So
#'   does a number that is only ever 0 or 1, or that the formula makes a factor of.
#' * A number that the formula turns into steps, as `cut(x, 3)` and `ifelse(x > 6, 1, 0)` do, gets
#'   the difference between each step and the first. A step is named by its range in the data.
#' * A column that is written as `d$x` or `m[, 1]` is a variable of that name, and so is each column
#'   of a matrix in the formula.
#'
#' A statistic of the data keeps the value that it had in the fit, also for `newdata`. So
#' `I(x - mean(x))` gives the effect that `x` does. This differs from `predict()`, which takes that
#' mean again from its `newdata`, as it does for [glm()].
#'
#' Some variables have no effect of these kinds, and asking for it is an error that names the term.
#' That is so if a term depends on other rows, as `rank(x)`, `cumsum(x)`, `ave(x, g)` and a lag do,
#' or has more jumps than coefficients, as `floor(x)` and `x + I(x > 0)` have. It is also so if a
#' term may read the variable without showing it, as `f(z)` does if the body of `f` uses `x`. The
#' model's other variables still have their effects, unless such a body can read any of them, as
#' with `get()`. It is also an error if the data of a term such as `log(x)` have changed since the
#' fit. An effect that aliased columns leave undetermined is `NA`.
#'
#' @param fit A fit from [gpu_glm()], [gpu_glm_fit()] or [gpu_logit_fit()].
#' @param variables The names of variables in the data, or of columns for a fit from a matrix. The
#'   default is all that the model's terms use.
#' @inheritParams gpu_glm-methods
#' @param by Names of variables or a one-sided formula, for an average within each combination of
#'   their values. It may also be a named list of columns with a value for each row.
#' @param newdata The rows to average over, in place of the fit's own: a data frame, or a matrix for
#'   a fit from a matrix. A row with a missing predictor is left out of a data frame.
#' @param weights `TRUE` for the fit's weights and trials, which `newdata` must then have too, or
#'   `FALSE` to count every row once. It may also name a variable, or give a weight for each row.
#' @param comparison `"ratio"` divides the average prediction at each level by that at the first.
#'   For a number, it divides the average after adding 1 by the average as observed.
#' @param ndraws For a posterior, how many evenly spaced draws to use. The default is all of them.
#' @return A data frame of `term`, `contrast`, the `group` of a response with categories, the
#'   columns of `by`, `estimate`, `std.error`, `conf.low` and `conf.high`. For a maximum, the errors
#'   come from the delta method. For a posterior, the table has the mean, the standard deviation and
#'   the central interval of each effect, and its attribute `"draws"` is a matrix with a column of
#'   draws for each of its rows.
#' @export
#' @examples
#' fit <- gpu_glm(case ~ poly(age, 2) + spontaneous * education, binomial, infert)
#' gpu_effects(fit)
#' gpu_effects(fit, "spontaneous", vcov = vcov(fit, cluster = ~stratum), by = "education")
#' gpu_effects(fit, "education", newdata = subset(infert, age < 30), comparison = "ratio")
#'
#' posterior <- gpu_glm(breaks ~ wool * tension, poisson, warpbreaks, method = "bayes")
#' effects <- gpu_effects(posterior, "tension")
#' colMeans(attr(effects, "draws") < -10)
gpu_effects <- function(fit, variables = NULL, vcov = NULL, level = 0.95, by = NULL, newdata = NULL,
                        weights = TRUE, comparison = c("difference", "ratio"), ndraws = NULL) {
  if (missing(fit) || !inherits(fit, has_effects)) {
    stop_input("`fit` must be a fit from `gpu_glm()`, `gpu_glm_fit()` or `gpu_logit_fit()`.")
  }
  if (!is.null(variables) && (!is.character(variables) || length(variables) == 0)) {
    stop_must_be("variables", "the names of some variables", variables)
  }
  check_fraction(level, "level")
  is_ratio <- check_choice(comparison, "comparison", c("difference", "ratio")) == "ratio"
  if (is_posterior(fit) && !is.null(vcov)) {
    stop_input("`vcov` would be ignored: the effects of a posterior come from its draws.")
  }
  if (!is_posterior(fit) && !is.null(ndraws)) {
    stop_input("`ndraws` would be ignored: a maximum has no draws.")
  }
  plan <- effects_plan(restored_fit(fit), variables, by, newdata, weights, is_ratio)
  if (!is_posterior(fit)) {
    table <- maximum_effects(fit, plan, vcov, level)
    return(effects_table(effect_labels(plan, attr(table, "groups")), table))
  }
  draws <- effect_draws(fit, plan, ndraws)
  labels <- effect_labels(plan, attr(draws, "groups"))
  attr(draws, "groups") <- NULL
  table <- cbind(colMeans(draws), apply(draws, 2, sd), column_intervals(draws, level))
  colnames(draws) <- do.call(paste, c(unname(labels), sep = ", "))
  structure(effects_table(labels, table), draws = draws)
}

has_effects <- c(
  "gpu_glm", "gpu_family_fit", "gpu_multilevel_fit", "gpu_absorbed_fit", "gpu_posterior",
  "gpu_logit_fit"
)

# The effects on each of the response's categories follow each other, if it has such `groups`.
effect_labels <- function(plan, groups) {
  cells <- plan$cells
  contrasts <- lapply(plan$changes, `[[`, "contrasts")
  labels <- list(
    term = rep(names(contrasts), lengths(contrasts)),
    contrast = unlist(contrasts, use.names = FALSE)
  )
  places <- rep(seq_len(cells$count), length(labels$term))
  labels <- c(lapply(labels, rep, each = cells$count), lapply(cells$labels, `[`, places))
  if (is.null(groups)) {
    return(labels)
  }
  append(lapply(labels, rep, length(groups)), list(group = rep(groups, each = length(places))), 2)
}

effects_table <- function(labels, table) {
  numbers <- list(
    estimate = table[, 1], std.error = table[, 2], conf.low = table[, 3], conf.high = table[, 4]
  )
  # A variable of `by` gives way to a column of the table.
  own <- c("term", "contrast", names(numbers))
  names(labels)[-(1:2)] <- make.unique(c(own, names(labels)[-(1:2)]))[-seq_along(own)]
  list2DF(c(labels, lapply(numbers, unname)))
}
