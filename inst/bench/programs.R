# Twenty-four everyday numerical programs in base R and stats, each with its own data generator.

log_sum_exp_rows <- function(a) {
  top <- a[cbind(seq_len(nrow(a)), max.col(a, ties.method = "first"))]
  top + log(rowSums(exp(a - top)))
}

squared_distances <- function(x, centers) {
  outer(rowSums(x^2), rowSums(centers^2), "+") - 2 * tcrossprod(x, centers)
}

row_vars <- function(x) rowSums((x - rowMeans(x))^2) / (ncol(x) - 1)

soft_threshold <- function(z, gamma) sign(z) * pmax(abs(z) - gamma, 0)

laplacian <- function(u) {
  nr <- nrow(u)
  nc <- ncol(u)
  u[c(nr, 1:(nr - 1)), ] + u[c(2:nr, 1), ] + u[, c(nc, 1:(nc - 1))] + u[, c(2:nc, 1)] - 4 * u
}

list(
  asian_option = list(
    data = function(n) list(z = matrix(rnorm(n %/% 25 * 25), ncol = 25)),
    run = function(z) {
      rate <- 0.03
      dt <- 1 / ncol(z)
      price_at <- function(sigma) {
        s <- rep(100, nrow(z))
        total <- numeric(nrow(z))
        for (j in seq_len(ncol(z))) {
          s <- s * exp((rate - sigma^2 / 2) * dt + sigma * sqrt(dt) * z[, j])
          total <- total + s
        }
        payoff <- exp(-rate) * pmax(total / ncol(z) - 100, 0)
        control <- exp(-rate) * s - 100
        adjusted <- payoff - cov(payoff, control) / var(control) * control
        c(plain = mean(payoff), price = mean(adjusted), se = sd(adjusted) / sqrt(nrow(z)))
      }
      lapply(seq(0.1, 0.4, by = 0.05), price_at)
    }
  ),

  bootstrap_ratio = list(
    data = function(n) {
      m <- n %/% 200
      x <- rgamma(m, shape = 4)
      list(x = x, y = 1.5 * x + rnorm(m), idx = matrix(sample.int(m, m * 200, TRUE), m))
    },
    run = function(x, y, idx) {
      estimate <- mean(y) / mean(x)
      xb <- matrix(x[idx], nrow(idx))
      yb <- matrix(y[idx], nrow(idx))
      ratios <- colMeans(yb) / colMeans(xb)
      medians <- apply(yb, 2, median)
      list(
        ratio = c(estimate, bias = mean(ratios) - estimate, se = sd(ratios)),
        interval = quantile(ratios, c(0.025, 0.975)),
        median_se = sd(medians)
      )
    }
  ),

  mixture_em = list(
    data = function(n) {
      k <- sample(3, n, replace = TRUE, prob = c(0.3, 0.5, 0.2))
      list(x = rnorm(n, c(-3, 0, 4)[k], c(0.8, 1, 1.3)[k]))
    },
    run = function(x) {
      mu <- c(-2, 0.5, 3)
      sigma <- rep(1, 3)
      weight <- rep(1 / 3, 3)
      for (iter in 1:4) {
        logp <- sapply(1:3, function(k) log(weight[k]) + dnorm(x, mu[k], sigma[k], log = TRUE))
        loglik <- log_sum_exp_rows(logp)
        resp <- exp(logp - loglik)
        size <- colSums(resp)
        weight <- size / length(x)
        mu <- colSums(resp * x) / size
        sigma <- sqrt(colSums(resp * x^2) / size - mu^2)
      }
      list(weight = weight, mu = mu, sigma = sigma, loglik = mean(loglik))
    }
  ),

  logistic_irls = list(
    data = function(n) {
      m <- n %/% 8
      x <- cbind(1, matrix(rnorm(m * 7), m))
      list(x = x, y = rbinom(m, 1, plogis(drop(x %*% seq(-0.6, 0.8, by = 0.2)))))
    },
    run = function(x, y) {
      beta <- numeric(ncol(x))
      for (iter in 1:25) {
        eta <- drop(x %*% beta)
        p <- 1 / (1 + exp(-eta))
        w <- p * (1 - p)
        info <- crossprod(x, w * x)
        updated <- drop(solve(info, crossprod(x, w * eta + y - p)))
        converged <- max(abs(updated - beta)) < 1e-9
        beta <- updated
        if (converged) break
      }
      list(coef = beta, se = sqrt(diag(solve(info))), accuracy = mean((p > 0.5) == y))
    }
  ),

  neural_net = list(
    data = function(n) {
      x <- matrix(rnorm(n %/% 10 * 10), ncol = 10)
      y <- sin(x[, 1]) + 0.5 * x[, 2] + rnorm(nrow(x), sd = 0.1)
      list(x = x, y = y, w1 = matrix(rnorm(60, sd = 0.3), 10), w2 = rnorm(6, sd = 0.3))
    },
    run = function(x, y, w1, w2) {
      rate <- 0.1
      loss <- numeric(15)
      for (epoch in seq_along(loss)) {
        hidden <- tanh(x %*% w1)
        err <- as.vector(hidden %*% w2) - y
        loss[epoch] <- mean(err^2)
        delta <- (err %o% w2) * (1 - hidden^2)
        w2 <- w2 - rate * colMeans(hidden * err)
        w1 <- w1 - rate * t(x) %*% delta / nrow(x)
      }
      list(loss = loss, output_weights = w2)
    }
  ),

  lloyd_kmeans = list(
    data = function(n) {
      m <- n %/% 5
      truth <- matrix(rnorm(20, sd = 2), 4)
      list(x = truth[rep_len(1:4, m), ] + matrix(rnorm(m * 5), m))
    },
    run = function(x) {
      centers <- x[1:4, ]
      for (iter in 1:10) {
        cluster <- max.col(-squared_distances(x, centers), ties.method = "first")
        for (k in 1:4) {
          if (any(cluster == k)) centers[k, ] <- colMeans(x[cluster == k, , drop = FALSE])
        }
      }
      within <- sum((x - centers[cluster, ])^2) / nrow(x)
      list(centers = as.vector(centers), size = tabulate(cluster, 4), within = within)
    }
  ),

  pca_outliers = list(
    data = function(n) {
      m <- n %/% 20
      factors <- matrix(rnorm(m * 3), m) %*% diag(c(3, 2, 1))
      list(x = factors %*% matrix(rnorm(60), 3) + matrix(rnorm(m * 20), m))
    },
    run = function(x) {
      z <- scale(x)
      eig <- eigen(cov(z), symmetric = TRUE)
      loadings <- eig$vectors[, 1:3]
      scores <- z %*% loadings
      t2 <- rowSums(sweep(scores^2, 2, eig$values[1:3], "/"))
      residual <- rowSums((z - scores %*% t(loadings))^2)
      list(
        explained = cumsum(eig$values)[1:5] / sum(eig$values),
        outliers = sum(t2 > qchisq(0.99, df = 3)),
        residual = quantile(residual, c(0.5, 0.95))
      )
    }
  ),

  differential_expression = list(
    data = function(n) {
      genes <- n %/% 12
      treated <- rep(c(FALSE, TRUE), each = 6)
      effect <- rbinom(genes, 1, 0.1) * rnorm(genes, sd = 3)
      list(expr = matrix(rnorm(genes * 12, 8), genes) + outer(effect, treated), treated = treated)
    },
    run = function(expr, treated) {
      a <- expr[, treated]
      b <- expr[, !treated]
      va <- row_vars(a) / ncol(a)
      vb <- row_vars(b) / ncol(b)
      log_fc <- rowMeans(a) - rowMeans(b)
      df <- (va + vb)^2 / (va^2 / (ncol(a) - 1) + vb^2 / (ncol(b) - 1))
      p <- 2 * pt(-abs(log_fc) / sqrt(va + vb), df)
      hit <- p.adjust(p, method = "BH") < 0.05
      c(
        up = sum(hit & log_fc > 1), down = sum(hit & log_fc < -1),
        holm = sum(p.adjust(p, "holm") < 0.05), pi0 = min(1, 2 * mean(p > 0.5))
      )
    }
  ),

  ewma_backtest = list(
    data = function(n) list(ret = 0.01 * rt(n, df = 6)),
    run = function(ret) {
      n <- length(ret)
      lambda <- 0.94
      variance <- stats::filter((1 - lambda) * ret^2, lambda, "recursive", init = var(ret))
      vol <- sqrt(as.numeric(variance))
      breach <- ret[-1] < qnorm(0.01) * vol[-n]
      momentum <- as.numeric(stats::filter(ret, rep(1 / 20, 20), sides = 1))
      position <- ifelse(is.na(momentum), 0, sign(momentum))
      pnl <- head(position, -1) * tail(ret, -1)
      equity <- cumsum(pnl)
      c(
        breach_rate = mean(breach), sharpe = sqrt(252) * mean(pnl) / sd(pnl),
        drawdown = max(cummax(equity) - equity), turnover = mean(abs(diff(position)))
      )
    }
  ),

  kaplan_meier = list(
    data = function(n) {
      arm <- rbinom(n, 1, 0.5)
      death <- rweibull(n, shape = 1.3, scale = 500 * exp(0.3 * arm))
      censor <- runif(n, 0, 1500)
      list(time = ceiling(pmin(death, censor)), event = death <= censor, arm = arm)
    },
    run = function(time, event, arm) {
      days <- sort(unique(time))
      curves <- lapply(0:1, function(g) {
        slot <- match(time[arm == g], days)
        at_risk <- rev(cumsum(rev(tabulate(slot, length(days)))))
        deaths <- tabulate(slot[event[arm == g]], length(days))
        surv <- cumprod(1 - deaths / pmax(at_risk, 1))
        landmarks <- surv[findInterval(c(180, 365, 730), days)]
        c(landmarks, restricted_mean = sum(diff(c(0, days)) * c(1, head(surv, -1))))
      })
      setNames(curves, c("control", "treated"))
    }
  ),

  cox_newton = list(
    data = function(n) {
      dose <- rnorm(n)
      list(time = rexp(n, exp(0.5 * dose)), status = rbinom(n, 1, 0.7), dose = dose)
    },
    run = function(time, status, dose) {
      ord <- order(time, decreasing = TRUE)
      x <- dose[ord]
      died <- status[ord] == 1
      beta <- 0
      for (iter in 1:6) {
        risk <- exp(beta * x)
        s0 <- cumsum(risk)
        xbar <- cumsum(risk * x) / s0
        info <- sum((cumsum(risk * x^2) / s0 - xbar^2)[died])
        beta <- beta + sum(x[died] - xbar[died]) / info
      }
      c(beta = beta, hazard_ratio = exp(beta), se = 1 / sqrt(info))
    }
  ),

  classifier_ranks = list(
    data = function(n) {
      score <- round(rbeta(n, 2, 5), 4)
      list(score = score, label = runif(n) < score)
    },
    run = function(score, label) {
      n_pos <- sum(label)
      auc <- (mean(rank(score)[label]) - (n_pos + 1) / 2) / sum(!label)
      sorted <- label[order(-score)]
      tpr <- cumsum(sorted) / n_pos
      fpr <- cumsum(!sorted) / sum(!sorted)
      decile <- cut(score, quantile(score, 0:10 / 10), include.lowest = TRUE, labels = FALSE)
      list(
        summary = c(auc = auc, ks = max(tpr - fpr), brier = mean((score - label)^2)),
        calibration = as.vector(tapply(label, decile, mean))
      )
    }
  ),

  panel_fixed_effects = list(
    data = function(n) {
      firms <- n %/% 20
      firm <- rep(seq_len(firms), each = 20)
      quality <- rnorm(firms)[firm]
      x <- 0.5 * quality + rnorm(length(firm))
      list(y = 0.8 * x + quality + rnorm(length(firm)), x = x, firm = firm)
    },
    run = function(y, x, firm) {
      y_within <- y - ave(y, firm)
      x_within <- x - ave(x, firm)
      sxx <- sum(x_within^2)
      beta <- sum(x_within * y_within) / sxx
      e <- y_within - beta * x_within
      scores <- rowsum(x_within * e, firm)
      g <- nrow(scores)
      se <- sqrt(g / (g - 1) * sum(scores^2)) / sxx
      c(pooled = cov(x, y) / var(x), within = beta, se = se, r2 = 1 - var(e) / var(y_within))
    }
  ),

  gray_scott = list(
    data = function(n) {
      side <- floor(sqrt(n))
      list(u = matrix(runif(side^2, 0.4, 1), side), v = matrix(runif(side^2, 0, 0.4), side))
    },
    run = function(u, v) {
      feed <- 0.035
      kill <- 0.06
      for (step in 1:10) {
        reaction <- u * v^2
        u <- u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
        v <- v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
      }
      c(mean_u = mean(u), mean_v = mean(v), range(v), active = mean(v > 0.25))
    }
  ),

  weibull_optim = list(
    data = function(n) {
      life <- rweibull(n, shape = 1.5, scale = 2)
      list(time = pmin(life, 3), failed = life < 3)
    },
    run = function(time, failed) {
      log_time <- log(time)
      nll <- function(par) {
        z <- exp(par[1]) * (log_time - par[2])
        -mean(failed * (par[1] + z - log_time) - exp(z))
      }
      gradient <- function(par) {
        z <- exp(par[1]) * (log_time - par[2])
        resid <- failed - exp(z)
        c(-mean(failed + resid * z), exp(par[1]) * mean(resid))
      }
      fit <- optim(c(0, log(mean(time))), nll, gradient, method = "L-BFGS-B")
      c(shape = exp(fit$par[1]), scale = exp(fit$par[2]), nll = fit$value)
    }
  ),

  lasso_path = list(
    data = function(n) {
      x <- matrix(rnorm(n %/% 16 * 16), ncol = 16)
      list(x = x, y = 2 * x[, 1] - x[, 4] + 0.3 * x[, 9] + rnorm(nrow(x)))
    },
    run = function(x, y) {
      x <- sweep(x, 2, colMeans(x))
      norms <- colMeans(x^2)
      resid <- y - mean(y)
      beta <- numeric(ncol(x))
      mse <- c()
      for (lambda in c(1, 0.5, 0.2, 0.05)) {
        for (pass in 1:4) {
          for (j in seq_along(beta)) {
            old <- beta[j]
            beta[j] <- soft_threshold(mean(x[, j] * resid) + norms[j] * old, lambda) / norms[j]
            if (beta[j] != old) resid <- resid - x[, j] * (beta[j] - old)
          }
        }
        mse <- c(mse, mean(resid^2))
      }
      list(beta = beta, mse = mse)
    }
  ),

  two_stage_least_squares = list(
    data = function(n) {
      m <- n %/% 4
      z <- matrix(rnorm(m * 4), m)
      ability <- rnorm(m)
      school <- drop(z %*% c(0.5, 0.4, 0.3, 0.2)) + ability + rnorm(m)
      list(wage = 1 + 0.1 * school + 0.4 * ability + rnorm(m), school = school, z = z)
    },
    run = function(wage, school, z) {
      instruments <- cbind(1, z)
      first <- lm.fit(instruments, school)
      x_hat <- cbind(1, first$fitted.values)
      bread <- solve(crossprod(x_hat))
      beta <- drop(bread %*% crossprod(x_hat, wage))
      u <- wage - beta[1] - beta[2] * school
      robust <- bread %*% crossprod(x_hat * u) %*% bread
      sargan <- length(u) * sum(qr.fitted(first$qr, u)^2) / sum(u^2)
      anderson_rubin <- sapply(seq(0, 0.2, by = 0.025), function(b) {
        e <- wage - b * school
        (length(e) - 5) / 4 * (sum((e - mean(e))^2) / sum(qr.resid(first$qr, e)^2) - 1)
      })
      list(beta = beta, se = sqrt(diag(robust)), sargan = sargan, ar = anderson_rubin)
    }
  ),

  welch_spectrum = list(
    data = function(n) {
      noise <- as.numeric(arima.sim(list(ar = c(0.6, -0.3)), n))
      list(x = noise + sin(2 * pi * seq_len(n) / 16))
    },
    run = function(x) {
      width <- 256
      x <- x - mean(x)
      segments <- matrix(x[seq_len(length(x) %/% width * width)], nrow = width)
      taper <- 0.5 - 0.5 * cos(2 * pi * (0:(width - 1)) / width)
      power <- rowMeans(Mod(mvfft(segments * taper))^2)[2:(width / 2)] / sum(taper^2)
      rho <- drop(acf(x, lag.max = 8, plot = FALSE)$acf)
      list(
        period = width / which.max(power),
        flatness = exp(mean(log(power))) / mean(power),
        yule_walker = solve(toeplitz(rho[1:8]), rho[-1])
      )
    }
  ),

  metropolis_chains = list(
    data = function(n) {
      chains <- n %/% 25
      list(
        start = rnorm(chains), jump = matrix(rnorm(chains * 25), chains),
        u = matrix(runif(chains * 25), chains)
      )
    },
    run = function(start, jump, u) {
      log_post <- function(theta) {
        dbinom(7, 20, plogis(theta), log = TRUE) + dcauchy(theta, 0, 2.5, log = TRUE)
      }
      theta <- start
      draws <- matrix(NA_real_, nrow(jump), ncol(jump))
      for (i in 1:ncol(jump)) {
        proposal <- theta + jump[, i]
        accept <- log(u[, i]) < log_post(proposal) - log_post(theta)
        theta[accept] <- proposal[accept]
        draws[, i] <- theta
      }
      kept <- plogis(draws[, -(1:10)])
      c(mean = mean(kept), quantile(kept, c(0.05, 0.95)), acceptance = mean(accept))
    }
  ),

  gwas_scan = list(
    data = function(n) {
      snps <- n %/% 200
      geno <- matrix(rbinom(200 * snps, 2, rep(runif(snps, 0.1, 0.5), each = 200)), 200)
      trait <- 0.8 * geno[, 1] + rnorm(200)
      geno[runif(length(geno)) < 0.02] <- NA
      list(geno = geno, trait = trait)
    },
    run = function(geno, trait) {
      freq <- colMeans(geno, na.rm = TRUE) / 2
      het <- colMeans(geno == 1, na.rm = TRUE)
      inbreeding <- 1 - het / (2 * freq * (1 - freq))
      absent <- is.na(geno)
      geno[absent] <- 2 * freq[col(geno)[absent]]
      keep <- which(pmin(freq, 1 - freq) > 0.05 & colMeans(absent) < 0.045)
      r <- drop(cor(geno[, keep], trait))
      chisq <- (nrow(geno) - 2) * r^2 / (1 - r^2)
      z <- scale(geno[, keep])
      ld <- sapply(1:3, function(lag) {
        mean((colSums(z[, -(1:lag)] * z[, 1:(ncol(z) - lag)]) / (nrow(z) - 1))^2)
      })
      inflation <- median(chisq) / qchisq(0.5, 1)
      list(top = keep[which.max(chisq)], f = mean(inbreeding), inflation = inflation, ld = ld)
    }
  ),

  implied_volatility = list(
    data = function(n) {
      strike <- runif(n, 90, 110)
      expiry <- runif(n, 0.5, 2)
      price <- pmax(100 - strike, 0) + runif(n, 5, 9) * sqrt(expiry)
      list(price = price, strike = strike, expiry = expiry)
    },
    run = function(price, strike, expiry) {
      spot <- 100
      root_t <- sqrt(expiry)
      vol <- rep(0.3, length(price))
      for (iter in 1:5) {
        d1 <- log(spot / strike) / (vol * root_t) + vol * root_t / 2
        model <- spot * pnorm(d1) - strike * pnorm(d1 - vol * root_t)
        vega <- spot * dnorm(d1) * root_t
        vol <- pmin(pmax(vol - (model - price) / vega, 0.01), 2)
      }
      smile <- vapply(split(vol, findInterval(strike, c(95, 100, 105))), mean, numeric(1))
      list(smile = smile, average = weighted.mean(vol, vega), range = range(vol))
    }
  ),

  survey_raking = list(
    data = function(n) {
      age <- sample(5, n, replace = TRUE, prob = c(1, 2, 3, 3, 2))
      list(income = rlnorm(n, 0.1 * age, 0.7), age = age, region = sample(4, n, replace = TRUE))
    },
    run = function(income, age, region) {
      age_share <- c(0.18, 0.22, 0.22, 0.2, 0.18)
      region_share <- c(0.35, 0.3, 0.2, 0.15)
      w <- rep(1 / length(income), length(income))
      for (iter in 1:5) {
        w <- w * (age_share / as.vector(rowsum(w, age)))[age]
        w <- w * (region_share / as.vector(rowsum(w, region)))[region]
      }
      o <- order(income)
      lorenz <- cumsum(w[o] * income[o]) / sum(w * income)
      gini <- 1 - sum(w[o] * (lorenz + c(0, lorenz[-length(lorenz)])))
      middle <- income[o][which(cumsum(w[o]) >= 0.5)[1]]
      poverty <- sum(w[income < 0.6 * middle])
      c(gini = gini, median = middle, poverty = poverty, design_effect = length(w) * sum(w^2))
    }
  ),

  poisson_nmf = list(
    data = function(n) {
      m <- n %/% 40
      rate <- matrix(rgamma(m * 3, 2), m) %*% matrix(rexp(120), 3)
      list(
        counts = matrix(rpois(m * 40, rate), m),
        w = matrix(runif(m * 3, 0.5, 1.5), m), h = matrix(runif(120, 0.5, 1.5), 3)
      )
    },
    run = function(counts, w, h) {
      for (iter in seq_len(20)) {
        h <- h * crossprod(w, counts / (w %*% h + 1e-9)) / colSums(w)
        w <- w * tcrossprod(counts / (w %*% h + 1e-9), h) / rep(rowSums(h), each = nrow(w))
      }
      fitted <- w %*% h
      deviance <- ifelse(counts > 0, counts * log(counts / fitted), 0) - counts + fitted
      list(deviance = 2 * mean(deviance), share = proportions(colSums(w) * rowSums(h)))
    }
  ),

  local_linear_discontinuity = list(
    data = function(n) {
      x <- runif(n, -1, 1)
      list(x = x, y = sin(2 * x) + 0.4 * (x >= 0) + rnorm(n, sd = 0.3))
    },
    run = function(x, y) {
      pilot <- 1.84 * min(sd(x), IQR(x) / 1.349) * length(x)^(-1 / 5)
      boundary_fit <- function(side, h) {
        w <- pmax(1 - abs(x) / h, 0) * side
        x_bar <- sum(w * x) / sum(w)
        y_bar <- sum(w * y) / sum(w)
        slope <- sum(w * (x - x_bar) * (y - y_bar)) / sum(w * (x - x_bar)^2)
        y_bar - slope * x_bar
      }
      bandwidths <- pilot * c(0.5, 1, 1.5, 2)
      jump <- sapply(bandwidths, function(h) boundary_fit(x >= 0, h) - boundary_fit(x < 0, h))
      list(bandwidths = bandwidths, jump = jump)
    }
  )
)
