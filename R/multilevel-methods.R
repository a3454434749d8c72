#' Multilevel models
#'
#' [gpu_glm()] and [gpu_logit_fit()] take lme4's group terms with `method = "bayes"` or `"nuts"`,
#' and sample them by NUTS: `(1 | g)`, `(1 + x | g)`, `(0 + x | g)`, `(x || g)`, `(1 | a/b)`,
#' `(1 | a:b)`, and any number of crossed terms. A term has at most 32 columns. The data must fit on
#' one device.
#'
#' The standard deviation of each varying intercept or slope has a Student t prior with 3 degrees of
#' freedom, cut off at 0. Its scale is 2.5 over the root mean square of its column. In a linear
#' model, that is multiplied by the standard deviation of the response. `prior_sd` takes other
#' priors from [gpu_prior()], which may be named as the standard deviations are in the draws.
#' Correlations get an LKJ(2) prior. The default `adapt_delta` is 0.95 if a term has fewer than 100
#' levels, since its standard deviation is then less certain.
#'
#' After the coefficients and any auxiliary parameter, the draws have `sd_<group>__<term>` and
#' `cor_<group>__<term>__<term>`, and then `r_<group>[<level>,<term>]`. `summary()` leaves the
#' levels out, but `fit$convergence` has all parameters. Draws that would not fit in memory are
#' refused before sampling. `keep_levels = FALSE` keeps none of the levels' draws, and `thin` lets
#' fewer draws go as far.
#'
#' * `fixef()`, `ranef()`, `coef()`, `VarCorr()` and `ngrps()` give posterior means in the shapes of
#'   lme4. Their generics are in nlme and lme4.
#' * `predict()` and the [functions of rstantools][gpu_posterior-workflow] take `re.form`: `NULL`
#'   for all group terms, `NA` for none, or a formula of some. A level that the fit has not seen is
#'   drawn from the population, with R's generator.
#' * `plot(fit, "levels")` shows each level's mean and interval, in order.
#'
#' @name gpu_multilevel
#' @examples
#' fit <- gpu_glm(
#'   weight ~ Time + (Time | Chick), gaussian, ChickWeight,
#'   method = "bayes", seed = 1
#' )
#' fit
#' head(coef(fit)$Chick)
#' predict(fit, data.frame(Time = 21, Chick = c("1", "new")), interval = "credible")
#' plot(fit, "levels")
NULL

groups_of <- function(fit) {
  origin_of(fit)$groups
}

# The positions of all parameters but the levels.
shared_parameters <- function(fit) {
  seq_len(nrow(fit$convergence) - length(unlist(lapply(groups_of(fit), `[[`, "effect_places"))))
}

effect_places <- function(group) {
  group$effect_places %||% stop_input(
    "This needs the levels of `", group$name, "`, which `keep_levels = FALSE` left out. Fit ",
    "again, or predict with `re.form = NA`."
  )
}

by_factor <- function(groups) {
  names <- vapply(groups, `[[`, "", "name")
  split(groups, factor(names, unique(names)))
}

# The linter does not know these generics.
# nolint start: object_name_linter.

#' @exportS3Method nlme::fixef
fixef.gpu_multilevel <- function(object, ...) {
  object$coefficients
}

#' @exportS3Method lme4::ngrps
ngrps.gpu_multilevel <- function(object, ...) {
  vapply(by_factor(groups_of(object)), function(same) length(same[[1]]$levels), 0)
}

#' @exportS3Method nlme::ranef
ranef.gpu_multilevel <- function(object, ...) {
  means <- colMeans(object$draws, dims = 2)
  tables <- lapply(by_factor(groups_of(object)), function(same) {
    as.data.frame(do.call(cbind, lapply(same, function(group) {
      labels <- list(group$levels, group$columns)
      matrix(means[effect_places(group)], length(group$levels), byrow = TRUE, dimnames = labels)
    })))
  })
  structure(tables, class = "ranef.mer")
}

#' @export
coef.gpu_multilevel <- function(object, ...) {
  effects <- ranef.gpu_multilevel(object)
  only_varying <- setdiff(unlist(lapply(effects, names)), names(object$coefficients))
  fixed <- c(setNames(numeric(length(only_varying)), only_varying), object$coefficients)
  tables <- lapply(effects, function(own) {
    table <- matrix(fixed, nrow(own), length(fixed), TRUE, list(rownames(own), names(fixed)))
    for (k in seq_along(own)) table[, names(own)[[k]]] <- table[, names(own)[[k]]] + own[[k]]
    as.data.frame(table)
  })
  structure(tables, class = "coef.mer")
}

#' @exportS3Method nlme::VarCorr
VarCorr.gpu_multilevel <- function(x, sigma = 1, ...) {
  groups <- groups_of(x)
  matrices <- lapply(groups, function(group) {
    means <- colMeans(x$draws[, , group$covariance_places, drop = FALSE], dims = 2)
    own <- seq_along(group$columns)
    sd <- setNames(means[own], group$columns)
    correlation <- correlation_matrix(means[-own], length(own))
    dimnames(correlation) <- list(group$columns, group$columns)
    structure(correlation * outer(sd, sd), stddev = sd, correlation = correlation)
  })
  structure(
    setNames(matrices, make.unique(vapply(groups, `[[`, "", "name"))),
    sc = sigma.gpu_posterior(x), useSc = identical(x$prior$auxiliary$name, "sigma"),
    class = "VarCorr.merMod"
  )
}
# nolint end

describe_groups <- function(fit) {
  if (length(groups_of(fit)) > 0) {
    counts <- ngrps.gpu_multilevel(fit)
    paste("Levels:", toString(paste(whole_number(counts), "of", names(counts))))
  }
}

plot_levels <- function(fit, level) {
  groups <- groups_of(fit)
  if (length(groups) == 0) stop_input("This fit has no group terms, and so no levels.")
  count <- sum(group_widths(groups))
  old <- graphics::par(mfrow = grDevices::n2mfrow(min(count, 9)), mar = c(3, 4, 2, 1))
  on.exit(graphics::par(old))
  for (group in groups) {
    places <- matrix(effect_places(group), length(group$columns))
    for (k in seq_along(group$columns)) {
      draws <- matrix(fit$draws[, , places[k, ]], ncol = ncol(places))
      order <- order(colMeans(draws))
      ends <- column_intervals(draws, level)[order, , drop = FALSE]
      is_labelled <- length(order) <= 30
      plot(
        colMeans(draws)[order], seq_along(order), xlim = range(ends, 0), xlab = "", ylab = "",
        yaxt = if (is_labelled) "n" else "s", main = paste(group$columns[[k]], "by", group$name),
        pch = 20, panel.first = graphics::segments(ends[, 1], seq_along(order), ends[, 2], col = 8)
      )
      if (is_labelled) graphics::axis(2, seq_along(order), group$levels[order], las = 1)
      graphics::abline(v = 0, lty = 2)
    }
  }
}
