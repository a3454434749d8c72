#' Multilevel models
#'
#' [gpu_glm()] and [gpu_logit_fit()] take lme4's group terms: `(1 | g)`, `(1 + x | g)`,
#' `(0 + x | g)`, `(x || g)`, `(1 | a/b)`, `(1 | a:b)`, and any number of crossed terms. They find
#' the maximum of the likelihood as `lmer()` and `glmer()` do, or sample the posterior by NUTS with
#' `method = "bayes"` or `"nuts"`. A term has at most 32 columns, and the data must fit on one
#' device. `||` gives the columns that `|` gives and no correlations among them, also for a factor,
#' as in brms and glmmTMB. The quasi families and those of [gpu_family()] take no group terms.
#'
#' A grouping variable may hold text, numbers, dates or times, and its levels are matched by value.
#' So `newdata` may have the number 100000 where the fit had the level `"1e+05"`. A type that cannot
#' be compared with the fit's is an error, and so is a value that could be several levels. Below
#' 1e9, numbers that agree to 15 digits are one level, as in [factor()].
#'
#' @section Maximum likelihood:
#' A linear model is fitted by REML, or by maximum likelihood with `REML = FALSE`. Any other model
#' uses Laplace's approximation, and one with a single term of one column may have `nAGQ` nodes of
#' adaptive quadrature. The log-likelihood keeps all its constants, so it can be compared across
#' `nAGQ` and with that of `glm()`. Where lme4 and glmmTMB disagree, as they do for the gamma family
#' and for links that are not canonical, the results are glmmTMB's. The errors of such a model allow
#' for the estimation of its covariances.
#'
#' The fit has `sigma`, the gamma's `shape`, the inverse Gaussian's `lambda`, or the `theta` of
#' [gpu_negbin()] as an element. In the normal family a weight is its row's precision, and in the
#' others it multiplies the row's log-likelihood. Predictors need no rescaling. A standard deviation
#' of 0 or a correlation of 1 is a valid result, and gets a message of class
#' `gpubase_boundary_message`. Covariances that are not identified get a warning, and so do effects
#' that nearly separate a binary response. Crossed terms need a dense matrix of about the levels of
#' all but the largest, and one that would not fit in memory is refused at once.
#'
#' With few rows the likelihood may have several maxima. If there are at most 2,000 and they leave a
#' deviation in doubt, further starts are tried. That finds the highest one in most cases.
#'
#' * `summary()` gives a linear model Satterthwaite's degrees of freedom, as lmerTest does, and so
#'   does emmeans. Those need the fit's rows, and are `NA` if it was saved without them.
#' * `anova()` of one fit tests its terms in turn, which is lmerTest's type I. For marginal tests,
#'   use `emmeans::joint_tests()`, `car::Anova()` or `drop1(test = "Chisq")`. With several fits it
#'   compares their likelihoods, and any but the first may be from `lm()` or `glm()`. That and
#'   `drop1()` refit by maximum likelihood.
#' * `confint()` profiles the full likelihood of every parameter, or takes `method = "Wald"`. `parm`
#'   may be `"beta_"` for the coefficients, or `"theta_"` for the others.
#' * `predict()` takes `type`, `allow.new.levels`, and a `re.form` of the fit's whole terms.
#'   `se.fit` needs `re.form = NA`. `simulate()` draws new effects for the terms that its `re.form`
#'   leaves out, which are all by default.
#' * `fixef()`, `ranef()`, `coef()`, `VarCorr()`, `ngrps()`, `sigma()`, `vcov()`, `fitted()`,
#'   `residuals()` and `deviance()` have lme4's shapes, and `tidy()` and `glance()` those of
#'   broom.mixed. An aliased coefficient is `NA`, as in `glm()`.
#' * [gpu_effects()] holds the levels' effects at their estimates.
#' * `plot()` shows the residuals, and `plot(fit, "levels")` each level's estimate and interval.
#'
#' The fit is no `merMod`, so lme4's other functions, such as `getME()`, `bootMer()` and
#' `hatvalues()`, do not take it. In place of `isSingular()`, test whether `fit$boundary` is `NULL`.
#'
#' @section Posteriors:
#' The standard deviation of each varying intercept or slope has a Student t prior with 3 degrees of
#' freedom, cut off at 0. Its scale is 2.5 over the root mean square of its column. In a linear
#' model, that is multiplied by the standard deviation of the response. `prior_sd` takes other
#' priors from [gpu_prior()], which may be named as some of the standard deviations are in the
#' draws. Correlations get an LKJ(2) prior. These priors are like those of brms, and are not
#' rstanarm's `decov()`. The default `adapt_delta` is 0.95 if a term has fewer than 100 levels,
#' since its standard deviation is then less certain.
#'
#' A weight multiplies its row's log-likelihood in every family. For a normal model that differs
#' from the maximum, where it is a precision. [gpu_effects()] is for the fit's own levels, so its
#' intervals can be much narrower than those of a coefficient, which is for their population.
#'
#' After the coefficients and any auxiliary parameter, the draws have `sd_<group>__<term>` and
#' `cor_<group>__<term>__<term>`, and then `r_<group>[<level>,<term>]`. `summary()` leaves the
#' levels out, but `fit$convergence` has all parameters. Draws that would not fit in memory are
#' refused before sampling. `keep_levels = FALSE` keeps none of the levels' draws, and `thin` lets
#' fewer draws go as far.
#'
#' * `fixef()`, `ranef()`, `coef()`, `VarCorr()` and `ngrps()` give posterior means in the shapes of
#'   lme4. Their generics are in nlme and lme4. `ranef()` also has each level's posterior
#'   covariance, from which `as.data.frame()` takes `condsd`.
#' * `tidy()` takes `effects = "ran_pars"` and `"ran_vals"`, as in broom.mixed.
#' * `performance::icc()` and `r2_nakagawa()` take a linear model, or a binomial one with the logit,
#'   probit or cloglog link, whose residual variance is that of a single trial.
#' * `predict()` and the [functions of rstantools][gpu_posterior-workflow] take `re.form`: `NULL`
#'   for all group terms, `NA` for none, or a formula of some. A level that the fit has not seen is
#'   drawn from the population, with R's generator.
#' * `plot(fit, "levels")` shows each level's mean and interval, in order. The axis names as many
#'   levels as it has room for.
#'
#' @name gpu_multilevel
#' @examples
#' maximum <- gpu_glm(weight ~ Time + (Time | Chick), gaussian, ChickWeight)
#' summary(maximum)
#' anova(update(maximum, . ~ Time + (1 | Chick)), maximum)
#'
#' fit <- update(maximum, method = "bayes", seed = 1)
#' fit
#' head(coef(fit)$Chick)
#' predict(fit, data.frame(Time = 21, Chick = c("1", "new")), interval = "credible")
#' plot(fit, "levels")
NULL

