# Sixteen more programs, model-written without knowledge of the package.

haversine <- function(lat1, lon1, lat2, lon2) {
  rad <- pi / 180
  a <- sin((lat2 - lat1) * rad / 2)^2 +
    cos(lat1 * rad) * cos(lat2 * rad) * sin((lon2 - lon1) * rad / 2)^2
  2 * 6371 * asin(pmin(1, sqrt(a)))
}

gini <- function(x, w) {
  o <- order(x)
  x <- x[o]
  w <- w[o]
  p <- cumsum(w) / sum(w)
  lorenz <- cumsum(w * x) / sum(w * x)
  k <- length(x)
  sum(lorenz[-1] * p[-k]) - sum(lorenz[-k] * p[-1])
}

svp <- function(t) 0.6108 * exp(17.27 * t / (t + 237.3))

logsumexp <- function(x) {
  m <- max(x)
  m + log(sum(exp(x - m)))
}

cronbach <- function(x) {
  k <- ncol(x)
  k / (k - 1) * (1 - sum(apply(x, 2, var)) / var(rowSums(x)))
}

huber_w <- function(r, k = 1.345) pmin(1, k / abs(r))

conc <- function(t, dose, ka, ke, volume) {
  dose * ka / (volume * (ka - ke)) * (exp(-ke * t) - exp(-ka * t))
}

shannon <- function(p) -rowSums(ifelse(p > 0, p * log(p), 0))

