test_that("errors and warnings carry the call that the user wrote", {
  g <- gpu_array(matrix(1:6, 2), device = "cpu")
  fit <- gpu_logit_fit(am ~ wt, mtcars, device = "cpu")
  calls <- alist(
    gpu_sum(letters), gpu_sum(1, device = "absent"), gpu_gemm(g, g), g[3, 1], g + t(g), g + 1:4,
    solve(g), det(g), colMeans(g, dims = 5), confint(fit, level = 2),
    gpu_logit_fit(am ~ no, mtcars), gpu_logit_fit(am ~ I(am + 0), mtcars), gpu_kernel(1)
  )
  for (call in calls) {
    condition <- tryCatch(eval(call), gpubase_error = identity, gpubase_warning = identity)
    expect_identical(conditionCall(condition), call)
  }
  expect_identical(conditionCall(expect_error(gpu_sum(gpu_array("a")))), quote(gpu_array("a")))
  expect_identical(conditionCall(expect_error(sum(g, "a", na.rm = 3))), quote(sum(...)))
})

test_that("printing and messages take a decimal comma without a warning", {
  withr::local_options(OutDec = ",")
  x <- gpu_array(matrix(0.5, 2000, 2), device = "cpu")
  fit <- gpu_logit_fit(y ~ ., simulate_logit(2000, 1), device = "cpu")
  posterior <- update(fit, method = "nuts", seed = 1)
  for (object in list(x, fit, summary(fit), posterior, gpu_profile(sum(x)), gpu_sitrep())) {
    expect_no_warning(capture.output(print(object)))
  }
  expect_output(print(x), "2.000 x 2", fixed = TRUE)
  expect_no_warning(expect_input_error(gpu_gemm(x, x), "2.000"))
})
