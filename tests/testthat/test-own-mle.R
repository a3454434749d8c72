likelihoods <- source(test_path("fixtures", "likelihoods.R"), new.env(parent = globalenv()))$value

# The functions of a test are to be those of a user, and not of the package.
as_users <- function(f, ...) {
  `environment<-`(f, list2env(list(...), parent = globalenv()))
}

normal <- as_users(function(p, y) -sum(dnorm(y, p[[1]], p[[2]], log = TRUE)))

fit_case <- function(case, fitter, ...) {
  bounds <- case[intersect(c("lower", "upper"), names(case))]
  do.call(fitter, c(list(case$par, case$fn), case$args, bounds, ...))
}

test_that("likelihoods that were written for optim() reach its maximum", {
  kinds <- vapply(names(likelihoods), FUN.VALUE = "", function(name) {
    set.seed(1)
    case <- likelihoods[[name]](300)
    fit <- expect_no_warning(suppressMessages(fit_case(case, gpu_mle)))
    # From our estimate, optim() must find nothing better, and the same curvature.
    method <- if (is.null(case$lower) && is.null(case$upper)) "BFGS" else "L-BFGS-B"
    theirs <- suppressWarnings(fit_case(case, optim, method = method))
    expect_lte(fit$value, theirs$value + 1e-8, label = name)
    expect_equal(fit$value, do.call(case$fn, c(list(fit$par), case$args)), ignore_attr = TRUE)
    steps <- list(control = list(ndeps = sqrt(diag(vcov(fit))) / 100))
    hessian <- do.call(optimHess, c(list(fit$par, case$fn), case$args, steps))
    expect_equal(fit$hessian, hessian, tolerance = 1e-3, label = name)
    fit$derivatives
  })
  expect_setequal(
    names(kinds)[kinds == "numerical"],
    c("von_mises_headings", "nig_returns", "distance_sampling", "final_size")
  )
})

test_on_devices("a regression written by hand is glm()'s, with its profile intervals", {
  x <- cbind(1, matrix(rnorm(15000), ncol = 3))
  y <- rbinom(5000, 1, plogis(x %*% c(-1, 1, 0.5, 0)))
  logit <- as_users(function(b, x, y) -sum(dbinom(y, 1, plogis(x %*% b), log = TRUE)))
  fit <- expect_silent(gpu_mle(numeric(4), logit, x = x, y = y, device = device))
  reference <- glm(y ~ 0 + x, binomial, control = list(epsilon = 1e-14))
  expect_identical(fit[c("device", "derivatives", "convergence")], list(
    device = device, derivatives = "automatic", convergence = 0L
  ))
  expect_equal(coef(fit), coef(reference), tolerance = 1e-7, ignore_attr = TRUE)
  expect_equal(vcov(fit), vcov(reference), tolerance = 1e-5, ignore_attr = TRUE)
  expect_equal(c(logLik(fit), AIC(fit)), c(logLik(reference), AIC(reference)))
  ends <- confint(fit, 2)
  deviance_at <- function(b) deviance(glm(y ~ 0 + x[, -2], binomial, offset = b * x[, 2]))
  at_end <- vapply(ends, deviance_at, 0)
  expect_equal(at_end - deviance(reference), rep(qchisq(0.95, 1), 2), tolerance = 1e-5)
})

test_that("neither the scale of the parameters nor a poor start matters", {
  set.seed(1)
  z <- rnorm(200)
  for (unit in c(1e-9, 1, 1e9)) {
    y <- unit * (5 + z)
    exact <- c(mean(y), sqrt(mean((y - mean(y))^2)))
    for (start in list(c(0, 1), unit * c(-300, 0.01), unit * c(4, 1000))) {
      expect_relative(gpu_mle(start, normal, y = y)$par, exact, 1e-6)
    }
  }
  x <- cbind(1, 1e6 + 1e4 * z, 1e-6 * rnorm(200))
  counts <- rpois(200, exp(1 + z / 2))
  loss <- as_users(function(b) sum(exp(x %*% b) - y * x %*% b), x = x, y = counts)
  fit <- gpu_mle(numeric(3), loss)
  expect_relative(fit$par, unname(coef(glm(counts ~ 0 + x, poisson))), 1e-6)
  valley <- gpu_mle(c(-1.2, 1), as_users(function(p) 100 * (p[2] - p[1]^2)^2 + (1 - p[1])^2))
  expect_equal(valley$par, c(1, 1), tolerance = 1e-7)
})

