cars <- transform(mtcars, day = as.Date("2020-01-01") + 3 * hp, whole = as.integer(carb))
columns <- as.matrix(cars[c("wt", "hp", "am")])

estimates <- function(formula) {
  gpu_effects(gpu_glm(formula, data = cars))$estimate
}

expect_slopes <- function(effects, reference) {
  expected <- unname(coef(summary(reference))[-1, 1:2, drop = FALSE])
  testthat::expect_equal(cbind(effects$estimate, effects$std.error), expected, tolerance = 1e-6)
}

# Each has a formula, one whose coefficients in lm() are its effects, and its contrasts.
spellings <- list(
  list(mpg ~ I(wt - mean(wt)), mpg ~ wt, "dY/dX"),
  list(mpg ~ I(scale(wt) * 2), mpg ~ wt, "dY/dX"),
  list(mpg ~ scale(wt, TRUE, FALSE), mpg ~ wt, "dY/dX"),
  list(mpg ~ poly(wt, 2)[, 1], mpg ~ wt, "dY/dX"),
  list(mpg ~ sapply(wt, function(u) 3 * u), mpg ~ wt, "dY/dX"),
  list(mpg ~ wt + I(2 * wt), mpg ~ wt, "dY/dX"),
  list(mpg ~ I(day - min(day)), mpg ~ day, "dY/dX"),
  list(cars$mpg ~ cars$wt, mpg ~ wt, "dY/dX"),
  list(mpg ~ columns, mpg ~ wt + hp + am, c("dY/dX", "dY/dX", "1 - 0")),
  list(I(mpg / wt) ~ wt, I(mpg / wt) ~ wt, "dY/dX"),
  list(mpg ~ gl(2, 16), mpg ~ gl(2, 16), "2 - 1"),
  list(mpg ~ relevel(factor(cyl), "6"), mpg ~ factor(cyl), c("6 - 4", "8 - 4")),
  list(mpg ~ factor(cyl, labels = c("c", "b", "a")), mpg ~ factor(cyl), c("6 - 4", "8 - 4")),
  list(mpg ~ paste(cyl), mpg ~ factor(cyl), c("6 - 4", "8 - 4")),
  list(mpg ~ ifelse(cyl > 6, 1, 0), mpg ~ I(cyl > 6), "8 - [4, 6]"),
  list(mpg ~ factor(wt > 3), mpg ~ I(wt > 3), "[3.15, 5.424] - [1.513, 2.875]"),
  list(
    mpg ~ cut(wt, 3), mpg ~ cut(wt, 3),
    c("[2.875, 4.07] - [1.513, 2.78]", "[5.25, 5.424] - [1.513, 2.78]")
  )
)

test_on_devices("an effect does not depend on how the model is written", {
  for (case in spellings) {
    effects <- gpu_effects(gpu_glm(case[[1]], data = cars))
    expect_identical(effects$contrast, case[[3]], label = deparse1(case[[1]]))
    expect_slopes(effects, lm(case[[2]], cars))
  }
})

test_that("one column under two names is one variable", {
  b <- coef(lm(mpg ~ wt + I(wt^2), cars))
  formulas <- c(
    mpg ~ wt + I(cars$wt^2), mpg ~ cars[[6]] + I(cars$wt^2),
    mpg ~ columns[, 1] + I(columns[, "wt"]^2)
  )
  for (formula in formulas) expect_equal(estimates(formula), b[[2]] + 2 * b[[3]] * mean(cars$wt))
})

test_on_devices("a variable counts in a term that works row by row, however that is written", {
  v <- "wt"
  a <- 5
  own <- function(u) {
    wt <- u^2
    wt
  }
  b <- coef(glm(carb ~ wt + I(wt^2), poisson, cars))
  slope <- b[[2]] + 2 * b[[3]] * cars$wt
  expected <- mean(slope * exp(b[[1]] + b[[2]] * cars$wt + b[[3]] * cars$wt^2))
  terms <- c(
    "I(get('wt')^2)", "I(base::get(v)^2)", "eval(parse(text = 'wt^2'))", "I(eval(as.name(v))^2)",
    "eval(quote(wt^2))", "with(list(a = 2), wt^a)", "I({u <- wt * 2; u^2})", "own(wt)",
    "local({a <- 2; cars$wt^a})", "spline(1:6, (1:6)^2, xout = wt)$y", "I((a <- wt) * a)",
    "do.call('*', list(wt, wt))", "sapply(wt, function(wt) wt^2)",
    "apply(data.frame(wt, wt), 1, prod)"
  )
  for (term in terms) {
    fit <- gpu_glm(reformulate(c("wt", term), "carb"), poisson, cars)
    expect_equal(gpu_effects(fit)$estimate, expected, tolerance = 1e-6, label = term)
    again <- gpu_effects(fit, "wt", newdata = if (!grepl("cars", term)) cars)
    expect_equal(again$estimate, expected, tolerance = 1e-6, label = term)
  }
  heights <- c(1, 4, 2, 6, 3, 5)
  b <- coef(lm(mpg ~ approx(1:6, heights, wt)$y, cars))
  expected <- b[[2]] * mean(diff(heights)[floor(cars$wt)])
  expect_equal(estimates(mpg ~ approx(1:6, heights, wt)$y), expected)
  fit <- gpu_glm(mpg ~ get(v), data = cars)
  expect_identical(gpu_effects(fit)$term, "wt")
  v <- "hp"
  expect_input_error(gpu_effects(fit), "which no longer")
})

