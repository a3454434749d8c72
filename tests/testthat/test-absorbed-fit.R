test_on_devices("every family has the fit of glm() with a column for each level", {
  set.seed(1)
  d <- panel_data()
  edited <- poisson()
  edited$variance <- function(mu) 2 * mu
  edited$dev.resids <- function(y, mu, wt) poisson()$dev.resids(y, mu, wt) / 2
  cases <- list(
    list(quote(y), gaussian()), list(quote(count), poisson()), list(quote(size), Gamma()),
    list(quote(cbind(hits, 6 - hits)), binomial("probit")), list(quote(count), edited),
    list(quote(size), inverse.gaussian("log")), list(quote(count), quasipoisson("sqrt"))
  )
  for (case in if (device == "cpu") cases else cases[1:2]) {
    formula <- eval(bquote(.(case[[1]]) ~ x + z + f + offset(o) | year + person + firm))
    fit <- gpu_glm(formula, case[[2]], d, weights = w)
    reference <- with_dummies(formula, case[[2]], d, weights = d$w)
    expect_like_dummies(fit, reference)
    expect_equal(AIC(fit), AIC(reference))
    expect_identical(fit$device, if (cpp_has_doubles(device)) device else "cpu")
  }
})

test_that("gpu_negbin() estimates theta as MASS does", {
  skip_if_not_installed("MASS")
  set.seed(2)
  d <- panel_data()
  fit <- gpu_glm(count ~ x + z | person + year, gpu_negbin(), d)
  reference <- with_dummies(count ~ x + z | person + year, NULL, d, fitter = MASS::glm.nb)
  expect_like_dummies(fit, reference)
  expect_equal(c(fit$theta, logLik(fit)), c(reference$theta, logLik(reference)), tolerance = 1e-6)
})

test_that("the rank of the effects is exact, whatever ties the factors together", {
  for (seed in 1:12) {
    set.seed(seed)
    d <- panel_data(300, 30)
    d$part <- d$person %% (seed %% 3 + 1)
    d$firm <- paste(d$firm, d$part)
    d$cohort <- d$person %% 7
    d$age <- d$year - d$cohort
    d$sector <- sample(3, 300, TRUE)
    terms <- sample(c("firm", "state", "age", "cohort", "year", "year^sector", "part^year"), 3)
    formula <- as.formula(
      paste("y ~ x + z |", paste(c(terms, "person")[1:(2 + seed %% 3)], collapse = "+"))
    )
    fit <- suppressMessages(gpu_glm(formula, gaussian, d))
    expect_like_dummies(fit, with_dummies(formula, gaussian(), d[names(fitted(fit)), ]))
  }
})

test_on_devices("firms in a ring, which few persons link, are solved by a factor", {
  set.seed(3)
  d <- data.frame(x = rnorm(1800), person = rep(1:600, each = 3))
  d$firm <- (d$person %/% 3 + 0:2) %% 200
  d$y <- d$x + sin(d$firm / 30) + rnorm(1800)
  fit <- gpu_glm(y ~ x | person + firm, gaussian, d)
  within <- function(x) x - rowsum(x, d$person)[d$person, , drop = FALSE] / 3
  reference <- lm(
    within(cbind(d$y)) ~ within(cbind(d$x)) + within(model.matrix(~ factor(firm), d)) - 1
  )
  expect_true(fit$solver$has_factor)
  expect_equal(unname(coef(fit)), coef(reference)[[1]], tolerance = 1e-9)
  expect_equal(unname(residuals(fit)), unname(residuals(reference)), tolerance = 1e-7)
  withr::local_options(gpubase.threads = 1)
  expect_identical(gpu_glm(y ~ x | person + firm, gaussian, d)$level_effects, fit$level_effects)
})

test_that("rows that say nothing are dropped until none is left, with one message", {
  set.seed(4)
  d <- panel_data(240, 30)
  d$count[d$person == 1] <- 0
  # Each row that goes leaves the next one alone in a level.
  chain <- transform(
    d[1:4, ], person = c(98, 98, 99, 99), year = c(1990, 1991, 1991, 2001), count = 3
  )
  all <- rbind(d, chain, make.row.names = FALSE)
  all$w[[5]] <- 0
  expect_message(
    fit <- gpu_glm(count ~ x | person + year, poisson, all, weights = w),
    "4 rows alone in a level \\(singletons\\), and 8 rows in levels",
    class = "gpubase_dropped_message"
  )
  kept <- all[all$person %in% 2:30 & all$w > 0, ]
  expect_like_dummies(
    fit, with_dummies(count ~ x | person + year, poisson(), kept, weights = kept$w)
  )
  expect_identical(fit$levels, c(person = 29, year = 6))
  padded <- suppressMessages(update(fit, na.action = na.exclude))
  expect_identical(names(which(!is.na(residuals(padded)))), rownames(kept))
  d$hit <- d$hits > 3 | d$person == 2
  varies <- ave(d$hit, d$person, FUN = function(own) length(unique(own)) > 1)
  logit <- suppressMessages(gpu_glm(hit ~ x | person, binomial, d))
  expect_identical(names(fitted(logit)), rownames(d)[varies])
  expect_input_error(gpu_glm(y ~ x | x, gaussian, d), "No row is left")
})

