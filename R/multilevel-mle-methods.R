# The summaries of a maximum with group terms. R/multilevel-methods.R has those of its levels.

#' @export
vcov.gpu_multilevel_fit <- function(object, complete = TRUE, ...) {
  refuse_other_covariance("The group terms allow for the clusters.", ...)
  check_flag(complete, "complete")
  is_estimated <- !is.na(object$coefficients)
  covariance <- outer(object$coefficients, object$coefficients)
  covariance[is_estimated, is_estimated] <- from_root(object$covariance_root)
  if (complete) covariance else covariance[is_estimated, is_estimated, drop = FALSE]
}

# The root of the dispersion.
#' @export
sigma.gpu_multilevel_fit <- function(object, ...) {
  object[["sigma"]] %||% (1 / sqrt(object[["shape"]] %||% object[["lambda"]] %||% 1))
}

# As in lme4, the other criterion is taken at the fit's own covariances.
#' @export
logLik.gpu_multilevel_fit <- function(object, REML = NULL, ...) {
  if (!is.null(REML)) check_flag(REML, "REML")
  if (is.null(object$REML) && isTRUE(REML)) stop_input("Only a linear model has a REML criterion.")
  if (!is.null(object$REML) && !is.null(REML) && REML != object$REML) {
    object$loglik <- with_refit(object, REML, function(objective) {
      whole_likelihood(marginal_value(objective, object$point), objective, REML)
    })
  }
  structure(object$loglik, df = object$df, nobs = object$nobs, class = "logLik")
}

#' @export
deviance.gpu_multilevel_fit <- function(object, ...) {
  criterion <- -2 * c(logLik(object, ...))
  if (is.null(object$REML)) sum(residuals(object)^2, na.rm = TRUE) else criterion
}

#' @export
formula.gpu_multilevel_fit <- function(x, fixed.only = FALSE, ...) {
  if ("random.only" %in% ...names()) stop_input("There is no argument `random.only`.")
  if (fixed.only) formula(x$terms) else x$formula
}

#' @export
model.matrix.gpu_multilevel_fit <- function(object, ..., type = "fixed") {
  check_choice(type, "type", "fixed")
  model.matrix.gpu_glm(object, ...)
}

#' @exportS3Method lme4::isREML
isREML.gpu_multilevel_fit <- function(x, ...) {
  isTRUE(x$REML)
}

#' @export
plot.gpu_multilevel_fit <- function(x, type = c("residuals", "levels"), level = 0.95, ...) {
  if (check_choice(type, "type", c("residuals", "levels")) == "levels") {
    check_no_dots(...)
    plot_levels(x, level)
  } else {
    plot(fitted(x), residuals(x, "pearson"), xlab = "Fitted", ylab = "Pearson residual", ...)
    graphics::abline(h = 0, lty = 2)
  }
  invisible(x)
}

# The rows of broom.mixed's `effects = "ran_pars"`.
covariance_table <- function(fit) {
  rows <- lapply(groups_of(fit), function(group) {
    pairs <- column_pairs(length(group$columns))
    columns <- group$columns
    list(
      group = rep(group$name, covariance_count(group)),
      term = c(
        paste0("sd__", columns), sprintf("cor__%s.%s", columns[pairs[, 2]], columns[pairs[, 1]])
      ),
      estimate = fit$group_estimates[group$covariance_places]
    )
  })
  if (!is.null(fit[["sigma"]])) {
    rows <- c(rows, list(list(group = "Residual", term = "sd__Observation", estimate = fit$sigma)))
  }
  list2DF(do.call(Map, c(list(c), rows)))
}

#' @export
summary.gpu_multilevel_fit <- function(object, ...) {
  check_no_dots(...)
  errors <- sqrt(diag(vcov(object)))
  df <- coefficient_df(object)
  ratios <- object$coefficients / errors
  table <- cbind(object$coefficients, errors, df, ratios, 2 * pt(-abs(ratios), df))
  letter <- if (is.null(object$REML)) "z" else "t"
  colnames(table) <- c(
    "Estimate", "Std. Error", "df", paste(letter, "value"), paste0("Pr(>|", letter, "|)")
  )
  structure(class = "summary.gpu_multilevel_fit", c(multilevel_outline(object), list(
    coefficients = table[, colnames(table) != "df" | letter == "t", drop = FALSE],
    varcor = VarCorr.gpu_multilevel(object), sigma = sigma(object), logLik = logLik(object),
    ngrps = ngrps.gpu_multilevel(object)
  )))
}

# What is printed around the coefficients.
multilevel_outline <- function(fit) {
  method <- if (isTRUE(fit$REML)) {
    "REML"
  } else if (!is.null(fit$REML)) {
    "maximum likelihood"
  } else if (fit$nAGQ == 1) {
    "Laplace's approximation"
  } else {
    paste("adaptive quadrature with", fit$nAGQ, "nodes")
  }
  missing <- naprint(fit$na.action)
  list(
    call = fit$call, covariances = covariance_table(fit),
    heading = c(
      paste0("Family: ", fit$family$family, " with the ", fit$family$link, " link, by ", method),
      paste0(
        whole_number(fit$nobs), " rows", if (nzchar(missing)) paste0(" (", missing, ")"), ". ",
        describe_groups(fit)
      )
    ),
    auxiliary = unlist(fit[c("theta", "shape", "lambda")]),
    criteria = c(logLik = fit$loglik, df = fit$df, AIC = AIC(fit), BIC = BIC(fit)),
    notes = c(fit$boundary, fit$problem, paste0("Device: ", fit$device, "; iterations: ", fit$iter))
  )
}

cat_multilevel <- function(outline, digits, print_coefficients) {
  cat_call(outline)
  writeLines(c(outline$heading, "", "Group terms:"))
  table <- outline$covariances
  table$term <- sub("^sd__(Observation$)?", "SD ", sub("^cor__", "Correlation ", table$term))
  table$estimate <- format(
    formatC(table$estimate, digits, format = "fg", flag = "#"), justify = "right"
  )
  print(setNames(table, c("Group", "Parameter", "Estimate")), row.names = FALSE, right = FALSE)
  if (NROW(outline$coefficients) > 0) {
    cat("\nCoefficients:\n")
    print_coefficients(outline$coefficients)
  }
  shown <- c(outline$auxiliary, outline$criteria)
  cat("\n", paste0(names(shown), ": ", signif(shown, digits + 3), collapse = "; "), "\n", sep = "")
  writeLines(strwrap(outline$notes))
}

#' @export
print.gpu_multilevel_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  outline <- c(multilevel_outline(x), x["coefficients"])
  cat_multilevel(outline, digits, function(values) print(values, digits = digits))
  invisible(x)
}

#' @export
print.summary.gpu_multilevel_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat_multilevel(x, digits, function(table) {
    printCoefmat(table, digits, cs.ind = 1:2, tst.ind = ncol(table) - 1, ...)
  })
  invisible(x)
}
