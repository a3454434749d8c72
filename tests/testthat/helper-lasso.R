# Correlated columns on unlike scales, with a response of each family.
lasso_data <- function(rows, columns) {
  x <- (matrix(rnorm(rows * columns), rows) + rnorm(rows) / 2 + 2) * rep(
    runif(columns, 0.5, 3), each = rows
  )
  eta <- drop(scale(x[, 1:3]) %*% c(0.8, -0.6, 0.4))
  list(
    x = x, gaussian = 5 + 2 * (eta + rnorm(rows)), binomial = rbinom(rows, 1, plogis(eta)),
    poisson = rpois(rows, exp(1 + eta / 2)), weights = runif(rows), offset = rnorm(rows, 0, 0.2),
    folds = rep_len(1:4, rows)
  )
}

# The greatest violation of the KKT conditions along the path, for standard columns and response.
kkt_violation <- function(fit, x, y, weights = rep(1, length(y)), offset = 0) {
  x <- as.matrix(x)
  weights <- weights / sum(weights)
  deviation <- function(x) sqrt(colSums(weights * sweep(x, 2, colSums(weights * x))^2))
  is_linear <- fit$family == "gaussian"
  spread <- deviation(cbind(y - is_linear * offset))
  varies <- deviation(x) > 1e-12
  b <- coef(fit, fit$lambda)
  scores <- weights * (y - get(fit$family)()$linkinv(cbind(1, x) %*% b + offset))
  gradients <- crossprod(scale(x, colSums(weights * x), deviation(x))[, varies], scores)
  slopes <- (b[-1, , drop = FALSE] * deviation(x))[varies, , drop = FALSE]
  lambda <- rep(fit$lambda, each = nrow(slopes))
  gradients <- gradients - lambda * (1 - fit$alpha) * slopes / if (is_linear) spread else 1
  excess <- ifelse(
    slopes == 0, abs(gradients) - lambda * fit$alpha,
    abs(gradients - lambda * fit$alpha * sign(slopes))
  )
  max(excess, abs(colSums(scores))) / spread
}

# Given its own values of lambda, glmnet fits the folds at those too.
expect_like_glmnet <- function(fit, x, y, ..., tolerance = 1e-5) {
  reference <- suppressWarnings(glmnet::cv.glmnet(
    x, y, family = fit$family, alpha = fit$alpha, lambda = fit$lambda, thresh = 1e-14, maxit = 1e7,
    ...
  ))
  expected <- as.matrix(coef(reference$glmnet.fit))
  testthat::expect_equal(coef(fit, fit$lambda), expected, tolerance = tolerance, ignore_attr = TRUE)
  own <- c("cvm", "cvsd", "lambda.min", "lambda.1se")
  testthat::expect_equal(fit[own], reference[own], tolerance = 10 * tolerance, ignore_attr = TRUE)
}
