# The references are computed from the draws, or are what the same function gives for a maximum.

cars <- transform(mtcars, cyl = factor(cyl))
linear <- gpu_glm(mpg ~ wt + cyl, gaussian, cars, method = "bayes", seed = 1, device = "cpu")
chicks <- as.data.frame(ChickWeight)[ChickWeight$Diet == 3, ]
chicks$Chick[[2]] <- NA
varying <- suppressWarnings(gpu_glm(
  weight ~ Time + (Time | Chick), gaussian, chicks, na.action = na.exclude,
  method = "nuts", warmup = 100, draws = 50, seed = 1, device = "cpu"
))
draws <- as.matrix(varying)
covariance <- c("sd_Chick__Intercept", "sd_Chick__Time", "cor_Chick__Intercept__Time")
own <- c("r_Chick[35,Intercept]", "r_Chick[35,Time]")

test_that("broom's tables have the parameters that are asked for", {
  skip_if_not_installed("broom")
  shared <- broom::tidy(varying, conf.int = TRUE, effects = "ran_pars")
  expect_identical(shared$term, c(
    "sd_(Intercept).Chick", "sd_Time.Chick", "cor_(Intercept).Time.Chick", "sd_Observation.Residual"
  ))
  chosen <- unname(draws[, c(covariance, "sigma")])
  expect_equal(shared$estimate, colMeans(chosen))
  expect_equal(shared$conf.high, apply(chosen, 2, quantile, 0.975, names = FALSE))
  both <- broom::tidy(varying, exponentiate = TRUE, effects = c("fixed", "ran_vals"))
  expect_equal(both$estimate[both$level %in% "35"], unname(colMeans(draws[, own])))
  expect_equal(both$estimate[1:2], unname(exp(colMeans(draws[, 1:2]))))
  expect_identical(broom::tidy(linear, effects = "auxiliary")$term, "sigma")
  expect_input_error(broom::tidy(linear, effects = "ran_pars"), "no group terms")
  expect_input_error(broom::tidy(linear, conf.method = "HPDinterval"), "`conf.method`")

  expect_equal(
    as.list(broom::glance(varying)),
    list(algorithm = "nuts", pss = 200, nobs = 119, sigma = mean(draws[, "sigma"]))
  )
  rows <- broom::augment(varying)
  expect_identical(as.character(rows$Chick), as.character(chicks$Chick[-2]))
  expect_equal(rows$.fitted, unname(predict(varying, chicks[-2, ])))
  expect_equal(rows$.resid, rows$weight - rows$.fitted)
  expect_equal(broom::augment(varying, chicks)$.fitted, append(rows$.fitted, NA, 1))
  expect_equal(broom::augment(varying, newdata = chicks[3:4, ])$.fitted, rows$.fitted[2:3])
  expect_input_error(broom::augment(varying, chicks[1:5, ]), "as `newdata`")
})

test_that("a model frame has the group terms' variables only while they are unchanged", {
  y <- c(1, 3, 2, 5, 4, 6)
  id <- rep(1:2, 3)
  fit <- suppressWarnings(gpu_glm(y ~ (1 | id), method = "nuts", warmup = 5, draws = 5))
  expect_identical(model.frame(fit)$id, id)
  id <- sort(id)
  expect_input_error(model.frame(fit), "have changed since the fit")
})

test_that("ranef() has each level's posterior covariance", {
  skip_if_not_installed("lme4")
  effects <- lme4::ranef(varying)
  at <- match("35", rownames(effects$Chick))
  expect_equal(attr(effects$Chick, "postVar")[, , at], unname(cov(draws[, own])))
  long <- as.data.frame(effects)
  expect_equal(long$condsd[long$grp == "35"], unname(apply(draws[, own], 2, sd)))
})

test_that("performance measures a posterior by its draws", {
  skip_if_not_installed("performance")
  skip_if_not_installed("rstantools")
  skip_if_not_installed("loo")
  share <- function(x, draws) {
    explained <- apply(tcrossprod(x, draws[, seq_len(ncol(x))]), 2, var)
    median(explained / (explained + draws[, "sigma"]^2))
  }
  expected <- share(model.matrix(~ wt + cyl, cars), as.matrix(linear))
  expect_equal(performance::r2(linear)$R2_Bayes, expected)
  expect_equal(performance::model_performance(linear, c("R2", "LOOIC"))$R2, expected)
  x <- cbind(1, chicks$Time[-2])
  expect_equal(performance::r2(varying)$R2_Bayes_marginal, share(x, draws))

  between <- mean(apply(draws[, covariance], 1, function(p) {
    mean(p[[1]]^2 + 2 * prod(p) * x[, 2] + (p[[2]] * x[, 2])^2)
  }))
  within <- mean(draws[, "sigma"])^2
  expect_equal(performance::icc(varying)$ICC_adjusted, between / (between + within))
  fixed <- var(x[, 2] * mean(draws[, "Time"]))
  expect_equal(
    unname(performance::r2_nakagawa(varying)$R2_marginal), fixed / (fixed + between + within)
  )
  expect_equal(performance::mae(linear), mean(abs(cars$mpg - fitted(linear))))
})

