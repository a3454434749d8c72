# Tests of the terms of a maximum with group terms, and their degrees of freedom.

# What Satterthwaite's method needs of a linear model: the `covariance` of the coefficients, its
# `slopes` by the core's parameters along the profile of sigma, and those parameters' `spread`.
satterthwaite_parts <- function(fit) {
  cache <- cache_of(fit$origin)
  cache$satterthwaite <- cache$satterthwaite %||% with_refit(fit, fit$REML, function(objective) {
    rotation <- objective$rotation[objective$plain$estimated, , drop = FALSE]
    steps <- 1e-4 * pmax(abs(fit$point), 1)
    slopes <- lapply(seq_along(steps), function(j) {
      ends <- lapply(c(1, -1) * steps[[j]], function(step) {
        state <- cpp_marginal_state(objective$pointer, replace(fit$point, j, fit$point[[j]] + step))
        list(covariance = state$variance * state$covariance, gradient = state$gradient)
      })
      Map(function(above, below) (above - below) / (2 * steps[[j]]), ends[[1]], ends[[2]])
    })
    hessian <- do.call(cbind, lapply(slopes, `[[`, "gradient"))
    list(
      root = fit$covariance_root, rotation = rotation, slopes = lapply(slopes, `[[`, "covariance"),
      spread = inverse_information((hessian + t(hessian)) / 2),
      freedom = fit$nobs - fit$REML * fit$rank
    )
  })
}

# For each row of `contrasts`, which has a column for each estimated coefficient. emmeans runs this
# outside the namespace, so it calls none of our functions.
satterthwaite_df <- function(contrasts, parts) {
  contrasts <- matrix(contrasts, ncol = nrow(parts$root))
  variances <- rowSums((contrasts %*% parts$root)^2)
  rotated <- contrasts %*% parts$rotation
  slopes <- lapply(parts$slopes, function(slope) rowSums((rotated %*% slope) * rotated) / variances)
  slopes <- do.call(cbind, slopes)
  2 / (rowSums((slopes %*% parts$spread) * slopes) + 2 / parts$freedom)
}

# Inf unless the model is linear, and NA if it was saved without its rows.
coefficient_df <- function(fit) {
  df <- replace(fit$coefficients, !is.na(fit$coefficients), if (is.null(fit$REML)) Inf else NA)
  if (!is.null(fit$REML) && fit$rank > 0 && has_rows(origin_of(fit))) {
    df[!is.na(fit$coefficients)] <- satterthwaite_df(diag(fit$rank), satterthwaite_parts(fit))
  }
  df
}

# The F test of several contrasts, whose denominator has the degrees of freedom of Fai and
# Cornelius.
joint_test <- function(fit, contrasts) {
  parts <- svd(contrasts %*% fit$covariance_root)
  independent <- crossprod(parts$u, contrasts)
  squares <- (independent %*% fit$coefficients[!is.na(fit$coefficients)] / parts$d)^2
  df <- if (is.null(fit$REML)) Inf else satterthwaite_df(independent, satterthwaite_parts(fit))
  if (length(df) > 1) df <- if (any(df <= 2)) 2 else 2 + length(df) / sum(1 / (df - 2))
  c(length(squares), df, mean(squares), pf(mean(squares), length(squares), df, lower.tail = FALSE))
}

# Each term of the fixed part is tested after those before it.
sequential_tests <- function(fit) {
  is_estimated <- !is.na(fit$coefficients)
  x <- model.matrix(fit)
  assign <- attr(x, "assign")[is_estimated]
  terms <- setdiff(assign, 0)
  weights <- fit_rows(fit)$weights
  whitened <- if (is.null(fit$REML) && fit$rank > 0) {
    solve(fit$covariance_root, tol = 0)
  } else {
    x[weights > 0, is_estimated, drop = FALSE]
  }
  upper <- if (fit$rank > 0) qr.R(qr(whitened, tol = 0))
  tests <- vapply(terms, FUN.VALUE = numeric(4), function(term) {
    joint_test(fit, (upper / diag(upper))[assign == term, , drop = FALSE])
  })
  dimnames(tests) <- list(c("NumDF", "DenDF", "F value", "Pr(>F)"), labels(fit$terms)[terms])
  method <- if (is.null(fit$REML)) "Wald's" else "Satterthwaite's"
  as_anova(as.data.frame(t(tests)), paste("Terms added in turn, by", method, "method\n"))
}

