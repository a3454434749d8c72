test_on_devices("a loop without gc() keeps device memory steady", {
  a <- gpu_array(numeric(1000))
  b <- gpu_array(t(numeric(1000)))
  before <- memory_in_use(device)
  withr::local_options(gpubase.memory_limit = before + 2e9)
  cpp_memory(device, TRUE)
  for (i in 1:300) y <- gpu_gemm(a, b)
  # The results come to 2.4 GB, and garbage may take a quarter of the limit.
  expect_lt(cpp_memory(device, FALSE)[["peak"]] - before, 700e6)
  rm(y)
  expect_identical(memory_in_use(device), before)
})

test_on_devices("a loop reuses its blocks, however much other memory is alive", devices = "cpu", {
  kept <- gpu_array(numeric(6e7))
  cpp_memory(device, TRUE)
  for (i in 1:100) y <- gpu_array(numeric(5e5))
  # Fresh blocks would come to 400 MB.
  peak <- cpp_memory(device, FALSE)[["peak"]]
  expect_lt(peak - memory_in_use(device), 250e6)
})

test_that("a pool keeps a large block while it takes small ones, up to its greatest use", {
  held <- in_new_r(env = c(GPUBASE_DEVICE = "cpu"), function() {
    use_and_drop <- function(bytes) {
      gpu_eval(gpu_runif(bytes / 8))
      gc()
      gpu_memory()[["cached"]]
    }
    vapply(c(2^27, 2^12, 3 * 2^25), use_and_drop, 0)
  })
  expect_gt(held[[2]], 2^27)
  expect_lt(held[[3]], 2^27)
})

test_on_devices("at the limit R collects first, and then the arrays survive an error", {
  kept <- gpu_array(1:1e6)
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 20e6)
  for (i in 1:10) expect_length(gpu_array(numeric(1e6)), 1e6)
  expect_error(gpu_array(numeric(3e6)), "no room for 2[45] MB", class = "gpubase_memory_error")
  expect_identical(gpu_sum(kept), 500000500000)
})

test_on_devices("input from R is not copied in R, and leaves nothing on the device", {
  x <- matrix(rnorm(4.75e6), ncol = 19)
  y <- as.double(x[, 1] + rlogis(nrow(x)) > 0)
  on_device <- memory_in_use(device)
  cells <- gc(reset = TRUE)["Vcells", "used"]
  gpu_sum(x)
  gpu_pvar(x, y)
  gpu_gemm(x, x, trans_a = TRUE)
  fit <- gpu_logit_fit(x, y)
  expect_identical(cpp_memory(device, FALSE)[["in_use"]], on_device)
  resident <- gpu_array(x)
  expect_lt(gc()["Vcells", "max used"] - cells, length(x) / 2)
})

test_on_devices("finalizers that use gpubase get errors, and disturb nothing", {
  seen <- NULL
  leave_finalizer <- function(use) {
    holder <- new.env()
    reg.finalizer(
      holder, function(holder) seen <<- tryCatch(use(holder), gpubase_error = conditionMessage)
    )
    holder$array <- gpu_array(numeric(1e6))
  }
  leave_finalizer(function(holder) gpu_sum(holder$array))
  gc()
  expect_match(as.character(seen), "already been freed|^0$")

  x <- as.double(1:1e6) + 0
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 9e6)
  leave_finalizer(function(holder) gpu_sum(c(1, 2)))
  expect_equal(
    gpu_pvar(c(1, 3), if (device == "cpu") gpu_array(x) else x), (2 + var(x) * 999999) / 1e6
  )
  gc()
  expect_match(as.character(seen), "from a finalizer|^3$")
})

test_on_devices("a loop that replaces its array holds only a few of them", {
  x <- gpu_array(numeric(1e7))
  before <- memory_in_use(device)
  withr::local_options(gpubase.memory_limit = before + 1.6e9)
  cpp_memory(device, TRUE)
  for (i in 1:60) x <- gpu_eval(x * 0.5 + 1)
  expect_lt(cpp_memory(device, FALSE)[["peak"]] - before, 8 * 80e6)
  expect_identical(range(x), c(2, 2))
})

test_on_devices("a fit under a tight limit does not collect for each of its pieces", {
  data <- simulate_logit(20000, 20)
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 2e5)
  collections <- 0
  count_next <- function(...) {
    collections <<- collections + 1
    if (collections < 50) reg.finalizer(new.env(), count_next)
  }
  count_next()
  fit <- gpu_logit_fit(as.matrix(data[-1]), data$y)
  expect_lt(collections, 20)
  collections <- Inf
  expect_equal(coef(fit), coef(glm(y ~ ., binomial, data)))
})

test_that("temporary arrays go at once, but not those from before or after an error", {
  older <- gpu_array(1:4 + 0, device = "cpu")
  make <- function() made <<- gpu_eval(with_dims(older, c(2, 2)) * 2)
  made <- NULL
  expect_identical(cpp_with_temporary_arrays(function() sum(make())), 20)
  expect_error(sum(made), "already been freed", class = "gpubase_input_error")
  expect_identical(sum(older), 10)

  # R wraps a long vector to give it attributes, and puts a duplicate inside to lend a pointer.
  inner <- cpp_unmarked(gpu_array(1:100 + 0, device = "cpu"))
  wrapped <- structure(inner, unit = "m")
  cpp_with_temporary_arrays(function() base::crossprod(wrapped))
  expect_identical(sum(wrapped), 5050)

  expect_error(cpp_with_temporary_arrays(function() gpu_gemm(make(), 1:3)), class = "gpubase_error")
  later <- older + 1
  cpp_with_temporary_arrays(function() NULL)
  expect_identical(c(sum(made), sum(later)), c(20, 14))
})
