families <- c("gaussian", "binomial", "poisson")

test_on_devices("tall, wide and sparse paths meet the KKT conditions, and are glmnet's", {
  skip_if_not_installed("glmnet")
  set.seed(1)
  shapes <- list(tall = lasso_data(200, 8), wide = lasso_data(48, 70), sparse = lasso_data(200, 12))
  shapes$sparse$x <- Matrix::Matrix(shapes$sparse$x * (runif(2400) < c(0.1, 0.3)), sparse = TRUE)
  for (d in shapes) {
    for (family in if (device == "cpu") families else families[1:2]) {
      y <- d[[family]]
      fit <- gpu_lasso(
        d$x, y, family, 0.7, weights = d$weights, offset = d$offset, foldid = d$folds, nlambda = 12,
        device = device
      )
      expect_lt(kkt_violation(fit, d$x, y, d$weights, d$offset), 1.01 * fit$tolerance)
      # A wide solution is less well determined by its conditions.
      expect_like_glmnet(
        fit, d$x, y, weights = d$weights, offset = d$offset, foldid = d$folds,
        tolerance = if (ncol(d$x) > nrow(d$x)) 1e-4 else 1e-5
      )
      expect_identical(fit$device, if (cpp_has_doubles(device)) device else "cpu")
    }
  }
})

test_that("the sequence of lambdas and its early end are glmnet's, under each option", {
  skip_if_not_installed("glmnet")
  set.seed(2)
  d <- lasso_data(150, 6)
  options <- list(
    list(), list(alpha = 0), list(standardize = FALSE), list(intercept = FALSE, alpha = 0.5),
    list(penalty.factor = c(0, 2, Inf, 1, 1, 3)), list(nlambda = 30, lambda.min.ratio = 0.05)
  )
  for (family in families) {
    for (given in options) {
      fit <- do.call(gpu_lasso, c(list(d$x, d[[family]], family, nfolds = 0), given))
      reference <- do.call(glmnet::glmnet, c(list(d$x, d[[family]], family, thresh = 1e-14), given))
      expect_equal(fit$lambda, reference$lambda, tolerance = 1e-6)
      # glmnet's first ridge has the slopes 0, which is no solution at its lambda.
      s <- c(fit$lambda[-1], mean(fit$lambda[2:3]))
      expect_equal(
        coef(fit, s), as.matrix(coef(reference, s)), tolerance = 1e-5, ignore_attr = TRUE
      )
      expect_equal(fit$nulldev, reference$nulldev)
    }
  }
})

test_that("the folds after a seed, and every measure, are glmnet's", {
  skip_if_not_installed("glmnet")
  set.seed(3)
  d <- lasso_data(120, 5)
  d$counts <- cbind(1 + rpois(120, 1), 3 * d$binomial)
  cases <- list(
    list("gaussian", "mae", 5), list("gaussian", "mse", 60), list("poisson", "mse", 5),
    list("binomial", "class", 5), list("binomial", "auc", 5), list("binomial", "mse", 5),
    list("binomial", "mae", 5), list("binomial", "deviance", 5, y = "counts")
  )
  for (case in cases) {
    y <- d[[case$y %||% case[[1]]]]
    # Beyond the first lambda no two rows have the same predictor.
    lambda <- 0.1 / 2^(0:5)
    set.seed(4)
    fit <- gpu_lasso(
      d$x, y, case[[1]], type.measure = case[[2]], nfolds = case[[3]], lambda = lambda
    )
    set.seed(4)
    expect_like_glmnet(fit, d$x, y, type.measure = case[[2]], nfolds = case[[3]])
  }
})

test_that("constant and repeated columns, and separation, leave a solution", {
  set.seed(5)
  for (d in list(lasso_data(90, 5), lasso_data(40, 60))) {
    x <- cbind(d$x, 7, d$x[, 1], seq_len(nrow(d$x)) == 1)
    d$separated <- as.double(x[, 2] > median(x[, 2]))
    for (name in c(families, "separated")) {
      fit <- gpu_lasso(
        x, d[[name]], if (name == "separated") "binomial" else name, foldid = d$folds
      )
      expect_lt(kkt_violation(fit, x, d[[name]]), 1.01 * fit$tolerance)
      expect_true(fit$converged && all(coef(fit, fit$lambda)[ncol(d$x) + 2, ] == 0))
    }
  }
  expect_warning(
    gpu_lasso(x[, 1:3], d$separated, "binomial", lambda = c(0.1, 0), nfolds = 0),
    class = "gpubase_separation_warning"
  )
  rare <- cbind(d$x[, 1:3], rare = d$binomial * (seq_len(40) <= 12))
  expect_warning(
    gpu_lasso(rare, d$binomial, "binomial", penalty.factor = c(rare = 0), nfolds = 0),
    class = "gpubase_separation_warning"
  )
})

