# Three crossed factors, a `state` in which the persons are nested, and no singletons.
panel_data <- function(rows = 480, persons = 40) {
  d <- data.frame(
    x = rnorm(rows), z = runif(rows), f = gl(3, 1, rows)[sample(rows)],
    person = rep_len(seq_len(persons), rows), year = sample(2001:2006, rows, TRUE),
    firm = sample(letters[1:9], rows, TRUE), w = sample(3, rows, TRUE), o = runif(rows, -0.2, 0.2)
  )
  d$state <- d$person %/% 4
  d$x <- d$x + d$person / persons
  d$eta <- 0.4 * d$x - 0.3 * d$z + rnorm(persons, 0, 0.3)[d$person] + (d$year - 2003) / 10
  d$y <- d$eta + rnorm(rows)
  d$hits <- rbinom(rows, 6, plogis(d$eta))
  d$count <- rnbinom(rows, 4, mu = exp(1.5 + d$eta))
  d$size <- rgamma(rows, 8, 8 / exp(d$eta / 2))
  d
}

# The model with a column for each level. Those come first, so that it is a slope that is aliased.
with_dummies <- function(formula, family, d, ..., fitter = glm) {
  terms <- strsplit(gsub("\\^", ",", deparse1(formula[[3]][[3]])), " + ", fixed = TRUE)[[1]]
  labels <- paste0("level", seq_along(terms))
  d[labels] <- lapply(
    terms, \(term) eval(str2lang(paste("interaction(", term, ", drop = TRUE)")), d)
  )
  levels <- model.matrix(reformulate(labels), d)
  decomposition <- qr(levels)
  d$levels <- levels[, decomposition$pivot[seq_len(decomposition$rank)][-1], drop = FALSE]
  whole <- as.formula(paste(deparse1(formula[[2]]), "~ levels +", deparse1(formula[[3]][[2]])))
  given <- list(whole, data = d, control = list(epsilon = 1e-13, maxit = 200, trace = FALSE))
  do.call(fitter, c(given, if (!is.null(family)) list(family = family), list(...)))
}

expect_like_dummies <- function(fit, reference) {
  own <- names(coef(fit))
  testthat::expect_true(fit$converged)
  testthat::expect_equal(coef(fit), coef(reference)[own], tolerance = 1e-6)
  testthat::expect_equal(vcov(fit), vcov(reference)[own, own, drop = FALSE], tolerance = 1e-5)
  testthat::expect_equal(df.residual(fit), df.residual(reference))
  testthat::expect_equal(fitted(fit), fitted(reference), tolerance = 1e-6)
}
