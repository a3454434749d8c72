# What insight and performance need of group terms. icc() and r2_nakagawa() divide the variance of
# the linear predictor into these parts (Nakagawa, Johnson and Schielzeth 2017).

#' @exportS3Method insight::find_formula
#' @rawNamespace S3method(insight::find_formula, gpu_multilevel_fit, find_formula.gpu_multilevel)
find_formula.gpu_multilevel <- function(x, ...) {
  whole <- formula(x)
  random <- lapply(group_terms(whole[[3]]), function(bar) eval(call("~", bar), environment(whole)))
  structure(
    list(conditional = formula(x$terms), random = if (length(random) > 1) random else random[[1]]),
    class = c("insight_formula", "list")
  )
}

mean_covariance <- function(group, fit) {
  own <- seq_along(group$columns)
  reports <- group_draws(fit, group$covariance_places)
  covariances <- apply(reports, 1, reported_covariance, length(own))
  means <- rowMeans(matrix(covariances, length(own)^2))
  matrix(means, length(own), dimnames = list(group$columns, group$columns))
}

# Of one row, or of one trial, on the scale of the link.
residual_variance <- function(fit) {
  switch(paste(fit$family$family, fit$family$link),
    "gaussian identity" = sigma(fit)^2,
    "binomial logit" = pi^2 / 3,
    "binomial probit" = 1,
    "binomial cloglog" = pi^2 / 6,
    stop_input(
      "The ", fit$family$family, " family with the ", fit$family$link, " link has no fixed ",
      "residual variance on the scale of its link. A posterior's `performance::r2()` needs none."
    )
  )
}

#' @exportS3Method insight::get_variance
#' @rawNamespace S3method(insight::get_variance, gpu_multilevel_fit, get_variance.gpu_multilevel)
get_variance.gpu_multilevel <- function(x, component = "all", ...) {
  residual <- residual_variance(x)
  groups <- groups_of(x)
  covariances <- lapply(groups, mean_covariance, x)
  of_each <- function(part) {
    unlist(Map(part, setNames(covariances, vapply(groups, `[[`, "", "name"))))
  }
  is_intercept <- function(covariance) colnames(covariance) == "(Intercept)"
  parts <- list(
    fixed = var(drop(model.matrix(x) %*% estimate_of(x)$coefficients)),
    random = sum(mapply(groups, covariances, FUN = function(group, covariance) {
      sum(crossprod(group$z) * covariance) / nrow(group$z)
    })),
    residual = residual, distribution = residual, dispersion = 0,
    intercept = of_each(function(covariance) unname(diag(covariance)[is_intercept(covariance)])),
    slope = of_each(function(covariance) diag(covariance)[!is_intercept(covariance)])
  )
  component <- check_choice(component, "component", c("all", names(parts)))
  parts <- parts[lengths(parts) > 0 & (component == "all" | names(parts) == component)]
  setNames(parts, sprintf("var.%s", names(parts)))
}
