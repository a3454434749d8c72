# What users do with a fit `m`. Each call must give for ours what it gives for that of glm().

# A covariance as its errors' logarithms and its correlations, so that small elements count too.
spread <- function(covariance) {
  errors <- sqrt(diag(covariance))
  list(log(errors), covariance / outer(errors, errors))
}

basic_calls <- alist(
  is.na(coef(m)), spread(vcov(m)), deviance(m), m$null.deviance, m$df.null, df.residual(m), nobs(m),
  summary(m)$dispersion, coef(summary(m))[, 3], coef(summary(m))[, 4], logLik(m), BIC(m), fitted(m)
)

further_calls <- alist(
  AIC(m), extractAIC(m), sigma(m), confint.default(m), formula(m), family(m)$link, m$xlevels,
  as.double(m$y), m$offset, weights(m), weights(m, "working"), residuals(m),
  residuals(m, "pearson"), residuals(m, "working"), residuals(m, "response"),
  summary(m)$deviance.resid, summary(m, dispersion = 2, correlation = TRUE)$correlation,
  spread(vcov(m, complete = FALSE)), as.matrix(model.matrix(m))[, ], dim(model.frame(m)),
  predict(m), predict(m, new), predict(m, new, "response"), predict(m, new, na.action = na.omit),
  predict(m, new, na.action = na.exclude), lapply(predict(m, type = "response", se = TRUE), unname),
  lapply(predict(m, new, "response", se.fit = TRUE), unname),
  lapply(predict(m, new, se.fit = TRUE, dispersion = 3), unname),
  hatvalues(m), rstandard(m), rstandard(m, type = "deviance"), rstandard(m, type = "pearson"),
  rstudent(m), cooks.distance(m), influence(m, do.coef = FALSE), weighted.residuals(m),
  # rbinom() mirrors its draw above one half, so there the last bit of a mean decides.
  if (all(abs(fitted(m) - 0.5) > 1e-6, na.rm = TRUE)) simulate(m, seed = 1)[[1]], case.names(m)
)

# These need the QR decomposition, which a sparse fit refuses.
dense_calls <- alist(
  dfbeta(m), dfbetas(m), dffits(m), covratio(m), influence(m), predict(m, type = "terms"),
  predict(m, new, type = "terms", se.fit = TRUE), residuals(m, "partial"), alias(m)$Complete,
  variable.names(m)
)

# These fit again, and glm() stops sooner than we do.
refitting_calls <- alist(
  anova(m), anova(m, test = "Chisq"), anova(m, test = "F"), anova(m, test = "Cp"),
  anova(m, test = "Rao"), drop1(m), drop1(m, test = "LRT"), drop1(m, test = "F", k = 3),
  add1(m, ~ . + share, test = "LRT"), add1(m, ~ . + town + times, test = "F"),
  anova(m, update(m, . ~ . + times), test = "Chisq"), fitted(update(m, . ~ . + times)),
  fitted(update(m, subset = site > 1))
)

# R centres the scores, which is right only with an intercept, and its add1() forgets the offset.
score_calls <- alist(drop1(m, test = "Rao"), add1(m, ~ . + times, test = "Rao"))

# What is wrong with `ours`, if anything. Only values, names and shapes count.
difference <- function(ours, theirs, tolerance = 1e-5) {
  bare <- function(x) {
    if (is.list(x)) {
      return(lapply(Filter(Negate(is.null), unclass(x)), bare))
    }
    kept <- intersect(names(attributes(x)), c("names", "dim", "dimnames", "df", "nobs"))
    if (length(x) == 0) kept <- NULL
    if (is.atomic(x)) `attributes<-`(x, attributes(x)[kept]) else deparse(x)
  }
  found <- all.equal(bare(theirs), bare(ours), tolerance = tolerance)
  if (!isTRUE(found)) toString(utils::head(found, 3))
}

# Where R's own method fails or warns, it is no reference.
call_faults <- function(calls, case, fit, reference, tolerance = 1e-5) {
  unlist(lapply(calls, function(call) {
    theirs <- attempt(eval(call, list(m = reference), case$home))
    if (theirs$has_failed || theirs$has_warned) {
      return(NULL)
    }
    ours <- attempt(eval(call, list(m = fit), case$home))
    found <- if (ours$has_failed) {
      conditionMessage(ours$value)
    } else if (ours$has_spoken && !theirs$has_spoken) {
      "It prints a message."
    } else {
      difference(ours$value, theirs$value, tolerance)
    }
    if (!is.null(found)) paste0(deparse1(call), ": ", found)
  }))
}

# Other rows than the fit's, with some values that it never met.
draw_new_rows <- function(data, link) {
  new <- data[sample(nrow(data), 30), ]
  new$x <- new$x * 0.9
  if (happens(0.3)) new$z[[2]] <- NA
  # Under a power link, a predictor of -Inf has no mean.
  if (happens(0.3) && !grepl("^mu|^1/mu", link)) new$exposure[[3]] <- 0
  if (happens(0.3)) new$g <- as.character(new$g)
  if (happens(0.3)) new$spare <- droplevels(new$spare)
  new
}

some_of <- function(calls, count) {
  calls[sample(length(calls), count)]
}

