skip_if_not_installed("lme4")

test_on_devices("levels, predictions and residuals are lme4's", {
  d <- grouped_data()
  d$x[[5]] <- NA
  new <- data.frame(x = c(1, -1, NA), a = c(1, 999, 2), b = 3, o = 0.1)
  for (formula in c(y ~ x + offset(o) + (x | a) + (1 | b), hit ~ x + (x | a) + (1 | b))) {
    is_linear <- formula[[2]] == "y"
    fit <- quiet_fit(formula, if (is_linear) gaussian else binomial, d, na.action = na.exclude)
    reference <- if (is_linear) {
      tight_lmer(formula, d, na.action = na.exclude)
    } else {
      tight_glmer(formula, d, binomial, na.action = na.exclude)
    }
    expect_alike <- function(f) expect_equal(f(fit), f(reference), tolerance = 1e-3)
    expect_alike(function(fit) as.data.frame(lme4::ranef(fit))[c("condval", "condsd")])
    expect_alike(coef)
    expect_alike(lme4::ngrps)
    if (!is_linear) {
      expect_equal(deviance(fit), sum(na.omit(residuals(reference))^2), tolerance = 1e-4)
    }
    for (type in c("deviance", "pearson", "response")) expect_alike(\(fit) residuals(fit, type))
    for (form in list(NULL, NA, ~ (1 | b))) {
      expect_alike(function(fit) {
        predict(fit, new, re.form = form, type = "response", allow.new.levels = TRUE)
      })
    }
    expect_input_error(predict(fit, new), "new levels of `a`")
    expect_input_error(predict(fit, se.fit = TRUE), "re.form")
    errors <- predict(fit, new[1, ], re.form = NA, se.fit = TRUE)$se.fit
    expect_equal(unname(errors), sqrt(sum(vcov(fit))))
  }
})

test_that("degrees of freedom and F tests are lmerTest's, also in emmeans and tidy()", {
  for (package in c("lmerTest", "emmeans", "generics")) skip_if_not_installed(package)
  set.seed(1)
  d <- grouped_data(300, 24)
  d$h <- factor(d$a %% 3)
  for (REML in c(TRUE, FALSE)) { # nolint: object_name_linter.
    fit <- quiet_fit(y ~ h + x * f + (x | a) + (1 | b), gaussian, d, REML = REML)
    reference <- lmerTest::lmer(y ~ h + x * f + (x | a) + (1 | b), d, REML = REML)
    table <- coef(summary(reference))
    expect_equal(coef(summary(fit)), table, tolerance = 1e-3)
    expect_equal(
      as.matrix(anova(fit)), as.matrix(anova(reference, type = "I"))[, 3:6], tolerance = 1e-3
    )
  }
  expect_equal(generics::tidy(fit, "fixed")$df, unname(table[, "df"]), tolerance = 1e-3)
  means <- function(fit, ...) as.data.frame(suppressMessages(emmeans::emmeans(fit, ~h, ...)))
  expect_equal(means(fit), means(reference, lmer.df = "satterthwaite"), tolerance = 1e-3)
  tidied <- generics::tidy(fit, c("ran_pars", "ran_vals"))
  expect_equal(
    tidied$estimate,
    c(as.data.frame(lme4::VarCorr(reference))$sdcor, as.data.frame(lme4::ranef(reference))$condval),
    tolerance = 1e-3
  )
})

test_that("comparisons and profiles are those of the full likelihood", {
  study <- lme4::sleepstudy
  fits <- lapply(c(
    Reaction ~ Days + (1 | Subject), Reaction ~ Days + (Days | Subject)
  ), \(formula) {
    list(gpu_glm(formula, gaussian, study), tight_lmer(formula, study))
  })
  expected <- suppressMessages(anova(fits[[1]][[2]], fits[[2]][[2]]))
  expect_equal(
    unname(as.matrix(anova(fits[[2]][[1]], fits[[1]][[1]]))), unname(as.matrix(expected))
  )
  expect_equal(
    as.matrix(drop1(fits[[2]][[1]], test = "Chisq")),
    as.matrix(drop1(lme4::lmer(formula(fits[[2]][[2]]), study), test = "Chisq")), tolerance = 1e-6
  )
  expect_equal(
    confint(fits[[1]][[1]]), confint(fits[[1]][[2]], oldNames = FALSE, quiet = TRUE),
    tolerance = 1e-4
  )
  # The ends that lme4 gives, after some seconds.
  expect_equal(c(confint(fits[[2]][[1]], 3)), c(-0.4815, 0.6850), tolerance = 1e-3)
  expect_identical(confint(quiet_fit(Yield ~ (1 | Batch), gaussian, lme4::Dyestuff2))[[1]], 0)
  formula <- cbind(incidence, size - incidence) ~ period + (1 | herd)
  expected <- confint(tight_glmer(formula, lme4::cbpp, binomial), 1:2, quiet = TRUE)
  expect_equal(
    c(confint(gpu_glm(formula, binomial, lme4::cbpp), 1:2)), c(expected), tolerance = 1e-3
  )
  expect_input_error(anova(fits[[1]][[1]], lm(Days ~ 1, study)), "same response")
})

