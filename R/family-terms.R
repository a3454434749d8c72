# Likelihood-ratio tests of the terms of a fit from gpu_family(). A term leaves every part whose
# formula is the main one, or has that as its dot.

# The design's columns for each term of the main formula, by its label.
main_term_columns <- function(fit, what) {
  require_formula(fit, what)
  columns <- fit$layout$parts[[main_parts(fit$layout)[[1]]]]$columns
  assign <- attr(own_design(fit), "assign")[columns]
  terms <- setdiff(assign, 0)
  setNames(lapply(terms, \(k) columns[assign == k]), attr(fit$terms, "term.labels")[terms])
}

# A column for each set of columns, with the log-likelihood and the `df` of the model without them.
refits_without <- function(fit, sets) {
  if (!is.null(fit[["errors"]])) {
    warn_gpubase("input", "A likelihood ratio ignores the robust errors. Use `lmtest::waldtest()`.")
  }
  if (!is.null(fit$family$fn)) check_same_likelihood(fit, family_estimate(fit))
  origin <- origin_of(fit)
  control <- replace(fit$control, "trace", FALSE)
  vapply(sets, FUN.VALUE = c(loglik = 0, df = 0), function(dropped) {
    if (length(dropped) == 0) {
      return(c(fit$loglik, fit$df))
    }
    setup <- family_setup(local_model(origin), refit_device(origin), fit$layout, dropped)
    found <- informed_summit(setup, control, list(columns = dropped))
    if (found$summit$outcome != "converged") {
      warn_gpubase("convergence", "A smaller model did not converge.")
    }
    c(found$summit$value, sum(found$setup$is_estimated))
  })
}

#' @export
anova.gpu_family_fit <- function(object, ..., test = "Chisq") {
  check_choice(test, "test", c("Chisq", "LRT"))
  if (...length() > 0) {
    check_same_rows(list(object, ...))
    return(anova.gpu_fit(object, ...))
  }
  columns <- main_term_columns(object, "`anova()` of one fit")
  steps <- refits_without(object, lapply(0:length(columns), function(k) {
    unlist(columns[seq_along(columns) > k])
  }))
  ratio_tests(steps["loglik", ], steps["df", ], c("NULL", names(columns)), "Terms added in turn")
}

check_same_rows <- function(fits) {
  describe <- function(fit) {
    if (inherits(fit, "gpu_family_fit")) {
      list(fit$weighted_rows, fit$family$family == "cox", origin_of(fit)$checks$fingerprints[[1]])
    }
  }
  if (!all(vapply(fits, function(fit) isTRUE(all.equal(describe(fit), describe(fits[[1]]))), NA))) {
    stop_input("`anova()` compares fits of `gpu_family()` to the same response, on the same rows.")
  }
}

# Strata and clusters have no columns, and get NA. So step() keeps them.
#' @export
drop1.gpu_family_fit <- function(object, scope, test = c("none", "Chisq", "LRT"), k = 2, ...) {
  test <- check_choice(test, "test", c("none", "Chisq", "LRT"))
  columns <- main_term_columns(object, "`drop1()`")
  if (missing(scope)) scope <- intersect(drop.scope(object), names(columns))
  if (!is.character(scope)) scope <- attr(terms(update(formula(object), scope)), "term.labels")
  if (!all(scope %in% attr(object$main_terms, "term.labels"))) {
    stop_input("`scope` must have some of the terms ", name_list(names(columns)), ".")
  }
  found <- refits_without(object, c(list(NULL), columns[scope]))
  found[, c(FALSE, !scope %in% names(columns))] <- NA
  table <- data.frame(
    Df = c(NA, object$df - found["df", -1]), AIC = k * found["df", ] - 2 * found["loglik", ],
    row.names = c("<none>", scope)
  )
  if (test != "none") {
    table$LRT <- c(NA, 2 * (object$loglik - found["loglik", -1]))
    table$`Pr(>Chi)` <- ifelse(table$Df > 0, pchisq(table$LRT, table$Df, lower.tail = FALSE), NA)
  }
  heading <- c("Single term deletions", "\nModel:", deparse1(formula(object)))
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

# nolint start: object_name_linter.

#' @exportS3Method car::Anova
Anova.gpu_family_fit <- function(mod, type = "II", ...) {
  # nolint end
  check_no_dots(...)
  if (!isTRUE(type %in% c("II", "III", 2, 3))) stop_must_be("type", "\"II\" or \"III\"", type)
  is_second <- type %in% c("II", 2)
  columns <- main_term_columns(mod, "`Anova()`")
  is_in <- attr(mod$terms, "factors")[, names(columns), drop = FALSE] > 0
  # For type II, a term is tested without the interactions that have it.
  beyond <- lapply(seq_along(columns), function(j) {
    has_term <- colSums(is_in[is_in[, j], , drop = FALSE]) == sum(is_in[, j])
    if (is_second) unlist(columns[has_term & seq_along(columns) != j])
  })
  both <- refits_without(mod, c(beyond, Map(c, beyond, columns)))
  gains <- both[, seq_along(columns), drop = FALSE] - both[, -seq_along(columns), drop = FALSE]
  table <- data.frame(2 * gains["loglik", ], gains["df", ], row.names = names(columns))
  table[[3]] <- ifelse(table[[2]] > 0, pchisq(table[[1]], table[[2]], lower.tail = FALSE), NA)
  structure(
    setNames(table, c("LR Chisq", "Df", "Pr(>Chisq)")), class = c("anova", "data.frame"),
    heading = paste0("Likelihood-ratio tests of type ", if (is_second) "II" else "III", "\n")
  )
}
