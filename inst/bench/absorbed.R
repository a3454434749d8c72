# Whole fits with absorbed effects and their clustered errors, from a data frame, beside fixest on
# as many threads if that is installed. Each person has ten years. In the easy panel they are spent
# at random firms, and in the hard one the firms form a ring.
# usage: Rscript absorbed.R FOLDER [ROWS [DEVICE ...]]    by default 1e6 and cpu
library(gpubase)
words <- commandArgs(TRUE)
rows <- as.double(c(words[-1], 1e6)[[1]])
devices <- if (length(words) > 2) words[-(1:2)] else "cpu"

panel <- function(is_ring) {
  set.seed(1)
  persons <- rows / 10
  firms <- round(persons / 23)
  d <- as.data.frame(replicate(5, rnorm(rows), FALSE), col.names = paste0("x", 1:5))
  d$person <- rep(seq_len(persons), each = 10)
  d$year <- rep_len(1:10, rows)
  d$firm <- if (is_ring) rep_len(seq_len(firms), rows) else sample(firms, rows, TRUE)
  eta <- d$x1 - d$x2 / 2 + rnorm(persons)[d$person] + rnorm(10)[d$year] + rnorm(firms)[d$firm]
  transform(d, gaussian = eta + rnorm(rows), poisson = rpois(rows, exp(eta / 3)))
}

timed <- function(fit, calls = 1) {
  start <- gpubase:::cpp_seconds()
  for (call in seq_len(calls)) found <- suppressMessages(fit())
  list(seconds = signif((gpubase:::cpp_seconds() - start) / calls, 3), found = found)
}

measure <- function(d, design, family) {
  formula <- as.formula(paste(family, "~ x1 + x2 + x3 + x4 + x5 | person + year + firm"))
  calls <- if (rows < 1e4) 50 else 3
  by_fixest <- function() {
    fit <- if (family == "gaussian") fixest::feols else fixest::fepois
    fixest::se(fit(formula, d, vcov = ~firm, nthreads = gpubase:::cpp_default_threads()))
  }
  theirs <- if (requireNamespace("fixest", quietly = TRUE)) timed(by_fixest)
  if (isTRUE(theirs$seconds < 10)) theirs <- timed(by_fixest, calls)
  do.call(rbind, lapply(devices, function(device) {
    fit <- function() {
      found <- gpu_glm(formula, family, d, device = device)
      errors <- sqrt(diag(vcov(found, cluster = ~firm)))
      gaps <- coef(found) - c(1, -0.5, 0, 0, 0) / if (family == "poisson") 3 else 1
      stopifnot(found$converged, abs(gaps) < 5 * errors | rows < 1e4)
      errors
    }
    first <- timed(fit)
    later <- timed(fit, calls)
    stopifnot(abs(later$found / theirs$found - 1) < 1e-3)
    data.frame(
      design, family, rows, device, first = first$seconds, later = later$seconds,
      fixest = c(theirs$seconds, NA)[[1]]
    )
  }))
}

table <- do.call(rbind, lapply(c("easy", "hard"), function(design) {
  d <- panel(design == "hard")
  rbind(measure(d, design, "gaussian"), measure(d, design, "poisson"))
}))
write.csv(table, file.path(words[[1]], sprintf("absorbed-%.0f.csv", rows)), row.names = FALSE)
print(table, row.names = FALSE)
