local_cluster <- function(workers = 2, envir = parent.frame()) {
  cluster <- parallel::makeCluster(workers)
  withr::defer(envir = envir, for (i in seq_along(cluster)) {
    tryCatch(parallel::stopCluster(cluster[i]), error = function(error) close(cluster[[i]]$con))
  })
  cluster
}

cluster <- local_cluster(envir = environment())
shards_of <- function(parts, on = cluster) gpu_shards(on, parts, identity)
on_workers <- function(code) unlist(parallel::clusterCall(cluster, eval, substitute(code)))

# Each part has its own levels, in its own order, and some are never used.
set.seed(1)
parts <- lapply(c(north = 1, south = 2, east = 3), function(i) {
  data <- survey(300 + 50 * i)
  data$site <- factor(sample(c(letters[5 - i], "z"), nrow(data), TRUE), c("q", "z", letters[5 - i]))
  data$town <- c("Ulm", "Aix", "Graz")[[i]]
  data$year <- sample(c(9, 10 * i), nrow(data), TRUE)
  data$outcome <- factor(ifelse(data$y == 1, "sick", "well"), c("well", "sick", LETTERS[[i]]))
  data
})
joined <- do.call(rbind, unname(parts))
shards <- shards_of(parts)

test_on_devices("sums and variances of shards are those of the joined data", {
  expect_relative(gpu_sum(shards$age, device = device), precise_sum(joined$age), 1e-15)
  expect_identical(gpu_sum(shards[["gappy"]], device = device), NA_real_)
  expect_equal(gpu_sum(shards$gappy, TRUE, device), sum(joined$gappy, na.rm = TRUE))
  samples <- list(joined$age, joined$smokes, 1:5)
  freedom <- lengths(samples) - 1
  expect_equal(
    gpu_pvar(shards$age, shards$smokes, 1:5, device = device),
    sum(vapply(samples, var, 0) * freedom) / sum(freedom)
  )
  extreme <- shards_of(list(1e308, numeric(), c(1e308, 1), NULL, -1e308))
  expect_identical(gpu_sum(extreme, device = device), 1e308)
  resident <- gpu_shards(cluster, list(device), function(device) gpu_array(1:4, device = device))
  expect_identical(gpu_sum(resident), 10)
})

expect_like_joined <- function(fit, envir = parent.frame()) {
  fit$call$data <- quote(joined)
  fit$call$device <- NULL
  reference <- converged_glm(fit, envir)
  testthat::expect_named(coef(fit), names(coef(reference)))
  expect_like_glm(fit, reference)
  testthat::expect_equal(BIC(fit), BIC(reference))
  suppressWarnings(testthat::expect_equal(
    predict(fit, joined[c(1, 1200), ]), predict(reference, joined[c(1, 1200), ]),
    tolerance = 1e-6
  ))
}

test_on_devices("a fit on shards is that of the joined data", {
  fit <- gpu_logit_fit(y ~ age + group * sex + grade + site + gappy, shards, device = device)
  expect_like_joined(fit)
  expect_identical(fit$device, device)
  expect_like_joined(gpu_logit_fit(
    cbind(successes, trials - successes) ~ dose + town + offset(log(exposure)), shards,
    weights = w, subset = age > 25, device = device
  ))
  expect_like_joined(gpu_logit_fit(
    y ~ age + I(age + 1e-6 * dose) + I(2 * age), shards, device = device
  ))
})

test_that("a tall fit is right on shards", {
  design <- tall_design()
  halves <- split(data.frame(y = design$y, design$x), design$eta > 0)
  expect_maximum(gpu_logit_fit(y ~ ., shards_of(halves), device = "cpu"), design$x, design$y)
})