test_on_devices("columns far from 0 give the path of near ones, dense or sparse", {
  set.seed(9)
  for (d in list(lasso_data(90, 5), lasso_data(40, 45))) {
    d$x <- round(d$x * 64) / 64
    path <- function(x, y, family) {
      fit <- gpu_lasso(x, y, family, foldid = d$folds, nlambda = 8, device = device)
      fit[c("lambda", "cvm", "slopes")]
    }
    far <- d$x + rep(c(1e8, 0, -1e7, rep(0, ncol(d$x) - 3)), each = nrow(d$x))
    for (x in list(far, Matrix::Matrix(far, sparse = TRUE))) {
      near <- path(d$x, d$gaussian, "gaussian")
      expect_equal(path(x, d$gaussian + 1e8, "gaussian"), near, tolerance = 1e-4)
      expect_equal(path(x, d$poisson, "poisson"), path(d$x, d$poisson, "poisson"), tolerance = 1e-4)
    }
  }
})

test_on_devices("tall data give the same path from a device, and past its memory", {
  skip_without_doubles(device)
  set.seed(6)
  d <- lasso_data(6000, 30)
  path <- function(x) {
    fit <- gpu_lasso(x, d$binomial, "binomial", foldid = d$folds, nlambda = 4, device = device)
    fit[c("a0", "cvm")]
  }
  whole <- path(gpu_array(d$x))
  withr::local_options(gpubase.memory_limit = 1.2e6)
  gc()
  expect_equal(path(d$x), whole, tolerance = 1e-6)
})

test_that("a fold with one class has no area, and a fit with one class is an error", {
  set.seed(7)
  d <- lasso_data(120, 4)
  y <- replace(d$binomial, d$folds == 1, 0)
  fit <- gpu_lasso(d$x, y, "binomial", foldid = d$folds, type.measure = "auc", lambda = 0.02)
  areas <- vapply(2:4, FUN.VALUE = 0, function(fold) {
    is_held <- d$folds == fold
    own <- gpu_lasso(d$x[!is_held, ], y[!is_held], "binomial", nfolds = 0, lambda = 0.02)
    eta <- predict(own, d$x[is_held, ])
    mean(outer(eta[y[is_held] == 1], eta[y[is_held] == 0], ">"))
  })
  expect_equal(fit$cvm, mean(areas))
  expect_input_error(gpu_lasso(d$x, d$folds == 2, "binomial", foldid = d$folds), "outside fold 2")
  expect_input_error(
    gpu_lasso(d$x, 3 * (d$folds == 1), foldid = d$folds), "constant outside fold 1"
  )
})

test_that("bad input is an error that names its place", {
  set.seed(8)
  d <- lasso_data(40, 50)
  y <- d$gaussian
  for (x in list(d$x[, 1:4], d$x, Matrix::Matrix(d$x, sparse = TRUE))) {
    x[7, 3] <- NA
    expect_input_error(gpu_lasso(x, y), "Column 3 of `x`, `V3`, must be finite, but row 7 is NA")
  }
  expect_input_error(gpu_lasso(d$x, replace(y, 5, NA)), "`y` must be finite, but row 5 is NA")
  expect_input_error(gpu_lasso(Ozone ~ Wind, airquality), "`Ozone` is missing in row 5")
  expect_input_error(gpu_lasso(d$x, y, "binomial"), "two different values")
  expect_input_error(gpu_lasso(d$x, -y, "poisson"), "not negative")
  expect_input_error(gpu_lasso(d$x, y, Gamma), "`family`")
  expect_input_error(gpu_lasso(d$x, y, relax = TRUE), "no argument `relax`")
  expect_input_error(gpu_lasso(d$x, y, nfolds = 2), "at least 3 folds")
  expect_input_error(gpu_lasso(d$x, y, alpha = 2), "`alpha`")
  expect_input_error(gpu_lasso(d$x, y, type.measure = "auc"), "`type.measure`")
  expect_input_error(gpu_lasso(d$x, y, penalty.factor = 1:2), "`penalty.factor`")
  expect_input_error(gpu_lasso(d$x, y, penalty.factor = c(age = 0)), "has `age`, but the columns")
  expect_input_error(gpu_lasso(d$x * 1e-200, y), "Rescale it")
  expect_input_error(gpu_lasso(d$x + 1e7, y, intercept = FALSE), "Centre it")
  expect_input_error(gpu_lasso(d$x, y * 1e200), "Rescale it")
  expect_input_error(gpu_lasso(d$x, rep(3, 40), "poisson"), "is constant")
  expect_input_error(gpu_lasso(d$x, y[-1]), "one value for each")
})
