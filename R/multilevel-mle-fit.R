# Fits a model with group terms by maximum likelihood or REML.

fit_multilevel <- function(model, settings, call) {
  check_marginal_settings(model, settings)
  is_linear <- is_linear_model(model$likelihood)
  criterion <- list(REML = if (is_linear) settings$REML %||% TRUE, nAGQ = settings$nAGQ %||% 1)
  control <- settings$control
  if (settings$has_default_maxit) control$maxit <- 500
  setup <- marginal_setup(model, settings$device, settings$start)
  check_marginal_rows(setup, settings$singular.ok)
  fit <- with_marginal(setup, criterion$REML, criterion$nAGQ, function(objective) {
    multilevel_maximum(objective, control, criterion$REML)
  })
  if (!is.null(fit[["theta"]])) model$likelihood <- with_theta(model$likelihood, fit$theta)
  model$groups <- with_draw_places(model$groups, 0, TRUE)
  data <- setup$data
  fit <- c(fit, criterion, model$kept, list(
    family = model$likelihood$family, call = call, rows = model$rows,
    nobs = as_count(data$weighted_rows), weighted_rows = data$weighted_rows,
    intercept = data$intercept, added_intercept = FALSE, format_version = fit_format,
    boundary = describe_boundary(fit, model$groups)
  ))
  fit$origin <- new_origin(fit, model, describe_rows(model, data, call), model$claim)
  if (length(setup$plain$diverging) > 0) {
    warn_about_maximum(setup$plain, data, control, model)
  } else {
    warn_about_summit(fit)
  }
  if (!is.null(fit$boundary)) {
    message(gpubase_condition("boundary", "message", paste0(fit$boundary, "\n"), 0))
  }
  structure(fit, class = c("gpu_multilevel_fit", "gpu_fit"))
}

warn_about_summit <- function(fit) {
  if (length(fit$separating) > 0) {
    warn_gpubase(
      "separation", "The effects by ", name_list(fit$separating), " are so large that they nearly ",
      "separate the responses. The likelihood is then poorly approximated, and may have no maximum."
    )
  } else if (!is.null(fit$problem)) {
    warn_gpubase("convergence", fit$problem)
  } else if (length(fit$unidentified) > 0) {
    warn_gpubase(
      "convergence", "The covariances by ", name_list(fit$unidentified), " are not identified, ",
      "so others fit as well. A term may repeat another one, or a fixed term."
    )
  }
}

check_marginal_settings <- function(model, settings) {
  likelihood <- model$likelihood
  name <- likelihood$family$family
  if (startsWith(name, "quasi") || is.null(distribution_of(likelihood)$random)) {
    stop_input(
      "Group terms need a likelihood, and gpubase knows none for the family `", name, "`. For ",
      "counts that vary more than a Poisson model's, use `gpu_negbin()`."
    )
  }
  if (settings$precision == "mixed") {
    stop_input("A maximum with group terms needs double precision.")
  }
  if (!is.null(model$first_predictors)) {
    stop_input("With group terms, give `start` instead of `etastart` or `mustart`.")
  }
  if (isTRUE(settings$REML) && !is_linear_model(likelihood)) {
    stop_input("`REML = TRUE` is only for the normal family with the identity link.")
  }
  is_scalar <- identical(group_widths(model$groups), 1L) && !is_linear_model(likelihood)
  if (isTRUE(settings$nAGQ > 1) && !is_scalar) {
    stop_input(
      "`nAGQ` above 1 needs one group term with one column, in a model that is not linear."
    )
  }
}

check_marginal_rows <- function(setup, allows_aliased) {
  model <- setup$model
  rows <- setup$rows
  warn_fractional(model, setup$data)
  aliased <- setdiff(setup$data$names, setup$data$names[setup$plain$estimated])
  if (!allows_aliased && length(aliased) > 0) {
    stop_input("singular fit encountered: ", name_list(aliased), " is aliased.")
  }
  is_linear <- is_linear_model(model$likelihood)
  if (is_linear && setup$dispersion <= 1e-28 * mean(rows$weights * rows$y^2)) {
    stop_input("The predictors fit the response exactly, so nothing is left for the group terms.")
  }
  if (distribution_of(model$likelihood)$is_count && any(abs(rows$y - round(rows$y)) > 1e-7)) {
    warn_gpubase("input", "Some counts are not whole, so the log-likelihood is only a quasi one.")
  }
  check_marginal_groups(model$groups, rows, is_linear)
}

check_marginal_groups <- function(groups, rows, is_linear) {
  for (group in groups) {
    levels <- sum(tabulate(rows_of(group$codes, rows$used)) > 0)
    if (levels < 2) stop_input("`", group$name, "` must have at least two levels.")
    if (is_linear && levels * length(group$columns) >= length(rows$y)) {
      stop_input(
        "The term for `", group$name, "` has ", whole_number(levels * length(group$columns)),
        " effects for ", whole_number(length(rows$y)), " rows, so it cannot be told from the ",
        "residuals."
      )
    }
  }
}

# NULL unless a covariance matrix is singular.
describe_boundary <- function(fit, groups) {
  sentences <- unlist(Map(groups, fit$ranks, f = function(group, rank) {
    report <- fit$group_estimates[group$covariance_places]
    subject <- paste0(name_list(group$columns), " by `", group$name, "`")
    if (rank == length(group$columns)) {
      NULL
    } else if (rank == 0) {
      paste0("The standard deviation of ", subject, " is 0.")
    } else if (length(group$columns) == 2) {
      paste0("The correlation of ", subject, " is ", sign(report[[3]]), ".")
    } else {
      paste0("The effects of ", subject, " vary along only ", rank, " of their combinations.")
    }
  }))
  if (length(sentences) > 0) {
    paste(
      c(sentences, "That is the best fit, and the data support no more variation."), collapse = " "
    )
  }
}

# The fit's likelihood again, without the columns that are `dropped`; see with_marginal().
with_refit <- function(fit, is_restricted, use, dropped = NULL) {
  origin <- origin_of(fit)
  model <- local_model(origin)
  if (!is.null(fit[["theta"]])) model$likelihood <- with_theta(model$likelihood, 1)
  with_marginal(
    marginal_setup(model, refit_device(origin), NULL, dropped), is_restricted, fit$nAGQ, use
  )
}

# The log-likelihood and the `df` by maximum likelihood.
full_likelihood <- function(fit, dropped = NULL) {
  if (!isTRUE(fit$REML) && length(dropped) == 0) {
    return(c(loglik = fit$loglik, df = fit$df))
  }
  with_refit(fit, if (!is.null(fit$REML)) FALSE, dropped = dropped, function(objective) {
    summit <- marginal_summit(objective, replace(fit$control, "trace", FALSE))
    if (summit$outcome != "converged") warn_gpubase("convergence", "A refit did not converge.")
    c(loglik = summit$value, df = fit$df - fit$rank + ncol(objective$rotation))
  })
}