test_that("levels and constants are agreed", {
  breaks <- c(0, 30, 50, 100)
  centre <- 45
  expect_like_joined(gpu_logit_fit(outcome ~ factor(year) + cut(age, breaks), shards))
  expect_like_joined(gpu_logit_fit(y ~ relevel(factor(town), "Graz") + as.numeric(site), shards))
  expect_like_joined(gpu_logit_fit(
    y ~ poly(dose, 2, raw = TRUE) + scale(age, center = centre, scale = 10) +
      I(town %in% c("Ulm", "Rom")) - 1,
    shards
  ))
  expect_like_joined(gpu_logit_fit(y ~ town, shards, subset = town != "Aix" | age > 200))
  expect_like_joined(gpu_logit_fit(y ~ site, shards, contrasts = list(site = "contr.sum")))
  withr::local_options(contrasts = c("contr.helmert", "contr.poly"))
  expect_like_joined(gpu_logit_fit(y ~ . - outcome - year - site - successes, shards))
})

test_that("terms that depend on all the data are refused by name", {
  outside <- joined$age
  log <- function(x) x - mean(x)
  terms <- c(
    "poly(age, 2)", "scale(age)", "I(age - mean(age))", "cut(age, 3)", "splines::ns(age, 3)",
    "rank(age)", "outside", "I(age * outside)", "log(dose)", "cut(age, quantile(age))",
    "I(age * ifelse(TRUE, age, 0))"
  )
  for (term in terms) {
    formula <- reformulate(term, "y")
    expect_input_error(gpu_logit_fit(formula, shards), paste0("The term `", term, "`"))
  }
  expect_input_error(gpu_logit_fit(y ~ age, shards, weights = w / sum(w)), "`sum()`")
  expect_input_error(gpu_logit_fit(y ~ age, shards, subset = w), "`subset` must be logical")
  expect_input_error(gpu_logit_fit(y ~ age, shards, method = "nuts"), "takes no shards")
})

test_that("columns have the type that they would have when joined, or are refused", {
  first <- data.frame(y = rep(0:1, c(5, 7)), code = c(100000L, 7L), flag = c(TRUE, TRUE, FALSE))
  second <- data.frame(flag = 0:2, code = c(1e5, 7, 7, 7), y = rep(c(1, 0, 1), c(2, 7, 3)))
  empty <- cbind(first, g = factor("a"))[0, ]
  mixed <- shards_of(list(NULL, first, empty, second))
  for (formula in c(y ~ factor(code) + factor(flag), y ~ .)) {
    reference <- glm(formula, binomial, rbind(first, second), control = tight)
    expect_like_glm(gpu_logit_fit(formula, mixed), reference)
  }
  expect_identical(gpu_sum(mixed$y), 12)

  with_column <- function(a, b) shards_of(list(cbind(first, z = a), cbind(first, z = b)))
  expect_input_error(gpu_logit_fit(y ~ z, with_column(factor(1:2), "3")), "factor, character")
  spans <- with_column(as.difftime(1:12, units = "days"), as.difftime(1:12, units = "hours"))
  expect_input_error(gpu_logit_fit(y ~ z, spans), "difftime days, difftime hours")
  times <- with_column(.POSIXct(1:2, "UTC"), .POSIXct(1:3 * 1e6, "UTC"))
  expect_input_error(gpu_logit_fit(y ~ as.numeric(z - z), times), "`-()` may depend")
  expect_length(coef(gpu_logit_fit(y ~ as.numeric(z), times)), 2)
})

test_that("shards of matrices fit too", {
  matrices <- shards_of(lapply(parts, function(data) {
    list(x = as.matrix(data[c("age", "dose")]), y = data$outcome, w = data$w)
  }))
  fit <- gpu_logit_fit(matrices$x, matrices$y, weights = matrices$w)
  reference <- glm(outcome ~ age + dose, binomial, joined, w, control = tight)
  expect_like_glm(fit, reference)
  expect_equal(predict(fit, joined[1:3, ]), predict(reference)[1:3])
  expect_input_error(gpu_logit_fit(matrices$x, joined$y), "`y` must be shards")
})