#' @export
anova.gpu_multilevel_fit <- function(object, ..., test = "Chisq") {
  check_choice(test, "test", c("Chisq", "LRT"))
  fits <- list(object, ...)
  if (length(fits) == 1) {
    sequential_tests(object)
  } else {
    compare_multilevel(fits, substitute(list(object, ...)))
  }
}

# `code` is the call of list() that gives the `fits`.
compare_multilevel <- function(fits, code) {
  code <- as.list(code)[-1]
  other <- Position(function(fit) !inherits(fit, c("gpu_multilevel_fit", "lm")), fits)
  if (!is.na(other)) {
    name <- c(setdiff(names(fits)[other], ""), strtrim(deparse1(code[[other]]), 40))[[1]]
    stop_input(
      "`anova()` does not take `", name, "`. It tests the terms of one fit in turn, or compares ",
      "maxima of `gpu_glm()`, `glm()` or `lm()`. For marginal tests, use `emmeans::joint_tests()`."
    )
  }
  responses <- lapply(fits, function(fit) unname(as.matrix(model.frame(fit)[[1]])))
  if (!all(vapply(responses, identical, NA, responses[[1]])) || var(vapply(fits, nobs, 0)) > 0) {
    stop_input("`anova()` compares fits to the same response, on the same rows.")
  }
  found <- vapply(fits, FUN.VALUE = numeric(2), function(fit) {
    if (inherits(fit, "lm")) c(logLik(fit), attr(logLik(fit), "df")) else full_likelihood(fit)
  })
  name_of <- function(k) if (is.name(code[[k]])) as.character(code[[k]]) else paste("Fit", k)
  names <- make.unique(vapply(seq_along(code), name_of, ""))
  order <- order(found[2, ])
  loglik <- found[1, order]
  df <- found[2, order]
  gained <- c(NA, diff(df))
  ratio <- c(NA, pmax(2 * diff(loglik), 0))
  table <- cbind(
    npar = df, AIC = 2 * (df - loglik), BIC = log(nobs(fits[[1]])) * df - 2 * loglik,
    logLik = loglik, deviance = -2 * loglik, Chisq = ratio, Df = gained,
    `Pr(>Chisq)` = ifelse(gained > 0, pchisq(ratio, gained, lower.tail = FALSE), NA)
  )
  formulas <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  as_anova(
    as.data.frame(table, names[order]),
    c("Models, by maximum likelihood:", paste0(names, ": ", formulas)[order])
  )
}

#' @export
drop1.gpu_multilevel_fit <- function(object, scope, test = c("none", "Chisq", "LRT"), k = 2, ...) {
  check_no_dots(...)
  test <- check_choice(test, "test", c("none", "Chisq", "LRT"))
  labels <- labels(object$terms)
  if (missing(scope)) scope <- drop.scope(object$terms)
  if (!is.character(scope)) scope <- labels(terms(update(formula(object$terms), scope)))
  if (!all(scope %in% labels)) stop_input("`scope` must have some of ", name_list(labels), ".")
  assign <- attr(own_design(object), "assign")
  sets <- c(list(NULL), lapply(match(scope, labels), function(term) which(assign == term)))
  found <- vapply(sets, full_likelihood, c(loglik = 0, df = 0), fit = object)
  table <- cbind(
    npar = c(NA, object$df - found["df", -1]), AIC = k * found["df", ] - 2 * found["loglik", ]
  )
  if (test != "none") {
    ratio <- c(NA, pmax(2 * (found["loglik", 1] - found["loglik", -1]), 0))
    chance <- ifelse(table[, 1] > 0, pchisq(ratio, table[, 1], lower.tail = FALSE), NA)
    table <- cbind(table, LRT = ratio, `Pr(Chi)` = chance)
  }
  as_anova(
    as.data.frame(table, c("<none>", scope)),
    c("Single term deletions, by maximum likelihood", "\nModel:", deparse1(formula(object)))
  )
}

#' @export
add1.gpu_multilevel_fit <- function(object, ...) {
  refuse_stepwise()
}

# step() and MASS::stepAIC() first replace the formula by that of the fixed part.
#' @export
extractAIC.gpu_multilevel_fit <- function(fit, scale = 0, k = 2, ...) {
  if (is.null(group_terms(fit$formula[[3]]))) refuse_stepwise()
  c(fit$df, k * fit$df - 2 * full_likelihood(fit)[["loglik"]])
}

refuse_stepwise <- function() {
  stop_input("This would lose the group terms. Use `drop1()`, or `update()` with `anova()`.")
}
