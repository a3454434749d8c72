# Fits and predictions on 200 rows, where a call's own overhead is all that counts, beside glm().
# The times are in microseconds.
# usage: Rscript small-glm.R FOLDER [DEVICE ...]    where the default is cpu
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- "cpu"
set.seed(1)

rows <- 200
predictors <- data.frame(a = rnorm(rows), b = rnorm(rows), c = runif(rows), g = gl(3, 1, rows))
eta <- with(predictors, 0.3 * a - 0.2 * b + 0.2 * (g == 2))
responses <- list(
  binomial = rbinom(rows, 1, plogis(eta)), poisson = rpois(rows, exp(eta)),
  gaussian = rnorm(rows, eta)
)
formulas <- list(y ~ ., y ~ a * g + b + c)

# Each takes a function that fits, and gives the call to time.
predicting <- function(...) {
  function(fit_model, data) {
    fit <- fit_model()
    function() predict(fit, data, ...)
  }
}
work <- list(
  "fit and summary()" = function(fit_model, data) function() summary(fit_model()),
  "predict()" = predicting(),
  "predict(type = \"response\")" = predicting(type = "response"),
  "predict(se.fit = TRUE)" = predicting(se.fit = TRUE),
  "predict(type = \"response\", se.fit = TRUE)" = predicting(type = "response", se.fit = TRUE)
)

numbers_of <- function(result) {
  if (!inherits(result, "summary.glm")) {
    return(result)
  }
  c(list(coef(result)[, 1:2]), result[c("deviance", "null.deviance", "aic", "dispersion")])
}

# The mean time of each call, with the collections that it causes. The calls take turns, so that
# other work on the machine slows them alike. One full collection is as long as 150 calls.
mean_times <- function(calls, turns = 200, count = 20) {
  seconds <- replicate(turns + 1, vapply(calls, FUN.VALUE = 0, function(call) {
    start <- gpubase:::cpp_seconds()
    for (k in seq_len(count)) call()
    gpubase:::cpp_seconds() - start
  }))
  1e6 * rowMeans(seconds[, -1]) / count
}

measure <- function(name, formula, family, device) {
  data <- cbind(predictors, y = responses[[family]])
  call_with <- function(fitter, ...) {
    work[[name]](function() fitter(formula, get(family), data, ...), data)
  }
  ours <- call_with(gpu_glm, device = device)
  times <- mean_times(list(ours, call_with(glm)))
  # At its default, glm() takes its standard errors from the step before the last.
  exact <- call_with(glm, epsilon = 1e-14)
  stopifnot(all.equal(numbers_of(ours()), numbers_of(exact()), tolerance = 1e-6))
  data.frame(
    work = name, formula = deparse1(formula), family = family, device = device,
    us = signif(times[[1]], 3), glm_us = signif(times[[2]], 3),
    ratio = round(times[[1]] / times[[2]], 2)
  )
}

cases <- expand.grid(
  formula = seq_along(formulas), family = names(responses), name = names(work), device = devices,
  stringsAsFactors = FALSE
)
table <- do.call(
  rbind, with(cases, Map(measure, name, formulas[formula], family, device, USE.NAMES = FALSE))
)
write.csv(table, file.path(folder, "small-glm.csv"), row.names = FALSE)
print(table, row.names = FALSE, width = 120)
