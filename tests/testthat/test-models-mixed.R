remainder_cases <- function() {
  logit <- list(
    family = binomial(), response = "event",
    density = function(y, mu, a) dbinom(y, 1, mu, log = TRUE)
  )
  has_remainder <- function(case) !case$family$family %in% c("binomial", "inverse.gaussian")
  c(list(logit), Filter(has_remainder, sampled_cases()))
}

flat_priors <- function(case, intercept) {
  flat <- gpu_prior(0, Inf)
  list(
    prior = flat, prior_intercept = if (intercept) flat,
    prior_aux = if (!is.null(case$auxiliary)) flat
  )
}

# Mesa's software driver is a hundred times slower than any other.
is_crawling <- function(device) cpp_rates(device)$float < 1e9

# Compares the log posterior in mixed precision with R's, at so many deviations from the mode.
# Returns whether floats gave most of it.
expect_anchored <- function(case, x, y, spread, weights = NULL, offset = NULL, intercept = TRUE,
                            chains = 5) {
  model <- matrix_model(x, y, intercept, weights, offset, as_likelihood(case$family))
  if (intercept) x <- cbind(1, x)
  in_r <- function(point) {
    free <- point[-seq_len(ncol(x))]
    rows <- case_densities(case, rbind(c(point[seq_len(ncol(x))], exp(free))), x, y, offset %||% 0)
    sum(rows * (weights %||% 1)) + sum(free)
  }
  with_target(model, flat_priors(case, intercept), precision = "mixed", function(target, data) {
    normal <- normal_approximation(target, data, NULL)
    size <- length(normal$centre)
    points <- normal$centre + normal$root %*% matrix(rnorm(size * (chains + 6), sd = spread), size)
    few <- points[, seq_len(chains), drop = FALSE]
    in_doubles <- cpp_posterior_gradient(target, few)
    target$anchor <- anchor_at(normal$centre, target)
    errors <- cpp_log_posterior(target, points) - apply(points, 2, in_r)
    expect_lt(diff(range(errors)), 1e-4)
    gaps <- cpp_posterior_gradient(target, few) - in_doubles
    expect_lt(max(abs(gaps[size + 1, ])), 5e-5)
    expect_lt(max(abs(crossprod(normal$root, gaps[1:size, , drop = FALSE]))), 1e-4)
    cpp_anchor_did_most(target$anchor)
  })
}

test_in_floats("each remainder gives R's log-likelihood, with few rows and with many", {
  for (rows in c(61, if (is_crawling(device)) 4001 else 40001)) {
    data <- claims(rows)
    data$w[[7]] <- 0
    x <- model.matrix(~ I(1e4 + age) + dose + group, data)[, -1]
    for (case in remainder_cases()) {
      y <- data[[case$response]]
      if (rows < 100 && identical(case$auxiliary, "theta")) next
      expect_true(expect_anchored(case, x, y, 1.5, data$w, data$shift))
      expect_true(expect_anchored(case, cbind(data$age, data$dose), y, 1, intercept = FALSE))
    }
  }
})

test_in_floats("remainders are right for any width, and for rare events", {
  logit <- remainder_cases()[[1]]
  shapes <- list(c(300, 0), c(5000, 20), c(4000, 70), c(3e5, 1))
  for (shape in shapes[1:if (is_crawling(device)) 3 else 4]) {
    x <- matrix(rnorm(prod(shape)), shape[[1]])
    chance <- if (shape[[2]] == 1) plogis(x[, 1] - 9) else 0.7
    expect_true(expect_anchored(logit, x, rbinom(shape[[1]], 1, chance), 1))
  }
})

test_in_floats("many chains share their reads of the floats, near the anchor and far from it", {
  data <- claims(if (is_crawling(device)) 301 else 3001)
  x <- matrix(rnorm(nrow(data) * 18), ncol = 18)
  expect_true(expect_anchored(remainder_cases()[[1]], x, data$event, 1, chains = 70))
  skip_if(is_crawling(device))
  for (case in remainder_cases()[-1]) {
    y <- data[[case$response]][1:200]
    expect_true(expect_anchored(case, x[1:200, 1:2], y, 1, data$w[1:200], chains = 17))
  }
})

test_in_floats("doubles take over where floats are not enough", {
  data <- claims(5000)
  for (case in remainder_cases()[c(1, 3)]) {
    y <- data[[case$response]]
    expect_false(expect_anchored(case, cbind(data$age, data$dose), y, 40))
    expect_false(expect_anchored(case, cbind(data$age, data$age + 1e-6 * data$dose), y, 1))
  }
})

