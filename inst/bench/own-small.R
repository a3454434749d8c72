# Whole fits of the tests' likelihoods at 500 rows, beside optim() with its Hessian, in
# milliseconds.
# usage: Rscript own-small.R FOLDER    from the root of the sources
library(gpubase)
likelihoods <- source(file.path("tests", "testthat", "fixtures", "likelihoods.R"))$value

measure <- function(name) {
  set.seed(1)
  case <- likelihoods[[name]](500)
  bounds <- case[intersect(c("lower", "upper"), names(case))]
  time_fit <- function(fitter, ...) {
    arguments <- c(list(case$par, case$fn, ...), case$args, bounds)
    gpubase:::time_calls(function() suppressWarnings(suppressMessages(do.call(fitter, arguments))))
  }
  ours <- time_fit(gpu_mle)
  theirs <- time_fit(optim, method = if (length(bounds)) "L-BFGS-B" else "BFGS", hessian = TRUE)
  stopifnot(ours$result$value <= theirs$result$value + 1e-6)
  data.frame(
    likelihood = name, derivatives = ours$result$derivatives,
    gpubase = signif(1000 * ours$seconds, 3), optim = signif(1000 * theirs$seconds, 3)
  )
}

table <- do.call(rbind, lapply(names(likelihoods), measure))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "own-small.csv"), row.names = FALSE)
print(table, row.names = FALSE)
cat("geometric mean", exp(mean(log(table$optim / table$gpubase))), "\n")
