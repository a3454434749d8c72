set.seed(1)
data <- claims()

test_that("R's own families are in the table, and others are not", {
  for (case in family_cases()) expect_type(as_likelihood(case$family)$codes, "list")
  expect_null(as_likelihood(tweedie())$codes)
  edited <- poisson()
  edited$variance <- function(mu) 2 * mu
  expect_null(as_likelihood(edited)$codes)
})

test_that("a family's function gives the codes that its object is found to have", {
  for (make in list(binomial, poisson, gaussian, Gamma, quasipoisson)) {
    expect_identical(as_likelihood(make)$codes, as_likelihood(make())$codes)
  }
  poisson <- function() stats::poisson("sqrt")
  expect_identical(link_of(as_likelihood("poisson", environment())), "sqrt")
})

test_that("an edited `aic` is obeyed", {
  for (family in list(gaussian(), poisson())) {
    family$aic <- function(y, n, mu, wt, dev) sum(mu)
    expect_equal(
      gpu_glm(count ~ age, family, data)$aic, glm(count ~ age, family, data, control = tight)$aic
    )
  }
})

test_that("a fit has the levels and column names of glm()", {
  mixed <- transform(warpbreaks, text = letters[1:2], unused = letters[1:3], flag = breaks > 20)
  names(mixed)[[2]] <- "the wool"
  formulas <- c(
    breaks ~ 1, breaks ~ flag, breaks ~ . - unused, breaks ~ 0 + flag:tension + `the wool`,
    breaks ~ poly(as.integer(tension), 2) * text
  )
  for (formula in formulas) {
    fit <- gpu_glm(formula, poisson, mixed)
    reference <- glm(formula, poisson, mixed)
    expect_identical(fit$xlevels, reference$xlevels)
    expect_equal(model.matrix(fit), model.matrix(reference), ignore_attr = "contrasts")
  }
})

test_that("a family that is made for another fitter is refused", {
  refuses <- function(family, cause) expect_input_error(gpu_glm(spread ~ age, family, data), cause)
  edited <- function(...) utils::modifyList(poisson(), list(...))
  refuses(edited(dev.resids = function(y, mu, wt) 0 * y), "does not follow from its variance")
  refuses(edited(variance = function(mu) mu^2), "does not follow from its variance")
  refuses(edited(variance = function(mu, theta) mu + mu^2 / theta), "needs `theta`")
  skip_if_not_installed("mgcv")
  refuses(mgcv::nb(), "`extended.family`. Use `gpu_negbin()`")
  refuses(mgcv::tw(), "`extended.family`")
})

test_that("a family's own start and dispersion are obeyed", {
  capped <- poisson()
  capped$initialize <- quote(mustart <- 0.1 + (y <- pmin(y, 0.4 * (n <- rep(1, nobs)))))
  expect_equal(
    coef(gpu_glm(count ~ age, capped, data)),
    coef(glm(pmin(count, 0.4) ~ age, quasipoisson, data, control = tight))
  )
  doubled <- utils::modifyList(poisson(), list(dispersion = 2))
  expect_equal(
    vcov(gpu_glm(count ~ age, doubled, data)), 2 * vcov(gpu_glm(count ~ age, poisson, data))
  )
})

test_that("a response of survival times is refused", {
  skip_if_not_installed("survival")
  for (family in list(gaussian(), binomial(), tweedie())) {
    expect_input_error(gpu_glm(survival::Surv(size, event) ~ age, family, data), "urv")
  }
})

test_on_devices("every family and link gives the fit of glm()", {
  for (case in c(family_cases(), list(list(family = tweedie(), response = "count")))) {
    expect_same_glm(gpu_glm(case_formula(case), case$family, data))
    expect_same_glm(gpu_glm(case_formula(case), case$family, data, weights = w, offset = shift))
  }
})

test_on_devices("the values for each row are those of glm()", {
  for (case in main_cases()) {
    fit <- gpu_glm(case_formula(case), case$family, data, weights = w - (firm == 1) * w)
    reference <- glm_like(fit)
    calls <- alist(
      fitted(m), weights(m, "working"), residuals(m), residuals(m, "working"), hatvalues(m),
      rstandard(m), cooks.distance(m), predict(m, data[1:9, ], "response", se.fit = TRUE),
      predict(m, type = "terms"), summary(m)$deviance.resid
    )
    for (call in calls) {
      expect_equal(
        eval(call, list(m = fit)), suppressWarnings(eval(call, list(m = reference))),
        tolerance = 1e-5, label = paste(case$family$family, deparse1(call))
      )
    }
  }
})

