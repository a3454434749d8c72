# Effective draws a second for two jobs of own-jobs.R, with standard normal priors. The time is that
# of a whole second call, and the effective sample size is the least of any parameter.
# usage: Rscript own-posteriors.R FOLDER [ROWS [DEVICE ...]]    by default 20000 and cpu
library(gpubase)
words <- commandArgs(TRUE)
rows <- as.double(c(words[-1], 20000)[[1]])
devices <- if (length(words) > 2) words[-(1:2)] else "cpu"
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
jobs <- source(file.path(here, "own-jobs.R"))$value

measure <- function(name, method, device) {
  set.seed(1)
  job <- jobs[[name]](rows)
  density <- function(p, ...) -job$fn(p, ...) - sum(p^2) / 2
  draw <- function(seed) {
    settings <- list(method = method, seed = seed, device = device)
    do.call(gpu_sample, c(list(job$par, density), job$arguments, settings))
  }
  draw(1)
  seconds <- system.time(fit <- draw(2))[["elapsed"]]
  stopifnot(fit$derivatives == "automatic", fit$convergence[, "rhat"] < 1.01)
  ess <- min(fit$convergence[, "ess_bulk"])
  data.frame(
    job = name, rows, device, algorithm = fit$algorithm, seconds = signif(seconds, 3),
    ess_per_second = signif(ess / seconds, 3)
  )
}

cases <- expand.grid(
  name = c("zinb", "ordinal"), method = c("nuts", "bayes"), device = devices,
  stringsAsFactors = FALSE
)
table <- do.call(rbind, Map(measure, cases$name, cases$method, cases$device))
write.csv(table, file.path(words[[1]], "own-posteriors.csv"), row.names = FALSE)
print(table, row.names = FALSE)
