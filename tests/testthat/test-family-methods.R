skip_if_not_installed("survival")

test_on_devices("predictions, effects and their errors follow from the plain mean", {
  d <- family_data()
  cases <- further_family_cases()
  if (device != "cpu") cases <- cases[c("ordinal", "hurdle_poisson")]
  new <- d[c(4, 9, 11), ]
  for (name in names(cases)) {
    case <- cases[[name]]
    fit <- fit_case(case, d)
    predicted <- predict(fit, new, se.fit = TRUE)
    expect_equal(unname(c(predicted$fit)), c(case$mean(coef(fit), new)), info = name)
    expect_equal(
      unname(c(predicted$se.fit)), delta_errors(\(b) case$mean(b, new), fit), tolerance = 1e-6
    )
    expect_equal(unname(fitted(fit)), unname(case$mean(coef(fit), d)))
    effects <- gpu_effects(fit)
    by_hand <- effects_by_hand(case, d, effects$term)
    expect_equal(effects$estimate, by_hand(coef(fit)), tolerance = 1e-6, info = name)
    expect_equal(effects$std.error, delta_errors(by_hand, fit), tolerance = 1e-5, info = name)
  }
})

test_that("effects count curves, offsets, cells and new data, and give ratios", {
  set.seed(1)
  d <- transform(family_data(), e = exp(o))
  fit <- gpu_glm(
    count ~ poly(x, 2) * g + offset(log(e)), gpu_family("zero_inflated_poisson", zero = ~ x + e), d
  )
  mean_at <- function(b, ..., rows = d) {
    predict(replace(fit, "coefficients", list(b)), transform(rows, ...))
  }
  for (variable in c("x", "e")) {
    by_hand <- function(b) {
      at <- function(step) mean_at(b, x = x, rows = replace(d, variable, d[[variable]] + step))
      c(tapply((at(1e-4) - at(-1e-4)) / 2e-4, d$g, mean))
    }
    effects <- gpu_effects(fit, variable, by = "g")
    expect_equal(effects$estimate, unname(by_hand(coef(fit))), tolerance = 1e-6)
    expect_equal(effects$std.error, delta_errors(by_hand, fit), tolerance = 1e-5)
  }
  ratio <- function(b) {
    mean(mean_at(b, g = "b", rows = d[1:20, ])) / mean(mean_at(b, g = "a", rows = d[1:20, ]))
  }
  effects <- gpu_effects(fit, "g", newdata = d[1:20, ], comparison = "ratio")
  expect_equal(
    unlist(effects[1, c("estimate", "std.error")], use.names = FALSE),
    c(ratio(coef(fit)), delta_errors(ratio, fit)), tolerance = 1e-6
  )
  ratings <- gpu_effects(gpu_glm(rating ~ x + g, gpu_family("ordinal"), d))
  expect_identical(ratings$group, rep(levels(d$rating), each = 3))
})

test_that("simulated responses have the fit's distribution", {
  set.seed(2)
  d <- family_data()
  for (case in further_family_cases()) {
    fit <- fit_case(case, d)
    simulated <- simulate(fit, 30, seed = 1)
    expect_identical(simulate(fit, 30, seed = 1), simulated)
    many <- d[rep(1:300, 30), ]
    columns <- if (startsWith(case$response, "survival")) c("from", "to") else case$response
    many[columns] <- list(unlist(simulated, use.names = FALSE))
    again <- fit_case(case, replace(many, "w", 1))
    expect_lt(max(abs(coef(again) - coef(fit)) / sqrt(diag(vcov(again)))), 4)
  }
})

test_that("tests of terms, updates and profiles are those of refits", {
  set.seed(3)
  d <- family_data()
  family <- gpu_family("zero_inflated_negbin", zero = ~z)
  fit <- gpu_glm(count ~ x + g, family, d)
  smaller <- list(update(fit, ~1), update(fit, ~ . - g), update(fit, ~ . - x))
  logliks <- vapply(c(smaller, list(fit)), logLik, 0)
  expect_equal(anova(fit)$logLik, logliks[-3])
  expect_equal(anova(smaller[[2]], fit)$Chisq[[2]], 2 * (logliks[[4]] - logliks[[2]]))
  expect_equal(drop1(fit, test = "Chisq")$LRT[-1], 2 * (logliks[[4]] - logliks[3:2]))
  expect_input_error(anova(update(fit, subset = id > 3), fit), "same rows")
  for (end in confint(fit, "count_x", method = "profile")) {
    fixed <- gpu_glm(count ~ g + offset(end * x), family, d)
    expect_equal(2 * (logliks[[4]] - c(logLik(fixed))), qchisq(0.95, 1), tolerance = 1e-4)
  }
  robust <- vcov(fit, cluster = ~id)
  expect_equal(confint(fit, vcov = robust)[, 2], coef(fit) + qnorm(0.975) * sqrt(diag(robust)))
  expect_equal(coef(summary(fit, vcov = robust))[, 2], sqrt(diag(robust)))
  expect_equal(coef(update(fit, start = coef(fit) + 0.3)), coef(fit), tolerance = 1e-6)
  expect_output(print(summary(fit)), "zero_inflated_negbin; link logit; zero ~z")
  expect_input_error(predict(fit, type = "class"), "`type`")
  expect_input_error(predict(fit, times = 1), "ignored")
  expect_input_error(vcov(fit, type = "HC3"), "`type`")
})