test_in_floats("a maximum that starts in floats is glm()'s", {
  data <- claims(3001)
  data$wide <- matrix(rnorm(3001 * if (is_crawling(device)) 30 else 170), 3001)
  is_gpu <- device != "cpu"
  for (case in main_cases()[c(2, 3, 4, 6)]) {
    fit <- gpu_glm(
      case_formula(case), case$family, data, weights = w, offset = shift, precision = "mixed"
    )
    expect_same_glm(fit)
    expect_identical(fit$precision, if (is_gpu) "mixed" else "double")
  }
  for (formula in c(event ~ I(age + 1e3) + group, event ~ 0 + dose, event ~ wide)) {
    fit <- gpu_glm(formula, binomial, data, precision = "mixed")
    expect_same_glm(fit)
    expect_output(print(summary(fit)), paste(device, "in", if (is_gpu) "mixed" else "double"))
  }
})

test_in_floats("aliased, ill-conditioned and separated fits are those of doubles", {
  data <- claims(2000)
  data$clear <- data$age > 0
  formulas <- c(
    event ~ age + I(2 * age), event ~ age + I(age + 1e-7 * dose), event ~ I(1e13 + age), clear ~ age
  )
  for (formula in formulas) {
    fit_in <- function(...) suppressWarnings(gpu_glm(formula, binomial, data, ...))
    fit <- fit_in(precision = "mixed")
    expected <- fit_in(precision = "double", device = if (!cpp_has_doubles(device)) "cpu")
    expect_identical(fit$precision, "double")
    expect_identical(coef(fit), coef(expected))
  }
})

test_in_floats("both samplers give the exact posterior in mixed precision, and repeat a seed", {
  skip_if_not_installed("posterior")
  x <- cbind(1, rnorm(400))
  y <- rbinom(400, 1, plogis(x %*% c(-0.3, 0.8)))
  exact <- quadrature(x, y, function(grid) 0, c(-1.2, 0.6), c(0, 1.8))
  flat <- gpu_prior(0, Inf)
  for (method in c("bayes", "nuts")) {
    run <- function(...) {
      gpu_logit_fit(
        x, y, method = method, prior = flat, prior_intercept = flat, seed = 1,
        precision = "mixed", ...
      )
    }
    fit <- run(warmup = 300)
    expect_posterior(fit, exact)
    expect_output(print(fit), paste(device, "in mixed precision"))
    short <- function() without_mixing_warning(run(draws = 20, warmup = 20))$draws
    expect_identical(short(), short())
  }
})

test_in_floats("rows that do not fit on the device are scored in floats, a part at a time", {
  data <- claims(12000)
  run <- function(...) {
    fit <- without_mixing_warning(gpu_glm(
      count ~ age + dose + group, poisson, data, method = "bayes", seed = 1, draws = 50, ...
    ))
    list(fit$precision, fit$sampler[, , "lp__"])
  }
  expected <- run(device = "cpu", precision = "double")[[2]]
  withr::local_options(gpubase.memory_limit = 8e5)
  found <- run(precision = "mixed")
  expect_identical(found[[1]], "mixed")
  expect_lt(quantile(abs(found[[2]] - expected), 0.99), 1e-4)
})

test_in_floats("a whole analysis needs no doubles on the device", {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("sandwich")
  data <- claims(500)
  # The covariance is from before the last step, which `epsilon` bounds.
  fit <- gpu_glm(
    count ~ age + group, poisson, data, precision = "mixed", control = list(epsilon = 1e-12)
  )
  reference <- glm_like(fit)
  expect_identical(fit$device, device)
  expect_equal(vcov(fit, type = "HC3"), sandwich::vcovHC(reference), tolerance = 1e-7)
  expect_equal(vcov(fit, cluster = ~firm), sandwich::vcovCL(reference, ~firm), tolerance = 1e-7)
  predictions <- lapply(list(fit, reference), predict, data, se.fit = TRUE)
  expect_equal(predictions[[1]], predictions[[2]], tolerance = 1e-7)
  expect_equal(drop1(fit)$Deviance, drop1(reference)$Deviance)

  x <- cbind(a = round(8 * data$age), b = round(8 * data$dose))
  expected <- glm(data$count ~ x, poisson)
  sparse <- Matrix::drop0(x)
  for (design in list(gpu_array(x, "float"), sparse, gpu_sparse(sparse, "float"))) {
    fit <- gpu_glm_fit(design, gpu_array(data$count), poisson, precision = "mixed")
    expect_equal(unname(coef(fit)), unname(coef(expected)), tolerance = 1e-7)
    expect_equal(unname(fitted(fit)), unname(fitted(expected)), tolerance = 1e-7)
  }

  probit <- gpu_glm(event ~ age, binomial("probit"), data, method = "bayes", precision = "mixed")
  expect_identical(probit$precision, "double")
  expect_equal(
    unname(predict(probit, data[1:3, ], "response")),
    colMeans(pnorm(as.matrix(probit) %*% rbind(1, data$age[1:3])))
  )
})

