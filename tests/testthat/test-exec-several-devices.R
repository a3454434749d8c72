test_kernels("devices share sums and variances", {
  both <- c(device, "cpu")
  x <- rnorm(2e6 + 1, 1e6)
  y <- sample(100L, 1e6, TRUE)
  gpu_sum(x, device = both)
  profile <- gpu_profile(sum <- gpu_sum(x, device = both))
  expect_relative(sum, precise_sum(x), 1e-15)
  kernels <- profile[profile$kind == "kernel", ]
  expect_setequal(kernels$device, both)
  expect_identical(sum(kernels$bytes), 8 * length(x))

  pooled <- (var(x) * 2e6 + var(y) * (1e6 - 1)) / (3e6 - 1)
  for (turn in 1:4) expect_relative(gpu_pvar(x, y, device = rev(both)), pooled, 1e-12)
  for (x in list(numeric(), 7, c(1, NA), c(NaN, 1:5), 1:1e7)) {
    expect_same(gpu_sum(x, device = both), sum(as.double(x)))
  }
  expect_same(gpu_sum(c(1e308, 1e308, -1e308), device = both), 1e308)
})

test_kernels("devices share a product along any dimension", {
  both <- c(device, "cpu")
  numbers <- function(rows, columns) matrix(sample(-9:9, rows * columns, TRUE) + 0, rows, columns)
  shapes <- list(
    c(200, 210, 190), c(9000, 4, 30), c(6, 7, 30000), c(1, 1, 1), c(1, 1, 9), c(3, 2, 0)
  )
  for (sides in shapes) {
    a <- numbers(sides[[1]], sides[[3]])
    b <- numbers(sides[[3]], sides[[2]])
    c <- numbers(sides[[1]], sides[[2]])
    expect_identical(gpu_gemm(a, b, c, 2, -3, device = both), 2 * a %*% b - 3 * c)
    expect_identical(gpu_gemm(t(a), t(b), NULL, 1, 1, TRUE, TRUE, device = both), a %*% b)
    expect_identical(gpu_gemm(b, b, trans_a = TRUE, device = both), crossprod(b))
    expect_identical(gpu_gemm(a, b, type = "float", device = both), a %*% b)
  }
})

test_kernels("devices share a fit", {
  both <- c(device, "cpu")
  data <- survey(30000)
  fit <- gpu_logit_fit(y ~ age + group + offset(exposure), data, weights = w, device = both)
  expect_identical(fit$device, both)
  expect_output(print(summary(fit)), toString(both))
  profile <- gpu_profile(interval <- confint(fit, "age"))
  expect_setequal(profile$device[profile$name == "newton"], both)
  fit$call$device <- NULL
  expect_like_glm(fit)
  expect_equal(interval, confint.default(fit)["age", ], tolerance = 1e-3)

  x <- cbind(a = data$age, b = replace(data$dose, 29999, Inf))
  expect_input_error(gpu_logit_fit(x, data$y, device = both), "but row 29,999 is Inf")
  expect_equal(coef(gpu_logit_fit(c(1, 2, 3), c(0, 1, 0), device = both))[[2]], 0)
})

test_kernels("what cannot be shared is refused", {
  both <- c(device, "cpu")
  expect_input_error(gpu_sum(gpu_array(1), device = both), "cannot name several")
  expect_input_error(gpu_sum(1, device = c("cpu", "cpu")), "names \"cpu\" twice")
  expect_input_error(gpu_sum(1, device = character()), "`device` must be")
  expect_input_error(gpu_array(1, device = both), "one id")
  expect_error(gpu_sum(1, device = c("cpu", "cuda:99")), "cuda:99", class = "gpubase_device_error")
  expect_input_error(gpu_logit_fit(1:3, c(0, 1, 0), method = "nuts", device = both), "one device")
})

test_kernels("devices share a tall fit", {
  skip_if_brief(device)
  design <- tall_design()
  expect_maximum(gpu_logit_fit(design$x, design$y, device = c(device, "cpu")), design$x, design$y)
})

test_kernels("devices share a fit of any family", {
  data <- claims(30000)
  for (case in main_cases()) {
    expect_same_glm(gpu_glm(case_formula(case), case$family, data, device = c(device, "cpu")))
  }
})

test_kernels("devices share independent proposals, and their fall-back refuses", {
  data <- claims(30000)
  draw <- function(formula, device) {
    without_mixing_warning(
      gpu_glm(formula, gpu_negbin(), data, method = "bayes", draws = 30, seed = 1, device = device)
    )
  }
  profile <- gpu_profile(shared <- draw(spread ~ age, c(device, "cpu")))
  expect_setequal(profile$device[profile$name == "values"], c(device, "cpu"))
  expect_equal(as.matrix(shared), as.matrix(draw(spread ~ age, "cpu")), tolerance = 1e-6)
  data$rare <- seq_len(30000) %in% which(data$spread == 0)[1:5]
  expect_input_error(draw(spread ~ rare, c(device, "cpu")), "they are on several")
})
