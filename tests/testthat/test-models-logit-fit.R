test_that("the formula is found wherever a glm() user or a pipe puts it", {
  expected <- coef(glm(am ~ wt, binomial, mtcars, control = tight))
  model <- am ~ wt
  fits <- list(
    gpu_logit_fit(am ~ wt, mtcars), gpu_logit_fit(data = mtcars, model),
    gpu_logit_fit(mtcars, model), mtcars |> gpu_logit_fit(formula = am ~ wt),
    gpu_logit_fit(family = binomial, data = mtcars, am ~ wt), gpu_logit_fit("am ~ wt", mtcars),
    gpu_logit_fit(am ~ wt, family = "binomial", mtcars), with(mtcars, gpu_logit_fit(am ~ wt)),
    gpu_logit_fit(am ~ wt, data = mtcars, family = binomial(link = "logit"), maxit = 50),
    do.call(gpu_logit_fit, list(model, mtcars)), lapply(list(model), gpu_logit_fit, mtcars)[[1]]
  )
  for (fit in fits) expect_equal(coef(fit), expected)
  expect_equal(coef(update(fits[[3]], . ~ 1)), c(`(Intercept)` = qlogis(mean(mtcars$am))))
})

test_that("a fit inherits the methods of gpu_glm(), and one with the old classes has them too", {
  fit <- gpu_logit_fit(am ~ wt, mtcars)
  expect_s3_class(fit, "gpu_glm")
  old <- structure(fit, class = setdiff(class(fit), "gpu_glm"))
  expect_identical(vcov(old, type = "HC3"), vcov(fit, type = "HC3"))
  posterior <- gpu_logit_fit(am ~ wt, mtcars, method = "bayes", seed = 1)
  expect_s3_class(posterior, "gpu_posterior")
  old <- structure(posterior, class = setdiff(class(posterior), "gpu_posterior"))
  expect_identical(list(nobs(old), as.matrix(old)), list(32L, as.matrix(posterior)))
})

test_that("the data are evaluated once, and their columns are not copied", {
  skip_if_not(capabilities("profmem"))
  data <- simulate_logit(100, 2)
  evaluations <- 0
  fit <- gpu_logit_fit(y ~ ., {
    evaluations <- evaluations + 1
    data
  })
  expect_identical(evaluations, 1)
  expect_identical(tracemem(fit$model$x1), tracemem(data$x1))
  untracemem(data$x1)
  expect_true(cpp_is_unread(.subset2(fit, "residuals")))
})

test_on_devices("a matrix gives the fit of the formula, from R or from the device", {
  skip_without_doubles(device)
  data <- survey()
  x <- as.matrix(data[c("age", "dose")])
  reference <- converged_glm(gpu_logit_fit(y ~ age + dose, data, weights = w, offset = exposure))
  expect_like_glm(gpu_logit_fit(x, data$y, weights = data$w, offset = data$exposure), reference)
  resident <- lapply(list(x = x, y = data$y, weights = data$w, offset = data$exposure), gpu_array)
  fit <- do.call(gpu_logit_fit, resident)
  expect_like_glm(fit, reference)
  expect_equal(residuals(fit), residuals(reference), ignore_attr = TRUE)
  expect_like_glm(
    gpu_logit_fit(x, data$y, FALSE), converged_glm(gpu_logit_fit(y ~ 0 + age + dose, data))
  )
  expect_named(coef(gpu_logit_fit(unname(x), data$y)), c("(Intercept)", "x1", "x2"))
  expect_named(coef(gpu_logit_fit(data$w, data$y == 1)), c("(Intercept)", "x"))
})

test_on_devices("a column of ones is the one intercept", {
  data <- survey()
  expected <- coef(glm(y ~ age, binomial, data, control = tight))
  expect_equal(coef(gpu_logit_fit(cbind(1, age = data$age), data$y)), expected)
  last <- gpu_logit_fit(cbind(age = data$age, 1), data$y)
  expect_equal(coef(last), rev(expected))
  expect_equal(last$null.deviance, deviance(glm(y ~ 1, binomial, data)))
})

