skip_if_not_installed("Matrix")

# glm() on the same call, made dense.
dense_glm <- function(fit, envir = parent.frame()) {
  fit$call$sparse <- NULL
  converged_glm(fit, envir)
}

test_that("the sparse model matrix is model.matrix()'s", {
  set.seed(1)
  data <- survey(60)
  data$`odd: name` <- rnorm(60)
  data$day <- as.Date("2020-01-01") + 1:60
  data$pair <- matrix(rpois(120, 1), 60)
  data$own <- C(factor(rep(1:3, 20)), contr.helmert, 1)
  formulas <- c(
    y ~ 1, y ~ 0, y ~ age + group * sex, y ~ 0 + age + sex + group, y ~ 0 + age:group + smokes,
    y ~ group:sex, y ~ group / dose, y ~ grade * smokes * poly(age, 2), y ~ splines::ns(dose, 3),
    y ~ `odd: name` * group + day, smokes ~ pair:own + scale(age), y ~ I(age > 40) + offset(dose),
    ~ log(`odd: name` + 9) + factor(w), sex ~ 0 + pair:poly(dose, 2)
  )
  compare <- function(formula, contrasts = NULL) {
    frame <- model.frame(formula, data)
    expected <- model.matrix(terms(frame), frame, contrasts)
    x <- formula_design(terms(frame), frame, contrasts, sparse = TRUE)
    expect_s4_class(x, "dgCMatrix")
    expect_equal(as.matrix(x), expected[, , drop = FALSE])
    expect_identical(attr(x, "assign"), attr(expected, "assign"))
    expect_equal(attr(x, "contrasts"), attr(expected, "contrasts"))
  }
  for (formula in formulas) compare(formula)
  compare(
    y ~ group * sex + grade, list(group = "contr.sum", sex = contr.SAS, grade = diag(4)[, 2:3])
  )
  withr::with_options(
    list(contrasts = c("contr.helmert", "contr.treatment")), compare(y ~ sex * grade)
  )
})

test_on_devices("a sparse formula gives glm()'s fit", {
  data <- survey(1500)
  data$region <- factor(sample(40, 1500, TRUE))
  fits <- list(
    gpu_logit_fit(y ~ region + age + gappy + group * sex, data, sparse = TRUE),
    gpu_logit_fit(y ~ 0 + region + dose, data, weights = w, offset = exposure, sparse = TRUE),
    gpu_logit_fit(
      cbind(successes, trials - successes) ~ region + offset(dose), data, sparse = TRUE
    ),
    gpu_logit_fit(y ~ 1, data, sparse = TRUE)
  )
  for (fit in fits) expect_like_glm(fit, dense_glm(fit))
  expect_equal(deviance(gpu_logit_fit(y ~ 0, data, sparse = TRUE)), 1500 * log(4))
})

test_on_devices("a sparse x gives glm()'s fit, from R or from the device", {
  data <- sparse_design(4000, 230, 6)
  # Long rows, and columns that are cut into pieces.
  data$x[1:3, ] <- rnorm(690, sd = 0.1)
  tall <- sparse_design(13000, 3, 2)
  for (case in list(data, tall)) {
    reference <- glm(case$y ~ as.matrix(case$x), binomial, control = tight)
    reference <- update(reference, start = coef(reference))
    names(reference$coefficients) <- c("(Intercept)", colnames(case$x))
    fit <- gpu_logit_fit(case$x, case$y)
    expect_like_glm(fit, reference)
    resident <- gpu_logit_fit(gpu_sparse(case$x), gpu_array(case$y))
    expect_identical(coef(resident), coef(fit))
    expect_identical(resident$device, device)
    expect_equal(coef(gpu_logit_fit(cbind(1, case$x), case$y)), coef(fit))
    expect_equal(unname(fitted(resident)), unname(fitted(reference)))
    new <- case$x[1:5, ]
    expect_equal(predict(fit, new, se.fit = TRUE), predict(fit, as.matrix(new), se.fit = TRUE))
    expect_equal(predict(resident, gpu_sparse(new)), unname(predict(reference)[1:5]))
  }
})

test_on_devices("a design wider than one window of the kernel reaches its exact maximum", {
  levels <- 2100
  data <- data.frame(level = gl(levels, 6), y = rep(c(0, 1, 0, 1, 1, 0), levels))
  data$y[seq(1, by = 6, length.out = levels)] <- rbinom(levels, 1, 0.5)
  data$x <- rnorm(nrow(data))
  fit <- gpu_logit_fit(y ~ x + level, data, sparse = TRUE)
  x <- model.matrix(fit)
  chance <- plogis(as.vector(x %*% coef(fit)))
  expect_lt(max(abs(Matrix::crossprod(x, data$y - chance))), 1e-7)
  information <- Matrix::crossprod(x * sqrt(chance * (1 - chance)))
  probe <- rnorm(ncol(x))
  root <- fit$covariance_root
  expect_equal(
    as.vector(information %*% (root %*% crossprod(root, probe))), probe, tolerance = 1e-5
  )
})

