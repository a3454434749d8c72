# Evaluates `code` with so many spare bytes and no zero copy, and checks that it stays within them.
within_limit <- function(bytes, code) {
  withr::local_envvar(GPUBASE_ZERO_COPY = "off")
  before <- gpu_memory(empty = TRUE)[["in_use"]]
  withr::local_options(gpubase.memory_limit = before + bytes)
  profile <- gpu_profile(value <- code)
  testthat::expect_lte(gpu_memory()[["peak"]], before + bytes)
  uploads <- profile[profile$kind == "upload", ]
  list(value = value, uploaded = sum(uploads$bytes), streams = unique(uploads$stream))
}

test_on_devices("sums and variances pass through a small limit", {
  x <- rnorm(3e6, 1e6)
  y <- sample(100L, 2e6, TRUE)
  sums <- within_limit(2e6, c(gpu_sum(x), gpu_sum(y), gpu_pvar(x, y)))
  pooled <- (precise_var(x) * (3e6 - 1) + precise_var(y) * (2e6 - 1)) / (5e6 - 2)
  expect_relative(sums$value, c(precise_sum(x), sum(y), pooled), 1e-13)
  if (device != "cpu") expect_identical(sums$streams, "copy")
})

test_on_devices("a nearly full device still sums, and fits with a resident response", {
  ballast <- gpu_array(numeric(12e6))
  x <- matrix(sample(-9:9, 6e6, TRUE) + 0, ncol = 30)
  expect_identical(within_limit(5e6, gpu_sum(x))$value, sum(x))
  x <- x[, 1:3]
  y <- rbinom(nrow(x), 1, plogis(x[, 1] / 5))
  resident <- gpu_array(as.double(y))
  fit <- within_limit(3e6, gpu_logit_fit(x, resident))$value
  expect_equal(coef(fit), coef(glm(y ~ x, binomial)), ignore_attr = TRUE)
  empty <- matrix(0, 900, 0)
  expect_identical(within_limit(1e6, gpu_gemm(empty, t(empty)))$value, tcrossprod(empty))
})

test_on_devices("products of any shape are made in tiles", {
  shapes <- list(c(300, 310, 320), c(9000, 3, 20), c(4, 9001, 17), c(7, 5, 40000), c(700, 650, 2))
  for (sides in shapes) {
    trans <- runif(2) < 0.5
    numbers <- function(rows, columns) matrix(sample(-9:9, rows * columns, TRUE), rows)
    a <- numbers(sides[[1]], sides[[3]])
    b <- numbers(sides[[3]], sides[[2]]) + 0
    c <- replace(numbers(sides[[1]], sides[[2]]), 5, NA)
    given <- function(x, is_transposed) if (is_transposed) t(x) else x
    for (type in c("double", "float")) {
      product <- function(...) {
        within_limit(6e5, gpu_gemm(
          given(a, trans[[1]]), given(b, trans[[2]]), ...,
          trans_a = trans[[1]], trans_b = trans[[2]], type = type
        ))$value
      }
      expect_identical(product(), a %*% b)
      expect_equal(product(c, alpha = 2, beta = -3), 2 * a %*% b - 3 * c, tolerance = 0)
    }
  }
})

test_on_devices("what fits of a product is uploaded once", {
  tall <- matrix(sample(-9:9, 6e5, TRUE), ncol = 20)
  small <- matrix(sample(-9:9, 400, TRUE), 20)
  gram <- within_limit(1e6, gpu_gemm(tall, tall, trans_a = TRUE))
  expect_identical(gram$value, crossprod(tall))
  expect_identical(gram$uploaded, 8 * 6e5)
  mapped <- within_limit(1e6, gpu_gemm(tall, small))
  expect_identical(mapped$value, tall %*% small)
  expect_identical(mapped$uploaded, 8 * (6e5 + 400))
  wide <- t(tall[1:600, ])
  outer <- within_limit(1e6, gpu_gemm(wide, wide, trans_a = TRUE))
  expect_identical(outer$value, crossprod(wide))

  resident <- gpu_array(tall[, 1:2])
  mixed <- within_limit(1e6, gpu_gemm(tall, resident, trans_a = TRUE))
  expect_identical(as.matrix(mixed$value), crossprod(tall, tall[, 1:2]))
})

test_on_devices("a fit streams the rows that do not fit, and keeps the others", {
  rows <- 1e5
  x <- matrix(sample(-9:9, rows * 12, TRUE), rows)
  y <- rbinom(rows, 1, plogis(x[, 1] / 5))
  weights <- rpois(rows, 2)
  offset <- sample(0:1, rows, TRUE)
  streamed <- within_limit(8e6, gpu_logit_fit(x, y, weights = weights, offset = offset))
  reference <- glm(y ~ x, binomial, weights = weights, offset = offset, control = tight)
  expect_equal(coef(streamed$value), coef(reference), tolerance = 1e-9, ignore_attr = TRUE)
  expect_equal(streamed$value$null.deviance, reference$null.deviance)
  expect_equal(vcov(streamed$value), vcov(reference), tolerance = 1e-6, ignore_attr = TRUE)
  if (device != "cpu") expect_true("copy" %in% streamed$streams)

  plain <- within_limit(8e6, gpu_logit_fit(x, y))
  passes <- plain$value$iter + 1
  expect_within(plain$uploaded / (8 * 13 * rows), 0.6 * passes + 0.4, 0.2 * passes)
})

test_on_devices("a tall fit keeps to a limit, whether or not its rows and a sample have room", {
  skip_if_brief(device)
  design <- tall_design()
  x <- round(3 * design$x)
  storage.mode(x) <- "integer"
  for (limit in c(1e7, 4e7, 1e8)) {
    expect_maximum(within_limit(limit, gpu_logit_fit(x, design$y))$value, x, design$y)
  }
})

