# Whole paths of the lasso with ten folds, beside cv.glmnet() with its folds on as many cores.
# Twenty of the correlated columns have an effect.
# usage: Rscript lasso.R FOLDER [DEVICE ...]    by default cpu, and only then with glmnet
library(gpubase)
words <- commandArgs(TRUE)
devices <- if (length(words) > 1) words[-1] else "cpu"

timed <- function(fit, calls = 1) {
  start <- gpubase:::cpp_seconds()
  for (call in seq_len(calls)) found <- fit()
  list(seconds = signif((gpubase:::cpp_seconds() - start) / calls, 3), found = found)
}

measure <- function(x, y, family) {
  folds <- rep_len(1:10, nrow(x))
  is_small <- length(x) < 1e5
  theirs <- if (length(words) == 1) {
    doParallel::registerDoParallel(cores = gpubase:::cpp_default_threads())
    timed(calls = if (is_small) 20 else 1, function() {
      glmnet::cv.glmnet(x, y, family = family, foldid = folds, parallel = !is_small)
    })
  }
  do.call(rbind, lapply(devices, function(device) {
    fit <- function() gpu_lasso(x, y, family, foldid = folds, device = device)
    first <- timed(fit)
    later <- timed(fit, if (is_small) 20 else 2)
    stopifnot(later$found$converged, coef(later$found, "lambda.min")[2:21] * c(1, -1) >= 0)
    if (!is.null(theirs)) stopifnot(abs(min(later$found$cvm) / min(theirs$found$cvm) - 1) < 1e-3)
    data.frame(
      rows = nrow(x), columns = ncol(x), family, device, first = first$seconds,
      later = later$seconds, glmnet = c(theirs$seconds, NA)[[1]]
    )
  }))
}

table <- do.call(rbind, Map(c(500, 2e5, 2000), c(20, 200, 2e4), f = function(rows, columns) {
  set.seed(1)
  x <- matrix(rnorm(rows * columns), rows) + rnorm(rows) / 2
  eta <- drop(x[, 1:20] %*% rep(c(0.3, -0.3), 10))
  rbind(
    measure(x, eta + rnorm(rows), "gaussian"), measure(x, rbinom(rows, 1, plogis(eta)), "binomial")
  )
}))
write.csv(table, file.path(words[[1]], "lasso.csv"), row.names = FALSE)
print(table, row.names = FALSE)
