skip_if_not_installed("lme4")

test_that("linear models are lmer()'s, by REML and by maximum likelihood", {
  set.seed(1)
  d <- grouped_data(1500, 200)
  terms <- c(
    "(1 | a)", "(x | a)", "(x || a)", "(0 + f | b)", "(1 | a) + (1 | b)", "(1 | a / c)",
    "(1 | a) + (1 | ring)", "(x | a) + (t | ring) + (1 | b) + (1 | c)"
  )
  for (k in seq_along(terms)) {
    formula <- reformulate(c("x", "f", "offset(o)", terms[[k]]), "y")
    fit <- quiet_fit(formula, gaussian, d, w, REML = k %% 2 == 0, device = "cpu")
    expect_like_lme4(fit, tight_lmer(formula, d, REML = k %% 2 == 0, weights = d$w))
  }
})

test_that("the data sets of lme4 and mlmRev give lme4's fits", {
  skip_if_not_installed("mlmRev")
  linear <- list(
    list(Reaction ~ Days + (Days | Subject), lme4::sleepstudy),
    list(Yield ~ (1 | Batch), lme4::Dyestuff), list(Yield ~ (1 | Batch), lme4::Dyestuff2),
    list(diameter ~ (1 | plate) + (1 | sample), lme4::Penicillin),
    list(strength ~ (1 | batch / cask), lme4::Pastes),
    list(angle ~ recipe * temperature + (1 | recipe:replicate), lme4::cake),
    list(normexam ~ standLRT + sex + (standLRT | school), mlmRev::Exam),
    list(score ~ gcsecnt + (1 | school) + (1 | lea), mlmRev::Chem97),
    list(attain ~ verbal * sex + (1 | primary) + (sex | second), mlmRev::ScotsSec),
    list(cog ~ I(age - 0.5) * trt + (I(age - 0.5) | id), mlmRev::Early),
    list(math ~ year + (year | childid) + (year | schoolid), mlmRev::egsingle),
    list(langPOST ~ IQ.ver.cen + (IQ.ver.cen | schoolNR), mlmRev::bdf),
    list(written ~ gender + (1 | school), mlmRev::Gcsemv),
    list(mAch ~ cses * sector + (cses | school), mlmRev::Hsb82),
    list(height ~ age + I(age^2) + (age + I(age^2) | Subject), mlmRev::Oxboys)
  )
  for (case in linear) {
    fit <- quiet_fit(case[[1]], gaussian, case[[2]], device = "cpu")
    expect_like_lme4(fit, tight_lmer(case[[1]], case[[2]]))
  }
  others <- list(
    list(cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial),
    list(TICKS ~ YEAR + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION), lme4::grouseticks, poisson),
    list(total.fruits ~ amd + (1 | popu / gen), lme4::Arabidopsis, poisson),
    list(use ~ urban + (urban | district), mlmRev::Contraception, binomial),
    list(deaths ~ uvb + offset(log(expected)) + (1 | region), mlmRev::Mmmec, poisson)
  )
  for (case in others) {
    fit <- quiet_fit(case[[1]], case[[3]], case[[2]], device = "cpu")
    expect_like_lme4(fit, tight_glmer(case[[1]], case[[2]], case[[3]]))
  }
})

test_on_devices("a dense corner on the device gives lme4's fit, with the same bits each time", {
  d <- grouped_data(4000, 300)
  d$b <- sample(280, 4000, TRUE)
  d$y <- d$y + rnorm(280)[d$b]
  formula <- y ~ x + (1 | a) + (1 | b)
  fit <- quiet_fit(formula, gaussian, d)
  expect_like_lme4(fit, tight_lmer(formula, d))
  expect_identical(fit$device, device)
  withr::local_options(gpubase.threads = 1)
  own <- c("coefficients", "group_estimates", "loglik")
  expect_identical(quiet_fit(formula, gaussian, d)[own], fit[own])
})

test_on_devices("many rows on the device give the CPU's likelihood, which is lme4's", {
  skip_if_brief(device)
  d <- grouped_data(17000, 40)
  cases <- list(
    list(y ~ x + (x | a) + (1 | b), gaussian), list(count ~ x + (1 | a) + (1 | b), gpu_negbin()),
    list(hit ~ x + (1 | a), binomial("probit"), nAGQ = 5)
  )
  for (case in cases) {
    fit_on <- function(device) do.call(quiet_fit, c(case, list(data = d, device = device)))
    own <- c("coefficients", "group_estimates", "loglik")
    expect_equal(fit_on(device)[own], fit_on("cpu")[own], tolerance = 1e-6)
  }
  expect_like_lme4(quiet_fit(cases[[1]][[1]], gaussian, d), tight_lmer(cases[[1]][[1]], d))
})

