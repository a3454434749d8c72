fit_to <- function(id, model = y ~ (1 | id), ...) {
  data <- data.frame(y = seq_along(id), x = sin(seq_along(id)), ...)
  data$id <- id
  suppressWarnings(gpu_glm(model, gaussian, data, method = "nuts", warmup = 5, draws = 5))
}

predicted_at <- function(fit, id, ...) {
  unname(predict(fit, list2DF(list(id = id, ...))))
}

test_that("levels are told apart by value, and named as they are written", {
  day <- as.Date("2020-01-01")
  night <- as.POSIXct("2021-11-07 05:30", "UTC") + c(0, 3600)
  cases <- list(
    list(1234567890123450 + 1:2, c("1234567890123451", "1234567890123452")),
    list(c(0.1 + 0.2, 0.3, -0, 0), c("0", "0.3")),
    list(day + 0:1, c("2020-01-01", "2020-01-02")),
    list(.POSIXct(night, "America/New_York"), paste0("2021-11-07 01:30:00", c("", ".1"))),
    list(addNA(factor(c("NA", NA))), c("NA", "NA.1")),
    list(I(c(2, 10)), c("2", "10")),
    list(c(1i, 2i), c("0+1i", "0+2i"))
  )
  for (case in cases) {
    id <- rep(case[[1]], 3)
    fit <- fit_to(id)
    expect_identical(rownames(coef(fit)$id), case[[2]])
    expect_equal(predicted_at(fit, rev(id)), rev(unname(fitted(fit))))
  }
  joined <- fit_to(c("a:b", "a"), y ~ (1 | id:other), other = c("c", "b:c"))
  expect_equal(predicted_at(joined, "a", other = "b:c"), fitted(joined)[[2]])
})

test_that("values that could be several levels, or none, are refused", {
  expect_input_error(predicted_at(fit_to(c("7", "07")), 7), "more than one level")
  expect_input_error(predicted_at(fit_to(1e15 + 0:1), "1e+15"), "more than one level")
  expect_input_error(predicted_at(fit_to(factor(c("a", "b"))), 1), "cannot be read")
  dated <- fit_to(as.Date("2020-01-01") + 0:1)
  expect_input_error(predicted_at(dated, 18262), "has numbers here, and had dates")
  expect_input_error(predicted_at(dated, "01/02/2020"), "cannot be read")
})

test_that("slopes come from the new rows, with the type that they had", {
  fit <- fit_to(rep(1:2, 3), y ~ (x | id))
  expect_input_error(predicted_at(fit, 1:2), "lacks `x`")
  expect_input_error(predicted_at(fit, 1:2, x = c("1", "2")), "fitted with type \"numeric\"")
})

test_that("`re.form` chooses among the terms of a double bar", {
  fit <- fit_to(rep(1:2, 6), y ~ (x + f || id), f = gl(3, 4))
  means <- colMeans(as.matrix(fit))
  new <- data.frame(id = 2, x = 5, f = "3")
  share <- function(terms) predict(fit, new, re.form = terms)[[1]] - means[["(Intercept)"]]
  expect_equal(share(~ (0 + x | id)), 5 * means[["r_id[2,x]"]])
  expect_equal(share(~ (f || id)), sum(means[c("r_id[2,Intercept]", "r_id[2,f3]")]))
})

test_that("the levels of format 2 are matched by value too", {
  saved <- function() readRDS(test_path("fixtures", "format-2-levels.rds"))
  for (fit in saved()) expect_equal(predict(fit, fit$data), predict(fit))
  fits <- saved()
  data <- saved()$long$data
  for (name in names(fits)) fits[[name]]$data <- NULL
  expect_equal(predict(fits$rounded, transform(data, k = k * 1e5)), predict(fits$rounded))
  expect_input_error(predict(fits$long, data), "cannot tell the levels of `id` apart")
})
