set.seed(1)
data <- transform(
  claims(), region = group, group = NULL, smokes = dose > 0.6, treated = as.integer(year > 2004)
)

# From predict() alone: the mean effect of each contrast, and its error by the delta method.
effects_by_prediction <- function(model, name, covariance = vcov(model)) {
  x <- data[[name]]
  at <- function(values) {
    rows <- data
    rows[[name]] <- values
    function(b) {
      mean(suppressWarnings(predict(replace(model, "coefficients", list(b)), rows, "response")))
    }
  }
  pairs <- if (is.double(x)) {
    list(list(at(x + 1e-4), at(x - 1e-4), 2e-4))
  } else {
    levels <- sort(unique(x))
    lapply(levels[-1], function(level) list(at(level), at(levels[[1]]), 1))
  }
  t(vapply(pairs, FUN.VALUE = numeric(2), function(pair) {
    effect <- function(b) (pair[[1]](b) - pair[[2]](b)) / pair[[3]]
    b <- coef(model)
    gradient <- apply(diag(1e-4, length(b)), 2, function(h) (effect(b + h) - effect(b - h)) / 2e-4)
    c(effect(b), sqrt(sum(gradient * covariance %*% gradient)))
  }))
}

models <- list(
  list(count ~ age + region + smokes, poisson()),
  list(event ~ age * sex + treated:dose, binomial("probit")),
  list(size ~ splines::ns(age, 3) * region + log(dose + 1), Gamma()),
  list(count ~ age + I(age^2) + factor(w) + offset(age / 2), tweedie())
)

test_on_devices("effects are the mean changes of the prediction", {
  for (model in models) {
    fit <- gpu_glm(model[[1]], model[[2]], data)
    reference <- glm_like(fit)
    effects <- gpu_effects(fit)
    expect_setequal(effects$term, all.vars(model[[1]])[-1])
    expected <- do.call(
      rbind, lapply(unique(effects$term), effects_by_prediction, model = reference)
    )
    expect_within(effects$estimate, expected[, 1], 1e-4 * expected[, 2])
    expect_relative(effects$std.error, expected[, 2], 1e-4)
  }
})

test_on_devices("a sparse fit and one from a matrix have the same effects", {
  expected <- gpu_effects(gpu_glm(count ~ age + treated, poisson, data))
  expect_equal(gpu_effects(gpu_glm(count ~ age + treated, poisson, data, sparse = TRUE)), expected)
  expect_equal(
    gpu_effects(gpu_glm_fit(as.matrix(data[c("age", "treated")]), data$count, poisson)), expected
  )
})

test_that("effects are those of marginaleffects", {
  skip_if_not_installed("marginaleffects")
  for (model in models[1:3]) {
    fit <- gpu_glm(model[[1]], model[[2]], data)
    both <- merge(
      gpu_effects(fit), marginaleffects::avg_slopes(glm_like(fit)), c("term", "contrast")
    )
    expect_identical(nrow(both), nrow(gpu_effects(fit)))
    expect_within(both$estimate.x, both$estimate.y, 1e-3 * both$std.error.x)
    expect_relative(both$std.error.x, both$std.error.y, 5e-3)
  }
})

test_that("the variables, the covariance and the level can be chosen", {
  fit <- gpu_glm(count ~ age + region, poisson, data)
  robust <- vcov(fit, type = "HC3")
  effects <- gpu_effects(fit, "region", robust, level = 0.9)
  expect_identical(effects$contrast, c("b - a", "c - a"))
  expect_relative(
    effects$std.error, effects_by_prediction(glm_like(fit), "region", robust)[, 2], 1e-4
  )
  expect_equal(effects$conf.low, effects$estimate + qnorm(0.05) * effects$std.error)
  expect_input_error(gpu_effects(fit, "dose"), "must name some of")
  expect_input_error(gpu_effects(fit, level = 2), "`level`")
  expect_input_error(gpu_effects(glm_like(fit)), "must be a fit")
  expect_input_error(gpu_effects(gpu_glm(count ~ 1, poisson, data)), "no variables")
})