test_that("sandwich, lmtest, broom and emmeans give what they give for the references", {
  packages <- c("sandwich", "lmtest", "broom", "emmeans", "ordinal", "nnet", "pscl")
  for (package in packages) skip_if_not_installed(package)
  set.seed(4)
  d <- family_data()
  means <- function(fit, specs, ...) {
    as.data.frame(summary(emmeans::emmeans(fit, specs, ..., data = d)))[length(specs) + 1:2]
  }
  expect_means <- function(ours, theirs) {
    expect_equal(ours, theirs, tolerance = 1e-3, ignore_attr = TRUE)
  }
  ratings <- gpu_glm(rating ~ x + g, gpu_family("ordinal"), d)
  clm <- ordinal::clm(rating ~ x + g, data = d)
  expect_means(means(ratings, "g"), means(clm, "g"))
  expect_means(
    means(ratings, c("g", "rating"), mode = "prob"), means(clm, c("g", "rating"), mode = "prob")
  )
  expect_means(
    means(gpu_glm(choice ~ x + g, gpu_family("multinomial"), d), c("g", "choice")),
    means(nnet::multinom(choice ~ x + g, d, trace = FALSE), c("g", "choice"))
  )
  lives <- gpu_glm(survival::Surv(size, w > 1) ~ x + g + offset(o), gpu_family("weibull"), d)
  at_mean <- data.frame(x = mean(d$x), g = letters[1:3], o = mean(d$o))
  expect_means(
    means(lives, "g", type = "response"), as.data.frame(predict(lives, at_mean, se.fit = TRUE))
  )
  counts <- gpu_glm(count ~ x + g + offset(o), gpu_family("hurdle_poisson", zero = ~g), d)
  expect_means(means(counts, "g"), as.data.frame(predict(counts, at_mean, se.fit = TRUE)))
  hurdle <- pscl::hurdle(count ~ x + g + offset(o) | g, d)
  expect_equal(vcov(counts, cluster = ~id), sandwich::vcovCL(hurdle, d$id), tolerance = 1e-3)
  expect_equal(sandwich::vcovCL(counts, d$id), vcov(counts, cluster = ~id))
  expect_equal(lmtest::coeftest(counts)[, ], coef(summary(counts)))
  expect_equal(
    broom::tidy(counts, conf.int = TRUE)$conf.low, unname(confint(hurdle)[, 1]), tolerance = 1e-3
  )
  expect_equal(broom::glance(counts)$AIC, AIC(hurdle))
})

test_that("a saved fit does all that the fit does, also without its model frame", {
  set.seed(5)
  d <- family_data()
  for (case in main_family_cases()) {
    fit <- fit_case(case, d, model = FALSE)
    opened <- unserialize(serialize(fit, NULL))
    expect_equal(predict(opened, se.fit = TRUE), predict(fit, se.fit = TRUE))
    expect_equal(vcov(opened, cluster = ~id), vcov(fit, cluster = ~id))
    expect_equal(gpu_effects(opened), gpu_effects(fit))
    stripped <- unserialize(serialize(replace(fit, "data", NULL), NULL))
    expect_equal(predict(stripped, d[1:3, ]), predict(fit, d[1:3, ]))
    expect_input_error(vcov(stripped, type = "HC0"), "needs the fit's rows")
  }
})

test_that("a term's test takes it out of every part that follows the formula", {
  for (package in c("car", "MASS", "nnet")) skip_if_not_installed(package)
  housing <- MASS::housing
  formula <- Sat ~ Infl * Type + Cont
  references <- list(
    ordinal = MASS::polr(formula, housing, Freq),
    multinomial = nnet::multinom(formula, housing, Freq, trace = FALSE, reltol = 1e-12)
  )
  for (name in names(references)) {
    fit <- gpu_glm(formula, gpu_family(name), housing, Freq)
    for (type in 2:3) {
      expected <- car::Anova(references[[name]], type = type)
      expect_equal(
        car::Anova(fit, type = type), expected, tolerance = 1e-5, ignore_attr = "heading"
      )
    }
    expect_input_error(car::vif(fit), "does not take")
    expect_input_error(anova(gpu_glm(Freq ~ Infl, poisson, housing), fit), "cannot mix")
  }
  set.seed(6)
  d <- family_data()
  fit <- gpu_glm(count ~ x + g, gpu_family("hurdle_poisson"), d)
  expected <- anova(update(fit, ~1), update(fit, ~x), fit)
  d$x <- rev(d$x)
  expect_equal(anova(fit), expected, ignore_attr = TRUE)
  expect_equal(drop1(fit, ~g, test = "LRT")$LRT[[2]], expected$Chisq[[3]])
})

test_that("further predictions, sigma() and augment() have their plain values", {
  skip_if_not_installed("broom")
  set.seed(7)
  d <- family_data()
  ratings <- gpu_glm(rating ~ x, gpu_family("ordinal"), d)
  expect_equal(predict(ratings, type = "cumulative"), t(apply(fitted(ratings), 1, cumsum))[, 1:3])
  expect_identical(broom::augment(ratings)$.fitted, unname(predict(ratings, type = "class")))
  expect_input_error(sigma(ratings), "no one `sigma`")
  sizes <- gpu_glm(size ~ x, gpu_family("student"), d)
  expect_equal(sigma(sizes), exp(coef(sizes)[[3]]))
  expect_equal(broom::augment(sizes)$.resid, d$size - coef(sizes)[[1]] - coef(sizes)[[2]] * d$x)
  formula <- survival::Surv(share, w > 1) ~ x
  exponential <- gpu_glm(formula, gpu_family("weibull", scale = ~0), d)
  reference <- survival::survreg(formula, d, dist = "exponential")
  expect_equal(vcov(exponential), vcov(reference), tolerance = 1e-6)
  expect_equal(
    predict(exponential, d, "hazard", times = 2)[, 1], 1 / predict(reference, d), tolerance = 1e-6
  )
  expect_equal(
    survival::concordance(exponential)$concordance, survival::concordance(reference)$concordance
  )
})
