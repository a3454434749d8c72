# Nothing here needs doubles on the device, so these tests also run on cards and drivers without
# them.
test_in_floats <- function(description, code) {
  test <- substitute(test_on_devices(description, code, devices = test_devices(doubles = FALSE)))
  eval(test, parent.frame())
}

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
