known_to_apply <- c(names(slice_summaries), names(slice_functions))

test_on_devices("apply() gives R's values, types and names for each function that it knows", {
  x <- named_matrix(round(rnorm(24), 1), 4)
  over <- function(margin, names, ...) {
    lapply(names, function(f) as.call(list(quote(apply), quote(x), margin, as.name(f), ...)))
  }
  numeric <- setdiff(known_to_apply, c("any", "all"))
  expect_accelerated(x = x, tolerance = 1e-12, floor = 1e-3, calls = over(1, numeric))
  expect_accelerated(
    x = unname(replace(x, 2:3, NA)),
    tolerance = 1e-12,
    floor = 1e-3,
    calls = c(
      over(2, numeric),
      over(2, c("sum", "mean", "max", "range", "var", "median", "quantile"), na.rm = TRUE)
    )
  )
  expect_accelerated(
    x = matrix(c(NA, sample(5L, 14, TRUE)), 3),
    calls = over(2, c("sum", "min", "median", "cumsum", "cummax", "which.min"))
  )
  expect_accelerated(
    x = matrix(c(NA, TRUE, NA, FALSE, TRUE, TRUE), 2),
    calls = c(over(2, c("any", "all")), over(2, "all", na.rm = TRUE))
  )
  expect_accelerated(
    x = x,
    cube = array(rnorm(24), 2:4, list(a = 1:2, b = NULL, c = letters[1:4])),
    {
      apply(cube, c(3, 1), sum)
      apply(cube, "a", "range")
      apply(cube, 2:3, cumsum)
      apply(x, 2, quantile, c(0.1, 0.7), type = 6)
      apply(x, 2, sort, decreasing = TRUE)
      apply(x, 2, rank, ties.method = "min")
      apply(x, 1, function(row) row[2:1])
      apply(x, 1, mean, trim = 0.2)
    }
  )
})

test_in_floats("long slices are scanned and sorted each by itself", {
  for (sides in list(c(3000, 3), c(70, 300))) {
    values <- array(sample(100, prod(sides), TRUE), sides)
    for (f in list(cumsum, sort, order)) {
      expect_identical(as.matrix(array_apply(gpu_array(values), 2, f, list())), apply(values, 2, f))
    }
  }
})

test_on_devices("matrices are made and weighed as in R", {
  x <- named_matrix(rnorm(30), 10)
  expect_accelerated(x = x, w = runif(10), tolerance = 1e-11, {
    matrix(x)
    matrix(w, ncol = 2, byrow = TRUE, dimnames = list(NULL, w[1:2]))
    matrix(w, 10, 3)
    array(w, c(2, 3, 4))
    sapply(c(a = 1, b = 2), function(k) x[, k])
    complete.cases(replace(x, 4, NA), w)
    p.adjust(w, "BH")
    as.matrix(dist(x))
    c(a = 1L, x[1, ], max(0, w), min(NA, w, na.rm = TRUE))
    mahalanobis(x, colMeans(x), cov(x))
    mahalanobis(x[1, ], FALSE, diag(3), TRUE)
    unlist(cov.wt(x))
    cov.wt(x * 1e100, w, TRUE, FALSE, "ML")$cor
    unlist(cov.wt(x, w, center = 1:3))
  })
})

test_on_devices("apply() with a known function copies nothing large", {
  calls <- lapply(setdiff(known_to_apply, c("any", "all")), function(f) {
    call("apply", quote(x), 2, f)
  })
  expect_stays_on_device(calls, list(x = gpu_rnorm(c(4, 2e4))))
})
