# Predictions, residuals and simulations of a maximum with group terms.

#' @export
predict.gpu_multilevel_fit <- function(object, newdata = NULL, type = c("link", "response"),
                                       re.form = NULL, allow.new.levels = FALSE, se.fit = FALSE,
                                       na.action = na.pass, offset = NULL, ...) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("link", "response"))
  check_flag(se.fit, "se.fit")
  check_flag(allow.new.levels, "allow.new.levels")
  estimate <- estimate_of(object)
  design <- prediction_design(object, newdata, offset, na.action, re.form)
  if (se.fit && length(design$groups) > 0) {
    stop_input("`se.fit` has the errors of the coefficients alone, so it needs `re.form = NA`.")
  }
  if (!is.null(newdata) && !all(estimate$is_estimated)) {
    warn_gpubase("input", "prediction from a rank-deficient fit may be misleading")
  }
  for (group in if (!allow.new.levels) design$groups) {
    if (any(group$codes > length(group$levels), na.rm = TRUE)) {
      stop_input(
        "`newdata` has new levels of `", group$name, "`. `allow.new.levels = TRUE` gives them the ",
        "effect 0."
      )
    }
  }
  spread <- if (se.fit) covariance_factors(object, estimate, NULL, 1)
  found <- lapply(predict_rows(design, estimate, type, spread), function(values) {
    if (!is.null(values)) napredict(design$na.action, setNames(values, row_labels(design$x)))
  })
  if (se.fit) list(fit = found$fit, se.fit = found$error) else found$fit
}

#' @export
fitted.gpu_multilevel_fit <- function(object, ...) {
  predict(object, type = "response", ...)
}

#' @export
residuals.gpu_multilevel_fit <- function(object, type = NULL, scaled = FALSE, ...) {
  check_no_dots(...)
  check_flag(scaled, "scaled")
  usual <- if (is.null(object$REML)) "deviance" else "response"
  eta <- without_padding(predict(object), object)
  found <- residuals_at(eta, fit_rows(object), object$family, type %||% usual)
  naresid(object$na.action, if (scaled) found / sigma(object) else found)
}

# `rows` are those of fit_rows().
residuals_at <- function(eta, rows, family, type) {
  means <- family$linkinv(eta)
  gaps <- rows$y - means
  switch(check_choice(type, "type", c("response", "deviance", "pearson", "working")),
    response = gaps,
    working = gaps / family$mu.eta(eta),
    pearson = gaps * sqrt(rows$weights / family$variance(means)),
    deviance = sign(gaps) * sqrt(pmax(family$dev.resids(rows$y, means, rows$weights), 0))
  )
}

#' @export
weights.gpu_multilevel_fit <- function(object, ...) {
  check_no_dots(...)
  naresid(object$na.action, fit_rows(object)$weights)
}

#' @export
simulate.gpu_multilevel_fit <- function(object, nsim = 1, seed = NULL, re.form = NA, ...) {
  check_no_dots(...)
  check_count(nsim, "nsim", 1)
  groups <- groups_of(object)
  is_kept <- vapply(groups, term_key, "") %in% vapply(chosen_groups(groups, re.form), term_key, "")
  eta <- without_padding(predict(object, re.form = re.form), object)
  draw <- response_sampler(object)
  columns <- with_seed(seed, lapply(seq_len(nsim), function(k) {
    effects <- lapply(groups[!is_kept], new_level_predictors, object)
    draw(object$family$linkinv(Reduce(`+`, effects, eta)))
  }))
  as_simulations(object, seed, names(eta), columns)
}

# What new effects for all of a group's levels add to each row.
new_level_predictors <- function(group, fit) {
  report <- fit$group_estimates[group$covariance_places]
  own <- seq_along(group$columns)
  root <- report[own] * symmetric_root(correlation_matrix(report[-own], length(own)))
  effects <- tcrossprod(matrix(rnorm(effect_count(group)), ncol = length(own)), root)
  rowSums(group$z * effects[group$codes, , drop = FALSE])
}

# A function of the means, which gives responses in the form of the fit's own.
response_sampler <- function(fit) {
  likelihood <- origin_of(fit)$estimate$likelihood
  distribution <- distribution_of(likelihood)
  rows <- fit_rows(fit)
  given <- origin_of(fit)$frame[[1]]
  trials <- rows$trials %||% rows$weights
  auxiliary <- fit[[distribution$auxiliary$name %||% "none"]] %||% likelihood$codes$theta
  if (distribution$is_location) auxiliary <- auxiliary / sqrt(rows$weights + !rows$weights)
  function(means) {
    y <- distribution$random(rbind(means), auxiliary, trials)
    if (distribution$is_location) y[rows$weights == 0] <- NA
    if (distribution$is_proportion) in_form_of(given, y, trials) else y
  }
}
