# The fixtures were saved by the release that introduced their format, and are never written again.
saved <- readRDS(test_path("fixtures", "format-1.rds"))

test_that("arrays of format 1 open whole", {
  expect_identical(lapply(saved$arrays, function(x) x@type), as.list(setNames(nm = array_types)))
  expect_same(
    as.array(saved$arrays$double),
    matrix(c(pi, NA, NaN, -Inf), 2, dimnames = list(c("a", "b"), NULL))
  )
  expect_same(as.vector(saved$arrays$float), c(0.5, NA))
  expect_identical(as.vector(saved$arrays$integer), c(7L, NA))
  expect_identical(names(saved$arrays$integer), c("p", "q"))
  expect_identical(as.vector(saved$arrays$logical), c(TRUE, NA))
  expect_identical(as.vector(saved$arrays$raw), as.raw(c(0, 255)))
})

test_that("arrays of format 1 keep their other attributes", {
  arrays <- readRDS(test_path("fixtures", "format-1-attributes.rds"))
  x <- matrix(c(1, 2, 6, 0, 4, 8), 3)
  expect_equal(as.matrix(arrays$scaled), scale(x))
  expect_equal(as.matrix(arrays$distances), as.matrix(dist(x)))
})

test_that("arrays of format 1 take every method, and come out as vectors", {
  old <- readRDS(test_path("fixtures", "format-1-attributes.rds"))$scaled
  calls <- alist(
    gpu_array(x), x[], x[2, ], x[x > 0], x + 1, 1 - x, -x, +x, exp(x), is.na(x), t(x), rev(x),
    c(x, 1), rep(x, 2), cbind(x, 1), x %*% t(x), colSums(x), solve(crossprod(x)), scale(x), diff(x),
    drop(x), head(x, 2), tail(x, 1), as.integer(x), `[<-`(x, 1, value = 0),
    `[<-`(x + 0, , value = x), `dim<-`(x, NULL), `rownames<-`(x, 1:3), `length<-`(x, 6),
    ifelse(x > 0, x, 0), cor(x), dist(x), x[[2]], sum(x), mean(x), length(x), dim(x), is.matrix(x),
    is.numeric(x), gpu_sum(x), median(x)
  )
  for (call in calls) {
    result <- eval(call, list(x = old))
    expect_true(is.atomic(result), label = deparse1(call))
    expect_equal(to_host(result), to_host(eval(call, list(x = gpu_array(as.matrix(old))))))
  }
  expect_output(print(old), "3 x 2 double")
})

test_that("arrays of format 2 open whole", {
  arrays <- readRDS(test_path("fixtures", "format-2.rds"))
  expect_identical(lapply(arrays[array_types], element_type), as.list(setNames(nm = array_types)))
  expect_identical(lapply(arrays[array_types], to_host), lapply(saved$arrays, to_host))
  expect_identical(to_host(arrays$wrapped + 1L), structure(2:101, unit = "m"))
  expect_identical(to_host(arrays$series), ts(c(1, 2), start = 2000))
})

test_that("fits of format 1 open whole", {
  reference <- glm(am ~ wt + factor(vs), binomial, mtcars, control = tight)
  for (fit in saved[c("formula", "matrix")]) {
    for (method in c(coef, vcov, fitted, AIC, hatvalues)) {
      expect_equal(method(fit), method(reference), tolerance = 1e-5, ignore_attr = TRUE)
    }
    expect_output(print(summary(fit)), "Residual deviance")
  }
  expect_equal(predict(saved$formula, mtcars), predict(reference), tolerance = 1e-6)
  expect_equal(confint(saved$matrix), confint(saved$formula), tolerance = 1e-5, ignore_attr = TRUE)
  draws <- as.matrix(saved$nuts)
  expect_equal(
    predict(saved$nuts, mtcars, "response"), rowMeans(plogis(model.matrix(reference) %*% t(draws)))
  )
  expect_output(print(saved$nuts), "2 chains of 200 warm-up and 50 kept draws")
})

test_that("a fit from shards of format 1 opens whole", {
  fit <- readRDS(test_path("fixtures", "format-1-shards.rds"))
  reference <- glm(am ~ wt + factor(vs), binomial, mtcars, weights = gear, control = tight)
  expect_like_glm(fit, reference)
  expect_equal(predict(fit, mtcars), predict(reference), tolerance = 1e-6)
  expect_input_error(residuals(fit), "workers")
})

