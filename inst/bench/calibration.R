# Simulation-based calibration (Talts et al. 2018) of `method = "bayes"`: when the parameters come
# from the prior, their ranks among the posterior's draws are uniform.
# usage: Rscript calibration.R FOLDER
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
simulations <- 1000
set.seed(1)

# `a` is the auxiliary parameter, whose prior is a normal(3, 1) above zero.
families <- list(
  logit = list(
    family = binomial(), draw = function(mu, a) rbinom(length(mu), 1, mu),
    density = function(y, mu, a) dbinom(y, 1, mu, log = TRUE)
  ),
  poisson = list(
    family = poisson(), draw = function(mu, a) rpois(length(mu), mu),
    density = function(y, mu, a) dpois(y, mu, log = TRUE)
  ),
  normal = list(
    family = gaussian(), has_auxiliary = TRUE, draw = function(mu, a) rnorm(length(mu), mu, a),
    density = function(y, mu, a) dnorm(y, mu, a, log = TRUE)
  ),
  gamma = list(
    family = Gamma("log"), has_auxiliary = TRUE,
    draw = function(mu, a) rgamma(length(mu), a, a / mu),
    density = function(y, mu, a) dgamma(y, a, a / mu, log = TRUE)
  ),
  negbin = list(
    family = gpu_negbin(), has_auxiliary = TRUE,
    draw = function(mu, a) rnbinom(length(mu), a, mu = mu),
    density = function(y, mu, a) dnbinom(y, a, mu = mu, log = TRUE)
  )
)

# `rho` is the predictors' correlation, and `scale` and `df` are the coefficients' prior.
designs <- read.table(header = TRUE, text = "
  family  rows columns rho scale  df
  logit     15       2 0     2.5 Inf
  logit    100       5 0.9   1     4
  logit    400       3 0     1   Inf
  logit   5000       5 0     1   Inf
  poisson   40       2 0     0.7 Inf
  normal    12       2 0     2   Inf
  normal   500       5 0.9   2     4
  gamma    150       2 0     0.5 Inf
  negbin   300       2 0     0.7 Inf
")

# The rank of each parameter, and of the log-likelihood, among 99 thinned draws.
simulate_ranks <- function(design) {
  model <- families[[design$family]]
  has_auxiliary <- isTRUE(model$has_auxiliary)
  x <- sqrt(design$rho) * rnorm(design$rows) +
    sqrt(1 - design$rho) * matrix(rnorm(design$rows * design$columns), design$rows)
  own <- seq_len(design$columns + 1)
  truth <- design$scale * rt(length(own), design$df)
  if (has_auxiliary) truth <- c(truth, qnorm(runif(1, pnorm(-3)), 3))
  means <- function(point) model$family$linkinv(drop(cbind(1, x) %*% point[own]))
  y <- model$draw(means(truth), truth[-own])
  prior <- gpu_prior(0, design$scale, design$df)
  fit <- suppressWarnings(gpu_glm_fit(
    x, y, model$family, method = "bayes", prior = prior, prior_intercept = prior,
    prior_aux = if (has_auxiliary) gpu_prior(3, 1), device = "cpu"
  ))
  points <- rbind(truth, as.matrix(fit)[40 * (1:99), ])
  fits <- apply(points, 1, function(point) sum(model$density(y, means(point), point[-own])))
  points <- cbind(points, fits)
  is_nuts <- fit$algorithm == "nuts"
  c(
    is_nuts, if (is_nuts) mean(fit$sampler[, , "divergent__"]) else 0,
    colSums(sweep(points[-1, ], 2, points[1, ]) < 0)
  )
}

table <- do.call(rbind, lapply(split(designs, seq_len(nrow(designs))), function(design) {
  results <- replicate(simulations, simulate_ranks(design))
  ranks <- results[-(1:2), ]
  p_values <- apply(ranks, 1, function(ranks) chisq.test(tabulate(ranks %/% 5 + 1, 20))$p.value)
  cbind(
    design, simulations, nuts = mean(results[1, ]), tests = length(p_values),
    least_p = signif(min(p_values), 2), coverage_90 = round(mean(ranks >= 5 & ranks < 95), 3),
    divergent = signif(mean(results[2, ]), 2)
  )
}))
write.csv(table, file.path(folder, "calibration.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$least_p > 0.01 / sum(table$tests))
