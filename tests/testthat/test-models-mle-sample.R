events <- function(eta) rbinom(length(eta), 1, plogis(eta))

# The fit, and how many times each kind of pass read the design.
counted_fit <- function(x, y, ...) {
  steps <- gpu_profile(fit <- gpu_glm_fit(x, y, ...))
  kernels <- steps[steps$kind == "kernel", ]
  passes <- function(name) sum(kernels$bytes[kernels$name == name]) / (8 * length(x))
  list(fit = fit, gradients = passes("gradient"), newtons = passes("newton"))
}

# On a fast card these rows are too few for a sample to pay, so passes are counted on the CPU.
expect_sampled <- function(x, y, family = binomial(), ..., device) {
  found <- counted_fit(x, y, family, ..., precision = "double")
  expect_maximum(found$fit, x, y, family, ...)
  if (device == "cpu") testthat::expect_gt(found$gradients, 2)
}

test_on_devices("a tall fit takes one full pass, and repeats exactly", {
  devices <- gpu_devices()
  is_card <- devices$kind[devices$id == device] != "cpu"
  design <- if (is_card) tall_design(6e5, 140) else tall_design()
  y <- design$y
  found <- counted_fit(design$x, y, binomial(), precision = "double")
  expect_gt(found$gradients, 2)
  expect_lt(found$newtons, 2)
  expect_maximum(found$fit, design$x, y)
  again <- gpu_glm_fit(design$x, y, binomial(), precision = "double")
  expect_identical(coef(again), coef(found$fit))
  expect_identical(vcov(again), vcov(found$fit))
  resident <- gpu_glm_fit(gpu_array(design$x), y, binomial(), precision = "double")
  expect_equal(coef(resident), coef(found$fit), tolerance = 1e-10)
})

test_in_floats("a tall fit in mixed precision has the same maximum", {
  skip_if_brief(device)
  design <- tall_design()
  fit <- gpu_glm_fit(design$x, design$y, binomial(), precision = "mixed")
  expect_maximum(fit, design$x, design$y)
})

test_on_devices("a sample serves other families, weights, offsets and orders of the rows", {
  skip_if_brief(device)
  design <- tall_design(62001)
  x <- design$x
  eta <- design$eta
  rows <- nrow(x)
  y <- design$y
  sampled <- function(...) expect_sampled(..., device = device)
  sampled(x, y, binomial("probit"))
  sampled(x, rbinom(rows, 1, -expm1(-exp(eta / 2 - 1))), binomial("cloglog"))
  sampled(x, rgamma(rows, 2, 2 / exp(eta)), Gamma("log"))
  exposure <- runif(rows, -1, 1)
  sampled(x, rpois(rows, exp(eta / 2 + exposure)), poisson(), offset = exposure)
  weights <- rpois(rows, 2)
  sampled(replace(x, which(weights == 0), 1e9), y, weights = weights)
  sampled(x[order(y), ], sort(y))
  sampled(x[order(eta), ], y[order(eta)])
  sampled(cbind(x[, -63], 1e5 + x[, 63], seq_len(rows) %% 512 < 64), y)
})

test_on_devices("what a sample cannot show is left to full passes", {
  skip_if_brief(device)
  design <- tall_design()
  x <- design$x
  rows <- nrow(x)
  y <- design$y
  right <- function(x, y) expect_maximum(gpu_glm_fit(x, y, binomial()), x, y)
  dummy <- function(count) replace(numeric(rows), sample(rows, count), 1)
  for (count in c(12, 150)) {
    rare <- dummy(count)
    right(cbind(x, rare), events(design$eta + rare))
  }
  right(x, events(design$eta - 6.5))
  right(cbind(x, alias = x[, 3] - x[, 4]), y)
  right(cbind(x, near = x[, 3] + 1e-6 * rnorm(rows)), y)
  right(cbind(x, nearly_alias = x[, 3] + dummy(9)), y)
  right(replace(x, cbind(sample(rows, 3), 5), 1e4), y)
  for (count in c(10, 4000)) {
    sure <- dummy(count)
    expect_warning(
      gpu_glm_fit(cbind(x, sure), pmax(y, sure), binomial()), "`sure`",
      class = "gpubase_separation_warning"
    )
  }
  expect_warning(gpu_glm_fit(x, x[, 1] > 0, binomial()), class = "gpubase_separation_warning")
})

test_that("a start or a low limit gives the steps of glm(), and a trace has every step", {
  set.seed(1)
  design <- tall_design()
  x <- design$x
  y <- design$y
  fit_with <- function(...) gpu_glm_fit(x, y, binomial(), ..., device = "cpu")
  two <- list(maxit = 2)
  for (start in list(NULL, rep(0.01, 64))) {
    expect_warning(early <- fit_with(control = two, start = start), "did not converge")
    theirs <- suppressWarnings(
      glm.fit(cbind(1, x), y, family = binomial(), control = two, start = start)
    )
    expect_equal(coef(early), theirs$coefficients, tolerance = 1e-9, ignore_attr = TRUE)
  }
  expect_identical(counted_fit(x, y, binomial(), start = coef(early), device = "cpu")$gradients, 0)

  lines <- capture.output(fit <- fit_with(control = list(trace = TRUE)))
  deviances <- as.numeric(sub("Deviance = +(\\S+) .*", "\\1", lines))
  expect_length(deviances, fit$iter)
  expect_true(all(diff(deviances) <= 0))
  expect_gt(deviances[[1]], fit$deviance + 1)
  expect_equal(deviances[[fit$iter]], fit$deviance, tolerance = 1e-6)
  expect_maximum(fit_with(control = list(epsilon = 1e-15)), x, y)
})

test_that("a sample needs no intercept", {
  set.seed(1)
  design <- tall_design(columns = 64)
  found <- counted_fit(design$x, design$y, binomial(), intercept = FALSE, device = "cpu")
  expect_gt(found$gradients, 2)
  again <- glm.fit(design$x, design$y, family = binomial(), start = coef(found$fit))
  expect_equal(coef(found$fit), again$coefficients, tolerance = 1e-9)
})

test_that("a model with some coefficients held at 0 starts from a sample too", {
  set.seed(1)
  design <- tall_design()
  first <- design$x[, 1:2]
  rest <- design$x[, -(1:2)]
  y <- design$y
  table <- anova(gpu_glm(y ~ first + rest, binomial, device = "cpu"))
  expect_equal(table$`Resid. Dev`[[2]], deviance(glm(y ~ first, binomial)), tolerance = 1e-10)
})

test_that("a tall negative binomial is that of MASS", {
  skip_if_not_installed("MASS")
  set.seed(1)
  design <- tall_design()
  y <- rnbinom(length(design$y), 3, mu = exp(design$eta / 2))
  found <- counted_fit(design$x, y, gpu_negbin(), device = "cpu")
  expect_gt(found$gradients, 2)
  theta <- found$fit$theta
  start <- coef(found$fit)
  again <- glm.fit(cbind(1, design$x), y, family = MASS::negative.binomial(theta), start = start)
  expect_equal(start, again$coefficients, tolerance = 1e-8, ignore_attr = TRUE)
  expect_equal(theta, c(MASS::theta.ml(y, fitted(again), limit = 50)), tolerance = 1e-6)
})
