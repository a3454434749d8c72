# Crossed terms `a` and `b`, `c` within `a`, and `ring`, which few levels of `a` link.
grouped_data <- function(rows = 600, levels = 60) {
  d <- data.frame(
    x = rnorm(rows), t = runif(rows), f = gl(3, 1, rows), a = sample(levels, rows, TRUE),
    b = sample(levels %/% 4, rows, TRUE), w = sample(3, rows, TRUE), o = runif(rows, -0.2, 0.2)
  )
  d$c <- 3 * d$a + sample(3, rows, TRUE)
  d$ring <- (d$a + sample(2, rows, TRUE)) %/% 2
  effect <- function(g, sd) rnorm(max(g), 0, sd)[g]
  d$eta <- 0.5 * d$x + 0.3 * (d$f == 2) + effect(d$a, 0.7) + effect(d$a, 0.4) * d$x +
    effect(d$b, 0.5) + effect(d$c, 0.3) + effect(d$ring, 0.4)
  d$y <- d$eta + rnorm(rows) / sqrt(d$w)
  d$hit <- rbinom(rows, 1, plogis(d$eta))
  d$count <- rnbinom(rows, 4, mu = exp(1 + d$eta))
  d$size <- rgamma(rows, 5, 5 / exp(d$eta / 3))
  d
}

quiet_fit <- function(...) {
  call <- match.call(gpu_glm, sys.call())
  call[[1]] <- quote(gpu_glm)
  as_error <- function(warning) stop(conditionMessage(warning))
  suppressMessages(withCallingHandlers(eval.parent(call), warning = as_error))
}

tight_lmer <- function(formula, d, ...) {
  control <- lme4::lmerControl(optCtrl = list(xtol_abs = 1e-12, ftol_abs = 1e-12))
  arguments <- list(formula, d, control = control, ...)
  suppressMessages(suppressWarnings(do.call(lme4::lmer, arguments)))
}

tight_glmer <- function(formula, d, family, ...) {
  control <- lme4::glmerControl("bobyqa", tolPwrss = 1e-13)
  arguments <- list(formula, d, family, control = control, ...)
  suppressMessages(suppressWarnings(do.call(lme4::glmer, arguments)))
}

expect_like_lme4 <- function(fit, reference, loglik = c(logLik(reference))) {
  expect_lt(abs(c(logLik(fit)) - loglik), 1e-4)
  expect_equal(attr(logLik(fit), "df"), attr(logLik(reference), "df"))
  expect_equal(lme4::fixef(fit), lme4::fixef(reference), tolerance = 1e-3)
  expect_equal(vcov(fit), as.matrix(vcov(reference)), tolerance = 1e-3)
  expect_equal(sigma(fit), sigma(reference), tolerance = 1e-4)
  variances <- function(fit) sort(as.data.frame(lme4::VarCorr(fit))$vcov)
  expect_equal(variances(fit), variances(reference), tolerance = 1e-3)
  expect_equal(fitted(fit), fitted(reference), tolerance = 1e-3)
}
