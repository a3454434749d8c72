test_on_devices("gradients are those of the density, for every family and kind of term", {
  data <- transform(claims(301), firm = firm %% 7, unit = sample(40, 301, TRUE))
  data$w[[7]] <- 0
  data$town <- data$unit %% 6
  terms <- c(
    "(1 | unit)", "(dose | unit) + (1 | firm)", "(age + dose | firm) + (dose || unit)",
    "factor(unit %% 12) + (1 | unit) + (age | town) + (1 | year)"
  )
  cases <- sampled_cases()
  for (k in seq_along(cases)) {
    formula <- case_formula(cases[[k]], paste("age +", terms[[-k %% 4 + 1]]))
    with_start(formula, cases[[k]]$family, data, function(start, rows) {
      centre <- start$normal$centre
      points <- centre + matrix(rnorm(5 * length(centre), sd = 0.05), ncol = 5)
      found <- cpp_posterior_gradient(start$target, points)
      expect_equal(found[nrow(found), ], cpp_log_posterior(start$target, points), tolerance = 1e-12)
      moves <- cbind(diag(length(centre))[, 1:14], matrix(rnorm(6 * length(centre)), ncol = 6))
      at <- function(step) cpp_log_posterior(start$target, points[, 5] + step * moves)
      slopes <- drop(found[-nrow(found), 5] %*% moves)
      expect_within(slopes, (at(1e-5) - at(-1e-5)) / 2e-5, 1e-5 * (1 + abs(slopes)))
    })
  }
})

test_that("in a normal model with nested terms, the levels' coordinates are standard normal", {
  set.seed(1)
  data <- transform(claims(400), unit = sample(60, 400, TRUE))
  data$town <- data$unit %% 9
  data$size <- data$size + 2 * rnorm(60)[data$unit] + 3 * rnorm(9)[data$town + 1]
  with_start(size ~ (dose | town) + (1 | unit), gaussian, data, function(start, rows) {
    slots <- utils::tail(seq_along(start$normal$centre), 1 + 18 + 60)
    points <- start$normal$centre + matrix(rnorm(4 * max(slots)), ncol = 4)
    gaps <- cpp_posterior_gradient(start$target, points)[slots, ] + points[slots, ]
    # What is left of the mode's search is the same for any standard numbers.
    points[slots, ] <- 0
    expect_within(gaps, cpp_posterior_gradient(start$target, points)[slots, ], 1e-7)
  })
})

test_that("a normal model's few rotated rows have the squares of all", {
  set.seed(1)
  data <- transform(claims(500), firm = firm %% 8, year = year %% 2)
  data$w[data$firm == 3 | seq_len(500) == 9] <- 0
  squares <- function(model, point) {
    eta <- host_matrix(model$x) %*% point[1:3] + (model$offset %||% 0) +
      level_shares(model$groups, list(point[4:19], point[20:21]))
    sum((model$weights %||% 1) * (model$y - eta)^2)
  }
  with_start(size ~ age + dose + (dose | firm) + (1 | year), gaussian, data, function(start, rows) {
    fewer <- compact_model(rows)
    expect_lt(fewer$rows, 40)
    for (point in asplit(matrix(rnorm(63), 21), 2)) {
      expect_equal(squares(fewer, c(point)), squares(rows$model, c(point)), tolerance = 1e-12)
    }
  })
})

test_that("nested and crossed terms have the posterior of their marginal form", {
  skip_if_not_installed("posterior")
  set.seed(3)
  data <- data.frame(unit = c(1:18, sample(18, 22, TRUE)), rater = sample(5, 40, TRUE))
  data$town <- data$unit %% 6
  data$y <- with(data, rnorm(18)[unit] + rnorm(6)[town + 1] + rnorm(5)[rater]) + rnorm(40) / 2
  fit <- gpu_glm(
    y ~ (1 | unit) + (1 | town) + (1 | rater), gaussian, data, method = "nuts", seed = 1,
    prior_intercept = gpu_prior(0, 1), prior_aux = gpu_prior(0.5, 1e-3), prior_sd = gpu_prior(0, 1)
  )
  same <- lapply(data[c("unit", "town", "rater")], function(codes) outer(codes, codes, "=="))
  exact <- grid_moments(rep(list((1:20 - 0.5) / 6), 3), function(grid) {
    apply(grid, 1, function(sd) {
      root <- chol(Reduce(`+`, Map(`*`, same, sd^2), 1 + diag(0.25, 40)))
      -sum(log(diag(root))) - sum(backsolve(root, data$y, transpose = TRUE)^2, sd^2) / 2
    })
  })
  draws <- as.array(fit)[, , paste0("sd_", names(same), "__Intercept")]
  expect_posterior(draws, exact[c("mean", "sd")])
})

