#' Priors for a regression
#'
#' Describes independent normal or Student t priors for the `prior`, `prior_intercept`, `prior_aux`
#' and [`prior_sd`][gpu_multilevel] arguments of [gpu_glm()] and its siblings. A prior that you give
#' applies to the parameter as it is reported: nothing is scaled or centred. The last two are cut
#' off at zero.
#'
#' The defaults are rstanarm's. Each slope has a normal prior with mean 0 and standard deviation
#' `2.5 / sd(x)`, where `x` is its column (2.5 for a constant column). The linear predictor *at the
#' predictors' means* has a normal(0, 2.5) prior; such a prior on the raw intercept would bias the
#' slopes. `sigma`, `shape`, `lambda` and `theta` have an exponential prior with mean 1, or with
#' mean `sd(y)` for `sigma`. In a linear model, which is gaussian with the identity link, the other
#' scales are multiplied by `sd(y)` too, and the intercept's prior is centred at `mean(y)`.
#'
#' Unlike in rstanarm, rows of weight 0 do not count in these means and standard deviations, a
#' linear model's offset is taken from `y` first, and a gaussian model with another link does not
#' scale its coefficients' priors by `sd(y)`. Other weights are ignored.
#'
#' The defaults do not suit all data, such as a gamma response that hardly varies. A fit warns if a
#' default prior pulls an estimate by more than three posterior standard deviations, or if group
#' terms take up its conflict with the data.
#'
#' @param location,scale,df Each is one number for all slopes, or one for each: in the order of the
#'   coefficients, or named after them. Slopes that the names leave out keep their default prior.
#'   `scale = Inf` is flat, and `df = Inf` is normal.
#' @return An object of class `gpu_prior`.
#' @export
#' @examples
#' gpu_prior(0, 1)
#'
#' gpu_glm(
#'   mpg ~ wt + hp, gaussian, mtcars, method = "bayes", seed = 1,
#'   prior = gpu_prior(0, c(wt = 5), df = 7), prior_aux = gpu_prior(0, 5)
#' )
gpu_prior <- function(location, scale, df = Inf) {
  check_prior_part(location, "location", "finite numbers", is.finite)
  check_prior_part(scale, "scale", "positive numbers", function(x) x > 0)
  check_prior_part(df, "df", "positive numbers", function(x) x > 0)
  structure(list(location = location, scale = scale, df = df), class = "gpu_prior")
}

check_prior_part <- function(x, name, wanted, is_allowed) {
  if (missing(x)) stop_input("`", name, "` is missing.")
  is_given <- is.atomic(x) && is.numeric(x) && length(x) > 0
  if (!is_given || !isTRUE(all(is_allowed(x)))) stop_must_be(name, wanted, x)
}

check_prior <- function(prior, name) {
  if (!is.null(prior) && !inherits(prior, "gpu_prior")) {
    stop_must_be(name, "made by `gpu_prior()`", prior)
  }
}

#' @export
print.gpu_prior <- function(x, ...) {
  cat("<gpu_prior>\n")
  for (part in names(x)) {
    labels <- if (!is.null(names(x[[part]]))) paste(names(x[[part]]), "= ")
    cat("  ", part, ": ", toString(paste0(labels, signif(x[[part]], 4))), "\n", sep = "")
  }
  invisible(x)
}

# A location, scale and df for each coefficient. Where `centred` is not 0, that coefficient's prior
# is on the linear predictor at `centre`. The user gave none for the `defaults`. The `auxiliary`
# parameter's prior also has the rate of an exponential.
resolve_priors <- function(data, totals, given) {
  likelihood <- data$model$likelihood
  if (!is.null(given[["prior_intercept"]]) && data$intercept == 0) {
    stop_input("`prior_intercept` would be ignored: the model has no intercept.")
  }
  names <- data$names
  is_normal <- distribution_of(likelihood)$is_location
  is_linear <- is_normal && link_of(likelihood) == "identity"
  unit <- if (is_linear) totals$sd else 1
  prior <- list(
    location = numeric(length(names)), scale = rep(2.5 * unit, length(names)),
    df = rep(Inf, length(names))
  )
  if (is_linear) prior$location[data$intercept] <- totals$mean
  slopes <- setdiff(seq_along(names), data$intercept)
  covered <- slopes[covered_by(given, "prior", names[slopes], "slopes")]
  columns <- column_moments(data, length(covered) < length(slopes))
  varied <- which(columns$deviations > 0)
  prior$scale[varied] <- prior$scale[varied] / columns$deviations[varied]
  centred <- if (is.null(given[["prior_intercept"]])) data$intercept else 0L
  prior <- with_given_prior(prior, given, "prior", covered, names)
  c(with_given_prior(prior, given, "prior_intercept", data$intercept, names), list(
    centred = centred, centre = columns$means, is_default = is.null(given[["prior"]]), unit = unit,
    defaults = c(centred[centred > 0], setdiff(slopes, covered)),
    auxiliary = auxiliary_prior(likelihood, given, if (is_normal) totals$sd else 1)
  ))
}

