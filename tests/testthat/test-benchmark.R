test_that("the benchmark times and checks every workload, and leaves the seed alone", {
  skip_on_cran()
  set.seed(5)
  seed <- .Random.seed
  table <- gpu_benchmark(c("R", "cpu"), scale = 0.0005)
  expect_identical(.Random.seed, seed)
  expect_named(table, c("work", "size", "device", "data", "ms", "speedup", "error"))
  expect_identical(
    table$work, rep(c("sum", "sum", "pvar", "pvar", "gemm", "logit", "logit"), each = 3)
  )
  expect_equal(table$speedup, rep(table$ms[table$device == "R"], each = 3) / table$ms)
  expect_lt(max(table$error[table$device == "cpu"]), 1e-11)
  posteriors <- attr(table, "posteriors")
  expect_identical(posteriors$method, c("bayes", "nuts"))
  expect_lt(max(posteriors$shift), 1)
  expect_output(print(table), "Measured rates.*GFLOP/s.*gemm.*nuts +1,000 x 20 +cpu")
})

test_that("the benchmark's references notice a wrong result", {
  expect_identical(precise_sum(c(2^70, 1, -2^70)), 1)
  for (make in benchmark_workloads(0.0005)) {
    workload <- make()
    wrong <- workload$base(
      lapply(workload$inputs, function(x) if (all(x %in% 0:1)) x else x * 1.01)
    )
    expect_gt(workload$error(wrong), 1e-3)
  }
})

test_that("bad input to gpu_benchmark() names the argument", {
  expect_input_error(gpu_benchmark(1), "`devices`")
  expect_input_error(gpu_benchmark(scale = 0), "`scale`")
  expect_input_error(gpu_benchmark(work = "fft"), "`work`")
})
