# Log densities, up to a constant, of eight posteriors from posteriordb
# (github.com/stan-dev/posteriordb), written in base R from each model's mathematics.
# The sampler supplies the Jacobians of the box bounds; any other Jacobian is in `fn`.

indexed <- function(x, name) {
  setNames(x, paste0(name, "[", seq_along(x), "]"))
}

# Squared-exponential covariance from squared distances, with `nugget` added to the diagonal.
squared_exponential <- function(dist2, amplitude, length_scale, nugget) {
  amplitude^2 * exp(-dist2 / (2 * length_scale^2)) + diag(nugget, nrow(dist2))
}

# Autoregression of order K, conditional on the first K observations.
make_autoregression <- function(d) {
  lagged <- embed(d$y, d$K + 1)
  response <- lagged[, 1]
  past <- lagged[, -1, drop = FALSE]
  slopes <- 1 + seq_len(d$K)
  start <- c(alpha = 0, indexed(rep(0, d$K), "beta"), sigma = 1)
  list(
    par = start,
    fn = function(par) {
      alpha <- par[["alpha"]]
      beta <- par[slopes]
      sigma <- par[["sigma"]]
      sum(dnorm(response, alpha + drop(past %*% beta), sigma, log = TRUE)) +
        sum(dnorm(c(alpha, beta), 0, 10, log = TRUE)) +
        dcauchy(sigma, 0, 2.5, log = TRUE)
    },
    lower = c(rep(-Inf, d$K + 1), 0),
    upper = Inf,
    reported = function(par) par
  )
}

# ARMA(1, 1). Before the series starts, the value is mu and the innovation is zero.
make_arma <- function(d) {
  y <- d$y
  n <- length(y)
  list(
    par = c(mu = 0, phi = 0, theta = 0, sigma = 1),
    fn = function(par) {
      mu <- par[["mu"]]
      phi <- par[["phi"]]
      theta <- par[["theta"]]
      sigma <- par[["sigma"]]
      innovation <- y - mu - phi * c(mu, y[-n])
      for (i in 2:n) {
        innovation[i] <- innovation[i] - theta * innovation[i - 1]
      }
      sum(dnorm(innovation, 0, sigma, log = TRUE)) +
        dnorm(mu, 0, 10, log = TRUE) +
        sum(dnorm(c(phi, theta), 0, 2, log = TRUE)) +
        dcauchy(sigma, 0, 2.5, log = TRUE)
    },
    lower = c(-Inf, -Inf, -Inf, 0),
    upper = Inf,
    reported = function(par) par
  )
}

# Normal random effects, in terms of the standardised effects z.
make_eight_schools <- function(d) {
  schools <- seq_len(d$J)
  school_effects <- function(par) par[["mu"]] + par[["tau"]] * par[schools]
  list(
    par = c(indexed(rep(0, d$J), "z"), mu = 0, tau = 1),
    fn = function(par) {
      sum(dnorm(d$y, school_effects(par), d$sigma, log = TRUE)) +
        sum(dnorm(par[schools], log = TRUE)) +
        dnorm(par[["mu"]], 0, 5, log = TRUE) +
        dcauchy(par[["tau"]], 0, 5, log = TRUE)
    },
    lower = c(rep(-Inf, d$J + 1), 0),
    upper = Inf,
    reported = function(par) c(indexed(school_effects(par), "theta"), par[c("mu", "tau")])
  )
}

# GARCH(1, 1) with a flat prior where alpha1 + beta1 < 1. Writing beta1 = share * (1 - alpha1)
# maps the unit square to that triangle, with Jacobian 1 - alpha1.
make_garch <- function(d) {
  y <- d$y
  n <- length(y)
  list(
    par = c(mu = mean(y), alpha0 = 1, alpha1 = 0.5, share = 0.5),
    fn = function(par) {
      alpha0 <- par[["alpha0"]]
      alpha1 <- par[["alpha1"]]
      beta1 <- par[["share"]] * (1 - alpha1)
      shock <- y - par[["mu"]]
      variance <- numeric(n)
      variance[1] <- d$sigma1^2
      for (i in 2:n) {
        variance[i] <- alpha0 + alpha1 * shock[i - 1]^2 + beta1 * variance[i - 1]
      }
      sum(dnorm(shock, 0, sqrt(variance), log = TRUE)) + log1p(-alpha1)
    },
    lower = c(-Inf, 0, 0, 0),
    upper = c(Inf, Inf, 1, 1),
    reported = function(par) {
      c(par[c("mu", "alpha0", "alpha1")], beta1 = par[["share"]] * (1 - par[["alpha1"]]))
    }
  )
}

