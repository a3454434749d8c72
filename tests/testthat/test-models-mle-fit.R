mle_cases <- alist(
  gpu_logit_fit(y ~ age + dose, data),
  gpu_logit_fit(y ~ group * sex + grade + smokes + dose:age, data),
  gpu_logit_fit(y ~ group, data, contrasts = list(group = "contr.sum")),
  gpu_logit_fit(y ~ poly(age, 3) + splines::ns(dose, 3), data),
  gpu_logit_fit(y ~ group + dose, data, subset = group != "a" & age > 30),
  gpu_logit_fit(y ~ gappy + dose, data, na.action = na.exclude),
  gpu_logit_fit(y ~ age, data, weights = w),
  gpu_logit_fit(y ~ age + offset(log(exposure)), data, offset = dose),
  gpu_logit_fit(y ~ 0 + group + dose, data),
  gpu_logit_fit(y ~ 0 + dose, data, offset = exposure),
  gpu_logit_fit(y ~ 1, data),
  gpu_logit_fit(y == 1 ~ dose, data),
  gpu_logit_fit(group ~ dose, data),
  gpu_logit_fit(successes / trials ~ dose, data, weights = trials),
  gpu_logit_fit(cbind(successes, trials - successes) ~ dose + age, data),
  gpu_logit_fit(cbind(successes, trials - successes) ~ dose, data, weights = w),
  gpu_logit_fit(y ~ age + dose, data, start = c(-1, 0, 1)),
  gpu_logit_fit(y ~ dose, data, subset = c(which(y == 0)[1:3], which(y == 1)[c(1, 9)]))
)

test_on_devices("each kind of model and response gives glm()'s fit, silently", {
  data <- survey()
  for (case in mle_cases) expect_like_glm(expect_silent(eval(case)))
})

test_on_devices("an outlying row does not keep other links from their maximum", {
  for (family in list(Gamma("log"), binomial("probit"), binomial("cloglog"))) {
    for (seed in c(5, 164, 171)) {
      set.seed(seed)
      x <- matrix(rnorm(1000), 500)
      mu <- family$linkinv(0.3 * x[, 1])
      y <- if (family$family == "Gamma") rexp(500, 1 / mu) else rbinom(500, 1, mu)
      x[1, 1] <- 100
      expect_maximum(gpu_glm_fit(x, y, family), x, y, family)
    }
  }
})

test_on_devices("designs of every width give glm()'s fit", {
  for (columns in c(1, 10, 11, 26, 27, 60, 100, 160)) {
    data <- simulate_logit(sample(1500:2500, 1), columns)
    expect_like_glm(gpu_logit_fit(y ~ ., data))
  }
})

test_on_devices("a thousand predictors, and rows in several blocks, reach the maximum", {
  skip_if_brief(device)
  skip_on_cran()
  x <- matrix(rnorm(4000 * 1000), 4000)
  y <- rbinom(4000, 1, plogis(x[, 1]))
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 120e6)
  fit <- gpu_logit_fit(x, y)
  x <- cbind(1, x)
  chance <- plogis(as.vector(x %*% coef(fit)))
  covariance <- chol2inv(chol(crossprod(x * sqrt(chance * (1 - chance)))))
  errors <- sqrt(diag(covariance))
  expect_within(covariance %*% crossprod(x, y - chance), 0 * errors, 1e-6 * errors)
  expect_relative(sqrt(diag(vcov(fit))), errors, 1e-5)
})

test_on_devices("badly scaled and ill-conditioned designs give glm()'s fit", {
  data <- simulate_logit(3000, 4)
  data$year <- sample(1990:2020, 3000, TRUE)
  expect_like_glm(gpu_logit_fit(y ~ I(x1 * 1e-6) + I(x2 * 1e9), data))
  expect_like_glm(gpu_logit_fit(y ~ x1 + year + I(year^2), data))
  expect_like_glm(gpu_logit_fit(y ~ x1 + year + I(year^2) + I(year^3), data))
  expect_like_glm(gpu_logit_fit(y ~ I(x1 + 1e7) + x2, data))
  expect_like_glm(gpu_logit_fit(y ~ 0 + I(x1 + 1e6) + I(x2 + 1e6), data))
  for (gap in 10^-(2:7)) {
    data$near <- data$x1 - data$x2 + gap * data$x4
    expect_like_glm(gpu_logit_fit(y ~ x1 + x2 + near + x3, data, offset = x3 / 2))
  }
  expect_equal(
    unname(coef(gpu_logit_fit(y ~ I(x1 * 1e200) + I(x2 * 1e-200), data))) * c(1, 1e200, 1e-200),
    unname(coef(gpu_logit_fit(y ~ x1 + x2, data)))
  )
})

test_on_devices("an ill-conditioned design is rotated in blocks of rows", {
  data <- simulate_logit(60000, 3)
  data$near <- data$x1 + 1e-6 * data$x3
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 14e6)
  expect_like_glm(gpu_logit_fit(y ~ x1 + near + x2, data, weights = rep(1:3, 20000), offset = x2))
})

