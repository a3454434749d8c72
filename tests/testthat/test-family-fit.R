skip_if_not_installed("survival")

test_on_devices("each family has the maximum and the errors of its likelihood in plain R", {
  d <- family_data()
  cases <- if (device == "cpu") further_family_cases() else main_family_cases()
  for (name in names(cases)) {
    fit <- expect_silent(fit_case(cases[[name]], d))
    scores <- function(b) d$w * differences_of(function(b) cases[[name]]$rows(b, d), b)
    b <- coef(fit)
    covariance <- solve(-differences_of(function(b) colSums(scores(b)), b))
    expect_equal(
      c(logLik(fit)), sum(d$w * cases[[name]]$rows(b, d)), tolerance = 1e-11, info = name
    )
    expect_lt(max(abs(covariance %*% colSums(scores(b))) / sqrt(diag(covariance))), 1e-5)
    expect_equal(unname(vcov(fit)), covariance, tolerance = 1e-5, info = name)
    sandwich <- function(scores) covariance %*% crossprod(scores) %*% covariance
    expect_equal(unname(vcov(fit, type = "HC0")), sandwich(scores(b)), tolerance = 1e-5)
    expect_equal(
      unname(vcov(fit, cluster = ~id)), sandwich(rowsum(scores(b), d$id)) * 25 / 24,
      tolerance = 1e-5
    )
    expect_identical(c(fit$device, fit$derivatives), c(device, "automatic"))
    expect_identical(class(fit), c("gpu_family_fit", "gpu_fit"))
  }
})

expect_as_reference <- function(fit, reference, estimates = coef(reference), tolerance = 1e-4) {
  own <- names(estimates)
  expect_equal(c(logLik(fit)), c(logLik(reference)), tolerance = 1e-9)
  expect_equal(attr(logLik(fit), "df"), attr(logLik(reference), "df"))
  expect_equal(coef(fit)[own], estimates, tolerance = 1e-4)
  expect_equal(sqrt(diag(vcov(fit)))[own], sqrt(diag(vcov(reference)))[own], tolerance = tolerance)
}

test_that("ordinal and multinomial fits are those of clm(), polr() and multinom()", {
  for (package in c("ordinal", "nnet", "MASS")) skip_if_not_installed(package)
  housing <- MASS::housing
  for (link in c("logit", "probit", "cloglog")) {
    fit <- gpu_glm(Sat ~ Infl * Cont + Type, gpu_family("ordinal", link), housing, Freq)
    reference <- ordinal::clm(Sat ~ Infl * Cont + Type, data = housing, weights = Freq, link = link)
    expect_as_reference(fit, reference)
    expect_equal(BIC(fit), BIC(reference))
    method <- sub("logit", "logistic", link)
    polr <- MASS::polr(Sat ~ Infl * Cont + Type, housing, Freq, method = method)
    expect_equal(coef(fit), c(polr$zeta, coef(polr)), tolerance = 1e-3)
  }
  expect_equal(confint(fit, 3:4), confint(reference)[1:2, ], tolerance = 1e-3)
  fit <- gpu_glm(Sat ~ Infl + Type, gpu_family("multinomial"), housing, Freq)
  reference <- nnet::multinom(Sat ~ Infl + Type, housing, Freq, trace = FALSE, reltol = 1e-14)
  expect_as_reference(fit, reference, setNames(c(t(coef(reference))), rownames(vcov(reference))))
  expect_identical(unname(predict(fit, type = "class")), predict(reference))
})

test_that("models of zeros are those of pscl, whose default zero part has the offsets too", {
  skip_if_not_installed("pscl")
  d <- pscl::bioChemists
  for (kind in c("zero_inflated", "hurdle")) {
    for (counts in c("poisson", "negbin")) {
      formula <- art ~ fem + ment + offset(log(phd))
      fit <- gpu_glm(formula, gpu_family(paste0(kind, "_", counts)), d)
      fitter <- if (kind == "hurdle") pscl::hurdle else pscl::zeroinfl
      reference <- fitter(formula, d, dist = counts, reltol = 1e-14)
      # Its Hessian is from differences.
      expect_as_reference(fit, reference, tolerance = 1e-3)
      expect_equal(fit$theta, unname(reference$theta), tolerance = 1e-4)
      for (type in c("response", "count", "zero", "prob")) {
        expect_equal(
          predict(fit, d[1:9, ], type), predict(reference, d[1:9, ], type), tolerance = 1e-4
        )
      }
      expect_equal(residuals(fit, "pearson"), residuals(reference, "pearson"), tolerance = 1e-4)
    }
  }
})

