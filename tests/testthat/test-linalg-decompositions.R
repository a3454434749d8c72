# A matrix with these singular values.
with_singular_values <- function(rows, values) {
  basis <- function(rows) qr.Q(qr(matrix(rnorm(rows * length(values)), rows)))
  basis(rows) %*% (values * t(basis(length(values))))
}

expect_orthonormal <- function(q, tolerance) {
  testthat::expect_lt(max(abs(crossprod(q) - diag(ncol(q)))), tolerance)
}

# Until the test ends, the device splits all but tiny matrices itself.
local_small_cores <- function(frame = parent.frame()) {
  old <- is_for_lapack
  utils::assignInNamespace("is_for_lapack", function(x, ...) min(dim(x)) <= 8, "gpubase")
  withr::defer(utils::assignInNamespace("is_for_lapack", old, "gpubase"), frame)
}

test_on_devices("qr() gives R's own object, and its functions give R's results", {
  for (rows in c(9, 4, 3)) {
    expect_accelerated(
      x = named_matrix(rnorm(4 * rows), rows),
      y = setNames(rnorm(rows), 1:rows),
      tolerance = 1e-10,
      floor = 1,
      {
        unlist(qr(x))
        qr(x)$qr
        qr.Q(qr(x))
        qr.Q(qr(x), TRUE)
        qr.R(qr(x))
        qr.X(qr(x))
        qr.coef(qr(x), y)
        qr.qy(qr(x), y)
        qr.qty(qr(x), cbind(y, 1))
        qr.resid(qr(x), y)
        qr.fitted(qr(x), y, 2)
        qr.solve(x, y)
        base::qr.coef(qr(x), cbind(y))
      }
    )
  }
  expect_input_error(qr(gpu_array(cbind(1:3, NA))), "infinite or missing")
})

test_on_devices("a fit of many responses is R's, and a damaged decomposition is refused", {
  x <- matrix(rnorm(1e5), ncol = 50)
  expect_accelerated(x = x, y = matrix(rnorm(3e5), nrow(x)), tolerance = 1e-9, floor = 1, {
    lm.fit(x, y)[c("coefficients", "residuals", "effects")]
  })
  damaged <- qr(gpu_array(x[, 1:2]))
  damaged[c("rank", "qraux")] <- list(5, rep(1, 5))
  expect_error(gpu_accelerate(qr.qy(damaged, x[, 1])), class = "gpubase_error")
})

test_on_devices("qr() and lm.fit() find R's rank and pivots", {
  dummies <- diag(3)[rep(1:3, 20), ]
  v <- rnorm(60)
  x <- cbind(
    one = 1, a = dummies[, 1], zero = 0, b = dummies[, 2], c = dummies[, 3], v,
    near = v + 1e-9 * rnorm(60), far = 1e200 * (v + 1e-5 * rnorm(60))
  )
  expect_accelerated(x = x, y = v + rnorm(60), tolerance = 1e-8, floor = 1, {
    unlist(qr(x)[c("rank", "pivot")])
    qr(x, 1e-3)$rank
    qr(0 * x)$rank
    qr.X(qr(x))[, -8]
    qr.coef(qr(x), y)
    unlist(lm.fit(x, y, y / 2)[c(
      "coefficients", "residuals", "fitted.values", "rank", "df.residual"
    )])
    lm.fit(x[, 5:6], cbind(y, 2 * y))
    lm.fit(x[, 5:6], y)
    lm.wfit(x[, 5:6], y, exp(y), y / 2)
    lm.wfit(x[, 5:6], cbind(y, 2 * y), exp(y))
    lm.wfit(x, y, exp(y))$coefficients
    lm.wfit(x[, 5:6], y, pmax(y, 0))$fitted.values
  })
})

test_in_floats("qr() and svd() are backward stable at any condition", {
  local_small_cores()
  type <- type_on_device(device)
  spectra <- list(runif(30, 1, 2), 10^-(0:29 / 4), 10^-(0:29), rep(1:0, 15), rep(0, 30))
  for (values in spectra) {
    for (rows in c(30, 200)) {
      x <- gpu_array(with_singular_values(rows, values), type)
      tolerance <- 300 * epsilon_of(x)
      factors <- cholesky_qr(x)
      q <- as.matrix(times(factors$basis, factors$to_q))
      expect_orthonormal(q, tolerance)
      expect_lt(max(abs(q %*% as.matrix(factors$r) - as.matrix(x))), tolerance)
      found <- all_to_host(array_svd(x, NULL, NULL))
      expect_lt(max(abs(found$d - sort(values, TRUE))), tolerance)
      expect_orthonormal(found$u, tolerance)
      expect_orthonormal(found$v, tolerance)
      expect_lt(max(abs(found$u %*% (found$d * t(found$v)) - as.matrix(x))), tolerance)
    }
  }
})

test_in_floats("eigen() splits any spectrum", {
  local_small_cores()
  spectra <- list(rnorm(40), 2^-(1:40), c(-5, rep(1, 38), 7), rep(c(0, 3), 20), 1e6 + 1:40)
  for (values in spectra) {
    basis <- qr.Q(qr(matrix(rnorm(1600), 40)))
    x <- gpu_array(basis %*% (values * t(basis)), type_on_device(device))
    found <- all_to_host(array_eigen(x, TRUE, FALSE))
    tolerance <- 100 * epsilon_of(x)
    expect_lt(max(abs(found$values - sort(values, TRUE))), tolerance * max(abs(values)))
    expect_orthonormal(found$vectors, tolerance)
    rebuilt <- found$vectors %*% (found$values * t(found$vectors))
    expect_lt(max(abs(rebuilt - as.matrix(x))), tolerance * max(abs(values)))
  }
})

test_on_devices("a large square is decomposed on the device", {
  x <- matrix(rnorm(420^2), 420)
  there <- gpu_array(x)
  expect_equal(as.matrix(qr(there)$qr), qr(x)$qr, tolerance = 1e-9)
  found <- all_to_host(array_svd(there, NULL, NULL))
  expect_equal(found$d, svd(x)$d, tolerance = 1e-12)
  expect_equal(found$u %*% (found$d * t(found$v)), x, tolerance = 1e-12)
})

test_on_devices("svd(), eigen() and prcomp() give R's objects, up to signs", {
  expect_accelerated(x = named_matrix(rnorm(80), 20), tolerance = 1e-10, floor = 1, {
    lapply(svd(x), abs)
    lapply(svd(t(x), 2, 0), abs)
    dim(svd(x, 20)$u)
    svd(x[, 1])$d
    svd(x / 0)
    lapply(eigen(cov(x)), abs)
    eigen(x[1:4, ], TRUE, TRUE)
    eigen(x[1:4, ])
    lapply(prcomp(x), abs)
    lapply(prcomp(x, FALSE, scale. = TRUE, rank. = 2), abs)
    summary(prcomp(x, center = FALSE, tol = 0.8))$importance
    abs(predict(prcomp(t(x), rank. = 2), t(x)))
    prcomp(0 * x, scale. = TRUE)
  })
  expect_stays_on_device(
    inputs = list(x = gpu_rnorm(c(2e4, 4))),
    alist(
      qr.Q(qr(x)), lm.fit(x, x[, 1]^2), svd(x), prcomp(x, rank. = 2),
      mahalanobis(x, FALSE, cov.wt(x)$cov)
    )
  )
})
