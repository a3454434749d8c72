# Sizes that end in the middle of a tile, and sums that end in the middle of a chunk.
rows_for_passes <- function(n = 5003) {
  list(
    x = matrix(rnorm(11 * n), n) / 3, z = matrix(rnorm(2 * n), n), y = rpois(n, 2),
    g = sample(3, n, TRUE), short = rnorm(4100)
  )
}

pass_point <- c(seq(-0.5, 0.5, length.out = 11), 0.3, -0.2, 0.7)

# Each is a product, a map and a sum, or several of those.
pass_cases <- alist(
  sum(dpois(y, exp(x %*% p[1:11] + p[12:14][g]), log = TRUE)),
  sum(log(plogis(z %*% p[12:13]) * (y == 0) + dnbinom(y, p[14], mu = exp(x %*% p[1:11])))),
  {
    eta <- exp(x %*% p[1:11])
    sum((eta / mean(eta) - p[12] * y)^2) + sum(dnorm(short, p[13], p[14], log = TRUE))
  }
)

test_on_devices("a pass over the rows has the right derivatives, with the same bits in each tier", {
  data <- rows_for_passes()
  for (code in pass_cases) {
    found <- lapply(c("interpreted", "compiled"), function(tier) {
      local_tier(tier)
      recorded_derivatives(users_function(code, data), pass_point, device)
    })
    expect_identical(found[[1]], found[[2]])
    f <- users_function(code, data)
    gradient <- function(point) drop(differences_of(f, point))
    expect_equal(found[[1]]$value, f(pass_point), tolerance = 1e-12)
    expect_equal(found[[1]]$gradient, gradient(pass_point), tolerance = 1e-8)
    expect_equal(found[[1]]$hessian, differences_of(gradient, pass_point), tolerance = 1e-6)
    expect_equal(found[[1]]$together, found[[1]]$apart, tolerance = 1e-12)
  }
})

test_on_devices("the effects of thousands of levels, of very unequal size, get their gradient", {
  level <- sample(5000, 9001, TRUE, 1 / 1:5000)
  y <- rnorm(9001)
  points <- matrix(rnorm(5000 * 3), 5000)
  exact <- apply(points, 2, function(p) {
    residuals <- y - p[level]
    c(tapply(-2 * residuals, factor(level, 1:5000), sum, default = 0), sum(residuals^2))
  })
  for (index in list(level, gpu_array(level))) {
    squares <- users_function(quote(sum((y - p[index])^2)), list(y = y, index = index))
    model <- own_model(points[, 1], squares, list(), device = device)
    objective <- recorded_objective(model, plain_values(model))
    expect_equal(cpp_objective_gradients(objective$pointer, points), exact, ignore_attr = TRUE)
    release_objective(objective)
  }
})

test_on_devices("a GPU reads the rows once for the gradients at several points", {
  local_tier("compiled")
  model <- own_model(
    pass_point, users_function(pass_cases[[1]], rows_for_passes()), list(), device = device
  )
  objective <- recorded_objective(model, plain_values(model))
  withr::defer(release_objective(objective))
  points <- outer(pass_point, 1:4 / 4)
  for (turn in 1:2) cpp_objective_gradients(objective$pointer, points)
  profile <- gpu_profile(cpp_objective_gradients(objective$pointer, points))
  # A slow device takes the pass in pieces.
  expect_identical(unique(profile$name[profile$kind == "kernel"]), c("row_pass", "add_partials"))
  expect_identical(sum(profile$name == "add_partials"), 1L)
}, devices = setdiff(test_devices(), "cpu"))

test_on_devices("a pass keeps infinite values, and leaves out the rows that `na.rm` does", {
  data <- rows_for_passes()
  data$x[7, 2] <- NA
  f <- users_function(quote(sum(dpois(y, exp(x %*% p[1:11]), log = TRUE), na.rm = TRUE)), data)
  walled <- users_function(quote(sum(dunif(short, -p, p, log = TRUE))), data)
  for (tier in c("interpreted", "compiled")) {
    local_tier(tier)
    found <- recorded_derivatives(f, pass_point[1:11], device)
    expect_equal(found$gradient, drop(differences_of(f, pass_point[1:11])), tolerance = 1e-8)
    expect_identical(recorded_derivatives(walled, 1, device)$value, -Inf)
  }
})