test_on_devices("streamed rows can be ill-conditioned, wide, separated or bad", {
  data <- simulate_logit(40000, 3)
  data$near <- data$x1 + 1e-6 * data$x3
  expect_like_glm(within_limit(1e6, gpu_logit_fit(y ~ x1 + near + x2, data))$value)
  wide <- simulate_logit(3000, 250)
  expect_like_glm(within_limit(5e6, gpu_logit_fit(y ~ ., wide))$value)
  x <- matrix(sample(c(-9:-1, 1:9), 3e5, TRUE), ncol = 3)
  expect_warning(
    within_limit(1e6, gpu_logit_fit(x, x[, 2] > 0)), "`x2`", class = "gpubase_separation_warning"
  )
  x[98765, 3] <- NA
  expect_input_error(
    within_limit(1e6, gpu_logit_fit(x, x[, 2] > 0)), "`x3` of `x` must be finite, but row 98,765"
  )
})

test_on_devices("sampling refuses data that cannot stay", {
  x <- matrix(sample(0:1, 1e6, TRUE), ncol = 10)
  profile <- gpu_profile(expect_error(
    within_limit(4e6, gpu_logit_fit(x, x[, 1], method = "nuts")),
    if (device == "cpu") "as doubles" else "device = \"cpu\"", class = "gpubase_memory_error"
  ))
  expect_identical(nrow(profile), 0L)
})

test_on_devices("independent proposals pass through a small limit, and their fall-back refuses", {
  skip_if_brief(device)
  data <- claims(4e4)
  for (case in sampled_cases()[c(1, 6)]) {
    draw <- function(terms = "age + dose + group") {
      formula <- case_formula(case, terms)
      without_mixing_warning(
        gpu_glm(formula, case$family, data, method = "bayes", draws = 30, seed = 1)
      )
    }
    streamed <- within_limit(1.5e6, draw())
    expect_equal(as.matrix(streamed$value), as.matrix(draw()), tolerance = 1e-6)
  }
  data$spread[data$age > 0.999] <- 0
  expect_error(
    within_limit(1.5e6, draw("I(age > 0.999) + dose + group")), "needs NUTS.*do not fit",
    class = "gpubase_memory_error"
  )
})

test_that("data beyond the largest allocation take several", {
  skip_on_cran()
  is_pocl <- with(gpu_devices(), any(id == "opencl:0" & grepl("^(pthread|cpu)-", name)))
  skip_if_not(is_pocl && "opencl:0" %in% test_devices(), "no PoCL")
  seen <- in_new_r(env = c(POCL_MEMORY_LIMIT = "1", GPUBASE_DEVICE = "opencl:0"), function() {
    x <- matrix(rep_len(c(-1, 0.5, 2, 0, 1, -0.25, 3), 36e6), ncol = 36)
    y <- rep_len(c(0, 1, 1), nrow(x))
    point <- seq(-0.2, 0.2, length.out = 36)
    core <- asNamespace("gpubase")
    data <- core$upload_model(
      core$matrix_model(x, y, FALSE, NULL, NULL), NULL,
      core$fit_demands(core$fit_settings(method = "nuts"))
    )
    flat <- core$resolve_priors(data, NULL, list(prior = gpu_prior(0, Inf)))
    target <- core$posterior_target(data, NULL, flat)
    list(
      is_too_large = inherits(try(gpu_array(x), silent = TRUE), "try-error"),
      actual = c(core$cpp_posterior_gradient(target, cbind(point))[1:36], gpu_gemm(y, x)),
      expected = c(crossprod(x, y - plogis(x %*% point)), y %*% x)
    )
  })
  expect_true(seen$is_too_large)
  expect_equal(seen$actual, seen$expected)
})

test_on_devices("long work shows progress and can be interrupted", {
  skip_on_cran()
  skip_on_os("windows")
  for (devices in list(device, union(device, "cpu"))) {
    session <- callr::r_bg(stderr = "|", args = list(devices), function(devices) {
      suppressPackageStartupMessages(library(gpubase))
      options(gpubase.progress = TRUE, cli.progress_show_after = 0)
      outcome <- tryCatch(gpu_sum(1:1e15, device = devices), interrupt = function(x) "stopped")
      list(
        outcome, gpu_memory(devices[[1]])[["in_use"]], gpu_sum(1:4, device = devices),
        cli::cli_progress_num()
      )
    })
    withr::defer(session$kill())
    session$poll_io(120000)
    expect_match(session$read_error(), "Summing")
    session$interrupt()
    session$wait(60000)
    expect_equal(session$get_result(), list("stopped", 0, 10, 0))
  }
})

test_kernels("long products and passes take several launches on a slow device", {
  skip_if(with(gpu_devices(), kind[id == device]) != "cpu", "the device is too fast for this size")
  skip_if(parallel::detectCores() > 4, "the device is too fast for this size")
  a <- matrix(sample(-9:9, 1200^2, TRUE), 1200)
  profile <- gpu_profile(product <- gpu_gemm(a, a))
  expect_identical(product, a %*% a)
  expect_gt(sum(profile$kind == "kernel" & profile$name == "multiply"), 1)
})

test_on_devices("the rows of any family pass through a small limit", {
  skip_if_brief(device)
  data <- claims(6e4)
  for (case in main_cases()) {
    fit <- within_limit(2e6, gpu_glm(case_formula(case), case$family, data, weights = w))$value
    expect_same_glm(fit)
  }
  theta <- function() gpu_glm(spread ~ age + dose + group, gpu_negbin(), data)$theta
  expect_equal(within_limit(2e6, theta())$value, theta())
})