test_on_devices("a small logistic model has the posterior of nested quadrature", {
  skip_if_not_installed("posterior")
  data <- data.frame(g = 1:6, hits = c(0, 1, 3, 9, 1, 30), misses = c(2, 8, 3, 2, 0, 50))
  run <- function(draws) {
    suppressWarnings(gpu_glm(
      cbind(hits, misses) ~ (1 | g), binomial, data, method = "nuts", seed = 1, draws = draws,
      warmup = draws / 4, prior_intercept = gpu_prior(0, 2), prior_sd = gpu_prior(0, 1.5)
    ))
  }
  fit <- run(800)
  inner <- seq(-7, 7, by = 0.1)
  exact <- grid_moments(list(seq(-5, 5, by = 0.1), (1:70 - 0.5) / 10), function(grid) {
    chances <- plogis(grid[, 1] + outer(grid[, 2], inner))
    levels <- mapply(data$hits, data$misses, FUN = function(hits, misses) {
      log((chances^hits * (1 - chances)^misses) %*% dnorm(inner))
    })
    rowSums(levels) + dnorm(grid[, 1], 0, 2, log = TRUE) + dnorm(grid[, 2], 0, 1.5, log = TRUE)
  })
  expect_posterior(as.array(fit)[, , c("(Intercept)", "sd_g__Intercept")], exact)
  expect_identical(run(20)$draws, run(20)$draws)
})

test_that("a normal model with correlated slopes has the posterior of its marginal form", {
  skip_if_not_installed("posterior")
  set.seed(2)
  data <- data.frame(g = rep(1:40, each = 4), x = c(-1, 0, 1, 2))
  slopes <- rnorm(40, 0, 0.4)[data$g]
  data$y <- rnorm(40)[data$g] * (1 + data$x / 3) + slopes * data$x + rnorm(160) / 2
  fit <- gpu_glm(
    y ~ 0 + x + (x | g), gaussian, data, method = "bayes", seed = 1, draws = 2000,
    prior = gpu_prior(0, 1e-4), prior_aux = gpu_prior(0, 1), prior_sd = gpu_prior(0, 1)
  )
  z <- cbind(1, data$x[1:4])
  scatter <- tcrossprod(matrix(data$y, 4))
  axes <- list(
    seq(0.33, 0.8, by = 0.04), seq(0.6, 2.1, by = 0.12), seq(0.25, 1, by = 0.06),
    (-5:11 + 0.5) / 12
  )
  exact <- grid_moments(axes, function(grid) {
    apply(grid, 1, function(p) {
      shared <- outer(p[2:3], p[2:3]) * matrix(c(1, p[[4]], p[[4]], 1), 2)
      root <- chol(z %*% shared %*% t(z) + diag(p[[1]]^2, 4))
      -40 * sum(log(diag(root))) - sum(chol2inv(root) * scatter) / 2 - sum(p[1:3]^2) / 2 +
        log1p(-p[[4]]^2)
    })
  })
  names <- c("sigma", "sd_g__Intercept", "sd_g__x", "cor_g__Intercept__x")
  expect_identical(colnames(as.matrix(fit))[2:7], c(names, "r_g[1,Intercept]", "r_g[1,x]"))
  expect_posterior(as.array(fit)[, , names], exact[c("mean", "sd")])
})

test_that("without information, three correlations have the prior LKJ(2)", {
  skip_if_not_installed("posterior")
  data <- data.frame(y = 0:1, a = 0, b = 0, c = 0, g = 1:2)
  fit <- gpu_glm(y ~ (0 + a + b + c | g), binomial, data, method = "nuts", seed = 1)
  draws <- as.array(fit)[, , grep("^cor_", colnames(as.matrix(fit)))]
  # Each is a beta(2.5, 2.5), stretched.
  expect_posterior(draws, list(mean = numeric(3), sd = rep(sqrt(1 / 6), 3)))
})

