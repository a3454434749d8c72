operators <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")

test_on_devices("operators follow R on every pair of special values", {
  for (values in list(special_doubles, special_integers)) {
    pairs <- expand.grid(x = values, y = values)
    # R takes the remainder of a huge quotient in long double, and may warn.
    pairs <- pairs[!abs(pairs$y) %in% 1e-9, ]
    expect_as_in_r(calls = calls_to(operators, x, y), x = pairs$x, y = pairs$y)
  }
  expect_as_in_r({
    -x
    +x
    !x
    x + y
    x & y
    x | y
    xor(x, y)
  }, x = rep(c(TRUE, FALSE, NA), 3), y = rep(c(TRUE, FALSE, NA), each = 3))
  expect_as_in_r({
    !x
    x & y
    x | y
    x < y
    x == 3
    x + y
    x & TRUE
  }, x = as.raw(c(0, 3, 255)), y = as.raw(c(7, 6, 5)))
})

test_on_devices("R's numbers mix in on either side, and keep their types", {
  expect_as_in_r({
    x + 1L
    x + 1
    2L - x
    x / 2L
    x / 3
    x^2
    x^0
    1^x
    x %/% -2L
    x > 1.5
    x * NA
    x + NULL
    x + "a"
    x * list(1)
  }, x = special_integers)
})

test_that("attributes and recycling follow R for every pair of shapes", {
  shapes <- list(
    2, c(a = 3), 1:3, c(a = 1, b = 2), 1:4, setNames(1:6, letters[1:6]), integer(), matrix(5),
    matrix(1:6, 3), named_matrix(6:1, 3), matrix(1:6, 2), matrix(0, 0, 3), array(1:6, 6, list(1:6)),
    structure(1:6, unit = "m", id = 1), structure(matrix(1:6, 3), unit = "s"), 1:12
  )
  old <- gpu_device("cpu")
  withr::defer(gpu_device(old))
  for (x in shapes) {
    for (y in shapes) {
      for (resident in list("x", "y", c("x", "y"))) {
        expect_as_in_r(calls = calls_to(c("-", "<"), x, y), x = x, y = y, resident = resident)
      }
    }
  }
})

test_on_devices("a vector is recycled down the columns", {
  expect_as_in_r(x + c(10, 20, 30), x = matrix(1:6, 3))
  expect_as_in_r(x * y, x = runif(70001), y = runif(1025))
})

test_on_devices("tests of elements agree with R, for floats too", {
  tests <- calls_to(c("is.na", "is.nan", "is.finite", "is.infinite", "anyNA"), x)
  for (type in c("double", "float")) {
    expect_as_in_r(calls = tests, x = matrix(special_doubles, 4), type = type)
  }
  expect_as_in_r(calls = tests, x = special_integers)
  x <- gpu_array(c(1, NA, NaN), "float")
  expect_same(as.vector(x * 2 + 1), c(3, NA, NaN))
})

test_on_devices("floats stay floats beside single numbers and integers", {
  x <- gpu_array(c(0.1, 3), "float")
  expect_identical(element_type(x * 0.1 + 1:2), "float")
  expect_identical(as.vector(x * 0.1), as_float(as_float(c(0.1, 3)) * as_float(0.1)))
  expect_identical(as.vector(x * c(0.1, 1)), as_float(c(0.1, 3)) * c(0.1, 1))
})

test_on_devices("conversions stay on the device", {
  conversions <- calls_to(paste0("as.", c("double", "integer", "logical", "raw")), x)
  expect_as_in_r(calls = conversions, x = matrix(c(special_doubles, 3e9, 255.5), 2))
  expect_as_in_r(calls = conversions, x = c(a = 1L, b = 0L))
  expect_s4_class(as.numeric(gpu_array(1:2)), "gpu_array")
})

random_expression <- function(depth) {
  pick <- function(choices) choices[[sample(length(choices), 1)]]
  if (depth == 0) {
    return(pick(c(lapply(rep(c("x", "y", "i", "l"), 2), as.name), 2, 3L, -0.5, list(c(1, NA, 4)))))
  }
  # These round alike everywhere, so a comparison later on cannot tip over.
  arities <- c(
    "+" = 2, "-" = 2, "*" = 2, "/" = 2, "<" = 2, "==" = 2, "&" = 2, "|" = 2, pmin = 2, pmax = 2,
    "-" = 1, "!" = 1, abs = 1, sqrt = 1, floor = 1, is.na = 1, ifelse = 3
  )
  chosen <- arities[sample(length(arities), 1)]
  operands <- lapply(seq_len(chosen), function(k) {
    random_expression(if (k == 1) depth - 1 else sample(depth, 1) - 1)
  })
  as.call(c(as.name(names(chosen)), operands))
}

test_on_devices("random expressions give R's values, types and shapes", {
  for (turn in seq_len(if (device == "cpu") 400 else 25)) {
    sides <- c(3, sample(c(1, 5, 700), 1), sample(2, 1))
    draw <- function(values) array(sample(values, prod(sides), TRUE), sides)
    expect_as_in_r(
      calls = list(random_expression(4)),
      x = draw(special_doubles), y = draw(round(rnorm(9), 1)), i = draw(special_integers),
      l = draw(c(TRUE, FALSE, NA)), tolerance = 0
    )
  }
})

test_on_devices("an empty result has the attributes that R gives it", {
  empty <- list(
    numeric(), c(a = 1)[0], structure(numeric(), unit = "m"), structure(matrix(0, 0, 2), unit = "m")
  )
  for (x in empty) {
    for (y in c(empty, list(1, c(a = 1), structure(1:2, unit = "s")))) {
      expect_as_in_r(calls = alist(x + y, y * x, x > y, y & x, x + 1), x = x, y = y)
    }
  }
})