test_that("the other families and links are glmmTMB's", {
  skip_if_not_installed("glmmTMB")
  set.seed(2)
  d <- grouped_data()
  cases <- list(
    hit = binomial("probit"), hit = binomial("cloglog"), count = gpu_negbin(), size = Gamma("log"),
    size = gaussian("log")
  )
  for (k in seq_along(cases)) {
    formula <- reformulate(c("x", "offset(o)", "(x | a)", "(1 | b)"), names(cases)[[k]])
    d$v <- if (k == 5) 1 else d$w
    fit <- quiet_fit(formula, cases[[k]], d, v, device = "cpu")
    family <- if (k == 3) glmmTMB::nbinom2() else cases[[k]]
    reference <- suppressWarnings(glmmTMB::glmmTMB(formula, d, family, weights = v))
    expect_equal(c(logLik(fit)), c(logLik(reference)), tolerance = 1e-7)
    expect_equal(fit$coefficients, lme4::fixef(reference)$cond, tolerance = 1e-3)
    expect_equal(vcov(fit), vcov(reference)$cond, tolerance = 1e-3)
    expect_equal(fit[["theta"]] %||% sigma(fit), sigma(reference), tolerance = 1e-3)
  }
})

test_that("quadrature gives the maximum and the curvature of the exact integral", {
  set.seed(3)
  d <- grouped_data(120, 30)
  grid <- seq(-8, 8, 0.05)
  densities <- list(
    hit = function(eta, p) dbinom(d$hit, 1, pnorm(eta), log = TRUE),
    count = function(eta, p) dnbinom(d$count, p[[4]], mu = exp(eta), log = TRUE),
    size = function(eta, p) {
      (log(p[[4]] / (2 * pi * d$size^3)) - p[[4]] * (d$size / exp(eta) - 1)^2 / d$size) / 2
    }
  )
  families <- list(hit = binomial("probit"), count = gpu_negbin(), size = inverse.gaussian("log"))
  for (name in names(families)) {
    exact <- function(p) {
      eta <- outer(p[[1]] + p[[2]] * d$x, p[[3]] * grid, "+")
      sum(log(exp(rowsum(matrix(densities[[name]](eta, p), 120), d$a)) %*% dnorm(grid) * 0.05))
    }
    fit <- quiet_fit(reformulate("x + (1 | a)", name), families[[name]], d, nAGQ = 31)
    p <- c(fit$coefficients, fit$group_estimates[[1]], fit[["theta"]], fit[["lambda"]])
    expect_equal(fit$loglik, exact(p), tolerance = 1e-8)
    covariance <- solve(-optimHess(p, exact))
    expect_lt(max(abs(covariance %*% c(differences_of(exact, p))) / sqrt(diag(covariance))), 1e-3)
    expect_equal(vcov(fit), covariance[1:2, 1:2], tolerance = 1e-3)
  }
  formula <- hit ~ x + (0 + t | a)
  expect_like_lme4(
    quiet_fit(formula, binomial, d, nAGQ = 3), tight_glmer(formula, d, binomial, nAGQ = 3)
  )
})

test_that("a deviation of 0 and a correlation of 1 are reached and said", {
  expect_message(
    fit <- gpu_glm(Yield ~ (1 | Batch), gaussian, lme4::Dyestuff2), "by `Batch` is 0",
    class = "gpubase_boundary_message"
  )
  expect_identical(c(lme4::VarCorr(fit)$Batch), 0)
  expect_equal(fit$loglik, c(logLik(lm(Yield ~ 1, lme4::Dyestuff2), REML = TRUE)))
  d <- data.frame(g = gl(10, 4), x = 1:4, n = c(2, 3, 5, 4))
  expect_message(fit <- gpu_glm(n ~ x + (1 | g), poisson, d), "is 0")
  expect_equal(vcov(fit), vcov(glm(n ~ x, poisson, d)), tolerance = 1e-5)
  d$y <- as.integer(d$g) * d$x + c(1, -1, -1, 1)
  expect_message(fit <- gpu_glm(y ~ x + (x | g), gaussian, d), "correlation .* is -?1")
  expect_equal(abs(attr(lme4::VarCorr(fit)$g, "correlation")[[2]]), 1)
})

test_that("scales, aliased columns and rows without weight change nothing", {
  set.seed(4)
  d <- grouped_data()
  for (name in c("y", "count")) {
    family <- if (name == "y") gaussian else poisson
    fit_of <- function(terms, d) {
      quiet_fit(reformulate(terms, name), family, d, w, REML = FALSE, device = "cpu")
    }
    expected <- fit_of("x + (x | a)", d)
    d$year <- 2e9 + 1e6 * d$x
    idle <- replace(d[1:9, ], c("w", "a", "count"), list(0, 999, 1e6))
    fit <- fit_of("year + I(2 * year) + (year | a)", rbind(d, idle))
    expect_equal(logLik(fit), logLik(expected), tolerance = 1e-9)
    expect_equal(unname(fitted(fit)[1:600]), unname(fitted(expected)), tolerance = 1e-4)
    expect_identical(unname(is.na(lme4::fixef(fit))), c(FALSE, FALSE, TRUE))
  }
  d <- data.frame(g = gl(20, 5), y = 1e4 * rep(rnorm(20), each = 5) + rnorm(100))
  squares <- suppressWarnings(anova(lm(y ~ g, d)))$`Mean Sq`
  fit <- quiet_fit(y ~ (1 | g), gaussian, d)
  expect_equal(
    as.data.frame(lme4::VarCorr(fit))$vcov / c(-diff(squares) / 5, squares[[2]]), c(1, 1),
    tolerance = 1e-4
  )
})