test_on_devices("aliased columns are NA where glm() has them so", {
  data <- survey()
  data$sex[data$group == "c"] <- "f"
  aliased <- alist(
    gpu_logit_fit(y ~ age + dose + I(age + dose) + exposure, data),
    gpu_logit_fit(y ~ I(age / 3 + dose * 1e3) + age + dose, data),
    gpu_logit_fit(y ~ group * sex, data),
    gpu_logit_fit(y ~ I(0 * age + 0.1) + dose + I(0 * age), data),
    gpu_logit_fit(y ~ dose + I(dose) + I(2 * dose) + age + I(age - dose), data),
    gpu_logit_fit(y ~ dose + I(age + 1e14), data),
    gpu_logit_fit(y ~ dose + I(w == 0), data, weights = w),
    gpu_logit_fit(y ~ 0 + as.double(smokes) + as.double(!smokes) + I(0 * age + 1) + age, data)
  )
  for (case in aliased) {
    fit <- expect_silent(eval(case))
    is_aliased <- is.na(coef(as_glm_call(fit, list())))
    expect_true(any(is_aliased))
    expect_identical(is.na(coef(fit)), is_aliased)
    x <- model.matrix(fit)[, !is_aliased]
    reduced <- glm.fit(x, data$y, weights(fit), family = binomial(), control = tight)
    expect_equal(coef(fit)[!is_aliased], coef(reduced), tolerance = 1e-7)
  }
  few <- suppressWarnings(gpu_logit_fit(y ~ ., simulate_logit(5, 8)))
  expect_identical(unname(is.na(coef(few))), 1:9 > 5)
})

test_on_devices("the values in rows without weight change nothing", {
  data <- survey()
  reference <- glm(y ~ dose + age, binomial, data, w, control = tight)
  for (placeholder in c(1e12, -1e18, 1e100)) {
    data$z <- ifelse(data$w == 0, placeholder, data$age)
    for (sparse in c(FALSE, TRUE)) {
      fit <- expect_silent(
        gpu_logit_fit(y ~ dose + z + I(2 * z) + I(w == 0), data, weights = w, sparse = sparse)
      )
      expect_equal(unname(coef(fit)), c(unname(coef(reference)), NA, NA), tolerance = 1e-6)
    }
  }
})

test_on_devices("separation is named, also where glm() is silent", {
  data <- survey()
  separated <- function(formula, pattern, data) {
    warning <- expect_warning(
      fit <- gpu_logit_fit(formula, data), class = "gpubase_separation_warning"
    )
    expect_match(conditionMessage(warning), pattern)
    expect_match(conditionMessage(warning), "prior")
    expect_true(all(is.finite(coef(fit))))
    fit
  }
  separated(age > 45 ~ age, "separated by `age`\\.", data)
  separated(y ~ x, "separated by `x`\\.", data.frame(x = c(1:3, 3:5), y = rep(0:1, each = 3)))
  separated(y * 0 ~ dose, "only one class", data)
  separated(y >= 0 ~ 1, "only one class", data)
  large <- simulate_logit(30000, 2)
  separated(x1 + x2 > 0 ~ x1 + x2, "`x1`, `x2`", large)
  separated(y ~ x1 + I(y == 1 & x2 > 3), "level `TRUE` of `I.y == 1 & x2 > 3.` has no", large)
  data$y[data$group == "c"] <- 1
  quasi <- separated(y ~ dose + group, "level `c` of `group` has no failures", data)
  rest <- glm(y ~ dose + group, binomial, data, subset = group != "c", control = tight)
  expect_equal(coef(quasi)[1:3], coef(rest), tolerance = 1e-6)
  expect_output(print(quasi), "separated")
})

test_on_devices("nearly separated data and rare terms converge without a warning", {
  x <- seq(-5, 5, length.out = 400)
  y <- replace(as.double(x > 0), 200:201, c(1, 0))
  expect_like_glm(expect_silent(gpu_logit_fit(y ~ x)))
  data <- simulate_logit(50000, 1)
  data$rare <- replace(numeric(50000), c(which(data$y == 1)[1:30], which(data$y == 0)[1]), 1)
  expect_like_glm(expect_silent(gpu_logit_fit(y ~ x1 + rare, data)))
})

test_on_devices("the scale of the weights changes no coefficient", {
  data <- survey()
  expected <- coef(glm(y ~ age + dose, binomial, data, control = tight))
  for (weight in c(1e3, 1e9, 1e-9)) {
    expect_equal(coef(gpu_logit_fit(y ~ age + dose, data, weights = rep(weight, 400))), expected)
  }
})

test_on_devices("linear predictors of 800 leave the likelihood finite", {
  data <- survey()
  expected <- coef(glm(y ~ dose, binomial, data, control = tight))
  expect_equal(coef(gpu_logit_fit(y ~ dose, data, start = c(800, -800), maxit = 200)), expected)
  wrong <- data.frame(y = c(0, 1, 1, 0), eta = c(800, -800, 800, -800))
  expect_equal(deviance(gpu_logit_fit(y ~ 0 + offset(eta), wrong)), 3200)
})

test_on_devices("a fractional response gives glm()'s fit and warning", {
  data <- survey()
  data$y[[1]] <- 0.5
  expect_warning(
    fit <- gpu_logit_fit(y ~ dose, data), "non-integer #successes",
    class = "gpubase_input_warning"
  )
  expect_like_glm(fit)
  expect_warning(gpu_logit_fit(cbind(dose, 1) ~ age, data), "non-integer counts")
})

test_that("too few iterations give a warning that says what to do", {
  expect_warning(
    fit <- gpu_logit_fit(am ~ wt, mtcars, control = list(maxit = 2)), "2 iterations.*maxit = 100",
    class = "gpubase_convergence_warning"
  )
  expect_false(fit$converged)
  expect_equal(coef(fit), coef(as_glm_call(fit, list(maxit = 2))))
  expect_output(
    gpu_logit_fit(am ~ wt, mtcars, control = glm.control(trace = TRUE)), "Deviance = 19.17"
  )
})

test_that("tibbles and data.tables are data", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  for (convert in c(tibble::as_tibble, data.table::as.data.table)) {
    data <- convert(survey())
    fit <- gpu_logit_fit(y ~ group + gappy, data, subset = age > 25)
    expect_like_glm(fit)
    expect_equal(predict(fit, data), predict(converged_glm(fit), data))
  }
})
