vector_indices <- list(
  2, 2:4, c(4, 1, 1), 0, -Inf, c(0, 2.7), 9, c(1, NA), -1, -6, -(1:2), c(-2, -5, 0, -9), c(-1, 2),
  integer(),
  TRUE, FALSE, NA, c(TRUE, FALSE), c(NA, TRUE, FALSE), rep(TRUE, 8), 6:8, matrix(c(2, 1, 3, 1), 2),
  cbind(c(1, NA, 0), 1:3), cbind(3, 1)
)
indexed <- list(
  1:6 / 2, setNames(1:6, letters[1:6]), named_matrix(1:6 / 2, 2),
  array(1:6, 6, list(k = letters[1:6]))
)
assigned <- function(target, value) {
  bquote(local({
    .(target) <- .(value)
    x
  }))
}

test_on_devices("one index reads and writes as in R, from R or from the device", {
  calls <- c(quote(x[i]), lapply(list(0L, c(10, 20)), assigned, target = quote(x[i])))
  for (x in indexed) {
    for (i in vector_indices) {
      expect_as_in_r(calls = calls, x = x, i = i, resident = "x")
      expect_as_in_r(calls = calls, x = x, i = i)
    }
  }
  others <- list("b", c("z", "a", "z", ""), factor(c("u", "v")), NULL, list(1), cbind("b", "C"))
  for (x in indexed[1:3]) {
    for (i in others) {
      expect_as_in_r(calls = calls, x = x, i = i, resident = "x")
    }
  }
})

test_on_devices("an index for each axis reads and writes as in R", {
  calls <- c(
    alist(x[i, ], x[, i], x[i, i], x[i, 2, drop = FALSE]),
    assigned(quote(x[i, ]), 0), assigned(quote(x[2:3, i]), quote(c(7, 8)))
  )
  x <- named_matrix(1:12 / 2, 3)
  for (i in list(2, c(3, 1, 3), -1, -2, c(TRUE, FALSE), c(1, NA), 0, 4, rep(TRUE, 4))) {
    expect_as_in_r(calls = calls, x = x, i = i, resident = "x")
    expect_as_in_r(calls = calls, x = x, i = i)
  }
  expect_as_in_r({
    x[]
    x[, ]
    x["b", c("D", "A")]
    x["z", ]
    x[1, 1, 1]
    y[, 2, ]
    y[2, , 3:4]
    y[1, 2, 3]
    y[, , 0]
    y[cbind(2, 1:3, 4)]
    drop(y[, 1, , drop = FALSE])
    `[<-`(y, 2, , -1, value = 1:9)
    `[<-`(y, value = 0:1)
    `[<-`(x, x > 2, value = NA)
    `[<-`(x, x > 2, value = -x[x > 2])
    `[<-`(x, 1, value = numeric())
  }, x = x, y = array(1:24, 2:4, list(NULL, letters[1:3], NULL)))
})

test_on_devices("long indices with repeats keep the last value", {
  expect_as_in_r({
    x[i]
    x[-i]
    x[x > 0.5]
    `[<-`(x, i, value = seq_along(i))
  }, x = runif(100003), i = sample(100003, 2e5, TRUE))
})

test_on_devices("[[ gives and takes one R value", {
  x <- gpu_array(named_matrix(1:6, 2))
  expect_identical(list(x[[3]], x[[2, 3]], x[["a", "B"]], x[[x[2]]]), list(3L, 6L, 3L, 2L))
  for (i in list(7, 1:2, "a")) expect_error(x[[i]], class = "gpubase_input_error")
  expect_as_in_r({
    `[[<-`(x, 2, value = 0.5)
    `[[<-`(x, 2, 3, value = 0L)
    `[[<-`(x, 8, value = 0L)
    `[[<-`(x, 1, value = 1:2)
  }, x = named_matrix(1:6, 2))
})

test_on_devices("changing a copy leaves the original alone", {
  source <- c(1, 2, 3)
  x <- gpu_array(source)
  pending <- x + source
  y <- x
  y[2] <- 0
  names(y) <- letters[1:3]
  source[1] <- 9
  expect_identical(
    lapply(list(x, pending, y), to_host), list(c(1, 2, 3), c(2, 4, 6), c(a = 1, b = 0, c = 3))
  )
})

test_on_devices("setters, head() and tail() follow R", {
  expect_as_in_r({
    `dim<-`(x, c(2, 2, 3))
    `dim<-`(x, NULL)
    `dim<-`(x, 5)
    `names<-`(x, 1:3)
    `dimnames<-`(x, list(NULL, 1:3))
    `dimnames<-`(x, list(1, 2))
    `colnames<-`(x, NULL)
    unname(x)
    structure(v, names = c("p", "q", "r"))[c("q", "a")]
    exp(structure(v, names = c("p", "q", "r")))
    `length<-`(x, 12)
    `length<-`(v, 5)
    `length<-`(x, 2)
    `diag<-`(x, 7:9)
    head(x, 2)
    head(x, c(-1, 2))
    tail(unname(x), 2)
    tail(v, -1)
    head(v, 2)
    rev(v)
    c(nrow(x), NCOL(v), is.matrix(x), is.array(v), is.numeric(v))
  }, x = structure(named_matrix(1:12, 4), unit = "m"), v = c(a = 1, b = 2, c = 3))
})

test_that("shapes and ranges of a huge array cost the host nothing", {
  huge <- as_type(counter(gpu_array(1, device = "cpu"), 2^36), "double")
  dim(huge) <- c(2^18, 2^18)
  colnames(huge) <- NULL
  huge[2:3, ] <- 0
  huge[-1] <- 1
  expect_identical(dim(huge), c(262144L, 262144L))
})

test_on_devices("an index of no columns picks nothing, and nothing can be assigned to nothing", {
  expect_as_in_r(x = c(1, 2), i = matrix(0L, 3, 0), {
    x[i]
    replace(x, i, 9)
    replace(x[0], TRUE, x[0])
    replace(x[0], TRUE, integer())
  })
  expect_accelerated(p.adjust(x, "BY", n = 3), x = numeric())
})

test_on_devices("the first 0 or NA in a row of an index matrix decides", {
  rows <- as.matrix(expand.grid(rep(list(c(NA, -1, 0, 0.5, 2, 4)), 2)))
  for (row in asplit(unname(rows), 1)) {
    expect_as_in_r({
      m[i]
      `[<-`(m, i, value = 0L)
    }, m = matrix(1:9, 3), i = rbind(c(3, 1), as.vector(row)))
  }
  expect_as_in_r(a[i], a = array(1:8, c(2, 2, 2)), i = rbind(c(1L, NA, 0L), c(0L, 9L, NA), 2L))
})

test_on_devices("assigning by name keeps what R keeps", {
  expect_as_in_r({
    `[[<-`(a, "b", value = 0L)
    `[[<-`(a, "c", value = 0L)
    `[[<-`(x, "b", value = 0L)
    names(`[<-`(x, c(k = "c"), value = 2))
  }, a = array(1:2, 2, list(c("a", "b"))), x = c(a = 1, b = 2))
  expect_error(`[[<-`(gpu_array(1:2), Inf, value = 0L), class = "gpubase_input_error")
})