auxiliary_prior <- function(likelihood, given, unit) {
  name <- auxiliary_of(likelihood)$name
  is_default <- is.null(given[["prior_aux"]])
  if (is.null(name)) {
    if (is_default) {
      return(NULL)
    }
    stop_input("`prior_aux` would be ignored: this family has no parameter beside its mean.")
  }
  flat <- list(location = 0, scale = Inf, df = Inf)
  c(with_given_prior(flat, given, "prior_aux", 1, name), name = name, rate = is_default / unit)
}

# Which of the slopes a prior is for.
covered_by <- function(given, argument, subjects, kind) {
  prior <- given[[argument]]
  named <- unique(unlist(lapply(prior, names)))
  unknown <- setdiff(named, subjects)
  if (length(unknown) > 0) {
    stop_input(
      "`", argument, "` names ", name_list(unknown), ", but the ", kind, " are ",
      name_list(subjects), ".",
      if (argument == "prior" && "(Intercept)" %in% unknown) " The intercept has `prior_intercept`."
    )
  }
  !is.null(prior) & (is.null(named) | subjects %in% named)
}

with_given_prior <- function(prior, given, argument, at, names) {
  for (part in names(given[[argument]])) {
    prior[[part]][at] <- match_prior(given[[argument]][[part]], names[at], part, argument)
  }
  prior
}

match_prior <- function(values, names, part, argument) {
  where <- paste0("The `", part, "` of `", argument, "`")
  if (is.null(names(values))) {
    if (!length(values) %in% c(1, length(names))) {
      stop_input(
        where, " has ", length(values), " values. It needs one, or one each for ", name_list(names),
        "."
      )
    }
    return(values)
  }
  if (!setequal(names(values), names) || anyDuplicated(names(values))) {
    stop_input(
      where, " must name each of ", name_list(names), " once, but names ", name_list(names(values)),
      "."
    )
  }
  values[names]
}

format_priors <- function(prior) {
  numbers <- paste0(signif(prior$location, 3), ", ", signif(prior$scale, 3), ")")
  families <- ifelse(
    is.infinite(prior$df), "normal(", paste0("student_t(", signif(prior$df, 3), ", ")
  )
  where <- ifelse(prior[["is_centred"]] %||% FALSE, " at the predictors' means", "")
  ifelse(is.infinite(prior$scale), "flat", paste0(families, numbers, where))
}

format_auxiliary <- function(prior) {
  if (prior$rate > 0) {
    paste0("exponential(rate = ", signif(prior$rate, 3), ") (the default)")
  } else {
    format_positive(prior)
  }
}

format_positive <- function(prior) {
  paste0(format_priors(prior), ", above 0")
}

cat_priors <- function(prior, names, intercept) {
  each <- format_priors(prior)
  # A model with several intercepts lists them all by name.
  if (!is.null(prior[["subjects"]])) intercept <- 0
  is_slope <- seq_along(names) != intercept
  cat("Priors\n")
  if (intercept > 0) {
    where <- if (prior$centred > 0) " at the predictors' means (the default)"
    cat("  Intercept: ", each[[intercept]], where, "\n", sep = "")
  }
  if (prior$is_default && any(is_slope)) {
    scale <- signif(2.5 * (prior[["unit"]] %||% 1), 3)
    cat("  Slopes: normal(0, ", scale, " / sd of the column) (the default)\n", sep = "")
  } else if (length(unique(each[is_slope])) == 1) {
    cat("  Slopes: ", each[is_slope][[1]], "\n", sep = "")
  } else {
    cat(sprintf("  %s: %s\n", names[is_slope], each[is_slope]), sep = "")
  }
  auxiliary <- prior[["auxiliary"]]
  if (!is.null(auxiliary)) cat(sprintf("  %s: %s\n", auxiliary$name, format_auxiliary(auxiliary)))
  sd <- prior[["sd"]]
  if (!is.null(sd)) cat(sprintf("  %s: %s\n", sd$name, format_positive(sd)), sep = "")
  if (isTRUE(sd$has_correlations)) cat("  Correlations: LKJ(2)\n")
}
