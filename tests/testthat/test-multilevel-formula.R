nested_rows <- function(rows = 80) {
  data.frame(
    y = rnorm(rows), x = rnorm(rows), w = rnorm(rows),
    f = factor(sample(c("p", "q", "r"), rows, TRUE)),
    a = factor(sample(2:6, rows, TRUE), 1:6), b = sample(c("u", "v", "w"), rows, TRUE),
    k = sample(c(3L, 20L, 100000L), rows, TRUE)
  )
}

read_model <- function(formula, data, call = quote(f())) {
  multilevel_model(formula, data, na.omit, call, NULL, least_squares)
}

test_that("group terms are read as lme4 reads them", {
  skip_if_not_installed("lme4")
  set.seed(1)
  data <- nested_rows()
  data$a[[3]] <- data$w[[5]] <- NA
  data$b[[9]] <- "alone"
  formulas <- c(
    y ~ (1 | a), y ~ x + (1 + x | b) + w, y ~ f + (0 + x | k) - 1, y ~ x + (x + w || a),
    y ~ (f | a), y ~ (0 + f | b), y ~ (1 | a / b), y ~ (1 | a / b / f), y ~ x + (1 | a:b),
    y ~ poly(x, 2) + (1 | a) + (scale(x) | b) + (1 | k), y ~ (1 | k) + offset(x)
  )
  control <- lme4::lmerControl(check.nobs.vs.nRE = "ignore", check.nobs.vs.nlev = "ignore")
  for (formula in formulas) {
    ours <- read_model(formula, data)
    theirs <- suppressMessages(lme4::lFormula(formula, data, control = control))
    expect_equal(host_matrix(ours$x)[, ], theirs$X[, ])
    names <- gsub("[()]", "", names(theirs$reTrms$cnms))
    keys <- paste(names, vapply(theirs$reTrms$cnms, toString, ""))
    expect_length(ours$groups, length(keys))
    for (group in ours$groups) {
      k <- match(paste(gsub("[()]", "", group$name), toString(group$columns)), keys)
      z <- t(as.matrix(theirs$reTrms$Ztlist[[k]]))
      expect_identical(group$levels, unique(colnames(z)))
      width <- length(group$columns)
      own <- 0 * z
      own[cbind(c(row(group$z)), (group$codes - 1) * width + c(col(group$z)))] <- group$z
      expect_equal(own, z)
    }
  }
  expect_identical(colnames(read_model(y ~ . + (1 | a), data[c("y", "x", "a")])$x)[-1], "x")
})

test_that("what group terms cannot do is refused with the way out", {
  data <- nested_rows()
  fit <- function(formula, ...) gpu_glm(formula, gaussian, data, method = "bayes", ...)
  expect_input_error(fit(y ~ x * (1 | a)), "can only be added")
  expect_input_error(fit(y ~ (1 | a + b)), "no grouping factor")
  expect_input_error(fit(y ~ (1 | (a / b):f)), "no grouping factor")
  expect_input_error(fit(y ~ diag(x | k)), "can only be added")
  expect_input_error(fit(y ~ (0 | a)), "an intercept or a slope")
  expect_input_error(fit(y ~ (1 + offset(x) | a)), "no offset")
  expect_input_error(fit(y ~ (factor(x) || a)), "1 to 32 finite columns")
  expect_input_error(fit(y ~ (1 | a), sparse = TRUE), "one device")
  expect_input_error(fit(y ~ (1 | a), prior_sd = gpu_prior(0, Inf)), "finite scale")
  expect_input_error(fit(y ~ x, prior_sd = gpu_prior(0, 1)), "no group terms")
  expect_error(
    fit(y ~ (x | a:b), draws = 5e8), "`keep_levels = FALSE`", class = "gpubase_memory_error"
  )
})