test_on_devices("aliased and ill-conditioned sparse columns are treated as glm() treats them", {
  data <- survey(4000)
  data$year <- sample(1990:2020, 4000, TRUE)
  data$town <- factor(rep(1:200, 20))
  data$county <- factor(as.integer(data$town) %/% 50)
  data$y[1:400] <- rep(0:1, each = 200)
  data$sex[data$group == "c"] <- "f"
  formulas <- c(
    y ~ year + I(year^2) + I(age * 1e9) + I(dose * 1e-6),
    y ~ age + dose + I(age + dose) + group * sex,
    y ~ county + town + year + I(year^2)
  )
  for (formula in formulas) {
    fit <- gpu_logit_fit(formula, data, sparse = TRUE)
    aliased <- is.na(coef(glm(formula, binomial, data)))
    expect_identical(is.na(coef(fit)), aliased)
    x <- model.matrix(formula, data)[, !aliased]
    reference <- glm(data$y ~ 0 + x, binomial, control = tight, start = coef(fit)[!aliased])
    table <- coef(summary(reference))
    expect_within(coef(fit)[!aliased], table[, 1], 1e-6 * table[, 2])
    expect_relative(coef(summary(fit))[, 2], table[, 2], 1e-5)
  }
})

test_on_devices("separation names the level, also the baseline's", {
  data <- data.frame(level = gl(30, 20), y = 0:1)
  data$y[data$level == 7] <- 1
  expect_warning(
    fit <- gpu_logit_fit(y ~ level, data, sparse = TRUE), class = "gpubase_separation_warning"
  )
  expect_identical(fit$diverging, "level7")
  data$level <- relevel(data$level, "7")
  expect_warning(
    fit <- gpu_logit_fit(y ~ level, data, sparse = TRUE), class = "gpubase_separation_warning"
  )
  expect_length(fit$diverging, 29)
  expect_equal(deviance(fit), 580 * log(4), tolerance = 1e-6)
})

test_on_devices("the methods of a sparse fit are glm()'s, or say that they would be dense", {
  data <- survey()
  fit <- gpu_logit_fit(
    y ~ group * dose + gappy + smokes, data, na.action = na.exclude, sparse = TRUE
  )
  reference <- dense_glm(fit)
  expect_s4_class(model.matrix(fit), "dgCMatrix")
  for (method in c(residuals, fitted, hatvalues, cooks.distance, rstandard, vcov, AIC)) {
    expect_equal(method(fit), method(reference), tolerance = 1e-6)
  }
  new <- data[1:6, ]
  new$group[1] <- new$smokes[2] <- NA
  expect_equal(
    predict(fit, new, se.fit = TRUE), predict(reference, new, se.fit = TRUE), tolerance = 1e-6
  )
  expect_length(predict(fit, new[0, ]), 0)
  expect_equal(anova(fit)$Deviance, anova(reference)$Deviance, tolerance = 1e-6)
  expect_equal(drop1(fit)$AIC, drop1(reference)$AIC)
  expect_equal(add1(fit, ~ . + sex)$AIC, add1(reference, ~ . + sex)$AIC)
  expect_equal(confint(fit, 2), confint(update(fit, sparse = FALSE), 2), tolerance = 1e-6)
  expect_identical(predict(unserialize(serialize(fit, NULL)), new), predict(fit, new))
  expect_equal(anova(fit, test = "Rao")$Rao, anova(reference, test = "Rao")$Rao, tolerance = 1e-5)
  calls <- expression(influence(fit), fit$qr, predict(fit, type = "terms"))
  for (call in calls) expect_input_error(eval(call), "would make the sparse model matrix dense")
})

test_that("other packages take a sparse fit, or are refused by name", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("sandwich")
  set.seed(1)
  data <- survey()
  data$sex[data$group == "c"] <- "f"
  fit <- gpu_logit_fit(y ~ group * sex + dose, data, sparse = TRUE)
  reference <- glm(y ~ group * sex + dose, binomial, data)
  means <- function(fit) summary(emmeans::emmeans(fit, ~ group * sex))[c("emmean", "SE")]
  expect_equal(as.matrix(means(fit)), as.matrix(means(reference)), tolerance = 1e-4)
  clustered <- function(fit) as.matrix(sandwich::vcovCL(fit, data$trials))
  expect_equal(clustered(fit), clustered(reference), tolerance = 1e-4)
  expect_equal(sandwich::vcovHC(fit), sandwich::vcovHC(reference), tolerance = 1e-4)
  expect_input_error(sandwich::vcovHC(fit, "HC4"), "`vcovHC()`")
  expect_input_error(sandwich::vcovHAC(fit), "`vcovHAC()`")
})

