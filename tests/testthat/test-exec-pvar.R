pooled <- function(...) {
  samples <- Filter(function(x) length(x) > 1, lapply(list(...), as.double))
  freedom <- lengths(samples) - 1
  sum(freedom * vapply(samples, precise_var, 0)) / sum(freedom)
}

pvar_cases <- list(
  list(list(1e9 + c(1, 2, 3), 1e9 + c(2, 4, 6)), 2.5), list(list(5, c(1, 3)), 2),
  list(list(5, 7), NA_real_), list(list(numeric(), c(1, 3)), 2),
  list(list(numeric(), integer()), NA_real_), list(list(1:3, c(TRUE, FALSE), c(2, 2, 2)), 0.5),
  list(list(c(1, NA), 1:3), NA_real_), list(list(1:3, c(1, NaN)), NA_real_),
  list(list(c(1L, NA), 1:3), NA_real_), list(list(c(1, Inf), 1:3), NaN),
  list(list(rep(0.1, 5000), rep(1e300, 3)), 0), list(list(matrix(1:4, 2), 1:4), 5 / 3),
  list(list(rep(c(-1, 1), 50) * 2^511, c(-1, 1) * 2^511), 1.02 * 2^1022)
)

test_on_devices("pooled variances have their exact values, from the host and resident", {
  for (case in pvar_cases) {
    expect_same(do.call(gpu_pvar, case[[1]]), case[[2]], 1e-15)
    expect_same(do.call(gpu_pvar, lapply(case[[1]], gpu_array)), case[[2]], 1e-15)
  }
})

test_on_devices("a sample that na.rm empties adds no degree of freedom", {
  expect_same(gpu_pvar(c(NA, NaN), c(1, NA, 3), na.rm = TRUE), 2)
  expect_same(gpu_pvar(c(NA, 1), c(NA, 3L), na.rm = TRUE), NA_real_)
  mostly_missing <- replace(rep(NA, 1e5), c(5e4, 9e4), 1e9 + c(1, 3))
  expect_same(gpu_pvar(mostly_missing, 5, na.rm = TRUE), 2)
})

test_on_devices("large offsets and outliers cost no accuracy", {
  sorted <- seq(1e7 + 0.1, 1e7 + 0.3, length.out = 1001)
  expect_relative(gpu_pvar(sorted, sorted + 0.1), pooled(sorted, sorted + 0.1), 1e-12)
  noise <- round(rnorm(1e6) * 1024) / 1024
  expect_relative(gpu_pvar(1e12 + noise, noise - 1e11), precise_var(noise), 1e-13)
  outlier <- c(1e9, noise)
  expect_relative(gpu_pvar(outlier, 1), precise_var(outlier), 1e-13)
})

test_on_devices("random samples pool as in base R, with the same bits each time", {
  for (round in 1:8) {
    samples <- lapply(round(10^runif(sample(2:5, 1), 0.5, 6)), function(count) {
      switch(sample(3, 1),
        rnorm(count, rnorm(1, sd = 100), rexp(1)),
        rpois(count, 1000),
        runif(count) < 0.3
      )
    })
    result <- do.call(gpu_pvar, samples)
    expect_relative(result, do.call(pooled, samples), 1e-13)
    samples[[1]] <- gpu_array(samples[[1]])
    expect_identical(do.call(gpu_pvar, samples), result)
  }
  floats <- as_float(rnorm(1e5, 1000))
  expect_relative(gpu_pvar(gpu_array(floats, "float"), 1:1e7), pooled(floats, 1:1e7), 1e-13)
})

test_that("bad input to gpu_pvar() names the argument", {
  expect_input_error(gpu_pvar(1:3), "`y` is missing")
  expect_input_error(gpu_pvar(factor(1:3), 1:3), "`x`")
  expect_input_error(gpu_pvar(1:3, letters), "`y`")
  expect_input_error(gpu_pvar(1:3, 1:3, 1:3, list(1)), "`..2`")
  expect_input_error(gpu_pvar(1:3, 1:3, narm = TRUE), "`narm`")
  expect_input_error(gpu_pvar(1:3, 1:3, na.rm = "yes"), "`na.rm`")
})
