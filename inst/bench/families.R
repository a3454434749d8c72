# Whole fits of gpu_family() from a data frame, with 20 predictors, beside R's own fitters. The
# jobs have 500,000 rows, and Cox's model has a million. Above that, or without `cpu`, the peers
# are left out.
# usage: Rscript families.R FOLDER ["SCALE ..." [DEVICE ...]]    by default "0.001 1" and cpu
library(gpubase)
words <- commandArgs(TRUE)
scales <- scan(text = c(words[-1], "0.001 1")[[1]], quiet = TRUE)
devices <- if (length(words) > 2) words[-(1:2)] else "cpu"
formula <- reformulate(paste0("x", 1:20), "y")

jobs <- list(
  ordinal = list(
    rows = 5e5, family = gpu_family("ordinal"), peer = function(d) ordinal::clm(formula, data = d),
    draw = function(eta, d) ordered(findInterval(eta + rlogis(nrow(d)), -1:2))
  ),
  multinomial = list(
    rows = 5e5, family = gpu_family("multinomial"),
    peer = function(d) nnet::multinom(formula, d, trace = FALSE, Hess = TRUE),
    draw = function(eta, d) factor(max.col(eta %o% -2:2 - log(rexp(5 * nrow(d)))))
  ),
  zero_inflated = list(
    rows = 5e5, family = gpu_family("zero_inflated_negbin", zero = ~x3),
    peer = function(d) {
      pscl::zeroinfl(eval(bquote(y ~ .(formula[[3]]) | x3)), d, dist = "negbin")
    },
    draw = function(eta, d) {
      rnbinom(nrow(d), 2, mu = exp(1 + eta)) * rbinom(nrow(d), 1, plogis(1 - d$x3))
    }
  ),
  cox = list(
    rows = 1e6, family = gpu_family("cox"), peer = function(d) survival::coxph(formula, d),
    draw = function(eta, d) {
      survival::Surv(ceiling(365 * rexp(nrow(d), exp(eta))), runif(nrow(d)) < 0.7)
    }
  )
)

# The mean of several calls, and the most megabytes that R held beyond what it held before.
timed <- function(fit, calls) {
  before <- sum(gc(reset = TRUE)[, 2])
  start <- gpubase:::cpp_seconds()
  for (call in seq_len(calls)) loglik <- c(logLik(fit()))
  seconds <- (gpubase:::cpp_seconds() - start) / calls
  list(seconds = seconds, loglik = loglik, megabytes = sum(gc()[, 6]) - before)
}

measure <- function(name, scale) {
  job <- jobs[[name]]
  set.seed(1)
  rows <- job$rows * scale
  d <- as.data.frame(replicate(20, rnorm(rows), FALSE), col.names = paste0("x", 1:20))
  d$y <- job$draw(0.5 * d$x1 - 0.25 * d$x2, d)
  is_small <- rows < 1e4
  has_peer <- scale <= 1 && "cpu" %in% devices
  if (is_small && has_peer) job$peer(d)
  theirs <- if (has_peer) timed(function() job$peer(d), if (is_small) 5 else 1)
  do.call(rbind, lapply(devices, function(device) {
    fit <- function() gpu_glm(formula, job$family, d, device = device)
    first <- timed(fit, 1)
    later <- timed(fit, if (is_small) 20 else if (scale <= 1) 3 else 1)
    stopifnot(later$loglik >= theirs$loglik - 1e-7 * abs(later$loglik))
    data.frame(
      job = name, rows, device, first = signif(first$seconds, 3), later = signif(later$seconds, 3),
      peer = signif(c(theirs$seconds, NA)[[1]], 3), megabytes = round(first$megabytes)
    )
  }))
}

cases <- expand.grid(name = names(jobs), scale = scales, stringsAsFactors = FALSE)
table <- do.call(rbind, Map(measure, cases$name, cases$scale))
write.csv(table, file.path(words[[1]], "families.csv"), row.names = FALSE)
print(table, row.names = FALSE)
