set.seed(2)
train <- data.frame(x = rnorm(30), y = rbinom(30, 1, 0.5), w = rpois(30, 2) + 1, o = rnorm(30))
fresh <- data.frame(x = rnorm(30), y = rbinom(30, 1, 0.5), w = rpois(30, 9) + 1, o = rnorm(30))

posterior_of <- function(...) {
  call <- substitute(gpu_logit_fit(..., data = train, method = "nuts", draws = 100, seed = 1))
  without_mixing_warning(eval(call, parent.frame()))
}

test_that("weights and offsets from outside the data are asked for, and then used", {
  skip_if_not_installed("rstantools")
  fit <- posterior_of(y ~ x, weights = train$w, offset = train$o)
  eta <- function(rows) sweep(as.matrix(fit) %*% rbind(1, rows$x), 2, rows$o, "+")
  densities <- function(rows) t(rows$w * dbinom(rows$y, 1, plogis(t(eta(rows))), log = TRUE))

  expect_input_error(rstantools::log_lik(fit, fresh, weights = fresh$w), "Give `offset =`")
  expect_input_error(rstantools::log_lik(fit, fresh, offset = fresh$o), "Give `weights =`")
  expect_input_error(rstantools::posterior_epred(fit, fresh), "Give `offset =`")
  shares <- posterior_of(y / w ~ x, weights = train$w)
  expect_input_error(rstantools::posterior_predict(shares, fresh), "Give `weights =`")
  given <- rstantools::log_lik(fit, fresh, offset = fresh$o, weights = fresh$w)
  expect_equal(given, densities(fresh), ignore_attr = TRUE)
  expect_equal(rstantools::posterior_linpred(fit, newdata = fresh, offset = fresh$o), eta(fresh),
    ignore_attr = TRUE
  )
  expect_equal(rstantools::log_lik(fit, train), densities(train), ignore_attr = TRUE)
  expect_input_error(rstantools::log_lik(fit, fresh, offset = 1:2, weights = fresh$w), "`offset`")
})

test_that("an offset() from outside the data is asked for by a maximum too", {
  fit <- gpu_logit_fit(y ~ x + offset(train$o), train)
  expect_input_error(predict(fit, fresh), "Give `offset =`")
  expected <- coef(fit)[[1]] + coef(fit)[[2]] * fresh$x + fresh$o
  expect_equal(predict(fit, fresh, offset = fresh$o), expected, ignore_attr = TRUE)
  own <- gpu_logit_fit(y ~ x + offset(o), train)
  expect_equal(predict(own, fresh), expected, ignore_attr = TRUE)
})

test_that("a response with one class keeps its place among the declared levels", {
  for (class in c("no", "yes")) {
    data <- data.frame(y = factor(rep(class, 15), c("no", "yes")))
    fit <- gpu_logit_fit(y ~ 1, data, method = "nuts", prior_intercept = gpu_prior(0, 2), seed = 1)
    expect_identical(sign(coef(fit)[[1]]), if (class == "yes") 1 else -1)
  }
})

test_that("a bar is a group term, and a logical or is still possible", {
  expect_equal(
    logLik(gpu_logit_fit(case ~ age + (1 | spontaneous), infert)),
    logLik(gpu_glm(case ~ age + (1 | spontaneous), binomial, infert))
  )
  expect_input_error(gpu_logit_fit(case ~ age * (age || stratum), infert), "can only be added")
  expect_like_glm(gpu_logit_fit(case ~ I(induced | spontaneous), infert))
})

test_on_devices("a row without exposure is predicted, and not dropped", {
  fit <- gpu_glm(carb ~ wt + offset(log(hp)), poisson, mtcars)
  new <- data.frame(wt = 3, hp = c(100, 0))
  for (type in c("link", "response")) {
    expect_equal(
      predict(fit, new, type, na.action = na.omit),
      predict(glm_like(fit), new, type, na.action = na.omit)
    )
  }
  fit <- gpu_glm(am ~ wt + offset(log(hp)), binomial("probit"), mtcars)
  expect_identical(predict(fit, new, "response", se.fit = TRUE)$se.fit[[2]], 0)
})
