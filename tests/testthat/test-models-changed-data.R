test_on_devices("a fit does not follow a data.table that is changed in place", {
  skip_if_not_installed("data.table")
  skip_if_not_installed("MASS")
  skip_if_not_installed("sandwich")
  table <- data.table::as.data.table(MASS::birthwt)
  fit <- gpu_logit_fit(low ~ lwt + age, table)
  intervals <- confint(fit)
  data.table::setorderv(table, "bwt")
  data.table::set(table, 1:100, "lwt", 0L)
  reference <- glm(low ~ lwt + age, binomial, MASS::birthwt, control = tight)
  expect_equal(sum(fitted(fit)), 59)
  expect_equal(fitted(fit), fitted(reference), ignore_attr = TRUE)
  expect_identical(confint(fit), intervals)
  expect_equal(sandwich::vcovHC(fit), sandwich::vcovHC(reference), tolerance = 1e-5)
})

test_that("other data that are changed in place give an error that names them", {
  skip_if_not_installed("data.table")
  frame <- simulate_logit(200, 2)
  saved <- unserialize(serialize(gpu_logit_fit(y ~ ., frame), NULL))
  fit <- gpu_logit_fit(y ~ ., frame)
  data.table::set(frame, 7L, "x2", 0)
  expect_input_error(fitted(fit), "changed in place")
  expect_input_error(confint(fit), "`x2`")
  expect_input_error(model.frame(fit), "`x2`")
  expect_equal(sum(fitted(saved)), sum(frame$y))

  x <- matrix(rnorm(40000), ncol = 2)
  y <- rbinom(20000, 1, 0.5)
  fit <- gpu_logit_fit(x, y)
  data.table::setorderv(data.table::setDT(list(y = y)), "y")
  expect_input_error(fitted(fit), "`y`")
})

test_that("the AIC is not computed from a response that has been changed in place", {
  skip_if_not_installed("data.table")
  frame <- data.frame(x = 1:6, y = c(2, 0, 3, 5, 4, 9))
  fit <- gpu_glm(y ~ x, poisson, frame)
  data.table::set(frame, 2L, "y", 7)
  expect_input_error(summary(fit), "`y`")
})

test_on_devices("a fit does not follow a device array that is changed in place", {
  skip_if_not_installed("data.table")
  x <- as.matrix(mtcars[c("wt", "hp")])
  given <- lapply(list(y = mtcars$mpg, weights = mtcars$gear, offset = mtcars$drat), gpu_array)
  fit <- gpu_glm_fit(x, given$y, weights = given$weights, offset = given$offset)
  for (name in names(given)) data.table::set(data.table::setDT(given), 1:3, name, 100)
  expect_identical(as.vector(given$y[1:3]), rep(100, 3))
  reference <- glm(mpg ~ wt + hp, gaussian, mtcars, gear, offset = drat)
  expect_equal(residuals(fit), residuals(reference))
})

test_that("a sparse matrix that is changed in place gives an error", {
  skip_if_not_installed("data.table")
  skip_if_not_installed("Matrix")
  x <- Matrix::Matrix(as.matrix(mtcars[c("vs", "am")]), sparse = TRUE)
  fit <- gpu_glm_fit(x, mtcars$mpg)
  data.table::set(data.table::setDT(list(entries = x@x)), 1L, "entries", 9)
  expect_input_error(fitted(fit), "`x`")
})

clustered_rows <- function() {
  set.seed(1)
  g <- rep(1:10, each = 6)
  data.frame(g, z = replace(runif(60), 2, NA), y = rnorm(10)[g] + rnorm(60), w = runif(60))
}

test_that("clusters are not taken from rows that have moved", {
  skip_if_not_installed("data.table")
  for (form in c(identity, data.table::as.data.table)) {
    for (formula in c(y ~ z, exp(y) ~ log(z), I(y > 9) ~ poly(w, degree))) {
      degree <- 2
      rows <- form(clustered_rows())
      fit <- gpu_glm(formula, data = rows)
      data.table::setorderv(rows, "z")
      expect_input_error(vcov(fit, cluster = ~g), "have changed since the fit")
    }
  }
  list2env(clustered_rows(), environment())
  fit <- gpu_glm(y ~ z)
  y <- rev(y)
  g <- rev(g)
  expect_input_error(vcov(fit, cluster = ~g), "`y`")
})

test_that("clusters come from the data as long as the rows are the fit's", {
  skip_if_not_installed("data.table")
  skip_if_not_installed("sandwich")
  rows <- clustered_rows()
  row.names(rows) <- paste0("r", 1:60)
  expect_clustered <- function(fit, reference, cluster = ~g) {
    expect_equal(vcov(fit, cluster = cluster), sandwich::vcovCL(reference, ~g, type = "HC0"))
  }
  fits <- list()
  for (degree in 1:2) fits[[degree]] <- gpu_glm(y ~ z + poly(w, degree), data = rows)
  expect_equal(
    vcov(fits[[1]], cluster = ~g), vcov(gpu_glm(y ~ z + poly(w, 1), data = rows), cluster = rows$g),
    ignore_attr = TRUE
  )
  for (chosen in list(rows$w > 0.2, -(3:9), c(1:50, 3), paste0("r", 60:2))) {
    reference <- glm(y ~ z, data = rows[chosen, ], weights = w)
    expect_clustered(gpu_glm(y ~ z, data = rows, weights = w, subset = chosen), reference)
  }
  table <- data.table::as.data.table(rows)
  fit <- gpu_glm(y ~ z, data = table)
  data.table::set(table, j = "firm", value = letters[rows$g])
  expect_clustered(fit, glm(y ~ z, data = rows), ~firm)
})
