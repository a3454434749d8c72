method_cases <- alist(
  gpu_logit_fit(y ~ poly(age, 2) + splines::bs(dose, 4) + group * smokes, data),
  gpu_logit_fit(y ~ gappy + group + offset(exposure), data, weights = w, na.action = na.exclude),
  gpu_logit_fit(cbind(successes, trials - successes) ~ dose + sex, data, offset = exposure),
  gpu_logit_fit(y ~ 0 + dose + age, data)
)

for_each_method_case <- function(check) {
  set.seed(2)
  data <- survey()
  for (case in method_cases) {
    fit <- eval(case)
    reference <- converged_glm(fit)
    same <- function(method, ..., tolerance = 1e-6) {
      testthat::expect_equal(
        method(fit, ...), suppressWarnings(method(reference, ...)),
        tolerance = tolerance, label = deparse1(substitute(method))
      )
    }
    check(same, data)
  }
}

test_that("summaries of the whole fit are glm()'s", {
  for_each_method_case(function(same, data) {
    for (method in c(coef, vcov, deviance, logLik, AIC, BIC, nobs, df.residual, extractAIC)) {
      same(method)
    }
    for (method in c(formula, terms, model.matrix, model.frame, confint.default)) same(method)
    same(function(fit) summary(fit)[c("coefficients", "aliased", "df", "aic", "cov.scaled")])
    same(function(fit) {
      summary(fit, dispersion = 2, correlation = TRUE)[c("coefficients", "correlation")]
    })
    same(function(fit) family(fit)[c("family", "link")])
  })
})

test_that("results for each row are glm()'s", {
  for_each_method_case(function(same, data) {
    for (method in c(fitted, weights, hatvalues, cooks.distance, rstandard, rstudent, dfbeta)) {
      same(method)
    }
    for (type in c("deviance", "pearson", "working", "response", "partial")) same(residuals, type)
    same(weights, type = "working")
    same(function(fit) list(fit$y, fit$fitted, fit[["linear.predictors"]], fit$coef, fit$offset))
  })
})

test_that("predictions are glm()'s, on the fit's rows and on new ones", {
  for_each_method_case(function(same, data) {
    fresh <- data[c(10:1, 50), ]
    for (type in c("link", "response", "terms")) {
      for (se in c(FALSE, TRUE)) {
        same(predict, type = type, se.fit = se)
        same(predict, fresh, type = type, se.fit = se)
      }
    }
    same(predict, data[5, ], type = "response")
  })
})

test_that("an aliased fit's methods are glm()'s", {
  data <- survey()
  fit <- gpu_logit_fit(y ~ age + I(2 * age) + dose, data)
  reference <- as_glm_call(fit, list(epsilon = 1e-9))
  for (method in c(vcov, hatvalues, cooks.distance, fitted, AIC, anova, drop1)) {
    expect_equal(method(fit), method(reference), tolerance = 1e-4, ignore_attr = "heading")
  }
  expect_warning(predicted <- predict(fit, data, se.fit = TRUE), class = "gpubase_input_warning")
  expect_equal(
    predicted, suppressWarnings(predict(reference, data, se.fit = TRUE)), tolerance = 1e-4
  )
  expect_identical(unname(is.na(confint(fit)[, 1])), c(FALSE, FALSE, TRUE, FALSE))
  expect_output(print(summary(fit)), "1 not defined because of singularities")
})

test_that("a fit from a matrix predicts by name or by position", {
  data <- survey()
  x <- as.matrix(data[c("age", "dose")])
  fit <- gpu_logit_fit(x, data$y)
  expected <- unname(predict(glm(y ~ age + dose, binomial, data, control = tight)))
  for (newdata in list(NULL, x, x[, 2:1], unname(x), data, gpu_array(x))) {
    expect_equal(unname(predict(fit, newdata)), expected)
  }
  expect_equal(predict(fit, x[1, ]), expected[[1]])
  expect_length(predict(fit, x[0, ], type = "response", se.fit = TRUE)$se.fit, 0)
  expect_input_error(predict(fit, cbind(age = 1, other = 2)), "lacks the column `dose`")
  expect_input_error(predict(fit, diag(3)), "2 columns")
  expect_input_error(drop1(fit), "formula")
  shifted <- gpu_logit_fit(x, data$y, offset = data$exposure)
  expect_equal(predict(shifted, x, offset = data$exposure), predict(shifted))
  expect_input_error(predict(shifted, x), "`offset`")
})

test_that("new data that do not fit the model are input errors", {
  fit <- gpu_logit_fit(y ~ group + age, survey())
  expect_input_error(predict(fit, data.frame(group = "z", age = 1)), "new level")
  expect_input_error(predict(fit, data.frame(group = "a")), "`newdata`")
  expect_input_error(predict(fit, type = "class"), "`type`")
})

test_that("fits print and plot", {
  fit <- gpu_logit_fit(case ~ spontaneous + induced, infert)
  expect_output(print(fit), "-1.7079 +1.1972 +0.4181")
  expect_output(print(summary(fit)), "spontaneous +1.1972 +0.2116 +5.657")
  expect_output(print(summary(fit)), "Residual deviance: 279.61  on 245 .*AIC: 285.61")
  withr::local_pdf(NULL)
  expect_silent(plot(fit))
})

test_that("broom gives what it gives for glm()", {
  skip_if_not_installed("broom")
  for_each_method_case(function(same, data) {
    same(broom::tidy, exponentiate = TRUE)
    same(broom::glance)
    same(function(fit) suppressMessages(broom::tidy(fit, conf.int = TRUE)), tolerance = 1e-3)
    same(broom::augment, newdata = data[1:5, ], type.predict = "response", se_fit = TRUE)
  })
  fit <- gpu_logit_fit(am ~ wt, mtcars)
  expect_equal(broom::augment(fit), broom::augment(converged_glm(fit)), tolerance = 1e-6)
})

test_that("sandwich gives what it gives for glm()", {
  skip_if_not_installed("sandwich")
  for_each_method_case(function(same, data) {
    for (method in c(sandwich::estfun, sandwich::bread, sandwich::sandwich)) same(method)
  })
  fit <- gpu_logit_fit(case ~ spontaneous + education, infert)
  reference <- converged_glm(fit)
  for (method in c(sandwich::vcovHC, function(fit) sandwich::vcovCL(fit, cluster = ~stratum))) {
    expect_equal(method(fit), method(reference), tolerance = 1e-6)
  }
})

test_that("emmeans gives what it gives for glm()", {
  skip_if_not_installed("emmeans")
  data <- survey()
  data$sex[data$group == "c"] <- "f"
  for (model in c(y ~ group + sex + log(dose), y ~ group * sex)) {
    fit <- gpu_logit_fit(model, data)
    means <- function(fit) {
      grid <- emmeans::emmeans(fit, ~ group | sex, type = "response", data = data)
      list(as.data.frame(grid), as.data.frame(pairs(grid)))
    }
    expect_equal(means(fit), means(glm(model, binomial, data, epsilon = 1e-9)), tolerance = 1e-4)
  }
  fit <- gpu_logit_fit(case ~ education + induced, infert)
  means <- function(fit) as.data.frame(emmeans::emmeans(fit, "education"))
  expect_equal(means(fit), means(converged_glm(fit)), tolerance = 1e-6)
})