test_that("a start on a special branch, or on a saddle, gives the maximum", {
  set.seed(1)
  y <- rgamma(300, 3)
  box_cox <- as_users(y = y, function(lambda) {
    z <- if (abs(lambda) < 1e-8) log(y) else (y^lambda - 1) / lambda
    length(y) / 2 * log(var(z)) - (lambda - 1) * sum(log(y))
  })
  fit <- expect_silent(gpu_mle(0, box_cox))
  expect_equal(fit$par, optimize(box_cox, c(-1, 2), tol = 1e-10)$minimum, tolerance = 1e-6)
  expect_equal(gpu_gradient(box_cox)(0), (box_cox(1e-4) - box_cox(-1e-4)) / 2e-4, tolerance = 1e-5)

  extremes <- as_users(y = ((-log(runif(300)))^-0.2 - 1) / 0.2, function(p) {
    z <- (y - p[1]) / p[2]
    t <- ifelse(rep(p[3] == 0, length(y)), exp(-z), (1 + p[3] * z)^(-1 / p[3]))
    -sum((p[3] + 1) * log(t) - t - log(p[2]))
  })
  fit <- expect_silent(gpu_mle(c(0, 1, 0), extremes))
  theirs <- suppressWarnings(optim(c(0, 1, 0.1), extremes, control = list(reltol = 1e-14)))
  expect_equal(fit$par, theirs$par, tolerance = 1e-5)

  mixture <- as_users(y = c(rnorm(100, -2), rnorm(100, 2)), function(m) {
    -sum(log(dnorm(y, m[1]) + dnorm(y, m[2])))
  })
  theirs <- optim(c(-2, 2), mixture, method = "BFGS")
  expect_equal(sort(gpu_mle(c(0, 0), mixture)$par), theirs$par, tolerance = 1e-4)
})

test_that("a point with no slope is not taken for the maximum", {
  set.seed(1)
  y <- rnorm(100, 0, 1.6)
  squared <- as_users(function(p) -sum(dnorm(y, p[1], sqrt(1 + p[2]^2), log = TRUE)), y = y)
  for (start in c(0, 5)) {
    fit <- gpu_mle(c(m = 0, s = start), squared, lower = c(s = 0))
    expect_equal(fit$par, c(m = mean(y), s = sqrt(mean((y - mean(y))^2) - 1)))
  }
  expect_equal(gpu_mle(c(1, 1), as_users(\(p) p[1]^2 + p[2]^3 + p[2]^4))$par, c(0, -0.75))

  for (seed in 1:20) {
    set.seed(seed)
    x <- rnorm(50)
    ridge <- as_users(\(p) sum((y - p[1] * exp(p[2]) * x)^2), x = x, y = 2 * x + rnorm(50))
    expect_warning(gpu_mle(c(1, 0.5), ridge), "not identify")
  }
})

test_that("the functions of a family, and a sparse matrix, are recorded", {
  x <- cbind(1, mtcars$wt)
  for (family in list(binomial(), binomial("probit"), poisson())) {
    deviance <- as_users(x = Matrix::Matrix(x, sparse = TRUE), y = mtcars$am, function(b, family) {
      sum(family$dev.resids(y, family$linkinv(as.vector(x %*% b)), 1))
    })
    fit <- expect_silent(gpu_mle(c(0, 0), deviance, family = family))
    reference <- glm.fit(x, mtcars$am, family = family, control = list(epsilon = 1e-14))
    expect_equal(fit$par, reference$coefficients, tolerance = 1e-6)
  }
})

