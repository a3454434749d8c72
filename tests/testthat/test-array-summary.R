test_on_devices("summaries follow R, with and without na.rm", {
  names <- c("sum", "prod", "min", "max", "range", "any", "all", "mean", "sd")
  calls <- c(
    calls_to(names, x), calls_to(names, x, na.rm = TRUE),
    alist(
      var(c(x)), var(c(x), na.rm = TRUE), which.min(x), which.max(x), range(x, finite = TRUE),
      max(x, 7L, x), sum(x, 0.5)
    )
  )
  inputs <- list(
    c(a = 2, b = -1, c = 0, d = -1), c(1, NA, 3), c(NaN, 2, Inf), c(-Inf, -Inf), c(1L, NA, -4L, 0L),
    c(TRUE, NA), c(FALSE, NA), NA_real_, integer(), matrix(runif(70002, 0.99, 1.01), 2),
    rep(.Machine$integer.max, 2)
  )
  for (x in inputs) expect_as_in_r(calls = calls, x = x, tolerance = 1e-12)
  expect_same(max(gpu_array(c(NaN, NA))), NA_real_)
  expect_identical(mean(gpu_array(rep(0.1, 1001))), 0.1)
  expect_identical(mean(gpu_array(c(1e308, 1e308))), 1e308)
  expect_equal(prod(gpu_array(rep(c(1e300, 1e-300), each = 9))), 1)
})

test_on_devices("which() follows R", {
  calls <- alist(
    which(x), which(x, arr.ind = TRUE), which(x, TRUE, FALSE), which(x & FALSE), which(x + 1)
  )
  inputs <- list(
    c(a = TRUE, b = NA, c = FALSE, d = TRUE), named_matrix(c(TRUE, NA, TRUE), 3)[, c(1, 1)],
    logical(),
    array(runif(2e5) < 0.3, c(50, 40, 100))
  )
  for (x in inputs) expect_as_in_r(calls = calls, x = x)
})

test_on_devices("margins follow R in tall, wide and square shapes", {
  names <- c("rowSums", "colSums", "rowMeans", "colMeans")
  calls <- c(calls_to(names, x), calls_to(names, x, na.rm = TRUE))
  shapes <- list(c(1, 1), c(70001, 3), c(3, 70001), c(257, 301), c(1100, 1030), c(100, 9), c(0, 2))
  for (sides in shapes) {
    x <- array(runif(prod(sides)), sides)
    x[seq_along(x) %% 1000 == 7] <- NA
    expect_as_in_r(calls = calls, x = x)
  }
  expect_as_in_r(calls = calls, x = named_matrix(c(1:4, NA, NA), 2))
  expect_as_in_r({
    rowSums(x, dims = 2)
    colMeans(x)
    colSums(x, dims = 2)
    rowSums(x, dims = 3)
    rowSums(c(x))
  }, x = unclass(HairEyeColor)[, , ] + array(0, dim(HairEyeColor)))
})

test_on_devices("a sum may overflow on the way to its result", {
  vast <- 2^1023
  for (pairs in c(1, 40000)) {
    row <- c(rep(c(vast, -vast), each = 2 * pairs), vast)
    x <- gpu_array(rbind(row, vast, c(row[-1], -Inf), c(row[-1], NA), deparse.level = 0))
    expect_same(as.vector(rowSums(x)), c(vast, Inf, -Inf, NA))
    expect_same(as.vector(colMeans(t(x))), c(vast / length(row), vast, -Inf, NA), 1e-13)
    expect_identical(as.vector(cumsum(x[1, ]))[c(2, length(row))], c(Inf, vast))
  }
  means <- gpu_accelerate(tapply)(gpu_array(c(vast, vast, 1)), c(1, 1, 2), mean)
  expect_identical(as.vector(means), c(vast, 1))
})

test_on_devices("a NaN that a sum or product makes is not removed as missing", {
  expect_as_in_r(x = c(Inf, NA, -Inf, 0), {
    is.nan(sum(x, 1, na.rm = TRUE))
    is.nan(prod(x, na.rm = TRUE))
  })
})

