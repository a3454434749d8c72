test_that("a script's first run compiles no mask and no version", {
  compiled <- in_new_r(function() {
    count <- 0
    compiler::enableJIT(0)
    trace(compiler::cmpfun, function() count <<- count + 1, print = FALSE)
    mget(gpubase:::mask_names, as.environment("package:gpubase"))
    lapply(gpubase:::version_names, gpubase:::device_version)
    before <- count
    gpubase:::made_once("mad", gpubase:::own_function)
    c(before, count)
  })
  expect_identical(compiled, c(0, 1))
})

test_that("under an R whose functions have other code, they are made again from that", {
  found <- in_new_r(function() {
    built_elsewhere <- list(from = list(NULL, quote(older)), made = function(...) "older")
    for (name in c(".built_rowSums", ".built_match")) {
      utils::assignInNamespace(name, built_elsewhere, "gpubase")
    }
    x <- gpu_array(matrix(1:4, 2), device = "cpu")
    list(rowSums(as.matrix(x)), as.vector(rowSums(x)), as.vector(gpu_accelerate(x %in% 2:3)))
  })
  expect_identical(found, list(c(4, 6), c(4, 6), c(FALSE, TRUE, TRUE, FALSE)))
})