test_that("bounds hold, also for finite differences, and a parameter on one has no error", {
  y <- c(1, 2, 4)
  seen <- as_users(y = y, function(p) {
    stopifnot(p[1] >= 3, p[2] > 0)
    -sum(dnorm(y, p[1], p[2], log = TRUE))
  })
  opaque <- as_users(function(p) seen(as.numeric(format(p, digits = 17))), seen = seen)
  for (f in c(seen, opaque)) {
    fit <- suppressMessages(gpu_mle(c(m = 9, s = 1), f, lower = c(3, 1e-3)))
    expect_equal(fit$par, c(m = 3, s = sqrt(2)), tolerance = 1e-7)
    expect_equal(diag(vcov(fit)), c(m = NA, s = 1 / 3), tolerance = 1e-5)
    expect_identical(confint(fit)[1, 1], 3)
  }
  fixed <- gpu_mle(c(0, 1), normal, y = y, lower = c(3, 0), upper = c(3, Inf))
  free <- update(fixed, lower = 0, upper = Inf)
  ratio <- 3 * log(2 / mean((y - mean(y))^2))
  expect_equal(unname(unlist(anova(fixed, free)[2, 3:5])), c(1, ratio, 1 - pchisq(ratio, 1)))
})

test_that("each kind of trouble has its own condition", {
  y <- c(1, 2, 4, 8)
  expect_input_error(gpu_mle(c(0, -1), normal, y = y), "not finite at `par`")
  expect_input_error(gpu_mle(c(0, 1), normal), "`fn` stopped at the start")
  expect_input_error(gpu_mle(0, as_users(function(p) (p - rnorm(1))^2)), "random")
  expect_input_error(gpu_gradient(as_users(function(p) (p - rnorm(1))^2))(0), "random")
  expect_input_error(gpu_mle(0, as_users(function(p) c(p, p))), "one number")
  for (lower in list(c(sgima = 5), c(sigma = 5, aa = 3))) {
    expect_input_error(gpu_mle(c(a = 9, sigma = 9), normal, y = y, lower = lower), "does not have")
  }
  upside_down <- as_users(function(p) -normal(p, y), y = y, normal = normal)
  expect_input_error(gpu_mle(c(0, 1), upside_down), "wrong sign")
  expect_input_error(gpu_mle(NA, normal), "`par`")
  expect_input_error(gpu_mle(c(m = 0, s = NaN), normal), "is not at `s`")
  expect_input_error(gpu_mle(0, "normal"), "`fn`")
  expect_input_error(gpu_mle(0, normal, lower = 1:2), "`lower`")
  expect_input_error(gpu_mle(0, normal, control = list(maxiter = 1)), "`control`")
  expect_input_error(gpu_mle(numeric(5001), sum), "at most 5,000")
  densities <- alist(
    dnorm(y, p[1], exp(p[2])), dpois(y, exp(p[1] + p[2] * 1:4)),
    dbinom(y > 3, 1, plogis(p[1] + p[2] * c(1, 3, 2, 4)))
  )
  for (f in densities) {
    wrong <- users_function(bquote(sum(log(.(f)))), list(y = y))
    expect_input_error(gpu_mle(c(0, 0), wrong), "wrong sign")
    expect_identical(gpu_mle(c(0, 0), wrong, control = list(fnscale = -1))$convergence, 0L)
  }

  troubled <- function(text, ...) {
    expect_warning(fit <- gpu_mle(...), text, class = "gpubase_convergence_warning")
    fit
  }
  short <- troubled("in 1 iteration", c(0, 1), normal, y = y, control = list(maxit = 1))
  expect_identical(short$convergence, 1L)
  aliased <- troubled("identify `a`, `b`,", c(a = 0, b = 0, s = 1), as_users(y = y, function(p) {
    -sum(dnorm(y, p[1] + 2 * p[2], p[3], log = TRUE))
  }))
  expect_equal(diag(vcov(aliased)), c(a = NA, b = NA, s = mean((y - mean(y))^2) / 8))
  troubled("identify `unused`,", c(m = 0, s = 1, unused = 0), normal, y = y)
  troubled("identify `b`,", c(b = 0), as_users(function(b) -sum(plogis(b * 1:3, log.p = TRUE))))
  troubled("edge of the valid range", 2, as_users(function(p) if (p < 1) Inf else p^2))
})