test_on_devices("unusable values are reported with their row", {
  skip_without_doubles(device)
  x <- cbind(a = 1:6, b = c(1, 5, 2, 4, 3, 6))
  y <- c(0, 1, 1, 0, 1, 0)
  expect_input_error(
    gpu_logit_fit(replace(x, 10, NA), y), "`b` of `x` must be finite, but row 4 is NA"
  )
  expect_input_error(gpu_logit_fit(gpu_array(replace(x, 2, -Inf)), y), "row 2 is -Inf")
  expect_input_error(gpu_logit_fit(x, y + 1), "y values must be 0 <= y <= 1, but row 2")
  expect_input_error(gpu_logit_fit(x, replace(y, 3, NA)), "row 3")
  expect_input_error(gpu_logit_fit(x, y, weights = c(1, 1, 1, 1, -1, 1)), "`weights`")
  expect_input_error(gpu_logit_fit(x, y, weights = c(1, NA, 0, 1, 1, 1)), "row 2 is NA")
  expect_input_error(gpu_logit_fit(x, y, weights = numeric(6)), "positive weight")
  expect_input_error(gpu_logit_fit(x, y, offset = log(5:0)), "`offset` must be finite, but row 6")
  expect_input_error(gpu_logit_fit(x, cbind(y, y - 1)), "row 1 has -1")
  expect_input_error(gpu_logit_fit(am ~ log(vs), mtcars), "`log(vs)` of the model matrix")
  expect_input_error(gpu_logit_fit(am ~ log(vs), mtcars), "row Mazda RX4 is -Inf")
})

test_that("arguments that are wrong, unknown or would be ignored are errors", {
  fit <- function(...) gpu_logit_fit(am ~ wt, mtcars, ...)
  expect_input_error(fit(prior = gpu_prior(0, 1)), "`prior` would be ignored")
  expect_input_error(fit(seed = 1), "`seed` would be ignored")
  expect_input_error(fit(method = "nuts", control = list()), "`control` would be ignored")
  expect_input_error(fit(family = poisson), "poisson")
  expect_input_error(fit(family = binomial("probit")), "probit")
  expect_input_error(fit(family = "quasibinomial"), "`family`")
  expect_input_error(gpu_logit_fit(am ~ wt, binomial, mtcars), "Drop the family")
  expect_input_error(gpu_logit_fit(am ~ wt, binomial(), mtcars), "Drop the family")
  expect_input_error(gpu_logit_fit(am ~ wt, binomial, data = mtcars), "Drop the family")
  expect_input_error(fit(iter = 10), "`iter`")
  expect_input_error(fit(method = "vb"), "`method`")
  expect_input_error(fit(control = list(tol = 1)), "`control`")
  expect_input_error(fit(control = list(maxit = 0)), "`maxit`")
  expect_input_error(fit(start = 1), "`start`")
  expect_input_error(fit(method = "nuts", chains = 0), "`chains`")
  expect_input_error(fit(method = "nuts", draws = 1.5), "`draws`")
  expect_input_error(fit(method = "nuts", adapt_delta = 1), "`adapt_delta`")
  expect_input_error(fit(method = "nuts", seed = "a"), "`seed`")
  expect_input_error(gpu_logit_fit(~wt, mtcars), "needs a response")
  expect_input_error(gpu_logit_fit(am ~ absent, mtcars), "'absent' not found")
  expect_input_error(gpu_logit_fit(am ~ wt, mtcars, subset = wt < 0), "no rows")
  expect_input_error(gpu_logit_fit(as.character(am) ~ wt, mtcars), "is text")
  expect_input_error(gpu_logit_fit(mtcars, mtcars$am), "numeric matrix `x`")
  expect_input_error(gpu_logit_fit(), "Give a formula")
  expect_input_error(gpu_logit_fit(matrix("a"), 1), "`x`")
  expect_input_error(gpu_logit_fit(diag(3), 0:1), "`y` must have one value for each of the 3 rows")
  expect_input_error(gpu_logit_fit(diag(2), 0:1, weights = 1), "`weights`")
})

test_on_devices("a saved fit predicts in a new R with no GPU", {
  skip_without_doubles(device)
  data <- survey()
  fits <- list(
    gpu_logit_fit(y ~ poly(age, 2) + group, data),
    gpu_logit_fit(y ~ dose, data, method = "nuts", seed = 1),
    gpu_logit_fit(gpu_array(data$dose), gpu_array(data$y))
  )
  file <- withr::local_tempfile()
  formulas <- lapply(fits, function(fit) environment(fit$terms))
  saveRDS(fits, file, refhook = function(x) if (identical(x, formulas[[1]])) "caller")
  use <- function(fits, data) {
    list(lapply(fits, fitted), lapply(fits[1:2], predict, data[1:5, ]), lapply(fits, confint))
  }
  environment(use) <- globalenv()
  elsewhere <- in_new_r(function(file, use, data) {
    use(readRDS(file, refhook = function(name) globalenv()), data)
  }, file, use, data, env = no_drivers)
  expect_equal(elsewhere, use(fits, data), tolerance = 1e-6)
})

test_that("a fit from a newer gpubase is refused", {
  fit <- gpu_logit_fit(am ~ wt, mtcars)
  fit$format_version <- fit$format_version + 1L
  expect_input_error(predict(fit), "newer gpubase")
})
