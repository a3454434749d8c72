set.seed(1)
data <- transform(claims(120), firm = paste0("f", firm %% 6))
data$firm[[4]] <- NA

quick_fit <- function(..., draws = 50) {
  suppressWarnings(gpu_glm(
    count ~ age + sex + (dose | firm) + (1 | year), poisson, data, na.action = na.exclude,
    method = "bayes", warmup = 60, draws = draws, seed = 1, ...
  ))
}

# Draws by rows, from the draws' names.
by_hand <- function(fit, rows, firms = TRUE, years = TRUE) {
  draws <- as.matrix(fit)
  of <- function(...) unname(draws[, paste0(...), drop = FALSE])
  x <- cbind(1, rows$age, rows$sex == "m")
  firm <- if (firms) {
    of("r_firm[", rows$firm, ",Intercept]") +
      of("r_firm[", rows$firm, ",dose]") * rep(rows$dose, each = nrow(draws))
  }
  tcrossprod(unname(draws[, 1:3]), x) + (firm %||% 0) +
    if (years) of("r_year[", rows$year, ",Intercept]") else 0
}

test_on_devices("predictions have the group terms that are asked for", {
  fit <- quick_fit()
  used <- data[-4, ]
  expect_equal(unname(fitted(fit)), append(colMeans(exp(by_hand(fit, used))), NA, 3))
  new <- transform(data[5:9, ], year = as.double(year), firm = factor(firm))
  predicted <- function(...) unname(predict(fit, ...))
  expect_equal(predicted(new), colMeans(by_hand(fit, new)))
  expect_equal(predicted(new[1:4], re.form = NA), colMeans(by_hand(fit, new, FALSE, FALSE)))
  expect_equal(predicted(new, re.form = ~ (1 | year)), colMeans(by_hand(fit, new, FALSE)))
  expect_identical(is.na(predicted(data[3:5, ])), c(FALSE, TRUE, FALSE))
  expect_input_error(predicted(new[1:4]), "`re.form = NA`")
  expect_input_error(predicted(new, re.form = ~ (1 | firm)), "does not have")

  skip_if_not_installed("rstantools")
  expected <- dpois(rep(used$count, each = 200), exp(by_hand(fit, used)), log = TRUE)
  expect_equal(c(rstantools::log_lik(fit)), c(expected))
  expect_equal(
    gpu_effects(fit, "age")$estimate, mean(as.matrix(fit)[, "age"] * exp(by_hand(fit, used)))
  )
})

test_on_devices("a new level is drawn from the population, once for all its rows", {
  skip_if_not_installed("rstantools")
  fit <- quick_fit(draws = 1000)
  new <- data.frame(age = 0, sex = "f", dose = c(0, 1, 0, 0), firm = c("x", "x", "x", "y"))
  set.seed(1)
  effects <- rstantools::posterior_linpred(fit, newdata = new, re.form = ~ (dose | firm)) -
    as.matrix(fit)[, 1]
  expect_identical(effects[, 1], effects[, 3])
  shared <- as.matrix(fit)[, c("sd_firm__Intercept", "sd_firm__dose", "cor_firm__Intercept__dose")]
  intercepts <- effects[, c(1, 4)] / shared[, 1]
  slopes <- (effects[, 2] - effects[, 1]) / shared[, 2]
  rest <- (slopes - shared[, 3] * intercepts[, 1]) / sqrt(1 - shared[, 3]^2)
  expect_within(cov(cbind(intercepts, rest)), diag(3), 0.1)

  # The same draws in blocks of a few rows, of which some have known levels.
  many <- transform(new[rep(1:4, 10), ], firm = c("x", "f1", paste0("new", 1:37), "x"), dose = 1)
  drawn <- function() {
    withr::with_seed(1, rstantools::posterior_linpred(fit, FALSE, many, re.form = ~ (dose | firm)))
  }
  whole <- drawn()
  expect_equal(whole[, 1], whole[, 40])
  expect_equal(unname(whole[, 2]), drop(by_hand(fit, many[2, ], years = FALSE)))
  withr::local_options(gpubase.memory_limit = memory_in_use(fit$device) + 4e6)
  expect_equal(drawn(), whole)
})

test_that("a fit prints without its levels, is saved whole, and takes the workflow", {
  fit <- quick_fit()
  printed <- capture.output(print(fit))
  expect_match(printed, "sd_firm__dose: student_t\\(3, 0, .*above 0", all = FALSE)
  expect_match(paste(printed, collapse = " "), "LKJ\\(2\\).*group terms.*6 of firm, 8 of year")
  expect_identical(nrow(summary(fit)$coefficients), 7L)
  expect_identical(nrow(fit$convergence), 27L)
  elsewhere <- in_new_r(function(...) predict(...), fit, data[1:3, ], env = no_drivers)
  expect_equal(elsewhere, predict(fit, data[1:3, ]))
  withr::local_pdf(NULL)
  expect_identical(plot(fit, "levels"), fit)

  skip_if_not_installed("loo")
  skip_if_not_installed("rstantools")
  expect_identical(rstantools::prior_summary(fit)$prior[[6]], "LKJ(2)")
  pointwise <- rstantools::log_lik(fit)
  waic <- function(x) suppressWarnings(loo::waic(x))$estimates
  expect_equal(waic(fit), waic(pointwise))
  for_few_rows <- list(gpubase.memory_limit = memory_in_use(fit$device) + 1e6)
  expect_equal(withr::with_options(for_few_rows, waic(fit)), waic(pointwise))
  folds <- suppressWarnings(loo::kfold(fit, 3))$estimates[["elpd_kfold", 1]]
  expect_within(folds, waic(fit)[["elpd_waic", 1]], 10)
})

test_that("thinning keeps every so many draws, and the levels can be left out", {
  all <- quick_fit(draws = 12)
  thinned <- quick_fit(draws = 4, thin = 3, keep_levels = FALSE)
  expect_identical(thinned$draws, all$draws[3 * 1:4, , 1:7])
  expect_length(predict(thinned, data[1:2, ], re.form = NA), 2)
  unseen <- transform(data[1:2, ], firm = c("new", NA), year = 0)
  expect_identical(unname(is.na(predict(thinned, unseen))), c(FALSE, TRUE))
  expect_input_error(fitted(thinned), "`keep_levels = FALSE`")
})

test_on_devices("average effects include each row's own slopes", {
  data <- transform(claims(200), firm = firm %% 7, shape = c("a", "b", "c", "b"))
  fit <- suppressWarnings(gpu_glm(
    count ~ age + (age + log(size) | firm) + (0 + shape | event), poisson, data,
    method = "nuts", seed = 1, warmup = 20, draws = 10, max_treedepth = 4
  ))
  average <- function(...) mean(predict(fit, transform(data, ...), type = "response"))
  expected <- c(
    (average(age = age + 1e-5) - average(age = age - 1e-5)) / 2e-5,
    (average(size = size + 1e-6) - average(size = size - 1e-6)) / 2e-6,
    c(average(shape = "b"), average(shape = "c")) - average(shape = "a")
  )
  effects <- gpu_effects(fit)
  expect_identical(effects$term, c("age", "size", "shape", "shape"))
  expect_equal(effects$estimate, expected, tolerance = 1e-5)
})