test_that("odd rows and terms of a sparse fit are treated as in a dense one", {
  data <- transform(infert, w = c(0, rep(1, 247)), induced = replace(induced, 3, NA))
  fit <- gpu_logit_fit(case ~ induced, data, weights = w, na.action = na.exclude, sparse = TRUE)
  reference <- update(dense_glm(fit), data = data[-c(1, 3), ])
  for (method in c(hatvalues, cooks.distance, rstandard)) {
    expect_equal(method(fit)[names(method(reference))], method(reference), tolerance = 1e-5)
  }
  for (formula in c(case ~ case + induced, factor(case) ~ factor(case) + induced)) {
    expect_warning(fit <- gpu_logit_fit(formula, infert, sparse = TRUE), "right-hand side")
    expect_equal(coef(fit), coef(glm(case ~ induced, binomial, infert)), tolerance = 1e-6)
  }
  x <- general(cbind(a = infert$induced, b = infert$parity))
  fit <- gpu_logit_fit(x, infert$case)
  expect_length(predict(fit, x[0, ]), 0)
  dense <- methods::as(x, "denseMatrix")
  expect_equal(predict(gpu_logit_fit(dense, infert$case), dense), predict(fit))
})

test_on_devices("the sparse gradient is the exact one, for any number of chains", {
  data <- sparse_design(3000, 40, 3)
  weights <- rexp(3000)
  offset <- rnorm(3000)
  for (x in list(data$x, cbind(1, data$x))) {
    placed <- upload_model(matrix_model(x, data$y, TRUE, weights, offset), NULL)
    flat <- list(prior = gpu_prior(0, Inf), prior_intercept = gpu_prior(0, Inf))
    target <- posterior_target(placed, NULL, resolve_priors(placed, NULL, flat))
    points <- matrix(rnorm(41 * 5), 41)
    design <- cbind(1, as.matrix(data$x))
    eta <- design %*% points + offset
    expected <- rbind(
      crossprod(design, weights * (data$y - plogis(eta))),
      colSums(weights * (plogis(eta, log.p = TRUE) - (1 - data$y) * eta))
    )
    expect_equal(cpp_posterior_gradient(target, points), unname(expected), tolerance = 1e-12)
    expect_equal(cpp_model_deviations(placed$handle), unname(apply(design, 2, sd)))
    release_model(placed)
  }
})

test_on_devices("NUTS on a sparse design samples the exact posterior", {
  skip_if_not_installed("posterior")
  data <- data.frame(rare = rep(c(FALSE, TRUE), c(50, 10)), y = rep(c(0, 1, 1, 0), c(35, 15, 8, 2)))
  fit <- without_mixing_warning(gpu_logit_fit(
    y ~ rare, data, sparse = TRUE, method = "nuts", prior = gpu_prior(0, 2),
    prior_intercept = gpu_prior(0, 2), warmup = 200, draws = 400, seed = 1
  ))
  x <- cbind(1, data$rare)
  expect_posterior(fit, quadrature(x, data$y, function(b) -rowSums(b^2) / 8, c(-3, 1), c(-2, 7)))
  expect_equal(unname(predict(fit, data[c(1, 60), ])), as.vector(x[c(1, 60), ] %*% coef(fit)))
})

test_on_devices("a fit stays within its memory, and gives it back", {
  data <- sparse_design(30000, 300, 20)
  before <- memory_in_use(device)
  gpu_memory(device, empty = TRUE)
  fit <- gpu_logit_fit(data$x, data$y)
  allowed <- 2.5 * 12 * length(data$x@x) + 8 * 30000 + 8 * 301^2
  expect_lt(gpu_memory(device)[["peak"]] - before, allowed)
  expect_identical(cpp_memory(device, FALSE)[["in_use"]], before)
})

test_that("bad sparse designs are refused at once", {
  wide <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(2, 10001))
  expect_input_error(gpu_logit_fit(wide, 0:1), "at most 10,000 columns, but `x` has 10,001")
  data <- data.frame(a = gl(1e5, 1), b = gl(1e5, 1), y = 0:1)
  expect_input_error(gpu_logit_fit(y ~ a * b, data, sparse = TRUE), "has 10,000,000,000")
  summed <- list(a = contr.sum)
  expect_input_error(gpu_logit_fit(y ~ a, data, contrasts = summed, sparse = TRUE), "has 99,999")
  expect_input_error(gpu_logit_fit(y ~ a, data, sparse = NA), "`sparse` must be TRUE or FALSE")
  x <- Matrix::sparseMatrix(c(1, 3, 4), c(1, 2, 2), x = c(1, 2, NA))
  expect_input_error(
    gpu_logit_fit(x, c(0, 1, 0, 1)), "Column `x2` of `x` must be finite, but row 4"
  )
  expect_input_error(gpu_logit_fit(x, c(0, 2, 0, 1)), "row 2 of the response")
  expect_input_error(gpu_logit_fit(x, 0:1), "one value for each of the 4 rows")
  expect_input_error(gpu_logit_fit(x, c(0, 1, 0, 1), device = c("cpu", "cpu")), "on one device")
  gappy <- data.frame(f = c("a", NA, "b"), y = c(0, 1, 1))
  expect_input_error(gpu_logit_fit(y ~ f, gappy, na.action = na.pass, sparse = TRUE), "row 2 is NA")
})
