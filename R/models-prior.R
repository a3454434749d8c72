#' Priors for logistic regression
#'
#' Describes independent normal or Student t priors for the `prior` and `prior_intercept` arguments
#' of [gpu_logit_fit()]. A prior that you give applies to the coefficient as it is reported: nothing
#' is scaled or centred.
#'
#' By default each slope has a normal prior with mean 0 and standard deviation `2.5 / sd(x)`, where
#' `x` is its column (2.5 for a constant column). The linear predictor *at the predictors' means*
#' has a normal(0, 2.5) prior; such a prior on the raw intercept would bias the slopes. Means and
#' standard deviations are over the rows, without weights.
#'
#' @param location,scale,df Each is one number for all slopes, or one for each: in the order of the
#'   coefficients, or named after them. `scale = Inf` is flat, and `df = Inf` is normal.
#' @return An object of class `gpu_prior`.
#' @export
#' @examples
#' gpu_prior(0, 1)
#'
#' gpu_logit_fit(
#'   am ~ wt + hp, mtcars,
#'   method = "nuts", seed = 1,
#'   prior = gpu_prior(0, c(wt = 5, hp = 0.1), df = 7), prior_intercept = gpu_prior(0, 20)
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
# is on the linear predictor at `centre`.
resolve_priors <- function(data, slopes, intercept) {
  if (!is.null(intercept) && data$intercept == 0) {
    stop_input("`prior_intercept` would be ignored: the model has no intercept.")
  }
  names <- data$names
  is_slope <- seq_along(names) != data$intercept
  prior <- list(
    location = numeric(length(names)), scale = rep(2.5, length(names)), df = rep(Inf, length(names))
  )
  if (is.null(slopes)) {
    deviations <- cpp_model_deviations(data$handle)
    prior$scale <- 2.5 / ifelse(deviations > 0, deviations, 1)
  }
  for (part in names(prior)) {
    if (!is.null(slopes)) {
      prior[[part]][is_slope] <- match_prior(slopes[[part]], names[is_slope], part, "prior")
    }
    if (!is.null(intercept)) {
      prior[[part]][!is_slope] <-
        match_prior(intercept[[part]], names[!is_slope], part, "prior_intercept")
    }
  }
  c(prior, list(
    centred = if (is.null(intercept)) data$intercept else 0L, centre = data$means,
    is_default = is.null(slopes)
  ))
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
      ".", if ("(Intercept)" %in% names(values)) " The intercept has `prior_intercept`."
    )
  }
  values[names]
}

format_priors <- function(prior) {
  numbers <- paste0(signif(prior$location, 3), ", ", signif(prior$scale, 3), ")")
  families <- ifelse(
    is.infinite(prior$df), "normal(", paste0("student_t(", signif(prior$df, 3), ", ")
  )
  ifelse(is.infinite(prior$scale), "flat", paste0(families, numbers))
}

cat_priors <- function(prior, names, intercept) {
  each <- format_priors(prior)
  is_slope <- seq_along(names) != intercept
  cat("Priors\n")
  if (intercept > 0) {
    where <- if (prior$centred > 0) " at the predictors' means (the default)"
    cat("  Intercept: ", each[[intercept]], where, "\n", sep = "")
  }
  if (!any(is_slope)) {
    return(invisible())
  }
  if (prior$is_default) {
    cat("  Slopes: normal(0, 2.5 / sd of the column) (the default)\n")
  } else if (length(unique(each[is_slope])) == 1) {
    cat("  Slopes: ", each[is_slope][[1]], "\n", sep = "")
  } else {
    cat(sprintf("  %s: %s\n", names[is_slope], each[is_slope]), sep = "")
  }
}
