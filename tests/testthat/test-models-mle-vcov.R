set.seed(1)
data <- claims()

test_on_devices("robust and clustered covariances are those of sandwich", {
  skip_if_not_installed("sandwich")
  for (case in main_cases()[c(1:4, 7)]) {
    for (sparse in c(FALSE, TRUE)) {
      fit <- gpu_glm(case_formula(case), case$family, data, weights = w, sparse = sparse)
      reference <- glm_like(fit)
      for (type in c("HC0", "HC1", "HC2", "HC3")) {
        expect_equal(vcov(fit, type = type), sandwich::vcovHC(reference, type), tolerance = 1e-5)
      }
      for (cluster in list(~firm, ~ firm + year, data$sex, data[c("firm", "year", "group")])) {
        expect_equal(
          suppressWarnings(vcov(fit, cluster = cluster)),
          sandwich::vcovCL(reference, cluster, fix = TRUE),
          tolerance = 1e-5
        )
      }
      expect_equal(
        vcov(fit, type = "HC1", cluster = ~firm), sandwich::vcovCL(reference, ~firm, "HC1"),
        tolerance = 1e-5
      )
    }
  }
})

test_on_devices("HC2 and HC3 are undefined where a row has a hat value of 1", {
  cases <- expand.grid(family = c("poisson", "gaussian"), sparse = c(FALSE, TRUE), step = c(1, -1))
  for (case in split(cases, seq_len(nrow(cases)))) {
    fit <- gpu_glm(
      hp ~ wt + factor(carb), as.character(case$family), mtcars[order(case$step * 1:32), ],
      sparse = case$sparse
    )
    for (type in c("HC2", "HC3")) {
      expect_warning(covariance <- vcov(fit, type = type), "hat value", class = "gpubase_warning")
      expect_true(all(is.nan(covariance)))
    }
    expect_true(all(is.finite(vcov(fit, type = "HC1"))))
  }
})

test_on_devices("an interaction is one way of clustering, and no eigenvalue is negative", {
  skip_if_not_installed("sandwich")
  for (sparse in c(FALSE, TRUE)) {
    fit <- gpu_glm(breaks ~ wool, poisson, warpbreaks, sparse = sparse)
    reference <- glm_like(fit)
    expect_silent(ours <- vcov(fit, cluster = ~ wool:tension))
    cells <- interaction(warpbreaks$wool, warpbreaks$tension)
    expect_equal(ours, sandwich::vcovCL(reference, cells), tolerance = 1e-6)
    expect_warning(ours <- vcov(fit, cluster = ~ wool + tension), "negative eigenvalues")
    expect_equal(ours, sandwich::vcovCL(reference, ~ wool + tension, fix = TRUE), tolerance = 1e-6)
  }
  expect_input_error(vcov(fit, cluster = breaks ~ wool), "without a response")
})

test_that("the repair of a covariance keeps the digits of a coefficient in tiny units", {
  errors <- function(unit) {
    fit <- gpu_glm(count ~ I(age / unit) + dose + group, poisson, data)
    expect_warning(covariance <- vcov(fit, cluster = ~ sex + w), "negative eigenvalues")
    unname(sqrt(diag(covariance))) / c(1, unit, 1, 1, 1)
  }
  expect_relative(errors(1e-12), errors(1e-4), 1e-3)
})

test_on_devices("robust errors of a sparse fit keep their digits with a year and its square", {
  raw <- gpu_glm(count ~ age + year + I(year^2), poisson, data, sparse = TRUE)
  centred <- gpu_glm(count ~ age + poly(year, 2), poisson, data)
  for (cluster in list(NULL, ~firm)) {
    variance <- function(fit) vcov(fit, type = "HC1", cluster = cluster)[["age", "age"]]
    expect_relative(variance(raw), variance(centred), 1e-7)
  }
})

