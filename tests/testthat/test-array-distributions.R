flag_pairs <- list(c(TRUE, FALSE), c(FALSE, FALSE), c(TRUE, TRUE), c(FALSE, TRUE))

# Each family's parameters, from ordinary to degenerate and invalid.
family_grids <- list(
  norm = list(mean = c(0, -3), sd = c(1, 0.01, 0, -1)),
  logis = list(location = c(0, 2), scale = c(1, 30, -1)),
  unif = list(min = c(-1, 0.2), max = c(0.2, 7, -3)),
  exp = list(rate = c(1, 0.03, 40, -1)),
  lnorm = list(meanlog = c(0, 1.5), sdlog = c(1, 0.2, -1)),
  weibull = list(shape = c(0.3, 1, 4.5, 0), scale = c(1, 6)),
  gamma = list(shape = c(0.05, 1, 3.5, 80, 700, 0, -1), rate = c(1, 25)),
  chisq = list(df = c(1, 2, 9, 0, -1)),
  beta = list(shape1 = c(0.2, 1, 6.5, 500, -1), shape2 = c(0.7, 1, 40, 900)),
  t = list(df = c(1, 2, 3.5, 30, 1e4, Inf, 0)),
  f = list(df1 = c(1, 2, 11, -1), df2 = c(1, 7, 300)),
  binom = list(size = c(0, 1, 12, 2000, -1), prob = c(0, 0.03, 0.5, 1, 2)),
  pois = list(lambda = c(0, 0.01, 3, 650, -1)),
  nbinom = list(size = c(0.4, 1, 25, 0), prob = c(0.02, 0.6, 1, 2)),
  nbinom = list(size = c(0.4, 25, Inf), mu = c(0, 0.3, 90))
)

expect_distribution <- function(name, first, parameters, flags, tolerance, floor = 1e-290) {
  grid <- as.list(expand.grid(c(list(x = first), parameters)))
  arguments <- c(quote(x), sapply(names(parameters), as.name))
  calls <- lapply(flags, function(flag) {
    bquote(suppressWarnings(as.vector(.(as.call(c(as.name(name), arguments, flag))))))
  })
  do.call(
    expect_accelerated, c(list(NULL, calls = calls, tolerance = tolerance, floor = floor), grid),
    quote = TRUE
  )
}

test_on_devices("densities, probabilities and quantiles are R's, in both tails and as logarithms", {
  chances <- c(0, 1e-30, 1e-4, 0.03, 0.41, 0.77, 0.9999, 1, NA)
  flags <- lapply(flag_pairs, function(pair) list(lower.tail = pair[[1]], log.p = pair[[2]]))
  for (k in seq_along(family_grids)) {
    named <- function(kind) paste0(kind, names(family_grids)[[k]])
    grid <- family_grids[[k]]
    # Versions of R differ on whether a count of 1e-8 is whole.
    small <- if (names(family_grids)[[k]] %in% c("binom", "pois", "nbinom")) 1e-6 else 1e-8
    points <- c(-Inf, -2, 0, small, 0.2, 0.9, 1, 2, 3, 12, 31, 600, NA)
    expect_distribution(named("d"), points, grid, list(list()), 1e-11)
    expect_distribution(named("d"), points, grid, list(list(log = TRUE)), 1e-11, 1e-2)
    expect_distribution(named("p"), c(points, Inf), grid, flags[1:2], 1e-11)
    # Further out, R's own logarithms fail.
    expect_distribution(
      named("p"), points[-c(4, 12)], lapply(grid, function(x) x[x < 400]), flags[3:4], 1e-11
    )
    expect_distribution(named("q"), c(-1, 2), lapply(grid, `[`, 2), flags[1], 0)
    expect_distribution(named("q"), chances, grid, flags[1:2], 1e-9, 1e-3)
    expect_distribution(named("q"), c(-Inf, -40, -1.1, -1e-9), grid, flags[3:4], 1e-9, 1e-3)
  }
})

test_on_devices("infinite parameters give R's limits, and counts are whole by R's own rule", {
  expect_accelerated(x = c(-1, 0, 0.5, 3), near = 3 + c(1e-11, 3e-8), {
    c(pexp(x, Inf), pexp(x, Inf, FALSE, TRUE), qexp(x[2:3], Inf))
    c(plnorm(x, -Inf), dlnorm(x, -Inf), dlnorm(x, -Inf, 0))
    c(dgamma(x / 0, 2, scale = Inf), qweibull(x[1] / 0, 2, Inf, log.p = TRUE))
    c(dbinom(x[-3], Inf, 0), dnbinom(x[-3], Inf, 1), dnbinom(x[-3], 2, mu = Inf))
    suppressWarnings(as.vector(c(dpois(near, 2), dnbinom(near, 2, 0.5), pbinom(1, near, 0.5))))
  })
})

