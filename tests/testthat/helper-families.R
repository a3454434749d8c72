# Each family, with a response that suits all its links and a mean that stays inside their ranges.
family_cases <- function() {
  testthat::skip_if_not_installed("MASS")
  with_links <- function(make, response, links) {
    lapply(links, function(link) list(family = make(link), response = response))
  }
  quasi_with <- function(variance) function(link) eval(bquote(quasi(link, .(variance))))
  c(
    with_links(gaussian, "size", c("identity", "log", "inverse")),
    with_links(binomial, "event", c("logit", "probit", "cauchit", "cloglog", "log")),
    with_links(binomial, "cbind(hits, misses)", "probit"),
    with_links(poisson, "count", c("log", "identity", "sqrt")),
    with_links(Gamma, "size", c("inverse", "identity", "log")),
    with_links(inverse.gaussian, "size", c("1/mu^2", "inverse", "identity", "log")),
    with_links(quasibinomial, "share", "logit"),
    with_links(quasipoisson, "size", list("log", power(1 / 3))),
    with_links(quasi_with("constant"), "size", "sqrt"),
    with_links(quasi_with("mu(1-mu)"), "share", "cloglog"),
    with_links(quasi_with("mu"), "count", list(power(0.7))),
    with_links(quasi_with("mu^2"), "size", "log"),
    with_links(quasi_with("mu^3"), "size", "inverse"),
    with_links(function(link) MASS::negative.binomial(3, link), "spread", c("log", "sqrt"))
  )
}

# A family that gpubase has never heard of: Tweedie's with a power of 1.5, at twice the variance.
tweedie <- function() {
  family <- quasipoisson()
  family$family <- "Tweedie"
  family$variance <- function(mu) 2 * mu^1.5
  family$dev.resids <- function(y, mu, wt) 2 * wt * (sqrt(y) - sqrt(mu))^2 / sqrt(mu)
  family
}

# One case of each kind, for tests that are too slow for all.
main_cases <- function() {
  testthat::skip_if_not_installed("MASS")
  list(
    list(family = gaussian(), response = "size"),
    list(family = binomial("probit"), response = "event"),
    list(family = poisson(), response = "count"),
    list(family = Gamma("log"), response = "size"),
    list(family = inverse.gaussian("log"), response = "size"),
    list(family = MASS::negative.binomial(3), response = "spread"),
    list(family = tweedie(), response = "count")
  )
}

claims <- function(rows = 300) {
  data <- data.frame(
    age = runif(rows, -1, 1), dose = runif(rows), group = factor(sample(letters[1:3], rows, TRUE)),
    sex = sample(c("f", "m"), rows, TRUE), w = sample(3, rows, TRUE), shift = runif(rows) / 100,
    firm = sample(25, rows, TRUE), year = sample(2001:2008, rows, TRUE)
  )
  mean <- exp(1.2 + 0.25 * data$age + 0.2 * data$dose + 0.2 * (data$group == "b"))
  data$size <- rgamma(rows, 8, 8 / mean)
  data$count <- rpois(rows, mean)
  data$spread <- rnbinom(rows, 3, mu = mean)
  data$event <- rbinom(rows, 1, mean / 12)
  data$hits <- rbinom(rows, 5, mean / 12)
  data$misses <- 5 - data$hits
  data$share <- rbeta(rows, mean, 8)
  data
}

case_formula <- function(case, terms = "age + dose + group") {
  as.formula(paste(case$response, "~", terms), parent.frame())
}

# glm() with the arguments of `fit`. From the maximum, its standard errors are not a step behind.
glm_like <- function(fit, envir = parent.frame()) {
  call <- fit$call
  call[[1]] <- quote(glm)
  call[c("sparse", "device", "precision")] <- NULL
  # A tighter one would also make glm() miss aliased columns.
  call$control <- if (anyNA(coef(fit))) list() else tight
  call$start <- unname(replace(coef(fit), is.na(coef(fit)), 0)) * (1 + 1e-4)
  for (turn in 1:5) {
    reference <- suppressWarnings(eval(call, envir))
    call$start <- unname(replace(coef(reference), is.na(coef(reference)), 0))
  }
  reference$call$start <- NULL
  reference
}

expect_same_glm <- function(fit, reference = glm_like(fit, parent.frame())) {
  expect_like_glm(fit, reference)
  ours <- summary(fit)
  theirs <- summary(reference)
  testthat::expect_equal(ours$dispersion, theirs$dispersion, tolerance = 1e-6)
  testthat::expect_equal(ours$coefficients, theirs$coefficients, tolerance = 1e-5)
  testthat::expect_equal(logLik(fit), logLik(reference), tolerance = 1e-8)
}
