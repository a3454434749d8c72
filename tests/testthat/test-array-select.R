test_on_devices("quantiles and greatest values of columns are those of a sort", {
  for (sides in list(c(1, 3), c(7, 1), c(300, 41), c(40001, 2))) {
    odd <- c(0, -Inf, Inf, 1e-30, -1e30, 2, 2, 2)
    x <- array(as_float(sample(c(rnorm(sides[[1]]), odd), prod(sides), TRUE)), sides)
    x[sides[[1]], 1] <- NaN
    sorted <- array(apply(x, 2, sort, na.last = TRUE), sides)
    for (type in if (cpp_has_doubles(device)) c("double", "float") else "float") {
      g <- gpu_array(x, type)
      for (rank in unique(c(1, sample(sides[[1]], 1), sides[[1]]))) {
        expect_identical(as.vector(cpp_select(g, sides[[1]], rank)), sorted[rank, ])
        count <- min(rank, 300)
        expect_identical(
          as.matrix(column_greatest(g, count)),
          sorted[sides[[1]] + 1 - seq_len(count), , drop = FALSE]
        )
      }
    }
  }
  x <- matrix(as_float(rexp(600)), 200)
  g <- gpu_array(x, type)
  expect_equal(as.vector(column_quantile(g, 0.3)), apply(x, 2, quantile, 0.3), tolerance = 1e-6)
  expect_input_error(column_greatest(g, 201), "do not match")
}, test_devices(doubles = FALSE))