test_that("parametric survival models are those of survreg()", {
  d <- survival::lung[!is.na(survival::lung$inst), ]
  cluster <- survival::cluster
  new <- d[1:5, ]
  for (name in c("weibull", "lognormal", "loglogistic")) {
    for (type in c("right", "left")) {
      formula <- survival::Surv(time, status, type = type) ~ age + ph.ecog + cluster(inst)
      fit <- gpu_glm(formula, gpu_family(name), d)
      reference <- survival::survreg(formula, d, dist = name)
      expect_as_reference(fit, reference)
      expect_equal(fit$scale, reference$scale)
      expect_equal(predict(fit, new, se.fit = TRUE), predict(reference, new, se.fit = TRUE))
      quantiles <- predict(fit, new, "quantile", p = c(0.2, 0.5), se.fit = TRUE)
      expected <- predict(reference, new, "quantile", p = c(0.2, 0.5), se.fit = TRUE)
      expect_equal(quantiles, expected, ignore_attr = TRUE)
    }
    first <- function(times) predict(fit, new[1, ], "survival", times = times)[1, ]
    expect_equal(unname(first(quantiles$fit[1, ])), c(0.8, 0.5))
    expect_equal(predict(fit, new, "mean")[[1]], integrate(first, 0, Inf)$value, tolerance = 1e-4)
  }
})

test_on_devices("rows that do not fit on the device give the same fit, and nothing stays", {
  d <- family_data(20000)
  cases <- further_family_cases()[c("ordinal", "zero_inflated_negbin")]
  expected <- lapply(cases, function(case) fit_case(case, d)[c("coefficients", "vcov")])
  used <- memory_in_use(device)
  withr::local_options(gpubase.memory_limit = used + 2e6)
  skip_if_brief(device)
  for (name in names(cases)) {
    expect_equal(
      fit_case(cases[[name]], d)[c("coefficients", "vcov")], expected[[name]], tolerance = 1e-6
    )
  }
  expect_error(
    gpu_glm(survival::Surv(size, w > 1) ~ x * z * g, gpu_family("cox"), d),
    "must stay on one device",
    class = "gpubase_memory_error"
  )
  expect_identical(memory_in_use(device), used)
})

test_on_devices("a matrix gives the fit of its formula", {
  d <- family_data()
  x <- model.matrix(~ x + g, d)
  for (case in further_family_cases()[c("ordinal", "multinomial", "lognormal")]) {
    expected <- fit_case(case, d)
    y <- eval(str2lang(case$response), d)
    for (columns in list(x, x[, -1], gpu_array(x[, -1]))) {
      fit <- gpu_glm_fit(columns, y, case$family, weights = d$w, offset = d$o)
      expect_equal(coef(fit), coef(expected), tolerance = 1e-7)
      expect_equal(
        predict(fit, columns[1:3, ], offset = d$o[1:3]), predict(expected, d[1:3, ]),
        tolerance = 1e-7
      )
      expect_equal(vcov(fit, type = "HC1"), vcov(expected, type = "HC1"), tolerance = 1e-6)
    }
  }
  fit <- gpu_glm_fit(as.matrix(d[c("x", "z")]), d$count, gpu_family("hurdle_poisson", zero = ~z))
  expected <- gpu_glm(count ~ x + z, gpu_family("hurdle_poisson", zero = ~z), d)
  expect_equal(coef(fit), coef(expected))
  expect_equal(gpu_effects(fit), gpu_effects(expected))
  expect_input_error(
    gpu_glm_fit(x, d$count, gpu_family("hurdle_poisson", zero = ~ log(x))), "by name"
  )
})