test_on_devices("effects hold the levels at their estimates", {
  d <- grouped_data()
  fit <- quiet_fit(hit ~ x + f + (x | a), binomial, d)
  effects_at <- function(b) {
    fit$coefficients[] <- b
    mean_with <- function(...) mean(predict(fit, transform(d, ...), "response"))
    c(
      (mean_with(x = x + 1e-4) - mean_with(x = x - 1e-4)) / 2e-4,
      mean_with(f = "2") - mean_with(f = "1"), mean_with(f = "3") - mean_with(f = "1")
    )
  }
  found <- gpu_effects(fit)
  expect_equal(found$estimate, effects_at(fit$coefficients), tolerance = 1e-6)
  gradients <- unname(differences_of(effects_at, fit$coefficients))
  expect_equal(found$std.error^2, rowSums(gradients * gradients %*% vcov(fit)), tolerance = 1e-4)
})

test_that("simulations have the fit's moments, and a saved fit does what the fit does", {
  set.seed(2)
  d <- grouped_data(200, 20)
  fit <- quiet_fit(y ~ x + (x | a), gaussian, d, w)
  z <- cbind(1, d$x)
  noise <- sigma(fit)^2 / d$w
  variances <- function(...) unname(apply(simulate(fit, 2000, seed = 1, ...), 1, var))
  expect_equal(variances(), rowSums(z * z %*% lme4::VarCorr(fit)$a) + noise, tolerance = 0.05)
  expect_equal(variances(re.form = NULL), noise, tolerance = 0.05)
  opened <- unserialize(serialize(fit, NULL))
  expect_identical(capture.output(summary(opened)), capture.output(summary(fit)))
  expect_identical(predict(opened), predict(fit))
  stripped <- unserialize(serialize(replace(fit, c("model", "data"), NULL), NULL))
  expect_identical(predict(stripped, d[1:3, ]), predict(fit, d[1:3, ]))
  expect_true(all(is.na(coef(summary(stripped))[, "df"])))
  withr::local_pdf(NULL)
  plot(fit, "levels")
  expect_gt(graphics::par("usr")[[2]], max(lme4::ranef(fit)$a$x))
})

test_that("other packages and lme4's arguments get lme4's answers, or an error", {
  for (package in c("car", "lmtest", "performance")) skip_if_not_installed(package)
  set.seed(3)
  d <- grouped_data(200, 20)
  fit <- quiet_fit(y ~ x * f + (1 | a), gaussian, d)
  reference <- tight_lmer(y ~ x * f + (1 | a), d)
  for (f in list(
    function(fit) car::Anova(fit)$Chisq, function(fit) car::Anova(fit, type = 3)$Chisq,
    function(fit) car::linearHypothesis(fit, "x = 1")$Chisq, \(fit) unlist(performance::r2(fit)),
    function(fit) c(logLik(fit, REML = FALSE), deviance(fit, REML = FALSE)),
    function(fit) deparse(formula(fit, fixed.only = TRUE)), performance::check_singularity
  )) {
    expect_equal(f(fit), f(reference), tolerance = 1e-5)
  }
  expect_equal(lmtest::coeftest(fit)[, 1:2], coef(summary(reference))[, 1:2], tolerance = 1e-5)
  plain <- gpu_glm(y ~ x * f, gaussian, d)
  gain <- logLik(lme4::refitML(reference)) - logLik(lm(y ~ x * f, d))
  expect_equal(anova(plain, fit)$Chisq, c(NA, 2 * gain), tolerance = 1e-6)
  expect_input_error(step(fit, trace = 0), "lose the group terms")
  expect_input_error(anova(fit, fit, refit = FALSE), "`refit`")
  expect_input_error(model.matrix(fit, type = "random"), "`type`")
  expect_length(predict(fit, d[0, ]), 0)
  expect_warning(
    gpu_glm(count + 0.5 ~ (1 | a), poisson, d), "whole", class = "gpubase_input_warning"
  )
})