test_on_devices("tests between models and profiles use the dispersion as glm() does", {
  for (case in main_cases()[c(1, 3, 4, 7)]) {
    fit <- gpu_glm(case_formula(case), case$family, data)
    reference <- glm_like(fit)
    test <- if (case$family$family == "poisson") "Chisq" else "F"
    expect_equal(drop1(fit, test = test), drop1(reference, test = test), tolerance = 1e-5)
    expect_equal(drop1(fit, test = "Rao"), drop1(reference, test = "Rao"), tolerance = 1e-4)
    expect_equal(anova(fit, test = test), anova(reference, test = test), tolerance = 1e-5)
    expect_equal(
      add1(fit, ~ . + age:dose, test = test), add1(reference, ~ . + age:dose, test = test),
      tolerance = 1e-5
    )
    expect_equal(confint(fit), suppressMessages(confint(reference)), tolerance = 1e-3)
  }
})

test_on_devices("a matrix gives the fit of the formula, dense or sparse, in R or on the device", {
  skip_if_not_installed("Matrix")
  skip_without_doubles(device)
  x <- model.matrix(~ age + dose + group, data)[, -1]
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  for (case in main_cases()) {
    fit <- gpu_glm(case_formula(case), case$family, data, weights = w, sparse = TRUE)
    reference <- glm_like(fit)
    expect_same_glm(fit, reference)
    for (design in list(x, gpu_array(x), sparse, gpu_sparse(sparse))) {
      fit <- gpu_glm_fit(design, data[[case$response]], case$family, weights = data$w)
      expect_same_glm(fit, reference)
    }
  }
})

test_on_devices("the negative binomial's theta is that of glm.nb()", {
  skip_if_not_installed("MASS")
  for (link in c("log", "sqrt")) {
    fit <- gpu_glm(spread ~ age + group, gpu_negbin(link), data, weights = w)
    reference <- do.call(MASS::glm.nb, list(
      spread ~ age + group, data,
      weights = data$w, link = link, control = glm.control(1e-12, 100)
    ))
    expect_like_glm(fit, reference)
    expect_relative(fit$theta, reference$theta, 1e-6)
    expect_relative(fit$SE.theta, reference$SE.theta, 1e-3)
    expect_equal(AIC(fit), AIC(reference))
  }
  even <- data.frame(y = rep(3:4, 20))
  expect_warning(
    gpu_glm(y ~ 1, gpu_negbin(), even), "Poisson", class = "gpubase_convergence_warning"
  )
})

test_on_devices("a step that leaves the link's range is halved", {
  steep <- data.frame(
    x = rep(1:10, 3), y = c(1, 0, 1, 1, 2, 3, 6, 12, 25, 60) + rep(0:2, each = 10)
  )
  expect_error(suppressWarnings(glm(y ~ x, poisson("identity"), steep)), "starting values")
  fit <- gpu_glm(y ~ x, poisson("identity"), steep)
  loss <- function(b) -sum(dpois(steep$y, pmax(b[[1]] + b[[2]] * steep$x, 0), log = TRUE))
  best <- optim(c(1, 1), loss, control = list(reltol = 1e-15))
  expect_equal(unname(coef(fit)), best$par, tolerance = 1e-4)
})

test_on_devices("probit and cloglog stay finite far into their tails", {
  skip_without_doubles(device)
  eta <- c(-1e4, -300, -40, -9, -1, 0, 1, 9, 40, 300)
  of <- function(link, name, y) {
    to_host(
      row_quantity(as_likelihood(binomial(link)), name, gpu_array(eta), gpu_array(y + 0 * eta))
    )
  }
  expect_equal(of("probit", "log_likelihood", 1), pnorm(eta, log.p = TRUE), tolerance = 1e-12)
  expect_equal(of("probit", "log_likelihood", 0), pnorm(-eta, log.p = TRUE), tolerance = 1e-12)
  expect_equal(
    of("probit", "score", 1), exp(dnorm(eta, log = TRUE) - pnorm(eta, log.p = TRUE)),
    tolerance = 1e-7
  )
  expect_equal(of("cloglog", "log_likelihood", 1), ifelse(eta < -30, eta, log(-expm1(-exp(eta)))))
  expect_relative(of("cloglog", "log_likelihood", 0)[3:9], -exp(eta[3:9]), 1e-12)
  for (link in c("probit", "cloglog")) {
    expect_true(
      all(is.finite(c(of(link, "score", 0), of(link, "score", 1), of(link, "curvature", 1))))
    )
  }
})

