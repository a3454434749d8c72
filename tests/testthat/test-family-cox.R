skip_if_not_installed("survival")
Surv <- survival::Surv # nolint: object_name_linter.
strata <- survival::strata
cluster <- survival::cluster

cox_data <- function(rows = 400) {
  d <- family_data(rows)
  d$time <- ceiling(8 * rexp(rows, exp(0.5 * d$x)))
  cbind(d, start = floor(d$time * d$z * (d$id > 8)), died = runif(rows) < 0.7, half = d$id %% 2)
}

test_on_devices("Cox models are those of coxph(), with their residuals and curves", {
  d <- cox_data()
  formulas <- c(
    Surv(time, died) ~ x + g, Surv(time + z, died) ~ x + half + offset(o),
    Surv(start, time, died) ~ x * strata(g) + z + cluster(id),
    Surv(time, died) ~ x + strata(g, half)
  )
  new <- d[c(1, 2, 6), ]
  for (formula in formulas) {
    for (ties in c("efron", "breslow")) {
      d$weight <- if (ties == "efron") d$w else d$w / 2
      fit <- gpu_glm(formula, gpu_family("cox", ties = ties), d, weight)
      reference <- survival::coxph(formula, d, weight, ties = ties, eps = 1e-11, model = TRUE)
      expect_equal(coef(fit), coef(reference), tolerance = 1e-7)
      expect_equal(vcov(fit), vcov(reference), tolerance = 1e-6)
      expect_equal(c(fit$null_loglik, fit$loglik), reference$loglik)
      expect_equal(BIC(fit), BIC(reference))
      # With start times, coxph() centres by unweighted means. Its versions differ over an offset.
      shifting <- c("start", if (packageVersion("survival") >= "3.6") "o")
      gaps <- unname(predict(fit)) - reference$linear.predictors
      expect_lt(max(abs(gaps - gaps[[1]] * any(shifting %in% all.vars(formula)))), 1e-6)
      for (type in c("martingale", "deviance", "score", "dfbeta", "schoenfeld")) {
        expect_equal(
          c(residuals(fit, type)), c(residuals(reference, type)), tolerance = 1e-6,
          ignore_attr = TRUE
        )
      }
      # survfit() takes no interaction with strata.
      if (any(attr(terms(formula), "order") > 1)) next
      curves <- survival::survfit(reference, new)
      ours <- survival::survfit(fit, new)
      parts <- c("time", "n.risk", "n.event", "surv", "std.err", "lower", "upper", "strata")
      expect_equal(
        unclass(ours)[parts], unclass(curves)[parts], tolerance = 1e-6, ignore_attr = TRUE
      )
      expected <- summary(curves, times = c(0.5, 3, 7.5))
      predicted <- predict(fit, new, "survival", times = c(0.5, 3, 7.5), se.fit = TRUE)
      expect_equal(c(t(predicted$fit)), c(expected$surv), tolerance = 1e-6)
      expect_equal(c(t(predicted$se.fit)), c(expected$std.err), tolerance = 1e-6)
    }
  }
})

test_that("a conditional logit is clogit()'s, and what the strata explain is aliased", {
  formula <- Surv(rep(1, 248), case) ~ spontaneous + age + induced + strata(stratum)
  fit <- expect_silent(gpu_glm(formula, gpu_family("cox"), infert))
  reference <- survival::coxph(update(formula, ~ . - age), infert, ties = "exact")
  expect_equal(coef(fit)[-2], coef(reference), tolerance = 1e-6)
  expect_identical(coef(fit)[["age"]], NA_real_)
  expect_equal(anova(fit)$logLik[-3], anova(reference)$loglik, tolerance = 1e-8)
  effects <- gpu_effects(fit)
  expect_equal(effects$estimate, unname(coef(fit)))
  expect_equal(
    gpu_effects(fit, "induced", comparison = "ratio")$estimate, exp(coef(fit)[["induced"]])
  )
})

