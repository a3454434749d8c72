test_on_devices("robust and clustered errors are those of fixest 0.14.2", {
  d <- transform(ChickWeight, x = sin(seq_along(Time)), brood = as.integer(Chick) %/% 3)
  d$Chick <- as.character(d$Chick)
  linear <- gpu_glm(weight ~ x + I(Time * (Diet == 3)) | Chick + Time, gaussian, d)
  counts <- gpu_glm(weight ~ x | Chick + Time, poisson, d, weights = 1 + brood %% 3)
  errors <- function(fit) {
    clusters <- list(~Chick, ~brood, ~Time, ~ Chick + Time, ~ Diet^Time)
    found <- c(list(vcov(fit, type = "HC1")), lapply(clusters, \(by) vcov(fit, cluster = by)))
    sqrt(vapply(found, `[`, 0, 1))
  }
  expect_equal(
    errors(linear), c(1.5275639, 1.2178133, 1.0243603, 1.7313681, 1.4217509, 1.5992935),
    tolerance = 1e-6
  )
  expect_equal(
    errors(counts),
    c(0.0078648561, 0.0074018926, 0.0054947401, 0.0058899793, 0.0053712064, 0.006147831),
    tolerance = 1e-6
  )
  expect_equal(summary(linear, cluster = ~Time)$coefficients[2, 4], 3.477583e-06, tolerance = 1e-5)
  expect_equal(linear$within_r_squared, 0.1326703165)
  expect_equal(vcov(linear, cluster = d$Chick), vcov(linear, cluster = ~Chick))
})

test_that("fixef() and predict() have the effects of glm(), and NA where there are none", {
  set.seed(1)
  d <- panel_data()
  fit <- gpu_glm(count ~ x + offset(o) | year + person, poisson, d)
  reference <- glm(count ~ 0 + factor(year) + factor(person) + x + offset(o), poisson, d)
  effects <- nlme::fixef(fit)
  expect_identical(lapply(effects, names), list(year = paste(2001:2006), person = paste(1:40)))
  expect_equal(
    unname(unlist(effects)), append(unname(coef(reference))[1:45], 0, 6), tolerance = 1e-6
  )
  new <- transform(d[1:4, ], person = c(7, 99, NA, 8), year = c(2002, 2002, 2002, 2006))
  expected <- predict(reference, transform(new, person = c(7, NA, NA, 8)), "response")
  expect_equal(predict(fit, new, "response"), expected, tolerance = 1e-6)
  expect_equal(residuals(fit), residuals(reference), tolerance = 1e-6)

  d$firm <- paste(d$firm, d$person %% 2)
  parted <- gpu_glm(y ~ x | person + firm, gaussian, d)
  new <- data.frame(x = 0, person = 1, firm = c("a 1", "a 0"))
  expect_identical(unname(is.na(predict(parted, new))), c(FALSE, TRUE))
  expect_input_error(predict(parted, new[1:2]), "lacks `firm`")
})

test_that("update() changes each side of the bar by itself", {
  d <- panel_data()
  fit <- gpu_glm(y ~ x | person, gaussian, d)
  after <- function(fit, new) deparse1(update(fit, new, evaluate = FALSE)$formula)
  expect_identical(after(fit, . ~ . + z), "y ~ x + z | person")
  expect_identical(after(fit, count ~ . | . + year^firm), "count ~ x | person + year^firm")
  expect_identical(after(fit, ~ . | year + . - person), "y ~ x | year")
  expect_identical(after(fit, . ~ . | 0), "y ~ x")
  expect_identical(after(gpu_glm(y ~ x, gaussian, d), . ~ . | person), "y ~ x | person")
  early <- gpu_glm(y ~ x + z | person, gaussian, d[d$year < 2005, ])
  expect_equal(coef(update(fit, . ~ . + z, subset = year < 2005)), coef(early))
})

test_that("tests, intervals and effects are those of the model with columns", {
  set.seed(2)
  d <- panel_data(240, 12)
  d[c("person", "firm")] <- lapply(d[c("person", "firm")], factor)
  for (family in list(gaussian(), poisson())) {
    fit <- gpu_glm(count ~ x * f + z | person + firm, family, d)
    plain <- gpu_glm(count ~ person + firm + x * f + z, family, d)
    test <- if (family$family == "poisson") "Chisq" else "F"
    expected <- as.matrix(anova(plain, test = test))[-(1:3), ]
    expect_equal(as.matrix(anova(fit))[-1, colnames(expected)], expected, tolerance = 1e-6)
    smaller <- update(fit, . ~ . - z | person)
    expect_equal(
      unname(as.matrix(anova(smaller, fit))),
      unname(as.matrix(anova(update(plain, . ~ . - z - firm), plain, test = test))),
      tolerance = 1e-6
    )
    for (given in list(list(), list(by = "firm"), list(newdata = d[1:9, ]))) {
      effects <- function(fit) do.call(gpu_effects, c(list(fit, c("x", "f")), given))
      expect_equal(effects(fit), effects(plain), tolerance = 1e-6)
    }
  }
  expect_equal(confint(fit, "z", method = "profile")[1, ], confint(plain, "z"), tolerance = 1e-4)
  expect_equal(confint(fit), confint.default(plain)[names(coef(fit)), ], tolerance = 1e-6)
  expect_input_error(anova(fit, update(fit, subset = -1)), "same rows")
  explained <- update(fit, . ~ x + z + I(2 * x))
  expect_equal(
    gpu_effects(explained, "z"), gpu_effects(update(fit, . ~ x + z), "z"), tolerance = 1e-6
  )
})

test_that("emmeans and broom take a fit, and it opens again", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("broom")
  set.seed(3)
  d <- transform(panel_data(), person = factor(person))
  fit <- gpu_glm(y ~ x + f | person, gaussian, d)
  reference <- lm(y ~ x + f + person, d)
  means <- function(fit, ...) as.data.frame(summary(emmeans::emmeans(fit, "f", ...)))[2:4]
  expect_equal(means(fit), means(reference, weights = "proportional"), ignore_attr = TRUE)
  expect_equal(broom::tidy(fit, conf.int = TRUE), broom::tidy(reference, conf.int = TRUE)[2:4, ])
  expect_equal(broom::augment(fit)$.resid, unname(residuals(reference)))
  expect_equal(broom::glance(fit)$BIC, BIC(reference))
  expect_output(
    print(summary(fit, cluster = ~state)), "person \\(40 levels\\).*11 clusters.*Within R"
  )
  opened <- unserialize(serialize(fit, NULL))
  expect_equal(vcov(opened, cluster = ~state), vcov(fit, cluster = ~state))
  expect_equal(predict(opened, d[1:3, ]), fitted(reference)[1:3])
})

test_that("lmtest and car take the clusters, beside an aliased slope", {
  skip_if_not_installed("lmtest")
  skip_if_not_installed("car")
  set.seed(4)
  d <- panel_data()
  fit <- gpu_glm(y ~ state + x + z | person, gaussian, d)
  table <- summary(fit, cluster = ~year)$coefficients[-1, ]
  expect_equal(lmtest::coeftest(fit, cluster = ~year)[, ], table)
  expect_equal(car::linearHypothesis(fit, "z = 0", cluster = ~year)[2, "Pr(>F)"], table[["z", 4]])
  reference <- lm(y ~ factor(person) + x + z, d)
  expect_equal(drop1(fit, "z")$AIC, c(AIC(reference), AIC(update(reference, . ~ . - z))))
  expect_equal(fit$r_squared, summary(reference)$r.squared)
})