test_that("missing values, subsets, text and weights of 0 are as for glm()", {
  set.seed(2)
  d <- family_data()
  messy <- transform(d, g = as.character(g), z = replace(z, 1:5, NA), w = replace(w, 6:10, 0))
  messy$count[6:7] <- -1.5
  family <- gpu_family("zero_inflated_poisson", zero = ~ z + g)
  fit <- gpu_glm(count ~ x + g, family, messy, w, id > 2 | seq_along(x) < 11, na.exclude)
  expected <- gpu_glm(count ~ x + g, family, d[d$id > 2 & seq_len(300) > 10, ], w)
  expect_equal(fit[c("coefficients", "vcov", "nobs")], expected[c("coefficients", "vcov", "nobs")])
  expect_equal(vcov(fit, cluster = ~id), vcov(expected, cluster = ~id))
  expect_identical(unname(which(is.na(residuals(fit)))), 1:5)
  expect_identical(unname(is.na(predict(fit, messy[5:6, ]))), c(TRUE, FALSE))
})

test_that("each formula has its own intercept and coding", {
  set.seed(3)
  d <- family_data()
  fit <- gpu_glm(count ~ 0 + g + g:x, gpu_family("hurdle_poisson", zero = ~ g * x + offset(o)), d)
  expect_identical(
    names(coef(fit))[1:6], paste0("count_", colnames(model.matrix(~ 0 + g + g:x, d)))
  )
  zeros <- glm(count > 0 ~ g * x + offset(o), binomial, d)
  expect_equal(unname(coef(fit)[7:12]), unname(coef(zeros)), tolerance = 1e-7)
  new <- transform(d[1:4, ], o = 1:4)
  expect_equal(
    1 - predict(fit, new, "prob", at = 0)[, 1], predict(zeros, new, "response"), tolerance = 1e-7
  )
  expect_equal(
    coef(gpu_glm(rating ~ 0 + g, gpu_family("ordinal"), d)),
    coef(gpu_glm(rating ~ g, gpu_family("ordinal"), d))
  )
  expect_equal(
    unname(coef(gpu_glm(rating ~ 1, gpu_family("ordinal"), d))),
    qlogis(cumsum(tabulate(d$rating))[1:3] / 300)
  )
})

test_that("badly scaled columns and responses change nothing", {
  set.seed(4)
  d <- transform(family_data(), year = 2000 + x)
  for (case in further_family_cases()[c("ordinal", "zero_inflated_negbin", "weibull")]) {
    fit_with <- function(terms) gpu_glm(reformulate(terms, str2lang(case$response)), case$family, d)
    raw <- expect_silent(fit_with(c("year", "I(year^2)", "I(z * 1e9)")))
    tame <- fit_with(c("x", "I(x^2)", "z"))
    expect_equal(predict(raw, se.fit = TRUE), predict(tame, se.fit = TRUE), tolerance = 1e-6)
  }
  for (case in further_family_cases()[c("student", "own")]) {
    expected <- coef(gpu_glm(size ~ x, case$family, d))[["x"]]
    for (unit in c(1e-9, 1e9)) {
      fit <- expect_silent(gpu_glm(I((size + 1e5) * unit) ~ x, case$family, d))
      expect_equal(coef(fit)[["x"]] / unit, expected, tolerance = 1e-6)
    }
  }
})

test_that("aliased columns are NA, and what they leave open has no effect", {
  set.seed(5)
  d <- transform(family_data(), twice = 2 * x + 1)
  for (case in main_family_cases()) {
    formula <- reformulate(c("x", "twice", "g"), str2lang(case$response))
    fit <- gpu_glm(formula, case$family, d)
    expected <- gpu_glm(update(formula, ~ . - twice), case$family, d)
    expect_identical(unname(is.na(coef(fit))), endsWith(names(coef(fit)), "twice"))
    expect_equal(vcov(fit, complete = FALSE), vcov(expected), tolerance = 1e-6)
    effects <- gpu_effects(fit, c("x", "g"))
    expect_identical(is.na(effects$estimate), effects$term == "x")
    expect_input_error(gpu_glm(formula, case$family, d, singular.ok = FALSE), "aliased")
  }
})