test_that("clusters are told apart by their values, and not by their printed form or bits", {
  skip_if_not_installed("bit64")
  fit <- gpu_glm(count ~ age, poisson, data)
  expected <- vcov(fit, cluster = data$firm)
  expect_equal(vcov(fit, cluster = bit64::as.integer64(-data$firm)), expected)
  expect_equal(vcov(fit, cluster = ~ I(1234567890123400 + firm):I(year > 0)), expected)
})

test_that("replicates that lack a coefficient leave no negative eigenvalue", {
  set.seed(1)
  rare <- transform(data[1:60, ], level = factor(c(rep(1:12, 2), rep(0, 36))))
  fit <- gpu_glm(size ~ level, gaussian, rare)
  warnings <- capture_warnings(ours <- vcov(fit, type = "bootstrap", replicates = 15))
  expect_match(warnings, "negative eigenvalues", all = FALSE)
  expect_gt(min(eigen(ours)$values), -1e-12)
})

test_on_devices("missing rows, subsets and aliased columns keep their places", {
  skip_if_not_installed("sandwich")
  gappy <- transform(data, age = replace(age, c(2, 40), NA))
  fit <- gpu_glm(count ~ age + I(2 * age) + group, poisson, gappy, subset = dose > 0.2)
  reference <- glm(
    count ~ age + group, poisson, subset(na.omit(gappy), dose > 0.2), control = tight
  )
  firms <- subset(na.omit(gappy), dose > 0.2)$firm
  expect_equal(
    vcov(fit, FALSE, cluster = ~firm), sandwich::vcovCL(reference, firms), tolerance = 1e-5
  )
  expect_equal(sandwich::vcovHC(fit), sandwich::vcovHC(reference), tolerance = 1e-5)
  expect_true(all(is.na(vcov(fit, type = "HC3")[3, ])))
})

test_on_devices("the analysis in many blocks is that in one", {
  rows <- claims(2e4)
  fit <- gpu_glm(count ~ age * group + dose, poisson, rows)
  analyse <- function() {
    list(
      vcov(fit, type = "HC3"), suppressWarnings(vcov(fit, cluster = ~ firm + year)), hatvalues(fit),
      gpu_effects(fit), predict(fit, rows, se.fit = TRUE),
      withr::with_seed(1, vcov(fit, type = "bootstrap", replicates = 3))
    )
  }
  whole <- analyse()
  withr::local_options(gpubase.memory_limit = gpu_memory(empty = TRUE)[["in_use"]] + 4e6)
  expect_equal(analyse(), whole, tolerance = 1e-9)
})

test_on_devices("a bootstrap replicate is the fit to the rows that were drawn", {
  for (rows in list(data, claims(1e4))) {
    fit <- gpu_glm(size ~ age + group, Gamma("log"), rows)
    for (cluster in list(NULL, rows$firm)) {
      units <- if (is.null(cluster)) seq_len(nrow(rows)) else match(cluster, unique(cluster))
      draws <- withr::with_seed(2, draw_counts(units, nrow(rows), 6))
      replicates <- apply(draws$table, 2, function(counts) {
        coef(glm(size ~ age + group, Gamma("log"), rows[rep(seq_along(units), counts[units]), ]))
      })
      ours <- withr::with_seed(2, vcov(fit, type = "bootstrap", cluster = cluster, replicates = 6))
      expect_equal(ours * 1e6, cov(t(replicates)) * 1e6, tolerance = 2e-3)
    }
  }
})

test_on_devices("counts that the device draws give the spread of the sandwich", {
  rows <- claims(4.3e4)
  fit <- gpu_glm(spread ~ age, poisson, rows)
  errors <- function(...) sqrt(diag(vcov(fit, ...)))
  # Four standard errors of a deviation from 200 replicates.
  expect_relative(errors(type = "bootstrap"), errors(type = "HC0"), 0.2)
  expect_gt(min(errors(type = "HC0") / errors()), 1.4)
})