test_that("a fit from shards holds no rows, and can be saved", {
  fit <- gpu_logit_fit(reformulate("age", "y", env = baseenv()), shards)
  fit <- unserialize(serialize(fit, NULL))
  smaller <- gpu_logit_fit(reformulate("age", "y", env = baseenv()), shards_of(parts[1]))
  expect_lt(length(serialize(fit, NULL)), length(serialize(smaller, NULL)) + 1000)
  expect_output(print(summary(fit)), "AIC")
  for (method in c(residuals, fitted, predict, confint, model.matrix, anova, drop1)) {
    expect_input_error(method(fit), "stayed on the cluster's workers")
  }
})

test_that("problems in a part name it", {
  spoilt <- function(change) shards_of(replace(parts, "east", list(change(parts$east))))
  expect_input_error(
    gpu_logit_fit(y ~ age, spoilt(function(x) replace(x, cbind(7, 1), Inf))),
    "in `east`: Column `age` of the model matrix must be finite, but row 7"
  )
  expect_input_error(
    gpu_logit_fit(y ~ age, spoilt(function(x) transform(x, age = "old"))),
    "`age` is not of one kind in all parts: double, character"
  )
  expect_input_error(gpu_logit_fit(y ~ age, shards, subset = age < 0), "no rows to fit")
  expect_warning(gpu_logit_fit(y ~ sqrt(age - 21), shards), "NaNs produced")
  expect_warning(gpu_logit_fit(I(age > 40) ~ age, shards), class = "gpubase_separation_warning")
  expect_warning(
    gpu_logit_fit(y * (town != "Aix") ~ town, shards), "`Aix` of `town` has no successes"
  )
  expect_input_error(gpu_sum(shards), "in `north`: `x` must be numeric")
  expect_input_error(shards$absent, "`absent`")
  expect_input_error(gpu_shards(cluster, c("a", "b"), function(x) stop("no file")), "`a`: no file")
  age <- shards$age
  for (code in alist(age + 1, log(age), sum(age), mean(age), age$more <- 1)) {
    expect_input_error(eval(code), "Shards go only to")
  }
  expect_input_error(gpu_shards(cluster[c(1, 1)], 1:2, identity), "twice")
  expect_input_error(gpu_shards(2, 1:2, identity), "`cluster` must be")
  expect_input_error(gpu_shards(cluster, NULL, identity), "`parts` must be")
  expect_input_error(gpu_shards(cluster, 1, "load"), "`load` must be")
  expect_output(print(shards), "3 parts.*800 +north, east.*Each has `age`")
})

test_that("workers free what is closed or collected", {
  count <- function() on_workers(length(asNamespace("gpubase")$held))
  gc()
  gpu_sum(shards$age)
  before <- count()
  closed <- shards_of(1:2)
  dropped <- shards_of(1:2)
  expect_identical(count(), before + 2L)
  close(closed)
  rm(dropped)
  gc()
  gpu_sum(shards$age)
  expect_identical(count(), before)
  expect_input_error(gpu_sum(closed), "closed")
})

test_that("a dead worker is an error that names its parts", {
  skip_on_os("windows")
  doomed <- local_cluster()
  shards <- shards_of(parts, doomed)
  tools::pskill(parallel::clusterCall(doomed, Sys.getpid)[[1]], tools::SIGKILL)
  for (code in alist(gpu_logit_fit(y ~ age, shards), gpu_sum(shards$age))) {
    expect_error(eval(code), "died.*the parts `north`, `east`", class = "gpubase_device_error")
  }
  expect_identical(parallel::clusterCall(doomed[2], identity, "in step"), list("in step"))

  # A worker that dies at the first Newton pass, whose query is of kind 3.
  doomed <- local_cluster()
  shards <- shards_of(parts, doomed)
  parallel::clusterEvalQ(doomed[2], suppressMessages(trace(
    "answer_query", quote(if (query$kind == "newton") quit("no")),
    where = asNamespace("gpubase"), print = FALSE
  )))
  expect_error(gpu_logit_fit(y ~ age, shards), "the part `south`", class = "gpubase_device_error")
})