test_on_devices("far tails, and tiny and vast shapes, have their exact values", {
  exact <- read.csv(test_path("exact-tails.csv"))
  for (rows in split(exact, exact$family)) {
    on_rows <- function(kind, first, is_lower, is_log) {
      arguments <- lapply(list(first, rows$a, rows$b), gpu_array)
      as.vector(array_distribution(kind, rows$family[[1]], arguments, is_lower, is_log))
    }
    # An error in a logarithm is a relative one in the value, for as long as a double holds that.
    miss <- function(found, wanted) {
      max(abs(found - wanted) / pmax(pmin(abs(wanted), 1), abs(wanted) / 700, 1e-300))
    }
    expect_lt(miss(on_rows("d", rows$x, TRUE, TRUE), rows$density), 1e-11)
    for (tail in c("lower", "upper")) {
      expect_lt(miss(on_rows("p", rows$x, tail == "lower", TRUE), rows[[tail]]), 1e-11)
      # Elsewhere the last digit of the probability moves the quantile by more.
      is_firm <- abs(rows[[tail]]) > 1e-290 &
        rows$density + log(rows$x) - rows[[tail]] > log(abs(rows[[tail]])) - 8
      found <- on_rows("q", rows[[tail]], tail == "lower", TRUE)
      expect_lt(max(abs(found / rows$x - 1)[is_firm]), 1e-11)
    }
  }
  z <- -c(0.1, 3, 9, 38, 45, 1e3, 1e150)
  expect_equal(
    as.vector(array_distribution(
      "q", "norm", list(gpu_array(pnorm(z, log.p = TRUE)), 0, 1), TRUE, TRUE
    )) /
      z,
    rep(1, 7),
    tolerance = 1e-13
  )
  expect_accelerated(x = -c(1e-5, 1e20, 1e200), tolerance = 1e-12, {
    pt(x, 1.5, log.p = TRUE)
    dt(x, 3, log = TRUE)
  })
})

test_on_devices("a count's quantile function inverts its distribution function, and R's", {
  k <- 0:24
  expect_accelerated(k = k, p = pbinom(k, 60, 0.4), {
    qbinom(p, 60, 0.4)
    qbinom(0.3, k / 4 - 1, 0.5)
    qbinom(k / 24, 2.5, 0.5)
    qpois(ppois(k, 9, FALSE), 9, FALSE)
    qnbinom(pnbinom(k, 2.5, 0.2, log.p = TRUE), 2.5, 0.2, log.p = TRUE)
  })
})

test_in_floats("distributions fuse, keep attributes, warn, and work in floats", {
  x <- gpu_array(named_matrix(1:6 / 7, 2), "float")
  values <- as.matrix(x)
  work <- function(x) pt(x, 4) + qgamma(x, 2.5)
  expect_equal(as.matrix(gpu_accelerate(work)(x)), work(values), tolerance = 2e-5)
  local_tier("compiled")
  profile <- gpu_profile(gpu_eval(gpu_accelerate(work)(x)))
  expect_identical(sum(profile$kind == "kernel"), 1L)
  expect_warning(gpu_eval(gpu_accelerate(work)(-x * 1)), "NaNs produced in `qgamma")
})

test_on_devices(
  "a device without doubles has the distributions to four digits",
  devices = Filter(Negate(cpp_has_doubles), test_devices(FALSE)),
  {
    for (k in match(c("gamma", "t", "pois"), names(family_grids))) {
      parameters <- lapply(family_grids[[k]], function(values) values[values > 0 & values < 1000])
      grid <- expand.grid(c(list(p = c(1e-6, 0.03, 0.41, 0.77)), parameters))
      grid <- lapply(grid, function(values) as.vector(gpu_array(values, "float", "cpu")))
      version <- function(kind, first, wrap) {
        f <- device_version(paste0(kind, names(family_grids)[[k]]))
        suppressWarnings(as.vector(do.call(f, c(list(wrap(first)), grid[-1]))))
      }
      as_floats <- function(x) gpu_array(x, "float")
      x <- as.vector(gpu_array(version("q", grid$p, identity), "float", "cpu"))
      for (kind in c("d", "p", "q")) {
        first <- if (kind == "q") grid$p else x
        gaps <- abs(version(kind, first, as_floats) / version(kind, first, identity) - 1)
        expect_lt(
          max(gaps[x > 1e-30], na.rm = TRUE), 2e-4, label = paste0(kind, names(family_grids)[[k]])
        )
      }
    }
  }
)