# Poisson counts whose log rate is a Gaussian process, in terms of its whitened values z.
make_gp_poisson <- function(d) {
  dist2 <- outer(d$x, d$x, "-")^2
  whitened <- 2 + seq_len(d$N)
  log_rate <- function(par) {
    root <- chol(squared_exponential(dist2, par[["alpha"]], par[["rho"]], 1e-10))
    drop(crossprod(root, par[whitened]))
  }
  list(
    par = c(rho = 6, alpha = 2, indexed(rep(0, d$N), "z")),
    fn = function(par) {
      sum(dpois(d$k, exp(log_rate(par)), log = TRUE)) +
        sum(dnorm(par[whitened], log = TRUE)) +
        dgamma(par[["rho"]], shape = 25, rate = 4, log = TRUE) +
        dnorm(par[["alpha"]], 0, 2, log = TRUE)
    },
    lower = c(0, 0, rep(-Inf, d$N)),
    upper = Inf,
    reported = function(par) c(par[c("rho", "alpha")], indexed(log_rate(par), "f"))
  )
}

# Gaussian process regression, the process integrated out. Here sigma is the noise's variance.
make_gp_regression <- function(d) {
  dist2 <- outer(d$x, d$x, "-")^2
  list(
    par = c(rho = 6, alpha = 2, sigma = 1),
    fn = function(par) {
      rho <- par[["rho"]]
      alpha <- par[["alpha"]]
      sigma <- par[["sigma"]]
      root <- chol(squared_exponential(dist2, alpha, rho, sigma))
      z <- backsolve(root, d$y, transpose = TRUE)
      -sum(z^2) / 2 - sum(log(diag(root))) +
        dgamma(rho, shape = 25, rate = 4, log = TRUE) +
        dnorm(alpha, 0, 2, log = TRUE) +
        dnorm(sigma, 0, 1, log = TRUE)
    },
    lower = c(0, 0, 0),
    upper = Inf,
    reported = function(par) par
  )
}

# Hidden Markov model with two states of equal weight at the start. p11 and p21 are the chances of
# moving to state 1, and the means are mu1 and mu1 + gap: both maps are linear, with Jacobian 1.
make_hidden_markov <- function(d) {
  y <- d$y
  state_means <- function(par) par[["mu1"]] + c(0, par[["gap"]])
  transition_matrix <- function(par) {
    to_first <- c(par[["p11"]], par[["p21"]])
    cbind(to_first, 1 - to_first, deparse.level = 0)
  }
  list(
    par = c(p11 = 0.5, p21 = 0.5, mu1 = 3, gap = 7),
    fn = function(par) {
      mu <- state_means(par)
      transition <- transition_matrix(par)
      predicted <- c(0.5, 0.5)
      loglik <- 0
      for (i in seq_along(y)) {
        log_joint <- log(predicted) + dnorm(y[i], mu, 1, log = TRUE)
        top <- max(log_joint)
        weight <- exp(log_joint - top)
        total <- sum(weight)
        loglik <- loglik + top + log(total)
        predicted <- drop((weight / total) %*% transition)
      }
      loglik + sum(dnorm(mu, c(3, 10), 1, log = TRUE))
    },
    lower = c(0, 0, 0, 0),
    upper = c(1, 1, Inf, Inf),
    reported = function(par) {
      transition <- transition_matrix(par)
      c(
        indexed(transition[1, ], "theta1"),
        indexed(transition[2, ], "theta2"),
        indexed(state_means(par), "mu")
      )
    }
  )
}

# Mixture of two normals. The ordered means are mu1 and mu1 + gap, with Jacobian 1.
make_normal_mixture <- function(d) {
  y <- d$y
  component_means <- function(par) par[["mu1"]] + c(0, par[["gap"]])
  list(
    par = c(mu1 = -1, gap = 2, sigma1 = 1, sigma2 = 1, theta = 0.5),
    fn = function(par) {
      mu <- component_means(par)
      sigma <- c(par[["sigma1"]], par[["sigma2"]])
      theta <- par[["theta"]]
      first <- log(theta) + dnorm(y, mu[1], sigma[1], log = TRUE)
      second <- log1p(-theta) + dnorm(y, mu[2], sigma[2], log = TRUE)
      sum(pmax(first, second) + log1p(exp(-abs(first - second)))) +
        sum(dnorm(c(mu, sigma), 0, 2, log = TRUE)) +
        dbeta(theta, 5, 5, log = TRUE)
    },
    lower = c(-Inf, 0, 0, 0, 0),
    upper = c(Inf, Inf, Inf, Inf, 1),
    reported = function(par) {
      c(
        indexed(component_means(par), "mu"),
        indexed(par[c("sigma1", "sigma2")], "sigma"),
        par["theta"]
      )
    }
  )
}

list(
  "arK-arK" = list(data = "arK", make = make_autoregression),
  "arma-arma11" = list(data = "arma", make = make_arma),
  "eight_schools-eight_schools_noncentered" =
    list(data = "eight_schools", make = make_eight_schools),
  "garch-garch11" = list(data = "garch", make = make_garch),
  "gp_pois_regr-gp_pois_regr" = list(data = "gp_pois_regr", make = make_gp_poisson),
  "gp_pois_regr-gp_regr" = list(data = "gp_pois_regr", make = make_gp_regression),
  "hmm_example-hmm_example" = list(data = "hmm_example", make = make_hidden_markov),
  "low_dim_gauss_mix-low_dim_gauss_mix" =
    list(data = "low_dim_gauss_mix", make = make_normal_mixture)
)