method_faults <- function(case, fit, reference) {
  case$home$new <- draw_new_rows(case$data, reference$family$link)
  faults <- call_faults(basic_calls, case, fit, reference)
  if (length(faults) > 0) {
    return(faults)
  }
  # A row that is fitted exactly has residuals of rounding alone.
  is_exact <- max(hat(reference$qr)) > 0.999
  calls <- c(some_of(further_calls, 12), if (!case$is_sparse) some_of(dense_calls, 2))
  refits <- some_of(refitting_calls, 2)
  if (attr(terms(reference), "intercept") == 1) {
    refits <- c(refits, score_calls[c(TRUE, is.null(reference$offset))])
  }
  c(
    if (!is_exact) call_faults(calls, case, fit, reference),
    call_faults(refits, case, fit, reference, if (may_alias(reference)) 1e-2 else 1e-3),
    if (!is_exact && is_installed("sandwich")) sandwich_faults(case, fit, reference),
    profile_faults(fit, reference), matrix_faults(case, reference)
  )
}

# The rows with weight and the columns that were estimated, since sandwich miscounts the others.
fit_columns <- function(reference, columns = !is.na(coef(reference)), shift = 0) {
  offset <- shift + if (is.null(reference$offset)) 0 else reference$offset
  rows <- data.frame(
    y = as.double(reference$y), w = reference$prior.weights, offset, means = reference$fitted.values
  )
  rows$x <- model.matrix(reference)[, columns, drop = FALSE]
  rows <- rows[rows$w > 0, ]
  family <- reference$family
  family$initialize <- quote(n <- rep(1, nobs))
  suppressWarnings(glm(
    y ~ 0 + x, family, rows, rows$w,
    offset = rows$offset, mustart = rows$means, epsilon = 1e-13, maxit = 200
  ))
}

# Each formula with the ways of clustering that it means.
cluster_ways <- list(
  `~site` = "site", `~town` = "town", `~factor(site)` = "site", `~site + town` = c("site", "town"),
  `~site:town` = "paste(site, town)", `~interaction(site, town)` = "paste(site, town)",
  `~site * town` = c("site", "town"), `~town + site:rank` = c("town", "paste(site, rank)"),
  `~site + town - town` = "site", `~day` = "day"
)

sandwich_faults <- function(case, fit, reference) {
  plain <- fit_columns(reference)
  type <- one_of(c("HC0", "HC1", "HC2", "HC3"))
  # sandwich's repair of several ways loses the variances that are far below the greatest.
  variances <- diag(vcov(plain))
  is_sound <- lengths(cluster_ways) == 1 | min(variances) > 1e-8 * max(variances)
  cluster <- one_of(names(cluster_ways)[is_sound])
  cluster_type <- one_of(c("HC0", "HC1"))
  numbers <- paste0("seq_len(", nrow(case$data), ")")
  frame <- fit_case(case, "glm", method = "\"model.frame\"", mustart = numbers)$value
  rows <- case$data[frame[["(mustart)"]][reference$prior.weights > 0], ]
  ways <- lapply(cluster_ways[[cluster]], function(way) eval(str2lang(way), rows))
  pairs <- list(
    list(bquote(vcov(m, FALSE, type = .(type))), sandwich::vcovHC(plain, type)),
    list(
      bquote(vcov(m, FALSE, type = .(cluster_type), cluster = .(str2lang(cluster)))),
      sandwich::vcovCL(plain, as.data.frame(ways), cluster_type, fix = TRUE)
    )
  )
  unlist(lapply(pairs, function(pair) {
    ours <- attempt(unname(eval(pair[[1]], list(m = fit), case$home)))
    sizes <- sqrt(variances %o% variances)
    found <- if (ours$has_failed) {
      conditionMessage(ours$value)
    } else {
      difference(unname(ours$value / sizes), unname(pair[[2]] / sizes), 1e-4)
    }
    if (!is.null(found)) paste0(deparse1(pair[[1]]), ": ", found)
  }))
}

# With a coefficient held at an end of its interval, the scaled deviance has risen by the quantile.
profile_faults <- function(fit, reference) {
  is_estimated <- !is.na(coef(reference))
  if (sum(is_estimated) < 2) {
    return(NULL)
  }
  j <- one_of(which(is_estimated))
  end <- one_of(suppressWarnings(confint(fit, j, 0.9)))
  held <- attempt(
    fit_columns(reference, replace(is_estimated, j, FALSE), end * model.matrix(reference)[, j])
  )
  if (held$has_failed || !is_regular(held$value)) {
    return(NULL)
  }
  dispersion <- suppressWarnings(summary(reference))$dispersion
  rise <- (deviance(held$value) - deviance(reference)) / dispersion
  found <- difference(rise, qchisq(0.9, 1), 1e-3)
  if (!is.null(found)) sprintf("confint(m, %d, 0.9): %s", j, found)
}

matrix_calls <- alist(spread(vcov(m)), m$null.deviance, AIC(m), as.vector(m$residuals))

matrix_faults <- function(case, reference) {
  x <- model.matrix(reference)
  has_intercept <- attr(terms(reference), "intercept") == 1
  if (has_intercept && happens(0.7)) x <- x[, -1, drop = FALSE]
  holder <- one_of(c("x", "gpu_array(x)", if (has_matrix) "Matrix::Matrix(x, sparse = TRUE)"))
  fit <- attempt(gpu_glm_fit(
    eval(str2lang(holder)), model.response(model.frame(reference)), reference$family,
    has_intercept, model.weights(model.frame(reference)), reference$offset,
    maxit = 200
  ))
  faults <- if (fit$has_failed) {
    conditionMessage(fit$value)
  } else {
    call_faults(matrix_calls, case, fit$value, reference)
  }
  if (length(faults) > 0) paste0("gpu_glm_fit(", holder, "): ", faults)
}