test_on_devices("max.col() follows R", {
  x <- rbind(matrix(sample(5, 600, TRUE) + 0, ncol = 6), c(1, NA, 3, 4, 5, 6))
  expect_as_in_r({
    max.col(x, "first")
    max.col(x, "last")
    max.col(x + col(matrix(0, 101, 6)) / 100)
  }, x = x)
  picks <- as.vector(max.col(gpu_array(matrix(c(2, 1, 2, 2), 3000, 4, TRUE))))
  expect_setequal(picks, c(1, 3, 4))
  expect_gt(chisq.test(table(picks))$p.value, 0.001)
})

test_on_devices("sweep(), scale() and outer() follow R", {
  expect_as_in_r({
    sweep(x, 2, colMeans(x))
    sweep(x, "r", y, "/")
    sweep(x, 2:1, t(x), function(a, b, k) a + k * b, k = 2)
    sweep(x, 2, y)
    sweep(matrix(1:6, 3), 1, y)
    scale(x)
    scale(x, FALSE)
    scale(x, 1:4, FALSE)
    scale(x, scale = y)
    scale(y)
    attr(scale(x), "scaled:center")
    outer(y, y)
    outer(1:2, x, "+")
    outer(y, 1:4, function(a, b) pmin(a, b))
  }, x = named_matrix(c(sqrt(1:11), NA), 3), y = c(a = 1L, b = 2L, c = 4L), floor = 1)
})

test_on_devices("cov() and cor() follow R", {
  x <- named_matrix(1e6 + rnorm(100), 20)
  uses <- c("everything", "complete.obs", "pairwise", "na.or.complete", "all.obs")
  calls <- unlist(lapply(uses, function(use) {
    lapply(alist(cov(x), cor(x), cor(x, y), cov(y, x), cor(x[, 2], y)), `[[<-`, "use", use)
  }))
  calls <- c(calls, alist(var(x), var(x, y, na.rm = TRUE), cor(y), cor(x, y[-1])))
  for (x in list(x, replace(x, c(3, 25, 26), NA), replace(x, 41:60, 0.1), x[1, , drop = FALSE])) {
    expect_as_in_r(calls = calls, x = x, y = rnorm(nrow(x)), tolerance = 1e-9, floor = 1)
  }
  # What is dropped from a pair must leave no trace in it.
  expect_as_in_r(calls = calls[11:12], x = cbind(c(1e8, 1, 2, 4), c(NA, 1:3), c(Inf, 5, 2, 2)))
  for (size in c(1e-200, 1e155)) {
    v <- c(3, 1, 2, 5)
    expect_equal(cor(gpu_array(v * size), v^2), cor(v, v^2))
    expect_equal(cor(gpu_array(c(v * size, NA)), c(v^2, 1), "pairwise"), cor(v, v^2))
  }
  expect_as_in_r(cor(x), x = matrix(rnorm(3e5), ncol = 150), floor = 1)
})

test_on_devices("distances are a vector to the functions that do not call as.matrix()", {
  expect_as_in_r(x = cbind(1:4), y = cbind(c(1, 7, 2, 4)), {
    cor(dist(x), dist(y))
    crossprod(dist(y))
    solve(diag(6) * 2, dist(y))
  })
})

test_on_devices("dist() follows R", {
  methods <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
  calls <- lapply(methods, function(method) call("dist", quote(x), method, p = 3))
  x <- named_matrix(sample(-2:3, 80, TRUE) / 2, 20)
  for (x in list(x, replace(x, c(1, 2, 21, 41, 61), NA), x[, 1], x[1, , drop = FALSE])) {
    expect_as_in_r(calls = calls, x = x)
  }
  expect_identical(as.matrix(dist(gpu_array(rbind(0, 3:4)))), as.matrix(dist(rbind(0, 3:4))))
})
