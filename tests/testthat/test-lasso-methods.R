test_that("a formula gives the fit of its model matrix, and is saved without its data", {
  fit_within <- function(rows) {
    set.seed(1)
    d <- data.frame(x = rnorm(rows), f = sample(letters[1:3], rows, TRUE), time = runif(rows, 1, 2))
    d$count <- rpois(rows, d$time * exp(d$x / 2 + (d$f == "b")))
    d$part <- rep_len(c("u", "v", "w"), rows)
    degree <- 2
    fit <- gpu_lasso(count ~ poly(x, degree) + f + offset(log(time)), d, "poisson", foldid = part)
    list(fit = fit, d = d)
  }
  environment(fit_within) <- globalenv()
  made <- fit_within(5000)
  d <- made$d
  x <- model.matrix(~ poly(x, 2) + f, d)[, -1]
  plain <- gpu_lasso(x, d$count, poisson, offset = log(d$time), foldid = d$part)
  expect_equal(made$fit$cvm, plain$cvm)
  saved <- serialize(made$fit, NULL)
  expect_lt(length(saved), 30000)
  expected <- exp(cbind(1, x[1:4, ]) %*% coef(plain) + log(d$time[1:4]))
  expect_equal(predict(unserialize(saved), d[1:4, ], type = "response"), expected)
  expect_equal(exp(predict(plain, x[1:4, 4:1], newoffset = log(d$time[1:4]))), expected)
  rates <- predict(made$fit, d[1:4, c("x", "f")], type = "response", newoffset = 0)
  expect_equal(rates, expected / d$time[1:4])
  expect_input_error(predict(plain, x), "`newoffset`")
})

test_that("weights are the caller's, a dot leaves them out, and factors go by their names", {
  d <- transform(mtcars[c("mpg", "wt", "hp")], w = mtcars$cyl, fold = rep_len(1:4, 32), gap = NA)
  x <- as.matrix(d[c("wt", "hp")])
  expected <- coef(gpu_lasso(x, d$mpg, weights = d$w, foldid = d$fold, penalty.factor = 1:0))
  dotted <- gpu_lasso(mpg ~ . - gap, d, weights = w, foldid = fold, penalty.factor = c(hp = 0))
  expect_equal(coef(dotted), expected)
  own <- rep(1, 32)
  within <- function(formula, own) {
    gpu_lasso(formula, d, weights = own, foldid = fold, penalty.factor = c(hp = 0, wt = 1))
  }
  expect_equal(coef(within(mpg ~ wt + hp, d$w)), expected)
  errors <- d$mpg - predict(dotted, d, dotted$lambda)
  expect_equal(deviance(dotted), colSums(d$w * errors^2), ignore_attr = TRUE)
})

test_that("the methods show the path, at any s", {
  set.seed(2)
  x <- as.matrix(iris[51:150, 1:4])
  fit <- gpu_lasso(x, iris$Species[51:150], "binomial")
  expect_equal(c(coef(fit, mean(fit$lambda[7:8]))), unname(rowMeans(coef(fit, fit$lambda[7:8]))))
  expect_identical(coef(fit), coef(fit, "lambda.1se"))
  expect_identical(sum(coef(fit, 1e3) != 0), 0L)
  expect_warning(coef(fit, 0), "beyond the path")
  classes <- predict(fit, x, "lambda.min", "class")
  expect_identical(
    c(classes), c("versicolor", "virginica")[1 + (predict(fit, x, "lambda.min") > 0)]
  )
  expect_equal(
    lengths(predict(fit, s = fit$lambda, type = "nonzero")), fit$nzero, ignore_attr = TRUE
  )
  expect_output(print(fit), "Deviance in 10 folds.*lambda.1se")
  withr::local_pdf(NULL)
  for (type in c("error", "path")) expect_identical(plot(fit, type, TRUE, main = "Irises"), fit)
  expect_input_error(plot(update(fit, nfolds = 0), "error"), "needs a fit with folds")
  skip_if_not_installed("broom")
  expect_identical(broom::tidy(fit)$estimate, fit$cvm)
  chosen <- coef(fit, "lambda.min")
  expect_identical(broom::tidy(fit, s = "lambda.min")$estimate, chosen[chosen != 0])
})
