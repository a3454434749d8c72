# Simulation-based calibration (Talts et al. 2018): when the coefficients come from the prior, their
# ranks among the posterior's draws are uniform.
# usage: Rscript calibration.R FOLDER
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
simulations <- 2000
set.seed(1)

designs <- list(
  "15 rows, 2 predictors, normal(0, 2.5)" = list(
    rows = 15, columns = 2, rho = 0, scale = 2.5, df = Inf
  ),
  "100 rows, 5 predictors correlated 0.9, t(4, 0, 1)" = list(
    rows = 100, columns = 5, rho = 0.9, scale = 1, df = 4
  ),
  "1,000 rows, 10 predictors, normal(0, 1)" = list(
    rows = 1000, columns = 10, rho = 0, scale = 1, df = Inf
  )
)

# The rank of each coefficient, and of the log-likelihood, among 99 thinned draws.
simulate_ranks <- function(design) {
  x <- sqrt(design$rho) * rnorm(design$rows) +
    sqrt(1 - design$rho) * matrix(rnorm(design$rows * design$columns), design$rows)
  truth <- design$scale * rt(design$columns + 1, design$df)
  y <- rbinom(design$rows, 1, plogis(cbind(1, x) %*% truth))
  prior <- gpu_prior(0, design$scale, design$df)
  fit <- suppressWarnings(
    gpu_logit_fit(x, y, method = "nuts", prior = prior, prior_intercept = prior)
  )
  points <- rbind(truth, as.matrix(fit)[40 * (1:99), ])
  points <- cbind(
    points, colSums(plogis((2 * y - 1) * tcrossprod(cbind(1, x), points), log.p = TRUE))
  )
  c(
    colSums(sweep(points[-1, ], 2, points[1, ]) < 0),
    divergent = mean(fit$sampler[, , "divergent__"])
  )
}

table <- do.call(rbind, Map(names(designs), designs, f = function(name, design) {
  results <- replicate(simulations, simulate_ranks(design))
  ranks <- results[rownames(results) != "divergent", ]
  p_values <- apply(ranks, 1, function(ranks) chisq.test(tabulate(ranks %/% 5 + 1, 20))$p.value)
  data.frame(
    design = name, simulations = simulations, tests = length(p_values),
    least_p = signif(min(p_values), 2),
    coverage_90 = round(mean(ranks >= 5 & ranks < 95), 3),
    divergent = signif(mean(results["divergent", ]), 2)
  )
}))
write.csv(table, file.path(folder, "calibration.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$least_p > 0.01 / sum(table$tests))