test_that("parameters and bayestestR summarise the draws", {
  skip_if_not_installed("parameters")
  table <- parameters::model_parameters(varying, effects = "all")
  expect_equal(table$Median, unname(apply(draws[, colnames(draws) != "sigma"], 2, median)))
  expect_equal(table$Rhat, unname(varying$convergence[table$Parameter, "rhat"]))
  ratios <- parameters::model_parameters(varying, exponentiate = TRUE, ci = 0.8)
  expect_equal(ratios$CI_low[[2]], exp(quantile(draws[, "Time"], 0.1, names = FALSE)))
  expect_equal(parameters::standard_error(varying)$SE, unname(apply(draws[, 1:2], 2, sd)))
  plain <- as.data.frame(draws[, 1:2])
  for (name in c("ci", "eti", "hdi", "point_estimate", "p_direction")) {
    summarise <- getExportedValue("bayestestR", name)
    expect_equal(summarise(varying), summarise(plain), ignore_attr = TRUE)
  }
  for (summarise in c(bayestestR::rope, bayestestR::equivalence_test)) {
    expect_equal(summarise(linear)$ROPE_high[[1]], 0.1 * sd(cars$mpg))
  }
})

test_that("emmeans projects the draws on a submodel", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("coda")
  means <- summary(emmeans::emmeans(linear, "cyl", submodel = ~cyl), point.est = mean)$emmean
  expect_equal(means, as.vector(tapply(fitted(linear), cars$cyl, mean)))
})

test_that("coda gets the chains, apart or joined", {
  skip_if_not_installed("coda")
  chains <- coda::as.mcmc.list(linear)
  expect_equal(c(chains[[2]]), c(as.array(linear)[, 2, ]))
  expect_identical(as.matrix(chains), as.matrix(linear))
  joined <- coda::as.mcmc(linear, pars = "sigma")
  expect_identical(as.matrix(joined), as.matrix(linear, pars = "sigma"))
})

test_that("pairs() plots the chosen parameters", {
  file <- withr::local_tempfile()
  withr::with_pdf(file, pairs(linear, pars = c("(Intercept)", "sigma")), compress = FALSE,
                  useKerning = FALSE)
  expect_length(grep("(sigma) Tj", readLines(file, warn = FALSE), fixed = TRUE, useBytes = TRUE), 1)
  expect_input_error(pairs(linear, pars = "sigma"), "at least two")
})

test_that("posterior's diagnostics are of each parameter", {
  skip_if_not_installed("posterior")
  for (size in c(posterior::ess_bulk, posterior::ess_tail)) {
    expect_equal(size(linear), apply(as.array(linear), 3, size), tolerance = 1e-6)
  }
  expect_input_error(posterior::ess_mean(linear), "for one parameter")
})

test_that("what has no meaning for a posterior is refused", {
  expect_input_error(vcov(linear, cluster = ~cyl), "would be ignored")
  expect_input_error(summary(linear, vcov = diag(4)), "would be ignored")
  expect_input_error(confint(linear, method = "profile"), "`method`")
  expect_input_error(weights(linear, "working"), "`type`")
  expect_identical(colnames(as.matrix(linear, pars = "wt")), "wt")
  skip_if_not_installed("parameters")
  skip_if_not_installed("performance")
  expect_input_error(parameters::standardize_parameters(linear), "cannot be standardised")
  expect_input_error(parameters::model_parameters(linear, standardize = "refit"), "standardised")
  expect_input_error(performance::performance_aic(linear), "maximum-likelihood")
  expect_input_error(insight::get_deviance(linear), "maximum-likelihood")
  expect_input_error(insight::get_residuals(linear, type = "pearson"), "`type`")
  skip_if_not_installed("marginaleffects")
  expect_error(marginaleffects::avg_slopes(linear), "not supported")
})

test_that("a negative binomial has its theta where other packages look", {
  fit <- gpu_glm(breaks ~ wool, gpu_negbin(), warpbreaks, method = "bayes", seed = 1)
  expect_equal(fit$theta, mean(as.matrix(fit)[, "theta"]))
})

test_that("the plot of levels names them, however many there are", {
  data <- data.frame(y = rep(1:60, 2) + sin(1:120), id = 7000 + 1:60)
  fit <- suppressWarnings(gpu_glm(y ~ (1 | id), data = data, method = "nuts", draws = 20, seed = 1))
  file <- withr::local_tempfile()
  withr::with_pdf(file, plot(fit, "levels"), compress = FALSE, useKerning = FALSE)
  drawn <- grep("\\(70..\\) Tj", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE)
  means <- coef(fit)$id
  expect_identical(
    sub(".*\\((70..)\\) Tj", "\\1", drawn), rownames(means)[order(means[[1]])][seq(3, 60, 3)]
  )
})