groups_of <- function(fit) {
  if (!is_own_posterior(fit)) origin_of(fit)$groups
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

# Draws by places. A maximum has its estimates as one draw.
group_draws <- function(fit, places) {
  if (is_posterior(fit)) some_draws(fit, places) else rbind(fit$group_estimates[places])
}

# For each of the group's columns, draws by levels.
column_draws <- function(group, fit) {
  places <- matrix(effect_places(group), length(group$columns))
  draws <- lapply(seq_along(group$columns), function(k) unname(group_draws(fit, places[k, ])))
  setNames(draws, group$columns)
}

# Columns by columns by levels.
level_covariances <- function(draws) {
  centred <- lapply(draws, scale, scale = FALSE)
  covariances <- array(0, c(length(draws), length(draws), ncol(draws[[1]])))
  for (i in seq_along(draws)) {
    for (j in seq_along(draws)) covariances[i, j, ] <- colSums(centred[[i]] * centred[[j]])
  }
  covariances / (nrow(draws[[1]]) - 1)
}

# The rows of parameter_rows().
covariance_rows <- function(group) {
  pairs <- column_pairs(length(group$columns))
  terms <- c(
    paste0("sd_", group$columns),
    sprintf("cor_%s.%s", group$columns[pairs[, 2]], group$columns[pairs[, 1]])
  )
  data.frame(
    place = group$covariance_places, term = paste(terms, group$name, sep = "."), group = group$name
  )
}

level_rows <- function(group) {
  data.frame(
    place = effect_places(group), level = rep(group$levels, each = length(group$columns)),
    group = group$name, term = group$columns
  )
}

# The variables of the group terms come from the fit's data, and must still give its own rows.
#' @export
#' @rawNamespace S3method(model.frame, gpu_multilevel_fit, model.frame.gpu_multilevel)
model.frame.gpu_multilevel <- function(formula, ...) {
  check_no_dots(...)
  origin <- origin_of(formula)
  columns <- columns_at_rows(formula, split_formula(formula(formula), formula$data)$whole)
  for (group in origin$groups) {
    codes <- level_codes(group, columns[vapply(group$factors, deparse1, "")])
    slopes <- structure(
      columns[variable_names(group$terms)], class = "data.frame", row.names = seq_along(codes)
    )
    if (!isTRUE(all.equal(list(codes, slope_columns(group, slopes)), list(group$codes, group$z)))) {
      stop_input("The variables of the term for `", group$name, "` have changed since the fit.")
    }
  }
  frame <- formula[["model"]] %||% origin$frame
  for (name in setdiff(names(columns), names(frame))) frame[[name]] <- columns[[name]]
  frame
}

#' @exportS3Method nlme::fixef
#' @rawNamespace S3method(nlme::fixef, gpu_multilevel_fit, fixef.gpu_multilevel)
fixef.gpu_multilevel <- function(object, ...) {
  object$coefficients
}

#' @exportS3Method lme4::ngrps
#' @rawNamespace S3method(lme4::ngrps, gpu_multilevel_fit, ngrps.gpu_multilevel)
ngrps.gpu_multilevel <- function(object, ...) {
  vapply(by_factor(groups_of(object)), function(same) length(same[[1]]$levels), 0)
}

#' @exportS3Method nlme::ranef
#' @rawNamespace S3method(nlme::ranef, gpu_multilevel_fit, ranef.gpu_multilevel)
ranef.gpu_multilevel <- function(object, condVar = TRUE, ...) {
  check_no_dots(...)
  check_flag(condVar, "condVar")
  tables <- lapply(by_factor(groups_of(object)), function(same) {
    draws <- do.call(c, unname(lapply(same, column_draws, object)))
    table <- structure(list2DF(lapply(draws, colMeans)), row.names = same[[1]]$levels)
    known <- object[["level_covariances"]][[same[[1]]$name]]
    structure(table, postVar = if (condVar) known %||% level_covariances(draws))
  })
  structure(tables, class = "ranef.mer")
}

#' @export
#' @rawNamespace S3method(coef, gpu_multilevel_fit, coef.gpu_multilevel)
coef.gpu_multilevel <- function(object, ...) {
  effects <- ranef.gpu_multilevel(object, FALSE)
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
#' @rawNamespace S3method(nlme::VarCorr, gpu_multilevel_fit, VarCorr.gpu_multilevel)
VarCorr.gpu_multilevel <- function(x, sigma = 1, ...) {
  groups <- groups_of(x)
  matrices <- lapply(groups, function(group) {
    means <- colMeans(group_draws(x, group$covariance_places))
    own <- seq_along(group$columns)
    sd <- setNames(means[own], group$columns)
    correlation <- correlation_matrix(means[-own], length(own))
    dimnames(correlation) <- list(group$columns, group$columns)
    structure(correlation * outer(sd, sd), stddev = sd, correlation = correlation)
  })
  structure(
    setNames(matrices, make.unique(vapply(groups, `[[`, "", "name"))),
    sc = stats::sigma(x), useSc = distribution_of(origin_of(x)$estimate$likelihood)$is_location,
    class = "VarCorr.merMod"
  )
}

describe_groups <- function(fit) {
  if (length(groups_of(fit)) > 0) {
    counts <- ngrps.gpu_multilevel(fit)
    paste("Levels:", toString(paste(whole_number(counts), "of", names(counts))))
  }
}

plot_levels <- function(fit, level) {
  groups <- groups_of(fit)
  if (length(groups) == 0) stop_input("This fit has no group terms, and so no levels.")
  tables <- ranef.gpu_multilevel(fit, !is_posterior(fit))
  old <- graphics::par("mfrow", "cex", "mar")
  on.exit(graphics::par(old))
  graphics::par(mfrow = rev(grDevices::n2mfrow(min(sum(group_widths(groups)), 9))))
  for (name in names(tables)) {
    table <- tables[[name]]
    draws <- do.call(c, unname(lapply(by_factor(groups)[[name]], column_draws, fit)))
    for (k in seq_along(table)) {
      ends <- if (is_posterior(fit)) {
        column_intervals(draws[[k]], level)
      } else {
        table[[k]] + sqrt(attr(table, "postVar")[k, k, ]) %o% qnorm(interval_ends(level))
      }
      title <- paste(names(table)[[k]], "by", name)
      plot_ranked(table[[k]], ends, rownames(table), level, title)
    }
  }
}

# The axis names as many levels as it has room for, from the greatest down.
plot_ranked <- function(means, ends, labels, level, title) {
  order <- order(means)
  ends <- ends[order, , drop = FALSE]
  graphics::par(mar = c(4, 4, 2, 1))
  room <- max(1, graphics::par("pin")[[2]] %/% (1.1 * graphics::par("csi")))
  named <- seq(length(order), 1, -ceiling(length(order) / room))
  make_room_for_labels(labels[order[named]])
  plot(
    means[order], seq_along(order), xlim = range(ends, 0), yaxt = "n", pch = 20,
    main = title, xlab = paste0("Estimate and ", 100 * level, "% interval"), ylab = "",
    panel.first = graphics::segments(ends[, 1], seq_along(order), ends[, 2], col = 8)
  )
  graphics::axis(2, named, labels[order[named]], las = 1, gap.axis = -1)
  graphics::abline(v = 0, lty = 2)
}