test_on_devices("a response outside the family's range is named by its row", {
  bad <- function(value) transform(data, size = replace(size, 17, value))
  expect_input_error(gpu_glm(size ~ age, Gamma, bad(0)), "positive, but row 17 ")
  expect_input_error(gpu_glm(size ~ age, inverse.gaussian, bad(-1)), "positive, but row 17 ")
  expect_input_error(gpu_glm(size ~ age, quasipoisson, bad(-1)), "not negative, but row 17 ")
  expect_input_error(gpu_glm(size ~ age, gpu_negbin(), bad(-1)), "not negative, but row 17 ")
  expect_input_error(gpu_glm(size ~ age, gaussian, bad(Inf)), "finite, but row 17 ")
  expect_input_error(gpu_glm(size ~ age, tweedie(), bad(-1)), "negative values")
  expect_input_error(gpu_glm(size ~ age, "nonesuch", data), "`family`")
  expect_input_error(gpu_glm(size ~ age, 3, data), "`family` must be a family")
})

test_on_devices("a Poisson level with only zeros is separated", {
  empty <- transform(data, count = ifelse(group == "c", 0, count))
  expect_warning(
    fit <- gpu_glm(count ~ age + group, poisson, empty), "level `c` of `group` has only zeros",
    class = "gpubase_separation_warning"
  )
  expect_equal(
    coef(fit)[1:3], coef(glm(count ~ age + group, poisson, empty))[1:3], tolerance = 1e-6
  )
})

test_on_devices("random models and scales give the fit of glm()", {
  terms <- c("age", "dose", "group", "sex", "age:group", "sex:dose", "poly(shift, 2)", "I(2 * age)")
  for (case in sample(main_cases(), 12, TRUE)) {
    rows <- claims(sample(100:700, 1))
    rows$age <- rows$age * 10^runif(1, -5, 5)
    rows$size <- rows$size * 10^runif(1, -5, 5)
    model <- case_formula(case, paste(sample(terms, sample(5, 1)), collapse = " + "))
    expect_same_glm(gpu_glm(model, case$family, rows))
  }
})

test_that("the arguments are glm()'s, in its order", {
  expect_identical(names(formals(gpu_glm))[seq_along(formals(glm))], names(formals(glm)))
  fit <- gpu_glm(count ~ age, "poisson", data, w, dose > 0.1, x = TRUE, y = FALSE, model = FALSE)
  reference <- glm(count ~ age, "poisson", data, w, dose > 0.1, x = TRUE, y = FALSE, model = FALSE)
  expect_equal(coef(fit), coef(reference))
  expect_identical(fit$x, reference$x)
  expect_false(any(c("y", "model") %in% names(fit)))
  expect_equal(residuals(fit, "pearson"), residuals(reference, "pearson"), tolerance = 1e-6)
  expect_same_glm(
    gpu_glm(size ~ age, Gamma, data, mustart = size), glm_like(gpu_glm(size ~ age, Gamma, data))
  )
  expect_input_error(
    gpu_glm(size ~ age + I(2 * age), data = data, singular.ok = FALSE), "singular fit"
  )
})

test_that("a column that no model can use is named, unless the formula drops it", {
  wide <- data[c("count", "age")]
  wide$id <- structure(seq_len(nrow(wide)) * 1e-320, class = "integer64")
  expect_equal(coef(gpu_glm(count ~ . - id, poisson, wide)), coef(glm(count ~ age, poisson, wide)))
  for (sparse in c(FALSE, TRUE)) {
    expect_input_error(gpu_glm(count ~ ., poisson, wide, sparse = sparse), "`id`")
  }
})