test_that("a column that varies in no risk set is aliased, and so is its copy", {
  set.seed(2)
  d <- cox_data()
  d$level <- as.integer(d$g)
  formula <- Surv(time, died) ~ level + I(2 * level) + x + strata(g)
  fit <- expect_silent(gpu_glm(formula, gpu_family("cox"), d))
  expected <- coef(survival::coxph(Surv(time, died) ~ x + strata(g), d))
  expect_equal(unname(coef(fit)), unname(c(NA, NA, expected)), tolerance = 1e-6)
})

test_that("Cox models take rounded ties, no predictors, weights of 0 and large offsets", {
  set.seed(1)
  d <- cox_data()
  cox <- gpu_family("cox")
  fit <- gpu_glm(Surv(time, died) ~ x, cox, d)
  expect_equal(coef(gpu_glm(Surv(time * (1 + 1e-13 * z), died) ~ x, cox, d)), coef(fit))
  expect_equal(
    unname(coef(gpu_glm(Surv(time, died) ~ I(x + 1e4) + offset(0 * x + 1e3), cox, d))),
    unname(coef(fit))
  )
  expect_equal(
    vcov(gpu_glm(Surv(start, time, died) ~ x + cluster(id), cox, d, w - 1)),
    vcov(survival::coxph(Surv(start, time, died) ~ x + cluster(id), d, w - 1, w > 1)),
    tolerance = 1e-6
  )
  empty <- gpu_glm(Surv(time, died) ~ strata(g), cox, d)
  reference <- survival::coxph(Surv(time, died) ~ strata(g), d)
  expect_equal(c(logLik(empty)), reference$loglik)
  expect_equal(survival::survfit(empty)$surv, survival::survfit(reference)$surv)
  expect_output(print(summary(empty)), "events")
  expect_input_error(predict(empty, data.frame(g = "k"), "survival", times = 1), "`k`")
  expect_input_error(predict(fit, type = "survival"), "`times`")
})

test_that("clusters may have missing values, and step() keeps them and the strata", {
  d <- survival::lung[!is.na(survival::lung$ph.ecog), ]
  formula <- Surv(time, status) ~ age + ph.ecog + strata(sex) + cluster(inst)
  fit <- gpu_glm(formula, gpu_family("cox"), d)
  reference <- survival::coxph(formula, d)
  expect_equal(vcov(fit), vcov(reference), tolerance = 1e-6)
  expect_equal(survival::concordance(fit)$concordance, survival::concordance(reference)$concordance)
  expect_warning(drop1(fit), "robust", class = "gpubase_input_warning")
  chosen <- suppressWarnings(step(fit, trace = 0))
  expect_equal(vcov(chosen), vcov(update(reference, ~ . - age)), tolerance = 1e-6)
  plain <- survival::coxph(Surv(time, status) ~ age + sex, d)
  expect_equal(
    residuals(gpu_glm(formula(plain), gpu_family("cox"), d), "scaledsch"),
    residuals(plain, "scaledsch"), tolerance = 1e-6, ignore_attr = TRUE
  )
  skip_if_not_installed("callr")
  fit$terms <- `environment<-`(fit$terms, globalenv())
  at_one_year <- function(fit, rows) predict(fit, rows, "survival", times = 365)
  expect_equal(in_new_r(at_one_year, fit, d[1:2, ]), at_one_year(fit, d[1:2, ]))
})

test_that("a plot has the predicted curves", {
  set.seed(2)
  d <- cox_data()
  withr::local_pdf(NULL)
  for (name in c("cox", "weibull")) {
    fit <- gpu_glm(Surv(time, died) ~ x, gpu_family(name), d)
    curve <- plot(fit, times = 0:9)
    expect_equal(c(curve), c(predict(fit, data.frame(x = mean(d$x)), "survival", times = 0:9)))
    expect_identical(rownames(plot(fit, d[3:4, ], main = name)), c("3", "4"))
  }
  expect_input_error(plot(gpu_glm(rating ~ x, gpu_family("ordinal"), d)), "survival model")
})