test_that("what cannot be recorded is fitted by differences, with one message that names it", {
  y <- c(1, 2, 4, 8)
  causes <- alist(
    "besselK(" = log(besselK(exp(p), 1)) * 0 + p,
    "integrate(" = integrate(function(u) u * 0 + p, 0, 1)$value,
    "primitives" = (p:(p + 0.5))[[1]],
    "sprintf(" = tryCatch(as.numeric(sprintf("%.17g", p)), error = function(error) 0),
    "differs from its recording" = if (is.object(p)) 0 else p,
    "stopped while it was recorded" = if (is.object(p)) stop("not plain") else p,
    "changes otherwise" = round(p, 12),
    "more than 500,000 steps" = local({
      for (k in seq_len(if (is.object(p)) 1e6 else 0)) p <- sin(p)
      p
    })
  )
  for (cause in names(causes)) {
    f <- users_function(bquote(sum((y - .(causes[[cause]]))^2) / 2), list(y = y))
    said <- capture_messages(fit <- gpu_mle(1, f))
    expect_length(said, 1)
    expect_match(said, cause, fixed = TRUE)
    expect_identical(fit$derivatives, "numerical")
    expect_equal(c(fit$par, vcov(fit)), c(mean(y), 1 / 4), tolerance = 1e-6)
  }
})

test_that("a fit has its methods, and they work after it is saved", {
  y <- c(1, 2, 4, 8)
  fit <- gpu_mle(c(m = 0, s = 1), normal, y = y, method = "BFGS", hessian = TRUE, gr = NULL)
  s <- sqrt(mean((y - mean(y))^2))
  expect_equal(unname(coef(summary(fit))[, 1:2]), cbind(c(3.75, s), s / sqrt(c(4, 8))))
  expect_output(print(summary(fit)), "on cpu with automatic derivatives")
  expect_output(print(fit), "Log-likelihood")
  expect_input_error(BIC(fit), "how many observations")
  expect_input_error(predict(fit), "coef")
  ends <- in_new_r(function(saved) confint(unserialize(saved), "m"), serialize(fit, NULL))
  expect_equal(c(ends), 3.75 + c(-1, 1) * s * sqrt(expm1(qchisq(0.95, 1) / 4)), tolerance = 1e-6)
  expect_equal(c(confint(fit, 1, method = "wald")), 3.75 + qnorm(c(0.025, 0.975)) * s / 2)

  changing <- as_users(function(p) sum((y - p)^2), y = y)
  fit <- gpu_mle(0, changing)
  environment(changing)$y <- 2 * y
  expect_input_error(confint(fit), "data have changed")
  skip_if_not_installed("broom")
  expect_equal(broom::tidy(fit)$estimate, 3.75)
  expect_equal(broom::glance(fit)$AIC, AIC(fit))
})

test_that("gpu_gradient() serves optim(), and follows its arguments and variables", {
  set.seed(1)
  y <- rnorm(50, 3)
  found <- optim(c(0, 1), normal, gpu_gradient(normal), y = y, method = "L-BFGS-B", lower = 0.1)
  expect_equal(found$par, c(mean(y), sqrt(mean((y - mean(y))^2))), tolerance = 1e-5)

  box <- list2env(list(k = 1))
  f <- as_users(function(theta, a = 1) a * w * helper(theta[["u"]]), w = 2)
  home <- environment(f)
  home$helper <- as_users(function(u) u^power, power = 2)
  slope <- gpu_gradient(f)
  expect_equal(slope(c(u = 3)), c(u = 12))
  expect_equal(slope(theta = c(u = 3), a = 2), c(u = 24))
  home$w <- 1
  expect_equal(slope(c(u = 3), a = 2), c(u = 12))
  assign("power", 3, environment(home$helper))
  expect_equal(slope(c(u = 3), a = 2), c(u = 54))
  home$helper <- as_users(function(u) box$k * u, box = box)
  expect_equal(slope(c(u = 3)), c(u = 1))
  box$k <- 5
  expect_equal(slope(c(u = 3)), c(u = 5))
})

test_that("gpu_gradient() sees data that change out of its sight", {
  bodies <- alist(
    {
      x <- x * 1
      sum(x * p)
    },
    sum(model.matrix(terms)[, 2] * p),
    sum(curve(1:3)) * p,
    sum(sapply(p, name))
  )
  for (body in bodies) {
    f <- users_function(body, list())
    set_data <- function(x) {
      terms <- `environment<-`(~x, environment(f))
      given <- list(x = x, terms = terms, curve = approxfun(1:3, x), name = "scaled")
      list2env(c(given, scaled = as_users(function(p) sum(x * p), x = x)), environment(f))
    }
    slope <- gpu_gradient(f)
    set_data(1:3)
    expect_equal(slope(0), 6)
    set_data(4:6)
    expect_equal(slope(0), 15)
  }
})

