# The level `empty` has no successes.
districts <- function(empty) {
  data <- data.frame(age = rnorm(400), district = gl(4, 100, labels = c("a", "b", "c", "d")))
  data$use <- rbinom(400, 1, plogis(data$age)) * (data$district != empty)
  data
}

test_on_devices("the warning names the level that lacks a class, also the reference level", {
  for (empty in c("a", "c")) {
    expect_warning(
      gpu_logit_fit(use ~ age + district, districts(empty)),
      paste0("level `", empty, "` of `district` has no successes[.]"),
      class = "gpubase_separation_warning"
    )
  }
  expect_warning(gpu_logit_fit(1 - use ~ district, districts("b")), "`b` .* no failures")
})

test_on_devices("profile intervals are endless on the side of the separation, and only there", {
  skip_if_not_installed("MASS")
  data <- districts("c")
  ends <- confint(suppressWarnings(gpu_logit_fit(use ~ age + district, data)))
  expect_identical(ends[!is.finite(ends)], -Inf)
  expect_identical(ends[["districtc", 1]], -Inf)
  others <- glm(use ~ age + district, binomial, data, subset = district != "c")
  expect_equal(ends[-4, ], suppressMessages(confint(others)), tolerance = 2e-3)

  ends <- confint(suppressWarnings(gpu_logit_fit(use ~ age + district, districts("a"))))
  expect_identical(unname(ends[c(1, 8:10)]), c(-Inf, Inf, Inf, Inf))
  expect_true(all(abs(ends[2:7]) < 20))
})
