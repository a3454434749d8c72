# Intervals and tests of a fit with absorbed effects.

#' @export
confint.gpu_absorbed_fit <- function(object, parm = NULL, level = 0.95, method = "wald", ...,
                                     vcov = NULL) {
  chosen <- select_coefficients(object, parm)
  found <- slope_errors(object, vcov, ...)
  limits <- qt(interval_ends(level), found$df)
  ends <- object$coefficients[chosen] + outer(found$errors[chosen], limits)
  if (check_choice(method, "method", c("wald", "profile")) == "profile") {
    if (!is.null(found$text)) stop_input("A profile cannot take other standard errors.")
    for (k in which(!is.na(ends[, 1]))) {
      ends[k, ] <- absorbed_profile(object, chosen[[k]], ends[k, ], limits[[2]])
    }
  }
  `dimnames<-`(ends, list(names(object$coefficients)[chosen], interval_names(level)))
}

# Where the root of the scaled deviance's rise is `limit`, near each of Wald's `ends`.
absorbed_profile <- function(fit, j, ends, limit) {
  column <- model.matrix.gpu_glm(fit)[, j + 1]
  others <- setdiff(which(!is.na(fit$coefficients)), j)
  estimate <- fit$coefficients[[j]]
  vapply(ends - estimate, FUN.VALUE = 0, function(reach) {
    excess <- function(share) {
      deviance <- absorbed_refit(fit, others, (estimate + share * reach) * column)$deviance
      sqrt(max(deviance - fit$deviance, 0) / fit$dispersion) - limit
    }
    found <- or_null(
      stats::uniroot(excess, c(0.9, 1.1), extendInt = "upX", tol = 1e-7, maxiter = 30)
    )
    estimate + (found$root %||% NA) * reach
  })
}

#' @export
anova.gpu_absorbed_fit <- function(object, ..., test = NULL) {
  refuse_other_covariance("For a Wald test, use `car::linearHypothesis()`.", ...)
  fits <- list(object, ...)
  usual <- if (has_dispersion(origin_of(object)$estimate$likelihood)) "F" else "Chisq"
  test <- check_choice(test %||% usual, "test", c("Chisq", "LRT", "F"))
  if (length(fits) == 1) {
    labels <- c("Effects alone", labels(object$terms))
    assign <- attr(local_model(origin_of(object))$x, "assign")[-1]
    smaller <- lapply(seq_along(labels[-1]), \(k) absorbed_refit(object, which(assign < k)))
    return(deviance_table(c(smaller, fits), labels, object, test, "Terms added in turn\n"))
  }
  check_comparable(fits)
  models <- paste0("Model ", seq_along(fits), ": ", vapply(fits, \(fit) deparse1(formula(fit)), ""))
  if (!is.null(object[["theta"]])) {
    return(likelihood_ratio_table(fits))
  }
  largest <- fits[[which.max(vapply(fits, `[[`, 0, "rank"))]]
  deviance_table(fits, seq_along(fits), largest, test, c(models, ""))
}

check_comparable <- function(fits) {
  described <- lapply(fits, function(fit) {
    if (!inherits(fit, c("gpu_absorbed_fit", "glm"))) {
      stop_input("`anova()` cannot mix these kinds of fit. Use `AIC()`.")
    }
    dropped <- if (inherits(fit, "gpu_absorbed_fit")) origin_of(fit)$absorbed$dropped
    family <- fit$family
    list(
      sub("\\(.*", "", family$family), family$link, formula(fit)[[2]], as.double(nobs(fit)),
      as.double(dropped), as.double(fit$na.action), is.null(fit[["theta"]])
    )
  })
  if (!all(vapply(described, identical, NA, described[[1]]))) {
    stop_input(
      "The fits must have one family, one response and the same rows. Other absorbed effects may ",
      "drop other rows."
    )
  }
}

deviance_table <- function(fits, labels, largest, test, heading) {
  freedom <- nobs(largest) - vapply(fits, function(fit) as.double(fit$rank), 0)
  deviances <- vapply(fits, `[[`, 0, "deviance")
  table <- data.frame(freedom, deviances, c(NA, -diff(freedom)), c(NA, -diff(deviances)))
  dimnames(table) <- list(labels, c("Resid. Df", "Resid. Dev", "Df", "Deviance"))
  dispersion <- summary(largest)$dispersion
  df <- if (dispersion == 1) Inf else largest$df.residual
  as_anova(
    stat.anova(table, test, dispersion, df, nobs(largest)),
    c("Analysis of Deviance Table\n", heading)
  )
}
