# Four likelihoods in ordinary R, each with 20 standard normal predictors. A job gives its `par`,
# its negative log-likelihood `fn`, and the further `arguments` of that.

predictors <- function(rows) matrix(rnorm(rows * 20), rows)
signal <- function(x) 0.5 * x[, 1] - 0.25 * x[, 2]

ordinal <- function(p, x, y) {
  cuts <- c(-40, cumsum(c(p[21], exp(p[22:24]))), 40)
  eta <- x %*% p[1:20]
  -sum(log(pnorm(cuts[y + 1] - eta) - pnorm(cuts[y] - eta)))
}

zinb <- function(p, x, y) {
  mu <- exp(x %*% p[1:20] + p[21])
  zero <- plogis(x[, 1:5] %*% p[22:26] + p[27])
  -sum(log(zero * (y == 0) + (1 - zero) * dnbinom(y, size = exp(p[28]), mu = mu)))
}

weibull <- function(p, x, time, died) {
  z <- exp(p[22]) * (log(time) - x %*% p[1:20] - p[21])
  -sum(died * (p[22] + z - log(time)) - exp(z))
}

mixture <- function(p, x, y) {
  density <- function(q) dnorm(y, x %*% q[1:20] + q[21], exp(q[22]))
  share <- plogis(p[45])
  -sum(log(share * density(p[1:22]) + (1 - share) * density(p[23:44])))
}

list(
  ordinal = function(rows) {
    x <- predictors(rows)
    y <- findInterval(signal(x) + rnorm(rows), c(-1, -0.3, 0.4, 1.2)) + 1
    list(par = c(numeric(20), -1, -0.5, -0.5, -0.5), fn = ordinal, arguments = list(x = x, y = y))
  },
  zinb = function(rows) {
    x <- predictors(rows)
    y <- rnbinom(rows, 2, mu = exp(1 + signal(x))) * (runif(rows) > plogis(x[, 3] - 1))
    list(par = numeric(28), fn = zinb, arguments = list(x = x, y = y))
  },
  weibull = function(rows) {
    x <- predictors(rows)
    death <- exp(signal(x)) * rweibull(rows, 1.5)
    end <- rexp(rows, 1 / 2.5)
    arguments <- list(x = x, time = pmin(death, end), died = as.double(death < end))
    list(par = numeric(22), fn = weibull, arguments = arguments)
  },
  mixture = function(rows) {
    x <- predictors(rows)
    y <- ifelse(runif(rows) < 0.4, 2 + signal(x), -1 - signal(x)) + rnorm(rows)
    par <- c(numeric(20), 1, 0, numeric(20), -1, 0, 0)
    list(par = par, fn = mixture, arguments = list(x = x, y = y))
  }
)