test_that("a term that may read a variable without showing it is named", {
  y <- cars$mpg
  wt <- cars$wt
  qsec <- cars$qsec
  z <- cars$drat
  id <- seq_along(y)
  square <- function() wt^2
  times <- function(u) u * wt
  nested <- function(u) u + square()
  at <- function(i) cars$wt[i]^2
  by_number <- function() cars[[6]]^2
  by_default <- function(u, other = wt) u * other
  each <- Vectorize(at)
  tools <- list(square = square)
  shape <- ~ I(wt^2)
  named <- c(
    "square()", "times(z)", "nested(z)", "at(id)", "by_number()", "each(id)", "sapply(id, at)",
    "sapply(id, function(i) wt[i]^2)", "do.call(\"square\", list())", "tools$square()",
    "model.matrix(shape)[, 2]", "by_default(z)"
  )
  found <- function() get("wt")^2
  unknown <- c("found()", "I(mget(\"wt\", inherits = TRUE)[[1]]^2)", "I(environment()$wt^2)")
  for (term in c(named, unknown)) {
    formula <- reformulate(c("wt", "qsec", term), "y")
    fit <- gpu_glm(formula)
    expect_input_error(gpu_effects(fit), paste0("`", term, "` may read it"))
    expect_input_error(gpu_effects(fit, "wt"), paste0("`", term, "` may read it"))
    if (term %in% setdiff(named, "by_number()")) {
      expect_equal(gpu_effects(fit, "qsec")$estimate, coef(lm(formula))[["qsec"]], label = term)
    }
  }
})

test_that("small jumps are refused where the fit magnifies them", {
  set.seed(1)
  rows <- data.frame(x = runif(200, 1, 5), z = runif(200))
  rows$y <- rpois(200, exp(0.3 * rows$x))
  terms <- c("round(x, 6)", "round(x, 8)", "signif(x, 9)", "round(x + z, 8)", "round(x * z, 8)")
  for (term in terms) {
    fit <- gpu_glm(reformulate(c("x * z", term), "y"), poisson, rows)
    expect_input_error(gpu_effects(fit, "x"), paste0("`", term, "` changes in jumps"))
  }
  effects <- gpu_effects(gpu_glm(y ~ scale(log(x + 1e5)), data = rows))
  expect_equal(effects$estimate, coef(lm(y ~ x, rows))[["x"]], tolerance = 1e-4)
})

test_on_devices("a polynomial of a variable far from zero has its effect", {
  u <- 600 * (1:32)^0.9
  for (x in list(as.POSIXct("2024-01-01", tz = "UTC") + u, 1e6 + cars$wt, 1e9 + cars$wt)) {
    rows <- data.frame(y = cars$mpg, x = x, near = as.numeric(x) - as.numeric(x)[[1]])
    b <- coef(lm(y ~ near + I(near^2), rows))
    for (formula in c(y ~ poly(x, 2), y ~ I(2 * poly(x, 2)))) {
      effects <- gpu_effects(gpu_glm(formula, data = rows))
      expect_relative(effects$estimate, b[[2]] + 2 * b[[3]] * mean(rows$near), 1e-6)
    }
  }
})

test_that("the offset changes with its variable, however it is given", {
  expected <- coef(lm(mpg ~ wt, cars, offset = wt^2))[["wt"]] + 2 * mean(cars$wt)
  expect_equal(estimates(mpg ~ wt + offset(wt^2)), expected)
  expect_equal(gpu_effects(gpu_glm(mpg ~ wt, data = cars, offset = wt^2))$estimate, expected)
  fit <- gpu_glm(mpg ~ wt + offset(hp / 100), data = cars)
  expect_identical(gpu_effects(fit)$term, "wt")
  expect_equal(gpu_effects(fit, "hp")$estimate, 0.01)
})

test_that("a row on a corner has the mean of its two slopes", {
  b <- coef(lm(mpg ~ carb + pmax(carb - 2, 0), cars))
  expected <- b[[2]] + b[[3]] * mean((cars$carb > 2) + (cars$carb == 2) / 2)
  formulas <- c(
    mpg ~ carb + pmax(carb - 2, 0), mpg ~ carb + ifelse(carb > 2, carb - 2, 0),
    mpg ~ I(carb - 2):I(carb > 2), mpg ~ whole + ifelse(whole > 2, whole, 2)
  )
  for (formula in formulas) expect_equal(estimates(formula), expected)
})