test_that("separation, empty categories and limits get conditions that name them", {
  set.seed(6)
  d <- family_data()
  expect_diverging <- function(formula, name, diverging) {
    expect_warning(
      fit <- gpu_glm(formula, gpu_family(name), d), class = "gpubase_separation_warning"
    )
    expect_true(diverging %in% fit$diverging)
    fit
  }
  d$top <- d$rating == "s" & d$z < 0.2
  expect_identical(expect_diverging(rating ~ x + top, "ordinal", "topTRUE")$diverging, "topTRUE")
  expect_diverging(choice ~ x + top, "multinomial", "s:topTRUE")
  expect_diverging(cut(x, 3) ~ x, "ordinal", "x")
  d$none <- d$count == 0 & d$z < 0.3
  expect_diverging(count ~ none, "zero_inflated_poisson", "zero_noneTRUE")
  for (name in c("cox", "weibull")) {
    fit <- expect_diverging(survival::Surv(size, g != "c") ~ x + g, name, "gc")
    expect_identical(fit$diverging, "gc")
  }

  levels(d$rating)[[5]] <- "t"
  expect_warning(
    fit <- gpu_glm(rating ~ x, gpu_family("ordinal"), d, as.double(rating != "q")), "`q`, `t`",
    class = "gpubase_input_warning"
  )
  expect_identical(names(coef(fit)), c("p|r", "r|s", "x"))

  d$even <- (3 + d$w) * (d$z > 0.3)
  expect_warning(
    fit <- gpu_glm(even ~ x, gpu_family("hurdle_negbin"), d), "Poisson",
    class = "gpubase_convergence_warning"
  )
  expected <- gpu_glm(even ~ x, gpu_family("hurdle_poisson"), d)
  expect_equal(gpu_effects(fit), gpu_effects(expected), tolerance = 1e-4)
  expect_warning(
    gpu_glm(z ~ x, gpu_family("student"), d), "gaussian", class = "gpubase_convergence_warning"
  )
  expect_warning(
    gpu_glm(count ~ x, gpu_family("zero_inflated_negbin"), d, maxit = 1), "maxit",
    class = "gpubase_convergence_warning"
  )
})

test_that("models of zeros reach the highest maximum, with huge counts and with few rows", {
  skip_if_not_installed("pscl")
  for (seed in 1:8) {
    set.seed(seed)
    rows <- if (seed <= 4) 400 else 40
    d <- data.frame(x = rnorm(rows), z = runif(rows))
    d$y <- rnbinom(rows, 2, mu = 3000 * exp(0.3 * d$x)) * (runif(rows) > plogis(1 + d$x / 2))
    family <- gpu_family("zero_inflated_negbin", "cloglog", zero = ~1)
    fit <- expect_silent(gpu_glm(y ~ x + z, family, d))
    reference <- pscl::zeroinfl(y ~ x + z | 1, d, dist = "negbin", link = "cloglog")
    expect_gt(c(logLik(fit)), c(logLik(reference)) - 1e-7)
  }
})

test_that("limits are reached without overflow, and a main predictor may be empty", {
  set.seed(7)
  d <- family_data()
  d$large <- rpois(300, 1e7 * exp(d$x / 10)) * (d$z > 0.3)
  fit <- suppressWarnings(gpu_glm(large ~ x, gpu_family("hurdle_negbin"), d))
  is_counted <- d$large > 0
  chances <- dnbinom(d$large, fit$theta, mu = predict(fit, type = "count"), log = TRUE)
  expected <- sum(chances[is_counted]) + logLik(glm(is_counted ~ x, binomial, d))
  expect_equal(c(logLik(fit)), c(expected), tolerance = 1e-8)

  fit <- gpu_glm(count ~ x + offset(o), gpu_family("hurdle_poisson", zero = ~1), d)
  expect_equal(unname(predict(fit, data.frame(x = 0, o = -900))), mean(d$count > 0))

  fit <- gpu_glm(x ~ 0, gpu_family("student", df = 4), d)
  scaled <- function(sigma) sum(dt(d$x / sigma, 4, log = TRUE) - log(sigma))
  expect_equal(c(logLik(fit)), optimize(scaled, c(0.1, 3), maximum = TRUE, tol = 1e-9)$objective)
})

