# For each operation that has a rule, R code that reaches it. Parameters lie between 0.2 and 0.9.
rule_cases <- alist(
  "+" = p + rev(p), "-" = p - p[1], "*" = p * rev(p), "/" = p / p[2], "^" = p^rev(p),
  "%%" = (7.3 * p) %% p[1], negate = -p, square = p^2, abs = abs(p - 0.5),
  times_or_zero = dpois(0:2, p, log = TRUE), pmin = pmin(p, p[2] + 0.01), pmax = pmax(0.5, p),
  atan2 = atan2(p, rev(p) - 0.6), acosh = acosh(1 + p), tanpi = tanpi(p / 3),
  trigamma = trigamma(c(p, -p)), plogis = plogis(p), log_plogis = plogis(p, log.p = TRUE),
  pnorm = pnorm(p), log_pnorm = pnorm(-30 * p, log.p = TRUE), pgamma = pgamma(p[1], p[2], p[3]),
  pbeta = pbeta(p[1], p[2], p[3]), pt = pt(p[1], 9 * p[2]), qnorm = qnorm(p[1], p[2], p[3]),
  qlogis = qlogis(p[1], p[2], p[3]), qgamma = qgamma(p[1], 3 * p[2], p[3]),
  qbeta = qbeta(p[1], 2 * p[2], 3 * p[3]), qt = qt(p[1], 9 * p[2])
)
for (name in setdiff(cpp_operations_with_rules(), names(rule_cases))) {
  rule_cases[[name]] <- call(name, quote(p))
}
inside <- c(0.31, 0.57, 0.78)

test_that("every rule gives the derivatives of finite differences, to the second order", {
  expect_setequal(names(rule_cases), cpp_operations_with_rules())
  for (code in rule_cases) expect_derivatives(code, inside)
})

test_that("steps without a derivative give none", {
  steps <- alist(
    p * floor(5 * p), p * ceiling(5 * p), p * trunc(5 * p), p * round(5 * p), p * round(p, 1),
    p * signif(p, 1), p * sign(p - 0.5), p * (p %/% 0.2), p * (p > 0.5), p * !(p <= p[1]),
    p * (p > 0.4 & p < 0.7 | p == 2), p * sum(p >= 0.5), log(p, 3), log(5, p), +p
  )
  for (code in steps) expect_derivatives(code, inside, step = 1e-3)
})

# Values, and then the parameters in terms of `p`. Some values lie outside the support.
family_cases <- alist(
  norm = f(c(-1, 0.4, p[3]), p[1], p[2]), logis = f(c(-1, 3, p[3]), p[1], p[2]),
  cauchy = f(c(-9, 0.4, p[3]), p[1], p[2]), lnorm = f(c(0.1, 2, p[3]), p[1], p[2]),
  unif = f(c(0, 0.4, p[3]), -p[1], 1 + p[2]), exp = f(c(0.1, 3, p[3]), p[1]),
  weibull = f(c(0.1, 3, p[3]), 2 * p[1], p[2]), gamma = f(c(0.1, 3, p[3]), 9 * p[1], p[2]),
  gamma = f(c(0.1, 3, p[3]), p[1], scale = p[2]), chisq = f(c(0.1, 3, p[3]), 5 * p[1]),
  beta = f(c(0.1, 0.95, p[3]), 5 * p[1], p[2]), t = f(c(-4, 0, p[3]), 5 * p[1]),
  t = f(p, Inf), f = f(c(0.1, 3, p[3]), 9 * p[1], 7 * p[2]), binom = f(c(0, 2, 6), 7, p),
  pois = f(c(0, 1, 7), 4 * p), geom = f(c(0, 1, 7), p), nbinom = f(c(0, 1, 7), 3 * p[1], p[2]),
  nbinom = f(c(0, 1, 7), 3 * p[1], mu = 5 * p[2])
)

