skip_if_not_installed("loo")
skip_if_not_installed("posterior")

whole_matrix_loo <- function(pointwise, chains) {
  efficiency <- suppressWarnings(apply(pointwise, 2, function(row) {
    posterior::ess_mean(matrix(exp(row - max(row)), ncol = chains))
  }))
  efficiency[is.na(efficiency)] <- nrow(pointwise)
  suppressWarnings(loo::loo(unname(pointwise), r_eff = efficiency / nrow(pointwise)))
}

expect_same_loo <- function(ours, theirs) {
  expect_identical(class(ours), class(theirs))
  expect_identical(dim(ours), dim(theirs))
  expect_equal(ours$estimates, theirs$estimates, tolerance = 1e-9)
  # Older versions of loo simulate the Monte Carlo error.
  expect_equal(ours$pointwise[, -2], theirs$pointwise[, -2], tolerance = 1e-8)
  is_small <- theirs$pointwise[, 2] < 0.05
  expect_equal(ours$pointwise[is_small, 2], theirs$pointwise[is_small, 2], tolerance = 0.01)
  expect_equal(ours$diagnostics[1:2], theirs$diagnostics[1:2], tolerance = 1e-8)
}

test_on_devices("loo() and waic() agree with the loo package on the same draws", {
  data <- claims(120)
  data$size[[3]] <- 40
  data$w[[5]] <- 0
  for (settings in list(list("bayes", 4, 500), list("nuts", 3, 101), list("nuts", 1, 20))) {
    fit <- without_mixing_warning(gpu_glm(
      size ~ age + group, gaussian, data, weights = w, method = settings[[1]],
      chains = settings[[2]],
      draws = settings[[3]], warmup = 100, seed = 1
    ))
    x <- model.matrix(~ age + group, data)
    pointwise <- case_densities(sampled_cases()[[1]], as.matrix(fit), x, data$size)
    pointwise <- sweep(pointwise, 2, data$w, "*")[, -5]
    expect_warning(ours <- loo::loo(fit), "Pareto k", class = "gpubase_convergence_warning")
    expect_same_loo(ours, whole_matrix_loo(pointwise, settings[[2]]))
    expect_warning(ours <- loo::waic(fit), "p_waic", class = "gpubase_convergence_warning")
    expect_equal(ours, suppressWarnings(loo::waic(pointwise)))
  }
})

test_on_devices("tied and constant draws are smoothed as the loo package does", {
  columns <- cbind(
    rep(rnorm(100), each = 4), round(rnorm(400)), -1, -rexp(400)^2, cumsum(rnorm(400)) / 10
  )
  ours <- suppressWarnings(leave_one_out(gpu_array(columns), 2))
  theirs <- whole_matrix_loo(columns, 2)$pointwise
  expect_equal(ours[, "elpd_loo"], theirs[, "elpd_loo"], tolerance = 1e-9)
  expect_equal(ours[, "influence_pareto_k"], theirs[, "influence_pareto_k"], tolerance = 1e-7)
})

set.seed(1)
data <- claims(600)
fit <- gpu_glm(spread ~ age + group, gpu_negbin(), data, method = "bayes", seed = 1, device = "cpu")
left_out <- loo::loo(fit)

test_that("blocks of any size, and a sparse design, give the same loo()", {
  withr::local_options(gpubase.memory_limit = memory_in_use("cpu") + 6e7)
  expect_equal(loo::loo(fit), left_out)
  expect_lt(gpu_memory("cpu")[["in_use"]], getOption("gpubase.memory_limit"))
  sparse <- update(fit, sparse = TRUE)
  sparse$draws <- fit$draws
  expect_equal(loo::loo(sparse), left_out)
  expect_output(print(left_out), "4000 by 600")
})

test_that("loo() and waic() leave no arrays for R's collector", {
  before <- memory_in_use("cpu")
  for (criterion in list(loo::loo, loo::waic)) {
    criterion(fit)
    expect_lte(cpp_memory("cpu", FALSE)[["in_use"]], before)
  }
})

test_that("further arguments go to the loo package", {
  short <- without_mixing_warning(update(fit, draws = 100))
  saved <- suppressWarnings(loo::loo(short, save_psis = TRUE))
  expect_s3_class(saved$psis_object, "psis")
  expect_equal(saved$estimates, loo::loo(short)$estimates)
})

test_that("loo_compare() takes fits, and names them", {
  counts <- update(fit, family = poisson)
  table <- loo::loo_compare(counts, spread = fit)
  expect_equal(table, loo::loo_compare(list(counts = loo::loo(counts), spread = left_out)))
  expect_lt(table[2, "elpd_diff"], -50)
})

test_that("kfold() predicts each fold from a fit to the others", {
  folds <- rep(1:3, 200)
  prior <- gpu_prior(0, 2)
  fit <- update(fit, prior = prior, prior_intercept = prior)
  result <- loo::kfold(fit, folds = folds)
  for (k in 1:3) {
    draws <- as.matrix(update(fit, data = data[folds != k, ]))
    held <- data[folds == k, ]
    densities <- case_densities(
      sampled_cases()[[6]], draws, model.matrix(~ age + group, held), held$spread
    )
    expect_within(result$pointwise[folds == k, "elpd_kfold"], log(colMeans(exp(densities))), 0.02)
  }
  random <- loo::kfold(fit, K = 4)
  expect_identical(attr(random, "K"), 4L)
  expect_within(random$estimates["elpd_kfold", 1], left_out$estimates["elpd_loo", 1], 10)
  expect_identical(nrow(loo::loo_compare(random, random)), 2L)
  expect_input_error(loo::kfold(fit, K = 1), "`K`")
  expect_input_error(loo::kfold(fit, folds = 1:2), "`folds`")
  expect_input_error(loo::loo(update(fit, prior_only = TRUE)), "only the prior")
})