test_that("bad families, formulas and responses are refused by name", {
  set.seed(7)
  d <- family_data()
  fit <- function(formula, name, ...) gpu_glm(formula, gpu_family(name), d, ...)
  expect_input_error(gpu_family("tobit"), "must be one of")
  expect_input_error(gpu_family("beta", "log"), "`link`")
  expect_input_error(gpu_family("beta", zero = ~x), "no argument `zero`")
  expect_input_error(gpu_family("beta", phi = 3), "formula")
  expect_input_error(gpu_family("cox", ties = "exact"), "`ties`")
  expect_input_error(fit(size ~ x, "ordinal"), "a factor")
  expect_input_error(fit(count ~ x, "multinomial"), "a factor")
  expect_input_error(fit(factor(x > 9) ~ x, "ordinal"), "two categories")
  expect_input_error(fit(size ~ x, "hurdle_poisson"), "whole numbers")
  expect_input_error(fit(w ~ x, "zero_inflated_poisson"), "no count is 0")
  expect_input_error(fit(round(share) ~ x, "beta"), "strictly between")
  expect_input_error(fit(rating ~ x, "student"), "finite numbers")
  expect_input_error(fit(survival::Surv(size) ~ x, "student"), "finite numbers")
  expect_input_error(fit(survival::Surv(x) ~ z, "weibull"), "above 0")
  expect_input_error(fit(survival::Surv(z, size, w > 1) ~ x, "weibull"), "\"counting\"")
  expect_input_error(fit(survival::Surv(from, to, type = "interval2") ~ x, "cox"), "\"interval\"")
  for (name in c("cox", "lognormal")) {
    expect_input_error(fit(size ~ x, name), "Surv()")
    expect_input_error(fit(survival::Surv(size, z > 2) ~ x, name), "no events")
  }
  expect_input_error(fit(count ~ x | z, "hurdle_poisson"), "zero =")
  expect_input_error(fit(rating ~ x + (1 | id), "ordinal"), "group terms")
  expect_input_error(fit(rating ~ I(1 / (w - 1)), "ordinal"), "must be finite")
  expect_input_error(fit(rating ~ x, "ordinal", sparse = TRUE), "sparse")
  expect_input_error(fit(rating ~ x, "ordinal", start = 1), "`p|q`")
  expect_input_error(fit(rating ~ x, "ordinal", start = c(1, 0, 2, 0)), "not finite")
  expect_input_error(gpu_glm(rating ~ x, gpu_family("ordinal"), d, weights = -w), "`weights`")
  expect_input_error(fit(survival::Surv(size) ~ x, "cox", method = "bayes"), "partial")
})

test_that("survival's special terms work or are refused, under every family", {
  set.seed(8)
  d <- family_data()
  models <- list(
    list("count", poisson), list("count", gpu_family("hurdle_poisson")),
    list("survival::Surv(size)", gpu_family("weibull")),
    list("survival::Surv(size)", gpu_family("cox"))
  )
  known <- list(NULL, NULL, "cluster", c("cluster", "strata"))
  for (k in seq_along(models)) {
    for (special in setdiff(
      c("strata", "cluster", "tt", "frailty", "pspline", "ridge"), known[[k]]
    )) {
      for (prefix in c("", "survival::")) {
        formula <- reformulate(c("x", paste0(prefix, special, "(id)")), str2lang(models[[k]][[1]]))
        expect_input_error(gpu_glm(formula, models[[k]][[2]], d), paste0("`", special, "()`"))
      }
    }
  }
  tt <- function(x) x^2
  expect_equal(coef(gpu_glm(size ~ tt(x), data = d)), coef(lm(size ~ tt(x), d)))
})