test_that("densities and probabilities are differentiated in all their parameters and forms", {
  for (k in seq_along(family_cases)) {
    with_name <- function(kind, ...) {
      name <- as.name(paste0(kind, names(family_cases)[[k]]))
      as.call(c(name, as.list(family_cases[[k]])[-1], ...))
    }
    for (log in c(FALSE, TRUE)) {
      expect_derivatives(with_name("d", log = log), inside)
      for (lower in c(FALSE, TRUE)) {
        expect_derivatives(with_name("p", lower.tail = lower, log.p = log), inside)
      }
    }
  }
})

test_that("distributions have R's values at and beyond the ends of their support", {
  ends <- alist(
    dnorm(c(-Inf, Inf), p[1], p[2]), pnorm(c(-Inf, Inf), p[1], p[2]), dlnorm(-1:0, p[1], p[2]),
    plnorm(c(-1, 0, Inf), p[1], p[2]), dunif(c(-3, 3), p[1], p[3]), punif(c(-3, 3), p[1], p[3]),
    dexp(-1:0, p[1]), pexp(c(-1, 0, Inf), p[1]), dweibull(c(-1, 0, Inf), 9 * p[1], p[2]),
    pweibull(c(-1, 0, Inf), p[1], p[2]), dgamma(c(-1, 0, Inf), 9 * p[1], p[2]),
    pgamma(c(-1, 0, Inf), p[1], p[2]), dbeta(-1:2, 9 * p[1], 9 * p[2]), pbeta(-1:2, p[1], p[2]),
    pt(c(-Inf, Inf), p[1]), pf(c(-1, 0, Inf), p[1], p[2]), dbinom(c(-1, 0, 3, 4), 3, p[1]),
    pbinom(c(-1, 0.5, 3, 4), 3, p[1]), dpois(c(-1, 0, 1), c(p[1], 0, 0)),
    ppois(c(-1, 0.5, Inf), p[1]), dnbinom(-1:0, p[1], p[2]), pnbinom(c(-1, Inf), p[1], mu = p[2]),
    dbinom(0:1, 1, c(0, 1) * p[1]^0), plogis(c(-Inf, Inf), p[1], p[2])
  )
  for (code in ends) expect_derivatives(bquote(p[3] + .(code)), inside)
})

test_that("a parameter outside its range gives NaN, as in R", {
  invalid <- alist(
    dnorm(1, 0, -p), pnorm(1, 0, -p), dpois(0, -p), ppois(0, -p), dbinom(0, 2, -p),
    dbinom(2, 2, 1 + p), dgamma(1, -p, 1), dgamma(1, 1, -p), dbeta(0.5, -p, 1), dt(0, -p),
    dnbinom(0, 1, 1 + p), dnbinom(0, -p, 0.5), dnbinom(0, 1, mu = -p), dweibull(1, -p, 1),
    pweibull(1, 2, -p), dexp(1, -p), pexp(1, -p), dunif(0, p, -p), dlogis(0, 0, -p),
    dcauchy(0, 0, -p), dlnorm(1, 0, -p), dgeom(0, -p), df(1, -p, 1)
  )
  for (code in invalid) {
    model <- own_model(0.5, users_function(code), list())
    objective <- recorded_objective(model, plain_values(model))
    expect_true(is.nan(cpp_objective_values(objective$pointer, cbind(0.5))), label = deparse1(code))
  }
})

test_that("a branch that is not taken passes on no NaN", {
  hidden <- alist(
    ifelse(p > 0.5, log(p - 0.5), p), ifelse(c(TRUE, FALSE, TRUE), sqrt(c(1, -1, 1) * p), 0),
    sum(c(1, NA, 2) * exp(p), na.rm = TRUE), mean(log(p - 0.5), na.rm = TRUE),
    log(p - 0.5)[p > 0.5], sum(log(p - 0.5)[p > 0.5]), (c(0, 1, 2) * p[1])^p[2],
    colSums(rbind(c(1, NA, 2), 1:3) %*% cbind(p, p^2), na.rm = TRUE), prod(c(0, 1, 1) + p - 0.31)
  )
  for (code in hidden) suppressWarnings(expect_derivatives(code, inside, step = 5e-4))
})
