test_on_devices("an expression with its reduction makes no temporary", {
  local_tier("compiled")
  x <- runif(2e6)
  y <- runif(2e6)
  a <- gpu_array(x)
  b <- gpu_array(y)
  before <- gpu_memory(empty = TRUE)[["peak"]]
  expected <- precise_sum(exp(-(x - y)^2 / 2) * y + 1)
  expect_relative(sum(exp(-(a - b)^2 / 2) * b + 1), expected, 1e-14)
  expect_identical(max(ifelse(a > b, a, 0) + 1:2), max(ifelse(x > y, x, 0) + 1:2))
  expect_equal(as.vector(colMeans(`dim<-`(a * b, c(1e5, 20)))), colMeans(matrix(x * y, 1e5)))
  expect_lt(gpu_memory()[["peak"]] - before, 1e6)
})

test_on_devices("an element has the same bits in any kernel", {
  x <- gpu_array(rnorm(5001))
  pending <- function() exp(x * 1.1 + 0.3) * x - 1
  stored <- gpu_eval(pending())
  expect_true(all(stored == pending()))
  expect_true(all(rev(stored)[-1] == (exp(rev(x)[-1] * 1.1 + 0.3) * rev(x)[-1] - 1)))
})

test_on_devices("a long loop neither recompiles nor grows", {
  local_tier("compiled")
  update <- function(x, turns) {
    for (turn in turns) x <- x * 0.999 + turn
    x
  }
  x <- update(gpu_array(1:10 / 2), 1:2000)
  known <- cpp_kernel_sources(device)
  before <- gpu_memory(empty = TRUE)[["in_use"]]
  x <- update(x, 2001:100000)
  expect_identical(cpp_kernel_sources(device), known)
  expect_identical(gpu_memory(empty = TRUE)[["in_use"]], before)
  expect_identical(as.vector(x), update(1:10 / 2, 1:100000))
})

test_on_devices("a loop that reports on its way compiles no longer and longer kernels", {
  descend <- function(x, turns) {
    for (turn in seq_len(turns)) {
      x <- x - 0.1 * (x - 3)
      loss <- sum((x - 3)^2)
    }
    loss
  }
  descend(gpu_array(1:4 / 2), 3)
  known <- cpp_kernel_sources(device)
  expect_relative(descend(gpu_array(1:4 / 2), 60), descend(1:4 / 2, 60), 1e-14)
  expect_identical(cpp_kernel_sources(device), known)
})

test_on_devices("expressions with many operands or shared parts are cut to size", {
  parts <- replicate(150, runif(7), FALSE)
  expect_identical(as.vector(Reduce(`+`, lapply(parts, gpu_array))), Reduce(`+`, parts))
  doubled <- function(x) Reduce(function(x, turn) x + x, 1:200, x)
  expect_identical(as.vector(doubled(gpu_array(3))), doubled(3))
})

test_on_devices("a warning about values comes once, when they are computed", {
  expect_silent(roots <- sqrt(gpu_array(c(4, -1))))
  expect_warning(sum(roots), "NaNs produced", class = "gpubase_input_warning")
  expect_silent(expect_same(as.vector(roots + 1), c(3, NaN)))
  expect_silent(sum(sqrt(gpu_array(c(4, NA, NaN)))))
  expect_warning(gpu_eval(gpu_array(.Machine$integer.max) + 1L), "integer overflow")
})

test_on_devices("running out of memory leaves pending arrays intact", {
  x <- gpu_array(as.double(1:1e6))
  pending <- x * 2
  with_little_room <- list(gpubase.memory_limit = gpu_memory(empty = TRUE)[["in_use"]] + 1e6)
  withr::with_options(with_little_room, {
    expect_identical(gpu_memory()[["limit"]], with_little_room[[1]])
    expect_error(gpu_eval(pending), "no room for 8", class = "gpubase_memory_error")
    expect_error(cumsum(pending), "no room for 8", class = "gpubase_memory_error")
  })
  expect_identical(as.vector(pending), 1:1e6 * 2)
})

test_on_devices("a pending array is saved with its values and attributes", {
  x <- structure(named_matrix(1:6 / 2, 3), type = "kept")
  file <- withr::local_tempfile()
  pending <- scale(gpu_array(x))
  save(pending, file = file)
  opened <- in_new_r(function(file) as.matrix(get(load(file))), file, env = no_drivers)
  expect_equal(opened, scale(x))
})

test_that("a GPU without doubles computes with floats, integers and logicals", {
  calls <- alist(
    sum(exp(x) * 2 + i), range(i), max(x), x[i > 1], cumsum(i), rowMeans(x), t(x), solve(x), cor(x),
    which(x > 1), mean(i), scale(x), `[<-`(x, 2:1, 1, value = 0), chol(crossprod(x)), cbind(1, x),
    dist(x),
    norm(x, "2"), pnorm(x), x[c(4, 1)]
  )
  inputs <- list(x = matrix(c(4, 1, 2, 3.5), 2), i = c(2L, 1L, 3L, 0L))
  results <- in_new_r(function(calls, inputs) {
    gpu_device("opencl:0")
    inputs <- Map(gpu_array, inputs, c("float", "integer"))
    lapply(calls, function(call) as.vector(eval(call, inputs)))
  }, calls, inputs, env = shim_devices("f"))
  expected <- lapply(calls, function(call) as.vector(eval(call, inputs)))
  expect_equal(results, expected, tolerance = 1e-5)
})
