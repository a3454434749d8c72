# Each program is a function whose defaults are its data.
list(
  k_means = function(x = as.matrix(iris[1:4])) {
    centres <- x[c(1, 60, 120), ]
    for (turn in 1:10) {
      gaps <- sapply(1:3, function(k) rowSums(sweep(x, 2, centres[k, ])^2))
      nearest <- apply(gaps, 1, which.min)
      for (k in 1:3) centres[k, ] <- colMeans(x[nearest == k, , drop = FALSE])
    }
    list(centres, table(nearest))
  },
  principal_components = function(x = as.matrix(USArrests)) {
    z <- scale(x)
    axes <- eigen(cov(z), symmetric = TRUE)
    scores <- z %*% axes$vectors
    list(cumsum(axes$values) / sum(axes$values), abs(head(scores)), prcomp(x, scale. = TRUE)$sdev)
  },
  row_t_tests = function(x = matrix(rnorm(600), 50), is_case = rep(c(TRUE, FALSE), 6)) {
    spread <- function(m) rowSums((m - rowMeans(m))^2)
    pooled <- (spread(x[, is_case]) + spread(x[, !is_case])) / 10
    t <- (rowMeans(x[, is_case]) - rowMeans(x[, !is_case])) / sqrt(pooled / 3)
    p <- 2 * pt(-abs(t), 10)
    list(p.adjust(p, "BH"), order(p)[1:5], t.test(x[1, is_case], x[1, !is_case])$p.value)
  },
  poisson_irls = function(x = cbind(1, as.matrix(quakes[c("mag", "depth")])), y = quakes$stations) {
    beta <- c(log(mean(y)), 0, 0)
    repeat {
      mu <- drop(exp(x %*% beta))
      step <- solve(crossprod(x * sqrt(mu)), crossprod(x, y - mu))
      beta <- beta + as.vector(step)
      if (max(abs(step)) < 1e-9) break
    }
    data.frame(beta, se = sqrt(diag(solve(crossprod(x * sqrt(mu))))), row.names = NULL)
  },
  mixture_by_em = function(y = faithful$waiting, means = c(50, 80)) {
    share <- 0.5
    sds <- c(5, 5)
    for (turn in 1:20) {
      first <- share * dnorm(y, means[1], sds[1])
      w <- first / (first + (1 - share) * dnorm(y, means[2], sds[2]))
      share <- mean(w)
      means <- c(weighted.mean(y, w), weighted.mean(y, 1 - w))
      sds <- sqrt(
        c(sum(w * (y - means[1])^2) / sum(w), sum((1 - w) * (y - means[2])^2) / sum(1 - w))
      )
    }
    c(share, means, sds)
  },
  bootstrap = function(x = precip) {
    medians <- replicate(50, median(x[sample(length(x), replace = TRUE)]))
    list(quantile(medians, c(0.1, 0.9)), mean(x, trim = 0.1), mad(x), summary(x), fivenum(x))
  },
  lasso = function(x = scale(as.matrix(mtcars[-1])), y = mtcars$mpg) {
    beta <- numeric(ncol(x))
    rest <- y - mean(y)
    for (turn in 1:5) {
      for (j in seq_along(beta)) {
        rest <- rest + x[, j] * beta[j]
        slope <- sum(x[, j] * rest) / (nrow(x) - 1)
        beta[j] <- sign(slope) * max(abs(slope) - 0.5, 0)
        rest <- rest - x[, j] * beta[j]
      }
    }
    setNames(beta, colnames(x))
  },
  linear_model = function(speed = cars$speed, distance = cars$dist) {
    fit <- lm(distance ~ poly(speed, 2))
    list(
      coef(summary(fit)), anova(fit)[["F value"]], predict(fit, data.frame(speed = speed[1:3])),
      coef(glm(distance > 40 ~ log(speed), binomial)),
      lm.fit(cbind(1, speed), distance)$coefficients
    )
  },
  likelihood_by_optim = function(x = rgamma(200, 3, 2), start = c(0, 0)) {
    deviance <- function(p) -2 * sum(dgamma(x, exp(p[1]), exp(p[2]), log = TRUE))
    best <- optim(start, deviance, method = "BFGS")
    round(exp(best$par), 4)
  },
  kaplan_meier = function(time = round(rexp(60, 0.1)), has_died = runif(60) < 0.7) {
    times <- sort(unique(time[has_died]))
    at_risk <- vapply(times, function(t) sum(time >= t), 0)
    deaths <- as.vector(table(factor(time[has_died], times)))
    survival <- cumprod(1 - deaths / at_risk)
    list(survival, times[which(survival <= 0.5)[1]], stepfun(times, c(1, survival))(time[1:5]))
  },
  rank_tests = function(x = mtcars$mpg, weight = mtcars$wt, is_manual = mtcars$am == 1) {
    ranks <- rank(x)
    list(
      sum(ranks[is_manual]), wilcox.test(x[is_manual], x[!is_manual], exact = FALSE)$p.value,
      cor(x, weight, method = "spearman"), tapply(x, cut(weight, 3), mean), ave(x, is_manual)
    )
  }
)
