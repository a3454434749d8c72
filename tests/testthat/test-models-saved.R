# Whether the saved form of `x` has any of these doubles.
holds <- function(x, values) {
  bytes <- serialize(x, NULL)
  is_there <- function(value) {
    length(grepRaw(writeBin(value, raw(), endian = "big"), bytes, fixed = TRUE)) > 0
  }
  any(vapply(values, is_there, NA))
}

reopened <- function(x) {
  unserialize(serialize(x, NULL))
}

private_rows <- function() {
  set.seed(1)
  rows <- data.frame(secret = runif(300), f = sample(letters[1:3], 300, TRUE), w = runif(300))
  rows$y <- replace(rpois(300, exp(rows$secret + rnorm(300) / 2)), 5, NA)
  rows
}

# As in a script, it brings no environment with it.
top_formula <- as.formula("y ~ secret + f", globalenv())

stripped <- function(fit) {
  fit[c(
    "data", "residuals", "fitted.values", "effects", "linear.predictors", "weights", "prior.weights"
  )] <- NULL
  fit$qr$qr <- NULL
  fit
}

test_that("the search of saved bytes finds what is there", {
  rows <- private_rows()
  expect_true(holds(glm(top_formula, poisson, rows), rows$secret[[1]]))
  expect_false(holds(summary(glm(top_formula, poisson, rows)), rows$secret))
})

test_on_devices("what is computed from a fit holds none of its rows", {
  rows <- private_rows()
  for (family in list(poisson(), quasipoisson(), gpu_negbin())) {
    fit <- gpu_glm(top_formula, family, rows)
    read <- gpu_glm(top_formula, family, rows)
    expect_length(read$R, 16)
    results <- list(
      summary(fit), summary(fit)$cov.scaled, summary(read), anova(fit), drop1(fit), vcov(fit),
      logLik(fit), gpu_effects(fit), family(fit), fit$origin, read$origin,
      unclass(fit)[c("R", "residuals", "aic")], fit$qr$qraux, residuals(fit), confint(fit)
    )
    expect_identical(which(vapply(results, holds, NA, rows$secret[1:4])), integer())
  }
  posterior <- gpu_glm(top_formula, poisson, rows, method = "bayes", seed = 1)
  results <- list(summary(posterior), gpu_effects(posterior), posterior$origin)
  expect_identical(which(vapply(results, holds, NA, rows$secret[1:4])), integer())
})

test_on_devices("a fit that is stripped as a glm is holds none of its rows, and still predicts", {
  rows <- private_rows()[-5, ]
  x <- cbind(secret = rows$secret)
  for (family in list(poisson(), gpu_negbin())) {
    fits <- list(
      gpu_glm(top_formula, family, rows, model = FALSE, y = FALSE),
      gpu_glm(top_formula, family, rows, model = FALSE, y = FALSE, sparse = TRUE),
      `[[<-`(gpu_glm_fit(x, rows$y, family), "y", NULL)
    )
    for (fit in fits) {
      small <- if (isTRUE(fit$sparse)) stripped(unclass(fit)) else stripped(fit)
      class(small) <- class(fit)
      expect_false(holds(small, rows$secret[1:4]))
      small <- reopened(small)
      newdata <- if (is.null(fit$terms)) x else rows
      expect_equal(predict(small, newdata, se.fit = TRUE), predict(fit, newdata, se.fit = TRUE))
      expect_equal(coef(summary(small)), coef(summary(fit)))
      expect_input_error(hatvalues(small), "saved without")
    }
  }
})

test_that("a saved decomposition holds neither the response nor the formula's environment", {
  rows <- private_rows()
  fit <- gpu_glm(secret ~ f, data = rows)
  expect_true(holds(fit$terms, rows$w))
  expect_false(holds(fit$qr, c(rows$secret, rows$w)))
})

test_on_devices("a saved fit finds its rows in any element that has them", {
  rows <- private_rows()
  reference <- glm(top_formula, poisson, rows, w, control = tight)
  for (kept in c("model", "data", "qr")) {
    fit <- gpu_glm(top_formula, poisson, rows, w)
    fit[setdiff(c("model", "data"), kept)] <- NULL
    if (kept != "qr") {
      fit$qr$qr <- NULL
      expect_equal(hatvalues(reopened(fit)), hatvalues(reference), tolerance = 1e-6)
    }
    expect_equal(reopened(fit)$R, reference$R, tolerance = 1e-6)
    expect_equal(reopened(fit)$qr$qraux, reference$qr$qraux, tolerance = 1e-6)
  }
  expect_equal(reopened(fit$qr)$qr, reference$qr$qr, tolerance = 1e-6)

  fit <- gpu_glm(top_formula, poisson, rows, model = FALSE)
  fit$qr$qr <- NULL
  fit$data$secret <- rev(rows$secret)
  expect_input_error(hatvalues(reopened(fit)), "saved without")

  posterior <- suppressWarnings(gpu_glm(
    y ~ secret + (1 | f), poisson, rows, model = FALSE, method = "nuts", warmup = 50, draws = 10
  ))
  expect_equal(fitted(reopened(posterior)), fitted(posterior))
})

test_that("saving and str() never expand a design", {
  rows <- data.frame(y = rnorm(4000), f = gl(100, 40))
  fit <- gpu_glm(as.formula("y ~ f", globalenv()), data = rows, device = "cpu")
  expect_output(str(fit), "qr +: num \\[1:4000, 1:100\\] \\(computed when it is read\\)")
  expect_true(cpp_is_unread(.subset2(fit, "residuals")))
  # One decomposition gives this and the expanded `qr`, which the origin then keeps.
  expect_length(fit$R, 100^2)
  fit$R <- NULL
  expect_lt(length(serialize(fit, NULL)), 4000 * 100 * 8 / 3)
  expect_true(cpp_is_unread(fit$qr$qr))
})

test_that("a fit whose data were changed in place can still be saved", {
  skip_if_not_installed("data.table")
  rows <- private_rows()[-5, ]
  fit <- gpu_glm(top_formula, poisson, rows)
  data.table::set(rows, 1L, "secret", 0)
  expect_identical(coef(reopened(fit)), coef(fit))
  expect_input_error(fitted(reopened(fit)), "still has them")
})

test_on_devices("a saved fit gives up its vectors in an R without gpubase", {
  rows <- private_rows()
  fit <- gpu_glm(top_formula, poisson, rows, w, offset = w)
  file <- withr::local_tempfile()
  saveRDS(list(fit = fit, summary = summary(fit)), file)
  vectors <- c(row_elements, "offset", "aic")
  parts <- c("cov.scaled", "cov.unscaled", "deviance.resid")
  found <- without_gpubase(function(file, vectors, parts) {
    saved <- suppressWarnings(readRDS(file))
    c(unclass(saved$fit)[vectors], unclass(saved$summary)[parts])
  }, file, vectors, parts)
  reference <- glm(top_formula, poisson, rows, w, offset = w, control = tight)
  expect_equal(found, c(reference[vectors], summary(reference)[parts]), tolerance = 1e-6)
})