list(
  nearest_hospital = list(
    data = function(n) {
      list(
        lat = runif(n, 50, 55), lon = runif(n, -4, 1),
        hlat = runif(8, 50, 55), hlon = runif(8, -4, 1)
      )
    },
    run = function(lat, lon, hlat, hlon) {
      best <- rep(Inf, length(lat))
      who <- integer(length(lat))
      for (j in seq_along(hlat)) {
        d <- haversine(lat, lon, hlat[j], hlon[j])
        closer <- d < best
        best[closer] <- d[closer]
        who[closer] <- j
      }
      list(q = quantile(best, c(0.5, 0.9, 0.99)), load = tabulate(who, length(hlat)))
    }
  ),

  income_inequality = list(
    data = function(n) {
      list(inc = rlnorm(n, 10, 0.8), w = runif(n, 0.5, 2), region = sample(12L, n, TRUE))
    },
    run = function(inc, w, region) {
      mu <- weighted.mean(inc, w)
      z <- 0.6 * median(inc)
      list(
        gini = gini(inc, w),
        theil = sum(w * inc / mu * log(inc / mu)) / sum(w),
        fgt = sapply(0:2, function(a) sum(w * (inc < z) * pmax(1 - inc / z, 0)^a) / sum(w)),
        reg = as.vector(tapply(inc, region, median))
      )
    }
  ),

  evapotranspiration = list(
    data = function(n) {
      list(
        tmin = rnorm(n, 8, 4), dt = runif(n, 3, 14), rh = runif(n, 30, 95),
        u = rgamma(n, 2), doy = sample(365L, n, TRUE), lat = runif(n, -0.9, 0.9)
      )
    },
    run = function(tmin, dt, rh, u, doy, lat) {
      tm <- tmin + dt / 2
      es <- (svp(tmin) + svp(tmin + dt)) / 2
      ea <- es * rh / 100
      dec <- 0.409 * sin(2 * pi * doy / 365 - 1.39)
      ws <- acos(-tan(lat) * tan(dec))
      ra <- 37.6 * (1 + 0.033 * cos(2 * pi * doy / 365)) *
        (ws * sin(lat) * sin(dec) + cos(lat) * cos(dec) * sin(ws))
      rn <- 0.77 * 0.16 * sqrt(dt) * ra
      slope <- 4098 * svp(tm) / (tm + 237.3)^2
      et <- (0.408 * slope * rn + 0.066 * 900 / (tm + 273) * u * (es - ea)) /
        (slope + 0.066 * (1 + 0.34 * u))
      month <- cut(
        doy, c(0, cumsum(c(31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31))),
        labels = FALSE
      )
      c(as.vector(tapply(et, month, mean)), sd(et))
    }
  ),

  waic = list(
    data = function(n) {
      list(y = rnorm(n / 200), mu = matrix(rnorm(n, 0, 0.1), 200), s = runif(200, 0.9, 1.1))
    },
    run = function(y, mu, s) {
      observed <- matrix(y, nrow(mu), ncol(mu), byrow = TRUE)
      ll <- dt((observed - mu) / s, df = 5, log = TRUE) - log(s)
      lppd <- apply(ll, 2, logsumexp) - log(nrow(ll))
      p <- apply(ll, 2, var)
      c(waic = -2 * sum(lppd - p), p = sum(p), se = 2 * sqrt(length(y) * var(lppd - p)))
    }
  ),

  item_analysis = list(
    data = function(n) {
      m <- n / 20
      th <- rnorm(m)
      list(x = matrix(as.integer(cut(th + rnorm(n), c(-Inf, -1.5, -0.5, 0.5, 1.5, Inf))), m))
    },
    run = function(x) {
      tot <- rowSums(x)
      list(
        alpha = cronbach(x),
        drop = sapply(seq_len(ncol(x)), function(j) cronbach(x[, -j])),
        rit = sapply(seq_len(ncol(x)), function(j) cor(x[, j], tot - x[, j])),
        ceiling = colMeans(x == 5)
      )
    }
  ),

  huber_regression = list(
    data = function(n) {
      x <- cbind(1, matrix(rnorm(n * 4 / 5), n / 5))
      list(x = x, y = drop(x %*% 1:5) + rt(n / 5, 3))
    },
    run = function(x, y) {
      b <- qr.solve(x, y)
      for (i in 1:12) {
        r <- drop(y - x %*% b)
        s <- mad(r)
        w <- huber_w(r / s)
        b <- lm.wfit(x, y, w)$coefficients
      }
      c(unname(b), s)
    }
  ),

  pk_exposure = list(
    data = function(n) {
      m <- n / 25
      list(
        ka = rlnorm(m, 0.4, 0.2), ke = rlnorm(m, -2, 0.25), volume = rlnorm(m, 3.4, 0.2),
        grid = matrix(rep(0:24, each = m), m) + runif(n, 0, 0.2)
      )
    },
    run = function(ka, ke, volume, grid) {
      level <- 0
      for (d in c(0, 6, 12, 18)) level <- level + conc(pmax(grid - d, 0), 100, ka, ke, volume)
      cmax <- apply(level, 1, max)
      tmax <- grid[cbind(seq_len(nrow(level)), max.col(level, "first"))]
      list(
        gm = exp(mean(log(cmax))),
        tmax = median(tmax),
        above = mean(rowMeans(level > 3)),
        band = apply(level, 2, quantile, c(0.05, 0.95))
      )
    }
  ),

  ecology_diversity = list(
    data = function(n) list(counts = matrix(rnbinom(n, mu = 4, size = 0.6), ncol = 40)),
    run = function(counts) {
      total <- rowSums(counts)
      p <- counts / total
      entropy <- shannon(p)
      richness <- rowSums(counts > 0)
      rare <- rowSums(1 - exp(lchoose(total - counts, 10) - lchoose(total, 10)))
      chao <- richness +
        rowSums(counts == 1) * (rowSums(counts == 1) - 1) / (2 * (rowSums(counts == 2) + 1))
      bc <- rowSums(abs(sweep(counts, 2, counts[1, ]))) / (total + total[1])
      c(
        mean(entropy), mean(entropy / log(richness)), mean(1 / rowSums(p^2)),
        mean(rare), mean(chao), mean(bc[-1])
      )
    }
  ),

  normality_checks = list(
    data = function(n) list(x = rgamma(n, 30)),
    run = function(x) {
      n <- length(x)
      z <- sort((x - mean(x)) / sd(x))
      i <- seq_len(n)
      p <- pnorm(z)
      c(
        ad = -n - mean(
          (2 * i - 1) * (pnorm(z, log.p = TRUE) + rev(pnorm(z, lower.tail = FALSE, log.p = TRUE)))
        ),
        ks = max(i / n - p, p - (i - 1) / n),
        sf = cor(z, qnorm(ppoints(n)))^2,
        skew = mean(z^3),
        kurt = mean(z^4)
      )
    }
  ),

  disease_mapping = list(
    data = function(n) {
      expected <- runif(n, 2, 40)
      list(observed = rpois(n, expected * rgamma(n, 20, 20)), expected = expected)
    },
    run = function(observed, expected) {
      smr <- observed / expected
      m <- sum(observed) / sum(expected)
      v <- weighted.mean((smr - m)^2, expected) - m / mean(expected)
      a <- m^2 / v
      b <- m / v
      exceed <- pgamma(1, a + observed, b + expected, lower.tail = FALSE)
      p <- ppois(observed - 1, expected, lower.tail = FALSE)
      c(
        a, b, sum(exceed > 0.95), sum(p.adjust(p, "BH") < 0.1),
        range((a + observed) / (b + expected))
      )
    }
  ),

  control_chart = list(
    data = function(n) list(x = rnorm(n, 10) + 0.3 * (seq_len(n) > 0.8 * n)),
    run = function(x) {
      sigma <- mean(abs(diff(x))) / 1.128
      z <- (x - mean(head(x, 500))) / sigma
      s <- cumsum(z - 0.5)
      hi <- s - pmin(cummin(s), 0)
      r <- rle(z > 0)
      groups <- matrix(x, ncol = 5, byrow = TRUE)
      ranges <- apply(groups, 1, function(g) max(g) - min(g))
      ma <- stats::filter(z, rep(1 / 20, 20), sides = 1)
      c(sigma, sum(hi > 5), which.max(hi), sum(r$lengths >= 8), mean(ranges), max(ma, na.rm = TRUE))
    }
  ),

  loan_portfolio = list(
    data = function(n) {
      list(
        bal = rlnorm(n, 11, 0.5), rate = runif(n, 0.02, 0.09),
        term = sample(c(120L, 240L, 360L), n, TRUE), pd = rbeta(n, 1, 50), secured = runif(n) < 0.7
      )
    },
    run = function(bal, rate, term, pd, secured) {
      r <- rate / 12
      pay <- bal * r / (1 - (1 + r)^-term)
      lgd <- ifelse(secured, 0.2, 0.55)
      ecl <- numeric(5)
      for (y in 1:5) {
        bal <- bal * (1 + r)^12 - pay * ((1 + r)^12 - 1) / r
        ecl[y] <- sum(bal * lgd * pd * (1 - pd)^(y - 1) / (1 + rate)^y)
      }
      capital <- lgd * (pnorm((qnorm(pd) + sqrt(0.15) * qnorm(0.999)) / sqrt(0.85)) - pd)
      grade <- findInterval(pd, c(0.005, 0.01, 0.03, 0.08)) + 1
      list(ecl = ecl, cap = drop(rowsum(capital * bal, grade)))
    }
  ),

  kernel_smoother = list(
    data = function(n) {
      x <- runif(n, 0, 10)
      list(x = x, y = sin(x) + rnorm(n, 0, 0.4))
    },
    run = function(x, y) {
      h <- bw.nrd0(x)
      vapply(seq(1, 9, length.out = 12), function(x0) {
        w <- dnorm(x, x0, h)
        d <- x - x0
        s1 <- sum(w * d)
        s2 <- sum(w * d^2)
        l <- w * (s2 - d * s1)
        sum(l * y) / sum(l)
      }, numeric(1))
    }
  ),

  rater_agreement = list(
    data = function(n) {
      a <- sample(5L, n, TRUE)
      b <- pmin(5L, pmax(1L, a + sample(-1:1, n, TRUE)))
      b[sample(n, n / 50)] <- NA
      list(a = a, b = b, site = sample(4L, n, TRUE))
    },
    run = function(a, b, site) {
      ok <- complete.cases(a, b)
      tab <- table(a[ok], b[ok])
      p <- prop.table(tab)
      w <- 1 - outer(1:5, 1:5, "-")^2 / 16
      pe <- sum(w * outer(rowSums(p), colSums(p)))
      c(
        kappa = (sum(w * p) - pe) / (1 - pe),
        rho = cor(a, b, method = "spearman", use = "complete.obs"),
        sapply(split(a == b, site), mean, na.rm = TRUE)
      )
    }
  ),

  wind_circular = list(
    data = function(n) list(u = rnorm(n, 2, 4), v = rnorm(n, 1, 4)),
    run = function(u, v) {
      sp <- sqrt(u^2 + v^2)
      dir <- (270 - atan2(v, u) * 180 / pi) %% 360
      th <- dir * pi / 180
      r_bar <- Mod(mean(exp(1i * th)))
      kap <- uniroot(
        function(k) besselI(k, 1) / besselI(k, 0) - r_bar, c(1e-3, 50),
        tol = 1e-10
      )$root
      sector <- floor((dir + 11.25) / 22.5) %% 16 + 1
      pw <- approx(c(0, 3, 6, 9, 12, 25), c(0, 0, 300, 1200, 2000, 2000), sp, rule = 2)$y
      list(
        kap = kap,
        mean = atan2(mean(sin(th)), mean(cos(th))),
        rose = tabulate(sector, 16),
        cf = mean(pw) / 2000,
        anom = var(sp - ave(sp, sector))
      )
    }
  ),

  qda_impute = list(
    data = function(n) {
      m <- n / 8
      g <- sample(3L, m, TRUE)
      x <- matrix(rnorm(n), m) + g / 2
      x[sample(n, n / 100)] <- NA
      list(x = x, g = g)
    },
    run = function(x, g) {
      for (j in seq_len(ncol(x))) x[is.na(x[, j]), j] <- median(x[, j], na.rm = TRUE)
      x <- scale(x)
      sc <- sapply(sort(unique(g)), function(k) {
        xk <- x[g == k, , drop = FALSE]
        sigma <- cov(xk)
        log(mean(g == k)) - 0.5 * log(det(sigma)) - 0.5 * mahalanobis(x, colMeans(xk), sigma)
      })
      post <- exp(sc - apply(sc, 1, max))
      post <- post / rowSums(post)
      c(acc = mean(max.col(post, "first") == g), brier = mean((post - diag(3)[g, ])^2))
    }
  )
)