test_that("a gradient does not depend on where the last one was taken", {
  cases <- list(
    list(quote(ifelse(p == 0, 1, expm1(p) / p)), 0, 0.5),
    list(quote((p == 0) + (p != 0) * exp(p)), 0, 1),
    list(quote(sum((p * 1:3)[p * 1:3 != 0])), 0, 6),
    list(quote(tryCatch(log(p), warning = function(w) p^2)), -3, -6),
    list(quote(tryCatch(dnorm(0, 0, p), warning = function(w) p^2)), -3, -6),
    list(quote(if (identical(p > 2, TRUE)) p^2 else p), 3, 6),
    list(quote(if (isTRUE(all.equal(p, 0))) 1 + p / 2 else expm1(p) / p), 0, 0.5),
    list(quote(pnorm(p, log.p = TRUE)), -1e9, 1e9),
    list(quote(pnorm(p, log.p = TRUE)), -101, exp(dnorm(101, log = TRUE) - pnorm(-101, 0, 1, 1, 1)))
  )
  for (case in cases) {
    slope <- gpu_gradient(users_function(case[[1]], list()))
    expect_silent(slope(1))
    found <- expect_silent(slope(case[[2]]))
    expect_equal(found, case[[3]], tolerance = 1e-6, label = deparse1(case[[1]]))
  }
})

test_that("gpu_gradient() keeps the shape of a matrix, and leaves plain numbers behind", {
  f <- as_users(last = NULL, function(p) {
    last <<- p %*% p
    sum(last^2)
  })
  m <- matrix(c(1, 2, 3, 4), 2)
  expect_equal(gpu_gradient(f)(m), c(2 * (m %*% m %*% t(m) + t(m) %*% m %*% m)))
  expect_identical(environment(f)$last, m %*% m)
  counted <- as_users(calls = 0, kept = NULL, function(p) {
    if ((calls <<- calls + 1) == 2) kept <<- p
    p^2
  })
  gpu_mle(1, counted)
  expect_false(is.object(environment(counted)$kept))
})

test_that("gpu_gradient() matches arguments as the function does", {
  slope <- gpu_gradient(as_users(function(theta, t, p = 2, ...) theta^3 * t * p * sum(1, ...)))
  expect_equal(slope(2, t = 5), 120)
  expect_equal(slope(p = 1, 2, 5, par = 2), 180)
  expect_equal(slope(1, 1, 1, 4, theta = 2), 72)
})

test_that("a helper in a nested list is recorded", {
  f <- as_users(function(p) models$first$fn(p, 1:4), models = list(first = list(fn = normal)))
  expect_identical(gpu_mle(c(0, 1), f)$derivatives, "automatic")
})

test_that("a profile follows a support that moves with the parameters", {
  gev <- as_users(x = women$weight, function(p) {
    z <- 1 + p[3] * (x - p[1]) / p[2]
    if (p[2] <= 0 || any(z <= 0)) {
      return(1e10)
    }
    sum(log(p[2]) + (1 + 1 / p[3]) * log(z) + z^(-1 / p[3]))
  })
  fit <- gpu_mle(c(135, 15, 0.1), gev)
  for (end in confint(fit, 3)) {
    held <- optim(c(135, 75), function(p) gev(c(p, end)), control = list(reltol = 1e-13))
    expect_equal(2 * (held$value - fit$value), qchisq(0.95, 1), tolerance = 1e-3)
  }
})

test_that("gpu_gradient() replays a plain function without running it", {
  f <- as_users(y = 1:3, function(p) {
    density <- function(q) dnorm(y, q, log = TRUE)
    sigma <- exp(p[2])
    sum(density(p[1])) - sigma
  })
  slope <- gpu_gradient(f)
  slope(c(0, 0))
  objective <- function() environment(environment(body(slope)[[1]])$use)$kept$objective
  first <- objective()
  expect_equal(slope(c(1, 1)), c(3, -exp(1)))
  expect_identical(objective(), first)
  expect_identical(first$recordings, 1)
})
