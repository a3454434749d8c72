test_on_devices("match(), unique() and duplicated() tell NA from NaN, and not 0 from -0", {
  for (x in list(c(special_doubles, -0, NaN, NA, 2), c(special_integers, 2L, NA))) {
    expect_accelerated(x = x, y = c(2, NaN, 0, 2), e = numeric(), {
      match(x, y)
      match(y, x, 0)
      match(c(NA, 3), x)
      match(x, e)
      x %in% 1:3
      base::match(y > 0, c(0, 1))
      base::match(y / 3, c(2 / 3 + 2e-16, 0))
      match(x, "2")
      unique(x)
      unique(x, fromLast = TRUE)
      unique(e)
      duplicated(x)
      rle(sort(x, na.last = TRUE))
      c(anyDuplicated(x), anyDuplicated(x, fromLast = TRUE), anyDuplicated(x[1:3]))
      unique(cbind(x > 0, TRUE))
      unique(cbind(x, x), FALSE, 2)
      rle(e)
      rle(setNames(y, letters[1:4]))
    })
  }
})

test_in_floats("a long hash table gives the first place of each value", {
  for (distinct in c(3, 1e3, 1e6)) {
    values <- sample(distinct, 1e5, TRUE) / 4
    x <- gpu_array(values, type_on_device(device))
    expect_identical(as.vector(array_match(x + 1, x)), match(values + 1, values))
  }
})

test_on_devices("findInterval(), cut() and hist() close their intervals as R does", {
  x <- c(round(rnorm(200), 1), -1, 0, 2, NA, Inf)
  flags <- expand.grid(rep(list(c(FALSE, TRUE)), 3))
  calls <- apply(flags, 1, function(flag) {
    as.call(c(alist(findInterval, x, c(-1, 0, 0, 2)), unname(flag)))
  })
  expect_accelerated(x = x, calls = calls)
  expect_accelerated(x = x, y = x[1:200], k = 1:9, {
    findInterval(c(0.5, 9), sort(y))
    findInterval(k, c(2.5, 7))
    cut(x, c(2, -1, 0))
    cut(x, -1:2, right = FALSE, include.lowest = TRUE, dig.lab = 1, ordered_result = TRUE)
    cut(x, -1:2, c("a", "b", "a"), TRUE)
    cut(y, 4, FALSE)
    cut(k, 4)
    cut(0 * k + 2, 3)
    cut(y, c(1, 1))
    hist(x, plot = FALSE)
    hist(y, seq(-4, 4, 0.1), right = FALSE, plot = FALSE)
    hist(y, "FD", plot = FALSE)
    hist(k, "Scott", plot = FALSE)
    hist(k, c(1, 5, 9), plot = FALSE)
    hist(k, 2:9, plot = FALSE)
  })
  withr::local_pdf(NULL)
  expect_identical(hist(gpu_array(x), 5, main = "A title")$counts, hist(x, 5, plot = FALSE)$counts)
})

test_on_devices("searching copies nothing large, and a cut is a true factor", {
  x <- gpu_rnorm(1e5)
  expect_stays_on_device(inputs = list(x = x), alist(
    unique(x), x %in% x[1:9], findInterval(x, 0:3), table(cut(x, 5)), hist(x, plot = FALSE)
  ))
  bins <- cut(x, -9:9)
  expect_identical(bins, cut(as.vector(x), -9:9))
  expect_identical(unserialize(serialize(cut(x, -9:9), NULL)), bins)
})

test_on_devices("R's own factor() and table() match whole numbers as they do plain ones", {
  expect_as_in_r(x = c(a = TRUE, b = FALSE, c = NA, d = TRUE), {
    factor(x)
    factor(x, levels = c(0, 1))
    factor(x, levels = c("TRUE", "FALSE"))
    factor(x * 100000L, levels = c(0, 1e5))
    factor(x + 0L, levels = unique(x + 0L))
    table(x, exclude = 1)
    table(cbind(x, x), exclude = 1)
    as.character(x)
  })
})
