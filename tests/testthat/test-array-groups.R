test_on_devices("rowsum() takes every kind of group, and gives R's labels", {
  expect_as_in_r(
    x = named_matrix(c(rnorm(21), NA, Inf, -Inf), 12),
    g = c(7L, 2L, 9L),
    k = c(.Machine$integer.max, 1:10, NA),
    f = factor(rep(c("c", "a"), 6), letters[1:3]),
    resident = c("x", "g", "k"),
    {
      rowsum(x, rep(g, 4))
      rowsum(x, rep(g, 4), FALSE, na.rm = TRUE)
      rowsum(x[, 1], rep(g / 2, 4))
      rowsum(x, f)
      rowsum(x, as.character(f))
      rowsum(x, rep(c(NA, 1e9L, -4L), 4))
      rowsum(k, rep(g, 4))
      rowsum(x, g)
    }
  )
})

test_in_floats("sums by group are exact to rounding, whatever the groups' sizes and scales", {
  type <- type_on_device(device)
  for (groups in c(1, 100, 3000)) {
    codes <- sample(groups, 7e4, TRUE, prob = seq_len(groups)^-1)
    x <- gpu_array(matrix(rnorm(14e4) * 10^(codes %% 40 - 20), ncol = 2), type)
    values <- as.matrix(x)
    sums <- as.matrix(rowsum(x, codes))
    gaps <- abs(sums - apply(values, 2, tapply, codes, sum)) / rowsum(abs(values), codes)
    expect_lt(max(gaps), 2 * epsilon_of(x))
    expect_identical(as.matrix(rowsum(x, gpu_array(codes))), sums)
    expect_identical(as.vector(array_tabulate(gpu_array(codes), NULL)), tabulate(codes))
    expect_identical(as.matrix(rowsum(gpu_array(codes - 50L), codes)), rowsum(codes - 50L, codes))
  }
})

test_on_devices("tables and factors have R's levels", {
  expect_accelerated(
    a = sample(c(0.5, 2, 10, NA, NaN), 60, TRUE),
    b = sample(c(3L, -1L, 8L), 60, TRUE),
    s = rep(c("y", "x"), 30),
    resident = c("a", "b"),
    {
      table(a)
      table(a, second = b > 0, s, useNA = "ifany")
      table(b, useNA = "always", dnn = "name")
      table(a, exclude = 2)
      table(factor(b, c(8, 1, 3), c("x", "y", "z")), b)
      factor(a)
      as.factor(b)
      factor(b, NULL)
      tabulate(b)
      tabulate(a, 3)
      proportions(matrix(b, 6), 1)
    }
  )
})

test_on_devices("tapply() and ave() give R's summaries by group", {
  summaries <- lapply(
    c("sum", "mean", "length", "min", "max", "median", "var", "sd", "range"), as.name
  )
  by_each <- function(call) {
    lapply(summaries, function(f) do.call(substitute, list(call, list(f = f))))
  }
  g <- c(sample(c(1:4, NA), 39, TRUE), 7L)
  for (x in list(c(NA, rnorm(39)), c(sample(9L, 39, TRUE), .Machine$integer.max))) {
    expect_accelerated(
      x = x,
      g = g,
      h = gl(2, 1, 40),
      resident = c("x", "g"),
      tolerance = 1e-12,
      calls = c(
        by_each(quote(unlist(tapply(x, g, f)))),
        by_each(quote(ave(x, g, FUN = f)))[1:7],
        alist(
          tapply(x, list(a = g, b = h), "mean", na.rm = TRUE),
          tapply(x, list(g, h), sum, default = 0L), tapply(x, h, sum),
          tapply(x, g, max, na.rm = TRUE), tapply(x, g), ave(x, g, h), ave(x)
        )
      )
    )
  }
})

test_on_devices("work by group copies nothing large", {
  x <- gpu_rnorm(1e5)
  expect_stays_on_device(
    inputs = list(x = x, g = as.integer(3 * x)),
    alist(
      rowsum(x, g), rowsum(x, g / 2), table(g, x > 0), tapply(x, factor(g), median), ave(x, g),
      tabulate(g)
    )
  )
})
