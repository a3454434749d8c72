# The runs in plain R, which only data that are not resident need.
local_plain_runs <- function(frame = parent.frame()) {
  count <- list2env(list(runs = 0))
  own <- plain_values
  local_binding("plain_values", frame = frame, function(model) {
    value_at <- own(model)
    function(...) {
      count$runs <- count$runs + 1
      value_at(...)
    }
  })
  count
}

resident_rows <- function(n = 4101) {
  x <- matrix(rnorm(3 * n), n, dimnames = list(NULL, c("u", "v", "w")))
  time <- rweibull(n, 1.5, exp(x[, 1] / 2))
  list(
    x = x, time = time, died = runif(n) < 0.7, y = rpois(n, exp(x[, 2] / 2)),
    level = findInterval(x[, 1] + rnorm(n), c(-0.5, 0.5)) + 1
  )
}

weibull_of_rows <- function(p, x, time, died) {
  z <- exp(p[4]) * (log(time) - x %*% p[1:3])
  -sum(died * (p[4] + z - log(time)) - exp(z))
}
environment(weibull_of_rows) <- globalenv()

bytes_of <- function(profile, kind) {
  max(0, profile$bytes[profile$kind == kind], na.rm = TRUE)
}

in_use <- function(device) {
  cpp_memory(device, FALSE)[["in_use"]]
}

resident_cases <- alist(
  -sum(dweibull(time, exp(p[4]), exp(as.vector(x %*% p[1:3])), log = TRUE)),
  {
    cuts <- c(-40, cumsum(c(p[3], exp(p[4]))), 40)
    eta <- x[, 1:2] %*% p[1:2]
    -sum(log(pnorm(cuts[level + 1] - eta) - pnorm(cuts[level] - eta)))
  },
  {
    density <- function(mu, count = y) stats::dpois(count, mu)
    zero <- plogis(p[["c"]] + p[4] * x[, "w"])
    -sum(log(zero * (y == 0) + (1 - zero) * density(exp(p[1] + p[2] * x[, 2])))) + sum(p^2)
  },
  with(d, sum((log(time) - p[1] - p[2] * pnorm(u))^2)) + sum((d$y - p[3] * d[["u"]] - p[4])^2),
  {
    terms <- sapply(1:3, function(k) (log(time) - p[k] * x[, k])^2)
    total <- sum(terms)
    for (k in 1:3) total <- total + sum(((y - p[4] * k)^2)[level == k])
    total
  },
  {
    if (p[4] <= -0.5) {
      return(Inf)
    }
    eta <- drop(as.matrix(x) %*% p[1:3])
    sum(ifelse(time > 1, (eta - 1)^2, eta^2)[died]) - 9 * log(p[4] + 0.5) + 99 * p[4]
  }
)

gpus <- setdiff(test_devices(), "cpu")

test_on_devices("a fit on resident data is that of plain R, and leaves nothing behind", {
  data <- resident_rows()
  data$d <- data.frame(u = data$x[, 1], time = data$time, y = data$y, name = "a")
  start <- c(a = 0.1, b = 0, c = 0, d = 0.2)
  local_residence()
  plain <- local_plain_runs()
  gc()
  before <- in_use(device)
  for (code in resident_cases) {
    f <- users_function(code, data)
    plain$runs <- 0
    expect_no_message(fit <- gpu_mle(start, f))
    # Only a point without a finite value goes to plain R.
    expect_lte(plain$runs, as.double("return" %in% all.names(code)))
    expect_identical(in_use(device), before)
    expect_identical(c(fit$device, fit$derivatives), c(device, "automatic"))
    expect_equal(fit$value, unname(f(fit$par)), tolerance = 1e-12)
    gradient <- function(point) drop(differences_of(f, point, 5e-4))
    expect_lt(max(abs(gradient(fit$par)) * sqrt(diag(fit$vcov))), 1e-5)
    expect_equal(unname(fit$hessian), differences_of(gradient, fit$par, 5e-4), tolerance = 1e-5)
  }
}, devices = gpus)

test_on_devices("each large argument is sent once, and none comes back", {
  data <- resident_rows()[c("x", "time", "died")]
  local_residence()
  profile <- gpu_profile(fit <- do.call(gpu_mle, c(list(numeric(4), weibull_of_rows), data)))
  sent <- profile$bytes[profile$kind == "upload" & profile$bytes >= 4 * 4101]
  expect_identical(sort(sent), 4101 * c(4, 8, 24))
  expect_lt(bytes_of(profile, "download"), 4101)
  expect_identical(fit$model$arguments, data)
}, devices = gpus)

test_on_devices("data that are device arrays stay where they are, large or not", {
  data <- resident_rows()
  arrays <- lapply(data, gpu_array)
  gpu_device("cpu")
  plain <- users_function(resident_cases[[2]], data)
  for (least in c(4096, 1e6)) {
    local_residence(least)
    profile <- gpu_profile(fit <- gpu_mle(
      numeric(4), weibull_of_rows, x = arrays$x, time = arrays$time, died = arrays$died
    ))
    expect_lt(bytes_of(profile, "download"), 4101)
    expect_identical(fit$device, device)
    expect_equal(fit$value, weibull_of_rows(fit$par, data$x, data$time, data$died))
    slopes <- gpu_gradient(users_function(resident_cases[[2]], arrays))(1:4 / 9)
    expect_equal(slopes, drop(differences_of(plain, 1:4 / 9)), tolerance = 1e-8)
  }
  elsewhere <- gpu_mle(
    numeric(4), weibull_of_rows, arrays$x, arrays$time, arrays$died, device = "cpu"
  )
  expect_equal(elsewhere[c("par", "device")], list(par = fit$par, device = "cpu"))
})

