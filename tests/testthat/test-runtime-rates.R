# Calls `task` in a new R whose only GPU, of this kind, and whose CPU seem to have these rates.
with_machine <- function(kind, gpu, task) {
  in_new_r(env = shim_devices(kind), gpu = gpu, task = function(gpu, run) {
    rates <- list(float = 4e11, double = 2e11, bandwidth = 4e10, transfer = 2e10, latency = 2e-6)
    rates$emulated_doubles <- FALSE
    gpubase:::cpp_pretend_rates(c(id = "cpu", rates))
    gpubase:::cpp_pretend_rates(c(id = "opencl:0", utils::modifyList(rates, gpu)))
    run()
  }, run = `environment<-`(task, globalenv()))
}

devices_used <- function() {
  old <- gpu_device("auto")
  where <- function(code) {
    profile <- gpu_profile(code)
    toString(unique(profile$device[profile$kind %in% c("kernel", "library")]))
  }
  x <- matrix(rnorm(2e5), 2e4)
  y <- rbinom(2e4, 1, 0.5)
  square <- matrix(1, 600, 600)
  posterior <- gpu_logit_fit(x, y, method = "bayes", seed = 1)
  list(
    settings = c(old, gpu_device(), gpubase:::cpp_array_device(gpu_array(1L))),
    used = c(
      sum = where(gpu_sum(rnorm(4e6))), small = where(gpu_gemm(diag(9), diag(9))),
      product = where(gpu_gemm(square, square)), posterior = posterior$device,
      resident = where(gpu_sum(gpu_array(1:9, device = "opencl:0")))
    ),
    precision = posterior$precision, report = paste(capture.output(gpu_sitrep()), collapse = " "),
    restored = c(gpu_device(old), gpu_device()),
    named = c(gpu_sum(1:4, device = "auto"), gpu_sum(1:4, device = c("auto", "cpu")))
  )
}

test_that("\"auto\" and the report follow the rates", {
  used <- function(...) c(sum = "cpu", small = "cpu", ..., resident = "opencl:0")
  card <- list(float = 4e13, double = 2e13, bandwidth = 2e12, latency = 1e-5)
  fast <- with_machine("d", card, devices_used)
  expect_identical(fast$used, used(product = "opencl:0", posterior = "opencl:0"))
  expect_identical(fast$settings, c("opencl:0", "auto", "opencl:0"))
  expect_identical(fast[c("precision", "restored", "named")], list(
    precision = "double", restored = c("auto", "opencl:0"), named = c(10, 10)
  ))
  expect_match(fast$report, "opencl:0 +40000 +20000 +2000 +20 +10 .* 100 times as fast")

  slow <- with_machine("i", list(float = 4e12, double = 1e11), devices_used)
  expect_identical(slow$used, used(product = "cpu", posterior = "opencl:0"))
  expect_identical(slow$precision, "mixed")
  expect_match(slow$report, "has slow doubles.* 10 times as fast as the CPU")

  none <- with_machine("f", list(float = 4e12, double = 0), devices_used)
  expect_identical(none$used, used(product = "cpu", posterior = "opencl:0"))
  expect_identical(none$settings, c("cpu", "auto", "cpu"))
  expect_match(none$report, "has no doubles")

  weak <- with_machine("i", list(float = 1e11, double = 1e10), devices_used)
  expect_identical(weak$used, used(product = "cpu", posterior = "cpu"))
  expect_match(weak$report, "hardly faster")
})

test_on_devices("rates are measured once, and no result depends on them", {
  rates <- unlist(cpp_rates(device)[c("float", "double", "bandwidth", "transfer", "latency")])
  expect_true(all(is.finite(rates) & rates > 0))
  expect_identical(in_new_r(function(id) gpubase:::cpp_rates(id), device), cpp_rates(device))

  x <- matrix(rnorm(1e6), 1e5)
  y <- rbinom(1e5, 1, 0.5)
  results <- function() {
    list(
      gpu_gemm(x, x, trans_a = TRUE), gpu_sum(x), as.vector(cumsum(gpu_array(x))),
      coef(gpu_logit_fit(x, y, precision = "double"))
    )
  }
  expected <- results()
  local_rates(device, float = 2e7, double = 2e7)
  expect_identical(results(), expected)
})
