# Simulation-based calibration of multilevel models, as calibration.R has it for the others.
# usage: Rscript multilevel-calibration.R FOLDER
library(gpubase)
options(gpubase.threads = 1)
simulations <- 500
set.seed(1)

# `sizes` are the rows of each level of `g`. The levels of `h` are crossed with those.
designs <- list(
  `logistic, 6 groups of 30` = list(family = binomial(), terms = "(1 | g)", sizes = rep(30, 6)),
  `Poisson, 80 uneven groups crossed with 5` = list(
    family = poisson(), terms = "(1 | g) + (1 | h)", sizes = c(40, 20, rep(1:2, 39))
  ),
  `normal, slopes in 15 groups of 5` = list(
    family = gaussian(), terms = "(1 + x | g)", sizes = rep(5, 15)
  )
)

# The rank among 99 thinned draws of each shared parameter, and of the first level's intercept.
simulate_ranks <- function(design) {
  g <- rep(seq_along(design$sizes), design$sizes)
  data <- data.frame(g, h = rep_len(1:5, length(g)), x = runif(length(g), -1, 2))
  is_normal <- design$family$family == "gaussian"
  is_crossed <- grepl("h)", design$terms, fixed = TRUE)
  fixed <- rnorm(2, 0, 0.7)
  sd <- abs(rnorm(2, 0, 0.7))
  sigma <- if (is_normal) qnorm(runif(1, pnorm(-4)), 1, 0.25)
  # LKJ(2) for two columns.
  correlation <- if (is_normal) 2 * rbeta(1, 2, 2) - 1
  first <- rnorm(max(g))
  eta <- fixed[[1]] + fixed[[2]] * data$x + sd[[1]] * first[g]
  if (is_crossed) eta <- eta + rnorm(5, 0, sd[[2]])[data$h]
  if (is_normal) {
    second <- correlation * first + sqrt(1 - correlation^2) * rnorm(max(g))
    eta <- eta + sd[[2]] * second[g] * data$x
  }
  data$y <- switch(design$family$family,
    binomial = rbinom(length(g), 1, plogis(eta)), poisson = rpois(length(g), exp(eta)),
    gaussian = rnorm(length(g), eta, sigma)
  )
  used <- sd[seq_len(1 + is_normal + is_crossed)]
  truth <- c(fixed, sigma, used, correlation, sd[[1]] * first[[1]])
  prior <- gpu_prior(0, 0.7)
  fit <- suppressWarnings(gpu_glm(
    reformulate(c("x", design$terms), "y"), design$family, data, method = "nuts", device = "cpu",
    prior = prior, prior_intercept = prior, prior_sd = prior,
    prior_aux = if (is_normal) gpu_prior(1, 0.25), chains = 1, warmup = 400, draws = 99, thin = 6
  ))
  c(mean(fit$sampler[, , "divergent__"]), rowSums(t(as.matrix(fit))[seq_along(truth), ] < truth))
}

table <- do.call(rbind, Map(names(designs), designs, f = function(model, design) {
  results <- replicate(simulations, simulate_ranks(design))
  ranks <- results[-1, ]
  p_values <- apply(ranks, 1, function(ranks) chisq.test(tabulate(ranks %/% 5 + 1, 20))$p.value)
  data.frame(
    model, simulations, tests = length(p_values), least_p = signif(min(p_values), 2),
    coverage_90 = round(mean(ranks >= 5 & ranks < 95), 3), divergent = signif(mean(results[1, ]), 2)
  )
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "multilevel-calibration.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$least_p > 0.01 / sum(table$tests))
