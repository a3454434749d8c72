test_on_devices("sort(), order() and rank() treat ties, missing values and names as R does", {
  x <- setNames(c(special_doubles, -0, 2, NaN, NA, 0.5), letters[1:21])
  for (values in list(
    x, c(special_integers, -.Machine$integer.max, 2L, NA), c(TRUE, NA, FALSE, TRUE)
  )) {
    expect_accelerated(x = values, {
      sort(x)
      sort(x, TRUE, na.last = FALSE)
      sort(unname(x), na.last = TRUE)
      order(x, decreasing = TRUE)
      order(x, na.last = FALSE)
      order(x, na.last = NA)
      rank(x)
      rank(x, "keep", "min")
      rank(x, FALSE, "max")
      rank(x, NA, "first")
      rank(x, ties.method = "last")
      (function() {
        set.seed(2)
        rank(x, ties.method = "random")
      })()
    })
  }
  expect_accelerated(
    a = sample(c(1:3, NA), 50, TRUE),
    b = round(rnorm(50)),
    f = gl(2, 1, 50),
    e = numeric(),
    resident = c("a", "b", "e"),
    {
      order(a, b)
      order(f, -b, a, decreasing = c(TRUE, FALSE, TRUE))
      order(a, b, na.last = NA)
      sort(b, partial = 7)[7]
      sort(e)
      order(e)
      rank(e)
      sort(b, NA)
    }
  )
})

test_in_floats("long vectors of every kind sort stably, in both directions", {
  count <- 150001
  kinds <- list(
    normal = rnorm(count), ties = round(rnorm(count), 1), whole = sample(1e6, count, TRUE) - 5e5,
    clustered = c(1e9 + runif(count), -1, NA), sorted = seq_len(count) / 7,
    constant = rep(2.5, 3000), missing = rep(NA_real_, 3000), wide = rcauchy(5000)^15,
    extremes = sample(c(-2, 2, NA), 3000, TRUE),
    integers = c(sample(2^31 - 1, count) * c(-1L, 1L, NA)[seq_len(count) %% 3 + 1]),
    few = sample(3L, count, TRUE)
  )
  order_there <- device_version("order")
  for (type in c("float", if (cpp_has_doubles(device)) "double")) {
    for (name in names(kinds)) {
      x <- gpu_array(kinds[[name]], if (is.double(kinds[[name]])) type)
      values <- as.vector(x)
      expect_identical(as.vector(sort(x)), sort(values), label = name)
      expect_identical(
        as.vector(order_there(x, decreasing = TRUE, na.last = FALSE)),
        order(values, decreasing = TRUE, na.last = FALSE), label = name
      )
    }
  }
})

test_on_devices("a quantile next to a step is rounded as this version of R rounds it", {
  calls <- lapply(1:3, function(type) call("quantile", quote(x), 0:100 / 100, type = type))
  for (count in c(25, 50, 100)) expect_as_in_r(x = rnorm(count), calls = calls)
  expect_as_in_r(quantile(x, 0:100 / 100, type = 1, fuzz = 0), x = rnorm(100))
})

test_on_devices("quantiles of all nine types, and what is made of them, are R's", {
  probs <- c(0, 0.1, 0.25, 1 / 3, 0.5, 0.99, 1)
  for (x in list(c(rnorm(11), Inf, NA), c(5L, 1L, 2L, 2L, 9L, NA, 4L), 3, c(TRUE, FALSE, TRUE))) {
    expect_as_in_r(
      x = x,
      calls = lapply(1:9, function(type) call("quantile", quote(x), probs, TRUE, type = type))
    )
    expect_as_in_r(x = x, {
      quantile(x)
      quantile(x, 2, na.rm = TRUE)
      median(x)
      median(x, TRUE)
      median(x[-1], TRUE)
      IQR(x, TRUE)
      mad(x, na.rm = TRUE)
      mean(x, 0.2)
      mean(x, 0.2, TRUE)
      mean(x, 0.5, TRUE)
      summary(x)
      summary(x, digits = 2)
    })
  }
})

test_in_floats("selection in a long vector finds the order statistics", {
  count <- 4e5
  kinds <- list(
    c(rnorm(count), NA), round(rnorm(count)), sort(rexp(count)), sample(c(1:1000, NA), count, TRUE),
    c(rep(NA, count), 1:9), rep(c(-Inf, Inf), count)
  )
  for (values in kinds) {
    x <- gpu_array(values, if (is.double(values)) type_on_device(device))
    for (probs in list(0.5, c(0, 1e-4, 0.3, 1), 0:20 / 20)) {
      expect_identical(quantile(x, probs, TRUE), quantile(as.vector(x), probs, TRUE))
    }
  }
})

test_on_devices("Spearman's correlation is that of the ranks", {
  x <- named_matrix(round(rnorm(60), 1), 20)
  expect_as_in_r(x = x, y = replace(x, 3, NA), tolerance = 1e-12, {
    cor(x, method = "spearman")
    cor(x[, 1], y[, 1], use = "complete", method = "s")
    cov(x, y, method = "spearman")
    cor(y, use = "pairwise", method = "spearman")
  })
})

test_on_devices("sorting and selecting copy nothing large", {
  expect_stays_on_device(most = 14e4, inputs = list(x = gpu_rnorm(1e5)), alist(
    sort(x), order(x, -x), rank(x), median(x), quantile(x), mad(x), mean(x, 0.1), summary(x)
  ))
})