test_that("a covariance that is given is used for errors, intervals and predictions", {
  fit <- gpu_glm(count ~ age + group, poisson, data)
  robust <- vcov(fit, cluster = ~firm)
  errors <- sqrt(diag(robust))
  expect_equal(coef(summary(fit, vcov = robust))[, 2], errors)
  expect_equal(confint(fit, vcov = robust)[, 2], coef(fit) + qnorm(0.975) * errors)
  x <- model.matrix(fit)
  expect_equal(predict(fit, se.fit = TRUE, vcov = robust)$se.fit, sqrt(rowSums(x %*% robust * x)))
  expect_input_error(summary(fit, vcov = diag(2)), "`vcov` must be a matrix")
})

test_that("bad clusters and types are refused", {
  fit <- gpu_glm(count ~ age, poisson, data)
  expect_input_error(vcov(fit, type = "HC9"), "`type`")
  expect_input_error(vcov(fit, type = "HC3", cluster = ~firm), "With `cluster`")
  expect_input_error(vcov(fit, cluster = 1:3), "a value for each")
  expect_input_error(vcov(fit, cluster = replace(data$firm, 1, NA)), "no NA")
  expect_input_error(vcov(fit, cluster = rep(1, 300)), "two clusters")
  expect_input_error(vcov(fit, cluster = ~nonesuch), "nonesuch")
  expect_input_error(vcov(fit, type = "bootstrap", replicates = 1), "`replicates`")
  expect_input_error(vcov(fit, type = "bootstrap", cluster = ~ firm + year), "one way")
})

test_on_devices("sums by group are those of rowsum(), and the same each time", {
  skip_without_doubles(device)
  for (groups in c(1, 3, 700, 9000)) {
    codes <- c(seq_len(groups), sample(groups, 2e4, TRUE, prob = seq_len(groups)^-2))
    x <- matrix(rnorm(length(codes) * 3), ncol = 3)
    sums <- to_host(sums_by_group(gpu_array(x), codes, groups + 1))
    expect_equal(sums, rbind(unname(rowsum(x, codes)), 0))
    expect_identical(to_host(sums_by_group(gpu_array(x), codes, groups + 1)), sums)
  }
})

test_that("a request for another covariance is never ignored", {
  skip_if_not_installed("generics")
  fit <- gpu_glm(breaks ~ wool, poisson, warpbreaks)
  calls <- alist(
    summary(fit, cluster = ~tension), summary(fit, vcov. = vcov(fit)), summary(fit, type = "HC3"),
    summary(fit, robust = TRUE), vcov(fit, clusters = ~tension), vcov(fit, se_type = "HC1"),
    confint(fit, cluster = ~tension), predict(fit, se.fit = TRUE, cluster = ~tension),
    generics::tidy(fit, cluster = ~tension), anova(fit, vcov = vcov(fit)),
    drop1(fit, vcov = vcov(fit))
  )
  for (call in calls) expect_input_error(eval(call), "would be ignored")
  expect_identical(vcov(fit, robust = FALSE, verbose = TRUE), vcov(fit))
})

test_that("the scores of a sparse fit have a row for each that was excluded", {
  skip_if_not_installed("sandwich")
  skip_if_not_installed("Matrix")
  cars <- transform(mtcars, wt = replace(wt, 3, NA))
  fit <- gpu_glm(carb ~ wt, poisson, cars, na.action = na.exclude, sparse = TRUE)
  reference <- glm(carb ~ wt, poisson, cars, na.action = na.exclude, control = tight)
  expect_equal(sandwich::estfun(fit), sandwich::estfun(reference), tolerance = 1e-6)
})

test_on_devices("a fit without `y` has the residuals of one with it", {
  fit <- gpu_glm(case ~ age + parity + spontaneous, binomial, infert, y = FALSE)
  reference <- glm(case ~ age + parity + spontaneous, binomial, infert, control = tight)
  for (method in c(residuals, rstudent)) {
    expect_equal(method(fit), method(reference), tolerance = 1e-6)
  }
})