test_that("a slope is right near zero and near the end of a function's domain", {
  own_log <- function(x) log(x)
  rows <- data.frame(y = cars$mpg, x = 10^seq(-9, 6, length.out = 32), z = c(1e-17, cars$wt[-1]))
  b <- coef(lm(y ~ log(x) + log(z + 100), rows))
  effects <- gpu_effects(gpu_glm(y ~ own_log(x) + own_log(z + 100), data = rows))
  expected <- c(b[[2]] * mean(1 / rows$x), b[[3]] * mean(1 / (rows$z + 100)))
  expect_relative(effects$estimate, expected, 1e-6)
})

test_that("a term without an effect is named, and the others keep theirs", {
  centred <- function(x) x - mean(x)
  capped <- function(x) pmin(x, quantile(x, 0.99))
  refused <- c(
    "rank(wt)", "cumsum(wt)", "c(0, head(wt, -1))", "c(0, wt)[1:32]", "ave(wt, cyl)", "sort(wt)",
    "tapply(wt, cyl, mean)[factor(cyl)]", "centred(wt)", "capped(wt)", "with(cars, wt^2)",
    "floor(wt)", "I(wt%%1)", "I(wt > drat)", "I(wt + (wt > 5.4)/1000)", "sqrt(wt - 1.513)",
    "ecdf(wt)(wt)", "ifelse(carb == 8, wt > 3, wt)"
  )
  for (term in refused) {
    formula <- reformulate(c("hp", term), "mpg")
    fit <- gpu_glm(formula, data = cars)
    expect_input_error(gpu_effects(fit, "wt"), paste0("`", term, "`"))
    expect_input_error(gpu_effects(fit), paste0("`", term, "`"))
    expect_equal(gpu_effects(fit, "hp")$estimate, coef(lm(formula, cars))[["hp"]])
  }
  fit <- gpu_glm(mpg ~ hp + wt + rowMeans(cars[c("wt", "drat")]), data = cars)
  expect_input_error(gpu_effects(fit, "wt"), "`rowMeans(cars[c(\"wt\", \"drat\")])`")
  expect_equal(gpu_effects(fit, "hp")$estimate, coef(fit)[["hp"]])
  id <- 1:32
  fit <- gpu_glm(mpg ~ wt + I(cars[id, "wt"]^2), data = cars)
  expect_input_error(gpu_effects(fit, "wt"), "may read it from a data frame")
  fit <- gpu_glm(mpg ~ hp + cumsum(wt * am), data = cars)
  expect_input_error(gpu_effects(fit, "hp", newdata = cars), "`cumsum(wt * am)`")
  fit <- gpu_glm(mpg ~ interaction(cyl, gear), data = cars)
  expect_input_error(gpu_effects(fit), "`interaction(cyl, gear)`")
})

test_on_devices("an effect that aliased columns leave open is NA", {
  rows <- transform(cars, pounds = 1000 * wt)
  effects <- gpu_effects(gpu_glm(mpg ~ wt + pounds + hp, data = rows))
  expect_equal(effects$estimate, c(NA, NA, coef(lm(mpg ~ wt + hp, rows))[["hp"]]))
  # No car has eight cylinders and four gears.
  effects <- gpu_effects(gpu_glm(mpg ~ factor(cyl) * factor(gear), data = cars), "cyl")
  means <- tapply(cars$mpg, cars[c("cyl", "gear")], mean)[, as.character(cars$gear)]
  expect_equal(effects$estimate, c(mean(means["6", ] - means["4", ]), NA))
})

test_that("a statistic keeps its value for new rows", {
  rows <- transform(cars, mpg = replace(mpg, 1:3, NA))
  fit <- gpu_glm(mpg ~ I((wt - mean(wt))^2), data = rows, subset = hp > 70)
  expect_equal(
    gpu_effects(fit, newdata = data.frame(wt = 2))$estimate,
    2 * coef(fit)[[2]] * (2 - mean(cars$wt))
  )
})

test_that("data that have changed since the fit are an error, or change nothing", {
  y <- cars$mpg
  for (formula in c(y ~ log(z), y ~ I(z / sd(z)), y ~ I(z > 0), y ~ I(z^power))) {
    z <- cars$wt - 3 * (deparse1(formula) == "y ~ I(z > 0)")
    power <- 2
    fit <- gpu_glm(formula)
    z <- z * 128
    expect_input_error(gpu_effects(fit), "`z`, which no longer")
    expect_input_error(gpu_effects(unserialize(serialize(fit, NULL))), "`z`, which no longer")
  }
  z <- cars$wt
  power <- 3
  expect_input_error(gpu_effects(fit), "`power`, which no longer")
  own <- sqrt
  fit <- gpu_glm(y ~ own(z))
  own <- log
  expect_input_error(gpu_effects(fit), "`own(z)`, which no longer")
  fit <- gpu_glm(y ~ z + I(z^2))
  expected <- gpu_effects(fit)
  rm(z)
  expect_identical(gpu_effects(fit), expected)
})