test_that("groups of any size, and a deviation of 0, need no tuning", {
  skip_on_cran()
  set.seed(1)
  sizes <- list(rep(400, 5), rep(2, 600), c(rep(300, 4), rep(2, 300)), rep(20, 60))
  for (k in seq_along(sizes)) {
    g <- rep(seq_along(sizes[[k]]), sizes[[k]])
    x <- rnorm(length(g))
    y <- rbinom(length(g), 1, plogis(x + rnorm(max(g), 0, k < 4)[g]))
    # With 1,000 draws, the greatest of hundreds of R-hats passes 1.01 by chance.
    fit <- suppressWarnings(
      gpu_logit_fit(y ~ x + (1 | g), method = "bayes", seed = 1, draws = 2000)
    )
    expect_lt(max(fit$convergence[, "rhat"]), 1.01)
    expect_lte(sum(fit$sampler[, , "divergent__"]), 5)
  }
})

test_that("levels that vary far more than the noise need no tuning", {
  set.seed(1)
  for (levels in c(25, 200)) {
    g <- rep(seq_len(levels), 4)
    y <- 1000 * rnorm(levels)[g] + rnorm(length(g))
    fit <- suppressWarnings(gpu_glm(y ~ (1 | g), method = "bayes", seed = 1, max_treedepth = 6))
    expect_lt(max(fit$convergence[, "rhat"]), 1.01)
    expect_lte(sum(fit$sampler[, , "divergent__"]), 5)
  }
})

test_that("real data give lme4's estimates, in lme4's shapes", {
  skip_if_not_installed("lme4")
  skip_on_cran()
  cases <- list(
    list(cbind(incidence, size - incidence) ~ period + (1 | herd), binomial, lme4::cbpp),
    list(Reaction ~ Days + (Days | Subject), gaussian, lme4::sleepstudy),
    list(
      TICKS ~ YEAR + scale(HEIGHT) + (1 | LOCATION / BROOD) + (1 | INDEX), poisson,
      lme4::grouseticks
    )
  )
  for (case in cases) {
    fit <- suppressWarnings(gpu_glm(case[[1]], case[[2]], case[[3]], method = "bayes", seed = 1))
    theirs <- suppressWarnings(if (identical(case[[2]], gaussian)) {
      lme4::lmer(case[[1]], case[[3]])
    } else {
      lme4::glmer(case[[1]], case[[3]], case[[2]])
    })
    shared <- fit$convergence[!startsWith(rownames(fit$convergence), "r_"), ]
    expect_true(all(shared[, "rhat"] < 1.01 & shared[, "ess_bulk"] > 1000))
    expect_within(lme4::fixef(fit), lme4::fixef(theirs), 0.3 * sqrt(diag(vcov(fit))))
    expect_mapequal(lme4::ngrps(fit), lme4::ngrps(theirs))
    for (name in names(lme4::ngrps(fit))) {
      for (extract in c(lme4::ranef, coef)) {
        expect_identical(dimnames(extract(fit)[[name]]), dimnames(extract(theirs)[[name]]))
      }
      expect_gt(min(diag(cor(lme4::ranef(fit)[[name]], lme4::ranef(theirs)[[name]]))), 0.97)
      ours <- attr(lme4::VarCorr(fit)[[name]], "stddev")
      spreads <- summary(fit)$coefficients[, "sd"]
      spread <- spreads[startsWith(names(spreads), paste0("sd_", name, "__"))]
      expect_within(ours, attr(lme4::VarCorr(theirs)[[name]], "stddev"), spread)
    }
    expect_output(print(lme4::VarCorr(fit)), "Groups +Name +Std.Dev.")
  }
})

test_that("draws from the prior have its deviations, correlations and levels", {
  data <- data.frame(y = 0:1, a = 1:6, b = c(0, 2, 1), g = 1:3, h = 1:2)
  fit <- gpu_glm(
    y ~ a + (a + b | g) + (1 | h), binomial, data, method = "bayes", seed = 1, prior_only = TRUE,
    prior_sd = gpu_prior(0, 2)
  )
  draws <- as.matrix(fit)
  fits <- function(x, ...) expect_gt(ks.test(x, ...)$p.value, 1e-3)
  for (j in grep("^sd_", colnames(draws))) fits(2 * pnorm(draws[, j] / 2) - 1, "punif")
  for (j in grep("^cor_", colnames(draws))) fits((draws[, j] + 1) / 2, "pbeta", 2.5, 2.5)
  fits(draws[, "r_h[2,Intercept]"] / draws[, "sd_h__Intercept"], "pnorm")
  standard <- draws[, c("r_g[3,a]", "r_g[3,b]")] / draws[, c("sd_g__a", "sd_g__b")]
  rho <- draws[, "cor_g__a__b"]
  fits((standard[, 2] - rho * standard[, 1]) / sqrt(1 - rho^2), "pnorm")
})