test_on_devices("a device array may have missing rows, decide a test, and be moved about", {
  data <- resident_rows()
  data$x[5, 2] <- NA
  arrays <- lapply(data, gpu_array)
  cases <- alist(
    sum((time - x %*% p)^2, na.rm = TRUE), if (any(time * p[1] > 1e3)) 0 else sum(time * p[2]^2),
    sum(c(p, time)[2:5]^3), sum(p[level][1:9]^2), sum(p[level - 1]^2), sum(p[pmin(level, 2.5)]^2),
    sum(exp(time * p[1])[died] * time[died]), sum((time * p[1])[x[, 2] > 0]^2, na.rm = TRUE),
    sum(replace(time * p[1], died, p[2])^2),
    {
      parts <- time * p[1]
      parts[died] <- (time * p[2])[died]^2
      sum(parts^2)
    }
  )
  for (code in cases) {
    expect_no_message(slopes <- gpu_gradient(users_function(code, arrays))(1:3 / 4))
    expected <- differences_of(users_function(code, data), 1:3 / 4)
    expect_equal(slopes, drop(expected), tolerance = 1e-8)
  }
})

test_on_devices("a function that could tell resident data from its own runs in plain R", {
  data <- resident_rows()
  data$limit <- data$time[[1]]
  local_residence()
  plain <- local_plain_runs()
  cases <- alist(
    sum((time - p)^2) * (1 + is.object(time)),
    {
      kept <<- log(time)
      sum((kept - p)^2)
    },
    {
      total <- 0
      for (i in 1:200) total <- total + (time[i] - p)^2
      total
    },
    sum((time - p)^2 * (log(time) >= log(limit))),
    sum((time - p)^2 * (list(u = log(time))$u >= log(limit))),
    sum((time - c(p, 2 * p)[exp(died * 0.7)])^2)
  )
  for (code in cases) {
    f <- users_function(code, c(data, kept = 0))
    plain$runs <- 0
    expect_no_message(fit <- gpu_mle(1, f))
    expect_gt(plain$runs, 0)
    expect_false(is.object(environment(f)$kept))
    expect_equal(fit$value, unname(f(fit$par)), tolerance = 1e-12)
    expect_equal(gpu_gradient(f)(2), drop(differences_of(f, 2)), tolerance = 1e-8)
  }
}, devices = gpus)

test_on_devices("errors and finite differences are as without resident data", {
  y <- rexp(4101)
  local_residence()
  fit_of <- function(code) gpu_mle(1, users_function(code, list(y = y)))
  expect_error(fit_of(quote(sum(log(p - y)))), "not finite", class = "gpubase_input_error")
  expect_error(fit_of(quote(sum(y) * p + "a")), "non-numeric", class = "gpubase_input_error")
  expect_message(
    fit <- fit_of(quote(sum((y - p)^2) + besselK(1 + p^2, 1))), "besselK",
    class = "gpubase_derivative_message"
  )
  expect_identical(fit$derivatives, "numerical")
}, devices = gpus)

test_on_devices("a gradient keeps its resident data until they change", {
  local_residence()
  f <- function(p, x) sum((log(y) - x %*% p)^2)
  environment(f) <- list2env(list(y = rexp(4101)), parent = globalenv())
  expected <- function(p, x) drop(-2 * crossprod(x, log(environment(f)$y) - x %*% p))
  x <- matrix(rnorm(2 * 4101), ncol = 2)
  for (given in list(x, gpu_array(x))) {
    gradient <- gpu_gradient(f)
    expect_equal(gradient(1:2, given), expected(1:2, x))
    environment(f)$y <- environment(f)$y + 0
    profile <- gpu_profile(found <- gradient(3:4, given))
    expect_equal(found, expected(3:4, x))
    expect_lt(max(bytes_of(profile, "upload"), bytes_of(profile, "download")), 4101)
    expect_lte(sum(profile$name == "add_partials"), 1)
    environment(f)$y[[4101]] <- 1e9 * environment(f)$y[[4101]]
    expect_equal(gradient(3:4, given), expected(3:4, x))
    expect_equal(gradient(3:4, 2 * given), expected(3:4, 2 * x))
  }
})

test_on_devices("a posterior is sampled from resident data", {
  y <- rnorm(4101, 3, 2)
  local_residence()
  plain <- local_plain_runs()
  parts <- list(rows = users_function(quote(dnorm(y, p[1], p[2], log = TRUE)), list(y = y)))
  density <- users_function(quote(sum(parts$rows(p))), list(parts = parts))
  fit <- gpu_sample(c(0, 1), density, lower = c(-Inf, 0), draws = 250, seed = 1)
  expect_identical(fit$device, device)
  expect_identical(plain$runs, 0)
  expect_lt(max(abs(coef(fit) - c(mean(y), sd(y)))), 0.01)
}, devices = gpus)