test_that("explained predictors are aliased, and close or distant ones keep their digits", {
  set.seed(5)
  d <- panel_data()
  d$age <- d$year - d$person / 3
  d$sum <- d$x + 2 * d$z + sqrt(d$person)
  fit <- gpu_glm(y ~ x + age + z + sum + f | person + year + firm, gaussian, d)
  plain <- gpu_glm(y ~ x + z + f | person + year + firm, gaussian, d)
  expect_identical(names(which(is.na(coef(fit)))), c("age", "sum"))
  expect_equal(vcov(fit, FALSE, cluster = ~firm), vcov(plain, cluster = ~firm))
  expect_input_error(update(fit, singular.ok = FALSE), "`age`, `sum` is aliased")
  d$near <- d$x + 1e-6 * d$z
  d$far <- 1e8 + d$x
  expect_equal(coef(update(plain, . ~ x + near + f))[["near"]], 1e6 * coef(plain)[["z"]])
  expect_equal(coef(update(plain, . ~ far + z + f))[[1]], coef(plain)[[1]], tolerance = 1e-6)
})

test_that("a fit that has no maximum, or has not reached it, says so", {
  set.seed(6)
  d <- panel_data()
  d$never <- d$count == 0
  expect_warning(
    fit <- gpu_glm(count ~ x + never | person, poisson, d), "`neverTRUE` has no finite",
    class = "gpubase_separation_warning"
  )
  expect_false(fit$converged)
  expect_identical(is.na(diag(vcov(fit, cluster = ~state))), c(x = FALSE, neverTRUE = TRUE))
  expect_warning(short <- gpu_glm(count ~ x | person, poisson, d, maxit = 2), "in 2 iterations")
  expect_false(short$converged)
})

test_that("the kind of a factor's column changes nothing", {
  set.seed(7)
  d <- panel_data()
  plain <- gpu_glm(y ~ x | person + year, gaussian, d)
  forms <- list(
    as.character, \(x) factor(x, 50:0), \(x) x * 1e12, \(x) x / 10, \(x) as.Date("2020-01-01") + x
  )
  for (form in forms) {
    other <- transform(d, person = form(person))
    fit <- gpu_glm(y ~ x - 1 | person + year, gaussian, other)
    expect_equal(predict(fit, other[20:1, ]), predict(plain)[20:1])
  }
  dotted <- gpu_glm(y ~ . | person + year, gaussian, d[c("y", "person", "x", "year")])
  expect_equal(coef(dotted), coef(plain))
})

test_that("what cannot be absorbed is an input error that says so", {
  d <- panel_data()
  expect_input_error(gpu_glm(y ~ z | person | x ~ w, gaussian, d), "instrumental")
  expect_input_error(gpu_glm(y ~ z | x ~ w, gaussian, d), "instrumental")
  expect_input_error(gpu_glm(y ~ x | person[z], gaussian, d), "varying slope")
  expect_input_error(gpu_glm(y ~ x + (1 | firm) | person, gaussian, d), "group terms")
  expect_input_error(gpu_glm(y ~ x | person + (1 | firm), gaussian, d), "group terms")
  expect_input_error(gpu_glm(y ~ x | person * year, gaussian, d), "cannot be absorbed")
  expect_input_error(gpu_glm(y ~ x | person, gaussian, d, method = "bayes"), "cannot be sampled")
  expect_input_error(gpu_glm(y ~ x | person, gaussian, d, start = 1), "`start`")
  expect_input_error(gpu_glm(y ~ lag(x) | person, gaussian, d), "lag")
  expect_input_error(gpu_glm(y ~ x | person, poisson, d), "not negative")
  d$person[[3]] <- NA
  expect_input_error(gpu_glm(y ~ x | person, gaussian, d, na.action = na.pass), "missing")
})

test_that("a column that three factors explain is aliased in a ring, where rounding could drift", {
  for (seed in 1:6) {
    set.seed(seed)
    d <- data.frame(x = rnorm(200), a = rep(1:13, length = 200), c = sample(4, 200, TRUE))
    d$b <- (d$a + sample(0:1, 200, TRUE)) %% 13
    d$u <- rnorm(13)[d$a] + rnorm(13)[d$b + 1] + rnorm(4)[d$c]
    d$y <- d$x + d$u + rnorm(200)
    formula <- y ~ u + x | a + b + c
    reference <- with_dummies(y ~ x | a + b + c, gaussian(), d)
    fit <- gpu_glm(formula, gaussian, d)
    expect_equal(c(coef(fit), deviance(fit)), c(u = NA, coef(reference)["x"], deviance(reference)))
  }
})

test_that("age, period and cohort share a trend, which the rank and the predictions know", {
  set.seed(8)
  d <- data.frame(y = rnorm(2000), age = sample(80, 2000, TRUE), cohort = sample(60, 2000, TRUE))
  d$period <- d$age + d$cohort
  fit <- suppressMessages(gpu_glm(y ~ 1 | age + cohort + period, gaussian, d))
  expect_equal(fit$rank, sum(fit$levels) - 3)
  new <- data.frame(age = 40, cohort = 30, period = c(70, 75))
  expect_identical(unname(is.na(predict(fit, new))), c(FALSE, TRUE))
})

test_that("rows that were dropped may have means that are not valid", {
  set.seed(9)
  d <- panel_data()
  d$hit <- rbinom(480, 3, 0.2 * exp(d$z / 2)) / 3
  lone <- transform(d[1, ], person = 99, z = 50)
  fit <- suppressMessages(gpu_glm(hit ~ z | person, binomial("log"), rbind(d, lone), rep(3, 481)))
  expect_equal(logLik(fit), logLik(gpu_glm(hit ~ z | person, binomial("log"), d, rep(3, 480))))
})