test_that("what cannot be fitted gets a condition that names it", {
  set.seed(5)
  d <- grouped_data()
  expect_input_error(gpu_glm(count ~ (1 | a), quasipoisson, d), "quasipoisson")
  expect_input_error(gpu_glm(f ~ (1 | a), gpu_family("ordinal"), d), "have group terms")
  expect_input_error(gpu_glm(hit ~ (1 | a), binomial, d, REML = TRUE), "REML")
  expect_input_error(gpu_glm(hit ~ (x | a), binomial, d, nAGQ = 5), "nAGQ")
  expect_input_error(gpu_glm(y ~ x, gaussian, d, REML = FALSE), "no group terms")
  expect_input_error(gpu_glm(y ~ (1 | a), gaussian, d, subset = a == 1), "two levels")
  expect_input_error(gpu_glm(y ~ (1 | x), gaussian, d), "residuals")
  expect_input_error(gpu_glm(I(2 * x) ~ x + (1 | a), gaussian, d), "exactly")
  expect_warning(
    gpu_glm(count ~ (x | a), poisson, d, maxit = 1), "maxit", class = "gpubase_convergence_warning"
  )
  expect_warning(
    suppressMessages(gpu_glm(hit * (f != 2) ~ f + (1 | a), binomial, d)),
    class = "gpubase_separation_warning"
  )
  expect_warning(
    suppressMessages(gpu_glm(3 + w ~ (1 | a), gpu_negbin(), d)), "Poisson",
    class = "gpubase_convergence_warning"
  )
  wide <- data.frame(y = rnorm(2e4), a = sample(2000, 2e4, TRUE), b = sample(2000, 2e4, TRUE))
  withr::local_options(gpubase.memory_limit = 2e7)
  expect_error(
    gpu_glm(y ~ (1 | a) + (1 | b), gaussian, wide, device = "cpu"), "effects needs at least .*MB",
    class = "gpubase_memory_error"
  )
})

test_that("of several maxima, the fit has the highest", {
  set.seed(580)
  d <- grouped_data(60, 12)
  formula <- y ~ x + (x | a) + (t || b)
  # The first climb ends at the maximum that has no slopes by `b`.
  lower <- logLik(tight_lmer(y ~ x + (x | a) + (1 | b), d))
  fit <- quiet_fit(formula, gaussian, d)
  expect_gt(logLik(fit), lower + 0.01)
  expect_gt(logLik(fit), logLik(tight_lmer(formula, d)) - 1e-4)
})

test_that("the errors do not depend on a predictor's scale where theta is large", {
  skip_if_not_installed("glmmTMB")
  set.seed(362)
  d <- data.frame(g = gl(20, 20), x = rnorm(400))
  d$y <- rpois(400, exp(0.3 + 0.5 * d$x + rnorm(20, 0, 0.6)[d$g]))
  reference <- vcov(glmmTMB::glmmTMB(y ~ x + (1 | g), d, glmmTMB::nbinom2()))$cond[2, 2]
  for (scale in c(1, 100)) {
    fit <- quiet_fit(y ~ I(scale * x) + (1 | g), gpu_negbin(), d)
    expect_gt(fit$theta, 500)
    expect_equal(scale^2 * vcov(fit)[2, 2] / reference, 1, tolerance = 2e-3)
  }
})

test_that("covariances that the data cannot determine get a warning", {
  set.seed(146)
  d <- data.frame(g = gl(10, 6), x = rnorm(60), z = rnorm(60), w = sample(3, 60, TRUE), one = 1)
  effects <- rnorm(10)[d$g]
  d$hit <- rbinom(60, 1, 1 - exp(-exp(0.5 + d$x + effects)))
  d$y <- 2 * effects + rnorm(60)
  for (formula in c(y ~ (1 | g) + (1 | g), y ~ g + (1 | g), y ~ (one || g))) {
    expect_warning(
      gpu_glm(formula, gaussian, d), "`g` are not identified", class = "gpubase_convergence_warning"
    )
  }
  for (fit in alist(
    gpu_glm(effects > 0 ~ x + (1 | g), binomial, d),
    gpu_glm(hit ~ x + z + (1 | g), binomial("cloglog"), d, weights = w)
  )) {
    expect_warning(eval(fit), "`g` are so large", class = "gpubase_separation_warning")
  }
})
