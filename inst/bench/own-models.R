# The jobs of own-jobs.R: a gradient, and whole fits with their Hessians, in milliseconds. Up to
# 20,000 rows, optim() fits them too.
# usage: Rscript own-models.R FOLDER [ROWS [DEVICE ...]]    by default 20000 and cpu
library(gpubase)
words <- commandArgs(TRUE)
rows <- as.double(c(words[-1], 20000)[[1]])
devices <- if (length(words) > 2) words[-(1:2)] else "cpu"
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
jobs <- source(file.path(here, "own-jobs.R"))$value

once <- function(work) {
  start <- gpubase:::cpp_seconds()
  result <- work()
  list(seconds = gpubase:::cpp_seconds() - start, result = result)
}

measure <- function(name, device) {
  set.seed(1)
  job <- jobs[[name]](rows)
  with_job <- function(f, ...) function() do.call(f, c(list(job$par), list(...), job$arguments))
  gpu_device(device)
  first <- once(with_job(gpu_mle, job$fn, device = device))
  later <- gpubase:::time_calls(with_job(gpu_mle, job$fn, device = device))
  gradient <- gpubase:::time_calls(with_job(gpu_gradient(job$fn)))
  by_optim <- with_job(optim, job$fn, method = "BFGS", hessian = TRUE)
  theirs <- if (rows <= 20000) suppressWarnings(once(by_optim))
  fit <- later$result
  stopifnot(
    fit$derivatives == "automatic", fit$convergence == 0, fit$value <= theirs$result$value + 1e-6
  )
  ms <- signif(1000 * c(gradient$seconds, first$seconds, later$seconds, theirs$seconds, NA), 3)
  data.frame(
    job = name, rows, device, gradient = ms[[1]], first_fit = ms[[2]], later_fit = ms[[3]],
    optim = ms[[4]], iterations = fit$iter
  )
}

cases <- expand.grid(name = names(jobs), device = devices, stringsAsFactors = FALSE)
table <- do.call(rbind, Map(measure, cases$name, cases$device))
write.csv(table, file.path(words[[1]], "own-models.csv"), row.names = FALSE)
print(table, row.names = FALSE)
