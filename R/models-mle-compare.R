# anova(), drop1() and add1() fit their models on one upload, with some coefficients held at 0.

fit_columns <- function(data, control, is_free) {
  maximum <- find_maximum(data, control, ifelse(is_free, NA, 0))
  if (!maximum$converged && length(maximum$diverging) == 0) {
    warn_gpubase("convergence", "A model of the table did not converge. Fit with a larger `maxit`.")
  }
  list(
    coefficients = maximum$coefficients, estimated = maximum$estimated,
    rank = length(maximum$estimated), deviance = final_deviance(maximum)
  )
}

# Rao's statistic for freeing the columns `estimated`, at a smaller model's maximum. That may use
# columns which are aliased in the larger model, so those keep their values.
score_statistic <- function(data, smaller, estimated) {
  start <- smaller$coefficients
  no_steps <- list(epsilon = 1e-8, maxit = 0)
  find_maximum(data, no_steps, replace(start, estimated, NA), start)$first_gain
}

as_anova <- function(table, heading) {
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' @export
anova.gpu_glm <- function(object, ..., dispersion = NULL, test = NULL) {
  refuse_other_covariance("For a Wald test, use `lmtest::waldtest()`.", ...)
  fits <- list(object, ...)
  if (any(vapply(fits, inherits, NA, "gpu_multilevel_fit"))) {
    return(compare_multilevel(fits, substitute(list(object, ...))))
  }
  if (any(vapply(fits, inherits, NA, "gpu_absorbed_fit"))) {
    return(anova.gpu_absorbed_fit(object, ..., test = test))
  }
  for (fit in fits) {
    if (is_posterior(fit)) stop_not_maximum("`anova()`")
    if (inherits(fit, "gpu_fit")) {
      stop_input("`anova()` cannot mix these kinds of fit. Use `AIC()`.")
    }
    if (inherits(fit, c("gpu_glm", "gpu_logit_fit"))) require_formula(fit, "`anova()`")
  }
  if (length(fits) == 1) {
    return(sequential_table(object, dispersion, test))
  }
  if (is.null(object[["theta"]])) NextMethod() else likelihood_ratio_table(fits)
}

# The name of a test, or NULL for none. From R 4.4 on, anova() has one by default if it is told
# whether the dispersion is known.
sequential_test <- function(test, fit, dispersion) {
  if (is.null(test)) {
    known <- dispersion %||% fit$family[["dispersion"]]
    if (getRversion() >= "4.4.0" && !is.null(known)) if (is.na(known)) "F" else "Chisq"
  } else if (!isFALSE(test)) {
    check_choice(test, "test", c("Rao", "LRT", "Chisq", "F", "Cp"))
  }
}

sequential_table <- function(fit, dispersion, test) {
  is_estimated <- is.null(dispersion) && !isTRUE(fit$dispersion == 1)
  test <- sequential_test(test, fit, dispersion)
  labels <- attr(fit$terms, "term.labels")
  table <- with_fit_data(fit, function(data) {
    assign <- attr(data$model$x, "assign")
    has_scores <- identical(test, "Rao")
    smaller <- lapply(seq_along(labels) - 1, function(k) {
      if (k > 0 || has_scores) fit_columns(data, fit$control, assign <= k)
    })
    between <- function(name) vapply(smaller[-1], function(one) as.double(one[[name]]), 0)
    ends <- seq_len(length(labels) + 1)
    freedom <- c(fit$df.null, fit$weighted_rows - between("rank"), fit$df.residual)[ends]
    deviance <- c(fit$null.deviance, between("deviance"), fit$deviance)[ends]
    table <- data.frame(
      Df = c(NA, -diff(freedom)), Deviance = c(NA, pmax(0, -diff(deviance))), `Resid. Df` = freedom,
      `Resid. Dev` = deviance, row.names = c("NULL", labels), check.names = FALSE
    )
    score <- function(k) {
      score_statistic(data, smaller[[k]], assign <= k & !is.na(fit$coefficients))
    }
    if (has_scores) table$Rao <- c(NA, vapply(seq_along(labels), score, 0))
    table
  })
  if (!is.null(test)) {
    if (test == "F" && !is_estimated) {
      warn_gpubase("input", "using F test with a fixed dispersion is inappropriate")
    }
    table <- stat.anova(
      table, test, dispersion %||% fit$dispersion, if (is_estimated) fit$df.residual else Inf,
      fit$rows
    )
  }
  as_anova(table, paste0(
    "Analysis of Deviance Table\n\nModel: ", fit$family$family, ", link: ", fit$family$link,
    "\n\nResponse: ", deparse1(fit$terms[[2]]), "\n\nTerms added sequentially (first to last)\n\n"
  ))
}

# Deviances under different thetas cannot be compared.
likelihood_ratio_table <- function(fits) {
  likelihoods <- lapply(fits, logLik)
  twice <- 2 * vapply(likelihoods, as.double, 0)
  steps <- c(NA, diff(vapply(likelihoods, attr, 0, "df")))
  statistics <- c(NA, diff(twice))
  table <- data.frame(
    theta = vapply(fits, function(fit) fit[["theta"]] %||% NA_real_, 0),
    `Resid. Df` = vapply(fits, df.residual, 0), `2 x log-lik.` = twice, Df = steps,
    LRT = statistics, `Pr(>Chi)` = chi_squared_tail(statistics * sign(steps), abs(steps)),
    check.names = FALSE
  )
  models <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  as_anova(table, c(
    "Likelihood ratio tests of negative binomial models\n",
    paste0("Model ", seq_along(fits), ": ", models)
  ))
}

chi_squared_tail <- function(statistics, freedom) {
  pchisq(statistics, ifelse(freedom > 0, freedom, NA), lower.tail = FALSE)
}

#' @export
drop1.gpu_glm <- function(object, scope, ...) {
  require_formula(object, "`drop1()`")
  options <- single_term_options(...)
  labels <- attr(object$terms, "term.labels")
  if (missing(scope)) scope <- drop.scope(object)
  if (!is.character(scope)) scope <- attr(terms(update.formula(object, scope)), "term.labels")
  if (!all(scope %in% labels)) stop_input("scope is not a subset of term labels")
  fits <- with_fit_data(object, function(data) {
    assign <- attr(data$model$x, "assign")
    lapply(match(scope, labels), function(term) {
      fit <- fit_columns(data, object$control, assign != term)
      is_estimated <- !is.na(object$coefficients)
      c(fit, score = if (options$test == "Rao") score_statistic(data, fit, is_estimated))
    })
  })
  single_term_table(
    object, c(list(object[c("rank", "deviance")]), fits), scope, options, "deletions"
  )
}

#' @export
add1.gpu_glm <- function(object, scope, ...) {
  require_formula(object, "`add1()`")
  options <- single_term_options(...)
  if (missing(scope)) stop_input("`scope` is missing.")
  if (!is.character(scope)) scope <- add.scope(object, update.formula(object, scope))
  if (length(scope) == 0) stop_input("no terms in scope for adding to object")
  origin <- origin_of(object)
  local_model(origin)
  formula <- update.formula(object, reformulate(c(".", scope)))
  data <- data_of(object)
  check_reread(object, data)
  action <- eval(object$call$na.action, environment(formula)) %||% getOption("na.action", na.fail)
  frame <- model_frame(formula, data, action, object$call)
  if (nrow(frame) < object$rows) {
    warn_gpubase("input", "using the ", nrow(frame), "/", object$rows, " rows from a combined fit")
  }
  model <- formula_model(frame, object$contrasts, object$sparse, origin$estimate$likelihood)
  sorted <- function(labels) {
    vapply(strsplit(labels, ":", fixed = TRUE), function(x) toString(sort(x)), "")
  }
  terms_of <- function(labels) match(sorted(labels), sorted(attr(model$kept$terms, "term.labels")))
  assign <- attr(model$x, "assign")
  is_old <- assign %in% c(0, terms_of(attr(object$terms, "term.labels")))
  fits <- with_data(model, refit_device(origin), function(data) {
    old <- fit_columns(data, object$control, is_old)
    c(list(old), lapply(terms_of(scope), function(term) {
      new <- fit_columns(data, object$control, is_old | assign == term)
      c(new, score = if (options$test == "Rao") score_statistic(data, old, new$estimated))
    }))
  })
  single_term_table(object, fits, scope, options, "additions", nrow(frame))
}

single_term_options <- function(scale = 0, test = "none", k = 2, ...) {
  refuse_other_covariance("For a Wald test, use `lmtest::waldtest()`.", ...)
  test <- check_choice(test, "test", c("none", "Rao", "LRT", "Chisq", "F"))
  list(scale = scale %||% 0, test = if (test == "Chisq") "LRT" else test, k = k)
}

# The first of `fits` is the fit itself, and each of the others differs from it by a term of
# `scope`.
single_term_table <- function(fit, fits, scope, options, kind, rows = fit$rows) {
  column <- function(name) vapply(fits, function(one) as.double(one[[name]] %||% NA), 0)
  deviance <- column("deviance")
  direction <- if (kind == "deletions") -1 else 1
  freedom <- c(NA, direction * (column("rank")[-1] - fits[[1]]$rank))
  dispersion <- if (options$scale > 0) options$scale else fit$dispersion
  is_profiled <- fit$family$family == "gaussian" && options$scale == 0
  misfit <- if (is_profiled) rows * log(deviance / rows) else deviance / dispersion
  penalised <- misfit + options$k * column("rank")
  table <- data.frame(Df = freedom, Deviance = deviance, row.names = c("<none>", scope))
  aic <- extractAIC(fit, k = options$k)[[2]]
  if (!is.na(aic)) table$AIC <- aic + penalised - penalised[[1]]
  fall <- function(values) c(NA, pmax(0, direction * (values[[1]] - values[-1])))
  if (options$test == "F") {
    if (fit$family$family %in% c("binomial", "poisson")) {
      warn_gpubase("input", "F test assumes 'quasi", fit$family$family, "' family")
    }
    # The larger model of each pair gives the dispersion.
    left <- fit$df.residual - if (direction > 0) freedom else 0
    ratios <- ifelse(freedom > 0, fall(deviance) / freedom, NA) /
      (if (direction > 0) deviance else deviance[[1]]) * left
    table[c("F value", "Pr(>F)")] <- list(ratios, pf(ratios, freedom, left, lower.tail = FALSE))
  } else if (options$test != "none") {
    statistics <- if (options$test == "LRT") fall(misfit) else column("score") / dispersion
    titles <- if (dispersion == 1) {
      c(LRT = "LRT", Rao = "Rao score")
    } else {
      c(LRT = "scaled dev.", Rao = "scaled Rao sc.")
    }
    table[c(titles[[options$test]], "Pr(>Chi)")] <- list(
      statistics, chi_squared_tail(statistics, freedom)
    )
  }
  as_anova(table, c(
    paste("Single term", kind), "\nModel:", deparse(formula(fit)),
    if (options$scale > 0) paste("\nscale: ", format(options$scale), "\n")
  ))
}