test_in_floats("\"auto\" follows the device's doubles and the size of the data", {
  skip_if(nzchar(Sys.getenv("GPUBASE_TEST_PRECISION")) || is_crawling(device))
  data <- claims(40000)
  used <- function(rows, ...) {
    without_mixing_warning(gpu_glm(event ~ age + dose, binomial, data[1:rows, ], ...))$precision
  }
  sampled <- function(rows, ...) used(rows, method = "bayes", draws = 50, ...)
  if (device == "cpu") {
    expect_identical(c(used(40000), sampled(40000), sampled(2000)), c("double", "mixed", "double"))
  } else {
    local_rates(device, float = 1.6e11, double = 1e10)
    expect_identical(c(used(40000), sampled(40000), used(2000)), c("mixed", "mixed", "double"))
    local_rates(device, double = 8e10)
    expect_identical(c(used(40000), sampled(40000)), c("double", "double"))
  }
  if (cpp_has_doubles(device)) {
    expect_identical(sampled(40000, precision = "double"), "double")
  } else {
    expect_error(used(2000, precision = "double"), "no double", class = "gpubase_device_error")
  }
  expect_input_error(used(2000, precision = "float"), "`precision` must be one of")
})

test_in_floats("the roundings of many equal rows do not pile up", {
  rows <- if (is_crawling(device)) 1e5 else 1e6
  y <- rep(1:0, c(40, rows - 40))
  model <- matrix_model(matrix(0, rows, 0), y, TRUE, NULL, NULL, as_likelihood(poisson()))
  flat <- list(prior_intercept = gpu_prior(0, Inf))
  with_target(model, flat, precision = "mixed", function(target, data) {
    target$anchor <- anchor_at(log(40 / rows), target)
    points <- log(40 / rows) + c(0, 0.45, 0.895, 0.98, -0.7)
    found <- vapply(points, FUN.VALUE = numeric(2), function(point) {
      c(cpp_log_posterior(target, rbind(point)), cpp_posterior_gradient(target, rbind(point))[[2]])
    })
    expect_true(cpp_anchor_did_most(target$anchor))
    expect_lt(diff(range(t(found) - (40 * points - rows * exp(points)))), 2e-5)
  })
})

test_in_floats("with group terms, floats give the density and gradient of doubles", {
  data <- transform(claims(1001), unit = sample(300, 1001, TRUE))
  data$w[[7]] <- 0
  settings <- list(precision = "mixed", method = "nuts", sampling = sampling_settings()$sampling)
  for (case in remainder_cases()) {
    formula <- case_formula(case, "age + (1 | unit) + (dose | firm)")
    with_start(formula, case$family, data, function(start, rows) {
      centre <- start$normal$centre
      dense <- seq_len(nrow(start$normal$root))
      moves <- matrix(rnorm(12 * length(centre)), ncol = 12)
      moves[dense, ] <- start$normal$root %*% moves[dense, ]
      # The last is too far for floats.
      points <- centre + cbind(moves, 100 * (seq_along(centre) > max(dense)))
      in_doubles <- cpp_posterior_gradient(start$target, points)
      with_level_anchor(start, rows, settings, function(target) {
        mixed <- cpp_posterior_gradient(target, points)
        expect_true(cpp_level_anchor_did_most(target$groups$anchor))
        expect_within(mixed[nrow(mixed), 1:12], in_doubles[nrow(mixed), 1:12], 5e-5)
        expect_within(mixed[, 1:12], in_doubles[, 1:12], 1e-3)
        expect_equal(mixed[, 13], in_doubles[, 13], tolerance = 1e-10)
      })
    })
  }
})

test_in_floats("a multilevel fit says whether floats were enough", {
  data <- claims(200)
  fit <- function(formula, draws) {
    suppressWarnings(gpu_glm(
      formula, poisson, data, method = "nuts", precision = "mixed", seed = 1, warmup = draws,
      draws = draws, max_treedepth = 3
    ))
  }
  expect_identical(fit(count ~ age + (1 | firm), 10)$precision, "mixed")
  skip_if(is_crawling(device))
  # These levels cancel the coefficient in each row, and their rounding does not.
  data$size <- 10 * (data$firm + data$age) + rnorm(200) / 100
  cancelling <- suppressWarnings(gpu_glm(
    size ~ age + (1 | firm), gaussian, data, method = "nuts", precision = "mixed", seed = 1,
    warmup = 100, draws = 50, max_treedepth = 5
  ))
  expect_identical(cancelling$precision, "double")
})
