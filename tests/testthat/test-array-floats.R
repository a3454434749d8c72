# Quarters, whose sums and products floats hold exactly.
quarters <- function(...) {
  drop(array(sample(-12:12, prod(...), TRUE) / 4, c(...)))
}

test_in_floats("element-wise operations are right", {
  expect_as_in_r(x = quarters(1031), y = quarters(1031), k = 1:1031, type = "float", {
    x + y * x - 2
    abs(x) > y & !is.na(x)
    ifelse(x > 0, y, -y)
    pmax(x, y, 0.5)
    floor(x) + k
    k %/% 7L + k %% 3L
    as.integer(x)
  })
  expect_as_in_r(x = quarters(1031) + 3.25, type = "float", tolerance = 1e-5, floor = 1, {
    exp(-x^2 / 2) + log(x) * sqrt(x)
    plogis(x - 3) + pnorm(x - 3) + sin(x)
  })
})

test_in_floats("reductions and scans are right at lengths around the groups' and tiles' edges", {
  expect_identical(sum(gpu_array(1:10 + 0.5, "float")), 60)
  for (length in c(2, 255, 257, 4097, 300001)) {
    expect_as_in_r(x = quarters(length), type = "float", tolerance = 1e-5, floor = 1e-2, {
      sum(x)
      mean(x)
      var(x)
      range(x)
      sum(x > 0)
      any(x > 2.9)
      which.max(x)
      which(x > 2)
      cumsum(x)
      cummax(x)
    })
  }
})

test_in_floats("margins, transposes and subsets are right in tall and wide matrices", {
  for (shape in list(c(3, 5), c(1031, 19), c(19, 1031), c(70001, 2))) {
    expect_as_in_r(x = quarters(shape), type = "float", tolerance = 1e-5, floor = 1e-2, {
      rowSums(x)
      colMeans(x)
      max.col(x, "first")
      t(x)
      x[c(3, 1, 1), -1, drop = FALSE]
      x[x > 1]
      `[<-`(x, 2, , value = 9)
      rbind(x, x)
      sweep(x, 2, colSums(x))
    })
  }
})

test_in_floats("products and factorisations are right", {
  a <- quarters(131, 67)
  inputs <- list(a = a, b = quarters(67, 150), s = crossprod(a) + diag(67), tall = quarters(1e6, 2))
  with(inputs, expect_as_in_r(a = a, b = b, tall = tall, type = "float", {
    a %*% b
    a %*% b[, 1]
    tcrossprod(a)
    crossprod(tall > 0, tall)
  }))
  with(inputs, expect_as_in_r(a = a, b = b, s = s, type = "float", tolerance = 1e-4, floor = 1, {
    chol(s)
    solve(s, b)
    backsolve(chol(s), b)
    cor(a)
    as.vector(dist(a))
  }))
})

test_in_floats("sparse products are right", {
  skip_if_not_installed("Matrix")
  for (m in sparse_shapes()[c("tile_edges", "power_law", "banded")]) {
    for (columns in c(1, 5)) {
      dense <- matrix(whole_values(ncol(m) * columns), ncol = columns)
      expect_as_matrix(gpu_sparse(m, "float") %*% gpu_array(dense, "float"), m %*% dense)
    }
  }
})

test_in_floats("random floats are those of the CPU", {
  draws <- function(draw, device) {
    as.vector(withr::with_seed(7, draw(5001, type = "float", device = device)))
  }
  expect_identical(draws(gpu_runif, device), draws(gpu_runif, "cpu"))
  expect_within(draws(gpu_rnorm, device), draws(gpu_rnorm, "cpu"), 1e-4)
})

test_in_floats("whole numbers and logicals mix with R's doubles", {
  k <- matrix(sample(-9:9, 60, TRUE), 12)
  expect_as_in_r(x = quarters(12, 5), k = k, type = "float", tolerance = 1e-5, floor = 0.1, {
    ifelse(x > 0, 1, 0)
    ifelse(k > 0, 1:12 / 4, k)
    colSums(x > 0)
    rowMeans(k)
    (x > 0) * 0.5
    k / 4L + k^2L + exp(k / 9)
    x * (1:12 / 4)
    k > 2.999999999 | k == 1.000000001 | k <= -2.000000001
    cbind(k < 2.5, k >= 2.5, k != 2.5, 2.5 < k, 2.5 <= k, -2.5 > k, -2.5 >= k, k > NaN)
    cbind(k + 10000000L == 10000000.3, k + 10000000L < 10000000.3, k + 2147483630L < 2^31)
    as.numeric(k)
    c(mean(k), var(c(k)), sd(x > 0), prod(k[1:5] + 10L), max(k + 0.5))
    cumsum(k / 2)
    cumprod(k[1:5])
    c(k, 0.5, 1:2 / 4)
    cbind(k, 0.5, 1:12 / 2)
    `[<-`(k, 2:3, , value = c(0.5, 1.5))
    `[<-`(k, k > 0, value = 0.5)
    k[c(3, 1.5, NA, 7)]
    x[k[k > 0] + 1]
    pmax(k, 0.5, 1:12 / 4)
    round(k / 3, 1)
    pnorm(k / 4, 1:12 / 8)
    sweep(k, 2, 1:5 / 4)
    scale(k)
    outer(k[, 1], c(0.5, 2))
    diag(k[1, 1] * 0L + 3L)
    diag(k[, 1] / 2)
    crossprod(k)
    k %*% (1:5 / 4)
    cor(k, x > 0)
    cov(k, 1:12 / 4)
    as.vector(dist(k))
    norm(k, "F")
    chol(crossprod(k))
    solve(crossprod(k), 1:5 / 4)
    max.col(k + 0.001 * col(k))
  })
})

test_that("without doubles, what would be a double is a float, and no index is rounded", {
  seen <- in_new_r(env = shim_devices("f"), function() {
    gpu_device("opencl:0")
    x <- gpu_array(matrix(c(-1, 1, 2, 3), 2), "float")
    results <- list(ifelse(x > 0, 1, 0), colSums(x > 0), (x > 0) * 0.5, x * c(1, 2), x[1:2] > 0)
    long <- gpu_array(seq_len(2^24 + 9))
    far <- gpu_array(c(1L, 16777218L))
    list(
      types = vapply(results, gpubase:::element_type, ""),
      values = c(as.vector(long[far + 1L]), as.vector(rep(long, 1)[c(3, 2^24 + 1, 1)])),
      refusal = tryCatch(long[far + 1], gpubase_input_error = conditionMessage)
    )
  })
  expect_identical(seen$types, c(rep("float", 4), "logical"))
  expect_identical(seen$values, c(2L, 16777219L, 3L, 16777217L, 1L))
  expect_match(seen$refusal, "`i + 1L`", fixed = TRUE)
})
