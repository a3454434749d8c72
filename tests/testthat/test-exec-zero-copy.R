sharing_devices <- with(gpu_devices(), intersect(test_devices(), id[unified & backend != "cuda"]))

copied <- function(code, kind = c("upload", "download")) {
  profile <- gpu_profile(code)
  sum(profile$bytes[profile$kind %in% kind])
}

test_on_devices("R's vectors are read where they lie", devices = sharing_devices, {
  x <- matrix(rnorm(3e5), ncol = 6)
  y <- as.double(x[, 1] + rlogis(nrow(x)) > 0)
  weights <- rpois(nrow(x), 2) + 0
  counts <- sample(100L, 1e5 + 1, TRUE)
  expect_identical(copied(sums <- c(gpu_sum(x), gpu_sum(counts), gpu_pvar(x, x)), "upload"), 0)
  expect_equal(sums, c(sum(x), sum(counts), var(as.vector(x))))
  expect_identical(copied(gram <- gpu_gemm(x, x, trans_a = TRUE), "upload"), 0)
  expect_equal(gram, crossprod(x))
  # Only the coefficients go there, and the sums come back.
  expect_lt(copied(fit <- gpu_logit_fit(x, y, weights = weights, offset = y / 3), "upload"), 1e4)
  reference <- glm(y ~ x, binomial, weights = weights, offset = y / 3)
  expect_equal(coef(fit), coef(reference), ignore_attr = TRUE)
})

test_on_devices("gpu_array() copies, and nothing keeps R's memory", devices = sharing_devices, {
  x <- rnorm(1e5)
  expected <- x + 0
  expect_identical(copied(resident <- gpu_array(x), "upload"), 8e5)
  pending <- resident + x
  scaled <- gpu_gemm(x, gpu_array(2))
  x[] <- 0
  expect_identical(as.vector(resident), expected)
  expect_identical(as.vector(pending), 2 * expected)
  expect_identical(as.vector(scaled), 2 * expected)
})

test_on_devices("copying gives the same bits", devices = setdiff(sharing_devices, "cpu"), {
  x <- rnorm(1e6 + 3)
  in_place <- gpu_sum(x)
  withr::local_envvar(GPUBASE_ZERO_COPY = "off")
  expect_identical(copied(sum <- gpu_sum(x), "upload"), 8 * length(x))
  expect_identical(sum, in_place)
  expect_identical(as.vector(gpu_array(x)), x)
})