test_that("sparse matrices and sparse fits of format 1 open whole", {
  skip_if_not_installed("Matrix")
  sparse <- readRDS(test_path("fixtures", "format-1-sparse.rds"))
  expected <- matrix(c(0, 0.5, NA, 0, 0, -2), 2, dimnames = list(side = c("a", "b"), NULL))
  expect_same(as.matrix(sparse$double), expected)
  expect_same(as.matrix(sparse$float), t(expected))
  expect_identical(sparse$float@type, "float")
  reference <- glm(am ~ wt + factor(vs), binomial, mtcars, control = tight)
  for (fit in sparse[c("formula", "resident")]) {
    expect_s4_class(model.matrix(fit), "dgCMatrix")
    expect_equal(hatvalues(fit), hatvalues(reference), tolerance = 1e-5)
  }
})

test_that("maxima of format 2 open whole", {
  skip_if_not_installed("MASS")
  fits <- readRDS(test_path("fixtures", "format-2-fits.rds"))
  references <- list(
    glm(mpg ~ wt + factor(cyl), Gamma("log"), mtcars, weights = gear, control = tight),
    glm(carb ~ wt, poisson, mtcars, offset = log(gear), control = tight),
    MASS::glm.nb(breaks ~ wool + tension, warpbreaks, control = glm.control(1e-12, 100))
  )
  methods <- c(coef, vcov, fitted, residuals, AIC, hatvalues, function(fit) fit$effects[1:2])
  for (method in methods) {
    expect_equal(
      lapply(fits, method), lapply(references, method), tolerance = 1e-5, ignore_attr = TRUE
    )
  }
  expect_equal(predict(fits$formula, mtcars), predict(references[[1]]), tolerance = 1e-6)
})

test_that("posteriors of format 2 open whole", {
  fit <- readRDS(test_path("fixtures", "format-2-posterior.rds"))
  draws <- as.matrix(fit)
  x <- model.matrix(~ mag + depth, quakes)
  expect_equal(fitted(fit), rowMeans(exp(tcrossprod(x, draws[, 1:3]))))
  expect_output(print(fit), "theta: exponential.*proposals on cpu in double.*: 1,000 rows")
  skip_if_not_installed("rstantools")
  expect_equal(
    unname(rstantools::log_lik(fit)),
    case_densities(sampled_cases()[[6]], draws, x, quakes$stations)
  )
})

test_that("multilevel posteriors of format 2 open whole", {
  fit <- readRDS(test_path("fixtures", "format-2-multilevel.rds"))
  means <- colMeans(as.matrix(fit))
  own <- means[1:2] + means[c("r_Diet[3,Intercept]", "r_Diet[3,Time]")]
  expect_equal(unlist(coef(fit)$Diet["3", ]), own)
  expect_equal(predict(fit, data.frame(Time = 9, Diet = "3"))[[1]], sum(own * c(1, 9)))
  expect_output(print(fit), "Levels: 4 of Diet")
})

test_that("a summary of format 2, and a fit whose origin alone has its rows, open whole", {
  old <- readRDS(test_path("fixtures", "format-2-summary.rds"))
  reference <- glm(carb ~ wt, poisson, mtcars, control = tight)
  parts <- c("coefficients", "cov.scaled", "deviance.resid")
  expect_equal(old$summary[parts], summary(reference)[parts], tolerance = 1e-6)
  expect_equal(hatvalues(old$stripped), hatvalues(reference), tolerance = 1e-6)
})

test_that("fits of format 3 open whole", {
  fits <- readRDS(test_path("fixtures", "format-3-fits.rds"))
  references <- list(
    glm(mpg ~ wt + factor(cyl), Gamma("log"), mtcars, weights = gear, control = tight),
    glm(carb ~ wt, poisson, mtcars, offset = log(gear), control = tight)
  )
  for (method in c(coef, vcov, residuals, AIC, hatvalues, function(fit) fit$effects[1:2])) {
    expect_equal(
      lapply(fits[1:2], method), lapply(references, method), tolerance = 1e-5, ignore_attr = TRUE
    )
  }
  means <- colMeans(as.matrix(fits$multilevel))
  own <- means[1:2] + means[c("r_cyl[6,Intercept]", "r_cyl[6,wt]")]
  expect_equal(predict(fits$multilevel, data.frame(wt = 3, cyl = 6))[[1]], sum(own * c(1, 3)))
})
