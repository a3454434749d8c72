set.seed(1)
data <- transform(claims(150), region = group, group = NULL)

# What each package's users do with a fit `m`.
package_calls <- list(
  stats = alist(
    with(m, aic), unclass(m)["aic"], m["aic"], m$data, names(effects(m)),
    abs(unname(effects(m)[1:5])), abs(m$R), rstandard(m, influence(m)), rstudent(m), dfbetas(m),
    influence.measures(m)$infmat, dummy.coef(m), confint.default(m), BIC(m), extractAIC(m),
    model.matrix(m), kappa(m), sigma(m), coef(step(m, trace = 0)), simulate(m, 2, seed = 1)
  ),
  broom = alist(broom::tidy(m), broom::glance(m), broom::augment(m)),
  sandwich = alist(
    sandwich::sandwich(m), sandwich::vcovHC(m), sandwich::vcovHC(m, "HC4"), sandwich::estfun(m),
    sandwich::vcovCL(m, cluster = ~firm), sandwich::NeweyWest(m)
  ),
  lmtest = alist(
    lmtest::coeftest(m)[, ], lmtest::coefci(m, vcov. = sandwich::vcovHC),
    lmtest::lrtest(m, update(m, . ~ . - age))$Chisq, lmtest::waldtest(m, update(m, . ~ . - age))$F
  ),
  car = alist(
    car::Anova(m), car::vif(m), car::outlierTest(m, cutoff = Inf),
    car::linearHypothesis(m, "age = dose")$Chisq, car::residualPlots(m, plot = FALSE)
  ),
  emmeans = alist(
    summary(emmeans::emmeans(m, "region", type = "response")),
    summary(pairs(emmeans::emmeans(m, "region"))),
    summary(emmeans::emmeans(m, "region", submodel = ~region))
  ),
  marginaleffects = alist(
    marginaleffects::avg_slopes(m)$estimate,
    marginaleffects::avg_predictions(m, by = "region")$estimate,
    signif(marginaleffects::predictions(m, data[1:3, ])$conf.low, 4),
    signif(marginaleffects::predictions(m, data[1:3, ], vcov = "HC3")$conf.low, 4),
    signif(marginaleffects::avg_comparisons(m)$std.error, 3)
  ),
  performance = alist(
    as.data.frame(performance::model_performance(m, c("AIC", "BIC", "R2", "RMSE", "SIGMA"))),
    performance::check_collinearity(m)$VIF
  ),
  ggplot2 = alist(ggplot2::fortify(m))
)

for (package in names(package_calls)) {
  test_that(paste(package, "takes a fit for a glm"), {
    skip_if_not_installed(package)
    withr::local_options(lifecycle_verbosity = "quiet")
    # Some of them fit again, and look for the data from their own frames.
    withr::local_environment(list(data = data), warn.conflicts = FALSE)
    fits <- list(
      gpu_glm(count ~ age + dose + region, poisson, data),
      gpu_glm(size ~ age + dose + region, Gamma("log"), data, weights = w),
      gpu_logit_fit(event ~ age + dose + region, data, family = binomial)
    )
    for (fit in fits) {
      reference <- glm_like(fit)
      for (call in package_calls[[package]]) {
        result <- function(m) suppressMessages(suppressWarnings(eval(call)))
        expect_equal(
          result(fit), result(reference),
          tolerance = 1e-5, ignore_attr = c("call", "terms", "seed"), ignore_formula_env = TRUE,
          label = paste(fit$family$family, deparse1(call))
        )
      }
    }
  })
}

test_that("other packages take an estimated theta as they take that of glm.nb()", {
  for (package in c("broom", "car", "MASS", "performance")) skip_if_not_installed(package)
  withr::local_environment(list(data = data), warn.conflicts = FALSE)
  fit <- gpu_glm(spread ~ age + region, gpu_negbin(), data)
  reference <- MASS::glm.nb(spread ~ age + region, data, control = glm.control(1e-12, 100))
  calls <- alist(
    performance::check_overdispersion(m, residual_type = "normal")$dispersion_ratio,
    performance::r2_nagelkerke(m), broom::augment(m)$.std.resid, car::outlierTest(m, Inf)$p,
    car::Anova(m)$`LR Chisq`, rstandard(m)
  )
  for (call in calls) {
    result <- function(m) suppressWarnings(eval(call))
    expect_equal(result(fit), result(reference), tolerance = 1e-5, label = deparse1(call))
  }
})

test_that("performance refuses what it cannot compute", {
  skip_if_not_installed("performance")
  counts <- gpu_glm(cbind(hits, misses) ~ age, binomial, data)
  expect_null(suppressWarnings(performance::r2_mcfadden(counts, verbose = FALSE)))
  from_matrix <- gpu_glm_fit(data$age, data$count, poisson)
  expect_input_error(performance::check_overdispersion(from_matrix), "made from a matrix")
  expect_input_error(performance::r2_efron(from_matrix), "made from a matrix")
})

test_that("a fit has every element of a glm", {
  fit <- gpu_glm(count ~ age + region, poisson, data)
  expect_identical(setdiff(names(glm_like(fit)), names(fit)), character())
})

test_that("ggplot2 smooths with gpu_glm()", {
  skip_if_not_installed("ggplot2")
  smoothed <- function(method) {
    plot <- ggplot2::ggplot(data, ggplot2::aes(age, count)) +
      ggplot2::geom_smooth(method = method, formula = y ~ x, method.args = list(family = poisson))
    ggplot2::layer_data(plot)[c("y", "ymin", "ymax")]
  }
  expect_equal(smoothed(gpu_glm), smoothed(glm), tolerance = 1e-4)
})