test_that("a stopped cluster's shards write to no other connection", {
  stopped <- parallel::makeCluster(1)
  shards <- shards_of(1, stopped)
  parallel::stopCluster(stopped)
  path <- withr::local_tempfile()
  connection <- file(path, "wb")
  expect_error(gpu_sum(shards), "been stopped", class = "gpubase_device_error")
  close(connection)
  expect_identical(file.size(path), 0)
})

test_that("workers on one host take its GPUs in turn", {
  withr::local_envvar(c(shim_devices("didc"), GPUBASE_DEVICE = ""))
  shards <- shards_of(1:3, local_cluster(3))
  expect_identical(store_of(shards)$devices, c("opencl:0", "opencl:2", "opencl:0"))
})

test_on_devices("shards give the fit and the analysis of any family", {
  skip_if_not_installed("sandwich")
  skip_if_brief(device)
  data <- claims(450)
  pieces <- shards_of(split(data, rep(1:3, each = 150)))
  for (case in main_cases()) {
    fit <- gpu_glm(case_formula(case), case$family, pieces, weights = w, device = device)
    reference <- glm_like(gpu_glm(case_formula(case), case$family, data, weights = w))
    expect_same_glm(fit, reference)
    expect_equal(residuals(fit), unname(residuals(reference)), tolerance = 1e-6)
    expect_equal(vcov(fit, type = "HC3"), sandwich::vcovHC(reference), tolerance = 1e-5)
    expect_equal(anova(fit)$Deviance, anova(reference)$Deviance, tolerance = 1e-6)
    expect_equal(confint(fit, "age"), suppressMessages(confint(reference, "age")), tolerance = 1e-3)
  }
  theta <- function(data) gpu_glm(spread ~ age, gpu_negbin(), data, device = device)$theta
  expect_equal(theta(pieces), theta(data))
})

test_that("shards take a variance's power, and a theta with each proposal", {
  skip_if_not_installed("statmod")
  data <- claims(3000)
  pieces <- shards_of(split(data, rep(1:3, each = 1000)))
  family <- statmod::tweedie(1.4, 0)
  expect_same_glm(
    gpu_glm(spread ~ age, family, pieces), glm_like(gpu_glm(spread ~ age, family, data))
  )
  draws <- function(data) {
    as.matrix(gpu_glm(spread ~ age, gpu_negbin(), data, method = "bayes", seed = 1))
  }
  expect_equal(draws(pieces), draws(data), tolerance = 1e-6)
})

test_that("shards give a maximum on the boundary, and what is fitted after it", {
  risks <- data.frame(dose = rep(1:5, each = 10), y = c(outer(1:10, c(1, 2, 7, 10, 10), "<=")))
  results <- function(data) {
    expect_warning(fit <- gpu_glm(y ~ dose, binomial("log"), data), "boundary")
    fit[c("coefficients", "deviance", "null.deviance")]
  }
  expect_equal(results(shards_of(split(risks, 1:2))), results(risks), tolerance = 1e-6)
})

test_on_devices("shards give the posterior of any family, and its fall-back refuses", {
  skip_if_brief(device)
  skip_if_not_installed("loo")
  data <- claims(900)
  pieces <- shards_of(split(data, rep(1:3, each = 300)))
  for (case in sampled_cases()) {
    draw <- function(data) {
      without_mixing_warning(gpu_glm(
        case_formula(case), case$family, data, weights = w, method = "bayes", draws = 30, seed = 1,
        device = device
      ))
    }
    remote <- draw(pieces)
    local <- draw(data)
    expect_equal(as.matrix(remote), as.matrix(local), tolerance = 1e-6)
    expect_equal(predict(remote, data, "response"), fitted(local), tolerance = 1e-6)
  }
  left_out <- without_mixing_warning(lapply(list(remote, local), loo::loo))
  expect_equal(left_out[[1]]$estimates, left_out[[2]]$estimates, tolerance = 1e-6)
  expect_input_error(
    gpu_glm(event ~ I(size > 4 & event == 1), binomial, pieces, method = "bayes"), "they are shards"
  )
})
